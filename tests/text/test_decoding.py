import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.errors import InputError, LanguageError
from senmon.text.decoding import decode, read_lines
from senmon.text.languages import choose


@pytest.mark.parametrize(
    ("text", "encoding", "languages"),
    [
        *(("valve\tVentil für Öl\n", name, []) for name in ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
        ("valve\tVentil für Öl\n", "cp1252", []),
        ("Größe\tÄ", "cp1252", ["en", "de"]),
        ("It’s a café", "cp1252", ["en", "ja"]),
        ("stock\t在庫\n", "cp932", ["en", "ja"]),
        ("fritter (deep-fried vegetable strips, shrimp, etc.)\tかき揚げ\n", "cp932", ["en", "ja"]),
        ("日本語", "utf-16", []),
        ("helmet\tкаска\n", "cp1251", ["en", "ru"]),
        ("bolt\tśruba\n", "cp1250", ["en", "pl"]),
        ("", "utf-8", []),
    ],
)
def test_short_files_read_right_in_any_usual_encoding(text, encoding, languages):
    assert decode(text.encode(encoding), "file", languages) == text


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
def test_valid_utf8_is_never_read_as_anything_else(text):
    assert decode(text.encode(), "file") == text


@pytest.mark.parametrize("data", [random.Random(1).randbytes(2000), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0"])
def test_binary_data_is_refused(data):
    with pytest.raises(InputError, match="picture is not text"):
        decode(data, "picture")


def test_a_stray_nul_does_not_turn_a_file_into_utf16():
    with pytest.raises(InputError, match="NUL character after 'Close the valve'"):
        decode(b"Close the valve\0 first.\n", "file")


def test_utf8_with_a_stray_byte_is_refused_and_not_garbled():
    with pytest.raises(InputError, match="mixes UTF-8"):
        decode("Größe für Öl ".encode() + b"\xe4", "file", ["de"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lines_are_whole_across_blocks(encoding):
    lines = [f"Größe\u2028{number}" for number in range(90_000)]
    assert list(read_lines(io.BytesIO("\r\n".join(lines).encode(encoding)), "file")) == lines


def test_a_file_gives_its_exact_language_first_and_never_one_of_two_variants():
    assert choose(["de-DE", "de", "en"], "de", "file") == "de"
    assert choose(["de-DE", "en"], "de", "file") == "de-DE"
    assert choose(["pt-PT"], "pt-BR", "file") is None
    with pytest.raises(LanguageError, match="zh-CN and zh-TW"):
        choose(["zh-TW", "zh-CN"], "zh", "file")
