"""Choosing a text's domain, or none, from its words, its context and its signals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np

from senmon.routing.context import REACH, Flow, Judged
from senmon.routing.judge import Chances, Judge
from senmon.routing.signals import SignalModel, Signals, tallied
from senmon.text.languages import base

SURE = 0.5  # the confidence from which a domain is chosen

_RECORDS, _TURNS = 1500, 3  # how many records teach how subjects change, and how many earlier turns of each


@dataclass(frozen=True, slots=True)
class Turn:
    text: str
    context: Sequence[str] = ()  # earlier turns, oldest first
    signals: Signals = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Route:
    domain: str | None  # None when the router abstains
    confidence: float  # the chance that the likeliest domain is right, allowing that none may be
    scores: dict[str, float]  # each domain's chance if one of them is right, likeliest first


@dataclass(frozen=True, slots=True)
class Lesson:
    """What the router learns one domain from."""

    sentences: Sequence[str] = ()
    terms: Sequence[str] = ()  # the source side of its glossary
    records: Sequence[Turn] = ()  # those of its sentences that came with context or signals


@dataclass(frozen=True, slots=True)
class Router:
    """A text's route depends on that text and what is given with it, never on its batch."""

    language: str
    domains: tuple[str, ...]
    judge: Callable[[str], Chances]
    flow: Flow
    signals: SignalModel

    @classmethod
    def train(cls, lessons: Mapping[str, Lesson], language: str) -> Self:
        language, domains = base(language), tuple(sorted(lessons))
        taught = [lessons[domain] for domain in domains]
        judge = Judge.train([each.sentences for each in taught], [each.terms for each in taught], language)
        tallies = tallied((record.signals, domain) for domain in domains for record in lessons[domain].records)

        judged = cache(lambda text: Judged.of(text, judge(text)))
        talks = [(turn.context, number) for number, each in enumerate(taught) for turn in each.records if turn.context]
        sample = talks[:: len(talks) // _RECORDS + 1]
        flow = Flow.train(len(domains), [(list(map(judged, turns[-_TURNS:])), number) for turns, number in sample])
        return cls(language, domains, judge, flow, SignalModel(tallies, domains))

    def route(self, turns: Sequence[str | Turn]) -> list[Route]:
        """Route turns that are independent of each other."""
        return [self._decide(self.chances(_as_turn(turn))) for turn in turns]

    def route_document(self, segments: Sequence[str | Turn]) -> list[Route]:
        """Route the segments of one document, which are each other's context."""
        turns = [_as_turn(segment) for segment in segments]
        if len(turns) < 2 or not self.domains:
            return self.route(turns)
        chances = self.flow.among([self._judged(turn.text) for turn in turns])
        return [self._decide(self._signalled(*each)) for each in zip(chances, turns, strict=True)]

    def chances(self, turn: Turn) -> Chances:
        if not turn.context or not self.domains:
            return self._signalled(self.judge(turn.text), turn)
        return self._signalled(self.flow.after(map(self._judged, turn.context[-REACH:]), self._judged(turn.text)), turn)

    def _judged(self, text: str) -> Judged:
        return Judged.of(text, self.judge(text))

    def _signalled(self, chances: Chances, turn: Turn) -> Chances:
        if not turn.signals:
            return chances
        shifted = chances * np.append(self.signals.ratios(turn.signals), 1)
        signalled: Chances = shifted / shifted.sum()
        return signalled

    def _decide(self, chances: Chances) -> Route:
        if not self.domains:
            return Route(None, 0.0, {})
        order = np.argsort(-chances[:-1], kind="stable").tolist()
        shares = (chances[:-1] / chances[:-1].sum()).tolist()
        confidence = float(chances[order[0]])
        scores = {self.domains[domain]: shares[domain] for domain in order}
        return Route(self.domains[order[0]] if confidence >= SURE else None, confidence, scores)


def _as_turn(turn: str | Turn) -> Turn:
    return Turn(turn) if isinstance(turn, str) else turn
