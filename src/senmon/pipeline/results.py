"""What goes into the pipeline and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from senmon.glossary.terms import Term
from senmon.text.markup import Markup


@dataclass(frozen=True, slots=True)
class Request:
    """A line or segment to translate, with what is known about it."""

    source: str | Markup
    domain: str | None = None  # auto, none, or names joined by commas; None leaves it to the translator
    terms: Sequence[Term] = ()
    context: Sequence[str] = ()  # earlier turns, oldest first
    signals: Mapping[str, object] = field(default_factory=dict)  # such as the venue or the hour
    memory_context: str = ""  # picks among stored translations of the same text, as a PO msgctxt does
    accelerator: str = ""  # what marks a keyboard shortcut, if the source is a program's label


@dataclass(frozen=True, slots=True)
class TermUse:
    """One occurrence of a glossary entry in the source."""

    source: str | None
    target: str
    met: bool
    required: tuple[str, ...] = field(default=(), compare=False, repr=False)  # any one of these; none if only preferred


@dataclass(frozen=True, slots=True)
class MemoryMatch:
    source: str
    target: str
    score: float  # 0-100
    origin: str


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that could not be honoured. docs/checks.md lists the codes."""

    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Translation:
    source: str
    text: str
    domain: str | None  # None when the router abstains
    confidence: float | None  # 0-1; None when the user chose
    engine: str  # "memory" when approved translations gave the whole text
    alternatives: list[str]
    terms: list[TermUse]
    matches: list[MemoryMatch]
    warnings: list[Notice]
    markup: Markup = field(repr=False)  # `text`, with its codes still apart
    held: list[TermUse] | None = None  # the recurring terms that were kept one way, if consistency was asked for

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        del fields["markup"]
        if self.held is None:
            del fields["held"]
        for use in *fields["terms"], *fields.get("held", ()):
            del use["required"]
        return fields
