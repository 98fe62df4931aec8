"""The mark of a label's keyboard shortcut, as in `_Open`, `E&xit` or `~Insert`. It hides a word from any model."""

import re
from collections import Counter
from collections.abc import Iterable

from senmon.text.markup import Markup
from senmon.text.protected import protected_spans

_MARKERS = "&_~"
_LONGEST_LABEL = 80  # characters
_EVIDENT = re.compile(rf"(?<!\S)[{_MARKERS}](?=[A-Z][a-z]+(?![\w;]))")


def marker_of(labels: Iterable[str]) -> str:
    """The character that marks shortcuts in a program's messages, or nothing if they have none."""
    found = Counter(mark[0] for label in labels if (mark := _EVIDENT.search(label)) and label.count(mark[0]) == 1)
    return max(found, key=found.__getitem__, default="")


def without_accelerator(label: Markup, marker: str) -> Markup:
    if not _letter(label, marker):
        return label
    return Markup.of(part.replace(marker, "") if isinstance(part, str) else part for part in label.parts)


def with_accelerator(translation: Markup, label: Markup, marker: str) -> Markup:
    """Mark the label's own letter if the translation has it, at the start of a word if it can, or else an initial."""
    if not (letter := _letter(label, marker)):
        return translation
    if translation == without_accelerator(label, marker):
        return label
    for pattern in rf"\b{letter}", letter, r"\b[a-z]", "[a-z]":
        for index, part in enumerate(translation.parts):
            if isinstance(part, str) and (found := re.search(pattern, _prose(part), re.IGNORECASE)):
                marked = part[: found.start()] + marker + part[found.start() :]
                return Markup((*translation.parts[:index], marked, *translation.parts[index + 1 :]))
    return Markup.of([*translation.parts, f"({marker}{letter.upper()})"])  # the custom in other scripts


def _letter(label: Markup, marker: str) -> str:
    """The shortcut, unless the marker is part of something else: `file_name`, `R&D`, `&amp;`, `%(Full_name)s`."""
    text = label.plain if marker else ""
    if not marker or text.count(marker) != 1 or len(text) > _LONGEST_LABEL:
        return ""
    found = re.search(rf"(?<![^\s-])(?:[A-Z][a-z]*(?={marker}[a-z]))?{marker}([A-Za-z])[A-Za-z]*+(?![\d;(]|\.\w)", text)
    return found[1] if found else ""


def _prose(text: str) -> str:
    for start, end, _ in protected_spans(text):
        text = text[:start] + " " * (end - start) + text[end:]
    return text
