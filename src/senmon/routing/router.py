"""Choosing a text's domain, or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from senmon.routing.features import features, normalised
from senmon.routing.linear import LinearModel
from senmon.routing.vocabulary import VocabularyModel, terms
from senmon.text.languages import base

Probabilities = NDArray[np.float64]  # one for each domain, and last that of none

SURE = 0.5  # the confidence from which a domain is chosen

# Fitted on development sets of 8 to 20,000 sentences a domain, in English and Japanese.
_LINEAR_WEIGHT = 0.7
_VOCABULARY_WEIGHT = 0.2
_EVIDENCE_NEEDED = 2.5  # at which a domain and the general language are equally likely
_BOUNDARY_HEIGHT, _BOUNDARY_WIDTH = 1.0, 3.0

_FADING = 0.7  # a neighbour's weight, for each step away
_REACH = 12  # steps, after which that weight is about a hundredth
_CHANGE_OF_SUBJECT = 0.2  # the chance that a turn owes nothing to earlier ones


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


@dataclass(frozen=True, slots=True)
class Router:
    """A text's route depends on that text and the context given for it, never on its batch."""

    language: str
    domains: tuple[str, ...]
    linear: LinearModel
    vocabulary: VocabularyModel

    @classmethod
    def train(cls, lessons: Mapping[str, Lesson], language: str) -> Self:
        language, domains = base(language), tuple(sorted(lessons))
        sentences = [[normalised(text) for text in lessons[domain].sentences] for domain in domains]
        linear = LinearModel.train([[features(text) for text in texts] for texts in sentences])
        vocabulary = VocabularyModel.train(
            [[terms(text, language) for text in texts] for texts in sentences],
            [[terms(normalised(term), language) for term in lessons[domain].terms] for domain in domains],
            language,
        )
        return cls(language, domains, linear, vocabulary)

    def route(self, texts: Sequence[str], contexts: Sequence[Sequence[str]] | None = None) -> list[Route]:
        """Route independent texts. A context holds a text's earlier turns, oldest first."""
        return [self._route_turn(*turn) for turn in zip(texts, contexts or [()] * len(texts), strict=True)]

    def route_document(self, texts: Sequence[str]) -> list[Route]:
        """Route the segments of one document: a sure one keeps its domain, and an unsure one follows its neighbours."""
        alone = [self._judge(text) for text in texts]
        votes = np.array([weight * chances for chances, weight in alone])
        routes = []
        for place, (chances, _) in enumerate(alone):
            route = self._decide(chances)
            if route.domain is None:
                near = np.arange(max(0, place - _REACH), min(len(texts), place + _REACH + 1))
                route = self._follow(route, _FADING ** np.abs(near - place) @ votes[near])
            routes.append(route)
        return routes

    def _route_turn(self, text: str, context: Sequence[str]) -> Route:
        chances, weight = self._judge(text)
        if not context or not self.domains:
            return self._decide(chances)
        votes = np.full(len(chances), 1e-9)
        for turn in context[-_REACH:]:
            earlier, earlier_weight = self._judge(turn)
            votes = _FADING * (votes + earlier_weight * earlier)
        # Earlier turns shift the odds among the domains by a bounded amount, so a clear text overrules them.
        prior = (1 - _CHANGE_OF_SUBJECT) * votes[:-1] / votes.sum() + _CHANGE_OF_SUBJECT / len(self.domains)
        shifted = chances[:-1] * prior
        route = self._decide(np.append(shifted * chances[:-1].sum() / shifted.sum(), chances[-1]))
        return route if route.domain else self._follow(route, votes + weight * chances)

    def _judge(self, text: str) -> tuple[Probabilities, float]:
        """A text's own probabilities, and the weight of its vote: short and undecided texts have little say."""
        text = normalised(text)
        words = terms(text, self.language)
        excess = self.vocabulary.evidence(words) - _EVIDENCE_NEEDED
        # Words are not independent, so evidence far from the boundary counts for much less than evidence near it.
        logits = _VOCABULARY_WEIGHT * excess + _BOUNDARY_HEIGHT * np.tanh(excess / _BOUNDARY_WIDTH)
        logits -= _LINEAR_WEIGHT * self.linear.shortfalls(features(text))
        chances = np.exp(np.clip(np.append(logits, 0.0) - logits.max(initial=0), -200, 0))
        chances /= chances.sum()
        return chances, float(chances.max() ** 2 * min(len(words), 8) ** 2)

    def _decide(self, chances: Probabilities) -> Route:
        if not self.domains:
            return Route(None, 0.0, {})
        order = np.argsort(-chances[:-1], kind="stable").tolist()
        shares = (chances[:-1] / chances[:-1].sum()).tolist()
        confidence = float(chances[order[0]])
        scores = {self.domains[domain]: shares[domain] for domain in order}
        return Route(self.domains[order[0]] if confidence >= SURE else None, confidence, scores)

    def _follow(self, unsure: Route, votes: NDArray[np.float64]) -> Route:
        followed = self._decide(votes / votes.sum()) if votes[:-1].any() else unsure
        return followed if followed.domain else unsure
