"""A model in training: which of its weights move, and its loss on a batch."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.inputs import Inputs
from senmon.engines.neural.layout import checkpoint_files, find_weights, shards_of
from senmon.engines.neural.network import Decoded, Encoded, Network, load_model, padded
from senmon.engines.neural.training.additions import additions
from senmon.engines.neural.training.batches import Batch
from senmon.engines.neural.training.losses import DomainClassifier, OutputLayer, Scores, token_losses, weighted_mean
from senmon.engines.neural.training.recipe import WHOLE_MODEL, Part, Recipe
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import TrainingError
from senmon.files import TRAINED_MANIFEST

_MASK_POOL = 1 << 22


class Student(nn.Module):
    def __init__(self, folder: Path, vocabulary: Vocabulary, start: Adapter, shape: Adapter, recipe: Recipe) -> None:
        super().__init__()
        self._folder, self._start, self._shape, self._recipe = folder, start, shape, recipe
        self.network = Network(folder, vocabulary).requires_grad_(False)
        for weight in _model_weights(self.network, recipe.parts):
            weight.requires_grad_()
        added = additions(self.network, start, shape, recipe)
        self.added = {name: nn.Parameter(weight, weight.requires_grad) for name, weight in added.items()}
        self._registered = nn.ParameterList(self.added.values())
        self.classifier = DomainClassifier(self.network.model.config.d_model) if recipe.cost_weighting else None
        self.teacher = Network(folder, vocabulary).requires_grad_(False) if recipe.regularisation else None
        self._taught = cache(self.network.tensors)
        self._output, self._dropout = OutputLayer(), _Dropout(recipe.dropout)
        for name, linear in self.network.products.items() if recipe.dropout else ():
            if name.endswith(("attended", "feed_down")):
                linear.register_forward_hook(lambda module, given, result: self._dropout(result))

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def halve_frozen(self) -> None:
        """Keep frozen weights in bfloat16, or each step would convert them again."""
        for network in filter(None, (self.network, self.teacher)):
            is_frozen = not any(weight.requires_grad for weight in network.parameters())
            for module in [network] if is_frozen else network.products.values():
                if not any(weight.requires_grad for weight in module.parameters()):
                    module.to(torch.bfloat16)

    def forward(self, batch: Batch, inputs: Inputs, share: float, *, classifier_only: bool = False) -> Tensor:
        """The objective, for each token. `share` is the domain's among all sentences."""
        recipe, device = self._recipe, self.network.device
        encoded = self.network.encode([row.source for row in batch], lambda _: self.added)
        weights, loss = torch.tensor([row.example.weight for row in batch], device=device), torch.zeros(())
        if self.classifier:
            inside = torch.tensor([row.is_inside for row in batch], device=device)
            loss, costs = self.classifier.forward(encoded.states, encoded.mask, inside, share)
            if classifier_only:
                return loss
            weights = weights * costs
        found, mask = self._scores(encoded, batch, self._teacher(batch, inputs))
        losses = token_losses(found, recipe.label_smoothing, recipe.regularisation)
        return loss + weighted_mean(losses, mask, weights)

    @torch.no_grad()
    def dev_loss(self, batches: Sequence[Batch]) -> float:
        """The plain cross-entropy for each token."""
        self._dropout.is_on, total = False, 0.0
        for batch in batches:
            encoded = self.network.encode([row.source for row in batch], lambda _: self.added)
            found, mask = self._scores(encoded, batch)
            total -= float(found.gold[mask].sum())
        self._dropout.is_on = True
        return total / sum(len(row.target) for batch in batches for row in batch)

    def save(self, output: Path) -> None:
        if self._recipe.parts & WHOLE_MODEL:
            model = load_model(self._folder)  # for the frozen weights, which were rounded here
            trained = {name: each.data for name, each in self.network.model.named_parameters() if each.requires_grad}
            model.load_state_dict(trained, strict=False)
            try:
                model.save_pretrained(output)
            except SafetensorError as error:  # which is how it reports a full disk
                raise TrainingError(f"The model could not be written to {output}: {error}") from error
            (output / TRAINED_MANIFEST).touch()
            weights = find_weights(self._folder)
            for path in checkpoint_files(self._folder):
                if path.name not in (weights.name, *shards_of(weights)):
                    shutil.copyfile(path, output / path.name)
        if self.added:
            added = {name: weight.detach().cpu().numpy() for name, weight in self.added.items()}
            replace(self._shape, weights=added).save(output)

    def _scores(self, encoded: Encoded, batch: Batch, teacher: Tensor | None = None) -> tuple[Scores, Tensor]:
        """The scores of the targets, and where the padding is not. Only the gold token's includes the pointer."""
        network = self.network
        targets, decoded = padded([row.target for row in batch], network.device), _decoded(network, encoded, batch)
        states, weight, bias = network.output_layer(decoded.states)
        if "output_bias" in self.added:
            bias = self.added["output_bias"] + (0 if bias is None else bias)
        found = self._output.scores(states, weight, bias, targets, teacher)
        if pointer := network.pointer(encoded, decoded):
            copied = (pointer.shares * (encoded.tokens[:, None] == targets[..., None])).sum(dim=-1, keepdim=True)
            found = found._replace(gold=pointer.mixed(found.gold[..., None], copied)[..., 0])
        return found, padded([[1] * len(row.target) for row in batch], network.device).bool()

    @torch.no_grad()
    def _teacher(self, batch: Batch, inputs: Inputs) -> Tensor | None:
        """The probabilities that the model had at the start, given no tag or terms."""
        if not self.teacher:
            return None
        encoded = self.teacher.encode([inputs.of(row.example.source, self._start) for row in batch], self._taught)
        return self.teacher.logits(encoded, _decoded(self.teacher, encoded, batch).states).softmax(dim=-1)


def _decoded(network: Network, encoded: Encoded, batch: Batch) -> Decoded:
    previous = [[network.vocabulary.start, *row.target[:-1]] for row in batch]
    return network.decode(encoded, padded(previous, network.device))


def _model_weights(network: Network, parts: frozenset[Part]) -> list[nn.Parameter]:
    embeddings = [stack.embed_tokens.weight for stack in network.stacks.values()]
    chosen = {Part.EMBEDDINGS: embeddings, Part.OUTPUT: [network.model.lm_head.weight]}
    for side in Part.ENCODER, Part.DECODER:
        chosen[side] = [each for name, each in network.stacks[side].named_parameters() if not name.startswith("embed_")]
    return [weight for part in parts & WHOLE_MODEL for weight in chosen[part]]


class _Dropout:
    """Drawing a mask takes a CPU as long as the product before it, so masks are cut from one long one."""

    def __init__(self, rate: float) -> None:
        self.is_on, self._rate, self._pool = True, rate, torch.empty(0)

    def __call__(self, values: Tensor) -> Tensor:
        if not self.is_on:
            return values
        size = values.numel()
        if 2 * size > len(self._pool):
            kept = torch.rand(max(_MASK_POOL, 4 * size), device=values.device) >= self._rate
            self._pool = kept.to(values.dtype) / (1 - self._rate)
        start = int(torch.randint(len(self._pool) - size, ()))
        return values * self._pool[start : start + size].view_as(values)
