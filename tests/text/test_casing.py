import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.text.casing import is_all_caps, sentence_case, to_capitals


@pytest.mark.parametrize(
    ("text", "recased"),
    [
        ("WARNING: DO NOT OPEN", "Warning: do not open"),
        ("NOW I'M USING 5 mg OF PTX ON M8 \ufffc.", "Now I'm using 5 mg of PTX on M8 \ufffc."),
        ("OFF", "Off"),
    ],
)
def test_capitals_become_sentence_case(text, recased):
    assert is_all_caps(text)
    assert sentence_case(text) == recased


@pytest.mark.parametrize("text", ["Is it an IT fault?", "IT", "API, PDF", "AB-20-77", "", "在庫"])
def test_acronyms_are_not_capitals(text):
    assert not is_all_caps(text)


def test_capitals_come_back_without_changing_a_unit():
    assert to_capitals("Größe von 5 mW", "SIZE OF 5 mW") == "GRÖSSE VON 5 mW"


@given(st.text() | st.text("İẞΣ AI'"))
def test_offsets_hold(text):
    assert len(sentence_case(text)) == len(text)
