"""Words as integers, and sentences as one flat array of them."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]  # sentences end to end, each between START and END

UNKNOWN, START, END = 0, 1, 2
MARKERS = "<unk>", "<s>", "</s>"


class Vocabulary:
    """The three markers, then the words. A word of a text that is spelt like a marker counts as unknown."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = tuple(dict.fromkeys([*MARKERS, *words]))

    @classmethod
    def learn(cls, sentences: Iterable[Iterable[str]]) -> tuple[Self, Tokens]:
        """The vocabulary of some sentences, and their tokens, in one pass."""
        ids = defaultdict(count(len(MARKERS)).__next__, dict.fromkeys(MARKERS, UNKNOWN))
        tokens = _flatten(sentences, ids.__getitem__)
        return cls(ids), tokens

    def __len__(self) -> int:
        return len(self.words)

    def id_of(self, word: str) -> int:
        return self._ids.get(word, UNKNOWN)

    def encode(self, sentences: Iterable[Iterable[str]]) -> Tokens:
        return _flatten(sentences, self.id_of)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words) if number > END}


def predicted_lengths(tokens: Tokens) -> NDArray[np.int64]:
    """How many tokens a model predicts in each sentence: its words, and its end."""
    return np.flatnonzero(tokens == END) - np.flatnonzero(tokens == START)


def _flatten(sentences: Iterable[Iterable[str]], id_of: Callable[[str], int]) -> Tokens:
    tokens = array("i")
    for sentence in sentences:
        tokens.append(START)
        tokens.extend(map(id_of, sentence))
        tokens.append(END)
    return np.frombuffer(tokens, np.int32)
