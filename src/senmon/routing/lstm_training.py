"""Training the LSTM classifier. This is the only part of routing that needs PyTorch.

The paper gives the network and asks for balanced classes. The optimiser, dropout, the running average of the weights
and early stopping are our choices.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from senmon import progress
from senmon.routing.calibration import balanced_loss, best_scale
from senmon.routing.lexicon import packed
from senmon.routing.lstm import END, UNKNOWN, LstmModel

Tokens = Sequence[str]

WIDTH = 200
_MOST_WORDS = 30_000
_BATCH, _RATE, _DROPOUT, _CLIP = 32, 2e-3, 0.3, 5.0
_HIDDEN_WORDS = 0.15  # read as unknown at each step, so that no domain comes to rest on a few of them
_ROUND_STEPS, _MOST_ROUNDS, _PATIENCE = (10, 400), 30, 3  # a round is a pass over the texts, within these limits


class Network(nn.Module):
    def __init__(self, tokens: int, domains: int) -> None:
        super().__init__()
        self.embedding, self.dropout = nn.Embedding(tokens, WIDTH), nn.Dropout(_DROPOUT)
        self.lstm, self.output = nn.LSTM(WIDTH, WIDTH, batch_first=True), nn.Linear(WIDTH, domains)
        with torch.no_grad():
            self.embedding.weight.mul_(0.1)
            self.get_parameter("lstm.bias_hh_l0")[WIDTH : 2 * WIDTH] = 2.0  # it starts out remembering

    def forward(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        """The logits of texts that end with END. The state is read there, and not at the end of the padding."""
        longest = max(map(len, texts))
        numbers = torch.tensor([[*text, *[END] * (longest - len(text))] for text in texts])
        if self.training:
            numbers = numbers.masked_fill((torch.rand(numbers.shape) < _HIDDEN_WORDS) & (numbers != END), UNKNOWN)
        states, _ = self.lstm(self.dropout(self.embedding(numbers)))
        logits: torch.Tensor = self.output(self.dropout(states[range(len(texts)), [len(text) - 1 for text in texts]]))
        return logits.float()

    def exported(self, words: list[str], scale: float = 1.0) -> LstmModel:
        weights = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
        return LstmModel(
            packed(words),
            weights["embedding.weight"].copy(),
            weights["lstm.weight_ih_l0"].T.copy(),
            weights["lstm.weight_hh_l0"].T.copy(),
            weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"],
            weights["output.weight"].T.copy() * scale,
            weights["output.bias"] * scale,
        )


def train_lstm(domains: Sequence[Sequence[Tokens]], held_out: Sequence[Sequence[Tokens]]) -> LstmModel:
    """Both have the texts of each domain. The held-out ones say when to stop, and set the temperature."""
    counts = Counter(token for texts in domains for text in texts for token in text)
    words = [word for word, count in counts.most_common(_MOST_WORDS) if count > 1]
    numbers = {word: number for number, word in enumerate(words, END + 1)}
    (texts, gold), (dev, dev_gold) = (
        (
            [[*(numbers.get(token, UNKNOWN) for token in text), END] for texts in part for text in texts],
            np.repeat(np.arange(len(part)), [len(texts) for texts in part]),
        )
        for part in (domains, held_out)
    )
    steps = int(np.clip(len(texts) // _BATCH, *_ROUND_STEPS))
    random = np.random.default_rng(0)
    has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # emulated, it is far slower than float32

    with torch.random.fork_rng(devices=[]), progress.task("Training the LSTM") as advance:
        torch.manual_seed(0)
        network = Network(len(words) + END + 1, len(domains))
        running_mean = get_ema_multi_avg_fn(1 - 1 / steps)  # type: ignore[no-untyped-call]
        average = AveragedModel(network, multi_avg_fn=running_mean)
        optimiser = torch.optim.Adam(network.parameters(), _RATE, fused=True)
        losses: list[float] = []
        while len(losses) < _MOST_ROUNDS and len(losses) - np.argmin([np.inf, *losses]) < _PATIENCE:
            for batch in _batches(texts, gold, steps, random):
                with torch.autocast("cpu", torch.bfloat16, has_bfloat16):
                    logits = network([texts[row] for row in batch])
                optimiser.zero_grad()
                torch.autograd.backward(nn.functional.cross_entropy(logits, torch.from_numpy(gold[batch])))
                nn.utils.clip_grad_norm_(network.parameters(), _CLIP)
                optimiser.step()
                average.update_parameters(network)
            judged = _logits(average.module, dev)
            scale = best_scale(judged, dev_gold)
            losses.append(balanced_loss(scale * judged, dev_gold))
            if losses[-1] == min(losses):
                best = cast(Network, average.module).exported(words, scale)
            advance(1)
    return best


def _batches(
    texts: Sequence[Sequence[int]], gold: np.ndarray, steps: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Every domain is drawn equally often. A batch has texts of one length, so that no time goes on padding."""
    weights = 1 / np.bincount(gold)[gold]
    drawn = random.choice(len(texts), steps * _BATCH, p=weights / weights.sum())
    yield from random.permutation(
        drawn[np.argsort([len(texts[row]) for row in drawn], kind="stable")].reshape(steps, -1)
    )


@torch.no_grad()
def _logits(network: nn.Module, texts: Sequence[Sequence[int]]) -> np.ndarray:
    order = np.argsort([len(text) for text in texts], kind="stable")
    network.eval()
    parts = [network([texts[row] for row in rows]) for rows in np.array_split(order, len(order) // 64 + 1)]
    return torch.cat(parts).double().numpy()[np.argsort(order)]
