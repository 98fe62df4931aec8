"""The store's SQLite file: its schema, and opening it."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from senmon.errors import WorkspaceError

# Script N takes a store from version N to N + 1. Add one for each change, with a stored file in tests/workspace.
MIGRATIONS = (
    """
    CREATE TABLE state (revision INTEGER NOT NULL, epoch INTEGER NOT NULL);
    INSERT INTO state VALUES (0, 0);

    CREATE TABLE domains (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, private INTEGER NOT NULL);

    -- A domain's entries of one kind in one language pair. Examples have no target language.
    CREATE TABLE shelves (
        id INTEGER PRIMARY KEY,
        domain INTEGER NOT NULL,
        kind TEXT NOT NULL,
        source_language TEXT NOT NULL,
        target_language TEXT NOT NULL,
        size INTEGER NOT NULL DEFAULT 0,
        UNIQUE (domain, kind, source_language, target_language)
    );

    CREATE TABLE origins (
        id INTEGER PRIMARY KEY,
        domain INTEGER NOT NULL,
        name TEXT NOT NULL,
        path TEXT NOT NULL,
        UNIQUE (domain, path)
    );

    CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        shelf INTEGER NOT NULL,
        origin INTEGER NOT NULL,
        learnt INTEGER NOT NULL,      -- microseconds since 1970
        source TEXT NOT NULL,
        target TEXT NOT NULL,
        context TEXT NOT NULL,
        date TEXT NOT NULL,           -- as the file gave it, or empty
        details TEXT NOT NULL,        -- JSON or empty: a pair's codes, a term's status and note, an example's turns
        source_key INTEGER NOT NULL,  -- hashes, for exact matches and for finding duplicates
        target_key INTEGER NOT NULL,
        identity INTEGER NOT NULL,
        -- A pair is as old as its file says, but never newer than the moment at which it was learnt.
        approved INTEGER AS (min(learnt, coalesce(strftime('%s', date) * 1000000, learnt)))
    );
    CREATE INDEX entries_by_shelf ON entries (shelf);
    CREATE UNIQUE INDEX entries_by_source ON entries (source_key, shelf, identity);
    CREATE INDEX entries_by_target ON entries (target_key);

    -- Every file that gave an entry, so that forgetting one file keeps what another also gave.
    CREATE TABLE claims (entry INTEGER NOT NULL, origin INTEGER NOT NULL, PRIMARY KEY (entry, origin)) WITHOUT ROWID
    """,
)
PATIENCE = 600  # seconds that a writer waits for another


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's failures into ones that name the file and a remedy."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise WorkspaceError(f"{path}: {error}. Check the folder's permissions and free disk space.") from error
    except sqlite3.DatabaseError as error:
        raise WorkspaceError(f"{path}: {error}. Restore it from a backup, or move it away and learn again.") from error


def connect(path: Path, options: str) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=PATIENCE, isolation_level=None, check_same_thread=False)


def is_frozen(path: Path) -> bool:
    """Whether the store lies in a read-only folder, where SQLite cannot make the files that WAL mode needs."""
    return not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise WorkspaceError(
            f"{path} has format {version}, from a newer senmon; this one reads up to {len(MIGRATIONS)}. Upgrade senmon."
        )
    return version


def migrate(path: Path) -> None:
    """Create the store, or bring it up to date."""
    with closing(connect(path, "mode=rwc")) as connection:
        if version_of(connection, path) == len(MIGRATIONS):
            return
        if not patiently(lambda: _use_wal(connection)):
            raise WorkspaceError(f"{path} is locked by another program. Close it, and try again.")
        with transaction(connection):
            for script in MIGRATIONS[version_of(connection, path) :]:  # another process may have been faster
                for statement in script.split(";"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def next_revision(connection: sqlite3.Connection) -> int:
    """The time in microseconds, but later than every earlier write even if the clock was set back."""
    last: int = connection.execute("SELECT revision FROM state").fetchone()[0]
    return max(last + 1, time.time_ns() // 1000)


def patiently(attempt: Callable[[], bool]) -> bool:
    """Repeat a step that SQLite refuses without waiting while another process takes the same one."""
    deadline = time.monotonic() + PATIENCE
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def _use_wal(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
