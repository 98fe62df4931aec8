"""Whether a candidate is better than the present state, and which one to take if several are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from senmon.engines.neural.training.recipe import Record
from senmon.metrics.bootstrap import Difference
from senmon.workflows.adaptation.trials import Comparison, Suite

GENERAL_BUDGET = 1.0  # BLEU that general text may lose
_SIGNIFICANT = 0.05
_LOSS_GAIN = 0.02  # the share by which the dev loss must fall to count as evidence
_NO_LOSS = 0.5  # BLEU; a smaller fall counts as none, unless it is significant
_OVER_CHANCE = 3.0  # chrF; real translations are tens of points above it
_MORE_WARNINGS = 0.05, 2  # the share of segments, and the number, that a rise must both exceed to count


@dataclass(frozen=True, slots=True)
class Verdict:
    """One candidate's."""

    method: str
    training: Record
    suites: Mapping[Suite, Comparison]
    refusal: str | None  # why it is not better


def refusal(suites: Mapping[Suite, Comparison], loss_before: float | None, loss_after: float | None) -> str | None:
    """Why a candidate must not be activated, if anything speaks against it.

    A few hundred pairs seldom make a real gain of one or two BLEU significant. The dev loss, which rests on every
    token and not on one path of the search, is far less noisy, so its fall may vouch for a gain that is not.
    """
    domain, terms, general = suites[Suite.DOMAIN], suites.get(Suite.TERMS), suites.get(Suite.GENERAL)
    # On shuffled pairs a model learns the targets' wording, so its loss falls and even its scores may rise.
    if domain.over_chance.value < _OVER_CHANCE or domain.over_chance.low <= 0:
        return (
            "its translations fit the held-out targets hardly better than they fit other segments' targets. "
            "Check that the rows of the memory belong together"
        )
    loss_fell = bool(loss_before and loss_after is not None and loss_after < loss_before * (1 - _LOSS_GAIN))
    judged = [("the domain", domain), *([("the domain with terms", terms)] if terms else [])]
    if not any(_gains(comparison, loss_fell) for _, comparison in judged):
        bleu, chrf = domain.bleu.difference.value, domain.chrf.difference.value
        doubt = ", which may be chance" if bleu > 0 and bleu + chrf > 0 else ""
        return f"the domain's BLEU changed by {bleu:+.2f} and its chrF by {chrf:+.2f}{doubt}"
    for name, comparison in judged:
        change, (before, after) = comparison.bleu.difference, comparison.warnings
        if change.value < -_NO_LOSS or (change.value < 0 and change.p_value < _SIGNIFICANT):
            return f"{name} lost {-change.value:.2f} BLEU"
        if after - before > max(_MORE_WARNINGS[0] * comparison.segments, _MORE_WARNINGS[1]):
            return f"in {name}, the segments with warnings rose from {before} to {after}"
    if general and (fall := -general.bleu.difference.value) > GENERAL_BUDGET:
        return f"general text lost {fall:.2f} BLEU, and may lose {GENERAL_BUDGET:g}"
    return None


def _gains(comparison: Comparison, loss_fell: bool) -> bool:
    bleu, chrf = comparison.bleu.difference, comparison.chrf.difference
    is_significant = any(each.value > 0 and each.p_value < _SIGNIFICANT for each in (bleu, chrf))
    return bleu.value > 0 and bleu.value + chrf.value > 0 and (is_significant or loss_fell)


def choose(verdicts: Sequence[Verdict], difference: Callable[[Suite, int, int], Difference]) -> int:
    """The place of the first, and so most promising, that ties with the best. If all are refused, that of the best."""
    suite = Suite.TERMS if Suite.TERMS in verdicts[0].suites else Suite.DOMAIN
    passed = [place for place, verdict in enumerate(verdicts) if not verdict.refusal]
    best = max(passed or range(len(verdicts)), key=lambda place: verdicts[place].suites[suite].bleu.after)
    return next(
        (each for each in passed if each == best or difference(suite, best, each).p_value >= _SIGNIFICANT), best
    )
