"""Learning from finished jobs: the translations in XLIFF and PO files that a person stands behind."""

from collections.abc import Iterator
from typing import BinaryIO

from senmon.documents.bitext import more_exact
from senmon.documents.document import Skip
from senmon.documents.formats import MAX_FILE_BYTES
from senmon.documents.plural_forms import PluralForms
from senmon.documents.po import Catalogue, same_placeholders
from senmon.documents.po_syntax import Message
from senmon.documents.xliff import Xliff, place
from senmon.documents.xliff_units import State
from senmon.documents.xml_codes import Inline
from senmon.errors import InputError, LanguageError, UsageError
from senmon.exchange.entries import Entry, Languages
from senmon.memory.pairs import Pair
from senmon.text.languages import serves
from senmon.text.markup import Markup

_UNTRANSLATED = "no translation"
_DRAFT = "an unreviewed draft"
_COPY = "the target only repeats the source"


def read_xliff(stream: BinaryIO, name: str, languages: Languages) -> Iterator[Entry]:
    sections = Xliff(_content(stream, name), name).sections
    directions = [_direction(each.source_language, each.target_language, languages, name) for each in sections]
    if sections and not any(directions):
        raise _other_languages(sections[0].source_language, sections[0].target_language, name)
    for section, direction in zip(sections, directions, strict=True):
        for unit in section.units:
            for slot in unit.slots:
                source = slot.content.markup
                if not source.plain.strip():  # the document's structure, not a sentence
                    continue
                if not direction:
                    yield Skip(place(unit, slot), "in other languages")
                elif slot.is_empty or slot.is_copy:
                    yield Skip(place(unit, slot), _UNTRANSLATED if slot.is_empty else _COPY)
                elif slot.state in (State.NEW, State.DRAFT):
                    yield Skip(place(unit, slot), _DRAFT)
                else:
                    target = Inline(slot.target, slot.data).linked_to(slot.content)
                    yield _pair(source, target, direction, unit.context)


def read_po(stream: BinaryIO, name: str, languages: Languages) -> Iterator[Entry]:
    catalogue = Catalogue(_content(stream, name), name)
    if not (direction := _direction(*catalogue.languages, languages, name)):
        raise _other_languages(*catalogue.languages, name)
    forms = catalogue.plural_forms or PluralForms.of_language(direction[1])
    for message in catalogue.messages:
        line = f"line {message.line}"
        if "fuzzy" in message.flags and any(message.targets):
            yield Skip(line, f"{_DRAFT} (fuzzy)")
            continue
        for source, target in _aligned(message, forms):
            if not target.strip() or target == source:
                yield Skip(line, _COPY if target.strip() else _UNTRANSLATED)
            else:
                content = Inline(source.strip("\n"))
                yield _pair(content.markup, Inline(target.strip("\n")).linked_to(content), direction, message.context)


def _aligned(message: Message, forms: PluralForms | None) -> list[tuple[str, str]]:
    """The singular goes with the form for 1, and the plural with the form that most numbers take."""
    sources, targets = message.sources, message.targets
    if len(sources) == 1:
        return [(sources[0], targets[0])]
    singular, plural = (forms.singular, forms.plural) if forms and forms.count == len(targets) else (0, -1)
    pairs = [(sources[0], targets[singular]), (sources[1], targets[plural])]
    # "One file" is not translated by a form that shows the number.
    return pairs if same_placeholders(sources) or same_placeholders(pairs[0]) else pairs[1:]


def _direction(source: str | None, target: str | None, wanted: Languages, name: str) -> tuple[str, str, bool] | None:
    """The file's source and target language, and whether the user asked for the reverse. None if neither fits."""
    for first, second, reverse in (wanted.source, wanted.target, False), (wanted.target, wanted.source, True):
        if all(not own or not asked or serves(own, asked) for own, asked in ((source, first), (target, second))):
            found = more_exact(source, first) if first else source, more_exact(target, second) if second else target
            if not (found[0] and found[1]):
                raise UsageError(f"{name} does not state both of its languages. Give --from and --to.")
            if found[0] != found[1]:
                return found[0], found[1], reverse
    return None


def _pair(source: Markup, target: Markup, direction: tuple[str, str, bool], context: str) -> Pair:
    source_language, target_language, reverse = direction
    pair = Pair(source, target, source_language, target_language, context)
    return pair.reversed() if reverse else pair


def _other_languages(source: str | None, target: str | None, name: str) -> LanguageError:
    stated = " ".join(f"{word} {tag}" for word, tag in (("from", source), ("into", target)) if tag)
    return LanguageError(f"{name} says that it translates {stated}. Check --from and --to, or correct the file.")


def _content(stream: BinaryIO, name: str) -> bytes:
    if len(data := stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise InputError(f"{name}: the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return data
