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


class OutputLayer:
    """Scores targets. The logits are by far a step's largest array, so they live in one buffer from step to step."""

    def __init__(self) -> None:
        self._buffer = torch.empty(0)

    def scores(
        self, states: Tensor, weight: Tensor, bias: Tensor | None, gold: Tensor, teacher: Tensor | None = None
    ) -> Scores:
        """`teacher` holds a probability for each logit. Take the gradient of one call before making the next."""
        kind, size = states.device.type, gold.numel() * len(weight)
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        if len(self._buffer) < size or self._buffer.dtype != dtype:
            self._buffer = states.new_empty(size * 3 // 2, dtype=dtype)
        with torch.autocast(kind, enabled=False):
            given = [None if each is None else each.to(dtype) for each in (states.flatten(0, 1), weight, bias)]
            found = _Softmax.apply(  # type: ignore[no-untyped-call]
                *given, gold.flatten(), None if teacher is None else teacher.flatten(0, 1), self._buffer[:size]
            )
        return Scores(*(each.view_as(gold) for each in found))


def token_losses(scores: Scores, smoothing: float, alpha: float = 0.0) -> Tensor:
    """Label-smoothed cross-entropy. With alpha, it is the regularised objective of Khayrallah et al. (2018)."""
    return -(1 - alpha) * ((1 - smoothing) * scores.gold + smoothing * scores.mean) - alpha * scores.taught


class _Softmax(torch.autograd.Function):
    """The logits turn into probabilities, and those into gradients, where they lie."""

    @staticmethod
    def forward(
        context: Any, states: Tensor, weight: Tensor, bias: Tensor | None, gold: Tensor, teacher: Any, buffer: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        values = torch.mm(states, weight.T, out=buffer.view(len(states), -1))
        if bias is not None:
            values += bias
        places = torch.arange(len(gold), device=gold.device), gold
        logit, mean = values[places].float(), values @ torch.ones_like(values[0]) / len(weight)
        taught = None if teacher is None else torch.linalg.vecdot(teacher, values)
        score = torch.softmax(values, dim=1, out=values)[places].float().clamp(min=1e-37).log()
        context.saved, total = (states, weight, values, places, teacher), logit - score
        return score, mean - total, torch.zeros_like(score) if taught is None else taught - total

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, values, places, teacher = context.saved
        of_gold, of_mean, of_taught = gradients
        whole, evenly = of_gold + of_mean + (0 if teacher is None else of_taught), of_mean / len(weight)
        # Where the model is sure, the parts of the gold token's gradient nearly cancel, which needs float32.
        own = of_gold + evenly - whole * values[places]
        values.mul_(-whole.to(values.dtype)[:, None]).add_(evenly.to(values.dtype)[:, None])
        values[places] = own.to(values.dtype)
        if teacher is not None:
            values += teacher.mul_(of_taught.to(values.dtype)[:, None])
        for_states, for_weight, for_bias, *_ = context.needs_input_grad
        return (
            values @ weight if for_states else None,
            values.T @ states if for_weight else None,
            values.sum(dim=0) if for_bias else None,
            *[None] * 3,
        )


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
