"""The same models through Transformers: for a GPU, and as the reference that the int8 runtime is tested against."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.network import Decoded, Encoded, Network, padded
from senmon.engines.neural.runtime import Forced, Prediction
from senmon.engines.neural.sampling import centre_and_spread, sample_states
from senmon.engines.neural.vocabulary import Vocabulary

_SENTENCES = 32  # in a batch
_SAMPLED_SENTENCES = 64
_KEPT_ADAPTERS = 32


class TransformersRuntime:
    def __init__(self, folder: Path, vocabulary: Vocabulary, prefix: Sequence[int]) -> None:
        self._network = Network(folder, vocabulary).to("cuda" if torch.cuda.is_available() else "cpu")
        self._lock = threading.Lock()  # PyTorch has threads of its own
        self._weights_of = lru_cache(_KEPT_ADAPTERS)(self._network.tensors)
        self.longest, self.device, self.start = self._network.longest, self._network.device, vocabulary.start
        self._centre, self._spread = np.zeros(1, np.float32), np.ones(1, np.float32)
        states = sample_states(self.decoder(), vocabulary, prefix, _SAMPLED_SENTENCES, Adapter.load(folder))
        self._centre, self._spread = centre_and_spread(states)

    def decoder(self) -> "TransformersDecoder":
        return TransformersDecoder(self)

    def encode(self, sources: Sequence[Input]) -> Encoded:
        with self._lock:
            return self._network.encode(sources, self._weights_of)

    def decode(self, encoded: Encoded, previous: Tensor, cache: Any) -> tuple[Decoded, Tensor]:
        """With the log-probabilities of what follows each position."""
        network = self._network
        with self._lock:
            decoded = network.decode(encoded, previous, cache, caching=True)
            logits, pointer = network.logits(encoded, decoded.states), network.pointer(encoded, decoded)
        logits[..., list(network.vocabulary.never)] = -1e9
        scores = logits.log_softmax(dim=-1)
        if pointer:
            tokens = encoded.tokens.clamp(0, scores.shape[-1] - 1)[:, None].expand_as(pointer.shares)
            scores = pointer.mixed(scores, torch.zeros_like(scores).scatter_add_(2, tokens, pointer.shares))
            scores[..., list(network.vocabulary.never)] = -1e9
        return decoded, scores

    def standardised(self, decoded: Decoded) -> Floats:
        states: Floats = decoded.states.cpu().numpy()
        return (states - self._centre) / self._spread


class TransformersDecoder:
    """Transformers needs rows of one length, so a batch is finished before the next begins."""

    def __init__(self, runtime: TransformersRuntime) -> None:
        self._runtime = runtime
        self._sources: dict[int, Input] = {}
        self._encoded: Encoded | None = None  # with a row for each hypothesis
        self._cache: Any = None
        self._scores = torch.empty(0)

    def has_room(self) -> bool:
        return self._encoded is None and len(self._sources) < _SENTENCES

    def encode(self, slot: int, source: Input) -> None:
        self._sources[slot] = source

    def release(self, slot: int) -> None:
        del self._sources[slot]
        if not self._sources:
            self._encoded = self._cache = None

    @torch.inference_mode()
    def step(self, slots: Indices, parents: Indices, tokens: Indices, k: int, attention: bool) -> Prediction:
        if self._encoded is None:
            self._encoded = self._runtime.encode([self._sources[slot] for slot in slots])
        else:
            self._cache.reorder_cache(rows := self._tensor(parents))
            self._encoded = self._encoded.at(rows)
        decoded, scores = self._runtime.decode(self._encoded, self._tensor(tokens)[:, None], self._cache)
        self._cache, self._scores = decoded.cache, scores[:, -1]
        scores, best = self._scores.topk(min(k, self._scores.shape[1]))
        states, shares = self._runtime.standardised(decoded)[:, -1], _shares(decoded)[:, -1] if attention else None
        return Prediction(best.int().cpu().numpy(), scores.cpu().numpy(), states, shares)

    def log_probabilities(self, rows: Indices, tokens: Indices) -> Floats:
        return self._scores[self._tensor(rows), self._tensor(tokens)].cpu().numpy()

    @torch.inference_mode()
    def force(self, pairs: Sequence[tuple[Input, Sequence[int]]]) -> list[Forced]:
        runtime, (sources, targets) = self._runtime, zip(*pairs, strict=True)
        previous = padded([[runtime.start, *target[:-1]] for target in targets], runtime.device)
        decoded, scores = runtime.decode(runtime.encode(sources), previous, None)
        given = scores.gather(2, padded(targets, runtime.device)[..., None])[..., 0].cpu().numpy()
        states, shares = runtime.standardised(decoded), _shares(decoded)
        return [
            Forced(states[i, : len(target)], given[i, : len(target)], shares[i, : len(target), : len(source.tokens)])
            for i, (source, target) in enumerate(pairs)
        ]

    def _tensor(self, values: Indices) -> Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self._runtime.device)


def _shares(decoded: Decoded) -> Floats:
    return torch.stack(list(decoded.attention)).mean(dim=(0, 2)).cpu().numpy()
