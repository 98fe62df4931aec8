"""The limits on one line or segment."""

from itertools import accumulate

from senmon.errors import InputError
from senmon.text.markup import Markup, Role

LONGEST_SEGMENT = 100_000  # characters
DEEPEST_TAGS = 100


def within_limits(source: str | Markup, place: str = "") -> Markup:
    """The source as markup. A refusal names its `place`, or else its first words."""
    text = str(source)
    place = place or f"The text {text[:40]!r}…"
    if len(text) > LONGEST_SEGMENT:
        raise InputError(f"{place} is longer than the limit of {LONGEST_SEGMENT:,} characters. Split it.")
    markup = Markup.parse(source) if isinstance(source, str) else source
    depths = accumulate((code.role is Role.OPEN) - (code.role is Role.CLOSE) for code in markup.codes)
    if max(depths, default=0) > DEEPEST_TAGS:
        raise InputError(f"{place} is nested deeper than the limit of {DEEPEST_TAGS} tags. Simplify it.")
    return markup
