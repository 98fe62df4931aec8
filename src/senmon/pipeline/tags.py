"""Putting tags into a translation that was made without them, around the words that their own words became."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from senmon.engines.engine import Alignment, overlaps, touched
from senmon.text.flat import PLACE, Anchor, Flat, Rewrite
from senmon.text.markup import Code, Markup, Role
from senmon.text.rules import rules_for
from senmon.text.word_parts import pin_word_parts
from senmon.text.words import WORD, Span

_SHARPNESS = 1.25  # attention spills onto neighbours; raising it to this power gives the spill less say
# An article looks at its noun and a comma at anything, so a link between unlike kinds of word is discounted.
# Rows are the target's kinds and columns the source's.
_PUNCTUATION, _FUNCTION_WORD, _CONTENT_WORD = range(3)
_AFFINITY = np.array([[1, 0.05, 0.05], [0.3, 1, 0.1], [0.05, 1, 1]], np.float32)


@dataclass(frozen=True, slots=True)
class Links:
    """How much each word of a translation owes to each word of its source."""

    source: list[Span]
    words: list[Span]
    weights: NDArray[np.float32]  # [words, source]
    source_kinds: NDArray[np.intp]
    kinds: NDArray[np.intp]

    @classmethod
    def between(
        cls, texts: tuple[str, str], languages: tuple[str, str], alignment: Alignment, seen_as: Rewrite
    ) -> Self:
        """`seen_as` leads from the source text to the one that the alignment's source spans are in."""
        (source, source_kinds), (target, target_kinds) = map(_words, texts, languages)
        pieces = alignment.weights @ overlaps(alignment.source, [seen_as.moved(span) for span in source])
        weights = (overlaps(target, alignment.target) @ pieces) ** _SHARPNESS + 1e-12
        weights *= _AFFINITY[np.ix_(target_kinds, source_kinds)]
        return cls(source, target, weights / weights.sum(axis=1, keepdims=True), source_kinds, target_kinds)

    def tie(self, target: Span, source: Span) -> None:
        """Record what is known for certain."""
        self.weights[touched(self.words, target)] = overlaps([source], self.source)[0]

    def shares(self, span: Span) -> NDArray[np.float32]:
        return self.weights @ touched(self.source, span)

    def run(self, span: Span, free: Sequence[int]) -> range:
        """The adjacent `free` words that owe most to a source span: one at least, if any is free."""
        gains = self.shares(span) - 0.5
        if (
            _PUNCTUATION not in self.source_kinds[touched(self.source, span)]
        ):  # punctuation comes in only between words, as the source has none
            gains[self.kinds == _PUNCTUATION] = -0.51
        best, best_total, first, total = range(0), -np.inf, 0, 0.0
        for previous, word in zip([-2, *free], free, strict=False):
            first, total = (first, total) if word == previous + 1 and total > 0 else (word, 0.0)
            total += gains[word]
            if total > best_total:
                best, best_total = range(first, word + 1), total
        return best

    def boundary(self, offset: int, allowed: Sequence[int]) -> int:
        """The number of words that best parts what came before a source offset from what came after it."""
        totals = np.concatenate([[0], np.cumsum(self.shares((0, offset)) - 0.5)])
        return max(allowed, key=totals.__getitem__)


def _words(text: str, language: str) -> tuple[list[Span], NDArray[np.intp]]:
    words, slight = list(WORD.finditer(text)), rules_for(language).function_words

    def kind(word: str) -> int:
        if word.lower() in slight:
            return _FUNCTION_WORD
        return _CONTENT_WORD if word[0].isalnum() or word == PLACE else _PUNCTUATION

    return [word.span() for word in words], np.array([kind(word[0]) for word in words], np.intp)


@dataclass(slots=True)
class _Node:
    """A pair of tags with what is inside it, or a code by itself."""

    start: Anchor
    end: Anchor | None = None
    children: list["_Node"] = field(default_factory=list)


def place_tags(source: Flat, target: Flat, links: Links) -> tuple[Flat, list[Code]]:
    """The target with the source's anchors, well nested, and the tags that lost all their words on the way."""
    if source.text == target.text:
        return replace(target, anchors=source.anchors), []
    anchors, offset = [], 0
    emptied: list[Code] = []
    for boundary, origin in _placed(_tree(source.anchors), range(len(links.words)), links, source.text, emptied):
        # A code clings to the word after it if it opens a pair or did so in the source, else to the word before.
        clings_ahead = origin.code.role is Role.OPEN or source.text[origin.offset - 1 : origin.offset].isspace()
        if origin.code.role is not Role.CLOSE and clings_ahead and boundary < len(links.words):
            offset = max(offset, links.words[boundary][0])
        elif boundary:
            offset = max(offset, links.words[boundary - 1][1])
        anchors.append(Anchor(offset, origin.code))
    target, pinned = pin_word_parts(source, replace(target, anchors=tuple(anchors)))
    return target, [code for code in emptied if code not in pinned]


def with_spaces(markup: Markup, source: Flat) -> Markup:
    """Give codes that stood between two spaces, as an icon does, their second space again."""
    last_at = dict(source.anchors)
    spaced = {code for offset, code in last_at.items() if source.text[offset - 1 : offset + 1] == "  "}
    parts = list(markup.parts)
    for index, (code, following) in enumerate(pairwise(markup.parts) if spaced else (), 1):
        if code in spaced and isinstance(following, str) and following[0].isalnum():
            parts[index] = f" {following}"
    return Markup(tuple(parts))


def _tree(anchors: Sequence[Anchor]) -> list[_Node]:
    """A tag whose partner is in another sentence stands by itself."""
    closed = {code.id for _, code in anchors if code.role is Role.CLOSE}
    roots: list[_Node] = []
    path: list[_Node] = []
    for anchor in anchors:
        if anchor.code.role is Role.CLOSE and path:
            path.pop().end = anchor
            continue
        (path[-1].children if path else roots).append(node := _Node(anchor))
        if anchor.code.role is Role.OPEN and anchor.code.id in closed:
            path.append(node)
    return roots


def _placed(
    nodes: list[_Node], room: range, links: Links, text: str, emptied: list[Code]
) -> Iterator[tuple[int, Anchor]]:
    """Each code of these siblings, in its new order, with the number of words before it."""
    spans = {i: (node.start.offset, node.end.offset) for i, node in enumerate(nodes) if node.end}
    spans = {i: span for i, span in spans.items() if text[span[0] : span[1]].strip()}
    runs: dict[int, range] = {}
    free = list(room)
    for i in sorted(spans, key=lambda i: -links.shares(spans[i])[room.start : room.stop].max(initial=0)):
        if run := links.run(spans[i], free):  # the surest pair chooses first
            runs[i], free = run, [word for word in free if word not in run]
        else:
            emptied.append(nodes[i].start.code)
    inside = {boundary for run in runs.values() for boundary in run[1:]}
    earliest = room.start
    for i, node in enumerate(nodes):
        if i not in runs:  # codes with no words of their own keep their order
            allowed = [boundary for boundary in range(earliest, room.stop + 1) if boundary not in inside]
            if 0 < node.start.offset < len(text):  # it had words on both sides
                allowed = [boundary for boundary in allowed if 0 < boundary < len(links.words)] or allowed
            earliest = links.boundary(node.start.offset, allowed)
            runs[i] = range(earliest, earliest)
    for i in sorted(runs, key=lambda i: (runs[i].start, runs[i].stop, i)):
        yield runs[i].start, nodes[i].start
        if end := nodes[i].end:
            yield from _placed(nodes[i].children, runs[i], links, text, emptied)
            yield runs[i].stop, end
