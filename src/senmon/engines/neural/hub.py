"""Finding a checkpoint on this machine, given a folder or a name on the Hugging Face hub."""

import hashlib
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from senmon import files
from senmon.engines.neural.layout import ADAPTER, checkpoint_files, read_json
from senmon.engines.neural.listings import listing_of
from senmon.errors import ModelError

_NOTE = "senmon-model.json"
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def locate(name_or_folder: str) -> Path:
    """The folder of a complete checkpoint. A hub name is downloaded if, and only if, this machine lacks it."""
    if folder := _as_folder(name_or_folder):
        checkpoint_files(folder)
        return folder
    name = _hub_name(name_or_folder)
    if folder := cached(name):
        return folder
    from senmon.engines.neural.download import download

    return _remember(name, download(name, _revision(name)))


def cached(name: str) -> Path | None:
    """The folder of a hub model that is already on this machine. This never uses the network."""
    with suppress(OSError, ValueError, ModelError):
        folder = Path(os.fsdecode(_pointer(name).read_bytes()))
        checkpoint_files(folder)
        return folder
    # Importing huggingface_hub takes longer than translating a sentence, which is why the pointer exists.
    from senmon.engines.neural.download import find_download

    found = find_download(name, _revision(name))
    return _remember(name, found) if found else None


def origin(name_or_folder: str) -> str | None:
    """The hub name of a model, or of the one that `fetch` copied into a folder."""
    if folder := _as_folder(name_or_folder):
        name = read_json(folder / _NOTE, optional=True).get("name")
        return name if isinstance(name, str) else None
    return _hub_name(name_or_folder)


def fingerprint(folder: Path, *, placed: bool = True) -> str:
    """A cheap identity for a checkpoint, which changes when any of its files does, or if `placed` when it moves."""
    paths = [*checkpoint_files(folder), *folder.glob(ADAPTER)]
    states = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(json.dumps([str(folder.resolve()) if placed else "", states]).encode()).hexdigest()[:24]


def fetch(name: str, destination: Path) -> None:
    """Copy a hub model into a new or empty folder, with a note of its name, revision and licence."""
    name, destination = _hub_name(name), destination.resolve()
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        if not destination.is_dir() or origin(str(destination)) != name:
            raise ModelError(f"{destination} already holds something else. Name a new or empty folder for {name}.")
        checkpoint_files(destination)
        return
    snapshot, entry = locate(name), listing_of(name)
    note = {"name": name, "revision": snapshot.name, "licence": entry.licence if entry else "see the model's card"}
    try:
        with files.atomic_folder(destination) as draft:
            for path in checkpoint_files(snapshot):
                shutil.copyfile(path, draft / path.name)
            (draft / _NOTE).write_text(json.dumps(note, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise ModelError(f"{name} cannot be copied to {destination}: {error.strerror}. Name another folder.") from error
    if origin(str(destination)) != name:  # a mount point cannot be replaced, and another process may have come first
        raise ModelError(f"{destination} could not be replaced. Name a new folder inside it for {name}.")


def _as_folder(text: str) -> Path | None:
    folder = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises on an unknown user)
    return folder if text and os.path.isdir(folder) else None  # noqa: PTH112 (pathlib's raises on a long name)


def _hub_name(text: str) -> str:
    """The full name of a hub model. What may be a mistyped path is refused, since a path can name a client."""
    if entry := listing_of(text):
        return entry.name
    if _HUB_NAME.fullmatch(text) and not Path(text.partition("/")[0]).exists():
        return text
    raise ModelError(
        f"{text!r} is neither a folder nor a hub name. Name the folder that holds a model's config.json, "
        "or a model such as google-t5/t5-small; `senmon models list` shows more."
    )


def _revision(name: str) -> str:
    entry = listing_of(name)
    return entry.revision if entry and entry.revision else "main"


def _pointer(name: str) -> Path:
    return files.cache_folder() / "hub" / f"{name.replace('/', '--')}@{_revision(name)}"


def _remember(name: str, folder: Path) -> Path:
    with suppress(OSError), files.atomic_file(_pointer(name)) as stream:  # a read-only cache only costs time
        stream.write(os.fsencode(folder))
    return folder
