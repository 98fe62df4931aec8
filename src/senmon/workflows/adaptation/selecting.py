"""Choosing and weighing pairs by how like the domain they are."""

import math
from collections.abc import Sequence

import numpy as np

from senmon.engines.neural.training.recipe import Example
from senmon.ngram.kneser_ney import estimate
from senmon.ngram.selection import ORDER, Scores, selection_scores, sentence_weights
from senmon.ngram.vocabulary import Vocabulary
from senmon.text.words import folded_words

SHARES = 0.01, 0.02, 0.05, 0.1, 0.25, 0.5


def selected(
    pool: Sequence[Example], sources: Sequence[str], targets: Sequence[str], dev: Sequence[Example], share: float | None
) -> list[Example]:
    """The pairs that are most like the domain's sources and, if there are any, its targets."""
    ranked = [pool[row] for row in np.argsort(_scores(pool, sources, targets), kind="stable")]
    return ranked[: math.ceil(len(ranked) * (share or _best_share(ranked, dev)))]


def weighed(pairs: Sequence[Example], sources: Sequence[str], targets: Sequence[str]) -> list[Example]:
    weights = sentence_weights(_scores(pairs, sources, targets)).tolist()
    return [pair._replace(weight=pair.weight * weight) for pair, weight in zip(pairs, weights, strict=True)]


def _scores(pool: Sequence[Example], sources: Sequence[str], targets: Sequence[str]) -> Scores:
    scores = selection_scores(sources, [pair.source for pair in pool])
    return scores + selection_scores(targets, [pair.target for pair in pool]) if targets else scores


def _best_share(ranked: Sequence[Example], dev: Sequence[Example]) -> float:
    """The one whose language model best predicts the dev sources, as in Moore and Lewis (2010).

    That takes a moment, where a translation model for each share would take the whole budget. All the language models
    have one vocabulary, or the smallest would win by knowing the fewest words.
    """
    sentences = [folded_words(pair.source) for pair in ranked[: math.ceil(len(ranked) * max(SHARES))]]
    vocabulary, _ = Vocabulary.learn(sentences)
    held_out = vocabulary.encode(folded_words(pair.source) for pair in dev)

    def cross_entropy(share: float) -> float:
        tokens = vocabulary.encode(sentences[: math.ceil(len(ranked) * share)])
        return estimate(vocabulary, tokens, ORDER, warn=False).cross_entropy(held_out)

    return min(SHARES, key=cross_entropy)
