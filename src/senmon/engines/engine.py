"""The one interface between the pipeline and whatever translates."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, cast, get_args

import numpy as np
from numpy.typing import NDArray

from senmon.errors import UsageError
from senmon.text.words import Span

Allocation = Literal["vdba", "dba", "grid"]  # how a constrained search shares out its beam
TermMethod = Literal["auto", "none", "input", "search", "both"]  # all but the first are for comparing methods
# What a model was taught to make of hints: phrases to write as they stand, or dictionary forms beside their source.
HintKind = Literal["phrases", "lemmas"]

WIDEST_BEAM = 64
_MOST_DEFAULT_THREADS = 8  # beyond this, threads mostly wait for Python's share of the work


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_DEFAULT_THREADS)


@dataclass(frozen=True, slots=True)
class SearchOptions:
    beam: int = 4
    n_best: int = 1
    threads: int = 1
    allocation: Allocation = "vdba"
    term_method: TermMethod = "auto"

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= WIDEST_BEAM:
            raise UsageError(f"The beam is {self.beam}. It must be from 1 to {WIDEST_BEAM}.")
        if not 1 <= self.n_best <= self.beam:
            raise UsageError(f"n-best is {self.n_best}. It must be from 1 to the beam, which is {self.beam}.")
        if self.threads < 1:
            raise UsageError(f"threads is {self.threads}. It must be at least 1.")
        for name, value, kind in ("allocation", self.allocation, Allocation), ("method", self.term_method, TermMethod):
            if value not in get_args(kind):
                raise UsageError(f"There is no {name} {value!r}. Choose one of {', '.join(get_args(kind))}.")


class Requirement(NamedTuple):
    """One use of a phrase that the translation must have, and the part of the source that it stands for."""

    phrase: str
    span: Span | None = None
    synonyms: tuple[str, ...] = ()  # any of which will do instead


class Hint(NamedTuple):
    """A term that is offered to a model which was trained to expect terms, and the part of the source behind it."""

    phrase: str
    span: Span | None = None


class Variant(NamedTuple):
    """What makes an engine a domain's own."""

    adapter: Path | None = None  # the folder that holds it
    tag: str = ""


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    required: tuple[Requirement, ...] = ()
    banned: tuple[str, ...] = ()
    matches: tuple[tuple[str, str], ...] = ()  # similar sentences with their approved translations, best first
    doubted: tuple[Span, ...] = ()  # parts of the text on which the matches have no say
    aligned: bool = False  # whether its hypotheses need an alignment
    primed: bool = False  # whether the text already holds terms of the target language
    hints: tuple[Hint, ...] = ()
    variant: Variant | None = None


class Alignment(NamedTuple):
    """How much each piece of a translation owes to each piece of its source. Spans count characters."""

    source: Sequence[Span]
    target: Sequence[Span]
    weights: NDArray[np.float32]  # [target, source]; each row sums to 1

    def shares(self, span: Span) -> NDArray[np.float32]:
        """How much each piece of the translation owes to one part of the source."""
        return self.weights @ touched(self.source, span)


@dataclass(frozen=True, slots=True)
class Hypothesis:
    text: str
    score: float = 0.0  # higher is better
    complete: bool = True  # false if a length limit cut it short
    appended: bool = False  # a required phrase found no place, and was added after the end
    alignment: Alignment | None = None


class Engine(Protocol):
    """Translates one language pair. Any thread may call it, and a sentence's result never depends on its batch."""

    @property
    def name(self) -> str: ...

    def translate(self, sentences: Sequence[Sentence], options: SearchOptions) -> list[list[Hypothesis]]:
        """Each sentence's hypotheses, best first. There are none if the sentence is too long for the engine."""

    def unspellable(self, text: str) -> set[str]:
        """The characters of a source text that the engine would not see as they are."""

    def unwritable(self, text: str) -> set[str]:
        """The characters of a target text that the engine cannot write."""


class HintedEngine(Engine, Protocol):
    """An engine that may have been trained to expect terms."""

    def hint_kind(self, variant: Variant | None) -> HintKind | None: ...


def hint_kind(engine: Engine, variant: Variant | None) -> HintKind | None:
    """None if that variant of the engine would ignore hints, as every engine does that is no HintedEngine."""
    return cast(HintedEngine, engine).hint_kind(variant) if hasattr(engine, "hint_kind") else None


def touched(pieces: Sequence[Span], span: Span) -> NDArray[np.bool_]:
    return np.array([start < span[1] and span[0] < end for start, end in pieces], bool)


def overlaps(first: Sequence[Span], second: Sequence[Span]) -> NDArray[np.float32]:
    """[first, second]: how each of the first spans is shared among the second ones that it touches."""
    a, b = np.reshape(first, (-1, 1, 2)), np.reshape(second, (1, -1, 2))
    touching = ((a[..., 0] < b[..., 1]) & (b[..., 0] < a[..., 1])).astype(np.float32)
    touching /= np.maximum(touching.sum(axis=1, keepdims=True), 1)
    return np.asarray(touching)
