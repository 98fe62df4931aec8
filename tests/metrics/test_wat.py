import pytest
from sacrebleu import corpus_bleu

from senmon.metrics.wat import wat_scores

TEXTS = ["The brake pad of the front wheel is worn.", "Close the valve of the tank at once."]


def values(*arguments):
    return {name: score.value for name, score in wat_scores(*arguments).items()}


def test_a_sentence_that_lacks_one_phrase_fails_and_is_scored_as_empty():
    scores = values(TEXTS, TEXTS, [["brake pad", "wheel"], ["valve", "boiler"]], "en")
    assert (scores["consistency"], scores["constraints_met"]) == (50, 75)
    assert scores["ranking_score"] == pytest.approx(corpus_bleu([TEXTS[0], ""], [TEXTS]).score)


@pytest.mark.parametrize(
    ("text", "constraint", "language", "met"),
    [
        ("The Brake Pads", "brake pad", "en", True),
        ("the brake-pad", "brake pad", "en", False),
        ("the tap", ["valve", "tap"], "en", True),
        ("apiを使う", "API", "ja", False),
        ("東京都に住む", "京都", "ja-JP", True),
    ],
)
def test_a_phrase_counts_as_a_substring(text, constraint, language, met):
    assert values([text], [text], [[constraint]], language)["consistency"] == 100 * met
