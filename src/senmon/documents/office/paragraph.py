"""A paragraph of formatted runs as Markup, and back. A dialect says how its XML spells runs."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import NamedTuple, Protocol

from senmon.documents.xml import FORBIDDEN, Element, local_name
from senmon.text.markup import Code, Markup, Role

# Proofing and editing state, which splits runs although they look the same.
_NOISE = frozenset({"altLang", "dirty", "err", "hint", "lang", "noProof", "smtClean", "smtId", "webHidden"})
_SHOWS_ON_SPACES = frozenset({"highlight", "hlinkClick", "shd", "strike", "u"})
_EMPHASIS = _SHOWS_ON_SPACES | {"b", "baseline", "i", "rStyle", "vertAlign"}
_SWITCHED_OFF = frozenset({"0", "false", "none", "noStrike", "baseline"})


@dataclass(frozen=True, slots=True)
class Format:
    """How a run looks. Two formats are equal if a reader cannot tell them apart."""

    traits: frozenset[tuple[str, str]]  # name and value
    properties: Element | None = field(compare=False)

    @classmethod
    def of(cls, properties: Element | None) -> "Format":
        if properties is None:
            return cls(frozenset(), None)
        traits = [(name, value) for name, value in properties.items() if name not in _NOISE]
        traits += [(local_name(child), _value(child)) for child in properties if local_name(child) not in _NOISE]
        return cls(frozenset(traits) - {("rFonts", ""), ("", "")}, properties)

    def has(self, names: frozenset[str]) -> int:
        return sum(name in names and value not in _SWITCHED_OFF for name, value in self.traits)


class Node(NamedTuple):
    """An element that is carried through unchanged."""

    element: Element
    run: Format | None = None  # set if the element must stand in a run


class Text(NamedTuple):
    text: str
    format: Format


class Inline(NamedTuple):
    """Anything that holds no text to translate."""

    role: Role
    raw: str  # empty for what a reader does not see, such as the ends of a bookmark
    nodes: list[Node]


class Group(NamedTuple):
    """Text inside something else: a link, a field, a tracked insertion."""

    name: str
    items: list["Item"]
    before: list[Node]
    after: list[Node]
    holder: Element | None = None  # the element that the items belong in, if they do not stand between the nodes


Item = Text | Inline | Group


class Dialect(Protocol):
    def read(self, paragraph: Element) -> list[Item]: ...

    def add_text(self, parent: Element, text: str, properties: Element | None, language: str) -> None:
        """Append runs. `properties` is theirs to keep and to mark with the language."""

    def add_node(self, parent: Element, node: Node) -> None: ...


class Paragraph:
    def __init__(self, element: Element, dialect: Dialect) -> None:
        self._element = element
        self._dialect = dialect
        self._ids = count(1)
        self._inlines: dict[int, Inline] = {}
        self._pairs: dict[int, tuple[Format, Group | None]] = {}
        items = dialect.read(element)
        solid = [index for index, item in enumerate(items) if not _is_mark(item)]
        first, last = (solid[0], solid[-1] + 1) if solid else (0, 0)
        self._head, self._tail = list(nodes_of(items[:first])), list(nodes_of(items[last:]))
        self._base = _base_format(items)
        self.source = Markup.of(self._parts(items[first:last], self._base))

    def write(self, translation: Markup, language: str) -> None:
        holders = [group.holder for _, group in self._pairs.values() if group and group.holder is not None]
        for holder in self._element, *holders:
            for child in [child for child in holder if not is_properties(child)]:
                holder.remove(child)
        # Unseen marks are the ends of ranges. They take their places in the source's order, so no end leads its start.
        unseen = deque(inline for inline in self._inlines.values() if not inline.raw)
        open_pairs = [(self._element, self._base)]
        self._place(self._element, self._head)
        for part in translation.parts:
            parent, style = open_pairs[-1]
            if isinstance(part, str):
                self._dialect.add_text(parent, FORBIDDEN.sub(" ", part), deepcopy(style.properties), language)
            elif part.role is Role.OPEN:
                style, group = self._pairs[part.id]
                self._place(parent, group.before if group else [])
                open_pairs.append((group.holder if group and group.holder is not None else parent, style))
            elif part.role is Role.CLOSE:
                open_pairs.pop()
                group = self._pairs[part.id][1]
                self._place(open_pairs[-1][0], group.after if group else [])
            else:
                self._place(parent, (self._inlines[part.id] if part.raw else unseen.popleft()).nodes)
        self._place(self._element, self._tail)
        self._element.extend(self._element.findall("{*}endParaRPr"))

    def _place(self, parent: Element, nodes: list[Node]) -> None:
        for node in nodes:
            self._dialect.add_node(parent, node)

    def _parts(self, items: list[Item], base: Format) -> Iterator[str | Code]:
        items = _with_unseen_marks_joined(items)
        for style, run in groupby(zip(_formats(items, base), items, strict=True), lambda pair: pair[0]):
            parts = (part for _, item in run for part in self._item_parts(item))
            yield from parts if style == base else self._pair(_difference(style, base), style, None, parts)

    def _item_parts(self, item: Item) -> Iterator[str | Code]:
        if isinstance(item, Text):
            yield item.text
        elif isinstance(item, Group):
            base = _base_format(item.items)
            yield from self._pair(item.name, base, item, self._parts(item.items, base))
        else:
            self._inlines[number := next(self._ids)] = item
            yield Code(number, item.role, item.raw)

    def _pair(self, name: str, style: Format, group: Group | None, inside: Iterable[str | Code]) -> list[str | Code]:
        self._pairs[number := next(self._ids)] = style, group
        closer = Code(number, Role.CLOSE, f"</{name.partition(' ')[0].partition('=')[0]}>")
        return [Code(number, Role.OPEN, f"<{name}>"), *inside, closer]


def is_properties(element: Element) -> bool:
    """Whether an element describes its parent, and so is no part of the parent's content."""
    return local_name(element).endswith("Pr") or local_name(element) == "fldData"


