"""AdamW, or Muon (Jordan et al. 2024) for the matrices, on one schedule."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from senmon.engines.neural.training.additions import sample_embeddings
from senmon.engines.neural.training.recipe import Recipe
from senmon.engines.neural.training.student import Student

_BETAS = 0.9, 0.98
_T5_SPREAD, _T5_RATE = 0.6, 4e-4  # of t5-small's matrices, and the rate that suits continued training of them
_MOMENTUM = 0.9
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # the published quintic, which takes every singular value close to 1
_ITERATIONS = 5
_ADAM_SIZE = 0.2  # the usual root mean square of Adam's updates, so that one learning rate serves both


class Optimiser:
    def __init__(self, student: Student, recipe: Recipe, dtype: torch.dtype) -> None:
        self._recipe, self._dtype, self._weights = recipe, dtype, student.trained()
        names = {weight: name for name, weight in student.added.items()}
        layers = {linear.weight for linear in student.network.products.values()}
        self._rates = _peak_rates(student, recipe)
        adam: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
        self._matrices: dict[tuple[int, ...], list[nn.Parameter]] = defaultdict(list)  # by shape, to go in one batch
        for weight in self._rates:
            is_matrix = weight in layers or names.get(weight, "").endswith((".up", ".down"))
            if is_matrix and (weight in names or recipe.optimiser == "muon"):
                self._matrices[tuple(sorted(weight.shape))].append(weight)
            else:
                adam[self._rates[weight], recipe.weight_decay * is_matrix].append(weight)
        groups = [{"params": each, "peak": rate, "weight_decay": decay} for (rate, decay), each in adam.items()]
        self._adam = torch.optim.AdamW(groups or [{"params": [], "peak": 0}], betas=_BETAS, fused=True)

    def step(self, done: float) -> None:
        """Update the weights when the share `done` of the run has passed, and clear their gradients."""
        warm_up = self._recipe.warm_up
        level = max(min(done / warm_up, (1 - done) / (1 - warm_up)), 0) if warm_up else 1 - done
        for group in self._adam.param_groups:
            group["lr"] = group["peak"] * level
        self._adam.step()
        for weights in self._matrices.values():
            self._orthogonal_step([weight for weight in weights if weight.grad is not None], level)
        for weight in self._weights.values():
            weight.grad = None

    def state(self) -> dict[str, Tensor]:
        states = {name: self._adam.state.get(weight, {}) for name, weight in self._weights.items()}
        return {f"{name}/{key}": value for name, state in states.items() for key, value in state.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for path, value in state.items():
            name, key = path.split("/")
            self._adam.state[self._weights[name]][key] = value.to(self._weights[name].device)

    @torch.no_grad()
    def _orthogonal_step(self, weights: list[nn.Parameter], level: float) -> None:
        """PyTorch's Muon takes one matrix at a time, which for a model's many small ones is mostly overhead."""
        directions = []
        for weight in weights:
            assert weight.grad is not None
            state = self._adam.state[weight]
            if not state:
                state["momentum"] = torch.zeros_like(weight)
            ahead = weight.grad.lerp_(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).to(self._dtype)
            directions.append(_wide(ahead))
        for weight, update in zip(weights, _orthogonalised(torch.stack(directions)) if weights else (), strict=True):
            rate = self._rates[weight] * level
            if self._recipe.weight_decay:
                weight.mul_(1 - rate * self._recipe.weight_decay)
            _wide(weight).add_(update, alpha=-rate * _ADAM_SIZE * max(weight.shape) ** 0.5)


def _peak_rates(student: Student, recipe: Recipe) -> dict[nn.Parameter, float]:
    """Both optimisers move a weight by about the rate, whatever its size, and T5's are ten times Marian's."""
    network = student.network
    spreads = [float(linear.weight.detach()[:64].float().std()) for linear in network.products.values()]
    size, embedding = sum(spreads) / len(spreads) / _T5_SPREAD, float(sample_embeddings(network).std())

    def factor(name: str) -> float:
        if name in ("tokens", "segments"):
            return 2 * embedding
        if name.endswith((".bottleneck.up", ".bottleneck.up_bias")):  # they add to states as large as the embeddings
            return embedding / 4
        if name.endswith(".up"):
            return 2 * size  # LoRA's alpha is twice its rank
        return {"output_bias": 4, "gate": 0.4}.get(name, 1)

    rates = dict.fromkeys(student.trained().values(), recipe.adapter_rate)
    own = _T5_RATE * size if recipe.model_rate is None else recipe.model_rate
    rates |= {weight: own for weight in network.parameters() if weight.requires_grad}
    return rates | {
        weight: recipe.adapter_rate * factor(name) for name, weight in student.added.items() if weight in rates
    }


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def _orthogonalised(matrices: Tensor) -> Tensor:
    first, second, third = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=second, alpha=third), matrices, beta=first
        )
    return matrices
