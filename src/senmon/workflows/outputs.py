"""Writing results: whole or not at all, and never over an input."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from senmon.errors import UsageError
from senmon.files import atomic_file


def is_stream(path: Path) -> bool:
    """Whether a path is a device or a pipe, which is written to but cannot be replaced or read back."""
    return path.exists() and not path.is_file() and not path.is_dir()


def open_output(path: Path) -> AbstractContextManager[BinaryIO]:
    return path.open("wb") if is_stream(path) else atomic_file(path.resolve())


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | int]) -> None:
    """Refuse an output that is a folder, another output, or an input (a path or a descriptor) under any name."""
    read = {_identity(source) for source in inputs} - {None}
    written: set[object] = set()
    for path in outputs:
        if is_stream(path):
            continue
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Name a file to write.")
        identity = _identity(path) or path.resolve()
        if identity in read:
            raise UsageError(f"{path} is an input of this job, and would be replaced. Write to another place.")
        if identity in written:
            raise UsageError(f"Two results would be written to {path}. Give them different names or folders.")
        written.add(identity)


def _identity(file: Path | int) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.fstat(file) if isinstance(file, int) else file.stat()
        return status.st_dev, status.st_ino
    return None
