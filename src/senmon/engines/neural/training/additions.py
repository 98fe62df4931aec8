"""The weights that a run adds to a model. They start where they change next to nothing."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from senmon.engines.neural.adapter import GENERAL, SEGMENTS, Adapter
from senmon.engines.neural.network import Network
from senmon.engines.neural.training.recipe import Corpus, Part, Recipe
from senmon.errors import TrainingError

_BOTTLENECK = 64
_OPEN_GATE = 4.0  # the pointer starts by copying under 2% of the time
_SAMPLED_TOKENS = 1000


def layout(start: Adapter, corpus: Corpus, recipe: Recipe) -> Adapter:
    """How the result will read its input, without any weights yet. What it starts from keeps its tags and terms."""
    used = {example.tag for examples in (corpus.inside, corpus.outside) for example in examples}
    new = sorted(used - {GENERAL, *start.tags})
    tags = (*(start.tags or (GENERAL,)), *new) if start.tags or new else ()
    return Adapter({}, tags, recipe.terms or start.terms)


def additions(network: Network, start: Adapter, shape: Adapter, recipe: Recipe) -> dict[str, Tensor]:
    """All of the result's added weights. Those to be trained require gradients."""
    added = network.tensors(start)
    for name, fresh in _fresh(network, shape, recipe):
        old = added.get(name, fresh)
        added[name] = (torch.cat([old, fresh[len(old) :]]) if name == "tokens" else old).clone().requires_grad_()
    return added


def sample_embeddings(network: Network) -> Tensor:
    size = network.stacks["encoder"].embed_tokens.num_embeddings
    tokens = torch.arange(0, size, max(size // _SAMPLED_TOKENS, 1), device=network.device)
    return network.embed(tokens).detach().float()


def _fresh(network: Network, shape: Adapter, recipe: Recipe) -> Iterator[tuple[str, Tensor]]:
    width = network.model.config.d_model
    for name, linear in network.products.items() if Part.LORA in recipe.parts else ():
        yield f"{name}.down", _uniform(recipe.rank, linear.in_features)
        yield f"{name}.up", torch.zeros(linear.out_features, recipe.rank)
    for layer in network.layers if Part.BOTTLENECKS in recipe.parts else ():
        parts = {"gain": torch.ones(width), "down": _uniform(_BOTTLENECK, width), "up": torch.zeros(width, _BOTTLENECK)}
        parts |= {"bias": torch.zeros(width), "down_bias": torch.zeros(_BOTTLENECK), "up_bias": torch.zeros(width)}
        yield from ((f"{layer}.bottleneck.{name}", weight) for name, weight in parts.items())
    if Part.BIAS in recipe.parts:
        yield "output_bias", torch.zeros(network.vocabulary.size)
    if shape.tags or shape.terms == "leca":
        yield "tokens", sample_embeddings(network).mean(dim=0).repeat(1 + len(shape.tags), 1)
    if recipe.terms:
        if not getattr(network.model.config, "share_encoder_decoder_embeddings", True):
            raise TrainingError(
                "This model has one vocabulary for each language, so its encoder cannot read terms of the target. "
                "Train it without terms: the search still guarantees them."
            )
        yield "segments", torch.zeros(SEGMENTS, width)
        if recipe.terms == "leca" and recipe.pointer:
            yield "gate", torch.cat([torch.zeros(2 * width), torch.tensor([_OPEN_GATE])])


def _uniform(outputs: int, inputs: int) -> Tensor:
    return (2 * torch.rand(outputs, inputs) - 1) / math.sqrt(inputs)
