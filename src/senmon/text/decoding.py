"""The one way from a user's bytes to text."""

import codecs
import math
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import BinaryIO

from senmon.errors import InputError
from senmon.text.languages import base

MAX_TEXT_BYTES = 500_000_000  # for text that is held whole
_BLOCK_BYTES = 1 << 20
_WESTERN = "cp1252"
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_GARBLED_UTF8 = re.compile("[ÂÃ][\xa0-\xbfŸœ–„‰]|â€|ï»¿")
_LINE = re.compile(r"(?!\Z)([^\r\n]*)(?:\r{0,2}\n|\r|\Z)")


def decode(data: bytes, name: str, languages: Collection[str] = ()) -> str:
    """The text of a file in UTF-8, UTF-16 or a Windows code page, without its byte-order mark.

    Name the normalised `languages` that the file holds: a short file says too little about its own code page.
    """
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"] if _is_wide(data) else ["utf_8", *_code_pages(languages)]
    # No threshold, since symbols and code look like noise to the library. A file's own declaration is often stale.
    readings = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    # Bytes are seldom valid in these by accident, whereas any bytes are valid in a one-byte page.
    strict = ["utf_8", "cp932"] if "ja" in map(base, languages) else ["utf_8"]
    valid = (each for encoding in strict for each in readings if encoding in each.could_be_from_charset)
    reading = next(valid, readings.best())
    text = str(reading or "")
    # A stray control character occurs in real text; in binary data, one character in a dozen is one.
    if reading is None or len(_CONTROL.findall(sample := text[:10_000])) > 3 + len(sample) / 50:
        raise InputError(f"{name} is not text in an encoding that senmon reads. Save it as UTF-8.")
    if (position := text.find("\0")) >= 0:
        before = text[max(position - 30, 0) : position]
        raise InputError(f"{name} is not text: it has a NUL character after {before!r}. Remove it, or save as UTF-8.")
    if reading.encoding == _WESTERN and _GARBLED_UTF8.search(text):
        raise InputError(f"{name} mixes UTF-8 with another encoding, or is cut short. Save all of it as UTF-8.")
    return text.removeprefix("\ufeff")


def read_text(stream: BinaryIO, name: str, languages: Collection[str] = (), start: bytes = b"") -> str:
    """All that is left of a stream, after the `start` that was taken from it already."""
    data = bytearray(start)
    while block := stream.read(_BLOCK_BYTES):
        data += block
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{name} holds more than {MAX_TEXT_BYTES // 10**6} MB of text. Split it.")
    return decode(bytes(data), name, languages)


def read_lines(stream: BinaryIO, name: str, languages: Collection[str] = ()) -> Iterator[str]:
    """The lines of a stream without their ends, decoded a block at a time unless they are in UTF-16."""
    while block := stream.read(_BLOCK_BYTES):
        block += stream.readline(_BLOCK_BYTES)
        if _is_wide(block) or not block.endswith(b"\n"):
            yield from split_lines(read_text(stream, name, languages, block))
        else:
            yield from split_lines(decode(block, name, languages))


def split_lines(text: str) -> Iterator[str]:
    """Unlike `str.splitlines`, it is lazy and does not cut at form feeds or Unicode separators."""
    return (line[1] for line in _LINE.finditer(text))


def _is_wide(data: bytes) -> bool:
    """Whether it may be UTF-16, which almost any bytes can be read as."""
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or data.count(0) > len(data) / 10


def _code_pages(languages: Iterable[str]) -> list[str]:
    table = _languages_by_code_page()
    bases = set(map(base, languages))
    if not bases:  # Chinese and Korean pages accept almost any pair of bytes, so they have to be asked for
        return [_WESTERN, *(page for page, users in table.items() if not {"zh", "ko"}.intersection(users))]
    pages = [page for page, users in table.items() if bases.intersection(users)]
    # English fits any of the cp125x family, so it adds no rival to one of them.
    western = bases.difference(["en"], *table.values()) or not any(page.startswith("cp125") for page in pages)
    return [_WESTERN, *pages] if western else pages


@cache
def _languages_by_code_page() -> dict[str, list[str]]:
    return tomllib.loads((files("senmon.text") / "data" / "code_pages.toml").read_text(encoding="utf-8"))
