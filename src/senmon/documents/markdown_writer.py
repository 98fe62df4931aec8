"""Writing a translation as Markdown, so that its text stays text and its codes still work where they now stand."""

import re
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt

from senmon.documents.splicing import Piece, SplicedDocument, unwrapped
from senmon.text.markup import Role

MATH = r"\$\$[^$]++\$\$|\$(?!\s)[^$\n`]++(?<![\s\\])\$(?!\d)"

_URL = r"https?://[A-Za-z0-9_~!#$%&+,./:;=?@-]*[A-Za-z0-9/=#]"
_SPECIAL = re.compile(
    r"""[\\`\[\]<|] | &(?=\#?\w+;) | (?<!\ )[*~] | [*~](?!\ ) | (?<![^\W_])_ | _(?![^\W_])
    | \{(?=[{%\#.:]|\ [\#.]) | (?<![\w:]):(?=[a-z+][\w+-]*+:) | (?<!\S)\#(?=\#*+\s*+$)""",
    re.VERBOSE,
)
_SPECIAL_OR_URL = re.compile(rf"(?P<url>{_URL})|{_SPECIAL.pattern}", re.VERBOSE)
_BLOCK_START = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[>:]|!!!|\?\?\?|[-+=\#]++(?:\s|$)))")
_HTML_BLOCK_START = re.compile(r"<(?:[!?]|script|style)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class MarkdownWriter:
    """Writes the passages of one block, which lies between `start` and `end` in the document."""

    document: SplicedDocument
    parser: MarkdownIt
    env: dict[str, Any]
    start: int
    end: int
    kind: str  # paragraph, heading, underlined (a heading over dashes) or cell

    def write(self, parts: list[str | Piece]) -> str:
        parts = _spaces_outside_emphasis(parts)
        urls = set(re.findall(_URL, self.document.text[self.start : self.end]))
        written = self._spell(parts, urls, emphasis_as_html=False)
        if not any(map(_is_emphasis, parts)):
            return written
        # Whether an asterisk is emphasis depends on its neighbours: in `**「a」**b` it is not. Tags always are.
        safe = self._spell(parts, urls, emphasis_as_html=True)
        rendered = [self.parser.renderInline(text, self.env) for text in (written, safe)]
        return written if rendered[0] == rendered[1] else safe

    def write_description(self, ending: str, parts: list[str | Piece]) -> str:
        """An image's description, and the rest of the image."""
        return _escaped(unwrapped("".join(map(str, parts))), set()) + ending

    def _spell(self, parts: list[str | Piece], urls: set[str], *, emphasis_as_html: bool) -> str:
        output = [""]
        has_math = re.search(MATH, unwrapped("".join(part if isinstance(part, str) else part.text for part in parts)))
        starts_line, line_has_text = True, False
        for part, following in zip(parts, [*parts[1:], ""], strict=True):
            if isinstance(part, str):
                text = _escaped(unwrapped(part.lstrip(" \t\r\n") if starts_line else part), urls)
                if self.kind == "underlined":  # even an escaped bar makes a table of it
                    text = text.replace("\\|", "&#124;")
                if has_math:
                    text = text.replace("$", "\\$")
                if text[:1].isdecimal() and output[-1].endswith("$"):  # which would read as a price
                    text = "<wbr>" + text
                if starts_line and self.kind in ("paragraph", "underlined"):
                    text = _BLOCK_START.sub(r"\g<0>\\", text)
                if text.startswith("(") and output[-1].endswith("]"):
                    text = "\\" + text
                if text.endswith("!") and isinstance(following, Piece) and following.name == "[":
                    text = text[:-1] + "\\!"
                line_has_text = line_has_text or bool(text.strip())
            elif part.name == "hardbreak":
                if line_has_text and _has_content(following):
                    output.append(self.document.copy(part.start, part.end))
                    starts_line, line_has_text = True, False
                    continue
                text = "<br>"
            else:
                text = self._code(part, emphasis_as_html)
                merges = text[0] in "`$" and output[-1].endswith(text[0])
                if merges or (starts_line and _HTML_BLOCK_START.match(text)):
                    text = "<wbr>" + text
                line_has_text = line_has_text or not text.startswith("<")
            starts_line = starts_line and not text
            output.append(text)
        return "".join(output).rstrip(" ")

    def _code(self, piece: Piece, emphasis_as_html: bool) -> str:
        if emphasis_as_html and _is_emphasis(piece):
            return f"<{'/' * (piece.role is Role.CLOSE)}{piece.name[1:]}>"
        is_link_end = piece.name == "[" and piece.text.startswith("][")
        return piece.text if is_link_end else self.document.copy(piece.start, piece.end)


def _escaped(text: str, urls: set[str]) -> str:
    """A backslash inside an address would break its link, so the source's own addresses are left as they are."""

    def escape(found: re.Match[str]) -> str:
        if found["url"]:
            return found[0] if found[0] in urls else _SPECIAL.sub(r"\\\g<0>", found[0])
        return "\\" + found[0]

    return _SPECIAL_OR_URL.sub(escape, text)


def _is_emphasis(part: str | Piece) -> bool:
    return isinstance(part, Piece) and part.name.startswith("*") and part.role is not Role.MARK


def _has_content(part: str | Piece) -> bool:
    return bool(part.strip()) if isinstance(part, str) else part.name != "hardbreak"


def _spaces_outside_emphasis(parts: list[str | Piece]) -> list[str | Piece]:
    """`** a **` is no emphasis, but ` **a** ` is."""
    moved = list(parts)
    for index, part in enumerate(moved):
        if isinstance(part, str) or not _is_emphasis(part) or not 0 < index < len(moved) - 1:
            continue
        before, after = moved[index - 1], moved[index + 1]
        if isinstance(before, str) and isinstance(after, str):
            if part.role is Role.OPEN and after.startswith(" ") and after.strip():
                moved[index - 1], moved[index + 1] = before + " ", after.lstrip(" ")
            elif part.role is Role.CLOSE and before.endswith(" ") and before.strip():
                moved[index - 1], moved[index + 1] = before.rstrip(" "), " " + after
    return moved
