"""How WordprocessingML and DrawingML spell the content of a paragraph."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache

import langcodes
from lxml import etree

from senmon.documents.office.paragraph import Format, Group, Inline, Item, Node, Text, has_text, is_properties
from senmon.documents.xml import SPACE, Element, local_name
from senmon.text.markup import Role

MAX_NESTING = 20  # of links, controls and the like in a paragraph; also Word's own limit for fields
_MAX_PROSE_FIELD_NESTING = 3

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "\u2011"}
_ELEMENTS = {"\t": "tab", "\n": "br", "\u2011": "noBreakHyphen"}
_DROPPED = frozenset({"lastRenderedPageBreak", "proofErr", "softHyphen"})  # true only of the old wording
_CONTAINERS = frozenset({"bdo", "customXml", "dir", "fldSimple", "hyperlink", "ins", "moveTo", "sdt", "smartTag"})
_WORDS = frozenset({"AlternateContent", "drawing", "oMath", "oMathPara", "object", "pgNum", "pict", "sym"})
_SEEN_MARKS = frozenset({"br", "endnoteReference", "footnoteReference", "ptab"})
# Fields that show prose. Any other shows data, such as a page number, a date or a merged name.
_PROSE_FIELDS = re.compile(
    r"\s*(?:DOCPROPERTY|FORMTEXT|HYPERLINK|INCLUDETEXT|QUOTE|REF|STYLEREF|SUBJECT|TITLE|TOC)\b", re.I
)
# The styles that Word, LibreOffice and pandoc give to program code. "Preformatted" is often prose.
_CODE_STYLES = re.compile(r"(?:Source|Inline|HTML)?Code(?:Block|Char)?|SourceText|VerbatimChar|HTMLKeyboard")
_AFTER_LANGUAGE = frozenset({"eastAsianLayout", "oMath", "rPrChange", "specVanish"})  # the schema fixes the order
_LANGUAGE_SLOTS = dict.fromkeys(["ja", "ko", "zh"], "eastAsia") | dict.fromkeys(["ar", "fa", "he", "ur"], "bidi")


@dataclass(slots=True)
class _Stretch:
    """Content in two views: as items, and as the nodes that would keep it just as it is."""

    items: list[Item] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)

    def add(self, items: list[Item], nodes: list[Node]) -> None:
        self.items += items
        self.nodes += nodes


class WordprocessingMl:
    """`skip` is told why any text of the paragraph is left untranslated."""

    def __init__(self, skip: Callable[[str], None], depth: int = 0) -> None:
        self._skip = skip
        self._depth = depth

    def read(self, paragraph: Element) -> list[Item]:
        if _has_code_style(paragraph.find("{*}pPr")):
            return []
        # A field runs from `begin` over its instruction to `separate`, and over its result to `end`.
        outside = _Stretch()
        fields: list[list[_Stretch]] = []
        for item, node in self._content(paragraph):
            step = _attribute(node.element, "fldCharType") if local_name(node.element) == "fldChar" else None
            if step == "begin" and len(fields) < MAX_NESTING:
                fields.append([_Stretch()])
            items, nodes = _field(fields.pop(), node, len(fields)) if step == "end" and fields else ([item], [node])
            (fields[-1][-1] if fields else outside).add(items, nodes)
            if step == "separate" and fields and len(fields[-1]) == 1:
                fields[-1].append(_Stretch())
        # One that goes on into the next paragraph, as a table of contents does, is left as unseen marks around text.
        for instruction, *result in fields:
            outside.items += Inline(Role.MARK, "", instruction.nodes), *(result[0].items if result else ())
        return outside.items

    def add_text(self, parent: Element, text: str, properties: Element | None, language: str) -> None:
        run = _child(parent, "r")
        run.append(_with_language(_child(run, "rPr") if properties is None else properties, language))
        for piece in filter(None, re.split("([\t\n\u2011])", text)):
            if piece in _ELEMENTS:
                _child(run, _ELEMENTS[piece])
            else:
                _child(run, "t", {SPACE: "preserve"}).text = piece

    def add_node(self, parent: Element, node: Node) -> None:
        if node.run:
            parent = _child(parent, "r")
            if node.run.properties is not None:
                parent.append(deepcopy(node.run.properties))
        parent.append(node.element)

    def _content(self, holder: Element) -> Iterator[tuple[Item, Node]]:
        for child in _content_of(holder):
            if local_name(child) != "r" or not child.tag.startswith(_namespace(holder)):
                yield (
                    self._container(child) if local_name(child) in _CONTAINERS else self._inline(Node(child)),
                    Node(child),
                )
                continue
            style = Format.of(child.find("{*}rPr"))
            for element in _content_of(child):
                node, text = Node(element, style), _text_of(element)
                if text and _has_code_style(style.properties):
                    yield Inline(Role.WORD, text, [node]), node
                else:
                    yield self._inline(node) if text is None else Text(text, style), node

    def _container(self, element: Element) -> Item:
        name = local_name(element)
        holder = element.find("{*}sdtContent") if name == "sdt" else element
        if name == "fldSimple" and not _PROSE_FIELDS.match(instruction := _attribute(element, "instr")):
            return _data_field(instruction, [Node(element)])
        if self._depth == MAX_NESTING:
            self._skip(f"links or controls are nested past the limit of {MAX_NESTING} levels")
        elif holder is not None and not is_bound(element):
            items = WordprocessingMl(self._skip, self._depth + 1).read(holder)
            if has_text(items):
                return Group(name, items, [Node(element)], [], holder)
        return Inline(Role.WORD, f"<{name}/>", [Node(element)])

    def _inline(self, node: Node) -> Inline:
        element, name = node.element, local_name(node.element)
        texts = element.iter("{*}delText", "{*}t") if not node.run else ()
        if not name.startswith("oMath") and any(text.text for text in texts):
            is_deleted = name in ("del", "moveFrom")
            self._skip("the text is marked as deleted" if is_deleted else f"the text is inside a {name} element")
        if name in _SEEN_MARKS:
            return Inline(Role.MARK, _label(name, _attribute(element, "id")), [node])
        if name in _WORDS and element.find(".//{*}anchor") is None:
            drawing = element.find(".//{*}docPr")
            shown = "".join(text.text or "" for text in element.iter("{*}t")) if drawing is None else drawing.get("id")
            return Inline(Role.WORD, _label(name, shown if name != "pict" else ""), [node])
        return Inline(Role.MARK, "", [node])


class DrawingMl:
    """The text of slides, charts and SmartArt. A link is part of a run's format here."""

    def read(self, paragraph: Element) -> list[Item]:
        items: list[Item] = []
        for child in _content_of(paragraph):
            name = local_name(child)
            if name in ("r", "br"):
                items.append(Text(child.findtext("{*}t", "\n" * (name == "br")), Format.of(child.find("{*}rPr"))))
            else:
                items.append(Inline(Role.WORD, _label(name, child.get("type", "")), [Node(child)]))
        return items

    def add_text(self, parent: Element, text: str, properties: Element | None, language: str) -> None:
        for piece in filter(None, re.split("(\n)", text)):
            run = _child(parent, "br" if piece == "\n" else "r")
            run.append(own := _child(run, "rPr") if properties is None else deepcopy(properties))
            own.set("lang", _with_region(language))
            own.attrib.pop("err", None)
            if piece != "\n":
                _child(run, "t").text = piece

    def add_node(self, parent: Element, node: Node) -> None:
        parent.append(node.element)


