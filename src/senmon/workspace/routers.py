"""The router for each source language, trained again when the store has changed."""

import threading
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from senmon import progress
from senmon.routing.context import Flow
from senmon.routing.judge import Judge
from senmon.routing.lexicon import Lexicon
from senmon.routing.linear import LinearModel
from senmon.routing.phrasing import PhrasingModel
from senmon.routing.router import Router
from senmon.routing.signals import SignalModel
from senmon.routing.vocabulary import VocabularyModel
from senmon.text.languages import base
from senmon.workspace import arrays
from senmon.workspace.artefacts import Artefacts
from senmon.workspace.classifiers import opinion_of_lstm
from senmon.workspace.lessons import read_lessons, routable, sizes_of
from senmon.workspace.rows import Kind, Shelf
from senmon.workspace.store import Store
from senmon.workspace.trained import Trained

_VERSION = 2  # of the models' arrays and of their features

# A domain may grow by less than both of these before the router is trained again, so a correction causes no wait.
_GROWTH_ENTRIES, _GROWTH_SHARE = 20, 0.02


@dataclass(frozen=True, slots=True)
class _Built:
    router: Router
    manifest: dict[str, Any]


class Routers:
    """Safe from any thread. Private domains and `common` play no part in any router."""

    def __init__(self, store: Store, artefacts: Artefacts, trained: Trained) -> None:
        self._store, self._artefacts, self._trained = store, artefacts, trained
        self._lock = threading.Lock()
        self._built: dict[str, _Built] = {}
        self._serving: dict[str, tuple[object, Router]] = {}  # with the workspace's state when it was last found fit

    def languages(self, kind: Kind | None = None) -> list[str]:
        """The languages that routable domains were learnt from, without their variants."""
        return sorted({base(shelf.source_language) for shelf in routable(self._store) if kind in (None, shelf.kind)})

    def draft_language(self, source: str, target: str | None) -> str | None:
        """The language of the examples of domains that have no sentences in the source language, if it is the target.

        With no target it may be any, provided that no domain at all has sentences in the source language.
        """
        taught = {shelf.domain for shelf in routable(self._store, base(source)) if shelf.kind != Kind.TERM}
        foreign = Counter(
            base(shelf.source_language)
            for shelf in routable(self._store)
            if shelf.kind == Kind.EXAMPLE and shelf.domain not in taught
        )
        if target:
            return target if base(target) in foreign else None
        return foreign.most_common(1)[0][0] if foreign and not taught else None

    def current(self, language: str) -> Router:
        """The router for a normalised tag. With nothing learnt in that language, it has no domains and abstains."""
        language = base(language)
        with self._lock:
            state = self._store.revision(), self._trained.listing()
            if language not in self._serving or self._serving[language][0] != state:
                shelves = routable(self._store, language)
                self._built[language] = self._update(language, shelves, state[0])
                router = self._built[language].router
                if second := opinion_of_lstm(self._trained, language, sizes_of(shelves)):
                    router = replace(router, judge=replace(_judge_of(router), second=second))
                self._serving[language] = state, router
            return self._serving[language][1]

    def _update(self, language: str, shelves: list[Shelf], revision: int) -> _Built:
        if not shelves:
            return _Built(Router.train({}, language), {})
        held = self._built.get(language)
        if held and self._fits(held.manifest, shelves):
            return held
        if stored := self._open(language, shelves):
            return stored
        with arrays.building(self._artefacts, "router"):
            # Another process may have trained it meanwhile.
            return self._open(language, shelves) or self._train(language, shelves, revision)

    def _fits(self, manifest: dict[str, Any], shelves: list[Shelf]) -> bool:
        if not arrays.is_current(self._store, manifest, _VERSION):
            return False
        then, now = manifest["sizes"], sizes_of(shelves)
        return then.keys() == now.keys() and all(
            0 <= now[domain] - size < min(_GROWTH_ENTRIES, _GROWTH_SHARE * size) for domain, size in then.items()
        )

    def _train(self, language: str, shelves: list[Shelf], revision: int) -> _Built:
        epoch = self._store.epoch()
        with progress.task("Training the router"):
            lessons, newest = read_lessons(self._store, shelves, language)
            router = Router.train(lessons, language)
        manifest = {
            "version": _VERSION,
            "epoch": epoch,
            "mark": arrays.mark(self._store, newest),
            "sizes": sizes_of(shelves),
            "signals": router.signals.tallies,
        }
        judge = _judge_of(router)
        parts = {
            "linear": judge.linear,
            "vocabulary": judge.vocabulary,
            "phrasing": judge.phrasing,
            "flow": router.flow,
        }
        groups = {name: arrays.arrays_of(part) for name, part in parts.items()}
        groups |= {"lexicon": judge.lexicon.arrays(), "judge": {"sizes": judge.sizes}}
        for name in self._artefacts.names(f"router-{language}-"):
            self._artefacts.remove(name)
        arrays.save(self._artefacts, f"router-{language}-{revision}", manifest, groups)
        return _Built(router, manifest)

    def _open(self, language: str, shelves: list[Shelf]) -> _Built | None:
        for name in self._artefacts.names(f"router-{language}-"):
            artefact = self._artefacts.find(name)
            if artefact and self._fits(artefact.manifest, shelves) and (groups := arrays.load(artefact)):
                judge = Judge(
                    Lexicon.from_arrays(language, **groups["lexicon"]),
                    LinearModel(**groups["linear"]),
                    VocabularyModel(**groups["vocabulary"]),
                    PhrasingModel(**groups["phrasing"]),
                    groups["judge"]["sizes"],
                )
                domains = tuple(sorted(artefact.manifest["sizes"]))
                signals = SignalModel(artefact.manifest["signals"], domains)
                return _Built(Router(language, domains, judge, Flow(**groups["flow"]), signals), artefact.manifest)
        return None


def _judge_of(router: Router) -> Judge:
    assert isinstance(router.judge, Judge)
    return router.judge
