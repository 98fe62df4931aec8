"""Markup as a string and a JSON list of where its codes lie, for formats that have no tags of their own."""

from collections.abc import Sequence
from typing import Any

from senmon.text.markup import Code, Markup, Role


def spans_of(segment: Markup) -> list[list[int | str]]:
    """[start, end, id, role] for each code, as offsets into `str(segment)`."""
    spans: list[list[int | str]] = []
    end = 0
    for part in segment.parts:
        start, end = end, end + len(part if isinstance(part, str) else part.raw)
        if isinstance(part, Code):
            spans.append([start, end, part.id, part.role.value])
    return spans


def with_spans(text: str, spans: Sequence[Sequence[Any]]) -> Markup:
    """The inverse of `spans_of`. Spans that do not fit the text raise ValueError or TypeError."""
    if not spans:
        return Markup((text,))
    parts: list[str | Code] = []
    position = 0
    for start, end, number, role in spans:
        if not position <= start <= end <= len(text):
            raise ValueError("a code lies outside the text")
        parts += text[position:start], Code(int(number), Role(role), text[start:end])
        position = end
    return Markup.of([*parts, text[position:]])
