"""What became of a sentence, and how to weigh what is wrong with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from senmon.glossary.verification import Verdict
from senmon.pipeline.results import Notice, TermUse
from senmon.text.markup import Markup

# Terms are guaranteed, so one that is missing outweighs all the other faults of a sentence together.
_GRAVITY = {"term": 100, "banned-term": 100, "term-appended": 6, "placeholder": 4, "number": 4, "length-limit": 4}
_OTHER_GRAVITY = 2


@dataclass(frozen=True, slots=True)
class Outcome:
    """The translation of a sentence, or of several."""

    options: list[Markup]  # the best first
    terms: list[TermUse]
    warnings: list[Notice]


def judged(options: list[Markup], verdict: Verdict, faults: Sequence[Notice] = ()) -> Outcome:
    uses = [use for use in verdict.uses if use.met or use.occurrence.required]
    terms = [
        TermUse(use.occurrence.source, use.target, use.met, use.occurrence.targets if use.occurrence.required else ())
        for use in uses
    ]
    return Outcome(options, terms, [*term_faults(verdict), *faults])


def combined(outcomes: Sequence[Outcome], join: Callable[[list[Markup]], Markup]) -> Outcome:
    """The outcome of a whole. Its second option takes each part's second, where there is one, and so on."""
    ranks = range(max((len(outcome.options) for outcome in outcomes), default=1))
    options = [join([each.options[rank if rank < len(each.options) else 0] for each in outcomes]) for rank in ranks]
    terms = [term for outcome in outcomes for term in outcome.terms]
    return Outcome(options, terms, [warning for outcome in outcomes for warning in outcome.warnings])


def term_faults(verdict: Verdict) -> list[Notice]:
    faults = [Notice("banned-term", f"The translation uses {use.word!r}, which is banned.") for use in verdict.banned]
    for term in verdict.missing:
        wanted, reason = " or ".join(map(repr, term.targets)), f" for {term.source!r}" if term.source else ""
        faults.append(Notice("term", f"The translation lacks {wanted}{reason}."))
    return faults


def gravity(faults: Sequence[Notice]) -> int:
    return sum(_GRAVITY.get(fault.code, _OTHER_GRAVITY) for fault in faults)
