"""Which candidates keep a place in their sentence's beam.

A candidate's bank is the number of its required tokens that it has written. Left to their scores, those that put off
an unlikely phrase would always win, so each strategy saves places for every bank. With one bank, all three are plain
beam search.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from senmon.engines.engine import Allocation
from senmon.engines.neural.arrays import Indices


def allocate(
    allocation: Allocation, sentences: Indices, banks: Indices, beams: Indices, last_banks: Indices
) -> NDArray[np.bool_]:
    """Candidates come by sentence, from its highest bank down, best first. `beams` and `last_banks` are by sentence."""
    if not banks.any():
        return _ranks(sentences) < beams[sentences]
    ranks = _ranks(sentences * (banks.max() + 1) - banks)
    if allocation == "grid":  # Hokamp and Liu (2017): a whole beam for each bank
        return ranks < beams[sentences]
    kept = np.empty(len(sentences), bool)
    if allocation == "vdba":  # Hu et al. (2019): the best of every bank, then the second best, until the beam is full
        kept[np.lexsort((ranks, sentences))] = _ranks(sentences) < beams[sentences]
        return kept
    for start, end in pairwise([*np.flatnonzero(_ranks(sentences) == 0), len(sentences)]):
        sentence, own = sentences[start], banks[start:end]
        slots = dba_slots(np.bincount(own, minlength=last_banks[sentence] + 1).tolist(), beams[sentence])
        kept[start:end] = ranks[start:end] < np.array(slots)[own]
    return kept


def dba_slots(candidates: Sequence[int], beam: int) -> list[int]:
    """Each bank's share of the beam in dynamic beam allocation (Post and Vilar 2018), given its candidates."""
    share, spare = divmod(beam, len(candidates))
    slots = [share] * len(candidates)
    for bank in [*reversed(range(len(candidates)))] * 2:  # what the lowest bank cannot fill goes back to the highest
        offered = slots[bank] + spare
        slots[bank] = min(offered, candidates[bank])
        spare = offered - slots[bank]
    return slots


def _ranks(groups: Indices) -> Indices:
    """Each item's place in its group, given ascending groups."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
