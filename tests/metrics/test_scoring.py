import pytest
import sacrebleu
from sacrebleu.tokenizers import tokenizer_ja_mecab

from senmon.errors import InputError, MissingExtraError
from senmon.metrics.bootstrap import paired_bootstrap
from senmon.metrics.scoring import Scorer

HYPOTHESES = ["Schließen Sie zuerst das Ventil.", "Die Pumpe ist aus, und der Tank leer.", "", "Gut so!"]
REFERENCE = ["Schließen Sie das Ventil zuerst.", "Die Pumpe ist aus, und der Tank ist leer.", "Danke.", ""]
SECOND = ["Zuerst das Ventil schließen.", "Pumpe aus, Tank leer.", "Vielen Dank.", "Gut so!"]


@pytest.mark.parametrize("references", [[REFERENCE], [REFERENCE, SECOND]])
def test_scores_and_signatures_are_those_of_sacrebleu(references):
    scores = Scorer("de-AT").score(HYPOTHESES, *references)
    for name, metric in {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}.items():
        assert scores[name].value == pytest.approx(metric.corpus_score(HYPOTHESES, references).score)
        assert scores[name].signature == str(metric.get_signature())


def test_ribes_is_a_mean_that_ignores_case_and_empty_references():
    scores = Scorer("en").score(["Stop the PUMP.", "d c b a", "extra"], ["stop the pump .", "a b c d", ""])
    assert scores["ribes"].value == pytest.approx(50)


def test_japanese_is_scored_by_words():
    pytest.importorskip("MeCab", reason="needs the ja extra")
    scores = Scorer("ja").score(["まず弁を閉じてください。"], ["まずポンプを閉じてください。"])
    assert "ja-mecab" in scores["bleu"].signature
    assert all(10 < scores[name].value < 100 for name in ("bleu", "ter", "ribes"))


def test_japanese_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(tokenizer_ja_mecab, "MeCab", None)
    with pytest.raises(MissingExtraError, match=r"\[ja\]"):
        Scorer("ja")


def test_an_empty_reference_is_refused():
    with pytest.raises(InputError, match="no text"):
        Scorer("de").score(["Hallo"], [" "])


def test_bootstrap_tells_a_real_gain_from_chance():
    reference = [f"open valve {number} and wait for the pump" for number in range(40)]

    def bleu(wrong):
        lines = [line.replace("wait", "look") if index in wrong else line for index, line in enumerate(reference)]
        return Scorer("en").score(lines, reference)["bleu"]

    real = paired_bootstrap(bleu(range(5)), bleu(range(30)))
    assert 0 < real.low < real.value < real.high
    assert real.p_value < 0.01
    chance = paired_bootstrap(bleu(range(10)), bleu(range(20, 31)))
    assert chance.low < 0 < chance.high
    assert chance.p_value > 0.5
    assert paired_bootstrap(bleu(range(5)), bleu(range(5))).p_value == 1
