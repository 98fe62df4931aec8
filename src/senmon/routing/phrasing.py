"""Whether a text is put as a domain's own texts are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from senmon.routing import tables
from senmon.routing.features import Features

_LEAST_NOVELTY = 0.04  # a memory repeats itself more than new text will repeat it
_FEW = 300  # distinct features: texts made from a handful of templates say little of what else may come
_SLACK = 3  # features, so that a few new ones in a short text prove little


@dataclass(frozen=True, slots=True)
class PhrasingModel:
    features: Features  # [entries]
    domains: NDArray[np.int32]  # [entries]
    usual_novelty: NDArray[np.float64]  # [domains] the share of new features to expect in a further text of its own

    @classmethod
    def train(cls, domains: Sequence[Sequence[Features]]) -> Self:
        tallies = [np.unique(np.concatenate([np.zeros(0, np.uint32), *texts]), return_counts=True) for texts in domains]
        # Good and Turing's estimate: new features will be as common as those that were seen just once.
        novelty = [((counts == 1).sum() + 1) / (counts.sum() + 1) for _, counts in tallies]
        least = [max(_LEAST_NOVELTY, _FEW / (len(seen) + _FEW)) for seen, _ in tallies]
        return cls(*tables.merged([seen for seen, _ in tallies])[:2], np.maximum(novelty, least))

    def strangeness(self, text: Features) -> NDArray[np.float64]:
        """For each domain, the log of how many more of these features are new to it than it would expect."""
        entries = tables.found(self.features, text)[1]
        new = len(text) - np.bincount(self.domains[entries], minlength=len(self.usual_novelty))
        return np.log((new + _SLACK) / (len(text) * self.usual_novelty + _SLACK))
