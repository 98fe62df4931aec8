"""Carrying out a scheme: one run of training, and the results that can be made from it."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from senmon.engines.neural import hub
from senmon.engines.neural.adapter import GENERAL, Adapter
from senmon.engines.neural.averaging import average
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.layout import read_config
from senmon.engines.neural.training.processes import is_first, wait_for_all
from senmon.engines.neural.training.recipe import Part, Recipe, Record
from senmon.errors import UsageError
from senmon.files import atomic_file, atomic_folder
from senmon.workflows.adaptation.corpus import corpus_for
from senmon.workflows.adaptation.plan import Candidate, Material
from senmon.workflows.adaptation.scheme import Scheme

_BLEND_SHARES = 1.0, 0.85, 0.7, 0.5  # of the result
_USUAL_SHARE = 0.7
_OVERFITTING = 0.06  # the share that averaging best takes back for each pass over the pairs
_LEAST_TRAINING = 0.25  # the share of the budget that is trained for, however long the rest takes
_TIED = frozenset({Part.EMBEDDINGS, Part.OUTPUT})


def candidates(scheme: Scheme, label: str, material: Material) -> list[Candidate]:
    """The most promising first."""
    record, spare = _train(scheme, material)
    tag = material.domain if scheme.tags else GENERAL
    if not scheme.blend or scheme.blend_share:
        return [Candidate(_blended(scheme, material, scheme.blend_share or 1), label, record, tag)]
    guess = max(1 - _OVERFITTING * record.passes, _USUAL_SHARE) if scheme.blend == "averaged" else _USUAL_SHARE
    affordable = 1 + int(spare / max(material.judging_seconds, 1e-3))
    return [
        Candidate(_blended(scheme, material, share), f"{label} ({share:.0%})", record, tag)
        for share in sorted(_BLEND_SHARES, key=lambda share: abs(share - guess))[:affordable]
    ]


def _train(scheme: Scheme, material: Material) -> tuple[Record, float]:
    """How it went, and the seconds of the budget that it left."""
    from senmon.engines.neural.training.loop import train

    budget, work, output = material.budget, material.work, material.work / "trained"
    began, recipe = budget.clock(), _recipe(scheme, material)
    corpus = corpus_for(scheme, material, recipe.terms)
    # The first sitting's time counts, since a later one finds the slowest part done.
    preparing = _noted(work / "prepared.json", budget.clock() - began)
    seconds = max(budget.seconds - preparing, budget.seconds * _LEAST_TRAINING)
    if (finished := work / "record.json").exists():
        record = Record(**json.loads(finished.read_bytes()) | {"resumed": True})
    else:
        output.mkdir(exist_ok=True)
        own = train(material.leg, corpus, recipe, replace(budget, seconds=seconds), work, output, material.start)
        record = Record(**_noted(finished, asdict(own)))
    return record, max(seconds - record.seconds, 0)


def _recipe(scheme: Scheme, material: Material) -> Recipe:
    recipe, checkpoint = scheme.recipe, hub.locate(material.leg.model)
    if scheme.frozen & _TIED and read_config(checkpoint).get("tie_word_embeddings", True):
        recipe = replace(recipe, parts=recipe.parts - _TIED)
        if not recipe.parts:
            raise UsageError(
                f"The embeddings and the output layer of {material.leg.model} are one matrix, so freezing either "
                "freezes both, and nothing is left to train. Freeze fewer parts."
            )
    if "rank" in scheme.settings and (earlier := Adapter.load(material.start or checkpoint)):
        ranks = {len(weight) for name, weight in earlier.weights.items() if name.endswith(".query.down")}
        if ranks - {recipe.rank}:
            raise UsageError(f"Training goes on from an adapter of rank {max(ranks)}. Write lora without a rank.")
    return keeping_terms(recipe, material.leg, material.start)


def keeping_terms(recipe: Recipe, leg: Leg, start: Path | None) -> Recipe:
    """A model that was taught to read terms goes on training with them, or it would unlearn that."""
    earlier = Adapter.load(start or hub.locate(leg.model))
    if earlier and earlier.terms and not recipe.terms:
        return replace(recipe, terms=earlier.terms, pointer="gate" in earlier.weights)
    return recipe


def _blended(scheme: Scheme, material: Material, share: float) -> Path:
    if share == 1:
        return material.work / "trained"
    folder = material.work / f"{scheme.blend}-{share}"
    if is_first() and not folder.exists():
        with atomic_folder(folder) as draft:
            blend(scheme, hub.locate(material.leg.model), material.work / "trained", share, draft, material.start)
    wait_for_all()
    return folder


def blend(scheme: Scheme, checkpoint: Path, trained: Path, share: float, output: Path, start: Path | None) -> None:
    """Write a mixture that has `share` of a result, and the rest of the model that it was trained from."""
    if scheme.blend == "averaged":
        average(checkpoint, trained, share, output, start)
    else:
        replace(Adapter.load(trained) or Adapter(), share=share).save(output)


def _noted(path: Path, value: Any) -> Any:
    """The value that was first written there, which is then the same for every process and every sitting."""
    if is_first() and not path.exists():
        with atomic_file(path) as stream:
            stream.write(json.dumps(value).encode())
    wait_for_all()
    return json.loads(path.read_bytes())
