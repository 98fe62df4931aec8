"""Reading any memory or glossary file, by its suffix, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, cast

from senmon import progress
from senmon.documents.document import Skip
from senmon.errors import InputError, LanguageError
from senmon.exchange import records, sentences, tables
from senmon.exchange.details import required
from senmon.exchange.entries import Entry, GlossaryRow, Languages, composed
from senmon.exchange.table_entries import as_pairs, as_terms
from senmon.glossary.conflicts import Conflict, Listing, find_conflicts
from senmon.glossary.terms import Term
from senmon.memory.pairs import Pair
from senmon.text.languages import normalise

MAX_UNPACKED_BYTES = 10_000_000_000
MAX_PACKING_RATIO = 500  # real memories shrink about ten times

Reader = Callable[[BinaryIO, str, Languages], Iterator[Entry]]


def _late(module: str, function: str = "read") -> Reader:
    """A reader that is imported when it is needed, since the XML library is slow to load."""
    return lambda *arguments: getattr(import_module(f"senmon.exchange.{module}"), function)(*arguments)


def _read_text(stream: BinaryIO, name: str, languages: Languages) -> Iterator[Entry]:
    """Example sentences, unless most lines have two columns, as Excel's "Unicode text" has."""
    lines = [line for line in stream.read(1 << 16).replace(b"\0", b"").splitlines() if line.strip()]
    stream.seek(0)
    if sum(b"\t" in line.strip() for line in lines) > len(lines) / 2:
        return MEMORIES[".tsv"](stream, name, languages)
    return sentences.read_examples(stream, name, sentences.source_language(languages.source, name))


MEMORIES: dict[str, Reader] = {
    ".tmx": _late("tmx"),
    ".tsv": lambda *file: as_pairs(tables.read_delimited(*file, tabs=True)),
    ".csv": lambda *file: as_pairs(tables.read_delimited(*file, tabs=False)),
    ".xlsx": lambda *file: as_pairs(tables.read_workbook(*file)),
    **dict.fromkeys([".xlf", ".xliff", ".sdlxliff", ".mxliff", ".mqxliff"], _late("bilingual", "read_xliff")),
    ".po": _late("bilingual", "read_po"),
    ".jsonl": records.read,
    ".txt": _read_text,
    **dict.fromkeys([".tbx", ".xml"], _late("tbx")),  # these hold nothing but terms, so they need no --glossary
}
GLOSSARIES: dict[str, Reader] = {
    **dict.fromkeys([".tbx", ".xml"], _late("tbx")),
    ".tsv": lambda *file: as_terms(tables.read_delimited(*file, tabs=True)),
    ".csv": lambda *file: as_terms(tables.read_delimited(*file, tabs=False)),
    ".xlsx": lambda *file: as_terms(tables.read_workbook(*file)),
    **dict.fromkeys(
        [".txt", ".tab", ".utf8"], lambda *file: as_terms(tables.read_delimited(*file, tabs=True), comments=True)
    ),
    ".jsonl": lambda *file: records.read(*file, glossary=True),
}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_entries(path: Path, languages: Languages, *, glossary: bool = False) -> Iterator[Entry]:
    readers = GLOSSARIES if glossary else MEMORIES
    with opened(path) as stream:
        if suffix_of(path) not in readers:
            remedy = "" if glossary else " For two files that translate each other line by line, use --aligned."
            kind = "glossaries" if glossary else "memories"
            raise InputError(f"{path}: unknown kind of file. senmon reads {kind} from {', '.join(readers)}.{remedy}")
        yield from map(composed, readers[suffix_of(path)](stream, str(path), languages))


def read_aligned(paths: tuple[Path, Path], languages: Languages) -> Iterator[Entry]:
    with opened(paths[0]) as first, opened(paths[1]) as second:
        names = str(paths[0]), str(paths[1])
        yield from map(composed, sentences.read_aligned((first, second), names, required(languages, names[0])))


def read_pairs(path: Path, source: str | None, target: str | None, skipped: list[Skip] | None = None) -> Iterator[Pair]:
    """The pairs of any memory file, turned to the given languages. What the file skips is added to `skipped`."""
    languages = languages_of(source, target)
    for entry in read_entries(path, languages):
        if isinstance(entry, Skip) and skipped is not None:
            skipped.append(entry)
        elif isinstance(entry, Pair):
            if languages.accept(entry.source_language, entry.target_language):
                yield replace(entry, origin=path.name)
            elif languages.accept(entry.target_language, entry.source_language):
                yield replace(entry.reversed(), origin=path.name)


def read_terms(
    path: Path, source: str, target: str, skipped: list[Skip] | None = None, conflicts: list[Conflict] | None = None
) -> list[Term]:
    """The terms of any glossary file, turned to the given languages. `skipped` and `conflicts` are added to."""
    languages, name, listings = languages_of(source, target), str(path), []
    accept = cache(languages.accept)
    for entry in read_entries(path, languages, glossary=True):
        if isinstance(entry, Skip) and skipped is not None:
            skipped.append(entry)
        elif isinstance(entry, GlossaryRow):
            if accept(entry.source_language, entry.target_language):
                listings.append(Listing(entry.term, name, entry.place, entry.is_concept))
            elif accept(entry.target_language, entry.source_language) and (turned := entry.term.reversed()):
                listings.append(Listing(turned, name, entry.place, entry.is_concept))
    if not listings:
        raise InputError(f"{path} holds no terms from {source} to {target}. Check the file, --from and --to.")
    if conflicts is not None:
        conflicts += find_conflicts(listings)
    return [listing.term for listing in listings]


def languages_of(source: str | None, target: str | None) -> Languages:
    languages = Languages(*(normalise(code) if code else None for code in (source, target)))
    if languages.source and languages.source == languages.target:
        raise LanguageError(f"--from and --to are both {languages.source}. Name two different languages.")
    return languages


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The content of a file, unpacked if it is gzipped, with progress shown as it is read."""
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the name and the folder.")
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name the files to read, as in {path / '*.tmx'}.")
    with path.open("rb") as file, progress.task(f"Reading {path.name}", path.stat().st_size) as advance:
        yield cast(BinaryIO, io.BufferedReader(_Unpacked(file, str(path), advance), 1 << 18))


class _Unpacked(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, name: str, advance: progress.Advance) -> None:
        self._file, self._name, self._advance = file, name, advance
        self._content = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        self._reported = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._content.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._content.readinto(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self._name} cannot be unpacked ({error}). Copy or pack it again.") from None
        packed = self._file.tell()
        if self._content.tell() > min(MAX_UNPACKED_BYTES, MAX_PACKING_RATIO * max(packed, 100_000)):
            raise InputError(
                f"{self._name} unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB or {MAX_PACKING_RATIO} times "
                "its size. If it is a real memory, unpack it and split it."
            )
        self._advance(packed - self._reported)
        self._reported = packed
        return count
