import pytest

from senmon.text.detection import detect


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["", "Close the valve before you start."], "en"),
        (["Schließen Sie zuerst das Ventil."], "de-CH"),
        (["在庫を確認します。"], "ja"),
        (["4711", "https://example.org"], None),
        (["Закройте клапан перед началом работы."], None),
    ],
)
def test_the_language_is_one_of_the_candidates_or_none(texts, language):
    assert detect(texts, ["en", "de-CH", "ja"]) == language


def test_without_candidates_any_language_is_detected():
    assert detect(["Fermez la vanne avant de commencer les travaux."]) == "fr"
