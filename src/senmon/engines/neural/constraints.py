"""Phrases that a translation must or must not contain, as the tables that `progress` works on.

Hu et al. (2019) track constraints in a trie of tokens. We match characters instead, because a model can spell one
phrase with many sequences of tokens, and in Japanese a token may span the phrase's edge. Where a phrase's place in the
source is known, it is offered only while the model attends there (after Hasler et al. 2018), which keeps it from the
sentence's edges.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.progress import BANNED, OWED, PLANES, SETTLED, Flags, Pieces, Plane, Scores, Table, extend
from senmon.engines.neural.vocabulary import SPACE_MARK, Vocabulary

# A word may start after any of these, so they are compared as spaces.
_WORD_BREAKS = str.maketrans(dict.fromkeys(SPACE_MARK + "\"'„“”‚‘’«»([/-", " "))
_KEPT_SPELLINGS = 4096
_NO_ATTENTION = np.empty((0, 0), np.float32)


class Phrase(NamedTuple):
    """One required use of a phrase. A phrase that is needed twice is listed twice."""

    texts: Sequence[str]  # any one of them will do
    places: Sequence[int] = ()  # the tokens of the source that it stands for, if they are known
    ending: int | None = None  # how many letters may follow it in its word, so that "cat" is not met by "catalogue"


class Spelling(NamedTuple):
    """One text of a phrase. All but `letters` are indexed by the number of letters that are written."""

    letters: list[int]
    fallback: list[int]  # Knuth-Morris-Pratt: how many still count if the next one is wrong
    next_token: list[int]
    tokens_left: list[int]


class Speller:
    """One vocabulary's way to write phrases. Threads may share it."""

    def __init__(self, vocabulary: Vocabulary, spaced: bool) -> None:
        self._vocabulary, self._spaced = vocabulary, spaced
        self.eos, self.spelling = vocabulary.eos, lru_cache(_KEPT_SPELLINGS)(self._spelling)

    @cached_property
    def pieces(self) -> Pieces:
        pieces = self._vocabulary.target_pieces
        return Pieces(_letters("".join(pieces)), np.cumsum([0, *map(len, pieces)]), self.eos)

    def opening_token(self, text: str) -> int:
        """Even a language without spaces has the mark of one at the start of a sentence."""
        return self._vocabulary.encode_target(text)[0]

    def _spelling(self, text: str, is_banned: bool = False) -> Spelling:
        text = " " * self._spaced + " ".join(text.split())
        letters, fallback = _letters(text).tolist(), [0, 0]
        for letter in letters[1:]:
            length = fallback[-1]
            while length and letters[length] != letter:
                length = fallback[length]
            fallback.append(length + (letters[length] == letter))
        if is_banned:
            return Spelling(letters, fallback, [self.eos], [])
        rests = [text[written:] for written in range(len(text))]
        endings = [self._vocabulary.encode_target(rest.lstrip(" "), rest.startswith(" ")) for rest in rests]
        firsts = [tokens[0] if tokens else self.eos for tokens in endings]
        return Spelling(letters, fallback, [*firsts, self.eos], [*map(len, endings), 0])


def _letters(text: str) -> Ints:
    """The code of each character as it is compared. It is negative unless the character can be part of a word."""
    folded = text.replace("İ", "i").lower().replace("ς", "σ").translate(_WORD_BREAKS)  # so that none moves or varies
    codes = np.frombuffer(folded.encode("utf-32-le", "replace"), np.int32)
    return np.where(np.char.isalnum(codes.view("U1")) | (codes == ord("_")), codes, -codes)


class Constraints:
    """One sentence's phrases, and how far each of its latest candidates has come with them."""

    def __init__(self, required: Sequence[Phrase], banned: Sequence[str], words: Sequence[int], speller: Speller):
        """`words` are the tokens of the source on which attention means something. Each text must be writable."""
        listed = [(text, index) for index, phrase in enumerate(required) for text in phrase.texts]
        listed.sort(key=lambda each: -len(each[0]))
        spellings = [
            *(speller.spelling(text) for text, _ in listed),
            *(speller.spelling(each, True) for each in banned),
        ]
        costs = [max(speller.spelling(text).tokens_left[0] for text in phrase.texts) for phrase in required]
        self._pieces, self._forced = speller.pieces, len(listed) + 1
        self._table = Table(
            letters=_padded([each.letters for each in spellings]),
            fallback=_padded([each.fallback for each in spellings]),
            next_token=_padded([each.next_token for each in spellings]),
            tokens_left=_padded([each.tokens_left for each in spellings]),
            lengths=np.array([len(each.letters) for each in spellings], np.int32),
            phrases=np.array([index for _, index in listed] + [BANNED] * len(banned), np.int32),
            costs=np.array(costs, np.int32),
            endings=np.array([SETTLED if each.ending is None else each.ending for each in required], np.int32),
            rivals=_rivals(required),
            places=_marked([words, *(phrase.places for phrase in required)]),
        )
        self.tokens, self.bans = sum(costs), len(banned)
        self._states = np.zeros((1, PLANES, len(spellings) + 1), np.int32)
        first = self._states[0]
        first[Plane.MATCHED, :-1] = self._table.letters[:, 0] == -ord(" ")
        first[Plane.NEXT_TOKEN, : self._forced] = [*(speller.opening_token(text) for text, _ in listed), speller.eos]
        first[Plane.ROOM] = OWED

    def next_tokens(self, rows: Indices) -> Ints:
        """For each of these latest candidates, the token that takes each required text further, then the end."""
        return np.asarray(self._states[rows, Plane.NEXT_TOKEN, : self._forced])

    def was_appended(self, candidate: int) -> bool:
        """Whether a phrase came only after the model would have stopped, or at the length limit."""
        return bool(self._states[candidate, Plane.APPENDED, 0])

    def extend(
        self,
        rows: Indices,
        tokens: Ints,
        scores: Scores,
        attention: Floats | None,
        steps: tuple[int, int],
        pruning: tuple[float, float],
    ) -> tuple[Indices, Indices, Scores, Indices]:
        """The next candidates, as in `progress.extend`: each one's place in `rows`, token, score and bank."""
        looking = _NO_ATTENTION if attention is None else np.ascontiguousarray(attention)
        parents, chosen, totals, banks, self._states = extend(
            self._table, self._pieces, self._states[rows], tokens, scores, looking, *steps, *pruning
        )
        return parents, chosen, totals, banks


def _rivals(required: Sequence[Phrase]) -> Flags:
    """Which phrases cannot share characters: repeats, and those that translate a part of the source each."""
    rivals = np.zeros((len(required), len(required)), bool)
    for (i, first), (j, second) in combinations(enumerate(required), 2):
        rivals[i, j] = rivals[j, i] = bool(first.places and second.places) or first.texts == second.texts
    return rivals


def _padded(rows: Sequence[Sequence[int]]) -> Ints:
    """Each row is followed by a zero at least."""
    table = np.zeros((len(rows), max(map(len, rows), default=0) + 1), np.int32)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table


def _marked(groups: Sequence[Sequence[int]]) -> Flags:
    marks = np.zeros((len(groups), max(max(group, default=0) for group in groups) + 1), bool)
    for row, group in zip(marks, groups, strict=True):
        row[list(group)] = True
    return marks
