"""The files of a checkpoint in the Transformers layout."""

import json
from pathlib import Path
from typing import Any

from senmon.errors import ModelError

CONFIG = "config.json"
ADAPTER = "adapter.safetensors"
TOKENIZER_CONFIG = "tokenizer_config.json"
GENERATION_CONFIG = "generation_config.json"
# In order of preference. An index names the shards that hold the tensors.
WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")

_VOCABULARY_FILES = {"t5": ("spiece.model",), "marian": ("source.spm", "target.spm", "vocab.json")}


def damaged(path: Path, cause: object) -> ModelError:
    return ModelError(f"{path} cannot be read: {cause}. Delete it and fetch or copy the model again.")


def read_json(path: Path, *, optional: bool = False) -> dict[str, Any]:
    if optional and not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}. Fetch or copy the model again.") from error
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"it is not JSON ({error})") from error
    if not isinstance(content, dict):
        raise damaged(path, "it is not a JSON object")
    return content


def read_config(folder: Path) -> dict[str, Any]:
    """The configuration of a checkpoint whose architecture senmon can run."""
    config = read_json(folder / CONFIG)
    if str(config.get("model_type")) not in _VOCABULARY_FILES:
        raise ModelError(
            f"{folder / CONFIG} describes a model of type {config.get('model_type')!r}, but senmon runs T5 and Marian "
            "(OPUS-MT) models. `senmon models list` shows some."
        )
    return config


def vocabulary_files(folder: Path) -> tuple[str, ...]:
    """The vocabulary files that a checkpoint's two configuration files call for. The last one holds target ids."""
    model_type = read_config(folder)["model_type"]
    separate = model_type == "marian" and read_json(folder / TOKENIZER_CONFIG, optional=True).get("separate_vocabs")
    return _VOCABULARY_FILES[model_type] + (("target_vocab.json",) if separate else ())


def shards_of(weights: Path) -> list[str]:
    """The names of the files that hold the tensors, given one of WEIGHTS."""
    if weights.suffix != ".json":
        return [weights.name]
    homes = read_json(weights).get("weight_map")
    if not isinstance(homes, dict) or not homes or any(Path(str(name)).name != name for name in homes.values()):
        raise damaged(weights, "its weight_map must name files in the same folder")
    return sorted(set(homes.values()))


def find_weights(folder: Path) -> Path:
    for name in WEIGHTS:
        if (folder / name).is_file():
            return folder / name
    raise _incomplete(folder, ["model.safetensors (or pytorch_model.bin)"])


def checkpoint_files(folder: Path) -> list[Path]:
    """Every file that makes up a checkpoint. Raises if one that is needed is missing."""
    if not (folder / CONFIG).is_file():
        inner = next(iter(sorted(folder.glob(f"*/{CONFIG}"))), None)
        if inner:
            raise ModelError(f"{folder} has no {CONFIG}, but holds a model in a subfolder. Name {inner.parent}.")
        raise _incomplete(folder, [CONFIG])
    weights = find_weights(folder)
    needed = dict.fromkeys([CONFIG, *vocabulary_files(folder), weights.name, *shards_of(weights)])
    if missing := [name for name in needed if not (folder / name).is_file()]:
        raise _incomplete(folder, missing)
    return [folder / name for name in (*needed, TOKENIZER_CONFIG, GENERATION_CONFIG) if (folder / name).is_file()]


def _incomplete(folder: Path, missing: list[str]) -> ModelError:
    return ModelError(
        f"The model in {folder} lacks {', '.join(missing)}. "
        "Copy the whole checkpoint there, or make a copy with `senmon models fetch NAME -o DIR`."
    )
