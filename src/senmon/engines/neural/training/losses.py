"""The training objectives, as plain functions of tensors."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Scores(NamedTuple):
    """Log-probabilities for each position of a batch."""

    gold: Tensor
    mean: Tensor  # over the vocabulary
    taught: Tensor  # their mean under a teacher's distribution; zero without one


def scores(logits: Tensor, gold: Tensor, teacher: Tensor | None = None) -> Scores:
    """The logits are overwritten. `teacher` holds probabilities of the same shape."""
    return Scores(*_Softmax.apply(logits, gold[..., None], teacher))  # type: ignore[no-untyped-call]


def token_losses(scores: Scores, smoothing: float, alpha: float = 0.0) -> Tensor:
    """Label-smoothed cross-entropy. With alpha, it is the regularised objective of Khayrallah et al. (2018)."""
    return -(1 - alpha) * ((1 - smoothing) * scores.gold + smoothing * scores.mean) - alpha * scores.taught


class _Softmax(torch.autograd.Function):
    """The logits are a step's largest array. Here they turn into probabilities and then gradients where they lie."""

    @staticmethod
    def forward(context: Any, logits: Tensor, gold: Tensor, teacher: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        values = logits.data
        of_gold, mean = (
            values.gather(-1, gold)[..., 0].float(),
            values @ torch.full_like(values[0, 0], 1) / values.shape[-1],
        )
        taught = None if teacher is None else torch.linalg.vecdot(teacher, values)
        torch.softmax(values, dim=-1, out=values)
        score = values.gather(-1, gold)[..., 0].float().clamp(min=1e-37).log()
        context.saved = values, gold, teacher
        total = of_gold - score
        return score, mean - total, torch.zeros_like(score) if taught is None else taught - total

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        values, gold, teacher = context.saved
        of_gold, of_mean, of_taught = (gradient[..., None] for gradient in gradients)
        whole = of_gold + of_mean + (0 if teacher is None else of_taught)
        # Where the model is sure, the two parts of the gold token's gradient nearly cancel, which needs precision.
        own = of_gold + of_mean / values.shape[-1] - whole * values.gather(-1, gold)
        values.mul_(-whole.to(values.dtype)).add_((of_mean / values.shape[-1]).to(values.dtype))
        rows = values.flatten(0, -2)  # scatter_ would copy them all to float32
        rows[torch.arange(len(rows), device=rows.device), gold.flatten()] = own.flatten().to(values.dtype)
        return values if teacher is None else values.addcmul_(teacher, of_taught.to(values.dtype)), None, None


def weighted_mean(losses: Tensor, mask: Tensor, weights: Tensor) -> Tensor:
    """Each sentence's weight multiplies its summed loss, before the division by the batch's tokens."""
    return ((losses * mask).sum(dim=1) * weights).sum() / mask.sum()


class DomainClassifier(nn.Module):
    """Tells the domain's sentences from others by the encoder's states, for cost weighting (Chen et al. 2017)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 128), nn.Tanh(), nn.Linear(128, 1))

    def forward(self, states: Tensor, mask: Tensor, inside: Tensor, share: float) -> tuple[Tensor, Tensor]:
        """Its own loss, with the two classes balanced, and each sentence's weight, from 1 to 2."""
        means = (states.detach().float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        logits = self.layers(means)[:, 0].float()
        balance = 0.5 / torch.where(inside, share, 1 - share)
        loss = functional.binary_cross_entropy_with_logits(logits, inside.float(), balance)
        return loss, 1 + logits.detach().sigmoid()  # attached, the translation's loss would drive it to zero
