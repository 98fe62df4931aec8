"""What an output was made from, as hashes, so that a later update can tell a changed source from a reviewer's edit.

An update keeps the ledger beside the output, where it travels with it. Any other run leaves it in the cache folder.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from senmon.errors import InputError
from senmon.files import atomic_file, cache_folder

_VERSION = 1


def digest(content: str | bytes) -> str:
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:20]


class Entry(NamedTuple):
    """One segment of the source."""

    key: str
    source: str
    output: str  # of its translation as read back from the output; empty if it could not be found there
    edited: bool  # a person wrote that translation
    codes: Sequence[int] = ()  # their ids in the translation's order, which tells two links or pictures apart


@dataclass(frozen=True, slots=True)
class Ledger:
    language: str
    source: str
    output: str
    reviewed: bool = False  # the output already held people's work when it was written
    frame: str = ""  # of the output without its segments
    entries: tuple[Entry, ...] = ()

    @classmethod
    def of(cls, output: Path) -> Self | None:
        path = next((path for path in (_beside(output), _cached(output)) if path.is_file()), None)
        if path is None:
            return None
        try:
            header, *entries = map(json.loads, path.read_bytes().splitlines())
            if header.pop("version") != _VERSION:
                raise InputError(f"{path}: another version of senmon wrote this ledger. Use that version.")
            return cls(**header, entries=tuple(Entry(*entry) for entry in entries))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}: this ledger of {output.name} is damaged. Restore it, or delete it.") from error

    def finds_edits_in(self, data: bytes) -> bool:
        return self.reviewed or digest(data) != self.output

    def save(self, output: Path, *, beside: bool) -> None:
        if beside or _beside(output).exists():
            self._write(_beside(output))
            return
        with suppress(OSError):  # a read-only cache must not fail a job that asked for no update
            self._write(_cached(output))

    def _write(self, path: Path) -> None:
        header = {name: getattr(self, name) for name in self.__slots__ if name != "entries"}
        # A line for each segment, so that version control shows and merges changes well.
        lines = map(json.dumps, [{"version": _VERSION} | header, *self.entries])
        with atomic_file(path) as stream:
            stream.write("".join(f"{line}\n" for line in lines).encode())


def _beside(output: Path) -> Path:
    return output.with_name(f".{output.name}.senmon")


def _cached(output: Path) -> Path:
    return cache_folder() / "ledgers" / digest(os.fsencode(output.resolve()))
