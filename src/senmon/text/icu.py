"""ICU messages that choose between texts, such as `{n, plural, one {# file} other {# files}}`."""

import re
from dataclasses import dataclass

from senmon.errors import InputError

DEEPEST_NESTING = 20

_CHOICE = r"\{\s*+[\w.]++\s*+,\s*+(?P<type>plural|selectordinal|select)\s*+,(?:\s*+offset\s*+:\s*+\d++)?"
_SELECTOR = r"\s*+(?:=-?[\d.]++|[\w-]++)\s*+\{"
_START = re.compile(_CHOICE + _SELECTOR)
_NEXT_BRANCH = re.compile(rf"{_SELECTOR}|(?P<end>\s*+\}})")
_TOKEN = re.compile(rf"''|(?P<quoted>'[{{}}#](?:[^']|'')*+')|(?P<start>{_CHOICE}{_SELECTOR})|[{{}}#]")


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of a message: either syntax, which must stay as it is, or text to translate."""

    start: int
    end: int
    is_text: bool
    placeholders: tuple[tuple[int, int], ...] = ()  # each `#` and quoted literal, as offsets into the whole message


def split_message(text: str) -> list[Piece] | None:
    """The pieces of a message, which cover it in order. None if it makes no choice; an error if it is malformed."""
    if "{" not in text or not _START.search(text):
        return None
    pieces: list[Piece] = []
    placeholders: list[tuple[int, int]] = []
    counts: list[bool] = []  # for each open choice, whether `#` stands for a number in it
    text_start = position = open_arguments = 0

    def add_syntax(start: int, end: int) -> None:
        nonlocal text_start, position
        if text[text_start:start].strip():
            pieces.append(Piece(text_start, start, True, tuple(placeholders)))
        else:
            start = pieces.pop().start if pieces else 0
        pieces.append(Piece(start, end, False))
        placeholders.clear()
        text_start = position = end

    while token := _TOKEN.search(text, position):
        position = token.end()
        if token["start"]:
            counts.append(token["type"] != "select" or any(counts))
            if len(counts) > DEEPEST_NESTING:
                raise InputError(f"The ICU message nests more than {DEEPEST_NESTING} choices. Split it into several.")
            add_syntax(*token.span())
        elif token["quoted"] or (token[0] == "#" and any(counts) and not open_arguments):
            placeholders.append(token.span())
        elif token[0] == "{":
            open_arguments += 1
        elif token[0] == "}" and open_arguments:
            open_arguments -= 1
        elif token[0] == "}" and counts:
            if not (following := _NEXT_BRANCH.match(text, position)):
                break
            if following["end"]:
                counts.pop()
            add_syntax(token.start(), following.end())
    if counts:
        raise InputError(f"The ICU message is malformed after character {position}. Check its braces.")
    if text_start < len(text):
        pieces.append(Piece(text_start, len(text), True, tuple(placeholders)))
    return pieces
