"""The engines that were trained in a workspace, by name."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from senmon.errors import LanguageError, UsageError, WorkspaceError
from senmon.text.languages import serves
from senmon.workspace.trained import Model, Provenance, Trained

GROUP = "engines"
_NAME = re.compile(r"\w(?:[\w.-]{0,58}\w)?")


@dataclass(frozen=True, slots=True)
class TrainedEngine:
    name: str
    kind: str  # "neural": `folder` is a checkpoint
    source: str
    target: str
    folder: Path
    domains: list[str]  # that it was trained on
    private: list[str]  # those of them that are private now
    provenance: Provenance
    report: dict[str, Any]  # how its training went
    held_out: Collection[int] = ()  # ids of pairs that it was not trained on

    def to_json(self) -> dict[str, Any]:
        fields = ("name", "kind", "source", "target", "domains", "private")
        return {field: getattr(self, field) for field in fields} | {"folder": str(self.folder)} | self.report

    def serves(self, named: Collection[str]) -> bool:
        """Whether it may translate for a request that names these domains."""
        return all(domain in named for domain in self.private)

    def check(self, source: str, target: str, named: Collection[str]) -> None:
        """Raise unless it translates these languages, and serves a request that names these domains."""
        if not (serves(self.source, source) and serves(self.target, target)):
            raise LanguageError(
                f"The engine {self.name} translates {self.source} to {self.target}, not {source} to {target}. "
                "`senmon engines list` shows the others."
            )
        if not self.serves(named):
            raise UsageError(
                f"The engine {self.name} was trained on private text, so it translates only with "
                f"--domain {','.join(self.private)}. For other work, train an engine without that text."
            )


class Engines:
    def __init__(self, trained: Trained) -> None:
        self._trained = trained

    def all(self) -> list[TrainedEngine]:
        return [engine for name in self._trained.names(GROUP) if (engine := self.find(name))]

    def unfinished(self) -> list[str]:
        """The names of runs that are under way, or were stopped."""
        return [name for name in self._trained.names(GROUP) if self._trained.unfinished(GROUP, name)]

    def find(self, name: str) -> TrainedEngine | None:
        """Any text may be given: a hub name or a path is no engine's name."""
        model = self._trained.find(GROUP, name) if _NAME.fullmatch(name) else None
        return self._engine(model) if model else None

    def get(self, name: str) -> TrainedEngine:
        if engine := self.find(name):
            return engine
        raise self._unknown(name)

    def remove(self, name: str) -> None:
        """Erase an engine, or what an unfinished run has left."""
        if name not in self._trained.names(GROUP):
            raise self._unknown(name)
        self._trained.remove(GROUP, name)

    def check_new_name(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot name an engine. Use up to 60 letters, digits, dots and hyphens.")
        for other in self._trained.names(GROUP):
            if other != name and other.casefold() == name.casefold():  # one folder, on some systems
                raise UsageError(f"There is an engine {other!r} already. Spell it that way, or choose another name.")

    def _engine(self, model: Model) -> TrainedEngine:
        kind, source, target, report = (model.details[key] for key in ("kind", "source", "target", "report"))
        private = sorted(self._trained.private_domains(model.provenance))
        held_out = model.details.get("held_out", ())
        return TrainedEngine(
            model.name, kind, source, target, model.folder, model.domains, private, model.provenance, report, held_out
        )

    def _unknown(self, name: str) -> WorkspaceError:
        names = ", ".join(engine.name for engine in self.all())
        remedy = f"It has {names}." if names else "Make one with `senmon train neural NAME`, or give -w DIR."
        return WorkspaceError(f"The workspace {self._trained.folder.parent} has no engine {name!r}. {remedy}")
