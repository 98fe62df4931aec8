"""The inline elements of TMX and XLIFF as Markup, and back. The formats inherit them from each other."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import count

from senmon.documents import xml
from senmon.text.markup import Code, Markup, Role

MARK_TYPE = "x-mark"  # how an exported memory tells a MARK from a WORD

_WRAPPERS = frozenset({"g", "hi", "mrk", "pc"})
_SPAN_ENDS = {
    **dict.fromkeys(("bpt", "bx", "sc", "sm"), Role.OPEN),
    **dict.fromkeys(("ept", "ex", "ec", "em"), Role.CLOSE),
}
_ANNOTATIONS = frozenset({"mrk", "sm", "em"})
_BREAK_TYPES = frozenset({"lb", "pb", "cb", "xlf:lb", "xlf:pb", MARK_TYPE})
_NATIVE_TAG = re.compile(r"<(/?)([\w:.-]++)[^<>]*+(?<!/)>")
_INDENTED_BREAK = re.compile(r"(?<![ \t])[ \t]*+\n(?:\t|  )[ \t]*+")
_STAND_INS = {Role.OPEN: '<g id="{}">', Role.CLOSE: "</g>", Role.WORD: '<x id="{}"/>', Role.MARK: '<x id="{}"/>'}


@dataclass(slots=True, eq=False)
class _Tag:
    role: Role
    raw: str
    element: xml.Element | None = None  # None for a code that the file holds as text
    name: str = ""
    link: str | None = None  # what the file calls this code on both sides
    opener: "_Tag | None" = None  # of a CLOSE
    id: int = 0


class Inline:
    """The content of a <seg>, <source>, <target> or segment <mrk>, or of a string that may hold HTML tags.

    `data` is an XLIFF 2 unit's original data. `verbatim` is for files that senmon wrote: nothing is inferred.
    """

    def __init__(self, content: xml.Element | str, data: Mapping[str, str] = {}, *, verbatim: bool = False) -> None:
        self._data = data
        self._verbatim = verbatim
        self._may_be_indented = not isinstance(content, str) and _may_be_indented(content)
        self._parts: list[str | _Tag] = []
        if isinstance(content, str):
            self._read_text(content)
        else:
            self._read_content(content)
        self._tags = [part for part in self._parts if isinstance(part, _Tag)]
        for number, tag in enumerate(self._tags, 1):
            tag.id = int(tag.link) if verbatim and tag.link and tag.link.isdecimal() else number

    @property
    def markup(self) -> Markup:
        return self._as_markup(self._parts)

    def linked_to(self, source: "Inline") -> Markup:
        """This content as a translation: each code takes the id of its counterpart in `source`."""
        if self._verbatim or not self._tags:
            return self.markup
        ours = [tag for tag in self._tags if tag.role is not Role.CLOSE]
        theirs = [tag for tag in source._tags if tag.role is not Role.CLOSE]
        ours, theirs = _match(ours, theirs, lambda tag: tag.link and (tag.role, tag.link))
        ours, theirs = _match(ours, theirs, lambda tag: tag.raw and (tag.role, tag.raw))
        ours, theirs = _match(ours, theirs, lambda tag: not tag.link and (tag.role, tag.name))
        for tag, number in zip(ours, count(len(source._tags) + 1)):
            tag.id = number
        # A reviewer's comments and tracked changes are no part of the translation.
        remarks = {tag for tag in ours if tag.name in _ANNOTATIONS and tag.role is not Role.WORD}
        return self._as_markup([p for p in self._parts if isinstance(p, str) or (p.opener or p) not in remarks])

    def write(self, translation: Markup, target: xml.Element) -> None:
        """Make a translation of this content the content of `target`, with copies of the original elements."""
        tags = {((tag.opener or tag).id, tag.role): tag for tag in self._tags}
        target.text = None
        del target[:]
        parent, last = target, None
        pieces = [part if isinstance(part, str) else tags[part.id, part.role] for part in translation.parts]
        for piece in self._parts if translation == self.markup else pieces:
            if isinstance(piece, str) or piece.element is None:
                text = xml.FORBIDDEN.sub("\ufffd", piece if isinstance(piece, str) else piece.raw)
                if last is None:
                    parent.text = (parent.text or "") + text
                else:
                    last.tail = (last.tail or "") + text
            elif piece.name in _WRAPPERS and piece.role is Role.CLOSE:
                parent, last = parent.getparent(), parent
            else:
                last = deepcopy(piece.element)
                last.tail = None
                parent.append(last)
                if piece.name in _WRAPPERS and piece.role is Role.OPEN:
                    last.text = None
                    del last[:]
                    parent, last = last, None

    def _as_markup(self, parts: list[str | _Tag]) -> Markup:
        markup = Markup.of([part if isinstance(part, str) else self._code(part) for part in parts])
        return _unindented(markup) if self._may_be_indented else markup

    def _code(self, tag: _Tag) -> Code:
        number = (tag.opener or tag).id
        return Code(number, tag.role, tag.raw if tag.raw or self._verbatim else _STAND_INS[tag.role].format(number))

    def _read_text(self, text: str | None) -> None:
        if not text:
            return
        if self._verbatim:
            self._parts.append(text)
            return
        openers: dict[int, _Tag] = {}
        for part in Markup.parse(text).parts:
            if isinstance(part, str):
                self._parts.append(part)
            else:
                tag = _Tag(part.role, part.raw, opener=openers.get(part.id))
                openers[part.id] = tag
                self._parts.append(tag)

    def _read_content(self, element: xml.Element) -> None:
        """Two halves of a span are a pair only if they are siblings and cross no other pair. Others stay MARKs."""
        self._read_text(element.text)
        unclosed: list[tuple[Hashable, _Tag]] = []
        depth: dict[Hashable, int] = {}
        protected: set[str] = set()  # XLIFF 2 <sm translate="no"> markers that are still open
        for child in element:
            name = xml.local_name(child)
            if name in _WRAPPERS:
                self._read_wrapper(child, name)
            elif name:
                tag, end, span = self._read_code(child, name)
                self._parts.append(tag)
                if end is Role.OPEN:
                    unclosed.append((span, tag))
                    depth[span] = depth.get(span, 0) + 1
                while end is Role.CLOSE and depth.get(span) and not tag.opener:
                    inner, opener = unclosed.pop()
                    depth[inner] -= 1
                    if inner == span:
                        opener.role, tag.role, tag.opener = Role.OPEN, Role.CLOSE, opener
                if name == "sm" and child.get("translate") == "no":
                    protected.add(child.get("id"))
                elif name == "em":
                    protected.discard(child.get("startRef"))
            if protected and child.tail:
                self._parts.append(_Tag(Role.WORD, child.tail))
            else:
                self._read_text(child.tail)

    def _read_wrapper(self, element: xml.Element, name: str) -> None:
        get = element.get
        link = get("x") or get("id") or get("mid")
        if get("mtype") == "protected" or get("translate") == "no":
            self._parts.append(_Tag(Role.WORD, "".join(element.itertext()), element, name, link))
        elif get("mtype") == "x-sdl-deleted" or not (element.text or len(element)):
            self._parts.append(_Tag(Role.MARK, "", element, name, link))
        else:
            opener = _Tag(Role.OPEN, self._data.get(get("dataRefStart"), ""), element, name, link)
            self._parts.append(opener)
            self._read_content(element)
            self._parts.append(_Tag(Role.CLOSE, self._data.get(get("dataRefEnd"), ""), element, name, None, opener))

    def _read_code(self, element: xml.Element, name: str) -> tuple[_Tag, Role | None, Hashable]:
        """An element whose content is not text. If it is half of a span: which end, and what names the span."""
        get = element.get
        raw = "".join(element.itertext()) if len(element) else element.text
        raw = raw or self._data.get(get("dataRef")) or get("equiv-text") or get("disp") or get("equiv") or ""
        tag = _Tag(Role.MARK, raw, element, name, get("x") or get("id") or get("startRef"))
        if name in _SPAN_ENDS:
            return tag, _SPAN_ENDS[name], get("i") or get("rid") or get("startRef") or get("id")
        if name not in ("it", "cp") and _BREAK_TYPES.isdisjoint((get("type"), get("ctype"), get("subType"))):
            tag.role = Role.WORD
        if self._verbatim or name == "it":
            return tag, None, None
        if raw.isspace() or [code.role for code in Markup.parse(raw).codes] == [Role.MARK]:
            tag.role = Role.MARK
        if native := _NATIVE_TAG.fullmatch(raw):  # many tools give <b> and </b> a placeholder each
            return tag, Role.CLOSE if native[1] else Role.OPEN, ("native", native[2])
        return tag, None, None


def _may_be_indented(element: xml.Element) -> bool:
    """XLIFF lets a tool lay out its XML, unless xml:space says otherwise. TMX never does."""
    if xml.local_name(element) == "seg":
        return False
    settings = (each.get(xml.SPACE) for each in (element, *element.iterancestors()))
    return next(filter(None, settings), "") != "preserve"


def _unindented(markup: Markup) -> Markup:
    """With a space for each indented line break, which would cut a sentence in two. Those at the edges do no harm."""
    parts = list(markup.parts)
    for index, part in enumerate(parts):
        if isinstance(part, str) and "\n" in part:
            start = len(part) - len(part.lstrip()) if index == 0 else 0
            end = max(len(part.rstrip()), start) if index == len(parts) - 1 else len(part)
            parts[index] = part[:start] + _INDENTED_BREAK.sub(" ", part[start:end]) + part[end:]
    return Markup(tuple(parts))


def _match(ours: list[_Tag], theirs: list[_Tag], key: Callable[[_Tag], Hashable]) -> tuple[list[_Tag], list[_Tag]]:
    """Give our tags the ids of theirs that have the same key, in order, and return those left over on each side."""
    if not ours:
        return ours, theirs
    waiting: defaultdict[Hashable, deque[_Tag]] = defaultdict(deque)
    for tag in theirs:
        waiting[key(tag)].append(tag)
    left, taken = [], set()
    for tag in ours:
        if (wanted := key(tag)) and waiting[wanted]:
            taken.add(partner := waiting[wanted].popleft())
            tag.id = partner.id
        else:
            left.append(tag)
    return left, [tag for tag in theirs if tag not in taken]
