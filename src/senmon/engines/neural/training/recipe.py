"""What a training run is given, and what it reports."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from senmon.engines.engine import Hint
from senmon.engines.neural.adapter import GENERAL, TermInput


class Part(StrEnum):
    """Weights that may be trained. The first four belong to the model, and the others go into an adapter."""

    EMBEDDINGS = "embeddings"  # where they are tied to the output layer, either name trains both
    ENCODER = "encoder"
    DECODER = "decoder"
    OUTPUT = "output"
    LORA = "lora"
    BOTTLENECKS = "bottlenecks"
    BIAS = "bias"


WHOLE_MODEL = frozenset({Part.EMBEDDINGS, Part.ENCODER, Part.DECODER, Part.OUTPUT})


class Example(NamedTuple):
    source: str
    target: str
    weight: float = 1.0
    tag: str = GENERAL  # if any example has another, all are read with their tags
    hints: Sequence[Hint] = ()  # its terms, for inline annotation; LeCA draws its own from the target


@dataclass(frozen=True, slots=True)
class Corpus:
    inside: Sequence[Example]  # of the domain
    dev: Sequence[Example]
    outside: Sequence[Example] = ()  # of other domains
    inside_share: float | None = None  # of the sentences of a batch; None draws from the two as from one corpus


@dataclass(frozen=True, slots=True)
class Recipe:
    parts: frozenset[Part] = frozenset({Part.LORA})
    model_rate: float | None = None  # the highest learning rate of the model's own weights; None follows their size
    adapter_rate: float = 5e-3  # and of added ones
    optimiser: Literal["adamw", "muon"] = "adamw"  # for the model's own matrices; added ones always get Muon
    warm_up: float = 0.05  # the share of the run over which the rates rise; they then fall to zero
    weight_decay: float = 0.0
    batch_tokens: int = 512  # of the targets
    dropout: float = 0.1  # on the output of each sublayer
    label_smoothing: float = 0.0
    rank: int = 16  # of LoRA, whose alpha is twice that
    regularisation: float = 0.0  # alpha of Khayrallah et al. (2018)
    cost_weighting: bool = False  # Chen et al. (2017)
    rising_share: bool = False  # whether the domain's share of a batch grows whenever the dev loss stalls
    terms: TermInput | None = None
    pointer: bool = True  # whether LeCA has its pointer network
    most_terms: int = 4  # that LeCA draws for a sentence
    passes: float | None = 5  # over the domain's pairs, after which the run ends even if time is left
    checks: int = 8  # of the dev loss in a whole run, if the time allows
    # BLEU goes on rising for a while after the dev loss has turned, so a check fails only if the loss is this share
    # above its lowest. The result is the weights at the last check that passed.
    tolerance: float = 0.1
    patience: int = 3  # failed checks in a row, after which the run ends
    seed: int = 1


@dataclass(frozen=True, slots=True)
class Budget:
    seconds: float  # for all sittings together, if the run is resumed
    clock: Callable[[], float] = time.monotonic


@dataclass(slots=True)
class Record:
    """How a run went."""

    steps: int = 0
    tokens: int = 0  # of the targets
    seconds: float = 0.0
    seconds_before: float = 0.0  # of those, before the first step
    seconds_to_check: float = 0.0  # the dev loss, once
    passes: float = 0.0
    dev_losses: list[float] = field(default_factory=list)  # for each token; the first is from before training
    dev_loss: float | None = None  # of the weights that were kept
    resumed: bool = False
