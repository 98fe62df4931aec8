"""Removing entries so that no byte of them stays in the store's files."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath

from senmon.errors import WorkspaceError
from senmon.workspace import adaptations, database
from senmon.workspace.artefacts import Artefacts
from senmon.workspace.trained import Model, Trained

_AMONG = "IN (SELECT value FROM json_each(?1))"


def forget(
    path: Path, artefacts: Artefacts, trained: Trained, domain: str, file: tuple[str, str] | None
) -> tuple[int, list[Model]]:
    """Remove a domain, or what only one file gave it. `file` is as typed, and as stored.

    Returns the number of entries, and the models that were trained on any of them.
    """
    with closing(database.connect(path, "mode=rw")) as connection:
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = -300000")
        with database.transaction(connection):
            origins = connection.execute(
                "SELECT origins.id, origins.name, path FROM origins JOIN domains ON domains.id = domain"
                " WHERE domains.name = ?",
                [domain],
            ).fetchall()
            numbers = _origins_of(origins, *file, domain) if file else [row[0] for row in origins]
            artefacts.erase()  # first as well, so that a kill cannot leave text that no command would remove
            removed = _remove_origins(connection, numbers)
            models = trained.erase_forgotten(connection)
            # A private domain outlives its last file, or the next one would be learnt as shared.
            connection.execute(
                "DELETE FROM domains WHERE name = ? AND NOT (private AND ?) AND id NOT IN (SELECT domain FROM origins)",
                [domain, bool(file)],
            )
            connection.execute("UPDATE state SET revision = ?1, epoch = ?1", [database.next_revision(connection)])
        artefacts.erase()
        models += trained.erase_forgotten(connection)
        # Pages keep stale copies of rows that once moved, and so does the log.
        connection.execute("VACUUM")
        if not database.patiently(lambda: not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]):
            raise WorkspaceError(f"{path}-wal may hold the forgotten text until the program that reads it is closed.")
    return removed, models


def described(model: Model) -> str:
    if model.group == adaptations.GROUP:
        return f"the adaptation of {adaptations.adaptation_of(model).label}"
    return f"the router's LSTM for {model.name}" if model.group == "routers" else f"the engine {model.name}"


def withdraw_claims(connection: sqlite3.Connection, origin: int, entries: Sequence[int]) -> None:
    """A file no longer gives these entries."""
    connection.execute(f"DELETE FROM claims WHERE entry {_AMONG} AND origin = ?2", [json.dumps(entries), origin])
    _remove_unclaimed(connection, f"id {_AMONG}", json.dumps(entries))


def _remove_origins(connection: sqlite3.Connection, origins: list[int]) -> int:
    connection.execute(f"DELETE FROM claims WHERE origin {_AMONG}", [json.dumps(origins)])
    connection.execute(f"DELETE FROM origins WHERE id {_AMONG}", [json.dumps(origins)])
    return _remove_unclaimed(connection, f"origin {_AMONG}", json.dumps(origins))


def _remove_unclaimed(connection: sqlite3.Connection, condition: str, parameter: str) -> int:
    """Of the entries that meet a condition, delete those that no file gives, and credit the rest to one that does."""
    claimants = "SELECT origin FROM claims WHERE entry = entries.id"
    removed = connection.execute(f"DELETE FROM entries WHERE {condition} AND NOT EXISTS ({claimants})", [parameter])
    count = removed.rowcount
    connection.execute(f"UPDATE entries SET origin = ({claimants}) WHERE {condition}", [parameter])
    connection.execute("UPDATE shelves SET size = (SELECT count(*) FROM entries WHERE shelf = shelves.id)")
    connection.execute("DELETE FROM shelves WHERE size = 0")
    return count


def _origins_of(origins: list[tuple[int, str, str]], typed: str, place: str, domain: str) -> list[int]:
    """The file at that place, or else the one whose path ends as typed. With it goes whatever exports brought of it."""
    ending = PurePosixPath(typed).parts
    name = PurePosixPath(typed).name
    carried = [row for row in origins if row[2].endswith(f"#{row[1]}")]
    files = [row for row in origins if row not in carried]
    found = [row for row in files if row[2] == place] or [
        row for row in files if row[1] == typed or PurePosixPath(row[2]).parts[-len(ending) :] == ending
    ]
    carried = [
        row
        for row in carried
        if row[1] == (name if found else typed) or any(row[2] == f"{file[2]}#{row[1]}" for file in found)
    ]
    if len(found) == 1 or (carried and not found):
        return [row[0] for row in found + carried]
    problem = "has learnt several files named" if found else "has learnt nothing from"
    choices = ", ".join(row[2] for row in found or files) or "it has none"
    raise WorkspaceError(f"The domain {domain} {problem} {typed}. Name one of its files: {choices}.")
