"""What the chosen methods ask for. Each one only fills in a scheme, so the order in which they are named is free."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from senmon.engines.neural.training.recipe import WHOLE_MODEL, Part, Recipe


@dataclass(slots=True)
class Scheme:
    # Which weights learn, and by what loss.
    parts: set[Part] = field(default_factory=set)  # LoRA if there are none
    frozen: set[Part] = field(default_factory=set)
    settings: dict[str, Any] = field(default_factory=dict)  # fields of the Recipe
    rate: float | None = None

    # What other domains give.
    outside: bool = False
    only: tuple[str, ...] = ()  # the other domains to read; all if empty
    tags: Literal["own", "each"] | None = None  # for the domain alone, or for each domain
    balanced: bool = False  # whether every domain is oversampled to the size of the largest
    share: float | None = None  # of the domain in a batch
    weight: float = 1.0  # of the domain's pairs in the loss
    weigh_sentences: bool = False
    selection: Literal["source", "both"] | None = None  # the sides that are scored
    selected: float | None = None  # the share to keep; chosen on the dev set if None

    # What text in one language gives.
    forward: bool = False
    backward: bool = False

    # How the result is mixed with the model that it started from.
    blend: Literal["interpolated", "averaged"] | None = None
    blend_share: float | None = None  # of the result; several are tried if None

    @property
    def recipe(self) -> Recipe:
        parts = (self.parts or {Part.LORA}) - self.frozen
        recipe = Recipe(frozenset(parts), **self.settings)
        if self.rate is None:
            return recipe
        return replace(recipe, model_rate=self.rate) if parts & WHOLE_MODEL else replace(recipe, adapter_rate=self.rate)

    @property
    def trains_whole_model(self) -> bool:
        return bool(self.recipe.parts & WHOLE_MODEL)
