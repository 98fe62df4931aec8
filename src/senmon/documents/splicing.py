"""What the text formats share: translations are spliced into the file's own string, so all else stays as it was."""

import codecs
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

import regex

from senmon.documents.document import Segment, Skip
from senmon.text.markup import Code, Markup, Role

LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3001-\u303f\uff01-\uff60]"

_BLANKS = " \t\r\n\f"
_LAYOUT = re.compile(f"[{_BLANKS}]{{2,}}|[\t\r\n\f]")
_UNSPACED_WRAP = regex.compile(rf"(?<={UNSPACED})[ \t]*+[\r\n][{_BLANKS}]*+(?={UNSPACED})")
_SIGNATURES = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE


class Piece(NamedTuple):
    """A stretch of the file: unescaped text, or a code."""

    role: Role | None  # None for text
    start: int
    end: int
    text: str  # for a code, what a user reads
    name: str = ""  # the format's word for a code; an OPEN pairs with a CLOSE of the same name
    firm: bool = False  # a pair that tags cannot cut across


# Turns a translation, in which each code is its piece of the file again, into the format's own spelling.
Writer = Callable[[list[str | Piece]], str]


@dataclass(frozen=True, slots=True)
class _Passage:
    start: int
    end: int
    source: Markup
    pieces: dict[Code, Piece]
    write: Writer
    in_code: bool


class SplicedDocument:
    """A format finds its passages and hands each to `add`, with the writer that escapes its translation."""

    keeps_spacing = False  # whether tabs and repeated spaces mean something to a reader

    def __init__(self, text: str, data: bytes) -> None:
        self.text = text
        self.masked = text  # what is read: a format may blank out syntax in it, if all offsets stay
        self.languages: tuple[str | None, str | None] = (None, None)
        self.segments: list[Segment] = []
        self.skipped: list[Skip] = []
        self.line_starts = [line.start() for line in LINE.finditer(text)]
        self._signature = codecs.BOM_UTF8 if data.startswith(_SIGNATURES) else b""
        self._passages: list[_Passage] = []
        self._edits_in_codes: list[tuple[int, int, str]] = []

    def place(self, offset: int) -> str:
        return f"line {bisect_right(self.line_starts, offset)}"

    def add(self, pieces: Iterable[Piece], write: Writer, *, key: str = "", in_code: bool = False) -> None:
        """Make a segment of the pieces, unless they hold no text. White space and marks at its edges stay outside.

        A passage `in_code`, such as an attribute's value, may lie inside a code of another passage.
        """
        kept = _trimmed(self.masked, paired(pieces))
        if not any(piece.role is None and piece.text.strip() for piece in kept):
            return
        source, codes = _as_markup(kept, str if self.keeps_spacing else unwrapped)
        self._passages.append(_Passage(kept[0].start, kept[-1].end, source, codes, write, in_code))
        self.segments.append(Segment(source, self.place(kept[0].start), key))

    def render(self, translations: Sequence[Markup], target: str) -> bytes:
        changed = [
            (passage, translation)
            for passage, translation in zip(self._passages, translations, strict=True)
            if translation != passage.source and translation.plain.strip()
        ]
        self._edits_in_codes = sorted([*self._declarations(target), *_edits(c for c in changed if c[0].in_code)])
        output: list[str] = []
        position = 0
        for start, end, text in sorted(_edits(change for change in changed if not change[0].in_code)):
            output += self.copy(position, start), text
            position = end
        return self._signature + "".join([*output, self.copy(position, len(self.text))]).encode()

    def copy(self, start: int, end: int) -> str:
        """A stretch of the file for the output, with the translations of whatever lies inside its codes."""
        edits = self._edits_in_codes
        output: list[str] = []
        first, last = (bisect_left(edits, offset, key=itemgetter(0)) for offset in (start, end))
        for edit_start, edit_end, text in edits[first:last]:
            output += self.text[start:edit_start], text
            start = edit_end
        return "".join([*output, self.text[start:end]])

    def spell(self, parts: Iterable[str | Piece], escape: Callable[[str], str]) -> str:
        """The parts on one line: text escaped, and codes as the file has them."""
        return "".join(
            escape(unwrapped(part)) if isinstance(part, str) else self.copy(part.start, part.end) for part in parts
        )

    def _declarations(self, target: str) -> Iterable[tuple[int, int, str]]:
        """Replacements for the places where the file states its own language or encoding."""
        return ()


def unwrapped(text: str) -> str:
    """The text on one line. A wrap is a space, except between characters of a script that has no spaces."""
    if not _LAYOUT.search(text):
        return text
    return _LAYOUT.sub(" ", text if text.isascii() else _UNSPACED_WRAP.sub("", text))


def paired(pieces: Iterable[Piece]) -> list[Piece]:
    """The pieces, with a MARK in place of each OPEN or CLOSE that has no partner or crosses another pair."""
    result = list(pieces)
    unclosed: list[int] = []
    by_name: defaultdict[str, list[int]] = defaultdict(list)
    firm = [-1]

    def take_innermost() -> int:
        index = unclosed.pop()
        by_name[result[index].name].pop()
        if index == firm[-1]:
            firm.pop()
        return index

    strays = []
    for index, piece in enumerate(result):
        if piece.role is Role.OPEN:
            unclosed.append(index)
            by_name[piece.name].append(index)
            if piece.firm:
                firm.append(index)
        elif piece.role is Role.CLOSE:
            partner = by_name[piece.name][-1] if by_name[piece.name] else None
            if partner is None or partner < firm[-1]:
                strays.append(index)
                continue
            strays.extend(iter(take_innermost, partner))
    for index in strays + unclosed:
        result[index] = result[index]._replace(role=Role.MARK)
    return result


def _trimmed(text: str, pieces: list[Piece]) -> list[Piece]:
    solid = [
        index
        for index, piece in enumerate(pieces)
        if piece.role is not Role.MARK and (piece.role or piece.text.strip(_BLANKS))
    ]
    if not solid:
        return []
    kept = pieces[solid[0] : solid[-1] + 1]
    if (first := kept[0]).role is None:
        start = first.end - len(text[first.start : first.end].lstrip(_BLANKS))
        kept[0] = first._replace(start=start, text=first.text.lstrip(_BLANKS))
    if (last := kept[-1]).role is None:
        end = last.start + len(text[last.start : last.end].rstrip(_BLANKS))
        kept[-1] = last._replace(end=end, text=last.text.rstrip(_BLANKS))
    return kept


def _as_markup(pieces: list[Piece], tidy: Callable[[str], str]) -> tuple[Markup, dict[Code, Piece]]:
    parts: list[str | Code] = []
    codes: dict[Code, Piece] = {}
    unclosed: list[int] = []
    count = 0
    for role, run in groupby(pieces, attrgetter("role")):
        if role is None:
            parts.append(tidy("".join(piece.text for piece in run)))
            continue
        for piece in run:
            count += role is not Role.CLOSE
            if role is Role.OPEN:
                unclosed.append(count)
            code = Code(unclosed.pop() if role is Role.CLOSE else count, role, piece.text)
            codes[code] = piece
            parts.append(code)
    return Markup.of(parts), codes


def _edits(changes: Iterable[tuple[_Passage, Markup]]) -> Iterable[tuple[int, int, str]]:
    for passage, translation in changes:
        parts = [part if isinstance(part, str) else passage.pieces[part] for part in translation.parts]
        yield passage.start, passage.end, passage.write(parts)
