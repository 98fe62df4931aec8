"""Translating one sentence: each rung is tried only if it could mend what the best try so far has wrong.

The rungs are: free; terms shown to the model; terms, bans and stand-ins forced; terms hidden behind stand-ins;
without the memory; cut into clauses. What is still wrong after the last becomes a warning.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from senmon.glossary.matching import Occurrence, find_terms
from senmon.glossary.verification import Verdict
from senmon.memory.pairs import Pair
from senmon.pipeline.guards import guarded, usable_matches
from senmon.pipeline.prepare import Approach, Setting, Source, prepare
from senmon.pipeline.restore import Draft, restore
from senmon.pipeline.results import Notice, TermUse
from senmon.pipeline.rounds import Job, together
from senmon.pipeline.segments import cut
from senmon.text.flat import Flat
from senmon.text.markup import Markup
from senmon.text.protected import has_words
from senmon.text.rules import rules_for
from senmon.text.sentences import clause_spans
from senmon.text.words import Span

_LONGEST_WHOLE = 70  # words; models leave parts of longer sentences out
_CLAUSE = 40
_SHORTEST_TO_CUT = 10
_GRAVITY = {
    "term": 8,
    "banned-term": 8,
    "term-appended": 6,
    "placeholder": 4,
    "number": 4,
    "length-limit": 4,
}  # any other fault is 2
_CUTTING_MENDS = {"omission", "repetition", "number", "length-limit", "placeholder", "untranslated"}
_CLAUSE_END = re.compile(r"[\s.,;:。、]*$")


@dataclass(frozen=True, slots=True)
class Outcome:
    """The translation of a sentence, or of several."""

    options: list[Markup]  # the best first
    terms: list[TermUse]
    warnings: list[Notice]


def translate_sentence(
    sentence: Markup, setting: Setting, matches: Sequence[Pair] = (), phrases: Sequence[Occurrence] = ()
) -> Job[Outcome]:
    """`phrases` are the segment's terms without a source, if this sentence is the one that must hold them."""
    text = Flat.of(sentence).text
    if len(text) > 3 * _LONGEST_WHOLE and len(clause_spans(text, setting.source, _LONGEST_WHOLE)) > 1:
        return (yield from _by_clauses(sentence, setting, matches, phrases, _CLAUSE))
    source = Source.of(sentence, setting, usable_matches(text, matches, setting.source), phrases)
    if not has_words(source.text) and not source.terms:
        notices = [Notice("untranslated", "The model cannot read these words.")] if has_words(text) else []
        return Outcome([sentence], [], notices)
    drafts = yield from _climb(source)
    if drafts:
        best = drafts[0]
        outcome = judged(
            [draft.markup for draft in drafts if _gravity(draft) <= _gravity(best)], best.terms, best.faults
        )
    else:
        outcome = Outcome(
            [sentence], [], [Notice("length-limit", "The text is too long for the model, and was copied.")]
        )
    words = len(clause_spans(text, setting.source, 1)) if outcome.warnings else 0
    if words >= (_SHORTEST_TO_CUT if drafts else 2) and any(each.code in _CUTTING_MENDS for each in outcome.warnings):
        other = yield from _by_clauses(sentence, setting, matches, phrases, (2 * words + 2) // 3)
        if not drafts or _weight(other.warnings) < _weight(outcome.warnings):
            return other
    return outcome


def judged(options: list[Markup], verdict: Verdict, faults: Sequence[Notice] = ()) -> Outcome:
    terms = [
        TermUse(use.occurrence.source, use.target, use.met)
        for use in verdict.uses
        if use.met or use.occurrence.required
    ]
    return Outcome(options, terms, [*_term_faults(verdict), *faults])


def _climb(source: Source) -> Job[list[Draft]]:
    """The drafts of the best try, best first."""
    approach = Approach(with_memory=bool(source.matches))
    best = latest = yield from _attempt(source, approach)

    def then(**changes: object) -> Job[None]:
        nonlocal approach, best, latest
        if (changed := replace(approach, **changes)) != approach:  # type: ignore[arg-type]
            approach = changed
            latest = (yield from _attempt(source, approach)) or latest
            best = min(best, latest, key=lambda drafts: _gravity(drafts[0]))

    def unmet(drafts: list[Draft]) -> frozenset[Occurrence]:
        """A term that is short of uses counts everywhere, since the text does not tell which one was missed."""
        short = {use.occurrence.targets for use in drafts[0].terms.uses if not use.met}
        return frozenset(term for term in source.terms if term.targets in short and term.source)

    def has(*codes: str) -> bool:
        return any(fault.code in codes for fault in (*_term_faults(best[0].terms), *best[0].faults))

    if not best:
        return best
    if unmet(best):
        yield from then(shown=unmet(best))
    if has("term", "banned-term", "placeholder"):
        yield from then(shown=approach.shown | unmet(latest), forced=True)
    if has("term", "term-appended", "term-placement") or (
        approach.shown and has("repetition", "untranslated", "length-limit")
    ):
        wanted = frozenset(term for term in source.terms if term.required and term.source)
        yield from then(hidden=wanted, forced=any(term.banned or not term.source for term in source.terms))
    if best[0].faults or has("term", "banned-term"):
        yield from then(with_memory=False)
    return best


def _attempt(source: Source, approach: Approach) -> Job[list[Draft]]:
    general = _drafts(source, replace(approach, with_memory=False))
    return guarded(source, _drafts(source, approach), general) if approach.with_memory else general


def _drafts(source: Source, approach: Approach) -> Job[list[Draft]]:
    prepared, drafts = prepare(source, approach), []
    (hypotheses,) = yield [(source.setting.engine, prepared.sentence)]
    for hypothesis in hypotheses:  # the runners-up are free, and one of them may have what the best lacks
        drafts.append(restore(source, prepared, hypothesis))
        if source.setting.n_best == 1 and not _gravity(drafts[-1]):
            break
    return sorted(drafts, key=_gravity)


def _by_clauses(
    sentence: Markup, setting: Setting, matches: Sequence[Pair], phrases: Sequence[Occurrence], most_words: int
) -> Job[Outcome]:
    clauses = cut(sentence, lambda text: _clause_spans(text, setting, most_words))
    if len(clauses.pieces) < 2:
        return Outcome([sentence], [], [Notice("length-limit", "The text is too long for the model, and was copied.")])
    outcomes = yield from together(
        translate_sentence(clause, setting, matches, () if index else phrases)
        for index, clause in enumerate(clauses.pieces)
    )
    for index, (clause, outcome) in enumerate(zip(clauses.pieces, outcomes, strict=True)):
        is_first, is_last = index == 0, index == len(outcomes) - 1
        outcome.options[:] = [
            _as_clause(clause, option, setting.target, is_first, is_last) for option in outcome.options
        ]
    return combined(outcomes, lambda options: clauses.join(options, setting.source, setting.target))


def combined(outcomes: Sequence[Outcome], join: Callable[[list[Markup]], Markup]) -> Outcome:
    """The outcome of a whole. Its second option takes each part's second, where there is one, and so on."""
    ranks = range(max((len(outcome.options) for outcome in outcomes), default=1))
    options = [join([each.options[rank if rank < len(each.options) else 0] for each in outcomes]) for rank in ranks]
    terms = [term for outcome in outcomes for term in outcome.terms]
    return Outcome(options, terms, [warning for outcome in outcomes for warning in outcome.warnings])


def _clause_spans(text: str, setting: Setting, most_words: int) -> list[Span]:
    """Clauses, joined again wherever a cut would part the words of a term."""
    terms = [term.span for term in find_terms(setting.glossaries, text) if term.span]
    spans: list[Span] = []
    for start, end in clause_spans(text, setting.source, most_words):
        if spans and any(first < start < last for first, last in terms):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _as_clause(clause: Markup, translation: Markup, language: str, is_first: bool, is_last: bool) -> Markup:
    """Undo the capital and the full stop that a model gives to whatever it translates."""
    parts, source, rules = list(translation.parts), clause.plain, rules_for(language)
    if not is_first and parts and isinstance(text := parts[0], str) and source[:1].islower():
        is_common = text.partition(" ")[0].lower() in rules.function_words and not text.startswith("Sie")
        parts[0] = text[0].lower() + text[1:] if is_common or not rules.capitalised_nouns else text
    if not is_last and parts and isinstance(text := parts[-1], str) and not source.endswith((".", "。")):
        mark = source[-1] if source.endswith((",", ";", ":")) else "," * source.endswith(("、", "，", "；"))
        parts[-1] = _CLAUSE_END.sub("", text) + (mark if rules.spaced else "、")
    return Markup.of(parts)


def _term_faults(verdict: Verdict) -> list[Notice]:
    faults = [Notice("banned-term", f"The translation uses {use.word!r}, which is banned.") for use in verdict.banned]
    for term in verdict.missing:
        wanted = " or ".join(map(repr, term.targets))
        faults.append(
            Notice("term", f"The translation lacks {wanted}{f' for {term.source!r}' if term.source else ''}.")
        )
    return faults


def _weight(faults: Sequence[Notice]) -> int:
    return sum(_GRAVITY.get(fault.code, 2) for fault in faults)


def _gravity(draft: Draft) -> float:
    """How much is wrong with a draft. A preferred term that is missing counts for less than any fault."""
    wishes = sum(not use.met and not use.occurrence.required for use in draft.terms.uses)
    return _weight([*_term_faults(draft.terms), *draft.faults]) + wishes / (wishes + 1)
