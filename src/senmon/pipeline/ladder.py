"""Trying a sentence in one way after another, until nothing is wrong with it.

The first try is free. Each rung then changes the approach, but only if that could mend what the best try so far has
wrong. `sentences` adds the last resort, which is to cut the sentence into clauses.
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise

from senmon.glossary.matching import Occurrence
from senmon.pipeline.guards import guarded
from senmon.pipeline.outcome import gravity, term_faults
from senmon.pipeline.prepare import Approach, Source, prepare
from senmon.pipeline.restore import Draft, restore
from senmon.pipeline.rounds import Job


def climb(source: Source) -> Job[list[Draft]]:
    """The best drafts that any try gave, best first. There are none if the sentence is too long for the engine."""
    approach = Approach(with_memory=bool(source.matches))
    best = latest = yield from _attempt(source, approach)
    for rung in _RUNGS:
        if not best or not _badness(best[0]):
            break
        wrong = {fault.code for fault in (*term_faults(best[0].terms), *best[0].faults)}
        if (changed := rung(approach, source, wrong, latest[0])) != approach:
            approach = changed
            latest = (yield from _attempt(source, approach)) or latest
            best = min(best, latest, key=lambda drafts: _badness(drafts[0]))
    return [draft for draft in best if _badness(draft) <= _badness(best[0])]


def _show_terms(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    return replace(approach, shown=_unmet(source, latest))


def _force(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    if not wrong & {"term", "banned-term", "placeholder"}:
        return approach
    return replace(approach, shown=approach.shown | _unmet(source, latest), forced=True)


def _hide_terms(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    is_confused = approach.shown and wrong & {"repetition", "untranslated", "length-limit"}
    if not (wrong & {"term", "term-appended", "term-placement"} or is_confused):
        return approach
    # Unforced, since a stand-in that the model leaves out is better put in by alignment than after the end.
    hidden = frozenset(term for term in source.terms if term.required)
    return replace(approach, hidden=hidden, forced=any(term.banned or not term.source for term in source.terms))


def _drop_memory(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    return replace(approach, with_memory=False) if wrong else approach


def _hide_numbers(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    return replace(approach, hide_numbers=True) if "number" in wrong else approach


def _forbid_copying(approach: Approach, source: Source, wrong: set[str], latest: Draft) -> Approach:
    if "untranslated" not in wrong:
        return approach
    neighbours = pairwise(source.text.split())
    return replace(approach, avoided=tuple(f"{a} {b}" for a, b in neighbours if (a + b).isalpha() and b.islower()))


_RUNGS = _show_terms, _force, _hide_terms, _drop_memory, _hide_numbers, _forbid_copying


def _unmet(source: Source, draft: Draft) -> frozenset[Occurrence]:
    """A term that is short of uses counts everywhere, since the text does not tell which one was missed."""
    short = {use.occurrence.targets for use in draft.terms.uses if not use.met}
    return frozenset(term for term in source.terms if term.targets in short and term.source)


def _attempt(source: Source, approach: Approach) -> Job[list[Draft]]:
    return guarded(source, approach, partial(_drafts, source)) if approach.with_memory else _drafts(source, approach)


def _drafts(source: Source, approach: Approach) -> Job[list[Draft]]:
    prepared, drafts = prepare(source, approach), []
    (hypotheses,) = yield [(source.setting.engine, prepared.sentence)]
    for hypothesis in hypotheses:  # the runners-up are free, and one of them may have what the best lacks
        drafts.append(restore(source, prepared, hypothesis))
        if source.setting.n_best == 1 and not _badness(drafts[-1]):
            break
    return sorted(drafts, key=_badness)


def _badness(draft: Draft) -> float:
    """Preferred terms that are missing count for less than any fault."""
    wishes = sum(not use.met and not use.occurrence.required for use in draft.terms.uses)
    return gravity([*term_faults(draft.terms), *draft.faults]) + wishes / (wishes + 1)
