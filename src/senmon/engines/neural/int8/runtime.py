"""A checkpoint in the int8 runtime. It is converted once, into the user's cache."""

import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

from senmon import files, progress
from senmon.engines.neural import hub
from senmon.engines.neural.int8 import weights
from senmon.engines.neural.int8.decoder import Int8Decoder
from senmon.engines.neural.int8.products import PANEL
from senmon.engines.neural.int8.simd import LARGEST_WEIGHT, ZERO_POINT
from senmon.engines.neural.runtime import LONGEST
from senmon.engines.neural.vocabulary import Vocabulary

_VERSION = 1  # raise it with any change to what conversion writes
# Weights are packed for one kind of processor. A cache that moves to another kind gains a second copy.
_FORMAT = f"v{_VERSION}-{LARGEST_WEIGHT}-{ZERO_POINT}-{PANEL}"


class Int8Runtime:
    longest = LONGEST

    def __init__(self, folder: Path, vocabulary: Vocabulary, prefix: Sequence[int]) -> None:
        # The prefix chooses the target language, and the output layer's estimate is fitted to that language.
        name = f"{hub.fingerprint(folder)}-{zlib.crc32(repr(prefix).encode()):08x}-{_FORMAT}"
        converted = files.cache_folder() / "models" / name
        try:
            self._weights = weights.load(converted)
        except (OSError, ValueError, TypeError):  # not there yet, or cut short by a full disk or a crash
            _convert(folder, vocabulary, prefix, converted)
            self._weights = weights.load(converted)

    def decoder(self) -> Int8Decoder:
        return Int8Decoder(self._weights)


def _convert(folder: Path, vocabulary: Vocabulary, prefix: Sequence[int], destination: Path) -> None:
    from filelock import FileLock

    from senmon.engines.neural.architectures import Architecture
    from senmon.engines.neural.int8.calibration import calibrated

    destination.parent.mkdir(parents=True, exist_ok=True)
    with progress.task("Converting the model, once"), FileLock(f"{destination}.lock"):
        try:
            weights.load(destination)  # another process may have done it while this one waited
        except (OSError, ValueError, TypeError):
            shutil.rmtree(destination, ignore_errors=True)
            with files.atomic_folder(destination) as draft:
                weights.save(calibrated(Architecture.load(folder), vocabulary, prefix), draft)
