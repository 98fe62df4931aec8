"""What readers of memories and glossaries are asked for, and what they yield."""

import re
import unicodedata
from dataclasses import dataclass, field, replace

from senmon.documents.document import Skip
from senmon.glossary.terms import Term
from senmon.memory.pairs import Example, Pair
from senmon.text.languages import serves
from senmon.text.markup import Markup

# Composing would also replace the variant kanji that names are written with.
_COMPOSABLE = re.compile("[^\uf900-\ufaff\U0002f800-\U0002fa1f]+")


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


@dataclass(slots=True)  # a frozen one takes four times as long to make
class GlossaryRow:
    term: Term
    source_language: str
    target_language: str
    place: str = field(default="", compare=False)  # in its file
    is_concept: bool = field(default=False, compare=False)  # the place is that of a termbase's entry

    @property
    def origin(self) -> str:
        return self.term.origin


Entry = Pair | Example | GlossaryRow | Skip


def composed(entry: Entry) -> Entry:
    """The entry with its accents joined to their letters, so that a file from macOS gives what any other does."""
    if isinstance(entry, GlossaryRow) and not unicodedata.is_normalized("NFC", entry.term.source + entry.term.target):
        source, target = map(_composed, (entry.term.source, entry.term.target))
        return replace(entry, term=replace(entry.term, source=source, target=target))
    if isinstance(entry, Pair) and not unicodedata.is_normalized("NFC", f"{entry.source} {entry.target}"):
        first, second = (
            Markup.of(_composed(part) if isinstance(part, str) else part for part in side.parts)
            for side in (entry.source, entry.target)
        )
        return replace(entry, source=first, target=second)
    return entry


def _composed(text: str) -> str:
    return _COMPOSABLE.sub(lambda run: unicodedata.normalize("NFC", run[0]), text)
