"""Keeping one shelf of pairs indexed as it grows: a few large shards on disk, and the newest pairs in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from senmon import progress
from senmon.memory.shard import Shard
from senmon.workspace import arrays
from senmon.workspace.artefacts import Artefacts
from senmon.workspace.rows import Shelf
from senmon.workspace.store import Store

TAIL = 200  # fewer new pairs than this are indexed in memory, in a few milliseconds
SHARD_ROWS = 200_000  # bounds the memory that building takes
_VERSION = 1  # of `Shard`'s arrays and of the words that it holds


@dataclass(frozen=True, slots=True)
class _Part:
    name: str
    manifest: dict[str, Any]
    shard: Shard

    @property
    def last(self) -> int:
        return int(self.manifest["mark"][0])


class ShelfIndex:
    """The parts cover successive ranges of ids. A shard holds one domain only, so no other's results depend on it."""

    def __init__(self, store: Store, artefacts: Artefacts, shelf: Shelf, reverse: bool) -> None:
        self._store, self._artefacts, self._reverse = store, artefacts, reverse
        self._prefix = f"index-{shelf.id}-{'backward' if reverse else 'forward'}-"
        self._parts: list[_Part] = []
        self._tail: list[_Part] = []

    def shards(self, shelf: Shelf) -> list[Shard]:
        """Shards that together hold every pair that the shelf has now. One thread at a time."""
        if not all(arrays.is_current(self._store, part.manifest, _VERSION) for part in self._parts + self._tail):
            self._parts, self._tail = [], []
        if _size(self._parts + self._tail) < shelf.size:
            if shelf.size - _size(self._parts) >= TAIL:
                self._open()
            if shelf.size - _size(self._parts) >= TAIL:
                with arrays.building(self._artefacts, "index"):
                    self._open()  # another process may have built it meanwhile
                    self._fold_in(shelf)
            self._tail = list(self._build(shelf))
        return [part.shard for part in self._parts + self._tail]

    def _open(self) -> None:
        """Take the stored parts, if they reach further than those in hand."""
        parts: list[_Part] = []
        for name in self._artefacts.names(self._prefix):
            artefact = self._artefacts.find(name)
            if not artefact or not arrays.is_current(self._store, artefact.manifest, _VERSION):
                continue
            if artefact.manifest["after"] == _last(parts) and (groups := arrays.load(artefact)):
                parts.append(_Part(name, artefact.manifest, Shard(**groups["shard"])))
        if _size(parts) >= _size(self._parts):
            self._parts = parts

    def _fold_in(self, shelf: Shelf) -> None:
        new = shelf.size - _size(self._parts)
        if new < TAIL:
            return
        # Merging only shards of like size keeps their number, and how often a pair is indexed again, logarithmic.
        while self._parts and (size := len(self._parts[-1].shard)) <= min(2 * new, SHARD_ROWS - new):
            self._parts.pop()
            new += size
        for name in set(self._artefacts.names(self._prefix)) - {part.name for part in self._parts}:
            self._artefacts.remove(name)
        with progress.task(f"Indexing {shelf.domain}", new) as advance:
            for part in self._build(shelf):
                arrays.save(self._artefacts, part.name, part.manifest, {"shard": arrays.arrays_of(part.shard)})
                self._parts.append(part)
                self._open()  # the mapped copy frees the memory of the one just built
                advance(len(part.shard))

    def _build(self, shelf: Shelf) -> Iterator[_Part]:
        """Parts for the pairs that follow the present ones."""
        epoch, after = self._store.epoch(), _last(self._parts)
        pairs = ((row.id, *row.texts(shelf, self._reverse)) for row in self._store.rows([shelf], after))
        while shard := Shard.build(islice(pairs, SHARD_ROWS)):
            last = int(shard.ids.max())
            manifest = {"version": _VERSION, "epoch": epoch, "after": after, "mark": arrays.mark(self._store, last)}
            yield _Part(f"{self._prefix}{after:012}-{last}", manifest, shard)
            after = last


def _size(parts: list[_Part]) -> int:
    return sum(len(part.shard) for part in parts)


def _last(parts: list[_Part]) -> int:
    return parts[-1].last if parts else 0
