"""Termbases group terms by concept. This turns a concept into glossary rows, whichever format it came from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from senmon.documents import xml
from senmon.documents.document import Skip
from senmon.exchange.columns import vocabulary
from senmon.exchange.entries import Entry, GlossaryRow
from senmon.exchange.sides import Sides
from senmon.exchange.xml_text import FORBIDDEN_REASON
from senmon.glossary.terms import Status, Term


class Usage(Enum):
    """The values name lists of words in columns.toml. The first usage that fits a label counts."""

    UNTRANSLATABLE = "keep"
    BANNED = "banned"
    PROVISIONAL = "draft"
    PREFERRED = "preferred"


_STATUS_FIELD = re.compile("status|normativeauthorization|flags")
_USAGE_FIELDS = ("usage", "verwendung")
_NOTE_FIELDS = ("note", "usagenote", "comment", "definition")


@dataclass(frozen=True, slots=True)
class Fields:
    """What a termbase says about a term or a concept."""

    usages: frozenset[Usage]
    note: str

    @classmethod
    def of(cls, elements: Iterable[xml.Element]) -> "Fields":
        """A field is named by its `type` attribute or, in TBX's DCT style, by its tag."""
        values: dict[str, str] = {}
        usages = set()
        for field in (each for element in elements for each in element.iter()):
            name = _letters(field.get("type") or xml.local_name(field))
            if name in _NOTE_FIELDS:
                values.setdefault(name, "".join(field.itertext()))
            elif usage := _usage(name, (field.text or "").strip()[:60]):
                usages.add(usage)
        return cls(frozenset(usages), next((values[name] for name in _NOTE_FIELDS if name in values), ""))


@dataclass(frozen=True, slots=True)
class Name:
    """One term for a concept."""

    text: str
    fields: Fields


@dataclass(frozen=True, slots=True)
class Concept:
    names: dict[str, list[Name]]  # by language
    fields: Fields


def rows_of(concept: Concept, sides: Sides, original: str | None, place: str, origin: str = "") -> Iterator[Entry]:
    """Every source term with every target term. Outdated source terms count, since texts still contain them."""
    chosen = sides.among(tuple(concept.names), original)
    source_language, target_language = sides.labels(*chosen)
    sources, targets = (_preferred_first(concept.names.get(language or "", [])) for language in chosen)
    if any(xml.FORBIDDEN_MARK in name.text for name in sources + targets):
        yield Skip(place, FORBIDDEN_REASON)
        return
    if Usage.BANNED in concept.fields.usages:
        yield Skip(place, "the whole entry is marked as outdated or forbidden")
        return
    terms = []
    for source in sources:
        if Usage.UNTRANSLATABLE in source.fields.usages | concept.fields.usages:
            terms.append(
                _term(source.text, Name(source.text, Fields(frozenset(), source.fields.note)), concept, origin)
            )
            terms += [
                _term(source.text, name, concept, origin) for name in targets if Usage.BANNED in name.fields.usages
            ]
        else:
            terms += [_term(source.text, name, concept, origin) for name in targets]
    if not sources and all(Usage.BANNED in name.fields.usages for name in targets):  # a list of words to avoid
        terms = [_term("", name, concept, origin) for name in targets]
    if terms and source_language and target_language:
        yield from (GlossaryRow(term, source_language, target_language, place, is_concept=True) for term in terms)
    else:
        missing = target_language or "another language" if sources else source_language or "the source language"
        yield Skip(place, f"no term in {missing}")


def status_of(usages: frozenset[Usage]) -> Status:
    """Admitted terms are synonyms of the preferred one: it is the one to force, but any of them counts."""
    if Usage.BANNED in usages:
        return Status.BANNED
    return Status.PREFERRED if Usage.PROVISIONAL in usages else Status.REQUIRED


def text_of(term: xml.Element) -> str:
    return " ".join("".join(term.itertext()).split())


def _term(source: str, target: Name, concept: Concept, origin: str) -> Term:
    note = " ".join((target.fields.note or concept.fields.note).replace(xml.FORBIDDEN_MARK, " ").split())
    return Term(source, target.text, status_of(target.fields.usages | concept.fields.usages), note, origin)


def _preferred_first(names: list[Name]) -> list[Name]:
    return sorted(
        (name for name in names if name.text),
        key=lambda name: (Usage.BANNED in name.fields.usages, Usage.PREFERRED not in name.fields.usages),
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


@lru_cache(maxsize=1024)
def _usage(field: str, value: str) -> Usage | None:
    label = _letters(value)
    if label in ("no", "false") and field in ("translate", "translatable", "translationnote"):
        return Usage.UNTRANSLATABLE
    if label in ("yes", "true"):  # a tick box such as "Forbidden"
        label = field
    elif field not in _USAGE_FIELDS and not _STATUS_FIELD.search(field):
        return None
    for usage in Usage:
        words = vocabulary()["statuses"][usage.value] + vocabulary()["termbase_statuses"][usage.value]
        # A status may be longer than its word, as deprecatedTerm-admn-sts is. A usage field may hold any advice.
        if any(word == label or (word in label and field not in _USAGE_FIELDS) for word in map(_letters, words)):
            return usage
    return None
