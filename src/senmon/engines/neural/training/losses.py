"""The training objectives, as plain functions of tensors."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def token_losses(
    gold: Tensor, log_probabilities: Tensor, smoothing: float, teacher: Tensor | None = None, alpha: float = 0.0
) -> Tensor:
    """Each position's loss, given the log-probability of its gold token and those of all tokens.

    With the probabilities of the general model as `teacher`, it is the objective of Khayrallah et al. (2018).
    """
    losses = -gold
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * log_probabilities.mean(dim=-1).float()
    if teacher is not None:
        losses = (1 - alpha) * losses - alpha * torch.linalg.vecdot(teacher, log_probabilities).float()
    return losses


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
