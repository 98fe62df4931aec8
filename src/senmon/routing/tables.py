"""Sparse tables of what each domain holds: sorted keys, with one entry for each domain that has the key."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint32]


def merged(keys: Sequence[Keys]) -> tuple[Keys, NDArray[np.int32], NDArray[np.intp]]:
    """Each domain's keys as one sorted array, the domain of each, and where each stood before sorting."""
    every = np.concatenate([np.zeros(0, np.uint32), *keys])
    order = np.argsort(every, kind="stable")
    return every[order], np.repeat(np.arange(len(keys), dtype=np.int32), [len(own) for own in keys])[order], order


def found(keys: Keys, wanted: Keys) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For every entry that has a wanted key: which of the wanted ones that is, and the entry's place."""
    starts = keys.searchsorted(wanted)
    counts = keys.searchsorted(wanted, "right") - starts
    which = np.arange(len(wanted)).repeat(counts)
    return which, np.arange(len(which)) + (starts + counts - counts.cumsum())[which]
