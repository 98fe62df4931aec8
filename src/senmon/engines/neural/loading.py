"""From a model's name to an engine. Loaded models are shared by all translators of a process."""

import shutil
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from senmon.engines.neural import hub
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.engine import NeuralEngine
from senmon.engines.neural.interpolation import InterpolatingRuntime
from senmon.engines.neural.runtime import Runtime
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import MissingExtraError, UsageError

RUNTIMES = ("auto", "int8", "transformers")
_KEPT_MODELS = 8
_lock = threading.Lock()


def load_engine(leg: Leg, runtime: str = "auto") -> NeuralEngine:
    if runtime not in RUNTIMES:
        raise UsageError(f"There is no runtime {runtime!r}. Choose one of {', '.join(RUNTIMES)}.")
    folder = hub.locate(leg.model)
    if runtime == "auto":
        runtime = "transformers" if _has_gpu() else "int8"
    with _lock:
        return _engine(leg, runtime, folder, hub.fingerprint(folder))


@lru_cache(maxsize=_KEPT_MODELS)
def _engine(leg: Leg, runtime: str, folder: Path, fingerprint: str) -> NeuralEngine:
    """The fingerprint is part of the key, so that a checkpoint that has changed is loaded again."""
    vocabulary = Vocabulary.load(folder)
    prefix = vocabulary.source_prefix(leg.source, leg.target, leg.token)
    loaded = InterpolatingRuntime(_runtime_class(runtime)(folder, vocabulary, prefix), vocabulary.start)
    return NeuralEngine(leg.model, loaded, vocabulary, prefix, leg.target, Adapter.load(folder))


def _runtime_class(runtime: str) -> Callable[[Path, Vocabulary, Sequence[int]], Runtime]:
    if runtime == "int8":
        from senmon.engines.neural.int8.runtime import Int8Runtime

        return Int8Runtime
    if not _has_transformers():
        raise MissingExtraError("The Transformers runtime", "train")
    from senmon.engines.neural.transformers_runtime import TransformersRuntime

    return TransformersRuntime


def _has_transformers() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def _has_gpu() -> bool:
    """Importing PyTorch takes seconds, so it is asked only where NVIDIA's driver is installed."""
    if not (shutil.which("nvidia-smi") and _has_transformers()):
        return False
    import torch

    return torch.cuda.is_available()
