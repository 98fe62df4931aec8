"""The steps for one batch of segments whose domains are chosen: recall, cut, translate, join."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from senmon.engines.engine import SearchOptions
from senmon.errors import InputError
from senmon.glossary.matching import Glossary, Occurrence, find_terms
from senmon.glossary.verification import Verdict, verify
from senmon.memory.pairs import Match
from senmon.pipeline.domains import Choice
from senmon.pipeline.outcome import Outcome, combined, judged
from senmon.pipeline.prepare import Setting
from senmon.pipeline.protection import protect, with_terms_whole
from senmon.pipeline.recall import Query, Recall
from senmon.pipeline.results import MemoryMatch, Notice, Request, Translation
from senmon.pipeline.roster import Served
from senmon.pipeline.rounds import Answers, Job, remembering, run, together
from senmon.pipeline.segments import Cut, cut
from senmon.pipeline.sentences import translate_sentence
from senmon.text.accelerators import with_accelerator, without_accelerator
from senmon.text.flat import Flat, put_back
from senmon.text.icu import split_message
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
    engine: Served | None = None  # set if it was needed


@dataclass(slots=True)
class Segment:
    request: Request
    source: Markup
    choice: Choice
    glossaries: list[Glossary]  # in order of precedence
    answers: Answers | None = None  # shared with its draft, if routing needed one
    cut: Cut | None = None
    pieces: list[_Piece] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Pipeline:
    source: str
    target: str
    recall: Recall
    engine_for: Callable[[Choice], Served]  # asked only when a sentence needs it
    options: SearchOptions

    def translate(self, segments: Sequence[Segment]) -> list[Translation]:
        return run(together(self.jobs(segments)), self.options)

    def jobs(self, segments: Sequence[Segment]) -> list[Job[Translation]]:
        self._recall_segments(segments)
        self._recall_sentences([(segment, piece) for segment in segments if segment.cut for piece in segment.pieces])
        jobs = ((self._translate(segment), segment.answers) for segment in segments)
        return [job if answers is None else remembering(job, answers) for job, answers in jobs]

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
                split_message(Flat.of(segment.source).text)
            except InputError as error:  # a malformed ICU message is left as it is, and costs no other segment
                segment.cut = Cut([], [segment.source], frozenset())
                segment.warnings.append(Notice("untranslated", str(error)))
            else:
                segment.cut = self._sentences(segment)
                segment.pieces = [_Piece(sentence) for sentence in segment.cut.pieces]

    def _sentences(self, segment: Segment) -> Cut:
        protected = protect(without_accelerator(segment.source, segment.request.accelerator), segment.glossaries)
        return cut(
            protected, lambda text: with_terms_whole(sentence_spans(text, self.source), text, segment.glossaries)
        )

    def _recall_sentences(self, sentences: Sequence[tuple[Segment, _Piece]]) -> None:
        asked = [(piece, Query(put_back(piece.text), each.choice)) for each, piece in sentences if each.choice.memories]
        for (piece, _), found in zip(
            asked, self.recall.exact([query for _, query in asked], are_parts=True), strict=True
        ):
            if found:
                piece.approved, piece.matches = found[1], [found[0]]
        asked = [(piece, query) for piece, query in asked if not piece.approved and has_words(query.text.plain)]
        for (piece, _), matches in zip(asked, self.recall.fuzzy([query for _, query in asked]), strict=True):
            piece.matches = matches

    def _translate(self, segment: Segment) -> Job[Translation]:
        phrases = [term for term in find_terms(segment.glossaries, "") if term.targets]
        given = phrases if phrases and self._can_take_at_once(segment, phrases) else []
        outcomes = yield from together(self._outcome(segment, piece, given) for piece in segment.pieces)
        if phrases and segment.source.plain.strip() and not (given and segment.pieces[0].engine):
            whole = yield from self._with_phrases(segment, outcomes, phrases)
        else:
            whole = self._joined(segment, outcomes)
        return self._translation(segment, whole)

    def _outcome(self, segment: Segment, piece: _Piece, phrases: Sequence[Occurrence] = ()) -> Job[Outcome]:
        glossaries = segment.glossaries
        if piece.approved:  # it is never rewritten, so a conflict with the glossary is only a warning
            source = Flat.of(protect(put_back(piece.text), glossaries)).text if glossaries else ""
            terms = [term for term in find_terms(glossaries, source) if term.source or not term.targets]
            return judged([piece.approved], verify(terms, Flat.of(piece.approved).text, self.target))
        text = Flat.of(piece.text).text
        if not has_words(text) and not any(term.source and term.targets for term in find_terms(glossaries, text)):
            return Outcome([piece.text], [], [])
        served = piece.engine = self.engine_for(segment.choice)
        n_best, method = self.options.n_best, self.options.term_method
        setting = Setting(self.source, self.target, served.engine, glossaries, n_best, served.variant, method)
        return (yield from translate_sentence(piece.text, setting, [match.pair for match in piece.matches], phrases))

    def _can_take_at_once(self, segment: Segment, phrases: list[Occurrence]) -> bool:
        """Whether the phrases can go in only one sentence, and none of them may come back as something set aside."""
        if len(segment.pieces) != 1 or Flat.of(segment.pieces[0].text).words:
            return False
        return not any(use.met for use in verify(phrases, segment.source.plain, self.target).uses)

    def _with_phrases(self, segment: Segment, outcomes: list[Outcome], phrases: list[Occurrence]) -> Job[Outcome]:
        """A phrase without a source may go in any sentence. If none has it by itself, the longest is made to."""

        def verdict(phrases: list[Occurrence], *texts: Markup) -> Verdict:
            return verify(phrases, " ".join(Flat.of(put_back(text)).text for text in texts), self.target)

        lengths = {index: len(piece.text.plain) for index, piece in enumerate(segment.pieces) if piece.engine}
        best = [outcome.options[0] for outcome in outcomes]
        given: list[Occurrence] = []
        if lengths and verdict(phrases, *best).missing:
            longest = max(lengths, key=lengths.__getitem__)
            own = best.pop(longest)
            # A phrase that was set aside, as a name or an address may be, comes back by itself.
            lacking, unwritten = verdict(phrases, own).missing, verify(phrases, Flat.of(own).text, self.target).missing
            given = [each for each in verdict(phrases, *best).missing if each in lacking or each not in unwritten]
            outcomes[longest] = yield from self._outcome(segment, segment.pieces[longest], given)
        whole = self._joined(segment, outcomes)
        others = judged([], verdict([phrase for phrase in phrases if phrase not in given], whole.options[0]))
        missing = set(verdict(phrases, whole.options[0]).missing)
        options = [option for option in whole.options if missing.issuperset(verdict(phrases, option).missing)]
        return Outcome(options, whole.terms + others.terms, whole.warnings + others.warnings)

    def _joined(self, segment: Segment, outcomes: Sequence[Outcome]) -> Outcome:
        if not (parts := segment.cut):
            return outcomes[0]

        def whole(options: Sequence[Markup]) -> Markup:
            joined = put_back(parts.join(options, self.source, self.target))
            return with_accelerator(joined, segment.source, segment.request.accelerator) if parts.pieces else joined

        return combined(outcomes, whole)

    def _translation(self, segment: Segment, whole: Outcome) -> Translation:
        engines = [piece.engine for piece in segment.pieces if piece.engine]
        is_recalled = any(piece.approved for piece in segment.pieces)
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
            engine=engines[0].name if engines else MEMORY if is_recalled else COPY,
            alternatives=texts[1 : self.options.n_best],
            terms=whole.terms,
            matches=list(dict.fromkeys(matches)),
            warnings=[*segment.warnings, *(engines[0].notices if engines else ()), *dict.fromkeys(whole.warnings)],
            markup=whole.options[0],
        )
