"""A checkpoint in the int8 runtime. It is converted once, into the user's cache or, if users trained it, beside it."""

import shutil
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from senmon import files, progress
from senmon.engines.neural import hub
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.architectures import Architecture
from senmon.engines.neural.int8 import weights
from senmon.engines.neural.int8.calibration import calibrated
from senmon.engines.neural.int8.decoder import Int8Decoder
from senmon.engines.neural.int8.fitting import fitter
from senmon.engines.neural.int8.forward import Forward
from senmon.engines.neural.int8.products import PANEL
from senmon.engines.neural.int8.simd import LARGEST_WEIGHT, ZERO_POINT
from senmon.engines.neural.runtime import LONGEST
from senmon.engines.neural.vocabulary import Vocabulary

_VERSION = 2  # raise it with any change to what conversion writes
# Weights are packed for one kind of processor. A cache that moves to another kind gains a second copy.
_FORMAT = f"v{_VERSION}-{LARGEST_WEIGHT}-{ZERO_POINT}-{PANEL}"


class Int8Runtime:
    longest = LONGEST

    def __init__(self, folder: Path, vocabulary: Vocabulary, prefix: Sequence[int]) -> None:
        home = files.conversions_folder(folder)
        fingerprint = hub.fingerprint(folder, placed=home.parent != folder)  # one that is inside moves with its model
        # The prefix chooses the target language, and the output layer's estimate is fitted to that language.
        converted = home / f"{fingerprint}-{zlib.crc32(repr(prefix).encode()):08x}-{_FORMAT}"
        self._weights = _load(converted) or _convert(
            lambda: calibrated(Architecture.load(folder), vocabulary, prefix, Adapter.load(folder)), converted
        )
        self._fit = fitter(self._weights)

    def decoder(self) -> Int8Decoder:
        return Int8Decoder(Forward(self._weights), self._fit)


def _load(folder: Path) -> weights.Weights | None:
    try:
        return weights.load(folder)
    except (OSError, ValueError, TypeError):  # not there yet, or cut short by a full disk or a crash
        return None


def _convert(make: Callable[[], weights.Weights], destination: Path) -> weights.Weights:
    """Where the result cannot be kept, as in a read-only workspace, it serves this process from memory."""
    from filelock import FileLock

    once = cache(make)
    with progress.task("Converting the model, once"):
        with suppress(OSError):
            destination.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{destination}.lock"):
                if not _load(destination):  # another process may have done it while this one waited
                    shutil.rmtree(destination, ignore_errors=True)
                    with files.atomic_folder(destination) as draft:
                        weights.save(once(), draft)
        return _load(destination) or once()
