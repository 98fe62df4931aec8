from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.routing.router import Lesson, Router, Turn
from senmon.routing.signals import SignalModel, tallied

DOMAINS = "bar", "cafe"


def model(**values):
    """Each domain's records, as lists of signals."""
    return SignalModel(tallied((signals, domain) for domain in values for signals in values[domain]), DOMAINS)


def favoured(signals, **given):
    bar, cafe = signals.ratios(given)
    return "bar" if bar > 2 * cafe else "cafe" if cafe > 2 * bar else None


def test_text_and_signal_multiply():
    records = {"bar": [Turn("", (), {"venue": "cellar"})] * 3, "cafe": [Turn("", (), {"venue": "terrace"})] * 3}
    router = Router.train({domain: Lesson(["Hello."], records=records[domain]) for domain in DOMAINS}, "en")
    (route,) = replace(router, judge=lambda text: np.array([0.6, 0.4, 0])).route([Turn("", (), {"venue": "terrace"})])
    assert route.scores == pytest.approx({"bar": 3 / 11, "cafe": 8 / 11})


def test_unknown_signals_and_values_change_nothing_and_spelling_does_not_matter():
    signals = model(bar=[{"venue": "Cellar"}] * 9, cafe=[{"venue": "terrace"}] * 9)
    for unknown in {}, {"venue": "roof"}, {"device": "kiosk"}, {"venue": None}, {"venue": "14:30"}:
        assert signals.ratios(unknown).tolist() == [1, 1]
    assert favoured(signals, VENUE=" ｃｅｌｌａｒ ") == "bar"


@pytest.mark.parametrize(
    ("hour", "domain"),
    [
        (0, "bar"),
        ("21.5", "bar"),
        ("11 pm", "bar"),
        ("7:40", "cafe"),
        (datetime(2031, 5, 6, 10, 5), "cafe"),
        (15, None),
    ],
)
def test_an_hour_is_like_those_near_it_around_the_clock(hour, domain):
    signals = model(bar=[{"hour": 22}, {"hour": "23:10"}] * 9, cafe=[{"hour": 8}, {"hour": "2030-01-01T09:00Z"}] * 9)
    assert favoured(signals, hour=hour) == domain


def test_amounts_are_like_their_neighbours_but_a_few_numbers_are_names():
    signals = model(
        bar=[{"noise": 70 + step / 2, "till": 101} for step in range(20)],
        cafe=[{"noise": 40 + step / 2, "till": 102} for step in range(20)],
    )
    assert [favoured(signals, noise=noise) for noise in (75.3, 38, 500)] == ["bar", "cafe", None]
    assert [favoured(signals, till=till) for till in ("101", 102.0, 103)] == ["bar", "cafe", None]


def test_a_domain_is_neither_favoured_for_its_many_records_nor_passed_over_for_having_none():
    assert favoured(model(bar=[{"device": "phone"}] * 900, cafe=[{"device": "phone"}] * 9), device="phone") is None
    assert model(bar=[{"device": "phone"}, {"device": "kiosk"}]).ratios({"device": "phone"})[1] == 1


VALUES = st.text(max_size=6) | st.floats() | st.integers() | st.times() | st.sampled_from(["@", "@3", "25:00"])
SIGNALS = st.dictionaries(st.sampled_from(["hour", "size"]), VALUES)


@given(st.lists(SIGNALS), st.lists(SIGNALS), SIGNALS)
def test_no_signal_rules_a_domain_out(bar, cafe, signals):
    ratios = model(bar=bar, cafe=cafe).ratios(signals)
    assert np.isfinite(ratios).all()
    assert (ratios > 0).all()
