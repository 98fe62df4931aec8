"""Which files a job reads, and where each one's translation goes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from senmon.documents.formats import fits, is_supported
from senmon.errors import InputError, UsageError
from senmon.workflows.ledger import Ledger


@dataclass(frozen=True, slots=True)
class FileJob:
    source: Path
    output: Path | None = None  # None hands the translated file back instead


@dataclass(frozen=True, slots=True)
class Plan:
    jobs: list[FileJob] = field(default_factory=list)
    unsupported: list[Path] = field(default_factory=list)  # found in a folder, and left out
    inputs: list[Path] = field(default_factory=list)  # all that must not be replaced


def plan_files(paths: Sequence[Path], output: Path | None, *, into_folder: bool = False) -> Plan:
    """Plan files and folders. `output` is a folder, except that one file may be given its own new name."""
    plan = Plan()
    for path in paths:
        if path.is_dir():
            _add_folder(plan, path, output / path.resolve().name if output and len(paths) > 1 else output)
            continue
        is_folder = output and (into_folder or len(paths) > 1 or output.is_dir())
        if output and not is_folder and not fits(output, path):
            raise UsageError(f"{output}: a translation keeps its source's format. End the name in {path.suffix}.")
        plan.jobs.append(FileJob(path, output / path.name if output and is_folder else output))
        plan.inputs.append(path)
    if not plan.jobs:
        raise InputError(f"{', '.join(map(str, paths))}: no file in a format that can be translated was found there.")
    return plan


def _add_folder(plan: Plan, folder: Path, output: Path | None) -> None:
    root = folder.resolve()
    nested = output.resolve() if output and root in output.resolve().parents else None
    for path in _files_in(folder):
        relative = path.relative_to(folder)
        if nested and nested in (root / relative).parents:
            # An output folder inside the input is not read, and only what an earlier run wrote there may be replaced.
            if not Ledger.of(path):
                plan.inputs.append(path)
            continue
        plan.inputs.append(path)
        if path.is_file() and is_supported(path):
            plan.jobs.append(FileJob(path, output and output / relative))
        else:
            plan.unsupported.append(path)


def _files_in(folder: Path) -> Iterator[Path]:
    """What a folder holds, without hidden names. A link to a folder is listed but not followed, as it may loop."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")):  # the second marks the lock file of an open Office document
            continue
        if path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK):
            yield from _files_in(path)
        else:
            yield path
