"""The state of a run on disk, from which it goes on after a kill."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from itertools import chain
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from senmon.engines.neural.training.batches import Cursor
from senmon.engines.neural.training.recipe import Corpus, Recipe, Record
from senmon.files import atomic_file

_FILE_NAME = "run.safetensors"


@dataclass(slots=True)
class Snapshot:
    record: Record
    cursor: Cursor
    is_finished: bool = False
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)  # by kind, then by name


class Snapshots:
    """A snapshot counts only for the run that wrote it: the same data and recipe, from the same weights."""

    def __init__(self, folder: Path, corpus: Corpus, recipe: Recipe, origins: Iterable[object]) -> None:
        digest = blake2b(digest_size=16)
        settings = asdict(recipe) | {"parts": sorted(recipe.parts)}
        for item in chain(
            origins, [settings, corpus.inside_share], corpus.inside, [0], corpus.dev, [0], corpus.outside
        ):
            digest.update(ascii(item).encode())
        self._path, self._key = folder / _FILE_NAME, digest.hexdigest()

    def read(self) -> Snapshot | None:
        try:
            with safe_open(self._path, "pt") as file:
                notes = json.loads(file.metadata()[self._key])
                snapshot = Snapshot(Record(**notes["record"]), Cursor(**notes["cursor"]), notes["is_finished"])
                for path in file.offset_keys():
                    kind, _, name = path.partition(":")
                    snapshot.tensors.setdefault(kind, {})[name] = file.get_tensor(path).clone()
        except (OSError, SafetensorError, KeyError, TypeError, ValueError):  # none, another run's, or damaged
            return None
        return snapshot

    def write(self, snapshot: Snapshot, tensors: Mapping[str, Mapping[str, Tensor]]) -> None:
        notes = {"record": asdict(snapshot.record), "cursor": asdict(snapshot.cursor)}
        flat = {f"{kind}:{name}": each.detach().cpu() for kind, own in tensors.items() for name, each in own.items()}
        for draft in self._path.parent.glob(f".{_FILE_NAME}.*"):  # left by a kill, and as large as the model
            draft.unlink()
        with atomic_file(self._path) as stream:
            stream.write(save(flat, {self._key: json.dumps(notes | {"is_finished": snapshot.is_finished})}))
