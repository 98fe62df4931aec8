"""SubRip and WebVTT. Each speaker's turn in a cue is a segment, and its translation is wrapped again."""

import html
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial

import regex

from senmon.documents.document import Skip
from senmon.documents.splicing import LINE, UNSPACED, Piece, SplicedDocument, unwrapped
from senmon.errors import InputError
from senmon.text.decoding import decode
from senmon.text.markup import Role

Line = re.Match[str]

_LINE_LENGTH = 42  # the usual limit for a subtitle's line
_PAUSE_BONUS = 4  # how many characters of balance a break after punctuation is worth
_TIMING = re.compile(r"\s*-?\d[\d:,. ]*+\s*-+>\s*-?\d+:\d")
_CODES = r"(?:<[^<>]*+>|\{[^{}]*+\})"
_DASH = re.compile(r"\s*[-–—](?![-\d])[ \t]*")
_TURN = re.compile(rf"(?:\s|{_CODES})*?(?:<v[ .]|[-–—](?![-\d]))")
# Where a line may end: never before a dash, which would read as another speaker, or before closing punctuation.
# Hiragana mostly ends the word before it.
_BREAK = regex.compile(
    rf" (?![-–—?!:;»]|\Z)|(?<={UNSPACED})(?<![\p{{Ps}}])(?={UNSPACED})"
    r"(?![\p{Pe}\p{Po}ーァィゥェォッャュョ])(?:(?<=\p{P})|(?!\p{Hiragana}))"
)


class _Subtitles(SplicedDocument, ABC):
    _code: re.Pattern[str]  # with the groups `closes` and `name`

    def _add_cues(self, cues: list[tuple[str, list[Line]]]) -> None:
        """Take each cue's identifier, which may be empty or repeated, and its lines of text."""
        uses = Counter(identifier for identifier, _ in cues)
        for identifier, lines in cues:
            is_stable = identifier and not identifier.isdecimal() and uses[identifier] == 1  # editors renumber cues
            for number, turn in enumerate(_turns(lines), 1):
                key = f"{identifier}/{number}" if is_stable else ""
                self.add(self._pieces(turn[0].start(), turn[-1].end(1)), partial(self._write, turn), key=key)

    def _pieces(self, position: int, end: int) -> Iterator[Piece]:
        has_text = False
        for code in [*self._code.finditer(self.text, position, end), None]:
            stop = code.start() if code else end
            if not has_text and (dash := _DASH.match(self.text, position, stop)):
                yield Piece(Role.MARK, *dash.span(), dash[0])
                position, has_text = dash.end(), True
            has_text = has_text or bool(self.text[position:stop].strip())
            yield Piece(None, position, stop, self._unescape(self.text[position:stop]))
            if code:
                role = Role.MARK if not code["name"] else Role.CLOSE if code["closes"] else Role.OPEN
                yield Piece(role, *code.span(), code[0], (code["name"] or "").lower())
                position = code.end()

    def _write(self, turn: list[Line], parts: list[str | Piece]) -> str:
        parts = [unwrapped(part) if isinstance(part, str) else part for part in parts]
        length = sum(len(part) for part in parts if isinstance(part, str))
        outgrown = len(turn) == 1 and len(self._code.sub("", turn[0][1])) <= _LINE_LENGTH < length
        newline = "\r\n" if self.text.endswith("\r\n", 0, turn[0].start()) else self.text[turn[0].start() - 1]
        first, *rest = (self.spell(line, self._escape).strip(" ") for line in _wrapped(parts, len(turn) + outgrown))
        return first + "".join((" " if _TURN.match(line) else newline) + line for line in rest)

    @abstractmethod
    def _escape(self, text: str) -> str: ...

    @abstractmethod
    def _unescape(self, text: str) -> str: ...


