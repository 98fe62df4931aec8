import textwrap

import pytest
from document_samples import saying, sources, translated
from hypothesis import given
from hypothesis import strategies as st

from senmon.documents.plain import PlainText

PROSE = (
    "Close the valve before you open the housing, because the line stays under pressure for several minutes "
    "after the pump has stopped. Then remove the four bolts and lift the cover straight up."
)


def test_layout_and_byte_order_mark_are_kept():
    assert (
        translated(PlainText, "\ufeff  One.  \r\n\r\n\tTwo\tthree\rfour") == "\ufeff  ONE.  \r\n\r\n\tTWO\tTHREE\rFOUR"
    )


def test_output_is_utf8():
    assert translated(PlainText, "Tür zu.\n".encode("utf-16")).decode("utf-8-sig") == "TÜR ZU.\n"


@pytest.mark.parametrize("width", [60, 72, 80])
def test_hard_wrapped_paragraph_is_one_segment(width):
    document = PlainText(f"Title\n\n{textwrap.fill(PROSE, width)}\n".encode(), "a.txt")
    assert sources(document) == ["Title", PROSE]
    assert [segment.place for segment in document.segments] == ["line 1", "line 3"]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "the first sentence of a corpus is about this long, or so.",
            "and the second one is just about as long again.",
        ],
        ["A headline that runs on for more than fifty letters", "Another line that happens to be a whole sentence."],
        ["- an item of a list that is longer than fifty letters", "- and another item, which ends the sentence."],
        ["open file", "close file."],
    ],
)
def test_separate_lines_are_never_joined(lines):
    assert sources(PlainText("\n".join(lines).encode(), "a.txt")) == lines


def test_translation_cannot_add_or_remove_a_line():
    assert translated(PlainText, "a\nb\n", saying("x\n\ny")) == "x y\nx y\n"
    assert translated(PlainText, "a\nb\n", saying(" ")) == "a\nb\n"


@given(st.lists(st.sampled_from(["word", "語", ".", " ", "\t", "\n", "\r\n", "\r", "\u2028", textwrap.fill(PROSE)])))
def test_unchanged_text_gives_the_same_bytes(pieces):
    assert translated(PlainText, "".join(pieces), lambda source: source) == "".join(pieces)
