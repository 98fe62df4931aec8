"""From a corpus to batches with little padding, in an order that a resumed run can take up anywhere."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.arrays import Indices
from senmon.engines.neural.inputs import Input, Inputs
from senmon.engines.neural.training.recipe import Corpus, Example, Recipe
from senmon.engines.neural.training.term_draws import TermDraws
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import TrainingError

_POOL_BATCHES = 128  # sentences are sorted by length within about this many batches
_JITTER = 0.08  # of a length, so that a small corpus makes other batches in each pass
_SOURCE_ROOM = 2  # a batch's sources may have this many times the tokens that its targets may
_DEV_TOKENS, _DEV_BATCHES = 4000, 5  # the dev loss is taken on the larger of these amounts


class Row(NamedTuple):
    source: Input
    target: Sequence[int]  # with the end of sentence
    example: Example
    is_inside: bool


Batch = Sequence[Row]


@dataclass(slots=True)
class Cursor:
    """A place in the stream of batches."""

    share: float  # the domain's, in the current pool
    next_share: float
    inside: int = 0  # sentences drawn before the current pool
    outside: int = 0
    batch: int = 0  # within the pool


class Batches:
    def __init__(
        self,
        corpus: Corpus,
        recipe: Recipe,
        adapter: Adapter,
        inputs: Inputs,
        vocabulary: Vocabulary,
        language: str,
        longest: int,
    ) -> None:
        self._corpus, self._recipe, self._adapter = corpus, recipe, adapter
        self._inputs, self._vocabulary, self._longest = inputs, vocabulary, longest
        targets = (example.target for example in chain(corpus.inside, corpus.outside))
        self._draws = TermDraws(targets, vocabulary, language, recipe.most_terms) if adapter.terms == "leca" else None
        self._order = lru_cache(4)(self._shuffled)
        sample = corpus.inside[:: max(len(corpus.inside) // 200, 1)]
        tokens = sum(len(vocabulary.encode_target(example.target)) + 1 for example in sample)
        self._pool_size = math.ceil(_POOL_BATCHES * recipe.batch_tokens * len(sample) / tokens)

    def start(self) -> Cursor:
        inside, outside, share = len(self._corpus.inside), len(self._corpus.outside), self._corpus.inside_share
        share = share if share and outside else inside / (inside + outside)
        return Cursor(share, share)

    def after(self, cursor: Cursor) -> Iterator[Batch]:
        """Batches without end. The cursor moves on with each one."""
        corpus, empty_since = self._corpus, cursor.inside
        while True:
            inside = max(min(len(corpus.inside), round(self._pool_size * cursor.share)), 1)
            outside = round(inside * (1 - cursor.share) / cursor.share)
            random = Random(f"{self._recipe.seed} {cursor.inside}")
            rows = [
                *self._rows(self._drawn(corpus.inside, cursor.inside, inside), True, random),
                *self._rows(self._drawn(corpus.outside, cursor.outside, outside), False, random),
            ]
            if rows:
                empty_since = cursor.inside + inside
            elif cursor.inside - empty_since >= len(corpus.inside):
                raise TrainingError(f"Every pair is longer than {self._longest} tokens. Learn them as sentences.")
            batches = _packed(rows, self._recipe.batch_tokens, random)
            while cursor.batch < len(batches) and cursor.share == cursor.next_share:
                cursor.batch += 1
                yield batches[cursor.batch - 1]
            cursor.inside, cursor.outside = cursor.inside + inside, cursor.outside + outside
            cursor.batch, cursor.share = 0, cursor.next_share

    def dev(self) -> list[Batch]:
        random, rows, tokens = Random(0), [], 0
        for row in self._rows(random.sample(self._corpus.dev, len(self._corpus.dev)), True, random):
            rows.append(row)
            if (tokens := tokens + len(row.target)) >= max(_DEV_TOKENS, _DEV_BATCHES * self._recipe.batch_tokens):
                break
        if not rows:
            raise TrainingError(f"No dev pair is within {self._longest} tokens. Learn them as sentences.")
        return _packed(rows, self._recipe.batch_tokens, random)

    def _drawn(self, examples: Sequence[Example], first: int, count: int) -> Iterator[Example]:
        for number in range(first, first + count):
            turn, place = divmod(number, len(examples))
            yield examples[self._order(len(examples), turn)[place]]

    def _shuffled(self, size: int, turn: int) -> Indices:
        return np.random.default_rng([self._recipe.seed, turn]).permutation(size)

    def _rows(self, examples: Iterator[Example] | list[Example], is_inside: bool, random: Random) -> Iterator[Row]:
        for example in examples:
            hints = example.hints or (self._draws.draw(example.target, random) if self._draws else ())
            source = self._inputs.of(example.source, self._adapter, example.tag, hints)
            target = [*self._vocabulary.encode_target(example.target), self._vocabulary.eos]
            if max(len(source.tokens), len(target)) <= self._longest:
                yield Row(source, target, example, is_inside)


def _packed(rows: Sequence[Row], tokens: int, random: Random) -> list[Batch]:
    """Rows are cut into strips by the length of the target, and each strip into batches by that of the source."""
    total, batches = sum(len(row.target) for row in rows), []
    by_target = sorted(rows, key=lambda row: len(row.target) * random.uniform(1, 1 + _JITTER))
    strip_tokens = tokens * max(round(math.sqrt(total / tokens) / 2), 1)
    for strip in _cut(by_target, strip_tokens):
        batches += _cut(sorted(strip, key=lambda row: len(row.source.tokens)), tokens)
    random.shuffle(batches)
    return batches


def _cut(rows: Sequence[Row], tokens: int) -> list[Batch]:
    """Runs of about equal size, near `tokens` each."""
    sizes = np.array([max(len(row.target), len(row.source.tokens) / _SOURCE_ROOM) for row in rows])
    parts = max(round(sizes.sum() / tokens), 1)
    ends = np.searchsorted(sizes.cumsum() - sizes / 2, sizes.sum() * np.arange(1, parts + 1) / parts).tolist()
    return [rows[start:end] for start, end in zip([0, *ends], ends, strict=False) if start < end]
