"""What the encoder reads: a sentence, with the tag and the terms that its adapter expects. Training reads the same."""

from collections.abc import Sequence
from typing import NamedTuple

from senmon.engines.engine import Hint, touched
from senmon.engines.neural.adapter import SEGMENTS, Adapter
from senmon.engines.neural.vocabulary import Vocabulary

SEPARATOR = -1  # an id below zero stands for row ~id of the adapter's own tokens
NOWHERE = -1
_SOURCE_TERM, _TARGET_TERM = 1, 2  # the factors of inline annotation, which serve as its segments
_TERM_POSITIONS = 64  # the last ones of a position table are kept for terms


class Input(NamedTuple):
    tokens: Sequence[int]  # the last is the end of sentence
    adapter: Adapter | None = None
    segments: Sequence[int] = ()  # for each token; empty if all are 0
    positions: Sequence[int] = ()  # for each token; empty if they count up. Relative positions ignore them.
    origins: Sequence[int] = ()  # for each token, the text's token that it is or translates, or NOWHERE
    general: "Input | None" = None  # the sentence for the model as it is, if the adapter has only a share of the say

    @property
    def length(self) -> int:
        return max(len(self.tokens), len(self.general.tokens) if self.general else 0)

    @property
    def text(self) -> slice:
        """The tokens that are neither a prefix, a tag nor the end of sentence."""
        first = next((place for place, origin in enumerate(self.origins) if origin != NOWHERE), 0)
        return slice(first, len(self.tokens) - 1)


class Inputs:
    def __init__(self, vocabulary: Vocabulary, prefix: Sequence[int], longest: int, spaced: bool = True) -> None:
        """`spaced` tells whether the target language puts spaces between words, so that a term starts with one."""
        self._vocabulary, self._prefix, self._longest, self._spaced = vocabulary, prefix, longest, spaced

    def of(self, text: str, adapter: Adapter | None = None, tag: str = "", hints: Sequence[Hint] = ()) -> Input:
        """Hints are left out if the adapter expects none. An unknown tag counts as the general one."""
        words, first = self._vocabulary.encode_sources([text])[0], [*self._prefix]
        if adapter and adapter.tags:
            first.append(~(1 + (adapter.tags.index(tag) if tag in adapter.tags else 0)))
        if not (adapter and adapter.terms and hints):
            plain = *[NOWHERE] * len(first), *range(len(words)), NOWHERE
            return Input((*first, *words, self._vocabulary.eos), adapter, origins=plain)
        offsets = self._vocabulary.source_offsets(text) if any(hint.span for hint in hints) else []
        terms = [
            (
                self._vocabulary.encode_target(phrase, self._spaced),
                touched(offsets, span).nonzero()[0].tolist() if span else [],
            )
            for phrase, span in hints
        ]
        rows = [(token, 0, NOWHERE) for token in first]
        if adapter.terms == "leca":
            rows += [(token, 0, index) for index, token in enumerate(words)]
            return self._with_terms_after(rows, terms, adapter)
        rows += _annotated(words, terms, keep_source=adapter.terms == "append")
        tokens, segments, origins = zip(*rows, (self._vocabulary.eos, 0, NOWHERE), strict=True)
        return Input(tokens, adapter, segments, origins=origins)

    def _with_terms_after(
        self, rows: list[tuple[int, int, int]], terms: Sequence[tuple[list[int], list[int]]], adapter: Adapter
    ) -> Input:
        """LeCA (Chen et al. 2020). All terms start at one position, so that their order says nothing."""
        positions, restart = list(range(len(rows))), max(self._longest - _TERM_POSITIONS, 0)
        for number, (phrase, places) in enumerate(terms):
            segment, origin = 1 + number % (SEGMENTS - 1), places[len(places) // 2] if places else NOWHERE
            rows += [(SEPARATOR, segment, NOWHERE), *((token, segment, origin) for token in phrase)]
            positions += range(restart, restart + 1 + len(phrase))
        tokens, segments, origins = zip(*rows, (self._vocabulary.eos, rows[-1][1], NOWHERE), strict=True)
        within = tuple(min(position, self._longest - 1) for position in (*positions, positions[-1] + 1))
        return Input(tokens, adapter, segments, within, origins)


def _annotated(
    words: Sequence[int], terms: Sequence[tuple[list[int], list[int]]], keep_source: bool
) -> list[tuple[int, int, int]]:
    """Inline annotation (Dinu et al. 2019): each token, with its factor and its origin. Terms need a source here."""
    following = {places[-1]: phrase for phrase, places in reversed(terms) if places}
    inside = {place for _, places in terms for place in places}
    rows = []
    for index, token in enumerate(words):
        if keep_source or index not in inside:
            rows.append((token, _SOURCE_TERM if index in inside else 0, index))
        rows += [(each, _TARGET_TERM, index) for each in following.get(index, ())]
    return rows
