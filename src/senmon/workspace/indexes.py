"""Fuzzy matches and the concordance, over whatever the store holds at the moment of asking."""

import threading
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from senmon.memory.pairs import Match
from senmon.memory.shard import Query, Shard
from senmon.memory.words import similarity
from senmon.workspace.artefacts import Artefacts
from senmon.workspace.rows import Kind, Row, Shelf
from senmon.workspace.shards import ShelfIndex
from senmon.workspace.store import Store

FLOOR = 30.0  # below this score a match rarely helps a translation
NEAR_TIE = 3.0  # points of score by which the preferred domain may trail and still come first
_SHARING = 32  # pairs that are offered for their vocabulary
_CANDIDATES = 20  # pairs that the concordance reads from each shard for each one that it shows


@dataclass(frozen=True, slots=True)
class Scope:
    """Whose pairs a text may match."""

    domains: tuple[str, ...] | None = None  # None is every domain that is not private
    preferred: str | None = None


PUBLIC = Scope()


@dataclass(frozen=True, slots=True)
class _Source:
    shelf: Shelf
    reverse: bool
    shard: Shard

    def match(self, row: Row, score: float) -> Match:
        return Match(row.pair(self.shelf, self.reverse), score, self.shelf.domain)


class Indexes:
    """Safe from any thread. Languages are normalised tags, and texts are plain, without their codes."""

    def __init__(self, store: Store, artefacts: Artefacts) -> None:
        self._store, self._artefacts = store, artefacts
        self._lock = threading.Lock()
        self._revision = -1
        self._public: list[str] = []
        self._shelves: dict[tuple[int, bool], ShelfIndex] = {}
        self._sources: dict[tuple[str, str, str], list[_Source]] = {}  # by domain and languages, for this revision

    def matches(
        self,
        texts: Sequence[str],
        source: str,
        target: str,
        scopes: Sequence[Scope] | None = None,
        *,
        limit: int = 4,
        floor: float = FLOOR,
        exclude: Container[int] = (),
    ) -> list[list[Match]]:
        """For each text, the best pairs in its scope that score at least `floor`, best first.

        A pair appears once, and not at all if a newer translation has replaced it. `exclude` holds entry ids.
        """
        scopes = scopes or [PUBLIC] * len(texts)
        sources = {scope: self._sources_in(scope, source, target) for scope in set(scopes)}
        return [
            self._best(Query.of(text), sources[scope], scope.preferred, limit, floor, exclude) if sources[scope] else []
            for text, scope in zip(texts, scopes, strict=True)
        ]

    def sharing(self, text: str, source: str, target: str, domain: str, *, exclude: Container[int] = ()) -> list[Match]:
        """A domain's pairs that have much of the text's rare vocabulary, in any order. They hold its terminology."""
        query, sources = Query.of(text), self._sources_in(Scope((domain,)), source, target)
        hits = [(*hit, each) for each in sources for hit in each.shard.sharing(query, _SHARING)]
        hits.sort(key=lambda hit: hit[:2], reverse=True)
        kept = {entry: (score, each) for score, entry, each in hits[:_SHARING] if entry not in exclude}
        rows = _newest(self._store.rows_by_id(kept), kept) if kept else []
        found = [kept[row.id][1].match(row, 0) for row in rows]
        return _distinct([replace(match, score=similarity(text, match.pair.source.plain)) for match in found])

    def search(
        self, phrase: str, directions: Sequence[tuple[str, str]], scope: Scope = PUBLIC, *, limit: int = 10
    ) -> list[Match]:
        """Pairs that hold the phrase on either side, scored by the side that is nearer to it; then fuzzy matches."""
        serving = [each for direction in directions for each in self._sources_in(scope, *direction)]
        turned: dict[int, bool] = {}  # a shelf that serves two of the directions is read in the first only
        sources = [each for each in serving if turned.setdefault(each.shelf.id, each.reverse) == each.reverse]
        holding = []
        for each in sources:
            rows = self._store.rows_by_id(islice(each.shard.containing(phrase), _CANDIDATES * limit))
            for row in rows:
                score = max(similarity(phrase, side) for side in row.texts(each.shelf, each.reverse))
                holding.append(((score, row.age_key()), each.match(row, score)))
        found = [match for _, match in sorted(holding, key=lambda hit: hit[0], reverse=True)]
        return _distinct(found + self._best(Query.of(phrase), sources, scope.preferred, limit, FLOOR, ()))[:limit]

    def prepare(self, source: str, target: str, domain: str | None = None) -> None:
        """Index now what the next lookup would otherwise wait for."""
        self._sources_in(Scope((domain,)) if domain else PUBLIC, source, target)

    def _sources_in(self, scope: Scope, source: str, target: str) -> list[_Source]:
        with self._lock:
            if (revision := self._store.revision()) != self._revision:
                self._public = self._store.public_domains()
                living = {shelf.id for shelf in self._store.shelves(Kind.PAIR)}
                self._shelves = {key: index for key, index in self._shelves.items() if key[0] in living}
                self._revision, self._sources = revision, {}
            domains = self._public if scope.domains is None else dict.fromkeys(scope.domains)
            # The preferred domain is searched first, since its matches are likeliest to rule others out.
            ordered = sorted(domains, key=lambda domain: domain != scope.preferred)
            return [each for domain in ordered for each in self._sources_of(domain, source, target)]

    def _sources_of(self, domain: str, source: str, target: str) -> list[_Source]:
        if (domain, source, target) not in self._sources:
            found = []
            for shelf, reverse in self._store.directions(Kind.PAIR, source, target, [domain]):
                index = ShelfIndex(self._store, self._artefacts, shelf, reverse)
                index = self._shelves.setdefault((shelf.id, reverse), index)
                found += [_Source(shelf, reverse, shard) for shard in index.shards(shelf)]
            self._sources[domain, source, target] = found
        return self._sources[domain, source, target]

    def _best(
        self,
        query: Query,
        sources: list[_Source],
        preferred: str | None,
        limit: int,
        floor: float,
        exclude: Container[int],
    ) -> list[Match]:
        wanted = limit + 2  # spares, as some may be excluded or repeat another
        while True:
            hits = _ranked(query, sources, preferred, wanted, floor)
            kept = {entry: (score, each) for _, entry, score, each in hits if entry not in exclude}
            rows = self._store.rows_by_id(kept) if kept else []
            standing = {row.id: row for row in _newest(rows, kept)}
            found = _distinct(
                [each.match(standing[id_], score) for id_, (score, each) in kept.items() if id_ in standing]
            )
            if len(found) >= limit or len(hits) < wanted:
                return found[:limit]
            wanted *= 4


