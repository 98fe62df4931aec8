"""Pairs, terms and examples as rows of the store, and back."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from senmon.exchange.entries import GlossaryRow
from senmon.exchange.spans import spans_of, with_spans
from senmon.glossary.terms import Status, Term
from senmon.memory.exact import exact_key
from senmon.memory.pairs import Example, Pair

Storable = Pair | GlossaryRow | Example


class Kind(StrEnum):
    PAIR = "pair"
    TERM = "term"
    EXAMPLE = "example"


@dataclass(frozen=True, slots=True)
class Shelf:
    """A domain's entries of one kind in one language pair."""

    id: int
    domain: str
    kind: str
    source_language: str
    target_language: str
    size: int


class Row(NamedTuple):
    id: int
    shelf: int
    origin: str
    learnt: int
    source: str
    target: str
    context: str
    date: str
    details: str
    approved: int

    def age_key(self) -> tuple[int, int, str, int]:
        """Sorts oldest first."""
        return self.approved, self.learnt, self.date, self.id

    def pair(self, shelf: Shelf, reverse: bool = False) -> Pair:
        source_spans, target_spans = json.loads(self.details) if self.details else ((), ())
        source, target = with_spans(self.source, source_spans), with_spans(self.target, target_spans)
        pair = Pair(source, target, shelf.source_language, shelf.target_language, self.context, self.date, self.origin)
        return pair.reversed() if reverse else pair

    def term(self) -> Term:
        return Term(self.source, self.target, *_status_and_note(self.details), self.origin)

    def example(self, shelf: Shelf) -> Example:
        turns, signals = json.loads(self.details) if self.details else ((), ())
        return Example(self.source, shelf.source_language, tuple(turns), tuple(map(tuple, signals)), self.origin)

    def texts(self, shelf: Shelf, reverse: bool) -> tuple[str, str]:
        """The source and the target, without codes."""
        source, target = self.source, self.target
        if self.details and shelf.kind == Kind.PAIR:
            pair = self.pair(shelf)
            source, target = pair.source.plain, pair.target.plain
        return (target, source) if reverse else (source, target)


SELECT_ROWS = """
    SELECT entries.id, shelf, origins.name, learnt, source, target, context, date, details, approved
    FROM entries CROSS JOIN origins ON origins.id = entries.origin
"""


def hashed(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


def columns_of(entry: Storable) -> tuple[str, str, str, str, str, str, str, str, int, int, int]:
    """Kind, two languages, source, target, context, date, details, source key, target key and identity."""
    context = date = details = ""
    if isinstance(entry, Pair):
        shelf = Kind.PAIR.value, entry.source_language, entry.target_language
        source, target, context, date = str(entry.source), str(entry.target), entry.context, entry.date
        keys = exact_key(entry.source), exact_key(entry.target)
        if "\0" in keys[0] or "\0" in keys[1]:
            details = json.dumps([spans_of(entry.source), spans_of(entry.target)], separators=(",", ":"))
        identity = "\0".join((source, target, context, keys[1]))
    else:
        if isinstance(entry, GlossaryRow):
            shelf = Kind.TERM.value, entry.source_language, entry.target_language
            source, target = entry.term.source, entry.term.target
            details = json.dumps([entry.term.status, entry.term.note], ensure_ascii=False)
        else:
            shelf, source, target = (Kind.EXAMPLE.value, entry.language, ""), entry.text, ""
            if entry.context or entry.signals:
                details = json.dumps([entry.context, entry.signals], ensure_ascii=False)
        keys, identity = (source, target), "\0".join((source, target, details))
    return *shelf, source, target, context, date, details, hashed(keys[0]), hashed(keys[1]), hashed(identity)


def standing_terms(rows: Iterable[Row]) -> list[Row]:
    """The terms that no later import has corrected, in their order.

    A source's translations are those of the last import that changed them. A ban and a translation of the same
    words cancel whichever came first.
    """
    rows = list(rows)
    first = min((row.learnt for row in rows), default=0)
    later = sorted((row for row in rows if row.learnt > first), key=lambda row: row.learnt)
    mentioned = {row.source for row in later}
    last_mentioned = {(row.source, row.target): row.learnt for row in later}
    last_translated = {row.source: row.learnt for row in later if row.source and not _is_ban(row)}

    def stands(row: Row) -> bool:
        is_latest = row.learnt >= last_mentioned.get((row.source, row.target), 0)
        return is_latest and (row.learnt >= last_translated.get(row.source, 0) or _is_ban(row))

    return [row for row in rows if row.source not in mentioned or stands(row)]


def _is_ban(row: Row) -> bool:
    return _status_and_note(row.details)[0] is Status.BANNED


@lru_cache(maxsize=64)  # most terms have no note
def _status_and_note(details: str) -> tuple[Status, str]:
    status, note = json.loads(details)
    return Status(status), note
