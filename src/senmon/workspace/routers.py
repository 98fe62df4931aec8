"""The router for each source language, trained again when the store has changed."""

import threading
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

from senmon import progress
from senmon.routing.linear import LinearModel
from senmon.routing.router import Lesson, Router
from senmon.routing.vocabulary import VocabularyModel
from senmon.text.languages import base
from senmon.workspace import arrays
from senmon.workspace.artefacts import Artefacts
from senmon.workspace.rows import Kind, Shelf
from senmon.workspace.store import COMMON, Store

_VERSION = 1  # of the models' arrays and of their features

# A domain may grow by less than both of these before the router is trained again, so a correction causes no wait.
_GROWTH_ENTRIES, _GROWTH_SHARE = 20, 0.02
_SAMPLE = 100_000  # sentences in all, shared evenly among the domains
_DOMAIN_SAMPLE = 2000, 30_000  # but at least, and at most, this many from each


@dataclass(frozen=True, slots=True)
class _Trained:
    router: Router
    manifest: dict[str, Any]


class Routers:
    """Safe from any thread. Private domains and `common` play no part in any router."""

    def __init__(self, store: Store, artefacts: Artefacts) -> None:
        self._store, self._artefacts = store, artefacts
        self._lock = threading.Lock()
        self._trained: dict[str, _Trained] = {}
        self._checked: dict[str, int] = {}  # the store's revision when each was last found fit

    def languages(self) -> list[str]:
        """The languages that routable domains were learnt from, without their variants."""
        return sorted({base(shelf.source_language) for shelf in self._routable()})

    def current(self, language: str) -> Router:
        """The router for a normalised tag. With nothing learnt in that language, it has no domains and abstains."""
        language = base(language)
        with self._lock:
            if self._checked.get(language) != (revision := self._store.revision()):
                self._trained[language] = self._update(language, revision)
                self._checked[language] = revision
            return self._trained[language].router

    def _routable(self) -> list[Shelf]:
        return self._store.shelves(domains=set(self._store.public_domains()) - {COMMON})

    def _update(self, language: str, revision: int) -> _Trained:
        epoch = self._store.epoch()
        shelves = [
            shelf
            for shelf in self._routable()
            if language in (base(shelf.source_language), base(shelf.target_language))
        ]
        if not shelves:
            return _Trained(Router.train({}, language), {})
        held = self._trained.get(language)
        if held and self._fits(held.manifest, shelves):
            return held
        if stored := self._open(language, shelves):
            return stored
        with arrays.building(self._artefacts, "router"):
            if stored := self._open(language, shelves):  # another process may have trained it meanwhile
                return stored
            with progress.task("Training the router"):
                lessons, newest = self._lessons(language, shelves)
                router = Router.train(lessons, language)
            mark = arrays.mark(self._store, newest)
            manifest = {"version": _VERSION, "epoch": epoch, "mark": mark, "sizes": _sizes(shelves)}
            for name in self._artefacts.names(f"router-{language}-"):
                self._artefacts.remove(name)
            groups = {"linear": arrays.arrays_of(router.linear), "vocabulary": arrays.arrays_of(router.vocabulary)}
            arrays.save(self._artefacts, f"router-{language}-{revision}", manifest, groups)
            return _Trained(router, manifest)

    def _fits(self, manifest: dict[str, Any], shelves: list[Shelf]) -> bool:
        if not arrays.is_current(self._store, manifest, _VERSION):
            return False
        then, now = manifest["sizes"], _sizes(shelves)
        return then.keys() == now.keys() and all(
            0 <= now[domain] - size < min(_GROWTH_ENTRIES, _GROWTH_SHARE * size) for domain, size in then.items()
        )

    def _open(self, language: str, shelves: list[Shelf]) -> _Trained | None:
        for name in self._artefacts.names(f"router-{language}-"):
            artefact = self._artefacts.find(name)
            if artefact and self._fits(artefact.manifest, shelves) and (groups := arrays.load(artefact)):
                models = LinearModel(**groups["linear"]), VocabularyModel(**groups["vocabulary"])
                return _Trained(Router(language, tuple(sorted(artefact.manifest["sizes"])), *models), artefact.manifest)
        return None

    def _lessons(self, language: str, shelves: list[Shelf]) -> tuple[dict[str, Lesson], int]:
        """An even sample of each domain's text, and the highest id in it."""
        sizes = _sizes(shelves)
        fewest, most = _DOMAIN_SAMPLE
        sample = min(most, max(fewest, _SAMPLE // len(sizes)))
        sentences: dict[str, list[str]] = {domain: [] for domain in sizes}
        terms: dict[str, list[str]] = {domain: [] for domain in sizes}
        newest = 0
        for shelf in shelves:
            reverse = base(shelf.source_language) != language
            texts, step = (terms, 1) if shelf.kind == Kind.TERM else (sentences, -(-sizes[shelf.domain] // sample))
            for row in islice(self._store.rows([shelf]), 0, None, step):
                texts[shelf.domain].append(row.texts(shelf, reverse)[0])
                newest = max(newest, row.id)
        # A sentence that was learnt with several translations is still one sentence.
        return {domain: Lesson(list(dict.fromkeys(sentences[domain])), terms[domain]) for domain in sizes}, newest


def _sizes(shelves: list[Shelf]) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    for shelf in shelves:
        sizes[shelf.domain] += shelf.size
    return dict(sizes)
