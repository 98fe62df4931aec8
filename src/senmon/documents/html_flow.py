"""Cutting a stream of HTML tags and text into passages. Markdown feeds its own inline pieces into the same stream."""

import html
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from html.entities import html5
from operator import itemgetter
from typing import NamedTuple

from senmon.documents import html_syntax as syntax
from senmon.documents.document import Skip
from senmon.documents.html_syntax import Attribute
from senmon.documents.splicing import Piece, SplicedDocument, Writer, paired, unwrapped
from senmon.text.markup import Role

_ENTITY = re.compile(r"&#?\w{1,32};")


class _Open(NamedTuple):
    name: str
    locked: bool


class Flow:
    """Follows the open elements as a browser would, and adds the text between block tags to a document."""

    def __init__(self, document: SplicedDocument, synonyms: Mapping[str, str] | None = None) -> None:
        """`synonyms` maps codes to the one spelling that a segment shows for them."""
        self._synonyms = synonyms or {}
        self.language_attributes: list[Attribute] = []
        self.write: Writer | None = None  # for passages that are not written as HTML
        self._document = document
        self._text = document.masked
        self._open = [_Open("", locked=False)]
        self._depths: defaultdict[str, list[int]] = defaultdict(list)  # where each name is in _open
        self._pieces: list[Piece] = []
        self._inner: list[tuple[str, Piece, Writer]] = []
        self._sealed: tuple[int, int] | None = None  # depth and start of a locked element inside a sentence

    @property
    def depth(self) -> int:
        return len(self._open)

    def scan(self, start: int, end: int) -> None:
        """Read a stretch of HTML."""
        position = start
        while token := syntax.TOKEN.search(self._text, position, end):
            position = token.end()
            if token["entity"] in html5:
                continue
            self._add_text(start, token.start())
            self.add_token(token)
            start = position
            if (name := (token["name"] or "").lower()) in syntax.RAW_TEXT and not (token["closes"] or token["empty"]):
                closer = re.compile(rf"</{name}[\s/>]", re.IGNORECASE).search(self._text, position, end)
                position = closer.start() if closer else end
                start = start if name == "title" else position
        self._add_text(start, end)

    def add_token(self, token: re.Match[str]) -> None:
        if not token["name"]:
            self.add(Piece(Role.WORD if token["entity"] or token["variable"] else Role.MARK, *token.span(), token[0]))
        elif token["closes"]:
            self._end_tag(token["name"].lower(), token)
        else:
            self._start_tag(token["name"].lower(), token)

    def add(self, piece: Piece) -> None:
        if not self._open[-1].locked:
            is_synonym = piece.role and piece.text in self._synonyms
            self._pieces.append(piece._replace(text=self._synonyms[piece.text]) if is_synonym else piece)

    def add_inside(self, code: str, piece: Piece, write: Writer) -> None:
        """Add text that lies inside a code, such as an image's description."""
        if not self._open[-1].locked:
            self._inner.append((code, piece, write))

    def flush(self) -> None:
        """End the passage."""
        if any(piece.role is None and piece.text.strip() for piece in self._pieces):
            for pieces in [self._pieces] if self.write else _links_apart(self._pieces):
                self._document.add(pieces, self.write or partial(self._write_text, pieces[0].start, pieces[-1].end))
            self._inner.sort(key=itemgetter(0))  # an order that stays when a translation moves the codes
        for _, piece, write in self._inner:
            self._document.add([piece], write, in_code=True)
        self._pieces, self._inner, self._sealed = [], [], None

    def close_to(self, depth: int) -> None:
        while len(self._open) > depth:
            self._depths[self._open.pop().name].pop()

    def _add_text(self, start: int, end: int) -> None:
        if start < end:
            self.add(Piece(None, start, end, html.unescape(self._text[start:end])))

    def _start_tag(self, name: str, tag: re.Match[str]) -> None:
        for ended, shields in syntax.IMPLIED_ENDS.get(name, ()):
            if (depth := self._innermost(ended)) and depth > self._innermost(shields):
                self._close(depth, tag.start())
        attributes = syntax.attributes_of(tag)
        was_locked = self._open[-1].locked
        locked = _is_locked(name, attributes, was_locked)
        is_empty = name in syntax.VOID or bool(tag["empty"])
        if name in syntax.BLOCKS or (was_locked and not locked):
            self.flush()
        if name == "text" and self._depths["svg"]:
            self._document.skipped.append(Skip(self._document.place(tag.start()), "the text is part of an SVG drawing"))
        raw = tag[0] if locked or not attributes else self._take_attributes(name, attributes, tag)
        if name not in syntax.BLOCKS:
            if is_empty:
                role = Role.MARK if name in syntax.SILENT else Role.WORD
                self.add(Piece(role, *tag.span(), "" if name == "wbr" else raw, name))
            elif not locked:
                self.add(Piece(Role.OPEN, *tag.span(), raw, name))
            elif not was_locked:
                self._sealed = len(self._open), tag.start()
        if not is_empty:
            self._depths[name].append(len(self._open))
            self._open.append(_Open(name, locked))

    def _end_tag(self, name: str, tag: re.Match[str]) -> None:
        depth = self._depths[name][-1] if self._depths[name] else None
        if depth is None:
            self.add(Piece(Role.MARK, *tag.span(), tag[0]))
        elif self._open[depth].locked:
            self._close(depth, tag.end())
        else:
            self._close(depth, tag.start())
            self.add(Piece(Role.CLOSE, *tag.span(), tag[0], name))
        if name in syntax.BLOCKS:
            self.flush()

    def _close(self, depth: int, end: int) -> None:
        """Close the element at this depth and all inside it. A locked one in a sentence becomes a single code."""
        if self._sealed and depth <= self._sealed[0]:
            name, start = self._open[self._sealed[0]].name, self._sealed[1]
            role, raw = (Role.MARK, "") if name in syntax.SILENT else (Role.WORD, self._text[start:end])
            self._pieces.append(Piece(role, start, end, raw, name))
            self._sealed = None
        elif not self._sealed and self._open[depth - 1].locked | self._open[depth].locked:
            self.flush()
        self.close_to(depth)

    def _innermost(self, names: frozenset[str]) -> int:
        return max((depths[-1] for name in names if (depths := self._depths[name])), default=0)

    def _take_attributes(self, name: str, attributes: dict[str, Attribute], tag: re.Match[str]) -> str:
        """Note what will change in a tag. Returns the tag without that, which reads the same in every language."""
        prose = list(syntax.prose_attributes(name, attributes))
        languages = [attributes[key] for key in ("lang", "xml:lang") if key in attributes]
        self.language_attributes += languages
        raw: list[str] = []
        position = tag.start()
        for attribute in sorted(prose + languages):
            raw += self._text[position : attribute.start - len(attribute.quote)], '"…"'
            position = attribute.end + len(attribute.quote)
        neutral = "".join([*raw, self._text[position : tag.end()]])
        for start, end, value, quote in prose:
            self._inner.append((neutral, Piece(None, start, end, value), partial(_write_attribute, quote)))
        return neutral

    def _write_text(self, start: int, end: int, parts: list[str | Piece]) -> str:
        """Escape what HTML requires, and spell other characters as the source did, such as &nbsp; and &copy;."""
        entities = ((html.unescape(entity), entity) for entity in _ENTITY.findall(self._text, start, end))
        spellings = {ord(character): entity for character, entity in entities if len(character) == 1}
        spellings |= {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;", ord(" "): " "}
        return self._document.spell(parts, lambda text: re.sub(r"\{(?=[{%])", "&#123;", text.translate(spellings)))


def _is_locked(name: str, attributes: dict[str, Attribute], inherited: bool) -> bool:
    switch = syntax.value_of(attributes, "translate") if "translate" in attributes else None
    if switch == "no" or "notranslate" in syntax.value_of(attributes, "class").split():
        return True
    return switch not in ("", "yes") and (inherited or name in syntax.NOT_PROSE)


def _links_apart(pieces: list[Piece]) -> list[list[Piece]]:
    """Each link by itself if no word stands between them, as in a menu; otherwise the passage whole."""
    groups: list[list[Piece]] = []
    depth = 0
    for piece in paired(pieces):
        if piece.role is Role.OPEN and piece.name == "a":
            if not depth:
                groups.append([])
            depth += 1
        if depth:
            groups[-1].append(piece)
        elif piece.role is None and any(map(str.isalnum, piece.text)):
            return [pieces]
        depth -= piece.role is Role.CLOSE and piece.name == "a"
    return groups if len(groups) > 1 else [pieces]


def _write_attribute(quote: str, parts: list[str | Piece]) -> str:
    value = html.escape(unwrapped("".join(map(str, parts))), quote=False).replace("|", "&#124;")  # for Markdown tables
    if quote == "'":
        return value.replace("'", "&#39;")
    value = value.replace('"', "&quot;")
    return value if quote else f'"{value}"'
