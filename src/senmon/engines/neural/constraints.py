"""Phrases that a translation must or must not contain, and how far a hypothesis has come with them.

Hu et al. (2019) track constraints in a trie of tokens. We match characters instead, because a model can spell one
phrase with many sequences of tokens, and any of them should count. Where a phrase's place in the source is known, it
is offered only while the model attends there (after Hasler et al. 2018), which keeps it from the sentence's edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.vocabulary import SPACE_MARK, Vocabulary

_ATTENTION_TO_START = 0.5  # on a phrase's source tokens together, as a share of the most attended text token's
# A word may start after any of these, so they are compared as spaces.
_WORD_BREAKS = str.maketrans(dict.fromkeys(SPACE_MARK + "\"'„“”‚‘’«»([/-", " "))


def _folded(text: str) -> str:
    """Text as it is compared, with each character still at its index."""
    return "".join(character.lower()[0] for character in text).translate(_WORD_BREAKS)


@dataclass(frozen=True)
class Phrase:
    """One required use of a phrase. A phrase that is needed twice is listed twice."""

    text: str
    source_tokens: range | None = None
    starts_word: bool = True  # false in languages without spaces

    @cached_property
    def spelling(self) -> str:
        return " " * self.starts_word + " ".join(self.text.split())

    @cached_property
    def folded(self) -> str:
        return _folded(self.spelling)


class Progress(NamedTuple):
    """A hypothesis's state. It is immutable, so that hypotheses can share it."""

    owed: tuple[int, ...]  # the phrases not yet written
    recent: str = " "  # the end of the text so far, folded
    unclaimed: str = " "  # the same, but only since the last required phrase
    writing: int | None = None  # the phrase under way, if it began at a fitting place
    written: int = 0  # how many of its characters
    appended: bool = False  # whether a phrase came after the model would have stopped


class Constraints:
    def __init__(
        self, required: Sequence[Phrase], banned: Sequence[Phrase], text: range, vocabulary: Vocabulary
    ) -> None:
        """`text` is the part of the source that is neither a prefix nor the end of sentence."""
        self._required, self._banned, self._text, self._vocabulary = required, banned, text, vocabulary
        self._memory = max(len(phrase.folded) for phrase in (*required, *banned))
        self._endings: dict[tuple[int, int], list[int]] = {}
        self.start = Progress(tuple(range(len(required))))
        self.tokens = self.tokens_owed(self.start)
        self.bans = len(banned)

    def tokens_owed(self, progress: Progress) -> int:
        return sum(len(self._ending(index, progress)) for index in progress.owed)

    def fitting(self, progress: Progress, attention: Floats | None) -> tuple[int, ...]:
        """The phrases that may go on or begin at this step. Without `attention`, all that are owed."""
        if progress.writing is not None:
            return (progress.writing,)
        if attention is None or not progress.owed:
            return progress.owed
        least = _ATTENTION_TO_START * attention[self._text.start : self._text.stop].max(initial=0)
        places = ((index, self._required[index].source_tokens) for index in progress.owed)
        return tuple(index for index, at in places if not at or attention[at.start : at.stop].sum() >= least)

    def next_tokens(self, progress: Progress, fitting: Sequence[int]) -> set[int]:
        """The tokens that take one of the fitting phrases further."""
        return {token for index in fitting for token in self._ending(index, progress)[:1]}

    def after(self, progress: Progress, token: int, fitting: Sequence[int]) -> Progress | None:
        """The state after one more token, or None if that writes a banned phrase."""
        piece = _folded(self._vocabulary.target_pieces[token])
        recent, text = progress.recent + piece, progress.unclaimed + piece
        if any(phrase.folded in recent for phrase in self._banned):
            return None
        owed = progress.owed
        for index in dict.fromkeys((*fitting, *owed)):
            _, found, rest = text.partition(self._required[index].folded)
            if found and not self._is_part_of_another(index, fitting):
                owed, text = tuple(other for other in owed if other != index), rest
        written, writing = max(
            ((self._overlap(text, index), index) for index in fitting if index in owed), default=(0, 0)
        )
        recent, text = recent[-self._memory :], text[-self._memory :]
        return Progress(owed, recent, text, writing if written else None, written, progress.appended)

    def _is_part_of_another(self, index: int, fitting: Sequence[int]) -> bool:
        """Whether "brake" is only being written on the way to "brake pad"."""
        inner = self._required[index].folded
        return index not in fitting and any(inner in self._required[other].folded for other in fitting)

    def _overlap(self, text: str, index: int) -> int:
        """How much of a phrase the text ends with."""
        phrase = self._required[index].folded
        return next((size for size in range(len(phrase) - 1, 0, -1) if text.endswith(phrase[:size])), 0)

    def _ending(self, index: int, progress: Progress) -> list[int]:
        """The tokens that finish a phrase."""
        written = progress.written if progress.writing == index else 0
        if (index, written) not in self._endings:
            rest = self._required[index].spelling[written:]
            self._endings[index, written] = self._vocabulary.encode_target(rest.lstrip(" "), rest.startswith(" "))
        return self._endings[index, written]
