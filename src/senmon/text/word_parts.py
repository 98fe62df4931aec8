"""Tags around part of a word, as in H<sub>2</sub>O or a footnote's number. An alignment knows only whole words."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from senmon.text.flat import Anchor, Flat
from senmon.text.markup import Code, Role
from senmon.text.words import WORD

RAISED = re.compile(r"<sup\b|superscript|(?:baseline|position)=[1-9]")  # in the name of a tag


def pin_word_parts(source: Flat, target: Flat) -> tuple[Flat, set[Code]]:
    """The target with such tags around the same letters again, where it still has them, and those tags."""
    pinned: set[Code] = set()
    for word, own in _cut_words(source):
        codes = {code for _, code in own}
        placed = next(offset for offset, code in target.anchors if code in codes)
        tail = source.text[own[0].offset : word.end()]
        words = list(WORD.finditer(target.text))
        # A footnote's number outlasts the word that it hangs on.
        same = [each for each in words if each[0] == word[0] or (tail.isdigit() and each[0].endswith(tail))]
        if same:
            end = min(same, key=lambda each: abs(each.start() - placed)).end()
            own = [Anchor(offset + end - word.end(), code) for offset, code in own]
        elif RAISED.search(own[0].code.raw) and tail.isalpha():  # the ending of "1st" has gone, so nothing is raised
            own = [Anchor(placed, code) for _, code in own]
        else:
            continue
        anchors = [anchor for anchor in target.anchors if anchor.code not in codes]
        index = bisect_right([anchor.offset for anchor in anchors], own[0].offset)
        if all(offset >= own[-1].offset for offset, _ in anchors[index:]):
            anchors[index:index] = own
            target, pinned = replace(target, anchors=tuple(anchors)), pinned | codes
    return target, pinned


def _cut_words(source: Flat) -> Iterator[tuple[re.Match[str], list[Anchor]]]:
    """Each word that holds whole pairs of tags around a part of it, with those."""
    opens, closes = (
        {code.id: offset for offset, code in source.anchors if code.role is role} for role in (Role.OPEN, Role.CLOSE)
    )
    pairs = {id_: (opens[id_], end) for id_, end in closes.items() if opens.get(id_, end) < end}
    for word in WORD.finditer(source.text) if pairs else ():
        inner = {id_ for id_, span in pairs.items() if word.start() <= span[0] and span[1] <= word.end()}
        if inner := {id_ for id_ in inner if pairs[id_] != word.span()}:
            yield word, [anchor for anchor in source.anchors if anchor.code.id in inner]
