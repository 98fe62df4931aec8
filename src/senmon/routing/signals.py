"""What is known beside the text, such as the venue, the hour or the device.

Each signal multiplies a domain's chance by p(domain | value) / p(domain), as in naive Bayes.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from senmon.routing.calibration import Numbers
from senmon.text.words import fold

Signals = Mapping[str, object]  # a value counts as it prints
Tallies = dict[str, dict[str, dict[str, int]]]  # records, by signal, value and domain

_CLOCK = re.compile(
    r"(?:\d{4}[-/]\d\d?[-/]\d\d?[t ])?(\d\d?)(?::([0-5]\d)(?::[\d.]+)?)? ?(?:([ap])\.?m\.?)?(?:z|[+-][\d:]+)?"
)
_HOUR = re.compile(r"(?:^|[\W_])hours?(?:$|[\W_])")
_MOST_SIGNALS, _MOST_VALUES = 50, 1000  # the commonest are kept
_MOST_NAMES = 12  # with more different values than this, whole numbers are amounts and not names
_NEAR_HOURS, _NEAR_SHARE = 3, 0.2  # how far to look for similar times, and for amounts as a share of their range
_LEAST_RATIO = 0.02  # a clear text can overrule any signal


def tallied(records: Iterable[tuple[Signals, str]]) -> Tallies:
    """Given the signals and the domain of each record."""
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for signals, domain in records:
        for name, value in _cleaned(signals):
            counts[name][value][domain] += 1
    names = sorted(counts, key=lambda name: -sum(map(Counter.total, counts[name].values())))[:_MOST_SIGNALS]
    commonest = {name: sorted(counts[name].items(), key=lambda each: -each[1].total()) for name in names}
    return {name: {value: dict(tally) for value, tally in commonest[name][:_MOST_VALUES]} for name in names}


def joined(first: Tallies, second: Tallies) -> Tallies:
    """Those of two languages. Where both have a domain, they mostly count the same records."""
    return {
        name: {value: own.get(value, {}) | other.get(value, {}) for value in own | other}
        for name in first | second
        for own, other in [(first.get(name, {}), second.get(name, {}))]
    }


class SignalModel:
    def __init__(self, tallies: Tallies, domains: Sequence[str]) -> None:
        self.tallies, self._domains = tallies, len(domains)
        self._tables = {name: _Table.of(values, domains) for name, values in tallies.items()}

    def ratios(self, signals: Signals) -> Numbers:
        """How many times likelier these signals make each domain. An unknown signal or value changes nothing."""
        ratios = np.ones(self._domains)
        for name, value in _cleaned(signals):
            if table := self._tables.get(name):
                ratios *= table.ratios(value)
        return ratios


@dataclass(frozen=True, slots=True)
class _Table:
    values: dict[str, int]  # the row of each
    counts: Numbers  # [values, domains]
    places: Numbers  # [values] on the clock or the number line; NaN for a name
    is_clock: bool

    @classmethod
    def of(cls, tallies: Mapping[str, Mapping[str, int]], domains: Sequence[str]) -> Self:
        counts = np.array([[tally.get(domain, 0) for domain in domains] for tally in tallies.values()], np.float64)
        is_clock = any(value.startswith("@") for value in tallies)
        places = np.array([_place(value, is_clock) for value in tallies])
        numbers = places[np.isfinite(places)]
        if not is_clock and len(numbers) <= _MOST_NAMES and not (numbers % 1).any():
            places[:] = np.nan
        return cls({value: row for row, value in enumerate(tallies)}, counts, places, is_clock)

    def ratios(self, value: str) -> Numbers:
        seen, totals = self.counts[self._like(value)].sum(0), self.counts.sum(0)
        if not seen.any():
            return np.ones(len(seen))
        # Domains count equally. Each is given one more record like this, so one without any keeps its chance.
        usual = (seen[totals > 0] / totals[totals > 0]).mean()
        ratios: Numbers = (seen + 1) / (totals * usual + 1)
        return ratios.clip(_LEAST_RATIO)

    def _like(self, value: str) -> list[int]:
        """The value's own row. A time or an amount takes in its neighbours, until there are records enough."""
        place = _place(value, self.is_clock)
        if math.isnan(place) or np.isnan(self.places).all():
            return [self.values[value]] if value in self.values else []
        distances = np.abs(self.places - place)
        if self.is_clock:
            distances, near = np.minimum(distances, 24 - distances), float(_NEAR_HOURS)
        else:
            near = _NEAR_SHARE * float(np.nanmax(self.places) - np.nanmin(self.places))
        order = np.argsort(distances)
        enough = self.counts[order].sum(1).cumsum().searchsorted(2 * math.sqrt(self.counts.sum()))
        return np.flatnonzero(distances <= np.fmin(near, distances[order[min(enough, len(order) - 1)]])).tolist()


def _cleaned(signals: Signals) -> Iterable[tuple[str, str]]:
    """One spelling for each name and value. A time of day becomes "@" and its hour, to the quarter."""
    for given, written in signals.items():
        name, value = fold(given).strip(), " ".join(fold("" if written is None else str(written)[:100]).split())
        if math.isfinite(number := _place(value, False)):
            value = f"@{number // 0.25 / 4}" if _HOUR.search(name) and 0 <= number < 24 else f"{number:.15g}"
        elif (clock := _CLOCK.fullmatch(value)) and (clock[2] or clock[3]):
            hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1]) % 24
            value = f"@{hour + int(clock[2] or 0) // 15 / 4}"
        elif value.startswith("@"):
            value = f" {value}"
        if value:
            yield name, value


def _place(value: str, on_clock: bool) -> float:
    try:
        number = float(value[1:] if on_clock and value.startswith("@") else value)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) and (not on_clock or 0 <= number < 24) else math.nan
