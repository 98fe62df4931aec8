import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.pipeline.checks import check


def codes(source, translation, target="de"):
    return [notice.code for notice in check(source, translation, "en", target)]


@pytest.mark.parametrize(
    ("source", "translation", "target"),
    [
        ("Give 0.25 mg, not 2.5 mg, on day 14.", "Am 14. Tag 0,25 mg geben, nicht 2.5 mg.", "de"),
        ("1,000 or 1,234,567.5", "1.000 oder 1 234 567,5", "de"),
        ("at 1:30 p.m. or 9 a.m.", "um 13.30 Uhr oder 9:00 Uhr", "de"),
        ("from 3-5 pm", "von 15 bis 17 Uhr", "de"),
        ("at 3:30 pm", "à 15 h 30", "fr"),
        ("on March 5, 2021", "am 05.03.2021", "de"),
        ("the 3rd of 25 in the 1990s", "der dritte von fünfundzwanzig in den 90ern", "de"),
        ("two hundred and six", "genau 206 davon", "de"),
        ("$1.5bn and 5m", "1,5 Milliarden $ und 5 Millionen", "de"),
        ("35,000 yen for 3.5 m a week", "1週間３．５ｍで3万5000円", "ja"),
        ("120 million", "1億2千万", "ja"),
        ("2 billion", "2 mil millones", "es"),
        ("2 million people", "2 miljoen mensen", "nl"),
        ("no no no no", "nein nein nein nein", "de"),
        ("Those who say so are right.", "Die, die das sagen, haben recht.", "de"),
        ("OK", "OK", "de"),
        ("Bank of New York Mellon", "Bank of New York Mellon", "de"),
        ("What is ⁇ for?", "Wofür ist ⁇?", "de"),
    ],
)
def test_a_sound_translation_passes(source, translation, target):
    assert codes(source, translation, target) == []


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("Give 0.25 mg.", "Gib 2,5 mg."),
        ("Give 1,000 mg.", "Gib 1,000 mg."),
        ("Give 1.250 mg.", "Gib 1.250 mg."),
        ("Give 10.05 mg.", "Gib 5.10 mg."),
        ("Take 2 pills twice.", "Zweimal Pillen nehmen."),
        ("Take three pills.", "Nimm vier Pillen."),
        ("Take the pills.", "Nimm 4 Pillen."),
        ("Keep it at -20 °C.", "Bei 20 °C lagern."),
        ("at 3:30 p.m.", "um 15.00 Uhr"),
        ("at 3 a.m.", "um 15 Uhr"),
        ("2 billion", "2 Billionen"),
        ("version 3.10", "Version 3.1"),
        ("version 1.2.3", "Version 1.3.2"),
    ],
)
def test_a_changed_number_is_reported(source, translation):
    assert codes(source, translation) == ["number"]


def test_the_message_names_the_numbers():
    assert check("Give 100 mg.", "Gib 150 mg.", "en", "de")[0].message == "The translation lacks 100 and adds 150."


@pytest.mark.parametrize(
    ("source", "translation", "code"),
    [
        ("Stop.", " ", "omission"),
        ("Close the valve, drain the tank and then call the supervisor.", "Schließen Sie das Ventil.", "omission"),
        ("OK", "OK OK", "repetition"),
        ("no no no no", "nein nein nein nein nein", "repetition"),
        ("Warning: do not open", "Warnung: nicht öffnen, nicht öffnen", "repetition"),
        ("Cancel", "Der Präsident hat die Sitzung für geschlossen erklärt", "repetition"),
        ("Flip the image on export.", "Flip the image on export.", "untranslated"),
        ("Keep it cold.", "Kalt ⁇ halten.", "unknown-character"),
    ],
)
def test_other_damage_is_reported(source, translation, code):
    assert codes(source, translation) == [code]


@given(st.text("0123456789.,:- hpmk万千１²٣") | st.text(), st.sampled_from(["en", "de", "ja", "sw"]))
def test_nothing_is_wrong_with_a_text_against_itself(text, language):
    assert check(text, text, language, language) == []


@pytest.mark.parametrize("unit", ["1", "1,", "1 ", "111 ", "one ", "a b ", "1k ", "1:11 "])
def test_time_stays_linear(unit):
    started = time.process_time()
    check(unit * 5000 + "k", "7 " + unit * 4000, "en", "de")
    assert time.process_time() - started < 2
