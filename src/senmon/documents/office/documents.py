"""Where Word and PowerPoint files keep their text."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from senmon.documents.document import Segment, Skip
from senmon.documents.office.dialects import DrawingMl, WordprocessingMl, is_bound
from senmon.documents.office.package import Package
from senmon.documents.office.paragraph import Paragraph
from senmon.documents.xml import FORBIDDEN, Element, local_name
from senmon.text.markup import Markup

Write = Callable[[Markup, str], None]

# The kinds of relationship that lead to text, in the order of reading, with the name that a user knows each by.
_TEXT_PARTS = {
    "header": "header",
    "footer": "footer",
    "footnotes": "footnotes",
    "endnotes": "endnotes",
    "chart": "chart",
    "chartEx": "chart",
    "chartUserShapes": "shapes",
    "diagramData": "SmartArt",
    "diagramDrawing": "SmartArt picture",
    "notesSlide": "notes",
    "comments": "comments",
    "slideLayout": "layout",
    "slideMaster": "master",
}
_REPEATED_KINDS = frozenset({"chart", "chartEx", "diagramData", "diagramDrawing", "footer", "header"})
_EMBEDDED_KINDS = frozenset({"aFChunk", "oleObject", "package"})
_SURROUNDINGS = {"tc": "in a table", "txbxContent": "in a text box"}
_PARAGRAPH_ID = "{http://schemas.microsoft.com/office/word/2010/wordml}paraId"


class _Slot(NamedTuple):
    part: str
    segment: int
    write: Write


class _OfficeDocument:
    languages: tuple[str | None, str | None] = (None, None)  # a proofing language is too often the template's

    def __init__(self, data: bytes, name: str) -> None:
        self.segments: list[Segment] = []
        self.skipped: list[Skip] = []
        self._package = Package(data, name)
        self._slots: list[_Slot] = []
        self._seen_parts: set[str] = set()
        self._first_with_text: dict[tuple[object, Markup], int] = {}

    def render(self, translations: Sequence[Markup], target: str) -> bytes:
        changed = [
            translation != segment.source and bool(translation.plain.strip())
            for segment, translation in zip(self.segments, translations, strict=True)
        ]
        slots = [slot for slot in self._slots if changed[slot.segment]]
        for slot in slots:
            slot.write(translations[slot.segment], target)
        return self._package.save({slot.part for slot in slots})

    def _read(self, part: str, label: str, kind: str) -> None:
        """Read a part, and then the parts that it leads to."""
        waiting = [(part, label, kind)]
        while waiting:
            part, label, kind = waiting.pop()
            if part not in self._seen_parts:
                self._seen_parts.add(part)
                self._read_paragraphs(part, label, kind)
                self._read_values(part, label, kind)
                waiting += reversed(list(self._linked_parts(part, label, kind)))

    def _linked_parts(self, part: str, label: str, kind: str) -> Iterator[tuple[str, str, str]]:
        links = sorted(self._package.relationships(part), key=lambda link: (len(link.part), link.part))
        if not kind.startswith("chart") and any(link.kind in _EMBEDDED_KINDS for link in links):
            self.skipped.append(Skip(label or "document", "an embedded file is not translated"))
        for wanted, name in _TEXT_PARTS.items() if kind != "slideMaster" else ():  # which lists even unused layouts
            for number, link in enumerate((link for link in links if link.kind == wanted), 1):
                yield link.part, _place(label, f"{name} {number}" if wanted in _REPEATED_KINDS else name), wanted

    def _read_paragraphs(self, part: str, label: str, kind: str) -> None:
        number = 0  # empty paragraphs are not counted
        for element in self._package.root(part).iter("{*}p"):
            ancestors = list(element.iterancestors())
            if kind in ("slideLayout", "slideMaster") and any(map(_is_prompt, ancestors)):
                continue
            if any(local_name(ancestor) == "sdt" and is_bound(ancestor) for ancestor in ancestors):
                continue
            names = [local_name(ancestor) for ancestor in ancestors]
            place = _place(
                label, f"paragraph {number + 1}", *[_SURROUNDINGS[n] for n in names if n in _SURROUNDINGS][:1]
            )
            dialect = WordprocessingMl(partial(self._skip, place)) if "wordprocessingml" in element.tag else DrawingMl()
            paragraph = Paragraph(element, dialect)
            key = f"{part}#{element.get(_PARAGRAPH_ID)}" if element.get(_PARAGRAPH_ID) else ""
            number += self._add(Segment(paragraph.source, place, key), element, part, kind, paragraph.write)

    def _read_values(self, part: str, label: str, kind: str) -> None:
        """Read the text that is not in paragraphs, and list what must stay."""
        root = self._package.root(part)
        # In the order of their ids, which stays when a translation moves a picture within its sentence.
        shapes = root.iter("{*}docPr" if "wordprocessingml" in root.tag else "{*}cNvPr")
        for shape in sorted(shapes, key=lambda shape: shape.get("id", "").zfill(10)):
            for attribute in "title", "descr":
                place = _place(label, f"alt text of {shape.get('name') or 'a picture'}")
                segment = Segment(Markup.of([shape.get(attribute, "")]), place, f"{part}#{attribute}{shape.get('id')}")
                self._add(segment, shape, part, kind, partial(_write_value, partial(shape.set, attribute)))
        for number, comment in enumerate(root.iterfind("{*}cm/{*}text"), 1):
            segment = Segment(Markup.of([comment.text or ""]), _place(label, f"comment {number}"))
            self._add(segment, comment, part, kind, partial(_write_value, partial(setattr, comment, "text")))
        for reason in dict.fromkeys(_reasons_to_stay(root)):
            self._skip(label or "document", reason)

    def _add(self, segment: Segment, element: Element, part: str, kind: str, write: Write) -> bool:
        """Returns whether the text is a new segment. A copy for older programs shares its original's translation."""
        if not segment.source.plain.strip():
            return False
        branch = next(element.iterancestors("{*}Choice", "{*}Fallback"), None)
        is_copy = kind == "diagramDrawing" or next(element.iterancestors("{*}Fallback"), None) is not None
        index = len(self.segments)
        if kind.startswith("diagram") or branch is not None:
            first = self._first_with_text.setdefault(("diagram" if branch is None else part, segment.source), index)
            index = first if is_copy else index
        self._slots.append(_Slot(part, index, write))
        if is_new := index == len(self.segments):
            self.segments.append(segment)
        return is_new

    def _skip(self, place: str, reason: str) -> None:
        if self.skipped[-1:] != [Skip(place, reason)]:
            self.skipped.append(Skip(place, reason))

    def _keep_unique_keys(self) -> None:
        uses = Counter(segment.key for segment in self.segments)
        self.segments = [each if uses[each.key] == 1 else replace(each, key="") for each in self.segments]


