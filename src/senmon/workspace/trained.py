"""Adapters and engines. They are slow to make, so each is erased only with the very entries that it was trained on.

    trained/GROUP/NAME/VERSION/    a result, which never changes once written; versions rise with time
    trained/GROUP/NAME/work/       what a killed run resumes from

Every folder gets its manifest before anything else, so that no text lies here without a note of where it came from.
"""

import json
import re
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from senmon.errors import TrainingError
from senmon.files import TRAINED_MANIFEST, atomic_file, atomic_folder
from senmon.workspace.rows import Kind, Shelf
from senmon.workspace.store import TALLY, Store

_WORK, _LOCK = "work", ".lock"
_VERSION_OR_DRAFT = re.compile(r"\d{20}|\.\d{20}\.\w+\.part")


class Holding(NamedTuple):
    """A shelf as it once was. Ids are never used again, so it is whole while `size` entries up to `last` remain."""

    domain: str
    shelf: int
    last: int
    size: int


Provenance = frozenset[Holding]  # what is built on another trained model has the union of both


@dataclass(frozen=True, slots=True)
class Model:
    group: str
    name: str
    folder: Path
    provenance: Provenance
    details: dict[str, Any]  # whatever its trainer noted

    @property
    def domains(self) -> list[str]:
        return sorted({holding.domain for holding in self.provenance})


