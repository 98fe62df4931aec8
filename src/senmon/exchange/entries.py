"""What readers of memories and glossaries are asked for, and what they yield."""

from dataclasses import dataclass

from senmon.documents.document import Skip
from senmon.glossary.terms import Term
from senmon.memory.pairs import Example, Pair


@dataclass(frozen=True, slots=True)
class Languages:
    """The normalised languages that the user named. A reader settles a missing one from the file, or raises."""

    source: str | None = None
    target: str | None = None


@dataclass(frozen=True, slots=True)
class GlossaryRow:
    term: Term
    source_language: str
    target_language: str


Entry = Pair | Example | GlossaryRow | Skip
