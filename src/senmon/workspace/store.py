"""Reading the store. Every method is safe from any thread, and a store that does not exist reads as empty."""

import json
import os
import sqlite3
import sys
import threading
import weakref
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from senmon.errors import LanguageError, WorkspaceError
from senmon.glossary.terms import Status, Term
from senmon.memory.exact import exact_key
from senmon.memory.pairs import Match, Pair
from senmon.text.languages import serves
from senmon.text.markup import Markup
from senmon.workspace import database
from senmon.workspace.rows import SELECT_ROWS, Kind, Row, Shelf, hashed, standing_terms

COMMON = "common"  # the domain whose terms always apply
_PAGE = 2000  # rows a query: no read holds the file open for long, and none keeps a writer's text in the WAL
_AMONG = "IN (SELECT value FROM json_each(?))"
TALLY = "SELECT coalesce(max(id), 0), count(*) FROM entries WHERE shelf = ? AND id <= ?"


@dataclass(frozen=True, slots=True)
class Domain:
    name: str
    private: bool
    pairs: dict[tuple[str, str], int]  # by source and target language, as stored
    terms: dict[tuple[str, str], int]
    examples: dict[str, int]
    origins: list[str]


class Store:
    """Languages are normalised tags. Pairs and terms come back turned to the direction that was asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._opened: tuple[int, ...] = ()
        self._frozen = False

    def revision(self) -> int:
        """Changes with every write, by any process. It is 0 for an empty workspace."""
        return next((value for (value,) in self._query("SELECT revision FROM state")), 0)

    def epoch(self) -> int:
        """Changes when entries are forgotten or made private. While it stays, pairs and examples were only added."""
        return next((value for (value,) in self._query("SELECT epoch FROM state")), 0)

    def domains(self) -> list[Domain]:
        found = {
            name: Domain(name, bool(private), {}, {}, {}, json.loads(origins))
            for name, private, origins in self._query(
                "SELECT name, private, (SELECT json_group_array(DISTINCT name) FROM origins WHERE domain = domains.id)"
                " FROM domains ORDER BY name"
            )
        }
        for shelf in self.shelves(domains=found):
            domain = found[shelf.domain]
            if shelf.kind == Kind.EXAMPLE:
                domain.examples[shelf.source_language] = shelf.size
            else:
                counts = domain.pairs if shelf.kind == Kind.PAIR else domain.terms
                counts[shelf.source_language, shelf.target_language] = shelf.size
        return list(found.values())

    def public_domains(self) -> list[str]:
        return [name for (name,) in self._query("SELECT name FROM domains WHERE NOT private ORDER BY name")]

    def domain(self, name: str) -> Domain:
        domains = {domain.name: domain for domain in self.domains()}
        if name not in domains:
            remedy = f"It has {', '.join(domains)}." if domains else "Add one with `senmon learn`, or give -w DIR."
            raise WorkspaceError(f"The workspace {self.path.parent} has no domain {name!r}. {remedy}")
        return domains[name]

    def language_pairs(self, domains: Iterable[str] | None = None) -> list[tuple[str, str]]:
        """The directions in which pairs and terms were learnt."""
        shelves = self.shelves(domains=domains)
        return sorted({(shelf.source_language, shelf.target_language) for shelf in shelves if shelf.target_language})

    def exact_matches(
        self, sources: Sequence[Markup], source: str, target: str, domains: Sequence[str], exclude: Container[int] = ()
    ) -> list[list[Match]]:
        """For each source, every stored translation of it, newest first. `memory.exact.best_match` picks one."""
        directions = self.directions(Kind.PAIR, source, target, domains)
        _refuse_mixed_variants(directions, target)
        keys = [exact_key(segment) for segment in sources]
        hashes = json.dumps([hashed(key) for key in set(keys)])
        found: list[tuple[Row, Shelf, bool]] = []
        for reverse, column in (False, "source_key"), (True, "target_key"):
            shelves = {shelf.id: shelf for shelf, is_reversed in directions if is_reversed == reverse}
            rows = self._rows(f"WHERE {column} {_AMONG}", hashes) if shelves else []
            found += [
                (row, shelves[row.shelf], reverse) for row in rows if row.shelf in shelves and row.id not in exclude
            ]
        matches: dict[str, list[Match]] = {}
        for row, shelf, reverse in sorted(found, key=lambda each: each[0].age_key(), reverse=True):
            pair = row.pair(shelf, reverse)
            matches.setdefault(exact_key(pair.source), []).append(Match(pair, 100.0, shelf.domain))
        return [matches.get(key, []) for key in keys]

    def terms(self, domain: str, source: str, target: str) -> list[Term]:
        directions = self.directions(Kind.TERM, source, target, [domain])
        _refuse_mixed_variants(directions, target)
        forward, backward = (
            [
                row.term()
                for row in standing_terms(self.rows(shelf for shelf, turned in directions if turned == reverse))
            ]
            for reverse in (False, True)
        )
        # A glossary that was written for this direction outranks one that is read backwards.
        listed = {term.source for term in forward if term.status is not Status.BANNED}
        banned = {(term.source, term.target) for term in forward if term.status is Status.BANNED}
        turned = filter(None, map(Term.reversed, backward))
        return forward + [
            term for term in turned if term.source not in listed and (term.source, term.target) not in banned
        ]

    def pairs_after(
        self, after: int, source: str, target: str, domains: Iterable[str] | None = None
    ) -> Iterator[tuple[int, str, Pair]]:
        """Id, domain and pair, by rising id. Ids start at 1 and are never used again. Private domains are included."""
        shelves = {shelf.id: (shelf, reverse) for shelf, reverse in self.directions(Kind.PAIR, source, target, domains)}
        for row in self.rows((shelf for shelf, _ in shelves.values()), after):
            shelf, reverse = shelves[row.shelf]
            yield row.id, shelf.domain, row.pair(shelf, reverse)

    def lengths(self, domain: str, source: str, target: str, most: int) -> dict[str, list[tuple[int, int]]]:
        """The lengths of the two sides of a domain's first pairs, by origin."""
        lengths: dict[str, list[tuple[int, int]]] = {}
        for *_, pair in islice(self.pairs_after(0, source, target, [domain]), most):
            lengths.setdefault(pair.origin, []).append((len(pair.source.plain), len(pair.target.plain)))
        return lengths

    def shelves(self, kind: Kind | None = None, domains: Iterable[str] | None = None) -> list[Shelf]:
        names = None if domains is None else set(domains)
        found = self._query(
            "SELECT shelves.id, name, kind, source_language, target_language, size"
            " FROM shelves JOIN domains ON domains.id = domain ORDER BY shelves.id"
        )
        return [Shelf(*each) for each in found if kind in (None, each[2]) and (names is None or each[1] in names)]

    def directions(
        self, kind: Kind, source: str, target: str, domains: Iterable[str] | None = None
    ) -> list[tuple[Shelf, bool]]:
        """The shelves that serve a language pair, and whether each must be read backwards."""
        serving = []
        for shelf in self.shelves(kind, domains):
            if serves(shelf.source_language, source) and serves(shelf.target_language, target):
                serving.append((shelf, False))
            elif serves(shelf.target_language, source) and serves(shelf.source_language, target):
                serving.append((shelf, True))
        return serving

    def rows(self, shelves: Iterable[Shelf], after: int = 0) -> Iterator[Row]:
        ids = [shelf.id for shelf in shelves]
        # For several shelves, the plus sign makes SQLite walk the table in order, where it would sort each page.
        where = f"{'+' * (len(ids) > 1)}shelf IN ({','.join(map(str, ids))}) AND entries.id > ?"
        while ids and (page := self._rows(f"WHERE {where} ORDER BY entries.id LIMIT {_PAGE}", after)):
            yield from page
            after = page[-1].id

    def rows_as_learnt(self, shelf: Shelf) -> Iterator[Row]:
        """A correction back to an earlier translation keeps its id, so this order differs from that of `rows`."""
        ordered = "SELECT json_group_array(id) FROM (SELECT id FROM entries WHERE shelf = ? ORDER BY learnt, id)"
        ids = json.loads(self._query(ordered, shelf.id)[0][0])
        for start in range(0, len(ids), _PAGE):
            yield from sorted(self.rows_by_id(ids[start : start + _PAGE]), key=lambda row: (row.learnt, row.id))

    def last_dated(self, shelf: Shelf) -> int:
        """When the newest of the pairs that have a date was approved, in microseconds."""
        return self._query("SELECT max(approved) FROM entries WHERE shelf = ? AND date != ''", shelf.id)[0][0] or 0

    def tally(self, shelf: int, last: int = sys.maxsize) -> tuple[int, int]:
        """The highest id of a shelf up to `last`, and the number of those entries."""
        return next(iter(self._query(TALLY, shelf, last)), (0, 0))

    def rows_by_id(self, ids: Iterable[int]) -> list[Row]:
        return self._rows(f"WHERE entries.id {_AMONG}", json.dumps([int(number) for number in ids]))

    def _rows(self, clauses: str, *parameters: object) -> list[Row]:
        return list(map(Row._make, self._query(SELECT_ROWS + clauses, *parameters)))

    def _query(self, statement: str, *parameters: object) -> list[Any]:
        with self._lock, database.explained(self.path):
            connection = self._connect()
            return connection.execute(statement, parameters).fetchall() if connection else []

    def _connect(self) -> sqlite3.Connection | None:
        """The open connection, or a new one if the file was replaced or the process has forked."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        if self._opened != (os.getpid(), status.st_ino, status.st_mtime_ns * self._frozen):
            self._frozen = database.is_frozen(self.path)
            connection = database.connect(self.path, "immutable=1" if self._frozen else "mode=rw")
            weakref.finalize(self, connection.close)
            version = database.version_of(connection, self.path)
            if version == 0:  # another process is creating it
                connection.close()
                return None
            if version < len(database.MIGRATIONS):
                database.migrate(self.path)
            if self._connection and self._opened[0] == os.getpid():
                self._connection.close()
            self._connection = connection
            self._opened = os.getpid(), status.st_ino, status.st_mtime_ns * self._frozen
        return self._connection


def _refuse_mixed_variants(directions: list[tuple[Shelf, bool]], target: str) -> None:
    tags = sorted({shelf.source_language if reverse else shelf.target_language for shelf, reverse in directions})
    for first, second in combinations(tags, 2):
        if not serves(first, second):
            raise LanguageError(
                f"The workspace holds {first} and {second}, so {target} is ambiguous. Choose, as in --to {first}."
            )