def _ranked(
    query: Query, sources: list[_Source], preferred: str | None, limit: int, floor: float
) -> list[tuple[float, int, float, _Source]]:
    """The standing, id, score and source of the best pairs."""
    hits: list[tuple[float, int, float, _Source]] = []
    for each in sources:
        bonus = NEAR_TIE if each.shelf.domain == preferred else 0.0
        bar = max(floor, hits[-1][0] - bonus - 1e-9) if len(hits) == limit else floor
        if found := each.shard.best(query, limit, bar):
            hits += [(score + bonus, entry, score, each) for score, entry in found]
            hits = sorted(hits, key=lambda hit: hit[:2], reverse=True)[:limit]
    return hits


def _newest(rows: list[Row], hits: dict[int, tuple[float, _Source]]) -> list[Row]:
    """Of a domain's translations of one source in one context, only the newest: it corrected the others."""
    newest = {}
    for row in sorted(rows, key=Row.age_key):
        each = hits[row.id][1]
        newest[each.shelf.domain, row.target if each.reverse else row.source, row.context] = row
    return list(newest.values())


def _distinct(matches: list[Match]) -> list[Match]:
    first: dict[tuple[str, str], Match] = {}
    for match in matches:
        first.setdefault((str(match.pair.source), str(match.pair.target)), match)
    return list(first.values())
