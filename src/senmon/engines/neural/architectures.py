"""T5 and Marian checkpoints, described in the same terms: one Transformer with a few switches."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.layout import CONFIG, damaged, read_config
from senmon.engines.neural.runtime import LONGEST
from senmon.engines.neural.tensors import read_tensors

Side = Literal["encoder", "decoder"]


class Affine(NamedTuple):
    weight: Floats  # [outputs, inputs] for a projection, [width] for a norm
    bias: Floats


class Architecture(ABC):
    """The weights of a checkpoint. A layer's sublayers are numbered: self-attention, cross-attention, feed-forward."""

    heads: dict[Side, int]
    layers: dict[Side, int]
    activation: str
    epsilon: float
    norm_after: bool  # LayerNorm after each sublayer, and not RMSNorm before it
    scales_queries = False  # whether they are divided by the root of a head's width
    sparse = False  # whether few feed-forward units are active at a time

    def __init__(self, folder: Path) -> None:
        self._folder, self._config, self._tensors = folder, read_config(folder), read_tensors(folder)

    @staticmethod
    def load(folder: Path) -> "Architecture":
        try:
            return _T5(folder) if read_config(folder)["model_type"] == "t5" else _Marian(folder)
        except KeyError as error:
            raise damaged(folder / CONFIG, f"it has no {error}") from error

    @abstractmethod
    def embedding(self, side: Side) -> Floats:
        """[tokens, width], already scaled."""

    @abstractmethod
    def positions(self, side: Side) -> Floats | None:
        """[LONGEST, width], added to the embeddings."""

    @abstractmethod
    def position_bias(self, side: Side) -> Floats | None:
        """[2 * LONGEST, heads], added to self-attention scores. Row LONGEST + d is for a key d places later."""

    @abstractmethod
    def attention(self, side: Side, layer: int, cross: bool) -> list[Affine]:
        """The query (already scaled), key, value and output projections."""

    @abstractmethod
    def feed_forward(self, side: Side, layer: int) -> list[Affine]:
        """The way up, the gate that multiplies its activation if there is one, and the way down."""

    @abstractmethod
    def norms(self, side: Side) -> list[Affine]:
        """In order of use: one for each sublayer, and one more if they come before the sublayers."""

    @abstractmethod
    def output(self) -> Affine:
        """From the decoder's last state to the logits."""

    def _first(self, *names: str) -> Floats:
        for name in names:
            if name in self._tensors:
                return self._tensors[name]
        raise damaged(self._folder, f"its weights lack {names[0]}")

    def _affine(self, name: str, scale: float = 1.0) -> Affine:
        weight = self._first(f"{name}.weight")
        return Affine(weight * scale, self._tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32)) * scale)


