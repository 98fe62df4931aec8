"""The steps for one batch of segments whose domains are chosen: recall, cut, translate, join."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from senmon.engines.engine import Engine, SearchOptions
from senmon.errors import InputError
from senmon.glossary.matching import Glossary, Occurrence, find_terms
from senmon.glossary.verification import verify
from senmon.memory.pairs import Match
from senmon.pipeline.domains import Choice
from senmon.pipeline.outcome import Outcome, combined, judged
from senmon.pipeline.prepare import Setting
from senmon.pipeline.protection import protect
from senmon.pipeline.recall import Query, Recall
from senmon.pipeline.results import MemoryMatch, Notice, Request, Translation
from senmon.pipeline.rounds import Job, run, together
from senmon.pipeline.segments import Cut, cut
from senmon.pipeline.sentences import translate_sentence
from senmon.text.accelerators import with_accelerator, without_accelerator
from senmon.text.flat import Flat, put_back
from senmon.text.markup import Markup
from senmon.text.protected import has_words
from senmon.text.sentences import sentence_spans

MEMORY, COPY = "memory", "copy"  # what a result names as its engine when it needed none


@dataclass(slots=True)
class _Piece:
    """A sentence, or a whole segment that the memory has."""

    text: Markup
    approved: Markup | None = None
    matches: list[Match] = field(default_factory=list)


@dataclass(slots=True)
class Segment:
    request: Request
    source: Markup
    choice: Choice
    glossaries: list[Glossary]  # in order of precedence
    cut: Cut | None = None
    pieces: list[_Piece] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Pipeline:
    source: str
    target: str
    recall: Recall
    engine_for: Callable[[str | None], Engine]  # by domain; asked only when a sentence needs it
    options: SearchOptions

    def translate(self, segments: Sequence[Segment]) -> list[Translation]:
        self._recall_segments(segments)
        self._recall_sentences([(segment, piece) for segment in segments if segment.cut for piece in segment.pieces])
        return run(together(map(self._translate, segments)), self.options)

    def _recall_segments(self, segments: Sequence[Segment]) -> None:
        """Take what the memory has whole, and cut the rest into sentences."""
        queries = [
            Query(each.source, each.choice, each.request.memory_context, isinstance(each.request.source, str))
            for each in segments
        ]
        for segment, found in zip(segments, self.recall.exact(queries), strict=True):
            if found:
                segment.pieces = [_Piece(segment.source, found[1], [found[0]])]
                continue
            try:
                label = without_accelerator(segment.source, segment.request.accelerator)
                protected = protect(label, segment.glossaries)
            except InputError as error:  # a malformed message must not cost the rest of the job
                segment.cut = Cut([], [segment.source], frozenset())
                segment.warnings.append(Notice("untranslated", str(error)))
            else:
                segment.cut = cut(protected, lambda text: sentence_spans(text, self.source))
                segment.pieces = [_Piece(sentence) for sentence in segment.cut.pieces]

    def _recall_sentences(self, sentences: Sequence[tuple[Segment, _Piece]]) -> None:
        asked = [(piece, Query(put_back(piece.text), each.choice)) for each, piece in sentences if each.choice.memories]
        for (piece, _), found in zip(asked, self.recall.exact([query for _, query in asked]), strict=True):
            if found:
                piece.approved, piece.matches = found[1], [found[0]]
        asked = [(piece, query) for piece, query in asked if not piece.approved and has_words(query.text.plain)]
        for (piece, _), matches in zip(asked, self.recall.fuzzy([query for _, query in asked]), strict=True):
            piece.matches = matches

    def _translate(self, segment: Segment) -> Job[Translation]:
        pieces, glossaries = segment.pieces, segment.glossaries
        open_pieces = [piece for piece in pieces if not piece.approved and self._needs_engine(piece, glossaries)]
        setting = None
        if open_pieces:
            engine = self.engine_for(segment.choice.domain)
            setting = Setting(self.source, self.target, engine, glossaries, self.options.n_best)
        outcomes = yield from together(self._outcome(piece, setting, glossaries) for piece in pieces)
        whole = self._joined(segment, outcomes)
        # A phrase without a source may go in any sentence. If none has it by itself, the longest is made to.
        if phrases := [term for term in find_terms(glossaries, "") if term.targets and has_words(segment.source.plain)]:
            if setting and (missing := verify(phrases, whole.options[0].plain, self.target).missing):
                longest = max(open_pieces, key=lambda piece: len(piece.text.plain))
                others = [
                    each.options[0].plain for piece, each in zip(pieces, outcomes, strict=True) if piece is not longest
                ]
                missing = verify(phrases, " ".join(others), self.target).missing
                redone = yield from self._outcome(longest, setting, glossaries, missing)
                outcomes = [redone if piece is longest else each for piece, each in zip(pieces, outcomes, strict=True)]
                whole = self._joined(segment, outcomes)
            else:
                missing = []
            rest = judged(
                [], verify([each for each in phrases if each not in missing], whole.options[0].plain, self.target)
            )
            whole = Outcome(whole.options, whole.terms + rest.terms, whole.warnings + rest.warnings)
        engine_name = setting.engine.name if setting else MEMORY if any(each.approved for each in pieces) else COPY
        return self._translation(segment, whole, engine_name)

    def _needs_engine(self, piece: _Piece, glossaries: Sequence[Glossary]) -> bool:
        text = Flat.of(piece.text).text
        return has_words(text) or any(term.source and term.targets for term in find_terms(glossaries, text))

    def _outcome(
        self, piece: _Piece, setting: Setting | None, glossaries: Sequence[Glossary], phrases: Sequence[Occurrence] = ()
    ) -> Job[Outcome]:
        if piece.approved:  # it is never rewritten, so a conflict with the glossary is only a warning
            source = Flat.of(protect(put_back(piece.text), glossaries)).text if glossaries else ""
            terms = [term for term in find_terms(glossaries, source) if term.source or not term.targets]
            return judged([piece.approved], verify(terms, Flat.of(piece.approved).text, self.target))
        if not setting:
            return Outcome([piece.text], [], [])
        return (yield from translate_sentence(piece.text, setting, [match.pair for match in piece.matches], phrases))

    def _joined(self, segment: Segment, outcomes: Sequence[Outcome]) -> Outcome:
        if not (parts := segment.cut):
            return outcomes[0]

        def whole(options: Sequence[Markup]) -> Markup:
            joined = put_back(parts.join(options, self.source, self.target))
            return with_accelerator(joined, segment.source, segment.request.accelerator) if parts.pieces else joined

        return combined(outcomes, whole)

    def _translation(self, segment: Segment, whole: Outcome, engine: str) -> Translation:
        texts = list(dict.fromkeys(map(str, whole.options)))
        matches = [
            MemoryMatch(str(match.pair.source), str(match.pair.target), round(match.score, 1), match.pair.origin)
            for piece in segment.pieces
            for match in piece.matches
        ]
        return Translation(
            source=str(segment.source),
            text=texts[0],
            domain=segment.choice.domain,
            confidence=segment.choice.confidence,
            engine=engine,
            alternatives=texts[1 : self.options.n_best],
            terms=whole.terms,
            matches=list(dict.fromkeys(matches)),
            warnings=[*segment.warnings, *dict.fromkeys(whole.warnings)],
            markup=whole.options[0],
        )
