from dataclasses import replace

import pytest

from senmon.engines.neural.training.recipe import Record
from senmon.metrics.bootstrap import Difference
from senmon.workflows.adaptation.gate import Verdict, choose, refusal
from senmon.workflows.adaptation.trials import Change, Comparison, Suite

FELL, STAYED = (2.0, 1.6), (2.0, 1.99)


def difference(value, noise=1.5):
    return Difference(value, value - noise, value + noise, 0.01 if abs(value) > noise else 0.3)


def changed(bleu, chrf=None, **changes):
    scores = (Change(30, 30 + value, difference(value)) for value in (bleu, bleu if chrf is None else chrf))
    return replace(Comparison(200, 200, *scores, (3, 3), difference(30)), **changes)


@pytest.mark.parametrize(
    ("suites", "losses"),
    [
        ({"domain": changed(1.0)}, FELL),
        ({"domain": changed(2.0)}, STAYED),
        ({"domain": changed(2.0), "general": changed(-0.9), "forced": changed(-6)}, FELL),
        ({"domain": changed(-0.2), "terms": changed(4)}, STAYED),
    ],
)
def test_a_gain_with_evidence_passes(suites, losses):
    assert refusal(suites, *losses) is None


@pytest.mark.parametrize(
    ("suites", "losses", "reason"),
    [
        ({"domain": changed(1.0)}, STAYED, "may be chance"),
        ({"domain": changed(-0.1, 2)}, FELL, "BLEU changed by -0.10"),
        ({"domain": changed(0.4, -1)}, FELL, "chrF by -1.00"),
        ({"domain": changed(2.0, over_chance=difference(0.5))}, FELL, "belong together"),
        ({"domain": changed(3.0, warnings=(3, 30))}, FELL, "warnings rose"),
        ({"domain": changed(5.0), "general": changed(-1.1)}, FELL, "general text lost 1.10"),
        ({"domain": changed(-0.8), "terms": changed(9)}, FELL, "the domain lost 0.80"),
        ({"domain": changed(2), "terms": changed(-3)}, FELL, "with terms lost 3.00"),
    ],
)
def test_anything_else_is_refused_with_its_reason(suites, losses, reason):
    assert reason in refusal(suites, *losses)


@pytest.mark.parametrize(
    ("gains", "refused", "chosen"), [([2, 3], [], 0), ([2, 3, 5], [], 2), ([2, 9], [1], 0), ([-2, -1], [0, 1], 1)]
)
def test_the_cheapest_that_ties_with_the_best_is_chosen(gains, refused, chosen):
    verdicts = [
        Verdict("", Record(), {Suite.DOMAIN: changed(gain)}, "no" if place in refused else None)
        for place, gain in enumerate(gains)
    ]
    assert choose(verdicts, lambda suite, first, second: difference(gains[first] - gains[second])) == chosen
