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
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from senmon.engines.neural.arrays import Floats
from senmon.errors import ModelError
from senmon.files import atomic_file

FILE_NAME = "adapter.safetensors"
SEGMENTS = 50
GENERAL = ""  # the tag of text from no particular domain
ATTENTION = "query", "key", "value", "attended"
# As the checkpoint has them: a query is not yet scaled. Only decoders have cross-attention, and few models a gate.
PRODUCTS = *ATTENTION, *(f"cross_{name}" for name in ATTENTION), "feed_up", "feed_gate", "feed_down"

TermInput = Literal["leca", "append", "replace"]


@dataclass(frozen=True, slots=True, eq=False)
class Adapter:
    weights: Mapping[str, Floats] = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # GENERAL first, if there are any
    terms: TermInput | None = None  # how it was taught to be given terms
    share: float = 1.0  # of each token's probability; the rest comes from the model without the adapter

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        path = folder / FILE_NAME
        if not path.exists():
            return None
        try:
            with safe_open(path, "np") as file:
                settings = json.loads(file.metadata()["settings"])
                weights = {name: file.get_tensor(name) for name in file.offset_keys()}
            return cls(weights, tuple(settings["tags"]), settings["terms"], settings["share"])
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path} is damaged ({error}). Train it again, or undo it with --rollback.") from error

    def save(self, folder: Path) -> None:
        settings = json.dumps({"tags": self.tags, "terms": self.terms, "share": self.share})
        weights = {name: np.ascontiguousarray(weight, np.float32) for name, weight in self.weights.items()}
        with atomic_file(folder / FILE_NAME) as stream:
            stream.write(save(weights, {"settings": settings}))
