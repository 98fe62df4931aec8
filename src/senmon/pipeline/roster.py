"""Which model translates for a domain, and with which adaptation."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from senmon.engines.engine import Engine, Variant
from senmon.engines.neural import catalogue, hub
from senmon.engines.neural.identity import content_fingerprint
from senmon.engines.neural.loading import load_engine
from senmon.engines.pivot import THROUGH, Pivot
from senmon.errors import ModelError
from senmon.pipeline.domains import Choice
from senmon.pipeline.results import Notice
from senmon.text.languages import base, serves
from senmon.workspace.adaptations import Adaptation
from senmon.workspace.store import COMMON
from senmon.workspace.trained import Provenance
from senmon.workspace.workspace import Workspace

SKIPPED = "adaptation-skipped"


class Served(NamedTuple):
    engine: Engine
    name: str
    variant: Variant | None = None
    notices: tuple[Notice, ...] = ()
    leg: catalogue.Leg | None = None  # if the engine is one neural model


@dataclass(frozen=True, slots=True)
class Post:
    """The model for one leg of a translation, not yet loaded."""

    name: str  # as users know it
    base: catalogue.Leg
    provenance: Provenance = frozenset()  # of the base, if the workspace trained it
    adaptation: Adaptation | None = None
    checkpoint: Path | None = None  # the adaptation's, if it does not run on the base
    notices: tuple[Notice, ...] = ()

    @property
    def leg(self) -> catalogue.Leg:
        return replace(self.base, model=str(self.checkpoint)) if self.checkpoint else self.base

    @property
    def fingerprint(self) -> str:
        return content_fingerprint(hub.locate(self.base.model))


class Roster:
    """Any thread may ask. `adapted` is whether the workspace's adaptations serve, or others to serve in their place."""

    def __init__(
        self,
        workspace: Workspace | None,
        source: str,
        target: str,
        model: str | Engine | None = None,
        runtime: str = "auto",
        adapted: bool | Sequence[Adaptation] = True,
    ) -> None:
        self._workspace, self._source, self._target = workspace, source, target
        self._model, self._runtime, self._adapted = model, runtime, adapted
        self._lock = threading.Lock()
        self.state: object = None
        self._served: dict[tuple[tuple[str, ...], tuple[str, ...]], Served] = {}
        # Sentences share a batch only if they share the engine.
        self._pivot: Callable[..., Pivot] = cache(Pivot)

    def refresh(self) -> None:
        """Notice what was trained, rolled back, forgotten or made private since the last batch."""
        state = self._workspace and (self._workspace.store.epoch(), self._workspace.trained.listing())
        with self._lock:
            if state != self.state:
                self.state, self._served = state, {}

    def serving(self, choice: Choice) -> Served:
        is_told = choice.confidence is None
        named = choice.memories if is_told else ()
        domains = () if is_told and not choice.domain else tuple(dict.fromkeys((choice.domain or COMMON, COMMON)))
        with self._lock:
            if (domains, named) not in self._served:
                self._served[domains, named] = self._load(domains, named)
            return self._served[domains, named]

    def posts(self, domains: Sequence[str], named: Collection[str]) -> list[Post]:
        """One, or two for a pivot. The first of the domains chooses the model, and the first that can adapts it."""
        source, target, middle = self._source, self._target, catalogue.PIVOT

        def post(source: str, target: str, is_last: bool = True) -> Post | None:
            offered = [each for domain in domains for each in self._adaptations(domain, source, target) if is_last]
            name = self._named(source, target, next(iter(domains), None))
            found = self._post(name, source, target, named) if name else None
            if not found and (usual := next((each for each in offered if each.is_usual_base), None)):
                found = self._base_of(usual, source, target, named)
            return self._adapt(found, offered) if found and offered else found

        if whole := post(source, target):
            return [whole]
        halves = (source, middle), (middle, target)
        own = [post(*halves[0], False), post(*halves[1])] if middle not in (base(source), base(target)) else []
        if any(own):
            return [found or _listed(*half)[0] for found, half in zip(own, halves, strict=True)]
        *before, last = _listed(source, target)
        unapplied = [each for domain in domains for each in self._adaptations(domain, source, target)]
        return [*before, replace(last, notices=tuple(_skipped(each, last.name) for each in unapplied[:1]))]

    def _load(self, domains: Sequence[str], named: Collection[str]) -> Served:
        if self._model is not None and not isinstance(self._model, str):
            offered = [each for domain in domains for each in self._adaptations(domain, self._source, self._target)]
            name = self._model.name
            return Served(self._model, name, notices=tuple(_skipped(each, name) for each in offered[:1]))
        *before, last = self.posts(domains, named)
        engine: Engine = load_engine(last.leg, self._runtime)
        name, variant = last.name, None
        if adaptation := last.adaptation:
            name = f"{name}, adapted to {adaptation.domain}"
            variant = Variant(None if adaptation.whole_model else adaptation.folder, adaptation.tag)
        for first in before:
            engine = self._pivot(load_engine(first.leg, self._runtime), engine, catalogue.PIVOT)
            name = f"{first.name} + {name}{THROUGH}{catalogue.PIVOT}"
        return Served(engine, name, variant, last.notices, None if before else last.leg)

    def _named(self, source: str, target: str, domain: str | None) -> str | None:
        if isinstance(self._model, str):
            return self._model
        return self._workspace.config.model_for(source, target, domain) if self._workspace else None

    def _post(self, name: str, source: str, target: str, named: Collection[str]) -> Post:
        if self._workspace and (engine := self._workspace.engines.find(name)):
            engine.check(source, target, named)
            return Post(name, catalogue.Leg(str(engine.folder), source, target), engine.provenance)
        return Post(name, catalogue.leg_for(name, source, target))

    def _base_of(self, adaptation: Adaptation, source: str, target: str, named: Collection[str]) -> Post:
        """Where nobody names a model, a domain keeps the one that it had when it was adapted."""
        assert self._workspace
        name = str(self._workspace.path / adaptation.base) if adaptation.base.startswith("./") else adaptation.base
        try:
            return self._post(name, source, target, named)
        except ModelError as error:
            raise ModelError(
                f"{adaptation.domain} was adapted on {name}, which is missing. Restore it, name its new place with "
                f"--model, or run `senmon adapt {adaptation.domain} --rollback`. ({error})"
            ) from error

    def _adaptations(self, domain: str, source: str, target: str) -> list[Adaptation]:
        if isinstance(self._adapted, bool):
            return self._workspace.adaptations.of(domain, source, target) if self._workspace and self._adapted else []
        own = (each for each in self._adapted if each.domain == domain)
        return [each for each in own if serves(each.source, source) and serves(each.target, target)]

    def _adapt(self, post: Post, offered: Sequence[Adaptation]) -> Post:
        """The first adaptation that was trained on this very model. To pass over a domain's newest is worth a word."""
        fingerprint, notices = post.fingerprint, dict[str, Notice]()
        checkpoints = {each.folder.name: each.folder for each in offered if each.whole_model}
        for each in offered:
            if each.fingerprint == fingerprint and (not each.over or each.over in checkpoints):
                checkpoint = each.folder if each.whole_model else checkpoints.get(each.over)
                notices.pop(each.domain, None)  # the domain has one for each of several models
                return replace(post, adaptation=each, checkpoint=checkpoint, notices=tuple(notices.values()))
            notices.setdefault(each.domain, _skipped(each, post.name))
        return replace(post, notices=tuple(notices.values()))


def _listed(source: str, target: str) -> list[Post]:
    return [Post(leg.model, leg) for leg in catalogue.plan(source, target)]


def _skipped(adaptation: Adaptation, model: str) -> Notice:
    trained_on = f"a model that `adapt {COMMON}` made from {adaptation.base}" if adaptation.over else adaptation.base
    cause = f"an earlier {model}" if trained_on == model else f"{trained_on}, not on {model}"
    return Notice(
        SKIPPED,
        f"The adaptation of {adaptation.domain} was not applied: it was trained on {cause}. "
        f"Use that model, or run `senmon adapt {adaptation.domain}` again for this one.",
    )
