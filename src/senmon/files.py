"""Writing files and folders so that they appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

TRAINED_MANIFEST = "senmon-trained.json"  # marks the folder of a model that was trained on a user's text
CONVERTED = "converted"


def cache_folder() -> Path:
    """Where converted models and compiled kernels live. It holds nothing of a user's own text."""
    return Path(os.environ.get("SENMON_CACHE") or platformdirs.user_cache_path("senmon"))


def conversions_folder(checkpoint: Path) -> Path:
    """Those of a model that has learnt a user's text stay with it, and so are erased with it."""
    return checkpoint / CONVERTED if (checkpoint / TRAINED_MANIFEST).exists() else cache_folder() / "models"


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` only if the block succeeds."""
    draft = _draft_beside(path)
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft) or error.errno in (errno.ENOSPC, errno.EFBIG):
            error.filename = str(path)  # the name that the user knows
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """An empty folder that becomes `path` if the block succeeds. Of two that race, the first one stays."""
    draft = _draft_beside(path)
    draft.mkdir()
    try:
        yield draft
        try:
            draft.rename(path)
        except OSError:
            if not path.is_dir():
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
