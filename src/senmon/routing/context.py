"""How a subject carries over from one turn or segment to the next: a hidden Markov model over the domains and none.

It needs no dialogues to learn from, since each turn is judged as a sentence of its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from senmon.routing.calibration import Numbers
from senmon.routing.judge import DOUBT, Chances

REACH = 12  # earlier turns; by then the subject has had many chances to change

_CHANGE = 0.1  # the chance that a turn owes nothing to the last one
_PRIOR_TURNS = 20  # of each domain, which the default outweighs
_LEAST_DEFAULT = 0.2  # so that a change which no record shows stays possible
_HALF_HEARD = 45  # bytes of UTF-8, about eight words in any script
_MOST_DRAWN_IN, _MOST_PUSHED_OUT = 6.0, 1.0  # how far context may shift the log odds that a text belongs


class Judged(NamedTuple):
    chances: Chances
    substance: float  # 0-1. "Yes." is unlike any domain, but far too short to be about something else

    @classmethod
    def of(cls, text: str, chances: Chances) -> Self:
        size = len(text.strip().encode(errors="replace"))
        return cls(chances, size / (size + _HALF_HEARD))

    def given(self, hint: Numbers) -> Chances:
        """The chances, where the context makes each domain, and none, so many times likelier than usual."""
        shifted = self.chances * hint
        domains, own = shifted[:-1].sum(), self.chances[:-1].sum()
        shift = np.log(domains / own / hint[-1])
        odds = (
            own / self.chances[-1] * np.exp(min(max(shift, -_MOST_PUSHED_OUT), _MOST_DRAWN_IN * (1 - self.substance)))
        )
        chances: Chances = np.append(shifted[:-1] / domains * odds, 1) / (1 + odds)
        return chances


@dataclass(frozen=True, slots=True)
class Flow:
    start: Chances  # what to expect without context
    changes: Numbers  # [from, to] each row sums to 1

    @classmethod
    def usual(cls, domains: int) -> Self:
        start = np.append(np.full(domains, np.exp(DOUBT) / max(1, domains)), 1)
        start /= start.sum()
        return cls(start, (1 - _CHANGE) * np.eye(domains + 1) + _CHANGE * start)

    @classmethod
    def train(cls, domains: int, records: Sequence[tuple[Sequence[Judged], int]]) -> Self:
        """Learn which domain follows which, from earlier turns and the domain of the turn that came next."""
        usual = cls.usual(domains)
        if not records:
            return usual
        before = np.array([usual._heard(usual._expected(turns[:-1]), turns[-1]) for turns, _ in records])
        after = np.array([domain for _, domain in records])
        # No record shows a change to none, so only the way in which the rest is shared can be learnt.
        staying_in = usual.changes[:, :-1].sum(1, keepdims=True)
        default, changes = usual.changes[:, :-1] / staying_in, usual.changes.copy()
        for _ in range(5):  # expectation-maximisation, as the earlier turns have no labels
            origins = before * changes[:, after].T
            counts = (origins / origins.sum(1, keepdims=True)).T @ np.eye(domains)[after] + _PRIOR_TURNS * default
            learnt = counts / counts.sum(1, keepdims=True)
            changes[:, :-1] = staying_in * ((1 - _LEAST_DEFAULT) * learnt + _LEAST_DEFAULT * default)
        return cls(usual.start, changes)

    def after(self, earlier: Iterable[Judged], turn: Judged) -> Chances:
        return turn.given(self._expected(earlier) / self.start)

    def among(self, segments: Sequence[Judged]) -> list[Chances]:
        """Each segment, given the others. One of substance counts both sides as one, so it can stand against them."""
        sides = zip(
            segments, self._expectations(segments)[:-1], self._expectations(segments[::-1])[-2::-1], strict=True
        )
        return [
            each.given((left * right / self.start**2) ** max(0.5, 1 - each.substance)) for each, left, right in sides
        ]

    def _expected(self, turns: Iterable[Judged]) -> Chances:
        return self._expectations(turns)[-1]

    def _expectations(self, turns: Iterable[Judged]) -> list[Chances]:
        """Before each turn, and after the last."""
        expected = [self.start]
        for turn in turns:
            expected.append(self._heard(expected[-1], turn) @ self.changes)
        return expected

    def _heard(self, expected: Chances, turn: Judged) -> Chances:
        evidence = turn.chances / self.start
        inside = turn.chances[:-1].sum() / self.start[:-1].sum()
        if evidence[-1] > inside:
            evidence[-1] = inside * (evidence[-1] / inside) ** turn.substance
        subject = expected * evidence
        heard: Chances = subject / subject.sum()
        return heard
