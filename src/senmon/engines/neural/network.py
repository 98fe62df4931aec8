"""A T5 or Marian model in Transformers, with all that an adapter adds. Training and the reference runtime share it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSeq2SeqLM
from transformers.utils import logging

from senmon.engines.neural.adapter import ATTENTION, Adapter
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.runtime import LONGEST
from senmon.engines.neural.vocabulary import Vocabulary

Added = Mapping[str, Tensor]  # an adapter's weights

_SIDES = "encoder", "decoder"
_TINY = 1e-9


class Group(NamedTuple):
    """The rows of a batch that have one adapter."""

    added: Added
    rows: Tensor | None  # [batch], true for its own; None if all are


class Encoded(NamedTuple):
    states: Tensor  # [batch, source, width]
    mask: Tensor  # [batch, source], false on padding
    tokens: Tensor  # [batch, source]
    groups: Sequence[Group]

    def at(self, rows: Tensor) -> "Encoded":
        groups = [Group(added, None if own is None else own[rows]) for added, own in self.groups]
        return Encoded(self.states[rows], self.mask[rows], self.tokens[rows], groups)


class Decoded(NamedTuple):
    states: Tensor  # [batch, target, width]
    attention: Sequence[Tensor]  # for each layer, [batch, heads, target, source]
    cache: Any


class Pointer(NamedTuple):
    """LeCA's choice between writing a token and copying one of the input (Chen et al. 2020)."""

    writing: Tensor  # [batch, target]: the logit of the gate
    shares: Tensor  # [batch, target, source]: where it would copy from; each row sums to 1

    def mixed(self, written: Tensor, copied: Tensor) -> Tensor:
        """From log-probabilities of writing and probabilities of copying, [batch, target, any], to their mixture's."""
        gate = self.writing[..., None]
        by_copying = functional.logsigmoid(-gate) + copied.clamp(min=1e-30).log()
        return torch.logaddexp(functional.logsigmoid(gate) + written, by_copying)


def load_model(folder: Path) -> Any:
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    # Only eager attention reports its probabilities. The model's own dropout stays off, since it is slow on a CPU.
    return AutoModelForSeq2SeqLM.from_pretrained(folder, attn_implementation="eager", dtype=torch.float32).eval()


