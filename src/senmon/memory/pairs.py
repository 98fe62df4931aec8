"""What a translation memory holds."""

from dataclasses import dataclass

from senmon.text.markup import Markup


@dataclass(frozen=True, slots=True)
class Pair:
    """An approved translation. Codes with the same id on both sides correspond."""

    source: Markup
    target: Markup
    source_language: str
    target_language: str
    context: str = ""  # ties the pair to one place, as a PO msgctxt does; empty for a default translation
    date: str = ""  # ISO 8601 in UTC, where the file gives one
    origin: str = ""  # the file that it was learnt from

    def reversed(self) -> "Pair":
        languages = self.target_language, self.source_language
        return Pair(self.target, self.source, *languages, self.context, self.date, self.origin)


@dataclass(frozen=True, slots=True)
class Example:
    """A sentence of a domain with no translation. It teaches the router."""

    text: str
    language: str
    context: tuple[str, ...] = ()  # earlier turns, oldest first
    signals: tuple[tuple[str, str], ...] = ()
    origin: str = ""


@dataclass(frozen=True, slots=True)
class Match:
    """A stored pair that resembles a text."""

    pair: Pair
    score: float  # 0-100
    domain: str
