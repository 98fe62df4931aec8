"""An unchanging index over some of a domain's pairs, as flat arrays that can be memory-mapped."""

import re
import zlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from senmon.memory import scan
from senmon.memory.words import words
from senmon.text.words import fold

MAX_WORDS = 1000  # a longer source has no fuzzy matches, since comparing two of them takes quadratic time
_MOST_ROWS = 2000  # that may hold a word that still counts as rare; this bounds the time of `sharing`
_LEAST_SHARED = 0.1  # of the query's rare words, by weight


@dataclass(frozen=True, slots=True)
class Query:
    words: scan.Words
    keys: scan.Words

    @classmethod
    def of(cls, text: str) -> Self:
        hashes = np.array([_hash(word) for word in _comparable_words(text)], np.uint32)
        return cls(hashes, scan.keys_of(hashes, np.array([0, len(hashes)], np.int64)))


@dataclass(frozen=True, slots=True)
class Shard:
    """One row for each pair, ordered by the number of words in its source."""

    ids: scan.Integers  # [rows]
    words: scan.Words  # every row's words, end to end
    length_rows: scan.Integers  # [longest + 2] the first row of each length
    length_words: scan.Integers  # [longest + 2] and where its words begin
    keys: scan.Words  # [keys] sorted; see `scan.keys_of`
    key_bits: NDArray[np.int16]  # [keys] a frequent key's place in `row_bits`, otherwise -1
    key_starts: scan.Integers  # [keys + 1] where a key's part of `key_rows` begins; a frequent key's is empty
    key_rows: NDArray[np.uint32]
    row_bits: scan.Bits  # [rows, FREQUENT / 64] the frequent keys that a row holds
    text: NDArray[np.uint8]  # both sides of every row, folded, for the concordance
    text_ends: scan.Integers  # [rows]

    @classmethod
    def build(cls, pairs: Iterable[tuple[int, str, str]]) -> Self:
        """Index the id, plain source and plain target of each pair."""
        hashed = cache(_hash)
        rows = [
            (array("I", map(hashed, _comparable_words(source))), pair_id, _searchable(source, target))
            for pair_id, source, target in pairs
        ]
        rows.sort(key=lambda row: len(row[0]))
        lengths = np.array([len(row[0]) for row in rows], np.int64)
        starts = np.concatenate(([0], np.cumsum(lengths)))
        hashes = np.frombuffer(b"".join(row[0] for row in rows), np.uint32)
        length_rows = np.searchsorted(lengths, np.arange(lengths.max(initial=0) + 2))

        entries = scan.keys_of(hashes.copy(), starts).astype(np.uint64) << np.uint64(32)
        entries |= np.repeat(np.arange(len(rows), dtype=np.uint32), lengths)
        entries.sort()
        keys, counts = np.unique((entries >> np.uint64(32)).astype(np.uint32), return_counts=True)
        key_rows, ends = entries.astype(np.uint32), np.cumsum(counts)

        key_bits = np.full(len(keys), -1, np.int16)
        row_bits = np.zeros((len(rows), scan.FREQUENT // 64), np.uint64)
        for bit, key in enumerate(np.argsort(-counts, kind="stable")[: scan.FREQUENT]):
            key_bits[key] = bit
            row_bits[key_rows[ends[key] - counts[key] : ends[key]], bit // 64] |= np.uint64(1 << bit % 64)
        return cls(
            ids=np.array([row[1] for row in rows], np.int64),
            words=hashes,
            length_rows=length_rows,
            length_words=starts[length_rows],
            keys=keys,
            key_bits=key_bits,
            key_starts=np.concatenate(([0], np.cumsum(counts * (key_bits < 0)))),
            key_rows=key_rows[np.repeat(key_bits < 0, counts)],
            row_bits=row_bits,
            text=np.frombuffer(b"".join(row[2] for row in rows), np.uint8),
            text_ends=np.cumsum([len(row[2]) for row in rows], dtype=np.int64),
        )

    def __post_init__(self) -> None:
        # Numba compiles once for read-only arrays, as mapped ones are, and would compile again for others.
        for name in self.__slots__:
            getattr(self, name).flags.writeable = False

    def __len__(self) -> int:
        return len(self.ids)

    def best(self, query: Query, limit: int, floor: float) -> list[tuple[float, int]]:
        """The score and id of the `limit` best pairs that reach `floor`. Of equal ones, higher ids come first."""
        scores, ids = scan.best_rows(
            query.words,
            query.keys,
            float(floor),
            limit,
            self.ids,
            self.words,
            self.length_rows,
            self.length_words,
            self.keys,
            self.key_bits,
            self.key_starts,
            self.key_rows,
            self.row_bits,
        )
        return [hit for hit in zip(scores.tolist(), ids.tolist(), strict=True) if hit[1] >= 0]

    def sharing(self, query: Query, limit: int) -> list[tuple[float, int]]:
        """The weight and id of the pairs that have most of the query's rare words for their length, as in BM25."""
        places = np.searchsorted(self.keys, query.keys).clip(max=len(self.keys) - 1)
        known = places[self.keys[places] == query.keys] if len(self.keys) else places[:0]
        starts, ends = self.key_starts[known], self.key_starts[known + 1]
        rare = (starts < ends) & (ends - starts <= _MOST_ROWS)
        if not rare.any():
            return []
        starts, ends = starts[rare], ends[rare]
        rarities = np.log((len(self) + 1) / (ends - starts))
        postings = np.concatenate([self.key_rows[start:end] for start, end in zip(starts, ends, strict=True)])
        rows, positions = np.unique(postings, return_inverse=True)
        weights = np.bincount(positions, np.repeat(rarities, ends - starts))
        # Words that no pair has count against all of them, so that text of another field finds nothing.
        whole = rarities.sum() + (len(query.keys) - len(known)) * np.log(len(self) + 1)
        rows, weights = (column[weights >= _LEAST_SHARED * whole] for column in (rows, weights))
        weights /= np.sqrt(np.searchsorted(self.length_rows, rows, side="right") + 10)
        best = np.argsort(weights, kind="stable")[::-1][:limit]
        return list(zip(weights[best].tolist(), self.ids[rows[best]].tolist(), strict=True))

    def containing(self, phrase: str) -> Iterator[int]:
        """The ids of pairs that hold a phrase on either side, shortest source first."""
        pattern = re.compile(re.escape(_searchable(phrase).rstrip(b"\n")))
        position = 0
        while pattern.pattern and (hit := pattern.search(self.text.data, position)):
            row = np.searchsorted(self.text_ends, hit.start(), side="right")
            position = int(self.text_ends[row])
            yield int(self.ids[row])


def _comparable_words(text: str) -> list[str]:
    found = words(text)
    return found if len(found) <= MAX_WORDS else []


def _hash(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace")) or 1


def _searchable(*sides: str) -> bytes:
    """A line for each side, so that no phrase spans two."""
    return "".join(" ".join(fold(side).casefold().split()) + "\n" for side in sides).encode(errors="replace")
