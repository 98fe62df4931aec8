"""Beam search, over any runtime.

Sentences come and go between steps, so the decoder always has a full batch. Nothing here compares rows of different
sentences, so a translation does not depend on its neighbours. A sentence with constraints gets its candidates from
them, in banks of equal progress, among which `allocation` shares the beam. Any other has one bank.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from senmon.engines.engine import Allocation
from senmon.engines.neural.allocation import allocate
from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.constraints import Constraints
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.progress import Scores
from senmon.engines.neural.runtime import START, Decoder, Prediction


class Guide(Protocol):
    def steer(self, decoder: Decoder, prediction: Prediction, rows: slice) -> None:
        """Rewrite the best tokens of one sentence's rows, and their log-probabilities, in place."""


class Found(NamedTuple):
    tokens: list[int]  # without the end of sentence
    score: float  # log-probability for each token
    complete: bool  # false if the length limit cut it short
    appended: bool  # a required phrase found no place, and was added after the end
    attention: Floats | None  # [steps, source positions]; the last step wrote the end of sentence


@dataclass(eq=False)
class Problem:
    """One sentence to translate, and what the search has found for it, best first."""

    source: Input
    longest: int  # tokens, with the end of sentence
    beam: int
    margin: float  # hypotheses this far below the best of their bank, in log-probability, are dropped
    constraints: Constraints | None = None
    guide: Guide | None = None
    aligned: bool = False  # whether to keep the attention behind each token
    found: list[Found] = field(default_factory=list)

    def __post_init__(self) -> None:
        # A row offers more tokens than its beam, in case one of them ends the sentence or is banned.
        self.offers = self.beam + 1 + (min(self.constraints.bans, self.beam + 1) if self.constraints else 0)


class Candidates(NamedTuple):
    """Ways to extend rows by one token."""

    rows: Indices
    tokens: Indices
    scores: Scores
    banks: Indices
    states: Indices  # its number among those that its sentence's constraints last gave

    def at(self, index: NDArray[Any]) -> "Candidates":
        return Candidates(*(column[index] for column in self))


class Rows(NamedTuple):
    """The live hypotheses. Those of one sentence are together, in the order of the slots, newcomers last."""

    slots: Indices
    parents: Indices  # rows of the previous step
    scores: Scores
    lengths: Indices  # with the start token
    history: Indices  # [rows, tokens]
    states: Indices


