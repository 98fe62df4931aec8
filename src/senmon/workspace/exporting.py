"""Writing a domain back out, and saying what the chosen format could not hold."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from gzip import GzipFile
from pathlib import Path
from typing import Any, BinaryIO, cast

from senmon import progress
from senmon.errors import UsageError
from senmon.exchange import records, table_export
from senmon.exchange.entries import GlossaryRow, Languages
from senmon.exchange.reading import suffix_of
from senmon.files import atomic_file
from senmon.workspace.rows import Kind, Row, Shelf, Storable, standing_terms
from senmon.workspace.store import Store

_HOLDS = {
    ".tmx": [Kind.PAIR],
    ".tbx": [Kind.TERM],
    **{suffix: [Kind.PAIR, Kind.TERM] for suffix in table_export.SUFFIXES},  # one or the other
    ".jsonl": list(Kind),
}


@dataclass(slots=True)
class Exported:
    """The counters are by kind: pair, term and example."""

    written: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)  # what this file cannot hold
    superseded_terms: int = 0  # left out as well, since they would be learnt back as synonyms of their corrections


def export(store: Store, domain: str, path: Path, languages: Languages, glossary: bool) -> Exported:
    store.domain(domain)
    suffix = suffix_of(path)
    if suffix not in _HOLDS or path.is_dir():
        raise UsageError(f"{path}: unknown kind of file. senmon exports to {', '.join(_HOLDS)}.")
    shelves = _shelves(store, domain, languages)
    present = {shelf.kind for shelf, _ in shelves}
    kinds = [kind for kind in _HOLDS[suffix] if kind in present and (kind is Kind.TERM or not glossary)]
    kinds = kinds if suffix == ".jsonl" else kinds[:1]
    if not kinds:
        held = " and ".join(f"{kind}s" for kind in Kind if kind in present) or "nothing in those languages"
        raise UsageError(f"There is nothing for {path}: {domain} has {held}. A .jsonl file holds every kind of entry.")
    result = Exported()
    for shelf, _ in shelves:
        if shelf.kind not in kinds:
            result.left_out[shelf.kind] += shelf.size
    shelves = [(shelf, reverse) for shelf, reverse in shelves if shelf.kind in kinds]
    with ExitStack() as stack:
        stream = stack.enter_context(atomic_file(path))
        if path.suffix.lower() == ".gz":
            stream = cast(BinaryIO, stack.enter_context(GzipFile(path.stem, "wb", 6, stream, mtime=0)))
        advance = stack.enter_context(progress.task(f"Writing {path.name}", sum(shelf.size for shelf, _ in shelves)))
        _write(_entries(store, shelves, result, advance), stream, suffix, shelves)
    return result


def _shelves(store: Store, domain: str, languages: Languages) -> list[tuple[Shelf, bool]]:
    """Those in the given languages. Pairs are turned to that direction; terms are not, since a ban cannot be."""
    chosen = []
    for shelf in store.shelves(domains=[domain]):
        source, target = shelf.source_language, shelf.target_language
        if languages.accept(source, target or languages.target or ""):
            chosen.append((shelf, False))
        elif target and languages.accept(target, source):
            chosen.append((shelf, shelf.kind == Kind.PAIR))
    return chosen


def _entries(
    store: Store, shelves: list[tuple[Shelf, bool]], result: Exported, advance: progress.Advance
) -> Iterator[Storable]:
    for shelf, reverse in shelves:
        entries: Iterable[Storable]
        if shelf.kind == Kind.PAIR:
            entries = (row.pair(shelf, reverse) for row in _in_order_of_rank(store, shelf))
        elif shelf.kind == Kind.TERM:
            rows = standing_terms(store.rows([shelf]))
            result.superseded_terms += shelf.size - len(rows)
            entries = (GlossaryRow(row.term(), shelf.source_language, shelf.target_language) for row in rows)
        else:
            entries = (row.example(shelf) for row in store.rows([shelf]))
        for entry in entries:
            result.written[shelf.kind] += 1
            advance(1)
            yield entry


def _in_order_of_rank(store: Store, shelf: Shelf) -> Iterator[Row]:
    """In the order of learning, so that the same translations win when the file is learnt back.

    A pair with no date would count as new then, so it gets its time of learning where a dated one may outrank it.
    """
    last_dated = store.last_dated(shelf)
    for row in store.rows_as_learnt(shelf):
        if not row.date and row.learnt < last_dated:
            row = row._replace(date=f"{datetime.fromtimestamp(row.learnt // 10**6, UTC):%Y-%m-%dT%H:%M:%SZ}")
        yield row


def _write(entries: Iterator[Any], stream: BinaryIO, suffix: str, shelves: list[tuple[Shelf, bool]]) -> None:
    if suffix == ".tmx":
        from senmon.exchange import tmx

        tmx.write(entries, stream)
    elif suffix == ".tbx":
        from senmon.exchange import tbx

        tbx.write(entries, stream)
    elif suffix == ".jsonl":
        records.write(entries, stream)
    else:
        pairs = {(shelf.source_language, shelf.target_language)[:: -1 if reverse else 1] for shelf, reverse in shelves}
        shared = Languages(*pairs.pop()) if len(pairs) == 1 else Languages()
        table_export.write(entries, stream, suffix, shared, glossary=shelves[0][0].kind == Kind.TERM)
