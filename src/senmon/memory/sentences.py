"""A stored pair of several sentences, as pairs of one each. The pipeline translates one sentence at a time."""

from dataclasses import replace
from functools import lru_cache

from senmon.memory.pairs import Match, Pair
from senmon.memory.words import similarity
from senmon.text.markup import Markup
from senmon.text.sentences import sentence_spans

_MOST_UNEVEN = 2.5  # how far a sentence's ratio of lengths may be from the whole pair's


def by_sentence(match: Match, text: str) -> list[Match]:
    """The match's sentences, each scored against `text`; or the match itself, if its sides do not run in step."""
    pairs = sentence_pairs(match.pair)
    return [Match(pair, similarity(pair.source.plain, text), match.domain) for pair in pairs] or [match]


@lru_cache(maxsize=4096)
def sentence_pairs(pair: Pair) -> tuple[Pair, ...]:
    """Empty unless the pair has several sentences, and its sides run in step."""
    if pair.source.codes or pair.target.codes:
        return ()
    source, target = pair.source.plain, pair.target.plain
    sources = [source[start:end] for start, end in sentence_spans(source, pair.source_language)]
    targets = [target[start:end] for start, end in sentence_spans(target, pair.target_language)] if sources[1:] else []
    if len(sources) != len(targets):
        return ()
    couples = list(zip(sources, targets, strict=True))
    ratios = ((len(second) + 5) / (len(first) + 5) * len(source) / len(target) for first, second in couples)
    if not all(1 / _MOST_UNEVEN < ratio < _MOST_UNEVEN for ratio in ratios):
        return ()
    return tuple(replace(pair, source=Markup((first,)), target=Markup((second,))) for first, second in couples)
