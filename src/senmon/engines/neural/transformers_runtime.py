"""The same models through Transformers: for a GPU, and as the reference that the int8 runtime is tested against."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM
from transformers.utils import logging

from senmon.engines.neural.arrays import Floats, Indices
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.runtime import LONGEST, Forced, Prediction
from senmon.engines.neural.sampling import centre_and_spread, sample_states
from senmon.engines.neural.vocabulary import Vocabulary

_SENTENCES = 32  # in a batch
_SAMPLED_SENTENCES = 64


class TransformersRuntime:
    def __init__(self, folder: Path, vocabulary: Vocabulary, prefix: Sequence[int]) -> None:
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        # Only eager attention reports its probabilities.
        model = AutoModelForSeq2SeqLM.from_pretrained(folder, attn_implementation="eager", dtype=torch.float32)
        self.model, self.vocabulary = model.to(self.device).eval(), vocabulary
        self.longest = min(LONGEST, getattr(model.config, "max_position_embeddings", LONGEST))
        self.centre, self.spread = np.zeros(1, np.float32), np.ones(1, np.float32)
        states = sample_states(self.decoder(), vocabulary, prefix, _SAMPLED_SENTENCES)
        self.centre, self.spread = centre_and_spread(states)

    def decoder(self) -> "TransformersDecoder":
        return TransformersDecoder(self)


class TransformersDecoder:
    """Transformers needs rows of one length, so a batch is finished before the next begins."""

    def __init__(self, runtime: TransformersRuntime) -> None:
        self._runtime = runtime
        self._sources: dict[int, Sequence[int]] = {}
        self._cache: Any = None
        self._encoded = self._mask = self._scores = torch.empty(0)  # the first two have a row for each hypothesis

    def has_room(self) -> bool:
        return self._cache is None and len(self._sources) < _SENTENCES

    def encode(self, slot: int, source: Input) -> None:
        self._sources[slot] = source.tokens

    def release(self, slot: int) -> None:
        del self._sources[slot]
        if not self._sources:
            self._cache = None

    @torch.inference_mode()
    def step(self, slots: Indices, parents: Indices, tokens: Indices, k: int, attention: bool) -> Prediction:
        if self._cache is None:
            self._encoded, self._mask = self._encode([self._sources[slot] for slot in slots])
        else:
            rows = self._tensor(parents)
            self._cache.reorder_cache(rows)
            self._encoded, self._mask = self._encoded[rows], self._mask[rows]
        outputs = self._decode(self._encoded, self._mask, self._tensor(tokens)[:, None], self._cache, attention)
        self._cache, self._scores = outputs.cache, self._log_softmax(outputs.logits[:, -1])
        scores, best = self._scores.topk(min(k, self._scores.shape[1]))
        shares = torch.stack(outputs.cross_attentions).mean(dim=(0, 2, 3)).cpu().numpy() if attention else None
        return Prediction(best.int().cpu().numpy(), scores.cpu().numpy(), self._states(outputs)[:, -1], shares)

    def log_probabilities(self, rows: Indices, tokens: Indices) -> Floats:
        return self._scores[self._tensor(rows), self._tensor(tokens)].cpu().numpy()

    @torch.inference_mode()
    def force(self, pairs: Sequence[tuple[Input, Sequence[int]]]) -> list[Forced]:
        sources, targets = [source.tokens for source, _ in pairs], [target for _, target in pairs]
        previous = self._padded([[self._runtime.vocabulary.start, *target[:-1]] for target in targets])
        outputs = self._decode(*self._encode(sources), previous, None, attention=True)
        scores = self._log_softmax(outputs.logits).gather(2, self._padded(targets)[..., None])[..., 0].cpu().numpy()
        states, shares = self._states(outputs), torch.stack(outputs.cross_attentions).mean(dim=(0, 2)).cpu().numpy()
        return [
            Forced(states[i, : len(target)], scores[i, : len(target)], shares[i, : len(target), : len(source)])
            for i, (source, target) in enumerate(zip(sources, targets, strict=True))
        ]

    def _encode(self, sources: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        mask = self._padded([[1] * len(source) for source in sources])
        return self._runtime.model.get_encoder()(input_ids=self._padded(sources), attention_mask=mask)[0], mask

    def _decode(
        self, encoded: torch.Tensor, mask: torch.Tensor, tokens: torch.Tensor, cache: Any, attention: bool
    ) -> Any:
        return self._runtime.model(
            encoder_outputs=(encoded,),
            attention_mask=mask,
            decoder_input_ids=tokens,
            cache=cache,
            use_cache=True,
            output_attentions=attention,
            output_hidden_states=True,
        )

    def _log_softmax(self, logits: torch.Tensor) -> torch.Tensor:
        vocabulary = self._runtime.vocabulary
        logits = logits[..., : vocabulary.size]
        logits[..., list(vocabulary.never)] = -1e9
        return logits.log_softmax(dim=-1)

    def _states(self, outputs: Any) -> Floats:
        states: Floats = outputs.decoder_hidden_states[-1].cpu().numpy()
        return (states - self._runtime.centre) / self._runtime.spread

    def _tensor(self, values: Indices | Sequence[int]) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self._runtime.device)

    def _padded(self, sequences: Sequence[Sequence[int]]) -> torch.Tensor:
        return pad_sequence([self._tensor(sequence) for sequence in sequences], batch_first=True)
