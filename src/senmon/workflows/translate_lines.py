"""Translating lines and records. Each is independent of its neighbours, and memory does not grow with their number."""

from collections.abc import Iterator
from itertools import chain, tee
from pathlib import Path

from senmon.exchange.records import Record, read_records
from senmon.pipeline.results import Request
from senmon.pipeline.translator import Translator
from senmon.text.limits import within_limits
from senmon.workflows.findings import Row
from senmon.workflows.lines import line_batches


def translate_lines(descriptor: int, name: str, translator: Translator) -> Iterator[Row]:
    """Answer every line that has arrived before waiting for the next. Consistency has to wait for them all."""
    batches = line_batches(descriptor, name)
    for batch in [list(chain.from_iterable(batches))] if translator.consistent else batches:
        for line, result in zip(batch, translator.translate_stream(line.text for line in batch), strict=True):
            yield Row(name, f"line {line.number}", result)


def translate_records(path: Path, translator: Translator) -> Iterator[Row]:
    from senmon.exchange.reading import opened  # brings the readers of all memories with it

    def checked(record: Record) -> Request:
        within_limits(record.source, f"{path}: line {record.line}")
        return request_for(record)

    with opened(path) as stream:
        asked, answered = tee(read_records(stream, str(path)))
        for record, result in zip(answered, translator.translate_stream(map(checked, asked)), strict=True):
            yield Row(str(path), f"line {record.line}", result)


def request_for(record: Record) -> Request:
    return Request(record.source, record.domain or None, record.terms, record.context, record.signals)
