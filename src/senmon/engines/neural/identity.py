"""Telling whether two checkpoints are the same model, wherever each of them lies."""

import hashlib
from contextlib import suppress
from pathlib import Path

from senmon import files
from senmon.engines.neural import hub
from senmon.engines.neural.layout import find_weights, shards_of, vocabulary_files


def content_fingerprint(folder: Path) -> str:
    """A hash of the weights and the vocabulary. Reading them takes a second, so it is noted in the cache folder."""
    note = files.cache_folder() / "fingerprints" / hub.fingerprint(folder)
    with suppress(OSError):
        return note.read_text(encoding="ascii")
    whole = hashlib.sha256()
    for name in (*vocabulary_files(folder), *shards_of(find_weights(folder))):
        with (folder / name).open("rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    fingerprint = whole.hexdigest()[:24]
    with suppress(OSError), files.atomic_file(note) as stream:  # a read-only cache only costs time
        stream.write(fingerprint.encode())
    return fingerprint