class WordDocument(_OfficeDocument):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(data, name)
        self._read(self._package.main_part("document"), "", "document")
        self._keep_unique_keys()


class Presentation(_OfficeDocument):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(data, name)
        main = self._package.main_part("presentation")
        slides = {link.id: link.part for link in self._package.relationships(main) if link.kind == "slide"}
        for number, entry in enumerate(self._package.root(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
            for link_id in (value for key, value in entry.items() if key.endswith("}id") and value in slides):
                self._read(slides[link_id], f"slide {number}", "slide")
        # PowerPoint renames a slide's part whenever the slide moves.
        self.segments = [replace(segment, key="") for segment in self.segments]


def _is_prompt(shape: Element) -> bool:
    """Whether a layout's shape only shows where a slide's own text will go."""
    placeholder = shape.find("{*}nvSpPr/{*}nvPr/{*}ph") if local_name(shape) == "sp" else None
    return placeholder is not None and placeholder.get("type") != "ftr"


def _reasons_to_stay(root: Element) -> Iterator[str]:
    for element in root.iter("{*}strCache", "{*}multiLvlStrCache", "{*}strLit", "{*}strDim", "{*}textpath", "{*}sdt"):
        name = local_name(element)
        if name == "textpath" and element.get("string"):
            yield f"WordArt or a watermark is not translated: {element.get('string')}"
        elif name == "sdt" and is_bound(element):
            if text := "".join(text.text or "" for text in element.iter("{*}t")).strip():
                yield f"Word fills a content control from the document's properties or data: {text[:60]}"
        elif name not in ("sdt", "textpath") and any(map(str.isalpha, "".join(element.itertext()))):
            yield "the names of series and categories come from the chart's workbook, which is not translated"


def _write_value(store: Callable[[str], None], translation: Markup, language: str) -> None:
    store(FORBIDDEN.sub(" ", translation.plain))


def _place(*steps: str) -> str:
    return ", ".join(filter(None, steps))
