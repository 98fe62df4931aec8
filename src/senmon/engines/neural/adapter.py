"""What training adds to a model without changing its weights. Each sentence of a batch may have its own adapter.

One file holds an adapter. Its weights have the same names for T5 and for Marian, and each kind is optional:

    {side}.{layer}.{product}.down, .up     LoRA: the product gains x @ down.T @ up.T. See PRODUCTS.
    {side}.{layer}.bottleneck.{part}       after the layer, h gains relu(norm(h) @ down.T + down_bias) @ up.T + up_bias,
                                           where norm is LayerNorm with `gain`, `bias` and an epsilon of 1e-5
    tokens       [1 + tags, width]         the encoder's embeddings of the term separator and of each tag
    segments     [SEGMENTS, width]         added to the encoder's embeddings
    gate         [2 * width + 1]           the pointer's weights for the context and for the state, and its bias
    output_bias  [target tokens]           added to the logits

A checkpoint's folder may hold one too, which then serves the sentences that name no other.
"""

import json
from collections.abc import ItemsView, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.layout import ADAPTER
from senmon.errors import ModelError
from senmon.files import atomic_file

FILE_NAME = ADAPTER
SEGMENTS = 50
GENERAL = ""  # the tag of text from no particular domain
ATTENTION = "query", "key", "value", "attended"
# As the checkpoint has them: a query is not yet scaled. Only decoders have cross-attention, and few models a gate.
PRODUCTS = *ATTENTION, *(f"cross_{name}" for name in ATTENTION), "feed_up", "feed_gate", "feed_down"
REMEDY = "Train it again, or undo it with `senmon adapt --rollback`."
_KEPT_OPEN = 256

TermInput = Literal["leca", "append", "replace"]
_Stamp = tuple[int, int, int]  # what tells one version of a file from the next


@dataclass(frozen=True, slots=True, eq=False)
class Adapter:
    weights: Mapping[str, Floats] = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # GENERAL first, if there are any
    terms: TermInput | None = None  # how it was taught to be given terms
    share: float = 1.0  # of each token's probability; the rest comes from the model without the adapter
    name: str = "An adapter"  # for messages

    @staticmethod
    def load(folder: Path) -> "Adapter | None":
        """The adapter that a folder may hold, with its weights in memory."""
        if not (folder / FILE_NAME).exists():
            return None
        adapter = Adapter.open(folder)
        return replace(adapter, weights=dict(adapter.weights.items()))

    @staticmethod
    def open(folder: Path) -> "Adapter":
        """The adapter that a folder must hold. It is the same object until its file changes.

        Its weights stay on disk, since a runtime reads them once and keeps a smaller form of its own.
        """
        return _open(folder / FILE_NAME, _stamp(folder / FILE_NAME))

    def save(self, folder: Path) -> None:
        settings = json.dumps({"tags": self.tags, "terms": self.terms, "share": self.share})
        weights = {name: np.ascontiguousarray(weight, np.float32) for name, weight in self.weights.items()}
        with atomic_file(folder / FILE_NAME) as stream:
            stream.write(save(weights, {"settings": settings}))


@dataclass(frozen=True, slots=True, eq=False)
class _Stored(Mapping[str, Floats]):
    """Weights that are read whenever they are asked for."""

    path: Path
    stamp: _Stamp
    names: Sequence[str]

    def __getitem__(self, name: str) -> Floats:
        if name not in self.names:
            raise KeyError(name)
        return self._read([name])[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def items(self) -> ItemsView[str, Floats]:
        return self._read(self.names).items()

    def _read(self, names: Sequence[str]) -> dict[str, Floats]:
        with _reading(self.path) as file:
            if _stamp(self.path) != self.stamp:
                raise ModelError(f"{self.path} was replaced while it was being read. Try again.")
            weights = {name: file.get_tensor(name).astype(np.float32, copy=False) for name in names}
            if not all(np.isfinite(weight).all() for weight in weights.values()):
                raise ValueError("it holds values that are not numbers")
            return weights


@lru_cache(_KEPT_OPEN)
def _open(path: Path, stamp: _Stamp) -> Adapter:
    with _reading(path) as file:
        settings = json.loads(file.metadata()["settings"])
        if settings["terms"] not in (None, *get_args(TermInput)) or not 0 <= settings["share"] <= 1:
            raise ValueError(f"its settings are {settings}")
        weights = _Stored(path, stamp, file.offset_keys())
        return Adapter(weights, tuple(settings["tags"]), settings["terms"], settings["share"], str(path))


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}. {REMEDY}") from error
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "np") as file:
            yield file
    except OSError as error:
        raise ModelError(f"{path} cannot be read ({error}). {REMEDY}") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged ({error}). {REMEDY}") from error
