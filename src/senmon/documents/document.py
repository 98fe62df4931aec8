"""The interface that every file format implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from senmon.text.markup import Markup


@dataclass(frozen=True, slots=True)
class Segment:
    """A paragraph, cell, cue or message: the unit that is translated and written back."""

    source: Markup
    place: str  # where a user finds it, such as "line 12" or "unit 7"
    key: str = ""  # the format's own identifier, unique in the file and stable across edits, if it has one
    context: str = ""  # compared with the context of stored pairs
    accelerator: str = ""  # the character that marks a keyboard shortcut in the file's labels


@dataclass(frozen=True, slots=True)
class Skip:
    """Something in a file that was left out, and why."""

    place: str
    reason: str


class Document(Protocol):
    """A parsed file. Formats construct one as `Format(data: bytes, name: str)`; the name is for messages."""

    @property
    def languages(self) -> tuple[str | None, str | None]:
        """The normalised source and target languages, where the file states them."""

    @property
    def segments(self) -> Sequence[Segment]:
        """What needs translating, in reading order. Human translations and locked text are not among them."""

    @property
    def skipped(self) -> Sequence[Skip]:
        """Text that a reader of the output will see untranslated, although nothing asked for that."""

    def render(self, translations: Sequence[Markup], target: str) -> bytes:
        """The file in the `target` language, given one translation for each segment. Call it once.

        A translation holds each of its segment's codes exactly once, well nested, but in any order.
        """
