"""Translating one sentence: whole if that works, and clause by clause if it is very long or comes out damaged."""

import re
from collections.abc import Sequence

from senmon.glossary.matching import Occurrence
from senmon.glossary.verification import verify
from senmon.memory.pairs import Pair
from senmon.pipeline.guards import usable_matches
from senmon.pipeline.ladder import climb
from senmon.pipeline.outcome import Outcome, combined, gravity, judged
from senmon.pipeline.prepare import Setting, Source
from senmon.pipeline.protection import with_terms_whole
from senmon.pipeline.results import Notice
from senmon.pipeline.rounds import Job, together
from senmon.pipeline.segments import cut
from senmon.text.flat import Flat
from senmon.text.markup import Markup
from senmon.text.protected import has_words
from senmon.text.rules import rules_for
from senmon.text.sentences import clause_spans

_LONGEST_WHOLE = 70  # words; models leave parts of longer sentences out
_CLAUSE = 50
_SHORTEST_TO_CUT = 10
_CUTTING_MENDS = {"omission", "repetition", "number", "length-limit", "placeholder", "untranslated"}
_INNER_STOP = re.compile(r"\w\w[.!?;] \w")  # perhaps two sentences after all
_CLAUSE_END = re.compile(r"(?<![\s.,;:。、])[\s.,;:。、]*$")
_TOO_LONG = Notice("length-limit", "The text is too long for the model, and was copied.")
_UNREADABLE = Notice("untranslated", "The model cannot read these words.")


def translate_sentence(
    sentence: Markup, setting: Setting, matches: Sequence[Pair] = (), phrases: Sequence[Occurrence] = ()
) -> Job[Outcome]:
    """`phrases` are the segment's terms without a source, if this sentence is the one that must hold them."""
    text = Flat.of(sentence).text
    is_long = len(text) > 2 * _LONGEST_WHOLE and len(clause_spans(text, setting.source, _LONGEST_WHOLE)) > 1
    if is_long and (in_parts := (yield from _by_clauses(sentence, setting, matches, phrases, _CLAUSE))):
        return in_parts
    source = Source.of(sentence, setting, usable_matches(text, matches, setting.source), phrases)
    if not has_words(source.text) and not any(term.targets for term in source.terms):
        return Outcome([sentence], [], [_UNREADABLE] if has_words(text) else [])
    if drafts := (yield from climb(source)):
        whole = judged([draft.markup for draft in drafts], drafts[0].terms, drafts[0].faults)
    else:
        whole = judged([sentence], verify(source.terms, text, setting.target), [_TOO_LONG])
    if _CUTTING_MENDS.isdisjoint(warning.code for warning in whole.warnings):
        return whole
    words = len(clause_spans(text, setting.source, 1))
    if drafts and words < _SHORTEST_TO_CUT and not _INNER_STOP.search(text):
        return whole
    in_parts = yield from _by_clauses(sentence, setting, matches, phrases, (2 * words + 1) // 3)
    return in_parts if in_parts and (not drafts or gravity(in_parts.warnings) < gravity(whole.warnings)) else whole


def _by_clauses(
    sentence: Markup, setting: Setting, matches: Sequence[Pair], phrases: Sequence[Occurrence], most_words: int
) -> Job[Outcome | None]:
    """None if the sentence cannot be cut."""
    clauses = cut(
        sentence,
        lambda text: with_terms_whole(clause_spans(text, setting.source, most_words), text, setting.glossaries),
    )
    if len(clauses.pieces) < 2:
        return None
    outcomes = yield from together(translate_sentence(clause, setting, matches) for clause in clauses.pieces)
    homes: dict[int, list[Occurrence]] = {}  # a phrase goes to the clause that has it by itself, or else the longest
    texts = [outcome.options[0].plain for outcome in outcomes]
    for phrase in phrases:
        fits = [(not verify([phrase], text, setting.target).missing, len(text)) for text in texts]
        homes.setdefault(fits.index(max(fits)), []).append(phrase)
    for index, own in homes.items():
        outcomes[index] = yield from translate_sentence(clauses.pieces[index], setting, matches, own)

    def join(options: list[Markup]) -> Markup:
        fitted = [
            _as_clause(clause, option, setting.target, is_first=index == 0, is_last=index == len(options) - 1)
            for index, (clause, option) in enumerate(zip(clauses.pieces, options, strict=True))
        ]
        return clauses.join(fitted, setting.source, setting.target)

    return combined(outcomes, join)


def _as_clause(clause: Markup, translation: Markup, language: str, is_first: bool, is_last: bool) -> Markup:
    """Undo the capital and the full stop that a model gives to whatever it translates."""
    parts, source, rules = list(translation.parts), clause.plain, rules_for(language)
    if not is_first and parts and isinstance(text := parts[0], str) and source[:1].islower():
        word = text.partition(" ")[0]
        may_be_name = rules.capitalised_nouns or word in source
        is_slight = word.lower() in rules.function_words | rules.conjunctions
        if (is_slight or not may_be_name) and word not in rules.capitalised_pronouns:
            parts[0] = text[0].lower() + text[1:]
    if not is_last and parts and isinstance(text := parts[-1], str) and not source.endswith((".", "。", "!", "?")):
        mark = source[-1] if source.endswith((",", ";", ":")) else "," * source.endswith(("、", "，", "；"))
        parts[-1] = _CLAUSE_END.sub("", text) + (mark if rules.spaced else "、")
    return Markup.of(parts)
