"""Concepts in the XML that MultiTerm exports."""

from senmon.documents import xml
from senmon.documents.bitext import stated
from senmon.exchange.columns import language_named
from senmon.exchange.concepts import Concept, Fields, Name, text_of

ROOT, ENTRY = "mtf", "conceptGrp"


def concept_of(entry: xml.Element) -> Concept:
    names: dict[str, list[Name]] = {}
    for group in entry.iterchildren("{*}languageGrp"):
        if language := _language(group.find("{*}language")):
            shared = list(group.iterchildren("{*}descripGrp"))
            names.setdefault(language, []).extend(
                Name(text_of(term), Fields.of([term.getparent(), *shared])) for term in group.iter("{*}term")
            )
    return Concept(names, Fields.of(entry.iterchildren("{*}descripGrp")))


def _language(element: xml.Element | None) -> str | None:
    """Its code, or else its name, such as German."""
    return None if element is None else stated(element.get("lang")) or language_named(element.get("type", ""))
