"""Removing entries so that no byte of them stays in the store's files."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from senmon.errors import WorkspaceError
from senmon.workspace import database


def forget(path: Path, domain: str, origin: tuple[str, str] | None) -> int:
    """Remove a domain, or what only one file gave it, and count the entries. `origin` is that file's name and path."""
    with closing(database.connect(path, "mode=rw")) as connection:
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = -300000")
        with database.transaction(connection):
            origins = connection.execute(
                "SELECT origins.id, origins.name, path FROM origins JOIN domains ON domains.id = domain"
                " WHERE domains.name = ?",
                [domain],
            ).fetchall()
            numbers = [_origin_named(origins, *origin, domain)] if origin else [row[0] for row in origins]
            removed = _remove_origins(connection, numbers)
            connection.execute("DELETE FROM domains WHERE id NOT IN (SELECT domain FROM origins)")
            connection.execute("UPDATE state SET revision = ?1, epoch = ?1", [database.next_revision(connection)])
        # Pages keep stale copies of rows that once moved, and so does the log.
        connection.execute("VACUUM")
        if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise WorkspaceError(f"{path}-wal may hold the forgotten text until the program that reads it is closed.")
    return removed


def withdraw_claims(connection: sqlite3.Connection, origin: int, entries: Sequence[int]) -> None:
    """A file no longer gives these entries."""
    among = "IN (SELECT value FROM json_each(?1))"
    connection.execute(f"DELETE FROM claims WHERE entry {among} AND origin = ?2", [json.dumps(entries), origin])
    _remove_unclaimed(connection, f"id {among}", json.dumps(entries))


def _remove_origins(connection: sqlite3.Connection, origins: list[int]) -> int:
    among = "IN (SELECT value FROM json_each(?1))"
    connection.execute(f"DELETE FROM claims WHERE origin {among}", [json.dumps(origins)])
    connection.execute(f"DELETE FROM origins WHERE id {among}", [json.dumps(origins)])
    return _remove_unclaimed(connection, f"origin {among}", json.dumps(origins))


def _remove_unclaimed(connection: sqlite3.Connection, condition: str, parameter: str) -> int:
    """Of the entries that meet a condition, delete those that no file gives, and credit the rest to one that does."""
    claimants = "SELECT origin FROM claims WHERE entry = entries.id"
    removed = connection.execute(f"DELETE FROM entries WHERE {condition} AND NOT EXISTS ({claimants})", [parameter])
    count = removed.rowcount
    connection.execute(f"UPDATE entries SET origin = ({claimants}) WHERE {condition}", [parameter])
    connection.execute("UPDATE shelves SET size = (SELECT count(*) FROM entries WHERE shelf = shelves.id)")
    connection.execute("DELETE FROM shelves WHERE size = 0")
    return count


def _origin_named(origins: list[tuple[int, str, str]], name: str, path: str, domain: str) -> int:
    found = [row for row in origins if row[2] == path] or [row for row in origins if row[1] == name]
    if len(found) == 1:
        return found[0][0]
    problem = "has learnt several files named" if found else "has learnt nothing from"
    choices = ", ".join(row[2] or row[1] for row in found or origins)
    raise WorkspaceError(f"The domain {domain} {problem} {name}. Name one of these: {choices}.")
