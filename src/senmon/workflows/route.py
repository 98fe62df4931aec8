"""Routing lines and records without translating them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from senmon.exchange import reading
from senmon.exchange.records import read_records
from senmon.routing.router import Route
from senmon.text.decoding import read_lines
from senmon.text.detection import detect
from senmon.text.markup import Markup
from senmon.workflows.lines import line_batches
from senmon.workspace.workspace import Workspace

Turn = tuple[str, Sequence[str]]  # a text and the earlier turns


def read_turns(path: Path | None, languages: Sequence[str]) -> Iterator[Turn]:
    """Each line or record of a file, or each line of standard input. `languages` help to tell a file's encoding."""
    if path is None:
        yield from ((line.text, ()) for batch in line_batches(0, "Standard input") for line in batch)
        return
    with reading.opened(path) as stream:
        if reading.suffix_of(path) == ".jsonl":
            yield from ((record.source, record.context) for record in read_records(stream, str(path), languages))
        else:
            yield from ((line, ()) for line in read_lines(stream, str(path), languages))


def route_turns(workspace: Workspace, turns: Iterable[Turn], languages: Sequence[str]) -> Iterator[Route]:
    """Route each turn in whichever of the languages it is written."""
    for text, context in turns:
        texts = [Markup.parse(each).plain for each in (*context, text)]
        language = (detect(texts, languages) if len(languages) > 1 else None) or languages[0]
        yield workspace.routers.current(language).route(texts[-1:], [texts[:-1]])[0]