class BeamSearch:
    def __init__(
        self, decoder: Decoder, start: int, eos: int, most_sentences: int = 128, allocation: Allocation = "vdba"
    ) -> None:
        self._allocation = allocation
        self._decoder, self._start, self._eos, self._most_sentences = decoder, start, eos, most_sentences
        self._problems: dict[int, Problem] = {}  # by slot
        self._beams, self._longest, self._last_banks = np.zeros((3, most_sentences), np.intp)
        self._margins, self._best_finished = np.zeros((2, most_sentences))
        self._rows = self._first_rows([], 1)
        self._past: deque[tuple[Floats, Indices]] = deque()  # the attention and parents of recent rows, newest first

    def solve(self, problems: Iterator[Problem]) -> Iterator[Problem]:
        """Yield each problem once its `found` is filled in. They finish in no particular order."""
        while True:
            self._admit(problems)
            if not self._problems:
                return
            self._step()
            for slot in self._problems.keys() - set(self._rows.slots.tolist()):
                problem = self._problems.pop(slot)
                self._decoder.release(slot)
                problem.found.sort(key=lambda found: (not found.complete, -found.score))
                yield problem

    def _admit(self, problems: Iterator[Problem]) -> None:
        slots: list[int] = []
        free = (slot for slot in count() if slot not in self._problems)
        while len(self._problems) < self._most_sentences and self._decoder.has_room():
            if (problem := next(problems, None)) is None:
                break
            slots.append(slot := next(free))
            self._problems[slot] = problem
            self._beams[slot], self._longest[slot] = problem.beam, problem.longest
            self._margins[slot], self._best_finished[slot] = problem.margin, -np.inf
            self._last_banks[slot] = problem.constraints.tokens if problem.constraints else 0
            self._decoder.encode(slot, problem.source)
        if slots:
            joined = zip(self._rows, self._first_rows(slots, self._rows.history.shape[1]), strict=True)
            self._rows = Rows._make(map(np.concatenate, joined))

    def _first_rows(self, slots: list[int], width: int) -> Rows:
        size = len(slots)
        history, lengths, states = np.full((size, width), self._start), np.ones(size, np.intp), np.zeros(size, np.intp)
        return Rows(np.array(slots, np.intp), np.full(size, START), np.zeros(size), lengths, history, states)

    def _step(self) -> None:
        rows, problems = self._rows, self._problems.values()
        attention = any(problem.aligned for problem in problems)
        last = rows.history[np.arange(len(rows.slots)), rows.lengths - 1]
        offers = max(problem.offers for problem in problems)
        prediction = self._decoder.step(rows.slots, rows.parents, last, offers, attention)
        if attention and prediction.attention is not None:
            self._past.appendleft((prediction.attention.copy(), rows.parents))
            for _ in range(len(self._past) - rows.lengths.max()):
                self._past.pop()
        constrained = []
        for problem, own in self._special_sentences():
            if problem.guide:
                problem.guide.steer(self._decoder, prediction, own)
            if problem.constraints:
                constrained.append((problem, problem.constraints, own))
        parts = list(self._constrained_candidates(constrained, prediction)) if constrained else []
        candidates = self._free_candidates(prediction)
        if parts:
            candidates = Candidates(*map(np.concatenate, zip(candidates, *parts, strict=True)))
        self._advance(candidates.at(np.lexsort((-candidates.scores, -candidates.banks, rows.slots[candidates.rows]))))

    def _special_sentences(self) -> Iterator[tuple[Problem, slice]]:
        """The sentences that need more than the model's own best tokens, each with its rows."""
        for slot, problem in self._problems.items():
            if problem.guide or problem.constraints:
                own = np.flatnonzero(self._rows.slots == slot)
                yield problem, slice(own[0], own[-1] + 1)

    def _free_candidates(self, prediction: Prediction) -> Candidates:
        rows = self._rows
        scores = rows.scores[:, None] + prediction.log_probabilities
        scores[(prediction.tokens == self._eos) & (rows.lengths == 1)[:, None]] = -np.inf
        best = self._best_finished.copy()
        np.maximum.at(best, rows.slots, scores.max(axis=1))
        parents, columns = np.nonzero(scores > (best - self._margins)[rows.slots, None])
        tokens, banks = prediction.tokens[parents, columns].astype(np.intp), np.zeros(len(parents), np.intp)
        return Candidates(parents, tokens, scores[parents, columns], banks, banks)

    def _constrained_candidates(
        self, sentences: Sequence[tuple[Problem, Constraints, slice]], prediction: Prediction
    ) -> Iterator[Candidates]:
        """Each row's best tokens and those that further a phrase. The rows are then struck from the prediction."""
        rows = self._rows
        wanted = [constraints.next_tokens(rows.states[own]) for _, constraints, own in sentences]
        asking = [
            np.arange(own.start, own.stop).repeat(each.shape[1])
            for (*_, own), each in zip(sentences, wanted, strict=True)
        ]
        answers = self._decoder.log_probabilities(np.concatenate(asking), np.concatenate(wanted, None, dtype=np.intp))
        for (problem, constraints, own), forced in zip(sentences, wanted, strict=True):
            answer, answers = answers[: forced.size].reshape(forced.shape), answers[forced.size :]
            tokens = np.concatenate((prediction.tokens[own, : problem.offers], forced), 1, dtype=np.int32)
            scores = np.concatenate((prediction.log_probabilities[own, : problem.offers], answer), 1)
            step, best_finished = int(rows.lengths[own.start]), self._best_finished[rows.slots[own.start]]
            parents, chosen, totals, banks = constraints.extend(
                rows.states[own],
                tokens,
                rows.scores[own, None] + scores,
                None if prediction.attention is None else prediction.attention[own],
                (step, problem.longest - step),
                (best_finished, problem.margin),
            )
            prediction.log_probabilities[own] = -np.inf
            yield Candidates(own.start + parents, chosen, totals, banks, np.arange(len(banks)))

    def _advance(self, ranked: Candidates) -> None:
        """Finish the candidates that end their sentence, and make the best of the others the next rows."""
        rows = self._rows
        slots = rows.slots[ranked.rows]

        def kept(among: Indices | slice) -> NDArray[np.bool_]:
            return allocate(self._allocation, slots[among], ranked.banks[among], self._beams, self._last_banks)

        ends = (ranked.tokens == self._eos) | (rows.lengths[ranked.rows] >= self._longest[slots])
        for index in np.flatnonzero(ends & kept(slice(None))) if ends.any() else ():
            self._finish(ranked.rows[index], ranked.tokens[index], ranked.scores[index], ranked.states[index])
        going = np.flatnonzero(~ends)
        chosen = ranked.at(going[kept(going)])
        lengths = rows.lengths[chosen.rows]
        history = np.empty((len(lengths), lengths.max(initial=0) + 1), np.intp)
        history[:, :-1] = rows.history[chosen.rows, : history.shape[1] - 1]
        history[np.arange(len(lengths)), lengths] = chosen.tokens
        self._rows = Rows(rows.slots[chosen.rows], chosen.rows, chosen.scores, lengths + 1, history, chosen.states)

    def _finish(self, row: int, token: int, score: float, state: int) -> None:
        rows = self._rows
        slot, length = rows.slots[row], rows.lengths[row]
        problem, tokens, complete = self._problems[slot], rows.history[row, 1:length].tolist(), bool(token == self._eos)
        appended = bool(problem.constraints and problem.constraints.was_appended(state))
        attention = self._attention(row, length, len(problem.source.tokens)) if problem.aligned else None
        problem.found.append(Found(tokens, float(score / length), complete, appended, attention))
        self._best_finished[slot] = max(self._best_finished[slot], score)
        if len(problem.found) >= problem.beam:
            self._beams[slot] = 0

    def _attention(self, row: int, steps: int, width: int) -> Floats:
        """That of a row and of its ancestors, oldest first."""
        trail = np.empty((steps, width), np.float32)
        for step, (attention, parents) in zip(reversed(range(steps)), self._past, strict=False):
            trail[step], row = attention[row, :width], parents[row]
        return trail
