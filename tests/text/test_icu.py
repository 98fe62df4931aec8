import pytest

from senmon.errors import InputError
from senmon.text.icu import split_message


def texts(message):
    pieces = split_message(message)
    assert "".join(message[piece.start : piece.end] for piece in pieces) == message
    return [
        (message[piece.start : piece.end], [message[start:end] for start, end in piece.placeholders])
        for piece in pieces
        if piece.is_text
    ]


def test_only_the_branches_of_a_plural_are_text():
    assert texts("{n, plural, one {# file} other {# files}}") == [("# file", ["#"]), ("# files", ["#"])]


def test_choices_nest_and_may_have_text_around_them():
    message = "Hi {name}, {g, select, f {her #1} other {{n, plural, offset:1 =0 {} other {# of {all}}}}} it's late"
    assert texts(message) == [("Hi {name}, ", []), ("her #1", []), ("# of {all}", ["#"]), (" it's late", [])]


def test_quoted_braces_are_not_syntax():
    assert texts("{n, plural, other {a '}' b}}") == [("a '}' b", ["'}'"])]


@pytest.mark.parametrize("text", ["100% safe", "{count} files", "{n, number}"])
def test_other_text_is_no_message(text):
    assert split_message(text) is None


@pytest.mark.parametrize(
    ("message", "cause"),
    [("{n, plural, one {# file} other {# files}", "malformed"), ("{n, select, other {" * 50 + "}}" * 50, "nests")],
)
def test_a_broken_message_is_refused(message, cause):
    with pytest.raises(InputError, match=cause):
        split_message(message)
