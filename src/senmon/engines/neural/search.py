"""Beam search, over any runtime.

Sentences come and go between steps, so the decoder always has a full batch. Nothing here compares rows of different
sentences, so a translation does not depend on its neighbours. With constraints, beam slots are shared among banks
of equal progress by vectorised dynamic beam allocation (Hu et al. 2019). Without, there is one bank, and the same
rule is plain beam search.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.constraints import Constraints, Progress
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.runtime import START, Decoder, Prediction

Scores = NDArray[np.float64]
_APPENDING = 10.0  # the cost of each phrase that is added to a sentence which the model had finished without it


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
    progress: NDArray[np.object_]

    def at(self, index: NDArray[Any]) -> "Candidates":
        return Candidates(*(column[index] for column in self))


class Rows(NamedTuple):
    """The live hypotheses. Those of one sentence are together, in the order of admission."""

    slots: Indices
    parents: Indices  # rows of the previous step
    scores: Scores
    lengths: Indices  # with the start token
    history: Indices  # [rows, tokens]
    progress: NDArray[np.object_]
    trails: NDArray[np.object_]  # linked lists of attention, newest first


def allocate(sentences: Indices, banks: Indices, scores: Scores) -> Indices:
    """Order each sentence's candidates: the best of every bank from the highest bank down, then the second best..."""
    order = np.lexsort((-scores, banks, sentences))
    if not banks.any():
        return order
    sentences, banks = sentences[order], banks[order]
    return order[np.lexsort((-banks, _ranks(sentences * (banks.max() + 1) + banks), sentences))]


