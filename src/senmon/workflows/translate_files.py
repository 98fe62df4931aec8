"""Translating documents. Small files share batches, and a bad file costs only itself."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Protocol

from senmon import progress
from senmon.errors import InputError, LanguageError, describe
from senmon.pipeline.results import Notice, Request, Translation
from senmon.pipeline.translator import Translator
from senmon.text.languages import normalise
from senmon.workflows.draft import Draft
from senmon.workflows.findings import Remark, Row
from senmon.workflows.plan import FileJob

_GROUP_SEGMENTS = 2000
_GROUP_BYTES = 50_000_000  # of source files held open together
_FILE_ERRORS = InputError, LanguageError, OSError

_Languages = tuple[str | None, str | None]


class TranslatorFactory(Protocol):
    """Files may state their own languages, so one job may need several translators."""

    def __call__(self, *, source: str | None, target: str | None) -> Translator: ...


@dataclass(frozen=True, slots=True)
class Outcome:
    job: FileJob
    error: str | None = None  # nothing was written
    data: bytes = b""
    findings: list[Row | Remark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def translate_files(
    jobs: Iterable[FileJob],
    translator_for: TranslatorFactory,
    source: str | None = None,
    target: str | None = None,
    *,
    update: bool = False,
) -> Iterator[Outcome]:
    """Translate each file and write its output. `update` keeps what an existing output still has right."""
    source, target = source and normalise(source), target and normalise(target)
    translator_between = cache(translator_for)
    waiting: dict[_Languages, list[Draft]] = defaultdict(list)
    segments = size = 0

    def flush() -> Iterator[Outcome]:
        for pair, drafts in waiting.items():
            try:
                yield from _translate(drafts, translator_between(source=pair[0], target=pair[1]))
            except LanguageError as error:
                if source and target:  # no file is to blame
                    raise
                yield from (_failure(draft.job, error) for draft in drafts)
        waiting.clear()

    for job in jobs:
        try:
            draft = Draft(job, source, update=update)
            size += len(draft.original)
            stated = draft.document.languages
        except _FILE_ERRORS as error:
            yield _failure(job, error)
            continue
        waiting[source or stated[0], target or stated[1]].append(draft)
        segments += len(draft.pending)
        if segments >= _GROUP_SEGMENTS or size >= _GROUP_BYTES:
            yield from flush()
            segments = size = 0
    yield from flush()


def _translate(drafts: Sequence[Draft], translator: Translator) -> Iterator[Outcome]:
    documents = [
        [Request(each.source, memory_context=each.context, accelerator=each.accelerator) for each in draft.pending]
        for draft in drafts
    ]
    total = sum(map(len, documents))
    results: list[Translation] = []
    label = drafts[0].job.source.name if len(drafts) == 1 else f"{len(drafts)} files"
    with progress.task(f"Translating {label}", total) as advance:
        for result in translator.translate_documents(documents) if total else ():
            results.append(result)
            advance(1)
    remaining = iter(results)
    for draft, requests in zip(drafts, documents, strict=True):
        yield _finish(draft, list(islice(remaining, len(requests))), translator.target)


def _finish(draft: Draft, results: Sequence[Translation], target: str | None) -> Outcome:
    try:
        data = draft.finish([result.markup for result in results], target)
    except _FILE_ERRORS as error:
        return _failure(draft.job, error)
    file = str(draft.job.source)
    rows = [Row(file, segment.place, result) for segment, result in zip(draft.pending, results, strict=True)]
    skipped = [Remark(file, skip.place, Notice("skipped", skip.reason)) for skip in draft.document.skipped]
    return Outcome(draft.job, None, data, [*rows, *skipped, *draft.remarks], draft.notes)


def _failure(job: FileJob, error: Exception) -> Outcome:
    message = describe(error)
    names_a_file = any(str(path) in message for path in (job.source, job.output) if path)
    return Outcome(job, message if names_a_file else f"{job.source}: {message}")
