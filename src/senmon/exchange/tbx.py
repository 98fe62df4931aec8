"""TBX termbases: the 2008 edition and version 3 in both styles are read, and the 2008 edition is written."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import BinaryIO

from senmon.documents import xml
from senmon.documents.bitext import stated
from senmon.documents.document import Skip
from senmon.errors import InputError
from senmon.exchange import multiterm
from senmon.exchange.concepts import Concept, Fields, Name, rows_of, status_of, text_of
from senmon.exchange.entries import Entry, GlossaryRow, Languages
from senmon.exchange.sides import Sides
from senmon.exchange.xml_text import TOOL, escape, unescape
from senmon.glossary.terms import Status, Term

_ROOTS = ("martif", "tbx", multiterm.ROOT)
_ENTRIES = ("termEntry", "conceptEntry", multiterm.ENTRY)
_LANGUAGE_SECTIONS = ("langSet", "langSec")
_TERM_SECTIONS = ("tig", "ntig", "termSec")
_USAGE = '<termNote type="administrativeStatus">{}Term-admn-sts</termNote>'
_STATUS_NOTES = {
    Status.REQUIRED: _USAGE.format("admitted"),
    Status.PREFERRED: _USAGE.format("admitted") + '<termNote type="processStatus">provisionallyProcessed</termNote>',
    Status.BANNED: _USAGE.format("deprecated"),
}
_HEAD = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX" xml:lang="en">
<martifHeader>
  <fileDesc><sourceDesc><p>Exported by {TOOL}</p></sourceDesc></fileDesc>
  <encodingDesc><p type="XCSURI">TBXXCSV02.xcs</p></encodingDesc>
</martifHeader>
<text><body>
"""


def read(stream: BinaryIO, name: str, languages: Languages) -> Iterator[Entry]:
    """MultiTerm XML is read too, and told apart by its elements."""
    sides, has_rows = Sides(languages, name), False
    for entry in _entries(stream, name, sides):
        has_rows |= isinstance(entry, GlossaryRow)
        yield entry
    if not has_rows:  # a list of untranslatable or banned terms needs only one language
        sides.check_found()


def write(rows: Iterable[GlossaryRow], stream: BinaryIO) -> None:
    """Neighbouring rows with one source term become one concept."""
    stream.write(_HEAD.encode())
    concepts = groupby(rows, lambda row: (row.term.source, row.term.origin, row.source_language, row.target_language))
    for number, ((source, origin, source_language, target_language), group) in enumerate(concepts, 1):
        lines = [
            f'<termEntry id="c{number}">',
            # TBX has no direction, and a row with no source term would have no source language.
            f'  <admin type="applicationSubset">{TOOL} {source_language} {target_language}</admin>',
            f'  <admin type="source">{escape(origin)}</admin>',
        ]
        if source:
            lines.append(f'  <langSet xml:lang="{source_language}"><tig><term>{escape(source)}</term></tig></langSet>')
        lines.append(f'  <langSet xml:lang="{target_language}">')
        for index, row in enumerate(group):
            leads = index == 0 and row.term.status is Status.REQUIRED
            status = _USAGE.format("preferred") if leads else _STATUS_NOTES[row.term.status]
            note = f"<note>{escape(row.term.note)}</note>" if row.term.note else ""
            lines.append(f"    <tig><term>{escape(row.term.target)}</term>{status}{note}</tig>")
        stream.write("\n".join([*lines, "  </langSet>", "</termEntry>\n"]).encode())
    stream.write(b"</body></text>\n</martif>\n")


def _entries(stream: BinaryIO, name: str, sides: Sides) -> Iterator[Entry]:
    original = None
    for number, entry in enumerate(xml.stream(stream, name, *_ENTRIES), 1):
        kind, place = xml.local_name(entry), f"entry {number}, line {entry.sourceline}"
        if kind not in _ENTRIES:
            if kind.lower() not in _ROOTS:
                raise InputError(f"{name} is neither TBX nor MultiTerm XML: its root element is <{kind}>.")
            if number == 1 and next(entry.iter("{*}term"), None) is not None:
                raise InputError(f"{name}: its terms are not inside any of {', '.join(_ENTRIES)}. Export it as TBX.")
        elif direction := _own_direction(entry):
            yield from _own_rows(entry, direction, sides, place)
        else:
            concept = multiterm.concept_of(entry) if kind == multiterm.ENTRY else _concept_of(entry)
            if not original and concept.names:  # the root's language is that of the notes, and may have no terms
                main = stated(entry.getroottree().getroot().get(xml.LANG))
                original = sides.among(tuple(concept.names), main)[0] or next(iter(concept.names))
            yield from rows_of(concept, sides, original, place)


def _concept_of(entry: xml.Element, *, verbatim: bool = False) -> Concept:
    names: dict[str, list[Name]] = {}
    sections, concept_fields = _split(entry, _LANGUAGE_SECTIONS)
    for section in sections:
        if language := stated(section.get(xml.LANG) or section.get("lang")):
            groups, shared = _split(section, _TERM_SECTIONS)
            names.setdefault(language, []).extend(
                Name(unescape(term.text or "") if verbatim else text_of(term), Fields.of([group, *shared]))
                for group in groups
                for term in group.iter("{*}term")
            )
    return Concept(names, Fields.of(concept_fields))


def _split(element: xml.Element, tags: tuple[str, ...]) -> tuple[list[xml.Element], list[xml.Element]]:
    """The children with one of these names, and the others."""
    return (
        [child for child in element if xml.local_name(child) in tags],
        [child for child in element if xml.local_name(child) not in tags],
    )


def _own_direction(entry: xml.Element) -> tuple[str, str] | None:
    match entry.findtext("{*}admin[@type='applicationSubset']", "").split():
        case [tool, first, second] if tool == TOOL and (source := stated(first)) and (target := stated(second)):
            return source, target
    return None


def _own_rows(entry: xml.Element, direction: tuple[str, str], sides: Sides, place: str) -> Iterator[Entry]:
    """The rows of an entry that `write` made, exactly and in their order."""
    origin = unescape(entry.findtext("{*}admin[@type='source']", ""))
    chosen = sides.among(direction, direction[0])
    source_language, target_language = sides.labels(*chosen)
    if chosen != direction or not (source_language and target_language):
        yield from rows_of(_concept_of(entry), sides, direction[0], place, origin)
        return
    names = _concept_of(entry, verbatim=True).names
    if direction[1] not in names:
        yield Skip(place, f"no term in {target_language}")
    for source in [each.text for each in names.get(direction[0], [])] or [""]:
        for target in names.get(direction[1], []):
            term = Term(source, target.text, status_of(target.fields.usages), unescape(target.fields.note), origin)
            yield GlossaryRow(term, source_language, target_language, place)
