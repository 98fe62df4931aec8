"""The scores of WAT's restricted translation task (Nakazawa et al. 2021), in which given phrases must appear."""

from collections.abc import Sequence

import numpy as np

from senmon.metrics.scoring import Score, Scorer, mean_percentage

NAMES = {"consistency": "WAT consistency", "ranking_score": "WAT ranking score", "constraints_met": "Constraints met"}

Constraint = str | Sequence[str]  # a phrase, or synonyms of which any one counts


def wat_scores(
    hypotheses: Sequence[str], references: Sequence[str], constraints: Sequence[Sequence[Constraint]], language: str
) -> dict[str, Score]:
    """Three percentages, given each sentence's constraints.

    `consistency` is the share of sentences that have all of theirs, and `constraints_met` the share of constraints.
    `ranking_score` is BLEU with every other sentence left empty. A phrase counts only as a substring, letter for
    letter. The task lower-cases English and leaves Japanese as it is; we treat every other language like English.
    """
    scorer = Scorer(language)
    is_cased = scorer.language == "ja"

    def has(text: str, constraint: Constraint) -> bool:
        phrases = [constraint] if isinstance(constraint, str) else constraint
        return any(phrase in text if is_cased else phrase.lower() in text.lower() for phrase in phrases)

    met = [[has(text, each) for each in wanted] for text, wanted in zip(hypotheses, constraints, strict=True)]
    bleu = scorer.bleu([text if all(each) else "" for text, each in zip(hypotheses, met, strict=True)], references)
    signature = f"match:substring|case:{'mixed' if is_cased else 'lc'}"
    return {
        "consistency": Score(np.array([(all(each), 1) for each in met], float), mean_percentage, signature),
        "ranking_score": bleu,
        "constraints_met": Score(np.array([(sum(each), len(each)) for each in met], float), mean_percentage, signature),
    }
