import pytest

from senmon.text.facts import negator_count, number_values, units
from senmon.text.numbers import repair_separators


@pytest.mark.parametrize(
    ("language", "text", "count"),
    [
        ("en", "Don’t open it, and never without gloves.", 3),
        ("en", "Note that part No. 5 is known.", 0),
        ("de", "Keinen Schritt ohne Helm.", 2),
        ("fr", "N'ouvrez pas la porte.", 1),
        ("ru", "Не открывайте.", 1),
        ("ja", "開けないでください。", 1),
    ],
)
def test_negators_are_counted(language, text, count):
    assert negator_count(text, language) == count


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Take 1,000.5mg and 0.25 ml for three weeks; a 20 Nm bar at 5%."),
        ("de", "Drei Wochen 1.000,5 Milligramm und 0,25 ml; 20 Nm bei 5 Prozent."),
        ("ja", "３週間、1,000.5mgと0.25ミリリットル。20 Nmで5％。"),
    ],
)
def test_numbers_and_units_are_alike_in_all_languages(language, text):
    assert number_values(text, language) == ["0.25", "1000.5", "20", "3", "5"]
    assert units(text, language) == ["%", "Nm", "mg", "ml", "week"]


@pytest.mark.parametrize(
    ("source", "repaired"),
    [("10,000 IU", "10.000 IE"), ("10.000 IU", "10,000 IE"), ("10,000 or 10.000 IU", "10,000 IE")],
)
def test_only_a_copied_thousands_separator_is_rewritten(source, repaired):
    assert repair_separators(source, "10,000 IE", "en", "de") == repaired
