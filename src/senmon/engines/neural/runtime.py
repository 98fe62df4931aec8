"""All that the search knows of a model. The int8 runtime and the Transformers runtime both provide it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from senmon.engines.neural.arrays import Floats, Indices, Ints
from senmon.engines.neural.inputs import Input

LONGEST = 512  # tokens in a source or a target, with the end of sentence
START = -1  # the parent of a sentence's first row


class Prediction(NamedTuple):
    """What follows each row of a step. The arrays are valid until the decoder's next call."""

    tokens: Ints  # [rows, k], best first
    log_probabilities: Floats  # [rows, k]
    states: Floats  # [rows, width]: the decoder's last layer, standardised for each dimension (see `sampling`)
    attention: Floats | None  # [rows, source positions]: cross-attention, averaged over layers and heads


class Forced(NamedTuple):
    """A given translation as the model sees it, with a row for each target token."""

    states: Floats  # [tokens, width]: the state that predicts the token
    log_probabilities: Floats  # [tokens]
    attention: Floats  # [tokens, source positions], as in a Prediction


class Decoder(Protocol):
    """One thread's work in progress on a model. A sentence holds a numbered slot from `encode` until `release`."""

    def has_room(self) -> bool:
        """Whether another sentence should join before the next step. An empty decoder has room."""

    def encode(self, slot: int, source: Input) -> None: ...

    def step(self, slots: Indices, parents: Indices, tokens: Indices, k: int, attention: bool) -> Prediction:
        """Extend rows of the previous step by one token each, and predict their `k` best next tokens."""

    def log_probabilities(self, rows: Indices, tokens: Indices) -> Floats:
        """The score of any next token for any row of the latest step."""

    def release(self, slot: int) -> None: ...

    def force(self, pairs: Sequence[tuple[Input, Sequence[int]]]) -> list[Forced]:
        """Read sources with their targets, both ending in the end of sentence. Slots are left as they are."""


class Runtime(Protocol):
    """A loaded model, which threads may share."""

    @property
    def longest(self) -> int:
        """The most tokens in a source or a target."""

    def decoder(self) -> Decoder: ...