def _ranks(groups: Indices) -> Indices:
    """Each item's place in its group, given ascending groups."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


class BeamSearch:
    def __init__(self, decoder: Decoder, start: int, eos: int, most_sentences: int = 128) -> None:
        self._decoder, self._start, self._eos, self._most_sentences = decoder, start, eos, most_sentences
        self._problems: dict[int, Problem] = {}  # by slot
        self._beams, self._longest = np.zeros((2, most_sentences), np.intp)
        self._margins, self._best_finished = np.zeros((2, most_sentences))
        self._rows = self._first_rows([], 1)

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
            self._decoder.encode(slot, problem.source)
        if slots:
            joined = zip(self._rows, self._first_rows(slots, self._rows.history.shape[1]), strict=True)
            self._rows = Rows._make(map(np.concatenate, joined))

    def _first_rows(self, slots: list[int], width: int) -> Rows:
        size = len(slots)
        progress, trails = np.full((2, size), None)
        for row, slot in enumerate(slots):
            if constraints := self._problems[slot].constraints:
                progress[row] = constraints.start
        history, lengths = np.full((size, width), self._start), np.ones(size, np.intp)
        return Rows(np.array(slots, np.intp), np.full(size, START), np.zeros(size), lengths, history, progress, trails)

    def _step(self) -> None:
        rows, problems = self._rows, self._problems.values()
        attention = any(problem.aligned for problem in problems)
        last = rows.history[np.arange(len(rows.slots)), rows.lengths - 1]
        offers = max(problem.offers for problem in problems)
        prediction = self._decoder.step(rows.slots, rows.parents, last, offers, attention)
        constrained = []
        for slot, own in self._special_sentences():
            problem = self._problems[slot]
            if problem.guide:
                problem.guide.steer(self._decoder, prediction, own)
            if problem.aligned and prediction.attention is not None:
                for row in range(own.start, own.stop):
                    rows.trails[row] = (
                        prediction.attention[row, : len(problem.source.tokens)].copy(),
                        rows.trails[row],
                    )
            if problem.constraints:
                constrained.append(self._constrained_candidates(problem, problem.constraints, prediction, own))
                prediction.log_probabilities[own] = -np.inf
        candidates = self._free_candidates(prediction)
        if constrained:
            candidates = Candidates(*map(np.concatenate, zip(candidates, *constrained, strict=True)))
        self._advance(candidates.at(allocate(rows.slots[candidates.rows], candidates.banks, candidates.scores)))

    def _special_sentences(self) -> Iterator[tuple[int, slice]]:
        """The sentences that need more than the model's own best tokens, each with its rows."""
        for slot, problem in self._problems.items():
            if problem.guide or problem.constraints or problem.aligned:
                own = np.flatnonzero(self._rows.slots == slot)
                yield slot, slice(own[0], own[-1] + 1)

    def _free_candidates(self, prediction: Prediction) -> Candidates:
        rows = self._rows
        scores = rows.scores[:, None] + prediction.log_probabilities
        scores[(prediction.tokens == self._eos) & (rows.lengths == 1)[:, None]] = -np.inf
        best = self._best_finished.copy()
        np.maximum.at(best, rows.slots, scores.max(axis=1))
        parents, columns = np.nonzero(scores > (best - self._margins)[rows.slots, None])
        tokens, banks = prediction.tokens[parents, columns].astype(np.intp), np.zeros(len(parents), np.intp)
        return Candidates(parents, tokens, scores[parents, columns], banks, rows.progress[parents])

    def _constrained_candidates(
        self, problem: Problem, constraints: Constraints, prediction: Prediction, own: slice
    ) -> Candidates:
        """Each row's best tokens and those that further a phrase, less any that are far behind a bank as high."""
        rows, options = self._rows, []
        for row in range(own.start, own.stop):
            progress: Progress = rows.progress[row]
            tokens = prediction.tokens[row, : problem.offers].tolist()
            offered = dict(zip(tokens, prediction.log_probabilities[row].tolist(), strict=False))
            # The model would stop here, or the length limit is near: only the phrases are left to write.
            steps_left = problem.longest - rows.lengths[row]
            stuck = progress.owed and (tokens[0] == self._eos or constraints.tokens_owed(progress) >= steps_left)
            looking = None if stuck or prediction.attention is None else prediction.attention[row]
            fitting = constraints.fitting(progress, looking)
            if wanted := list(constraints.next_tokens(progress, fitting) - (set() if stuck else offered.keys())):
                scores = self._decoder.log_probabilities(np.full(len(wanted), row), np.array(wanted))
                forced = dict(zip(wanted, scores.tolist(), strict=True))
                offered = forced if stuck else offered | forced
            if progress.owed or rows.lengths[row] == 1:
                offered.pop(self._eos, None)
            score = rows.scores[row]
            if stuck and progress.writing is None:
                score, progress = score - _APPENDING, progress._replace(appended=True)
            for token, log_probability in offered.items():
                if after := constraints.after(progress, token, fitting):
                    bank = max(constraints.tokens - constraints.tokens_owed(after), 0)
                    options.append((row, token, score + log_probability, bank, after))
        kept, best = [], self._best_finished[rows.slots[own.start]]
        for option in sorted(options, key=lambda option: (-option[3], -option[2])):
            best = max(best, option[2])
            if option[2] > best - problem.margin:
                kept.append(option)
        kinds = (np.intp, np.intp, np.float64, np.intp, object)
        return Candidates(*(np.fromiter((option[i] for option in kept), kind) for i, kind in enumerate(kinds)))

    def _advance(self, ranked: Candidates) -> None:
        """Finish the candidates that end their sentence, and make the best of the others the next rows."""
        rows = self._rows
        slots = rows.slots[ranked.rows]
        ends = (ranked.tokens == self._eos) | (rows.lengths[ranked.rows] >= self._longest[slots])
        for index in np.flatnonzero(ends & (_ranks(slots) < self._beams[slots])):
            self._finish(ranked.rows[index], ranked.tokens[index], ranked.scores[index])
        going = np.flatnonzero(~ends)
        chosen = ranked.at(going[_ranks(slots[going]) < self._beams[slots[going]]])
        lengths = rows.lengths[chosen.rows]
        history = np.empty((len(lengths), lengths.max(initial=0) + 1), np.intp)
        history[:, :-1] = rows.history[chosen.rows, : history.shape[1] - 1]
        history[np.arange(len(lengths)), lengths] = chosen.tokens
        slots, trails = rows.slots[chosen.rows], rows.trails[chosen.rows]
        self._rows = Rows(slots, chosen.rows, chosen.scores, lengths + 1, history, chosen.progress, trails)

    def _finish(self, row: int, token: int, score: float) -> None:
        rows = self._rows
        slot, length = rows.slots[row], rows.lengths[row]
        problem, trail, attention = self._problems[slot], rows.trails[row], []
        while trail:
            attention.append(trail[0])
            trail = trail[1]
        tokens, aligned = rows.history[row, 1:length].tolist(), np.array(attention[::-1]) if attention else None
        appended = bool(rows.progress[row] and rows.progress[row].appended)
        problem.found.append(Found(tokens, float(score / length), bool(token == self._eos), appended, aligned))
        self._best_finished[slot] = max(self._best_finished[slot], score)
        if len(problem.found) >= problem.beam:
            self._beams[slot] = 0
