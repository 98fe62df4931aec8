"""Weights between a model's and those of its fine-tuned copy (Wortsman et al. 2022)."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import save

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.layout import CONFIG, WEIGHTS, checkpoint_files, find_weights, shards_of
from senmon.engines.neural.tensors import read_tensors
from senmon.files import TRAINED_MANIFEST, atomic_file

# An adapter changes nothing while these are zero, which is where they start. Its effect is linear in each.
_FROM_ZERO = ".up", ".up_bias", "segments", "output_bias"
# A matrix that several layers share is stored under any one of their names.
_TIED = "shared.weight", "embed_tokens.weight", "lm_head.weight"


def average(checkpoint: Path, trained: Path, share: float, output: Path, start: Path | None = None) -> None:
    """Write into `output` what `trained` holds, an adapter or a whole model, with only `share` of its changes.

    It was trained from `checkpoint` and the adapter in `start`, or else the checkpoint's own.
    """
    if adapter := Adapter.load(trained):
        before = (Adapter.load(start or checkpoint) or Adapter()).weights
        weights = {name: _added(name, before, after, share) for name, after in adapter.weights.items()}
        replace(adapter, weights=weights).save(output)
    if not (trained / CONFIG).exists():
        return
    (output / TRAINED_MANIFEST).touch()  # so that nothing made from it goes to the user's cache
    original, weights_file = read_tensors(checkpoint), find_weights(trained)
    tensors = {name: _own(name, original, after, share) for name, after in read_tensors(trained).items()}
    with atomic_file(output / WEIGHTS[0]) as stream:
        stream.write(save(tensors, {"format": "pt"}))
    for path in checkpoint_files(trained):
        if path.name not in (weights_file.name, *shards_of(weights_file)):
            shutil.copyfile(path, output / path.name)


def _added(name: str, before: Mapping[str, Floats], after: Floats, share: float) -> Floats:
    if name in before and before[name].shape == after.shape:
        return before[name] + share * (after - before[name])
    return share * after if name.endswith(_FROM_ZERO) else after


def _own(name: str, original: Mapping[str, Floats], after: Floats, share: float) -> Floats:
    if name not in original and name.endswith(_TIED):
        name = next(other for ending in _TIED for other in original if other.endswith(ending))
    if name not in original:  # a fixed table of positions, which some files leave out
        return after
    before = original[name]
    return before + share * (after - before)
