import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.memory.words import differences, similarity, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't OPEN it!", ["don't", "open", "it", "!"]),
        ("Größe: 2,5 mm", ["größe", ":", "2,5", "mm"]),
        ("ＡＰＩでﾊﾞｸﾞを直す", ["api", "で", "バ", "グ", "を", "直", "す"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
    ],
)
def test_words_are_folded_and_unspaced_scripts_go_by_character(text, expected):
    assert words(text) == expected


def test_the_score_counts_words_and_punctuation():
    assert similarity("Tighten to 20 Nm.", "tighten to 35 Nm.") == pytest.approx(80)


def test_differences_give_the_words_as_written_and_their_places():
    old, new = "Give 150 mg daily.", "Do not give 100 mg."
    found = differences(old, new)
    assert [(each.old, each.new) for each in found] == [((), ("Do", "not")), (("150",), ("100",)), (("daily",), ())]
    assert (old[slice(*found[1].old_span)], new[slice(*found[1].new_span)]) == ("150", "100")


@given(*[st.lists(st.sampled_from(["a", "b", "valve", "弁", ".", "20"])).map(" ".join)] * 2)
def test_applying_the_differences_gives_the_new_words(old, new):
    for each in reversed(differences(old, new)):
        old = f"{old[: each.old_span[0]]} {new[slice(*each.new_span)]} {old[each.old_span[1] :]}"
    assert words(old) == words(new)
