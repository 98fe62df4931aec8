"""Folders derived from the store, such as indexes and routers. Any of them can be deleted and built again."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from senmon.files import atomic_folder
from senmon.workspace.store import Store

_MANIFEST = "manifest.json"


@dataclass(frozen=True, slots=True)
class Artefact:
    folder: Path
    manifest: dict[str, Any]


class Artefacts:
    """An artefact never changes once written, so put its version in its name and remove the older ones."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder = folder
        self._store = store

    def names(self, prefix: str = "") -> list[str]:
        found = (manifest.parent.name for manifest in self.folder.glob(f"[!.]*/{_MANIFEST}"))
        return sorted(name for name in found if name.startswith(prefix))

    def find(self, name: str) -> Artefact | None:
        try:
            return Artefact(self.folder / name, json.loads((self.folder / name / _MANIFEST).read_bytes()))
        except (OSError, ValueError):
            return None

    @contextmanager
    def write(self, name: str, manifest: Mapping[str, Any], epoch: int) -> Iterator[Path]:
        """An empty folder to fill. `epoch` is the store's, taken before its data was read.

        What was built from data that has been forgotten meanwhile is not kept. A read-only workspace raises OSError.
        """
        with atomic_folder(self.folder / name) as draft:
            yield draft
            (draft / _MANIFEST).write_text(json.dumps(dict(manifest), indent=2), encoding="utf-8")
        if self._store.epoch() != epoch:
            self.remove(name)

    def remove(self, name: str) -> None:
        shutil.rmtree(self.folder / name, ignore_errors=True)

    def erase(self) -> None:
        """Remove all of them, with any drafts. Unlike `remove`, it raises if one cannot be deleted."""
        shutil.rmtree(self.folder, ignore_errors=True)  # another process may be adding or removing one
        if self.folder.exists():
            shutil.rmtree(self.folder)
