"""Markup as a plain string with its codes standing off, which is the form that offsets and patterns need."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

from senmon.text.markup import Code, Markup, Role
from senmon.text.words import Span

PLACE = "\ufffc"  # Unicode's object replacement character


class Anchor(NamedTuple):
    offset: int
    code: Code


@dataclass(frozen=True, slots=True)
class Flat:
    text: str  # with one PLACE for each WORD code
    words: tuple[Code, ...] = ()  # those codes, in order
    anchors: tuple[Anchor, ...] = ()  # all other codes, in order

    @classmethod
    def of(cls, markup: Markup) -> Self:
        pieces, words, anchors, offset = [], [], [], 0
        for part in markup.parts:
            if isinstance(part, Code) and part.role is not Role.WORD:
                anchors.append(Anchor(offset, part))
                continue
            if isinstance(part, Code):
                words.append(part)
            pieces.append(part if isinstance(part, str) else PLACE)
            offset += len(pieces[-1])
        return cls("".join(pieces), tuple(words), tuple(anchors))

    def markup(self) -> Markup:
        return Markup.of(self._parts())

    def _parts(self) -> Iterator[str | Code]:
        words, start = iter(self.words), 0
        for end, code in (*self.anchors, (len(self.text), None)):
            first, *rest = self.text[start:end].split(PLACE)
            yield first
            for piece in rest:
                yield next(words)
                yield piece
            yield code or ""
            start = end


def set_aside(markup: Markup, spans: Iterable[tuple[int, int, Role]]) -> Markup:
    """Turn spans of the flat text, which are in order and apart, into codes. Their ids are negative.

    An OPEN span must be followed by its CLOSE.
    """
    ids = count(min((code.id for code in markup.codes if code.id < 0), default=0) - 1, -1)
    waiting, offset, number = list(spans)[::-1], 0, 0
    parts: list[str | Code] = []
    for part in markup.parts:
        if isinstance(part, Code):
            parts.append(part)
            offset += part.role is Role.WORD
            continue
        done = 0
        while waiting and waiting[-1][0] < offset + len(part):
            start, end, role = waiting[-1]
            if (first := max(start - offset, done)) < (last := min(end - offset, len(part))):
                number = number if role is Role.CLOSE else next(ids)
                parts += [part[done:first], Code(number, role, part[first:last])]
                done = last
            if end > offset + len(part):  # a code stands in the middle of it
                break
            waiting.pop()
        parts.append(part[done:])
        offset += len(part)
    return Markup.of(parts)


def put_back(markup: Markup) -> Markup:
    """Turn the codes that `set_aside` made into text again."""
    return Markup.of(part.raw if isinstance(part, Code) and part.id < 0 else part for part in markup.parts)


class Rewrite:
    """A text with some spans replaced, and the way from its old offsets to its new ones."""

    def __init__(self, text: str, edits: Iterable[tuple[int, int, str]]) -> None:
        """`edits` are in order and apart."""
        pieces, done, length = [], 0, 0
        self._old: list[Span] = [(0, 0)]
        self.spans: list[Span] = []  # of the replacements
        for start, end, replacement in edits:
            pieces += [text[done:start], replacement]
            length += start - done + len(replacement)
            self._old.append((start, end))
            self.spans.append((length - len(replacement), length))
            done = end
        self.text = "".join([*pieces, text[done:]])

    def moved(self, span: Span) -> Span:
        """Where a span is now. One that touches a replacement takes in all of it."""
        return self._moved(span[0], is_end=False), self._moved(span[1], is_end=True)

    def _moved(self, offset: int, is_end: bool) -> int:
        index = max(bisect_right(self._old, offset - is_end, key=lambda span: span[0]) - 1, 0)
        (_, old_end), (start, end) = self._old[index], self.spans[index - 1] if index else (0, 0)
        return end + offset - old_end if offset >= old_end else end if is_end else start
