"""Plain text: each line is a segment, except that the lines of a hard-wrapped paragraph are joined."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from senmon.documents.splicing import LINE, Piece, SplicedDocument, unwrapped
from senmon.text.decoding import decode

_WRAP_WIDTHS = range(50, 101)
_RAGGED_MARGIN = 12  # people who wrap by hand break a little early
_ITEM = re.compile(r"\s*(?:[-*+•>]|\d{1,3}[.)])\s")
_COLUMNS = re.compile(r"\t|   ")
_SENTENCE_END = re.compile(r"""[.!?:…]["'”’»)\]]{0,3}$""")


class PlainText(SplicedDocument):
    keeps_spacing = True

    def __init__(self, data: bytes, name: str, languages: Collection[str] = ()) -> None:
        super().__init__(decode(data, name, languages), data)
        for block in self._blocks():
            if _is_wrapped([line[1].rstrip() for line in block]):
                start, end = block[0].start(), block[-1].end(1)
                self.add([Piece(None, start, end, unwrapped(self.text[start:end]))], _write)
                continue
            for line in block:
                self.add([Piece(None, *line.span(1), line[1])], _write)

    def _blocks(self) -> Iterator[list[re.Match[str]]]:
        block: list[re.Match[str]] = []
        for line in LINE.finditer(self.text):
            if block and (not line[1].strip() or _ITEM.match(line[1])):
                yield block
                block = []
            if line[1].strip():
                block.append(line)


def _is_wrapped(lines: list[str]) -> bool:
    """Whether the lines are evenly filled prose with a break inside a sentence. A list of sentences never is."""
    width = max(map(len, lines))
    if width not in _WRAP_WIDTHS or not _SENTENCE_END.search(lines[-1]):
        return False
    breaks = list(pairwise(lines))
    return (
        all(len(line) + len(following.split()[0]) + _RAGGED_MARGIN >= width for line, following in breaks)
        and any(following.lstrip()[0].islower() and not _SENTENCE_END.search(line) for line, following in breaks)
        and not any(_COLUMNS.search(line.lstrip()) for line in lines)
    )


def _write(parts: list[str | Piece]) -> str:
    return re.sub(r"[\r\n]+", " ", "".join(map(str, parts)))