class SubRip(_Subtitles):
    _code = re.compile(r"<(?P<closes>/?)(?P<name>[A-Za-z]++)[^<>\r\n]*+>|\{(?:\\|[A-Za-z]:)[^{}\r\n]*+\}|\\[Nnh]")

    def __init__(self, data: bytes, name: str, languages: Collection[str] = ()) -> None:
        super().__init__(decode(data, name, languages), data)
        # Real files drop numbers and blank lines, or put blank lines inside a cue, so only the times divide cues.
        preamble: list[Line] = []
        cues: list[tuple[str, list[Line]]] = []
        lines = preamble
        for line in LINE.finditer(self.text):
            if _TIMING.match(line[1]):
                if lines and lines[-1][1].strip("\ufeff \t").isdecimal():
                    lines.pop()
                cues.append(("", lines := []))
            elif line[1].strip("\x1a \t") or (lines and lines[-1][1].strip()):
                lines.append(line)
        if preamble and not cues:
            raise InputError(f"{name}: no subtitles found. A cue needs a line such as 00:00:01,000 --> 00:00:02,500.")
        if preamble:
            self.skipped.append(Skip(self.place(preamble[0].start()), "the text is not in a cue"))
        self._add_cues(cues)

    # SubRip has no escapes. An invisible word joiner keeps text from being read as a tag or as a time.
    def _escape(self, text: str) -> str:
        return re.sub(r"<(?=[/A-Za-z])|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|-(?=>)", "\\g<0>\u2060", text)

    def _unescape(self, text: str) -> str:
        return re.sub(r"(?<=[<{\\-])\u2060", "", text)


class WebVtt(_Subtitles):
    _code = re.compile(r"<(?:(?P<closes>/?)(?P<name>[A-Za-z]++)|(?=\d))[^<>]*+>|\{\\[^{}\r\n]*+\}")

    def __init__(self, data: bytes, name: str, languages: Collection[str] = ()) -> None:
        super().__init__(decode(data, name, languages), data)
        if not self.text.lstrip().startswith("WEBVTT"):
            raise InputError(
                f"{name}:1: a WebVTT file starts with WEBVTT. If this is SubRip, rename it to end in .srt."
            )
        cues: list[tuple[str, list[Line]]] = []
        identifier, in_cue = "", False
        for line in LINE.finditer(self.text):
            if _TIMING.match(line[1]):
                cues.append((identifier, []))
                identifier, in_cue = "", True
            elif not line[1]:
                identifier, in_cue = "", False
            elif in_cue:
                cues[-1][1].append(line)
            else:
                identifier = line[1].strip()
        self._add_cues(cues)

    def _escape(self, text: str) -> str:
        return html.escape(text, quote=False).replace("{\\", "&#123;\\")

    def _unescape(self, text: str) -> str:
        return html.unescape(text)

    def _declarations(self, target: str) -> Iterator[tuple[int, int, str]]:
        if header := re.match(r"\s*WEBVTT.*\n(?:\w+:.*\n)*?Language: *([\w-]+)", self.text):
            yield *header.span(1), target


def _turns(lines: list[Line]) -> list[list[Line]]:
    turns: list[list[Line]] = [[]]
    for line in lines:
        blank = not line[1].strip()
        if blank or _TURN.match(line[1]):
            turns.append([])
        if not blank:
            turns[-1].append(line)
    return [turn for turn in turns if turn]


def _wrapped(parts: list[str | Piece], count: int) -> list[list[str | Piece]]:
    """The parts in at most `count` lines of about equal length, none of them blank."""
    text = "".join(part for part in parts if isinstance(part, str))
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    places = [place.start() for place in _BREAK.finditer(text) if first < place.start() < last] if count > 1 else []
    cuts: list[int] = []
    for line in range(1, count if places else 0):
        ideal = len(text) * line / count
        after = bisect_left(places, ideal)
        nearby = places[max(after - 2, 0) : after + 2]
        cut = min(nearby, key=lambda place: abs(place - ideal) - _PAUSE_BONUS * (text[place - 1] in ",.!?;:、。！？"))
        if not cuts or text[cuts[-1] : cut].strip():
            cuts.append(cut)
    cuts.reverse()
    lines: list[list[str | Piece]] = [[]]
    offset = 0
    for part in parts:
        if isinstance(part, str):
            end = offset + len(part)
            while cuts and cuts[-1] < end:
                lines[-1].append(text[offset : cuts[-1]])
                lines.append([])
                offset = cuts.pop()
            part, offset = text[offset:end], end
        lines[-1].append(part)
    return lines
