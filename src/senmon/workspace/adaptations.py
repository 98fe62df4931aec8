"""What `adapt` has activated. A domain's adaptations form a stack, so one rename activates and one removal undoes."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Protocol

from senmon.errors import TrainingError, UsageError
from senmon.files import TRAINED_MANIFEST
from senmon.text.languages import serves
from senmon.workspace.trained import Model, Provenance, Trained

GROUP = "adaptations"
_LONGEST_NAME = 40  # characters of a domain's name that its folder takes; a file system counts bytes


@dataclass(frozen=True, slots=True)
class Adaptation:
    folder: Path  # holds an adapter, or a whole checkpoint
    provenance: Provenance
    domain: str
    source: str
    target: str
    method: str
    base: str  # the model as users name it: a hub name, an engine, or a folder (from "./" if inside the workspace)
    fingerprint: str  # of that model's content
    is_usual_base: bool = True  # whether that model translated the domain when none was named, and so goes on to
    tag: str = ""
    whole_model: bool = False
    over: str = ""  # the version of `common` whose whole model this adapter was trained on, if any
    date: str = ""
    scores: dict[str, Any] = field(default_factory=dict)  # as the gate saw them
    held_out: Collection[int] = ()  # ids of pairs that it was not trained on

    @property
    def label(self) -> str:
        return f"{self.domain} ({self.source} → {self.target}, {self.method})"

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("source", "target", "method", "base", "date", "scores")}

    def details(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)[2:]}


class Adaptations:
    def __init__(self, trained: Trained) -> None:
        self._trained = trained

    def of(self, domain: str, source: str | None = None, target: str | None = None) -> list[Adaptation]:
        """Newest first. One that pooled a domain which is now private is not among them."""
        names = (name for name in self._trained.names(GROUP) if name.rpartition(".")[0] == _stem(domain))
        found = [adaptation_of(model) for name in names for model in self._trained.versions(GROUP, name)]
        return [
            each
            for each in sorted(found, key=lambda each: each.folder.name, reverse=True)
            if serves(each.source, source or each.source) and serves(each.target, target or each.target)
            if not self._pooled_private(each)
        ]

    def run(
        self, domain: str, source: str, target: str, provenance: Provenance, settings: Mapping[str, Any]
    ) -> AbstractContextManager[Path]:
        """The folder of a run, which one process at a time may enter."""
        return self._trained.work(GROUP, _name(domain, source, target), provenance, settings)

    def run_folder(self, domain: str, source: str, target: str) -> Path:
        return self._trained.work_folder(GROUP, _name(domain, source, target))

    def activate(self, candidate: Adaptation) -> None:
        """Put a copy of the candidate's files on top of its domain's stack."""
        if private := self._pooled_private(candidate):
            raise TrainingError(f"{', '.join(private)} became private during training, so nothing was kept. Run again.")
        name = _name(candidate.domain, candidate.source, candidate.target)
        with self._trained.write(GROUP, name, candidate.provenance, candidate.details(), keep=sys.maxsize) as folder:
            for path in candidate.folder.iterdir():
                if path.is_file() and path.name != TRAINED_MANIFEST:
                    shutil.copyfile(path, folder / path.name)

    def remove(self, adaptation: Adaptation) -> None:
        name = adaptation.folder.parent.name
        self._trained.remove_version(Model(GROUP, name, adaptation.folder, adaptation.provenance, {}))

    def withdraw(self) -> list[Adaptation]:
        """Erase those that pooled a domain which has since been made private, and such runs as were stopped."""
        for name in self._trained.names(GROUP):
            run = self._trained.unfinished(GROUP, name)
            if run and set(map(_stem, self._trained.private_domains(run.provenance))) - {name.rpartition(".")[0]}:
                self._trained.remove_version(run)
        withdrawn = list(filter(self._pooled_private, self._all()))
        for adaptation in withdrawn:
            self.remove(adaptation)
        return withdrawn

    def check_unused(self, what: str, is_built_on_it: Callable[[Adaptation], bool]) -> None:
        """Raise if removing something would leave adaptations without the model that they run on."""
        if domains := sorted({each.domain for each in self._all() if is_built_on_it(each)}):
            raise UsageError(
                f"{', '.join(domains)} was adapted on {what}. First run `senmon adapt {domains[0]} --rollback`."
            )

    def _all(self) -> list[Adaptation]:
        models = (model for name in self._trained.names(GROUP) for model in self._trained.versions(GROUP, name))
        return list(map(adaptation_of, models))

    def _pooled_private(self, adaptation: Adaptation) -> list[str]:
        return sorted(self._trained.private_domains(adaptation.provenance) - {adaptation.domain})


class Learner(Protocol):
    """An adaptation or an engine."""

    @property
    def provenance(self) -> Provenance: ...

    @property
    def held_out(self) -> Collection[int]: ...


def unseen_by(learners: Iterable[Learner]) -> Callable[[int, str], bool]:
    """A test of a pair's id and domain. A model scores too well on what it was trained on."""
    seen = [(last_ids(each.provenance), frozenset(each.held_out)) for each in learners]
    return lambda number, domain: all(number > last.get(domain, 0) or number in spared for last, spared in seen)


def last_ids(provenance: Provenance) -> dict[str, int]:
    return {holding.domain: holding.last for holding in sorted(provenance, key=lambda holding: holding.last)}


def adaptation_of(model: Model) -> Adaptation:
    return Adaptation(model.folder, model.provenance, **model.details)


def _name(domain: str, source: str, target: str) -> str:
    return f"{_stem(domain)}.{source}-{target}"


def _stem(domain: str) -> str:
    if len(domain) <= _LONGEST_NAME:
        return domain
    return f"{domain[:_LONGEST_NAME]}~{hashlib.sha256(domain.encode()).hexdigest()[:8]}"
