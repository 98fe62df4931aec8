"""What decided a route, found by leaving out one thing at a time. That works whatever the classifier."""

from dataclasses import dataclass, replace

import numpy as np

from senmon.routing.features import MAX_CHARACTERS
from senmon.routing.router import Router, Turn
from senmon.text.analysis import analyse
from senmon.text.words import Kind, Span

_MOST_WORDS = 5  # on each side
_NOTICEABLE = 0.1


@dataclass(frozen=True, slots=True)
class Explanation:
    """How much each thing adds to the log odds of the likeliest domain. Those below 0 speak against it."""

    words: dict[str, float]  # strongest for it first, strongest against it last
    context: float
    signals: dict[str, float]


def explain(router: Router, turn: Turn) -> Explanation:
    if not router.domains:
        return Explanation({}, 0.0, {})
    turn = replace(turn, text=turn.text[:MAX_CHARACTERS])
    likeliest = int(router.chances(turn)[:-1].argmax())

    def log_odds(turn: Turn) -> float:
        chances = router.chances(turn)
        return float(np.log(chances[likeliest] / np.delete(chances, likeliest).sum()))

    alone = Turn(turn.text)
    whole, by_words = log_odds(turn), log_odds(alone)
    effects = {
        word: round(by_words - log_odds(Turn(_without(turn.text, spans))), 2)
        for word, spans in _words(turn.text, router.language).items()
    }
    ranked = sorted((word for word in effects if abs(effects[word]) >= _NOTICEABLE), key=lambda word: -effects[word])
    supporting = [word for word in ranked if effects[word] > 0][:_MOST_WORDS]
    opposing = [word for word in ranked if effects[word] < 0][-_MOST_WORDS:]
    others = {name: {key: value for key, value in turn.signals.items() if key != name} for name in turn.signals}
    return Explanation(
        {word: effects[word] for word in supporting + opposing},
        round(whole - log_odds(replace(turn, context=())), 2),
        {name: round(whole - log_odds(replace(turn, signals=rest)), 2) for name, rest in others.items()},
    )


def _words(text: str, language: str) -> dict[str, list[Span]]:
    """Each word as it is first written, with all its places."""
    spellings: dict[str, str] = {}
    places: dict[str, list[Span]] = {}
    for word in analyse(text, language, lemmatise=False):
        if word.kind != Kind.SYMBOL:
            places.setdefault(spellings.setdefault(word.normal, word.text), []).append((word.start, word.end))
    return places


def _without(text: str, spans: list[Span]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + text[end:]
    return text
