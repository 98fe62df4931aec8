"""What readers of memories and glossaries are asked for, and what they yield."""

from dataclasses import dataclass

from senmon.documents.document import Skip
from senmon.glossary.terms import Term
from senmon.memory.pairs import Example, Pair
from senmon.text.languages import serves


@dataclass(frozen=True, slots=True)
class Languages:
    """The normalised languages that the user named. A reader settles a missing one from the file, or raises."""

    source: str | None = None
    target: str | None = None

    @property
    def both(self) -> tuple[str, ...]:
        """The two languages, or neither: one alone would mislead a guess at the encoding of a bilingual file."""
        return (self.source, self.target) if self.source and self.target else ()

    def accept(self, source: str, target: str) -> bool:
        """Whether text in two normalised languages serves those that were named."""
        return serves(source, self.source or source) and serves(target, self.target or target)


@dataclass(frozen=True, slots=True)
class GlossaryRow:
    term: Term
    source_language: str
    target_language: str

    @property
    def origin(self) -> str:
        return self.term.origin


Entry = Pair | Example | GlossaryRow | Skip
