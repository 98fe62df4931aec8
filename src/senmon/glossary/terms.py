"""What a glossary holds."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    REQUIRED = "required"  # guaranteed; several for one source are synonyms, and any of them counts
    PREFERRED = "preferred"  # offered to the model, but never forced and never a warning
    BANNED = "banned"  # must not appear in the translation


@dataclass(frozen=True, slots=True)
class Term:
    """One glossary row. A do-not-translate entry is a required one whose target equals its source.

    With no source, the row applies to every text: a phrase that must appear, or must not.
    """

    source: str
    target: str
    status: Status = Status.REQUIRED
    note: str = ""
    origin: str = ""  # the file that it was learnt from

    def reversed(self) -> "Term | None":
        """A ban or a bare phrase says nothing about the other direction."""
        reverses = self.source and self.status is not Status.BANNED
        return Term(self.target, self.source, self.status, self.note, self.origin) if reverses else None