def has_text(items: Iterable[Item]) -> bool:
    return any(isinstance(item, Group) or (isinstance(item, Text) and item.text.strip()) for item in items)


def nodes_of(items: Iterable[Item]) -> Iterator[Node]:
    return (node for item in items if isinstance(item, Inline) for node in item.nodes)


def _is_mark(item: Item) -> bool:
    return isinstance(item, Inline) and item.role is Role.MARK


def _value(element: Element) -> str:
    """All that a property says, as a string. The id of a tracked change differs from run to run and says nothing."""
    ignored = _NOISE | {"id"} if local_name(element) == "rPrChange" else _NOISE
    values = [
        value if name == "val" else f"{name}:{value}"
        for key, value in sorted(element.items())
        if (name := key.rpartition("}")[2]) not in ignored
    ]
    return ",".join([*values, *(f"{local_name(child)}({_value(child)})" for child in element)])


def _base_format(items: Sequence[Item]) -> Format:
    """The commonest of the least emphasised formats. Bold stays a pair even where its words outnumber the rest."""
    letters: Counter[Format] = Counter()
    for item in items:
        if isinstance(item, Text):
            letters[item.format] += sum(map(str.isalnum, item.text))
    return max(
        letters, key=lambda style: (letters[style] > 0, -style.has(_EMPHASIS), letters[style]), default=Format.of(None)
    )


def _formats(items: list[Item], base: Format) -> list[Format]:
    """Each item's format. Spaces and codes join a pair that stands on both sides of them."""
    own = [base if isinstance(item, Group) else _visible_format(item) for item in items]
    formats: list[Format] = []
    previous, waiting = base, 0
    for style in own:
        if style is None:
            waiting += 1
            continue
        formats += [style if style == previous else base] * waiting + [style]
        previous, waiting = style, 0
    return formats + [base] * waiting


def _visible_format(item: Text | Inline) -> Format | None:
    return item.format if isinstance(item, Text) and (item.text.strip() or item.format.has(_SHOWS_ON_SPACES)) else None


def _with_unseen_marks_joined(items: list[Item]) -> list[Item]:
    """One code for marks that touch, so that no text can come between the start of a field and its instruction."""
    joined: list[Item] = []
    for unseen, run in groupby(items, lambda item: isinstance(item, Inline) and not item.raw):
        stretch = list(run)
        joined += [Inline(Role.MARK, "", list(nodes_of(stretch)))] if unseen else stretch
    return joined


def _difference(style: Format, base: Format) -> str:
    """A pair's name: what its format adds to the base, such as `b` or `i sz=28`."""
    added = sorted(trait for trait in style.traits - base.traits if not trait[0].endswith("Cs"))
    return " ".join(name if value in ("", "1", "true") else f"{name}={value}" for name, value in added) or "plain"
