"""Artefacts that consist of arrays: one file, memory-mapped, so that it opens at once and processes share it."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from senmon.workspace.artefacts import Artefact, Artefacts
from senmon.workspace.rows import hashed
from senmon.workspace.store import Store

Arrays = dict[str, NDArray[Any]]
Mark = list[int]

_FILE = "arrays.bin"
_ALIGNMENT = 64


def arrays_of(model: Any) -> Arrays:
    """The fields of a dataclass that holds nothing but arrays."""
    return {field.name: getattr(model, field.name) for field in fields(model)}


def save(artefacts: Artefacts, name: str, manifest: Mapping[str, Any], groups: Mapping[str, Arrays]) -> None:
    """Keep groups of arrays if the workspace can be written to. The manifest must hold the store's `epoch`."""
    layout: dict[str, dict[str, Any]] = {group: {} for group in groups}
    size = 0
    for group, arrays in groups.items():
        for key, array in arrays.items():
            layout[group][key] = {"dtype": array.dtype.str, "shape": array.shape, "offset": size}
            size += array.nbytes + -array.nbytes % _ALIGNMENT
    with (
        suppress(OSError),
        artefacts.write(name, {**manifest, "arrays": layout, "bytes": size}, manifest["epoch"]) as folder,
        (folder / _FILE).open("wb") as stream,
    ):
        for arrays in groups.values():
            for array in arrays.values():
                stream.write(np.ascontiguousarray(array).data)
                stream.write(bytes(-array.nbytes % _ALIGNMENT))


def load(artefact: Artefact) -> dict[str, Arrays] | None:
    """The groups of arrays, read-only, or None if the file is gone or cut short."""
    try:
        data = np.memmap(artefact.folder / _FILE, mode="r", shape=artefact.manifest["bytes"])
    except (OSError, ValueError):
        return None
    return {
        group: {key: np.ndarray(buffer=data, **place) for key, place in arrays.items()}
        for group, arrays in artefact.manifest["arrays"].items()
    }


@contextmanager
def building(artefacts: Artefacts, name: str) -> Iterator[None]:
    """Let one process build while the others wait for its result. In a read-only workspace each builds its own."""
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(artefacts.folder / f".{name}.lock"))
        yield


def mark(store: Store, entry: int) -> Mark:
    """An id and a hash of its text. A store that was restored from a backup gives the same ids to other entries."""
    return [entry, *(hashed(row.source + row.target) for row in store.rows_by_id([entry]))]


def is_current(store: Store, manifest: Mapping[str, Any], version: int) -> bool:
    """Whether an artefact has this program's layout, and the store still holds everything that went into it."""
    return (
        manifest.get("version") == version
        and manifest["epoch"] == store.epoch()
        and manifest["mark"] == mark(store, manifest["mark"][0])
    )