class Trained:
    """A `group` is a folder such as "engines" or "adapters". A name must be fit for a folder."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder = folder
        self._store = store

    def provenance(self, shelves: Iterable[Shelf]) -> Provenance:
        """Take it before reading the shelves, and read no entry past a holding's `last`.

        Terms are left out: a corrected glossary deletes some, and that must not cost anyone a model.
        """
        held = (Holding(s.domain, s.id, *self._store.tally(s.id)) for s in shelves if s.kind != Kind.TERM)
        return frozenset(holding for holding in held if holding.size)

    def private_domains(self, provenance: Provenance) -> set[str]:
        """As of now. A model may serve only a request that names all of these."""
        return {holding.domain for holding in provenance} - set(self._store.public_domains())

    def names(self, group: str) -> list[str]:
        """Those of unfinished runs too."""
        return sorted({manifest.parent.parent.name for manifest in self.folder.glob(f"{group}/*/*/{TRAINED_MANIFEST}")})

    def listing(self) -> list[Path]:
        """Changes whenever a result appears or goes. It reads no file, so it can be asked before every batch."""
        named = (folder for group in _within(self.folder) for folder in _within(group))
        return [version for folder in named for version in _within(folder) if version.name.isdigit()]

    def versions(self, group: str, name: str) -> list[Model]:
        """Oldest first. One whose entries are no longer all in the store counts as gone."""
        found = (_read(folder) for folder in _within(self.folder / group / name) if folder.name.isdigit())
        return [model for model in found if model and self._is_whole(model.provenance)]

    def find(self, group: str, name: str) -> Model | None:
        return next(reversed(self.versions(group, name)), None)

    @contextmanager
    def write(
        self, group: str, name: str, provenance: Provenance, details: Mapping[str, Any], keep: int = 1
    ) -> Iterator[Path]:
        """A folder to fill, which becomes the newest version if the block succeeds. The last `keep` versions stay.

        `details` is read again at the end, so the block may add to it.
        """
        folder = self.folder / group / name / f"{time.time_ns():020}"
        if (earlier := self.find(group, name)) and earlier.folder.name >= folder.name:  # the clock was set back
            folder = folder.with_name(f"{int(earlier.folder.name) + 1:020}")
        with atomic_folder(folder) as draft, self._guarded(draft, provenance):
            _describe(draft, provenance, details)
            yield draft
            _describe(draft, provenance, details)
        for model in self.versions(group, name)[:-keep]:
            self.remove_version(model)

    @contextmanager
    def work(self, group: str, name: str, provenance: Provenance, settings: Mapping[str, Any]) -> Iterator[Path]:
        """A run's own folder, which outlives a failure or a kill. It is emptied if the entries or settings differ."""
        from filelock import FileLock, Timeout

        folder = self.folder / group / name / _WORK
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder.with_name(_LOCK)).acquire(blocking=False)
        except Timeout:
            raise TrainingError(f"Another process is training {name}. Wait for it, or stop it.") from None
        with lock, self._guarded(folder, provenance):
            for draft in folder.parent.glob(".*.part"):  # of a run that was killed
                _erase(draft)
            left = _read(folder)
            if not left or (left.provenance, left.details) != (provenance, json.loads(json.dumps(dict(settings)))):
                _erase(folder)
                _describe(folder, provenance, settings)
            yield folder
            _erase(folder)

    def work_folder(self, group: str, name: str) -> Path:
        """For the other processes of a run, of which only the first enters `work`."""
        return self.folder / group / name / _WORK

    def unfinished(self, group: str, name: str) -> Model | None:
        return _read(self.work_folder(group, name))

    def remove_version(self, model: Model) -> None:
        _erase(model.folder)

    def remove(self, group: str, name: str) -> None:
        """Every version, and any unfinished run."""
        _erase(self.folder / group / name)

    def erase_forgotten(self, connection: sqlite3.Connection) -> list[Model]:
        """Erase whatever was made from entries that are gone, and return the finished models among it.

        Call it on the connection that deletes them, before the commit, so that a kill can leave nothing behind. Call
        it again afterwards, for what another process finished meanwhile.
        """
        erased = []
        for named in (named for group in _within(self.folder) for named in _within(group)):
            own = list(filter(_is_own, _within(named)))
            for folder in own:
                model = _read(folder)
                if model and all(
                    connection.execute(TALLY, [held.shelf, held.last]).fetchone()[1] == held.size
                    for held in model.provenance
                ):
                    continue
                _erase(folder)
                erased += [model] if model and folder.name.isdigit() else []
            if own and {path.name for path in named.glob("*")} <= {_LOCK}:
                _erase(named)
        return erased

    def _is_whole(self, provenance: Provenance) -> bool:
        return all(self._store.tally(held.shelf, held.last)[1] == held.size for held in provenance)

    @contextmanager
    def _guarded(self, folder: Path, provenance: Provenance) -> Iterator[None]:
        """However the block ends, keep nothing of entries that were forgotten while it ran."""
        try:
            yield
        finally:
            if not self._is_whole(provenance):
                _erase(folder)
                raise TrainingError("Some of the text was forgotten during training, so nothing was kept. Train again.")


def _describe(folder: Path, provenance: Provenance, details: Mapping[str, Any]) -> None:
    manifest = {"details": dict(details), "trained_on": [holding._asdict() for holding in sorted(provenance)]}
    with atomic_file(folder / TRAINED_MANIFEST) as stream:
        stream.write(json.dumps(manifest, indent=2).encode())


def _read(folder: Path) -> Model | None:
    try:
        manifest = json.loads((folder / TRAINED_MANIFEST).read_bytes())
        provenance = frozenset(Holding(**holding) for holding in manifest["trained_on"])
        return Model(folder.parent.parent.name, folder.parent.name, folder, provenance, manifest["details"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _is_own(folder: Path) -> bool:
    """A workspace is often a project's folder, whose owner may keep other things under `trained` too."""
    if folder.name == _WORK:
        return folder.with_name(_LOCK).exists() or (folder / TRAINED_MANIFEST).exists()
    return bool(_VERSION_OR_DRAFT.fullmatch(folder.name))


def _within(folder: Path) -> list[Path]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(path for path in folder.iterdir() if path.is_dir())
    return []


def _erase(folder: Path) -> None:
    """The manifest goes first, so that a kill leaves nothing that passes for a model."""
    (folder / TRAINED_MANIFEST).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
