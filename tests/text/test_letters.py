import re

import pytest

from senmon.text.letters import UNKNOWN, repair

MISSING = "ÄÖĂÂȘȚæëïœÿÀÆÇÈÊËÏÔŒ"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Österreich exportiert Öl."),
        ("de", "Ältere Ärzte fordern Änderungen am Ölpreis, an Ölplattformen und an der Öffentlichkeitsarbeit."),
        ("de", "DIE GERÄTE"),
        ("fr", "À Noël, le cœur de l'œuvre est naïf. Ça va. Êtes-vous là ? Œuvres"),
        ("ro", "Și Țara"),
    ],
)
def test_missing_letters_are_put_back(language, text):
    assert repair(re.sub(f"[{MISSING}]", UNKNOWN, text), language, MISSING) == text


@pytest.mark.parametrize(
    ("language", "text"), [("de", "5 ⁇ 6 cl⁇nica ⁇xyzzy"), ("fr", "p ⁇ 0,1"), ("sw", "⁇sterreich")]
)
def test_the_mark_stays_where_nothing_fits(language, text):
    assert repair(text, language, MISSING) == text


def test_a_letter_that_the_model_has_is_never_the_answer():
    assert repair("⁇sterreich", "de", "Ä") == "⁇sterreich"