def is_bound(control: Element) -> bool:
    """Whether Word fills a content control from stored data, and would put the old text back on opening the file."""
    return control.find("{*}sdtPr/{*}dataBinding") is not None


def _has_code_style(properties: Element | None) -> bool:
    styles = () if properties is None else properties.iterchildren("{*}pStyle", "{*}rStyle")
    return any(_CODE_STYLES.fullmatch(_attribute(style, "val")) for style in styles)


def _field(stretches: list[_Stretch], end: Node, depth: int) -> tuple[list[Item], list[Node]]:
    head, result = (*stretches, _Stretch())[:2]
    instruction = "".join(node.element.text or "" for node in head.nodes if local_name(node.element) == "instrText")
    nodes = [*head.nodes, *result.nodes, end]
    if _PROSE_FIELDS.match(instruction) and has_text(result.items) and depth < _MAX_PROSE_FIELD_NESTING:
        return [Group(instruction.split()[0].lower(), result.items, head.nodes, [end])], nodes
    return [_data_field(instruction, nodes)], nodes


def _data_field(instruction: str, nodes: list[Node]) -> Inline:
    words = instruction.split()[:2]
    is_hidden = words[:1] in (["XE"], ["TC"], ["TA"])  # entries for an index
    return Inline(Role.MARK, "", nodes) if is_hidden else Inline(Role.WORD, f"{{{' '.join(words)}}}", nodes)


def _text_of(element: Element) -> str | None:
    name = local_name(element)
    if name == "t":
        return (element.text or "").replace("\n", " ")
    if name == "ruby":  # a reading aid for the old wording; only the words under it are kept
        return "".join(text.text or "" for text in element.iterfind("{*}rubyBase//{*}t"))
    is_line_break = _attribute(element, "type") in ("", "textWrapping") and not _attribute(element, "clear")
    return _CHARACTERS.get(name) if name != "br" or is_line_break else None


def _with_language(properties: Element, language: str) -> Element:
    namespace = _namespace(properties)
    mark = properties.find(f"{namespace}lang")
    if mark is None:
        later = (each for each in properties if local_name(each) in _AFTER_LANGUAGE or _namespace(each) != namespace)
        successor, mark = next(later, None), _child(properties, "lang")
        if successor is not None:
            successor.addprevious(mark)
    mark.set(namespace + _LANGUAGE_SLOTS.get(language.partition("-")[0], "val"), _with_region(language))
    return properties


@cache
def _with_region(language: str) -> str:
    """Office picks its dictionaries by language and region."""
    likely = langcodes.get(language).maximize()
    usual_script = langcodes.get(f"{likely.language}-{likely.territory}").maximize().script
    script = likely.script if likely.script != usual_script else None
    return "-".join(filter(None, [likely.language, script, likely.territory]))


def _content_of(holder: Element) -> Iterator[Element]:
    return (child for child in holder if not is_properties(child) and local_name(child) not in _DROPPED)


def _label(name: str, detail: str) -> str:
    return f"<{name} {detail}/>" if detail else f"<{name}/>"


def _namespace(element: Element) -> str:
    return str(element.tag).partition("}")[0] + "}"


def _attribute(element: Element, name: str) -> str:
    return str(element.get(_namespace(element) + name, "")) if local_name(element) else ""


def _child(parent: Element, name: str, attributes: dict[str, str] | None = None) -> Element:
    return etree.SubElement(parent, _namespace(parent) + name, attributes)
