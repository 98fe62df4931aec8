"""Plain text with one sentence a line: examples of a domain, or two files that translate each other."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import BinaryIO

from senmon.documents.document import Skip
from senmon.errors import InputError, LanguageError
from senmon.exchange.entries import Entry
from senmon.memory.exact import parse_pair
from senmon.memory.pairs import Example, Pair
from senmon.text.decoding import read_lines
from senmon.text.languages import normalise


def source_language(tag: object, name: str) -> str:
    if not tag:
        raise LanguageError(f"{name} does not say which language it is in. Give --from.")
    return normalise(str(tag))


def read_examples(stream: BinaryIO, name: str, language: str) -> Iterator[Example]:
    return (Example(text, language) for line in read_lines(stream, name, [language]) if (text := line.strip()))


def read_aligned(
    streams: tuple[BinaryIO, BinaryIO], names: tuple[str, str], languages: tuple[str, str]
) -> Iterator[Entry]:
    sides = (read_lines(stream, name, [tag]) for stream, name, tag in zip(streams, names, languages, strict=True))
    for number, (source, target) in enumerate(zip_longest(*sides), 1):
        texts = (source or "").strip(), (target or "").strip()
        if all(texts):
            yield Pair(*parse_pair(*texts), *languages)
        elif any(texts) and None in (source, target):
            shorter, longer = names if source is None else reversed(names)
            raise InputError(
                f"{shorter} has ended, but {longer} goes on at line {number}. Aligned files need the same lines."
            )
        elif any(texts):
            yield Skip(f"line {number}", f"the {'target' if texts[0] else 'source'} is empty")
