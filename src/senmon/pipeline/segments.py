"""Cutting markup into sentences or clauses, and joining their translations with all that stood between them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from senmon.text.flat import PLACE, Anchor, Flat
from senmon.text.markup import Code, Markup, Role
from senmon.text.sentences import joiner
from senmon.text.words import Span

_BLOCK_TAG = re.compile(r"(?i)</?(?:p|li|div|t[dhr]|h[1-6]|[ou]l|d[dt]|title|option)\b")
_BULLET = re.compile(r"[-–—•·*▪►▸→✓#>]+\s+")  # the model would drop or move it


@dataclass(frozen=True, slots=True)
class Cut:
    """Pieces to translate, and the gaps before, between and after them. A pair of tags may span several."""

    pieces: list[Markup]
    gaps: list[Markup]
    spaced_marks: frozenset[Code]  # those after which a space was put, to part the words on either side

    def join(self, translations: Sequence[Markup], source: str, target: str) -> Markup:
        parts = list(self.gaps[0].parts)
        for index, (translation, gap) in enumerate(zip(translations, self.gaps[1:], strict=True), 1):
            is_plain = index < len(translations) and not gap.codes and not gap.plain.strip()
            parts += [*translation.parts, *([joiner(gap.plain, source, target)] if is_plain else gap.parts)]
        parts = list(Markup.of(parts).parts)
        for index, (part, following) in enumerate(pairwise(parts) if self.spaced_marks else (), 1):
            if part in self.spaced_marks and isinstance(following, str):
                parts[index] = following.removeprefix(" ")
        return Markup.of(parts)


def cut(markup: Markup, spans_of: Callable[[str], list[Span]]) -> Cut:
    """Cut where `spans_of` says, and wherever a code breaks the text. Codes at a piece's edge stay outside it."""
    markup, spaced_marks = _with_words_parted(markup)
    flat = Flat.of(markup)
    text, anchors = flat.text, flat.anchors
    offsets = [anchor.offset for anchor in anchors]
    opens, closes = (
        {code.id: offset for offset, code in anchors if code.role is role} for role in (Role.OPEN, Role.CLOSE)
    )
    stops = [(0, 0)]  # of gaps and pieces in turn: an offset in the text, and how many anchors come before it
    for start, end in _spans(flat, spans_of):
        first, last = bisect_right(offsets, start), bisect_left(offsets, end)
        for index in reversed(range(max(bisect_left(offsets, start), stops[-1][1]), first)):
            if anchors[index].code.role is Role.OPEN and start < closes.get(anchors[index].code.id, 0) < end:
                first = index
        for index in range(last, bisect_right(offsets, end)):
            if anchors[index].code.role is Role.CLOSE and start < opens.get(anchors[index].code.id, 0) < end:
                last = index + 1
        stops += [(start, first), (end, last)]
    stretches, words = [], 0
    for (start, first), (end, last) in pairwise([*stops, (len(text), len(anchors))]):
        own = flat.words[words : (words := words + text.count(PLACE, start, end))]
        inside = tuple(Anchor(offset - start, code) for offset, code in anchors[first:last])
        stretches.append(Flat(text[start:end], own, inside).markup())
    return Cut(stretches[1::2], stretches[::2], spaced_marks)


def _spans(flat: Flat, spans_of: Callable[[str], list[Span]]) -> Iterator[Span]:
    breaks = [offset for offset, code in flat.anchors if _breaks(code, flat.text[offset : offset + 8].lstrip()[:1])]
    for start, end in pairwise([0, *breaks, len(flat.text)]):
        for first, last in spans_of(flat.text[start:end]):
            bullet = _BULLET.match(flat.text, start + first, start + last)
            yield bullet.end() if bullet else start + first, start + last


def _breaks(code: Code, following: str) -> bool:
    """A line break or an emoji ends a sentence unless the text goes on in lower case."""
    if code.role is Role.MARK and code.raw:
        return (
            code.raw == "\t" or not (following.islower() or following in ",;:.!?") or bool(_BLOCK_TAG.match(code.raw))
        )
    return code.role is Role.BREAK or bool(_BLOCK_TAG.match(code.raw))


def _with_words_parted(markup: Markup) -> tuple[Markup, frozenset[Code]]:
    """Put a space after each visible mark that alone stands between two words."""
    parts, spaced = list(markup.parts), set()
    for index in range(1, len(parts) - 1):
        before, mark, after = parts[index - 1 : index + 2]
        if not (isinstance(mark, Code) and mark.role is Role.MARK and mark.raw):
            continue
        if isinstance(after, str) and after[0].islower() and not str(before)[-1:].isspace():
            parts[index + 1] = f" {after}"
            spaced.add(mark)
    return Markup(tuple(parts)), frozenset(spaced)
