"""TMX translation memories: versions 1.1 to 1.4 are read, and 1.4 is written."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from importlib.metadata import version
from typing import BinaryIO

from senmon.documents import xml
from senmon.documents.bitext import stated
from senmon.documents.document import Skip
from senmon.documents.xml_codes import MARK_TYPE, Inline
from senmon.errors import InputError
from senmon.exchange.entries import Entry, Languages
from senmon.exchange.sides import Sides
from senmon.exchange.xml_text import FORBIDDEN_REASON, TOOL, escape, unescape
from senmon.memory.pairs import Pair
from senmon.text.markup import Markup, Role

# A key or hash (Trados, memoQ, OmegaT), or else the neighbouring segments (OmegaT, memoQ).
_KEY_PROPERTIES = ("x-context", "id")
_NEIGHBOUR_PROPERTIES = (("prev", "next"), ("x-context-pre", "x-context-post"))
_NO_TRADOS_CONTEXT = "0, 0"
_CODE_ELEMENTS = {
    Role.OPEN: '<bpt i="{0}" x="{0}">{1}</bpt>',
    Role.CLOSE: '<ept i="{0}">{1}</ept>',
    Role.WORD: '<ph x="{0}">{1}</ph>',
    Role.MARK: f'<ph x="{{0}}" type="{MARK_TYPE}">{{1}}</ph>',
}


def read(stream: BinaryIO, name: str, languages: Languages) -> Iterator[Entry]:
    reader = _UnitReader(Sides(languages, name))
    number = 0
    for element in xml.stream(stream, name, "header", "tu"):
        kind = xml.local_name(element)
        if kind == "tu":
            number += 1
            for result in reader.read(element):
                yield Skip(f"unit {number}, line {element.sourceline}", result) if isinstance(result, str) else result
        elif kind == "header":
            reader.original, reader.is_ours = stated(element.get("srclang")), element.get("creationtool") == TOOL
        elif kind != "tmx":
            raise InputError(f"{name} is not TMX: its root element is <{kind}>, not <tmx>.")
    reader.sides.check_found()


def write(pairs: Iterable[Pair], stream: BinaryIO) -> None:
    stream.write(
        '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
        f'<header creationtool="{TOOL}" creationtoolversion="{version("senmon")}" o-tmf="{TOOL}" segtype="sentence" '
        'adminlang="en" srclang="*all*" datatype="unknown"/>\n<body>\n'.encode()
    )
    for pair in pairs:
        date = re.sub(r"[-:]", "", _iso_date(pair.date))
        # TMX dates are whole seconds, so any other precision needs a property.
        exact_date = "" if _iso_date(date) == pair.date else pair.date
        properties = {"x-context": pair.context, "x-origin": pair.origin, "x-date": exact_date}
        lines = [
            f'<tu srclang="{pair.source_language}"' + (f' changedate="{date}">' if date else ">"),
            *(f'  <prop type="{kind}">{escape(value)}</prop>' for kind, value in properties.items() if value),
            f'  <tuv xml:lang="{pair.source_language}"><seg>{_content(pair.source)}</seg></tuv>',
            f'  <tuv xml:lang="{pair.target_language}"><seg>{_content(pair.target)}</seg></tuv>',
            "</tu>\n",
        ]
        stream.write("\n".join(lines).encode())
    stream.write(b"</body>\n</tmx>\n")


class _UnitReader:
    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        self.original: str | None = None
        self.is_ours = False

    def read(self, unit: xml.Element) -> list[Pair | str]:
        """The unit's pairs, or the reasons why it has none. A language may occur twice, with alternatives."""
        variants: dict[str, list[xml.Element]] = {}
        properties: dict[str, str] = {}
        for child in unit:
            tag = child.tag
            if tag.endswith("tuv"):
                if language := stated(child.get(xml.LANG) or child.get("lang")):
                    variants.setdefault(language, []).append(child)
            elif tag.endswith("prop"):
                properties.setdefault(child.get("type", "").lower(), child.text or "")
        chosen = self.sides.among(tuple(variants), stated(unit.get("srclang")) or self.original)
        source_language, target_language = self.sides.labels(*chosen)
        if not (chosen[0] and source_language):
            return [f"no text in {source_language or 'the source language'}"]
        if not (chosen[1] and target_language):
            return [f"no text in {target_language or 'another language'}"]
        sources, targets = variants[chosen[0]], variants[chosen[1]]
        if len(sources) > 1:
            return [f"several texts in {source_language}, so the pairs are unclear"]
        return [self._pair(unit, sources[0], each, properties, source_language, target_language) for each in targets]

    def _pair(
        self,
        unit: xml.Element,
        first: xml.Element,
        second: xml.Element,
        properties: dict[str, str],
        source_language: str,
        target_language: str,
    ) -> Pair | str:
        source, target = self._markups(_segment(first, properties), _segment(second, {}))
        if xml.FORBIDDEN_MARK in f"{source}{target}":
            return FORBIDDEN_REASON
        date = _iso_date(
            second.get("changedate") or unit.get("changedate") or second.get("creationdate") or unit.get("creationdate")
        )
        if self.is_ours:
            context, origin = (unescape(properties.get(kind, "")) for kind in ("x-context", "x-origin"))
            source, target, date = _unescaped(source), _unescaped(target), properties.get("x-date", date)
        else:
            context, origin = _context(properties) if properties else "", ""
            if not (source.plain.strip() and target.plain.strip()):
                return f"no text in {target_language if source.plain.strip() else source_language}"
        if not (source.parts and target.parts):
            return "an empty segment"
        return Pair(source, target, source_language, target_language, context, date, origin)

    def _markups(self, source: xml.Element | None, target: xml.Element | None) -> tuple[Markup, Markup]:
        if source is None or target is None:
            return Markup.parse("" if source is None else "".join(source.itertext())), Markup()
        first, second = source.text, target.text
        if first and second and not (len(source) or len(target) or "<" in first or "<" in second):
            return Markup((first,)), Markup((second,))  # the usual unit
        content = Inline(source, verbatim=self.is_ours)
        return content.markup, Inline(target, verbatim=self.is_ours).linked_to(content)


def _segment(variant: xml.Element, properties: dict[str, str]) -> xml.Element | None:
    """The variant's <seg>. Its own properties, where memoQ puts the context, are added to `properties`."""
    for child in variant:
        if (tag := child.tag).endswith("seg"):
            return child
        if tag.endswith("prop"):
            properties.setdefault(child.get("type", "").lower(), child.text or "")
    return None


def _context(properties: dict[str, str]) -> str:
    for kind in _KEY_PROPERTIES:
        if (key := properties.get(kind)) and key != _NO_TRADOS_CONTEXT:
            return key
    for before, after in _NEIGHBOUR_PROPERTIES:
        if before in properties or after in properties:
            return f"{properties.get(before, '')} … {properties.get(after, '')}"
    return ""


@lru_cache(maxsize=1024)
def _iso_date(stamp: str | None) -> str:
    try:
        moment = datetime.fromisoformat(stamp or "")
        return (moment.astimezone(UTC) if moment.utcoffset() else moment).isoformat()[:19] + "Z"
    except (ValueError, OverflowError):
        return ""


def _content(segment: Markup) -> str:
    return "".join(
        escape(part) if isinstance(part, str) else _CODE_ELEMENTS[part.role].format(part.id, escape(part.raw))
        for part in segment.parts
    )


def _unescaped(segment: Markup) -> Markup:
    if "_x" not in str(segment):
        return segment
    return Markup.of(
        unescape(part) if isinstance(part, str) else replace(part, raw=unescape(part.raw)) for part in segment.parts
    )
