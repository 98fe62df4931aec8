"""Whether the difference between two systems is more than chance: paired bootstrap resampling (Koehn 2004)."""

from dataclasses import dataclass

import numpy as np

from senmon.metrics.scoring import Score

RESAMPLES = 1000
_SEED = 12345


@dataclass(frozen=True, slots=True)
class Difference:
    """A system's score minus the baseline's, with its 95% interval and two-sided p-value."""

    value: float
    low: float
    high: float
    p_value: float


def paired_bootstrap(system: Score, baseline: Score) -> Difference:
    """Compare two scores of the same metric on the same segments."""
    random = np.random.default_rng(_SEED)
    segments = len(system.statistics)
    samples = np.empty(RESAMPLES)
    for index in range(RESAMPLES):
        draws = np.bincount(random.integers(segments, size=segments), minlength=segments)
        ours, theirs = (score.formula((draws @ score.statistics).tolist()) for score in (system, baseline))
        samples[index] = ours - theirs
    observed = system.value - baseline.value
    # Centred on zero, the samples show what chance alone does. Ties count, so that equal systems get p = 1.
    as_extreme = int(np.sum(np.abs(samples - samples.mean()) >= abs(observed)))
    low, high = np.percentile(samples, [2.5, 97.5]).tolist()
    return Difference(observed, low, high, (as_extreme + 1) / (RESAMPLES + 1))
