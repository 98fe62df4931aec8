"""Downloading a checkpoint from the Hugging Face hub. This module is slow to import."""

import errno
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled, RemoteEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from senmon import progress
from senmon.engines.neural import layout
from senmon.errors import ModelError


def find_download(name: str, revision: str) -> Path | None:
    """A complete snapshot in the hub client's own cache, whichever program put it there."""
    with suppress(ModelError, OSError, ValueError):
        config = try_to_load_from_cache(name, layout.CONFIG, revision=revision)
        if isinstance(config, str):
            return layout.checkpoint_files(Path(config).absolute().parent)[0].parent
    return None


def download(name: str, revision: str) -> Path:
    """Download the files that senmon needs, all from one commit. The folder is named after that commit."""
    try:
        folder = _download_files(name, revision)
    except ModelError:
        raise
    except Exception as error:  # the client lets through the errors of its HTTP and storage libraries
        raise ModelError(
            f"The model {name} cannot be fetched: {_cause(error)}. Put that right and try again, or run "
            f"`senmon models fetch {name} -o DIR` on another machine, copy DIR here and pass --model DIR."
        ) from error
    layout.checkpoint_files(folder)
    return folder


def _download_files(name: str, revision: str) -> Path:
    folder = _download_file(name, revision, layout.CONFIG).parent
    layout.read_config(folder)  # another architecture is refused before its weights are downloaded
    commit = folder.name
    for filename in layout.TOKENIZER_CONFIG, layout.GENERATION_CONFIG:
        with suppress(RemoteEntryNotFoundError):
            _download_file(name, commit, filename)
    for filename in layout.vocabulary_files(folder):
        _download_file(name, commit, filename)
    # Weights come last, so that an interrupted download never looks complete.
    for filename in layout.WEIGHTS:
        try:
            weights = _download_file(name, commit, filename)
        except RemoteEntryNotFoundError:
            continue
        for shard in set(layout.shards_of(weights)) - {filename}:
            _download_file(name, commit, shard)
        break
    return folder


def _download_file(name: str, revision: str, filename: str) -> Path:
    # Unlike the download itself, this request is not retried, so a machine with no network hears of it at once.
    size = get_hf_file_metadata(hf_hub_url(name, filename, revision=revision)).size
    with progress.task(f"Downloading {name}: {filename}", size) as advance:

        class Relay(tqdm):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                advance(int(n or 0))

            def update_transfer(self, *arguments: Any, **options: Any) -> None:
                """A bar that lacks this gets a twin for Xet's network bytes, which would count them twice."""

            set_transfer_postfix_str = update_transfer

        return Path(hf_hub_download(name, filename, revision=revision, tqdm_class=Relay)).absolute()


def _cause(error: BaseException) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE forbids downloads"
    if isinstance(error, RemoteEntryNotFoundError):
        return f"the hub has no {Path(error.response.url.path).name} for it (404), so check the name"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 404):
            return f"the hub has no such model, or it is private and needs HF_TOKEN ({status})"
        return f"the hub {'refused access' if status == 403 else 'failed'} ({status})"
    if isinstance(error, OSError) and error.errno in (
        errno.ENOSPC,
        errno.EDQUOT,
        errno.EFBIG,
        errno.EACCES,
        errno.EROFS,
    ):
        return f"it cannot be stored in {constants.HF_HUB_CACHE} ({error.strerror})"
    return f"the download failed, perhaps for lack of a network ({str(error).strip() or type(error).__name__})"