class _T5(Architecture):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        config = self._config
        self.heads = {"encoder": config["num_heads"], "decoder": config["num_heads"]}
        self.layers = {
            "encoder": config["num_layers"],
            "decoder": config.get("num_decoder_layers") or config["num_layers"],
        }
        gate, _, self.activation = config.get("feed_forward_proj", "relu").rpartition("-")
        self.epsilon, self.norm_after = config.get("layer_norm_epsilon", 1e-6), False
        self.sparse = not gate and self.activation == "relu"  # about one unit in 25, in the published models
        self._feed_forward = ("wi_0", "wi_1", "wo") if gate else ("wi", "wo")

    def embedding(self, side: Side) -> Floats:
        return self._first("shared.weight", f"{side}.embed_tokens.weight", "lm_head.weight")

    def positions(self, side: Side) -> None:
        return None

    def position_bias(self, side: Side) -> Floats:
        table = self._first(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
        offsets = np.arange(-LONGEST, LONGEST)
        if side == "encoder":  # half of the buckets look ahead
            buckets, distance, first = len(table) // 2, np.abs(offsets), (offsets > 0) * (len(table) // 2)
        else:
            buckets, distance, first = len(table), np.maximum(-offsets, 0), np.zeros_like(offsets)
        exact, reach = buckets // 2, self._config.get("relative_attention_max_distance", 128)
        steps = np.log(np.maximum(distance, 1) / exact) / np.log(reach / exact) * (buckets - exact)
        logarithmic = np.minimum(exact + (steps + 1e-6).astype(int), buckets - 1)
        bias: Floats = table[first + np.where(distance < exact, distance, logarithmic)]
        return bias

    def attention(self, side: Side, layer: int, cross: bool) -> list[Affine]:
        name = "1.EncDecAttention" if cross else "0.SelfAttention"
        return [self._affine(f"{side}.block.{layer}.layer.{name}.{part}") for part in "qkvo"]

    def feed_forward(self, side: Side, layer: int) -> list[Affine]:
        name = f"{side}.block.{layer}.layer.{1 if side == 'encoder' else 2}.DenseReluDense"
        return [self._affine(f"{name}.{part}") for part in self._feed_forward]

    def norms(self, side: Side) -> list[Affine]:
        sublayers = range(2 if side == "encoder" else 3)
        names = [f"block.{layer}.layer.{i}.layer_norm" for layer in range(self.layers[side]) for i in sublayers]
        return [self._affine(f"{side}.{name}") for name in [*names, "final_layer_norm"]]

    def output(self) -> Affine:
        weight = self._tensors["lm_head.weight"] if "lm_head.weight" in self._tensors else self.embedding("decoder")
        if self._config.get("scale_decoder_outputs", self._config.get("tie_word_embeddings", True)):
            weight = weight * weight.shape[1] ** -0.5
        return Affine(weight, np.zeros(len(weight), np.float32))


class _Marian(Architecture):
    scales_queries = True

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        config = self._config
        self.heads = {"encoder": config["encoder_attention_heads"], "decoder": config["decoder_attention_heads"]}
        self.layers = {"encoder": config["encoder_layers"], "decoder": config["decoder_layers"]}
        self.activation, self.epsilon, self.norm_after = config.get("activation_function", "gelu"), 1e-5, True
        self._width = config["d_model"]

    def _tokens(self, side: Side) -> Floats:
        # Some published files carry an untrained lm_head beside the tied matrix, so it is the last choice.
        own = f"model.{side}.embed_tokens.weight"
        if not self._config.get("share_encoder_decoder_embeddings", True):
            return self._first(own, "lm_head.weight") if side == "decoder" else self._first(own)
        return self._first("model.shared.weight", own, "model.encoder.embed_tokens.weight", "lm_head.weight")

    def embedding(self, side: Side) -> Floats:
        return self._tokens(side) * (self._width**0.5 if self._config.get("scale_embedding") else 1.0)

    def positions(self, side: Side) -> Floats:
        angles = np.arange(LONGEST)[:, None] / 10000 ** (np.arange(0, self._width, 2) / self._width)
        table = np.hstack([np.sin(angles), np.cos(angles)])[:, : self._width].astype(np.float32)
        stored = self._tensors.get(f"model.{side}.embed_positions.weight", table)[:LONGEST]
        table[: len(stored)] = stored
        return table

    def position_bias(self, side: Side) -> None:
        return None

    def attention(self, side: Side, layer: int, cross: bool) -> list[Affine]:
        name = f"model.{side}.layers.{layer}.{'encoder_attn' if cross else 'self_attn'}"
        query = self._affine(f"{name}.q_proj", (self._width // self.heads[side]) ** -0.5)
        return [query, *(self._affine(f"{name}.{part}_proj") for part in ("k", "v", "out"))]

    def feed_forward(self, side: Side, layer: int) -> list[Affine]:
        return [self._affine(f"model.{side}.layers.{layer}.{part}") for part in ("fc1", "fc2")]

    def norms(self, side: Side) -> list[Affine]:
        parts = ("self_attn", "final") if side == "encoder" else ("self_attn", "encoder_attn", "final")
        layers = range(self.layers[side])
        return [self._affine(f"model.{side}.layers.{layer}.{part}_layer_norm") for layer in layers for part in parts]

    def output(self) -> Affine:
        tied = self._config.get("tie_word_embeddings", True)
        weight = self._tokens("decoder") if tied else self._first("lm_head.weight")
        return Affine(weight, self._tensors.get("final_logits_bias", np.zeros(len(weight), np.float32)).ravel())
