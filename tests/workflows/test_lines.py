import os
from tempfile import TemporaryFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.errors import InputError
from senmon.workflows.lines import line_batches


def batches_of(data):
    with TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        for batch in line_batches(file.fileno(), "input"):
            yield [line.text for line in batch]


@given(st.lists(st.text(st.sampled_from("a é\r\x0b\x85\u2028")).map(lambda line: line.rstrip("\r"))), st.booleans())
def test_only_a_line_feed_ends_a_line(lines, windows):
    data = "".join(line + ("\r\n" if windows else "\n") for line in lines).encode()
    assert [line for batch in batches_of(data) for line in batch] == lines


def test_a_byte_order_mark_goes_and_the_last_line_needs_no_ending():
    assert [line for batch in batches_of("\ufeffone\n\ntwo".encode()) for line in batch] == ["one", "", "two"]


def test_plentiful_input_comes_in_large_but_bounded_batches():
    sizes = [len(batch) for batch in batches_of("Öffnen Sie das Ventil.\n".encode() * 100_000)]
    assert sum(sizes) == 100_000
    assert 2000 < max(sizes) < 30_000


def test_a_single_line_is_handed_over_while_the_pipe_stays_open():
    reading, writing = os.pipe()
    batches = line_batches(reading, "input")
    os.write(writing, b"one\ntw")
    assert next(batches) == [(1, "one")]
    os.write(writing, b"o\n")
    assert next(batches) == [(2, "two")]
    os.close(writing)
    assert list(batches) == []
    os.close(reading)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"caf\xe9\n", "not valid UTF-8"),
        ("Hello\n".encode("utf-16-le"), "not valid UTF-8"),
        (b"a" * 100_001, "longer than"),
        (b"<b>" * 101 + b"a" + b"</b>" * 101, "nested deeper"),
    ],
    ids=["bytes", "wide", "size", "depth"],
)
def test_a_bad_line_is_named_after_the_good_ones_before_it(bad, cause):
    batches = batches_of(b"one\ntwo\n" + bad)
    assert next(batches) == ["one", "two"]
    with pytest.raises(InputError, match=f"line 3 is {cause}"):
        next(batches)
