import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.text.sentences import LONGEST_SENTENCE, clause_spans, joiner, sentence_spans

TEXTS = st.text(" \t\n.!?,;:\"'()「」。．aAb19雨と\ufffc\u00a0") | st.text()


def pieces(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "Open box 11. |Wait. |Open box 22. |Open box 33."),
        ("en", "See Fig. 2, e.g. part No. 5. |Then stop."),
        ("en", "See Fig. \ufffc and U.S. Pat. 5,000. |I said no. |Use plan B. |Then go."),
        ("en", "Dr. J. K. Smith checks the max. pressure at 2.5 bar."),
        ("en", '"Stop. |Go home." |"Why?" he asked.'),
        ("en", 'It is 6" wide. |Or 7" tall.'),
        ("en", "Stop it (see above. Really) now. |\ufffc is gone."),
        ("en", "\ufffcSave all.\ufffc |Ask \ufffcDr.\ufffc Roth about \ufffc. |Go."),
        ("en", "1. Open the lid. |2. Close it."),
        ("en", "thanks a bunch. |how are you? |fine"),
        ("en", "Call os.Exit or see a?b=c."),
        ("en", "one\r\n\r\n|two\t|three"),
        ("de", "Im 19. Jahrhundert kam z. B. Dr. Roth. |Es waren 5. |Dann ging er."),
        ("fr", "« Partez ! » |M. Roux est parti. |Pourquoi ?"),
        ("ru", "Это т. е. дом. |Он ушёл."),
        ("ja", "彼は「雨だ。帰ろう。」と言った。|長さは３．５ｍです。|本当？"),
        ("sw", "Habari yako. |Nzuri sana."),
    ],
)
def test_text_is_cut_between_sentences_and_nowhere_else(language, marked):
    text = marked.replace("|", "")
    assert pieces(text, sentence_spans(text, language)) == [piece.strip() for piece in marked.split("|")]


@given(TEXTS, st.sampled_from(["en", "de", "ja"]), st.integers(1, 6))
def test_only_white_space_is_left_out(text, language, most_words):
    for spans in sentence_spans(text, language), clause_spans(text, language, most_words):
        parts = pieces(text, spans)
        assert "".join("".join(parts).split()) == "".join(text.split())
        assert all(part and part == part.strip() for part in parts)


def test_a_long_sentence_is_cut_at_its_semicolons():
    text = "; ".join(f"part {number} is checked, and then it is stored safely" for number in range(40)) + "."
    clauses = pieces(text, clause_spans(text, "en", 40))
    assert all(clause[-1] in ";." and 20 <= len(clause.split()) <= 40 for clause in clauses)


def test_clauses_keep_brackets_and_numbers_whole():
    text = "We sold many pumps (red, green, blue) for 1 000 000 euros and then we all went home"
    clauses = pieces(text, clause_spans(text, "en", 8))
    assert any("(red, green, blue)" in clause for clause in clauses)
    assert any("1 000 000" in clause for clause in clauses)


@pytest.mark.parametrize("unit", ["雨だ。", "雨", "a", "Ab. ", ".", "( ", "(a. B) ", "1 000 ", " "])
def test_a_huge_line_is_cut_quickly_into_bounded_pieces(unit):
    started = time.process_time()
    spans = sentence_spans(unit * (50_000 // len(unit)), "ja")
    assert time.process_time() - started < 2
    assert all(end - start <= LONGEST_SENTENCE for start, end in spans)


@pytest.mark.parametrize(
    ("gap", "source", "target", "joined"),
    [("  ", "en", "de", "  "), (" ", "en", "ja", ""), ("", "ja", "en", " "), (" \r\n\t", "en", "zh-Hant", " \r\n\t")],
)
def test_sentences_are_joined_as_the_target_language_does(gap, source, target, joined):
    assert joiner(gap, source, target) == joined


@pytest.mark.parametrize(
    "sentences",
    [
        ["got it.", "your total is $35."],
        ["Thank you.", "anything else?"],
        ["thanks!", "see you"],
        ["Yahoo! said approx. ten"],
    ],
)
def test_a_sentence_may_begin_in_lower_case(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text, "en")] == sentences
