"""The way into the pipeline, for Python programs and for the command line alike."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from senmon.documents.document import Skip
from senmon.engines.engine import Allocation, Engine, SearchOptions, TermMethod, default_threads
from senmon.errors import LanguageError, ModelError, UsageError
from senmon.exchange.reading import read_terms
from senmon.glossary.conflicts import Conflict
from senmon.glossary.matching import Glossary
from senmon.glossary.terms import Term
from senmon.pipeline.choosing import model_named, settle_languages
from senmon.pipeline.domains import AUTO, Choice, Domains
from senmon.pipeline.pipeline import Pipeline, Segment
from senmon.pipeline.recall import MODES, Recall
from senmon.pipeline.results import Request, Translation
from senmon.pipeline.roster import Roster
from senmon.pipeline.rounds import Answers
from senmon.text.languages import normalise, serves
from senmon.text.limits import within_limits
from senmon.text.markup import Markup
from senmon.workspace.adaptations import Adaptation
from senmon.workspace.workspace import Workspace

# For each thread. A batch ends on a few slow steps, so large ones are faster, but their results come later.
_BATCH_SEGMENTS, _BATCH_CHARACTERS = 1024, 200_000

Terms = Mapping[str, str] | Iterable[Term | tuple[str, str] | Mapping[str, Any]]


class Translator:
    """Translates one language pair. Any thread may call it, and it sees at once what its workspace learns.

    `domain` is `auto`, `none`, or names joined by commas. `glossary` is a file or terms, which always apply. `memory`
    is `full`, `exact` (no fuzzy matches) or `off`, and `exclude` holds the ids of stored pairs to treat as absent.
    `allocation` and `term_method` are for comparing ways to keep terms: see docs/constraints.md.
    `adapted=False` leaves out what `adapt` has made; a list of adaptations serves in place of the workspace's.
    `consistent` keeps recurring terms translated one way throughout each document, or all the items of one call.
    """

    def __init__(
        self,
        workspace: Workspace | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        model: str | os.PathLike[str] | None = None,
        engine: str | Engine | None = None,
        domain: str = AUTO,
        glossary: Terms | str | os.PathLike[str] = (),
        beam: int = 4,
        n_best: int = 1,
        threads: int | None = None,
        runtime: str = "auto",
        memory: str = "full",
        exclude: Collection[int] = (),
        allocation: Allocation = "vdba",
        term_method: TermMethod = "auto",
        adapted: bool | Sequence[Adaptation] = True,
        consistent: bool = False,
    ) -> None:
        if memory not in MODES:
            raise UsageError(f"memory is {memory!r}. It must be one of {', '.join(MODES)}.")
        self.source, self.target = (None if code is None else normalise(code) for code in (source, target))
        self._workspace, self._model = workspace, model_named(workspace, model, engine)
        self._engine = None if isinstance(engine, str) else engine
        self._domain, self._glossary, self._runtime = domain, glossary, runtime
        self._memory, self._exclude, self._adapted = memory, exclude, adapted
        threads = default_threads() if threads is None else threads
        self._options = SearchOptions(max(beam, n_best) if beam > 0 else beam, n_best, threads, allocation, term_method)
        self.skipped_terms: list[Skip] = []  # the rows of a glossary file that could not be used
        self.term_conflicts: list[Conflict] = []  # and those that contradict each other
        self.consistent = consistent
        self._settled: tuple[Pipeline, Domains, Glossary, Roster] | None = None
        if self.source and self.target:
            self._settle(())

    def translate(
        self,
        text: str,
        *,
        domain: str | None = None,
        terms: Terms = (),
        context: Sequence[str] = (),
        signals: Mapping[str, object] | None = None,
    ) -> Translation:
        """`context` (earlier turns, oldest first) and `signals` (such as the venue) help to choose the domain."""
        return self.translate_batch([text], domain=domain, terms=terms, context=context, signals=signals)[0]

    def translate_batch(
        self,
        items: Iterable[str | Request],
        *,
        domain: str | None = None,
        terms: Terms = (),
        context: Sequence[str] = (),
        signals: Mapping[str, object] | None = None,
    ) -> list[Translation]:
        """Translate items that are independent of each other. The keywords apply to those that are plain strings."""
        if isinstance(items, str):
            raise UsageError("translate_batch takes a list of texts. For one text, call translate.")
        listed, turns = _as_terms(terms), [context] if isinstance(context, str) else context
        known = signals or {}
        requests = (Request(item, domain, listed, turns, known) if isinstance(item, str) else item for item in items)
        return list(self.translate_stream(requests))

    def translate_stream(self, items: Iterable[str | Request]) -> Iterator[Translation]:
        """Like `translate_batch`, but lazily and in bounded memory, unless the translator is `consistent`."""
        requests = (Request(item) if isinstance(item, str) else item for item in items)
        if self.consistent and (everything := list(requests)):
            yield from self._translate_whole([self._segments(everything, is_document=False)])
        for batch in self._batches(requests):
            segments = self._segments(batch, is_document=False)
            yield from self._translate(segments)

    def translate_documents(self, documents: Iterable[Sequence[Request]]) -> Iterator[Translation]:
        """Translate the segments of several documents, in order. Those of one document are each other's context."""
        yield from self._translate_whole([self._segments(each, is_document=True) for each in documents if each])

    def _translate_whole(self, documents: list[list[Segment]]) -> Iterator[Translation]:
        def batches(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
            waiting = iter(segments)
            return (list(islice(waiting, len(batch))) for batch in self._batches(each.request for each in segments))

        if self.consistent and documents:
            from senmon.pipeline.consistency import translate_consistently

            yield from translate_consistently(self._settle(())[0], documents, batches)
            return
        for batch in batches([segment for document in documents for segment in document]):
            yield from self._translate(batch)

    def _translate(self, segments: Sequence[Segment]) -> list[Translation]:
        pipeline, _, _, roster = self._settle(())
        roster.refresh()
        state = roster.state
        try:
            return pipeline.translate(segments)
        except (ModelError, OSError):
            roster.refresh()
            if roster.state == state:
                raise
            return pipeline.translate(segments)  # its model was rolled back or erased under it

    def _batches(self, requests: Iterable[Request]) -> Iterator[list[Request]]:
        batch, characters, threads = [], 0, self._options.threads
        for request in requests:
            batch.append(request)
            characters += len(str(request.source))
            if len(batch) >= _BATCH_SEGMENTS * threads or characters >= _BATCH_CHARACTERS * threads:
                yield batch
                batch, characters = [], 0
        if batch:
            yield batch

    def _segments(self, requests: Sequence[Request], is_document: bool) -> list[Segment]:
        sources = [within_limits(request.source) for request in requests]
        texts = [source.plain for source in sources]
        pipeline, domains, given, roster = self._settle(texts)
        roster.refresh()
        drafted: dict[str, Answers] = {}

        def glossaries(request: Request, choice: Choice) -> list[Glossary]:
            terms = _as_terms(request.terms) if request.terms else ()
            own = Glossary(terms, pipeline.source, pipeline.target, insistent=True) if terms else None
            return [*filter(None, (own, given)), *domains.glossaries(choice)]

        def segment(request: Request, source: Markup, choice: Choice) -> Segment:
            return Segment(request, source, choice, glossaries(request, choice), drafted.get(source.plain))

        def draft(texts: list[str], choice: Choice) -> list[str]:
            drafted.update({text: {} for text in texts})
            asked = self._batches(map(Request, texts))
            batches = ([segment(each, within_limits(each.source), choice) for each in batch] for batch in asked)
            return [each.markup.plain for batch in batches for each in pipeline.translate(batch)]

        return list(map(segment, requests, sources, domains.choose(requests, texts, self._domain, is_document, draft)))

    def _settle(self, texts: Iterable[str]) -> tuple[Pipeline, Domains, Glossary, Roster]:
        """All that depends on the languages, which the first texts may have to reveal."""
        if not self._settled:
            workspace = self._workspace
            source, target = settle_languages(workspace, self.source, self.target, self._model, texts)
            if serves(source, target):
                raise LanguageError(f"The source and the target are both {source}. Check --from and --to.")
            if workspace:
                workspace.config  # noqa: B018 (a broken senmon.toml is reported even if the memory has every line)
            roster = Roster(workspace, source, target, self._engine or self._model, self._runtime, self._adapted)
            recall = Recall(workspace, source, target, self._memory, self._exclude)
            pipeline = Pipeline(source, target, recall, roster.serving, self._options)
            given = Glossary(self._read_glossary(source, target), source, target)
            self.source, self.target = source, target
            self._settled = pipeline, Domains(workspace, source, target), given, roster
        return self._settled

    def _read_glossary(self, source: str, target: str) -> list[Term]:
        if not isinstance(self._glossary, str | os.PathLike):
            return _as_terms(self._glossary)
        return read_terms(Path(self._glossary), source, target, self.skipped_terms, self.term_conflicts)


def _as_terms(terms: Terms) -> list[Term]:
    """Terms as a program may write them: a mapping, pairs, or the objects of a record."""

    def as_term(item: Term | tuple[str, str] | Mapping[str, Any]) -> Term:
        if isinstance(item, Term):
            return item
        parts = (item.get("source"), item.get("target")) if isinstance(item, Mapping) else item
        if isinstance(parts, str) or len(parts) != 2 or not isinstance(parts[1], str) or not parts[1].strip():
            raise UsageError(f'{item!r} is not a term. Give a source and a target, as in {{"valve": "Ventil"}}.')
        return Term(parts[0] or "", parts[1])

    return [as_term(item) for item in (terms.items() if isinstance(terms, Mapping) else terms or ())]
