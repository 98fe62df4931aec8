"""The one way from a user's bytes to text."""

import math
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from senmon.errors import InputError

_WESTERN = "cp1252"
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def decode(data: bytes, name: str, languages: Iterable[str] = ()) -> str:
    """The text of a file in UTF-8, UTF-16 or a Windows code page, without its byte-order mark.

    Name the normalised `languages` that the file holds: a short file says too little about its own code page.
    """
    from charset_normalizer import from_bytes

    encodings = ["utf_16_le", "utf_16_be", "utf_32"] if b"\0" in data else ["utf_8", *_code_pages(languages)]
    # No threshold, since symbols and code look like noise to the library. A file's own declaration is often stale.
    readings = from_bytes(data, cp_isolation=["utf_16", *encodings], threshold=math.inf, preemptive_behaviour=False)
    reading = next((each for each in readings if "utf_8" in each.could_be_from_charset), readings.best())
    # A stray control character occurs in real text; in binary data, one character in a few dozen is one.
    if reading is None or "\0" in (text := str(reading)) or len(_CONTROL.findall(text, 0, 10_000)) > 3 + len(text) / 50:
        raise InputError(f"{name} is not text in an encoding that senmon reads. Save it as UTF-8.")
    return text.removeprefix("\ufeff")


def _code_pages(languages: Iterable[str]) -> list[str]:
    table = _languages_by_code_page()
    bases = {tag.partition("-")[0] for tag in languages}
    if not bases:
        return [_WESTERN, *table]
    pages = [page for page, users in table.items() if bases.intersection(users)]
    # English fits any of the cp125x family, so it adds no rival to one of them.
    western = bases.difference(["en"], *table.values()) or not any(page.startswith("cp125") for page in pages)
    return [_WESTERN, *pages] if western else pages


@cache
def _languages_by_code_page() -> dict[str, list[str]]:
    return tomllib.loads((files("senmon.text") / "data" / "code_pages.toml").read_text(encoding="utf-8"))
