"""Pairs made from text in one language, by translating it."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from senmon import progress
from senmon.engines.engine import Hypothesis
from senmon.engines.neural.training.processes import is_first, wait_for_all
from senmon.engines.neural.training.recipe import Budget, Example
from senmon.engines.neural.vocabulary import UNKNOWN_MARK
from senmon.files import atomic_file
from senmon.workflows.adaptation.plan import Translate
from senmon.workflows.testsets import gist

_BATCH = 64  # sentences between two looks at the clock


def forward_translated(
    sources: Sequence[str], translate: Translate, dev: Sequence[Example], budget: Budget, cache: Path
) -> list[Example]:
    """The half of which the model is surest, by its score for each token."""
    made = sorted(_translations(sources, translate, budget, cache), key=lambda row: -row[2])
    return _unlike(dev, [Example(source, target) for source, target, _ in made[: (len(made) + 1) // 2]])


def back_translated(
    targets: Sequence[str], translate: Translate, dev: Sequence[Example], budget: Budget, cache: Path
) -> list[Example]:
    made = _translations(targets, translate, budget, cache)
    return _unlike(dev, [Example(source, target) for target, source, _ in made])


def _translations(
    texts: Sequence[str], translate: Translate, budget: Budget, cache: Path
) -> list[tuple[str, str, float]]:
    """As many as the budget allows. How many that is depends on the clock, so a resumed run reads them back."""
    if is_first() and not cache.exists():
        made = [
            (text, result.text, result.score)
            for text, result in _within(budget, random.Random(0).sample(texts, len(texts)), translate)
            if result and result.complete and result.text.strip() and UNKNOWN_MARK not in result.text
        ]
        with atomic_file(cache) as stream:
            stream.write(json.dumps(made).encode())
    wait_for_all()
    return [tuple(row) for row in json.loads(cache.read_bytes())]


def _within(budget: Budget, texts: Sequence[str], translate: Translate) -> Iterator[tuple[str, Hypothesis | None]]:
    end = budget.clock() + budget.seconds
    with progress.task("Translating text to train on", len(texts)) as advance:
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            yield from zip(batch, translate(batch), strict=True)
            advance(len(batch))
            if budget.clock() >= end:
                return


def _unlike(dev: Sequence[Example], made: Sequence[Example]) -> list[Example]:
    """A translation may happen to be one side of a dev pair, which the model must not have seen."""
    held_out = {gist(side) for pair in dev for side in pair[:2]}
    return [pair for pair in made if held_out.isdisjoint(map(gist, pair[:2]))]
