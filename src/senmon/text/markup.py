"""The one representation of text with inline codes: tags, placeholders and other spans that must not change."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Self


class Role(StrEnum):
    OPEN = "open"
    CLOSE = "close"
    WORD = "word"  # stands for content and moves with the grammar: a placeholder, an image, inline code
    MARK = "mark"  # has no meaning in the sentence and keeps its place: a line break, a bookmark
    BREAK = "break"  # a mark that no sentence runs across; only the pipeline makes these


@dataclass(frozen=True, slots=True)
class Code:
    """A span that is carried through translation untouched.

    `id` is unique in its segment, except that an OPEN and its CLOSE share one. A file format finds its own object
    again by it, and in a stored pair it links a source code to its target code. `raw` is the span as a user reads it.
    """

    id: int
    role: Role
    raw: str


@dataclass(frozen=True, slots=True)
class Markup:
    """Unescaped text and codes in reading order. Pairs are balanced and nest; a tag with no partner is a MARK."""

    parts: tuple[str | Code, ...] = ()

    @classmethod
    def of(cls, parts: Iterable[str | Code]) -> Self:
        """Join neighbouring strings and drop empty ones, so that equal content compares equal."""
        joined: list[str | Code] = []
        for is_text, run in groupby((part for part in parts if part), lambda part: isinstance(part, str)):
            pieces = list(run)
            joined.extend(["".join(map(str, pieces))] if is_text else pieces)
        return cls(tuple(joined))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a plain string, taking HTML, XML or BBCode tags in it as codes. `str()` gives the same string back."""
        if "<" not in text and "[/" not in text:
            return cls((text,) if text else ())
        return cls.of(_tags_as_codes(text))

    @property
    def codes(self) -> tuple[Code, ...]:
        return tuple(part for part in self.parts if isinstance(part, Code))

    @property
    def plain(self) -> str:
        """The text without its codes."""
        return "".join(part for part in self.parts if isinstance(part, str))

    def __str__(self) -> str:
        return "".join(part if isinstance(part, str) else part.raw for part in self.parts)


_NAME = r"[\w:.@-]++"
_VALUED = rf"""\s+{_NAME}\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+?(?=\s|/?>))"""
# Bare words may only follow an attribute with a value, or `<name of the file>` would pass for a tag.
_TAG = re.compile(rf"</?([A-Za-z][\w:.-]*+|\d++)(?:{_VALUED}(?:{_VALUED}|\s+{_NAME})*+)?\s*/?>")
# Brackets are common in prose, so only these names count, and only in a text that closes some tag.
_BBCODE = r"\[/?(b|i|u|s|url|img|code|codeblock|kbd|color|size|font|center|quote)(?:[= ][^\[\]\n]{1,300})?\]"
_TAG_OR_BBCODE = re.compile(f"{_TAG.pattern}|{_BBCODE}")
# These elements are one code, with all that is in them.
_CODE_TAGS = frozenset({"code", "codeblock", "img", "kbd", "samp", "pre", "script", "style"})
_UNTRANSLATED = re.compile(r"""\stranslate=["']?no\b|\sclass=["'][^"']{0,200}\bnotranslate\b""")
_LONGEST_CODE = 2000  # characters
_MARK_TAGS = frozenset({"br", "hr", "wbr", "p", "li", "div"})


def _tags_as_codes(text: str) -> list[str | Code]:
    parts: list[str | Code] = []
    unclosed: list[tuple[str, int]] = []  # name, index in parts
    position = 0
    for number, tag in enumerate((_TAG_OR_BBCODE if "[/" in text else _TAG).finditer(text), 1):
        if tag.start() < position:
            continue
        parts.append(text[position : tag.start()])
        position, closes, name = tag.end(), tag[0][1] == "/", (tag[1] or tag[2]).lower()
        if not closes and (name in _CODE_TAGS or _UNTRANSLATED.search(tag[0])):
            namesake = re.compile(rf"[<\[]/?{re.escape(name)}[ >\]]", re.IGNORECASE)
            end = namesake.search(text, position, position + _LONGEST_CODE)
            if end and end[0].lower() in (f"</{name}>", f"[/{name}]"):
                position = end.end()
                parts.append(Code(number, Role.WORD, text[tag.start() : position]))
                continue
        while closes and unclosed and unclosed[-1][0] != name:
            unclosed.pop()
        if closes and unclosed:
            index = unclosed.pop()[1]
            opener = parts[index]
            assert isinstance(opener, Code)
            parts[index] = Code(opener.id, Role.OPEN, opener.raw)
            parts.append(Code(opener.id, Role.CLOSE, tag[0]))
            continue
        if not closes and not tag[0].endswith("/>"):
            unclosed.append((name, len(parts)))
        parts.append(Code(number, Role.MARK if closes or name in _MARK_TAGS else Role.WORD, tag[0]))
    return [*parts, text[position:]]
