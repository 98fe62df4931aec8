"""A language model, and its own file."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from senmon.errors import ModelError
from senmon.files import atomic_file
from senmon.ngram import trie
from senmon.ngram.trie import CONTEXT, NODE, Level, Trie
from senmon.ngram.vocabulary import Tokens, Vocabulary, predicted_lengths

_SIGNATURE = b"senmon n-gram model, version 1\n"
_ALIGNMENT = 64


@dataclass(frozen=True, slots=True, eq=False)
class LanguageModel:
    """Scores are log10, as in ARPA files. A decoder passes `trie` to its own kernels, which call `trie.advance`."""

    vocabulary: Vocabulary
    sizes: tuple[int, ...]  # the number of n-grams of each order
    trie: Trie

    @classmethod
    def of(cls, vocabulary: Vocabulary, levels: Sequence[Level]) -> Self:
        return cls(vocabulary, tuple(len(level.words) for level in levels), trie.build(levels))

    @property
    def order(self) -> int:
        return len(self.sizes)

    @property
    def start(self) -> int:
        """The state at the beginning of a sentence."""
        return trie.sentence_start(self.trie)

    def advance(self, state: int, word: int) -> tuple[float, int]:
        """The score of one word, and the next state."""
        if not (0 <= word < len(self.vocabulary) and 0 <= state < len(self.trie.contexts) - 1):
            raise ModelError(f"Word {word} or state {state} does not belong to this language model.")
        return trie.advance(self.trie, state, word)

    def score(self, sentences: Iterable[Iterable[str]]) -> NDArray[np.float64]:
        """The score of each sentence of words, its end included."""
        return trie.score_sentences(self.trie, self.vocabulary.encode(sentences))

    def cross_entropies(self, tokens: Tokens) -> NDArray[np.float64]:
        """Bits for each token, of each sentence that this model's vocabulary encoded."""
        if len(tokens) and not 0 <= tokens.min() <= tokens.max() < len(self.vocabulary):
            raise ModelError("These tokens were not encoded with this language model's vocabulary.")
        return trie.score_sentences(self.trie, tokens) / -math.log10(2) / predicted_lengths(tokens)

    def cross_entropy(self, tokens: Tokens) -> float:
        """Bits for each token, of all the sentences together. The perplexity is 2 to this power."""
        return float(np.average(self.cross_entropies(tokens), weights=predicted_lengths(tokens)))

    def levels(self) -> Iterator[Level]:
        """The n-grams, from which `of` builds the same model again."""
        nodes, contexts = self.trie
        starts = np.cumsum([0, 1, *self.sizes])
        for order in range(1, self.order + 1):
            below, first, end = starts[order - 1 : order + 2]
            children = np.diff(contexts["first_child"][below : first + 1])
            yield Level(
                np.repeat(np.arange(first - below, dtype=np.int32), children),
                nodes["word"][first:end],
                nodes["log_prob"][first:end],
                contexts["backoff"][first:end] if order < self.order else np.zeros(end - first, np.float32),
            )

    def save(self, path: Path) -> None:
        """A signature, a line of JSON, and the two arrays."""
        header = _SIGNATURE + json.dumps({"sizes": self.sizes, "words": self.vocabulary.words}).encode()
        with atomic_file(path) as stream:
            stream.write(header + b" " * (-(len(header) + 1) % _ALIGNMENT) + b"\n")
            for array in self.trie:
                stream.write(array.data)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Map a saved model into memory, so that it opens at once and processes share it."""
        with path.open("rb") as stream:
            if stream.read(len(_SIGNATURE)) != _SIGNATURE:
                raise ModelError(f"{path} is not a language model that this version of senmon saved. Build it again.")
            try:
                header = json.loads(stream.readline())
                sizes = tuple(header["sizes"])
                data = np.memmap(stream, mode="r", offset=stream.tell())
                nodes = np.frombuffer(data, NODE, 1 + sum(sizes))
                contexts = np.frombuffer(data, CONTEXT, 2 + sum(sizes[:-1]), nodes.nbytes)
            except ValueError as error:
                raise ModelError(f"{path} is cut short or damaged. Copy or build it again.") from error
        return cls(Vocabulary(header["words"]), sizes, Trie(nodes, contexts))