def padded(sequences: Sequence[Sequence[int]], device: torch.device, width: int = 0) -> Tensor:
    table = np.zeros((len(sequences), width or max(map(len, sequences))), np.int64)
    for row, sequence in zip(table, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(table).to(device)


class Network(nn.Module):
    """One thread at a time may use it."""

    def __init__(self, folder: Path, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.model, self.vocabulary = load_model(folder), vocabulary
        self.longest = min(LONGEST, getattr(self.model.config, "max_position_embeddings", LONGEST))
        self.stacks = {"encoder": self.model.get_encoder(), "decoder": self.model.get_decoder()}
        self._is_t5 = self.model.config.model_type == "t5"
        self.layers = {
            f"{side}.{number}": layer
            for side in _SIDES
            for number, layer in enumerate(self.stacks[side].block if self._is_t5 else self.stacks[side].layers)
        }
        self.products: dict[str, nn.Linear] = {
            f"{name}.{product}": linear
            for name, layer in self.layers.items()
            for product, linear in (_t5_products if self._is_t5 else _marian_products)(layer)
        }
        self._groups: Sequence[Group] = ()
        self._attention: list[Tensor] = []
        for name, linear in self.products.items():
            linear.register_forward_hook(partial(self._add_low_rank, name))
        for name, layer in self.layers.items():
            layer.register_forward_hook(partial(self._add_bottleneck, f"{name}.bottleneck"))
            if name.startswith("decoder"):
                cross = layer.layer[1].EncDecAttention if self._is_t5 else layer.encoder_attn
                cross.register_forward_hook(lambda module, given, result: self._attention.append(result[-1]))

    @property
    def device(self) -> torch.device:
        device: torch.device = self.model.lm_head.weight.device
        return device

    def tensors(self, adapter: Adapter) -> dict[str, Tensor]:
        weights = adapter.weights.items()
        return {name: torch.tensor(weight, dtype=torch.float32, device=self.device) for name, weight in weights}

    def embed(self, tokens: Tensor) -> Tensor:
        encoder = self.stacks["encoder"]
        embedded: Tensor = encoder.embed_tokens(tokens) * getattr(encoder, "embed_scale", 1.0)
        return embedded

    def encode(self, sources: Sequence[Input], weights_of: Callable[[Adapter], Added]) -> Encoded:
        encoder, device = self.stacks["encoder"], self.device
        tokens = padded([source.tokens for source in sources], device)
        places = torch.arange(tokens.shape[1], device=device)
        mask = places < torch.tensor([len(source.tokens) for source in sources], device=device)[:, None]
        owners = {adapter: [source.adapter is adapter for source in sources] for adapter in _adapters(sources)}
        self._groups = [
            Group(weights_of(adapter), None if all(own) else torch.tensor(own, device=device))
            for adapter, own in owners.items()
        ]
        plain = embedded = self.embed(tokens.clamp(min=0))
        for added, rows in self._having("tokens"):
            own = added["tokens"][(~tokens).clamp(0, len(added["tokens"]) - 1)]
            embedded = _on(rows, torch.where((tokens < 0)[..., None], own, embedded), embedded)
        for added, rows in self._having("segments"):
            segments = padded([source.segments for source in sources], device, len(places))
            embedded = _on(rows, embedded + functional.embedding(segments, added["segments"]), embedded)
        if not self._is_t5 and any(source.positions for source in sources):
            positions = padded([source.positions or range(len(source.tokens)) for source in sources], device)
            table = encoder.embed_positions.weight
            embedded = embedded + table[positions] - table[places]  # the encoder adds the natural ones
        states = encoder(inputs_embeds=embedded.to(plain.dtype), attention_mask=mask).last_hidden_state
        return Encoded(states, mask, tokens, self._groups)

    def decode(self, encoded: Encoded, previous: Tensor, cache: Any = None, *, caching: bool = False) -> Decoded:
        self._groups = encoded.groups
        outputs = self.stacks["decoder"](
            input_ids=previous,
            encoder_hidden_states=encoded.states,
            encoder_attention_mask=encoded.mask,
            cache=cache,
            use_cache=caching,
        )
        attention, self._attention = self._attention, []
        return Decoded(outputs.last_hidden_state, attention, outputs.cache if caching else None)

    def output_layer(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """The inputs, weight and bias that give the logits of the tokens that can be text, before any adapter's."""
        size, weight = self.vocabulary.size, self.model.lm_head.weight
        if getattr(self.model.config, "scale_decoder_outputs", False):
            states = states * states.shape[-1] ** -0.5
        bias = None if self._is_t5 else self.model.final_logits_bias[0, :size]
        return states, weight if len(weight) == size else weight[:size], bias

    def logits(self, encoded: Encoded, states: Tensor) -> Tensor:
        self._groups, logits = encoded.groups, functional.linear(*self.output_layer(states))
        for added, rows in self._having("output_bias"):
            logits = _on(rows, logits + added["output_bias"].to(logits.dtype), logits)
        return logits

    def pointer(self, encoded: Encoded, decoded: Decoded) -> Pointer | None:
        self._groups = encoded.groups
        if not (groups := self._having("gate")):
            return None
        with torch.autocast(self.device.type, enabled=False):
            before_end = functional.pad(encoded.mask[:, 1:], (0, 1))
            shares = decoded.attention[-1].float().mean(dim=1) * (before_end & (encoded.tokens >= 0))[:, None]
            shares = shares / (shares.sum(dim=-1, keepdim=True) + _TINY)
            writing = shares.new_full(shares.shape[:2], torch.inf)
            for added, rows in groups:
                of_context, of_state = added["gate"][:-1].chunk(2)
                context = (shares * (encoded.states.float() @ of_context)[:, None]).sum(dim=-1)
                writing = _on(rows, context + decoded.states.float() @ of_state + added["gate"][-1], writing)
        return Pointer(writing, shares)

    def _having(self, name: str) -> list[Group]:
        return [group for group in self._groups if name in group.added]

    def _add_low_rank(self, name: str, module: nn.Module, given: tuple[Tensor, ...], result: Tensor) -> Tensor:
        for added, rows in self._having(f"{name}.down"):
            narrow = functional.linear(given[0], added[f"{name}.down"]).flatten(0, -2)
            result = _on(rows, result.flatten(0, -2).addmm(narrow, added[f"{name}.up"].T).view_as(result), result)
        return result

    def _add_bottleneck(self, name: str, module: nn.Module, given: object, result: Any) -> Any:
        states = result[0] if self._is_t5 else result
        for added, rows in self._having(f"{name}.down"):
            norm = functional.layer_norm(
                states.float(), states.shape[-1:], added[f"{name}.gain"], added[f"{name}.bias"]
            )
            narrow = functional.linear(norm, added[f"{name}.down"], added[f"{name}.down_bias"]).relu()
            states = _on(
                rows, states + functional.linear(narrow, added[f"{name}.up"], added[f"{name}.up_bias"]), states
            )
        return (states, *result[1:]) if self._is_t5 else states


def _adapters(sources: Sequence[Input]) -> list[Adapter]:
    return list(dict.fromkeys(source.adapter for source in sources if source.adapter))


def _on(rows: Tensor | None, changed: Tensor, unchanged: Tensor) -> Tensor:
    return changed if rows is None else torch.where(rows.view(-1, *[1] * (changed.dim() - 1)), changed, unchanged)


def _t5_products(block: Any) -> Iterator[tuple[str, nn.Linear]]:
    *attentions, feed = block.layer
    for kind, sublayer in zip(("", "cross_"), attentions, strict=False):
        attention = sublayer.EncDecAttention if kind else sublayer.SelfAttention
        yield from ((kind + name, getattr(attention, own)) for name, own in zip(ATTENTION, "qkvo", strict=True))
    names = {"wi": "feed_up", "wi_0": "feed_up", "wi_1": "feed_gate", "wo": "feed_down"}
    yield from ((names[own], linear) for own, linear in feed.DenseReluDense.named_children() if own in names)


def _marian_products(layer: Any) -> Iterator[tuple[str, nn.Linear]]:
    for kind, attention in ("", layer.self_attn), ("cross_", getattr(layer, "encoder_attn", None)):
        for name, own in zip(ATTENTION, ("q", "k", "v", "out"), strict=True) if attention else ():
            yield kind + name, getattr(attention, f"{own}_proj")
    yield from (("feed_up", layer.fc1), ("feed_down", layer.fc2))
