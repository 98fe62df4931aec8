"""Trying a sentence in one way after another, until nothing is wrong with it.

The first try is free, or has the terms as hints if the model expects them. Each rung then changes the approach, but
only if that could mend what the best try so far has wrong. `sentences` adds the last resort, which is to cut the
sentence into clauses.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise

from senmon.engines.engine import hint_kind
from senmon.glossary.matching import Occurrence
from senmon.pipeline.guards import guarded
from senmon.pipeline.outcome import gravity, term_faults
from senmon.pipeline.prepare import Approach, Source, prepare
from senmon.pipeline.restore import Draft, restore
from senmon.pipeline.results import Notice
from senmon.pipeline.rounds import Job
from senmon.pipeline.wording import unlikely_terms
from senmon.text.rules import rules_for

_REST_OF_WORD = re.compile(r"\w*")


def climb(source: Source) -> Job[list[Draft]]:
    """The best drafts that any try gave, best first. There are none if the sentence is too long for the engine."""
    badness, free = partial(_badness, source), Approach(with_memory=bool(source.matches))
    approach = _first_approach(free, source)
    best = latest = yield from _attempt(source, approach)
    if not best and approach != free:  # the terms may be what made it too long
        best = latest = yield from _attempt(source, approach := free)
    for rung in _RUNGS:
        if not best or not badness(best[0]):
            break
        wrong = {fault.code for fault in _faults(source, best[0])}
        if (changed := rung(approach, source, wrong, latest[0])) != approach:
            approach = changed
            latest = (yield from _attempt(source, approach)) or latest
            best = min(best, latest, key=lambda drafts: badness(drafts[0]))
    return [draft for draft in best if badness(draft) <= badness(best[0])]


def _first_approach(free: Approach, source: Source) -> Approach:
    setting, terms = source.setting, [term for term in source.terms if term.targets]
    if setting.term_method in ("search", "both") and source.terms:
        free = replace(free, forced=True)
    if not terms or setting.term_method in ("none", "search"):
        return free
    if setting.term_method != "auto":
        return _offered(free, source, terms)
    if not (kind := hint_kind(setting.engine, setting.variant)):
        return free if source.matches else _offered(free, source, unlikely_terms(terms))
    # A hint would take from the model the choice of a synonym, and of an ending too unless it was taught to inflect.
    return _offered(
        free,
        source,
        [term for term in terms if len(term.targets) == 1 and (kind == "lemmas" or not term.inflected)],
    )


def _offered(approach: Approach, source: Source, terms: Iterable[Occurrence]) -> Approach:
    """With these terms in the input too, in the way that the model knows best."""
    kind = hint_kind(source.setting.engine, source.setting.variant)
    terms = [term for term in terms if term.source or kind == "phrases"]
    if kind:
        return replace(approach, hinted=approach.hinted.union(terms))
    return replace(approach, shown=approach.shown.union(terms))


def _offer_terms(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    return _offered(approach, source, _unmet(source, latest)) if source.setting.term_method == "auto" else approach


def _force(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    if approach.forced or not wrong & {"term", "banned-term", "placeholder"}:
        return approach
    text, accepted = latest.flat.text, []
    for use in latest.terms.uses if rules_for(source.setting.target).spaced else ():
        if use.span:  # from the start of its word, which may be a compound
            start = use.span[0] - len(_REST_OF_WORD.findall(text[: use.span[0]][::-1])[0])
            accepted.append((use.occurrence, text[start : use.span[1]]))
    return replace(_offer_terms(approach, source, wrong, latest), forced=True, accepted=tuple(accepted))


def _show_hinted_terms(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    if source.setting.term_method != "auto" or not wrong & {"term", "term-appended"}:
        return approach
    return replace(approach, shown=approach.shown.union(term for term in approach.hinted if term.source))


def _hide_terms(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    is_confused = (approach.shown or approach.hinted) and wrong & {"repetition", "untranslated", "length-limit"}
    is_misplaced = is_confused or wrong & {"term-appended", "term-placement"}
    if not ("term" in wrong or (is_misplaced and source.setting.term_method == "auto")):
        return approach
    unmet = approach.hidden | _unmet(source, latest)
    # A stand-in gives a phrase without a source no better place, so only one that is missing gets it.
    hidden = frozenset(term for term in source.terms if term.required and (term.source or term in unmet))
    forced = any(term.banned or not term.source for term in source.terms)
    return replace(approach, hidden=hidden, forced=forced) if hidden else approach


def _drop_memory(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    return replace(approach, with_memory=False) if wrong else approach


def _hide_numbers(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    return replace(approach, hide_numbers=True) if "number" in wrong else approach


def _forbid_copying(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    if "untranslated" not in wrong:
        return approach
    neighbours = pairwise(source.text.split())
    return replace(approach, avoided=tuple(f"{a} {b}" for a, b in neighbours if (a + b).isalpha() and b.islower()))


# Terms are hidden twice, since the try that hides one phrase may lose another.
_RUNGS = (
    _offer_terms,
    _force,
    _show_hinted_terms,
    _hide_terms,
    _hide_terms,
    _drop_memory,
    _hide_numbers,
    _forbid_copying,
)


def _unmet(source: Source, draft: Draft) -> frozenset[Occurrence]:
    """A term that is short of uses counts everywhere, since the text does not tell which one was missed."""
    short = {use.occurrence.targets for use in draft.terms.uses if not use.met}
    return frozenset(term for term in source.terms if term.targets in short) | draft.strays


def _attempt(source: Source, approach: Approach) -> Job[list[Draft]]:
    return guarded(source, approach, partial(_drafts, source)) if approach.with_memory else _drafts(source, approach)


def _drafts(source: Source, approach: Approach) -> Job[list[Draft]]:
    prepared, drafts = prepare(source, approach), []
    (hypotheses,) = yield [(source.setting.engine, prepared.sentence)]
    for hypothesis in hypotheses:  # the runners-up are free, and one of them may have what the best lacks
        drafts.append(restore(source, prepared, hypothesis))
        if source.setting.n_best == 1 and not _badness(source, drafts[-1]):
            break
    return sorted(drafts, key=partial(_badness, source))


def _faults(source: Source, draft: Draft) -> list[Notice]:
    """Those that the ladder is to mend."""
    return [*term_faults(draft.terms), *draft.faults] if source.setting.keeps_terms else draft.faults


def _badness(source: Source, draft: Draft) -> float:
    """Preferred terms that are missing, and terms that seem out of place, count for less than any fault."""
    wishes = len(draft.strays)
    if source.setting.term_method == "auto":
        wishes += sum(not use.met and not use.occurrence.required for use in draft.terms.uses)
    return gravity(_faults(source, draft)) + wishes / (wishes + 1)
