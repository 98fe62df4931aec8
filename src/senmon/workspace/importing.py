"""Adding entries to the store, all or nothing.

Files are first read into a private database, which SQLite deletes even if the process is killed. Other writers wait
only for the one transaction that merges it.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from senmon.errors import UsageError
from senmon.glossary.terms import Status
from senmon.workspace import database, forgetting
from senmon.workspace.learning import Summary
from senmon.workspace.rows import Kind, Storable, columns_of

_STAGE = """
    PRAGMA cache_size = -100000;
    PRAGMA journal_mode = OFF;
    CREATE TABLE staged (
        batch, first_origin, kind, source_language, target_language,
        source, target, context, date, details, source_key, target_key, identity
    );
    CREATE INDEX staged_by_batch ON staged (batch);
    -- Where each staged row went, and whether the store and this file had it before.
    CREATE TABLE placed (staged INTEGER PRIMARY KEY, entry INTEGER, shelf INTEGER, origin INTEGER, known, claimed);
    CREATE TABLE outranked (id INTEGER PRIMARY KEY, winner INTEGER, by_another_import INTEGER);
"""
# An export names the file that each entry first came from. That is an origin of its own, with the path FILE#NAME.
_ORIGIN_PATH = "iif(first_origin = '', :path, :path || '#' || first_origin)"
_OWN_ORIGINS = "(SELECT id FROM origins WHERE domain = :domain AND path IN (:path, :path || '#' || name))"
_STAGED_ON_SHELVES = f"""
    FROM staged CROSS JOIN shelves
    ON shelves.domain = :domain AND shelves.kind = staged.kind
        AND shelves.source_language = staged.source_language AND shelves.target_language = staged.target_language
    CROSS JOIN origins ON origins.domain = :domain AND origins.path = {_ORIGIN_PATH}
"""
# The entries of staged sources that another one outranks, in the order of Row.age_key. Synonyms rank alike.
_OUTRANKED = f"""
    SELECT id, winner, learnt < won AS by_another_import FROM (
        SELECT entries.id, learnt, rank() OVER rivals AS place,
            first_value(entries.id) OVER rivals AS winner, first_value(learnt) OVER rivals AS won
        FROM entries JOIN shelves ON shelves.id = shelf
        WHERE domain = :domain AND kind != '{Kind.EXAMPLE}' AND source != '' AND source_key IN (
            SELECT source_key FROM entries WHERE source_key IN (SELECT source_key FROM staged WHERE batch = :batch)
            GROUP BY source_key HAVING count(*) > 1
        )
        WINDOW rivals AS (
            PARTITION BY source_key, shelf, context, details LIKE '["{Status.BANNED}"%'
            ORDER BY approved DESC, learnt DESC, date DESC, iif(kind = '{Kind.PAIR}', entries.id, 0) DESC
        )
    ) WHERE place > 1
"""


@dataclass(frozen=True, slots=True)
class Origin:
    name: str
    path: str  # tells apart two files of the same name
    is_file: bool = True


class Stage:
    def __init__(self) -> None:
        self._connection = sqlite3.connect("", uri=True, timeout=database.PATIENCE, isolation_level=None)
        self._connection.executescript(_STAGE)
        self._origins: list[Origin] = []

    def close(self) -> None:
        self._connection.close()

    def add(self, origin: Origin, entries: Iterable[Storable]) -> int:
        """Stage one file's entries, and count them."""
        statement = f"INSERT INTO staged VALUES ({len(self._origins)}{', ?' * 12})"
        self._origins.append(origin)
        # Not `database.transaction`: its statement would stay compiled as it is now, and later not lock the store.
        self._connection.execute("BEGIN")
        with self._connection:
            rows = ((entry.origin, *columns_of(entry)) for entry in entries)
            return self._connection.executemany(statement, rows).rowcount

    def language_pairs(self) -> list[tuple[str, str]]:
        return self._connection.execute("SELECT DISTINCT source_language, target_language FROM staged").fetchall()

    def merge_into(self, path: Path, summary: Summary, private: bool) -> None:
        """Add what was staged to the summary's domain, and fill in its counts."""
        database.migrate(path)
        connection = self._connection
        connection.execute("ATTACH ? AS store", [path.as_uri()])
        connection.executescript("PRAGMA store.cache_size = -200000; PRAGMA store.secure_delete = ON")
        with database.transaction(connection):
            now = database.next_revision(connection)
            domain_id, hidden = self._open_domain(summary.domain, private)
            changed = hidden
            for batch, origin in enumerate(self._origins):
                now += 1
                changed |= _Merge(connection, domain_id, batch, origin, now, summary).run()
            if changed:
                statement = "UPDATE state SET revision = :now, epoch = iif(epoch = 0 OR :hidden, :now, epoch)"
                connection.execute(statement, {"now": now, "hidden": hidden})

    def _open_domain(self, name: str, private: bool) -> tuple[int, bool]:
        """Its id, and whether it has just become private after being shared."""
        for number, existing, is_private in self._connection.execute("SELECT * FROM domains").fetchall():
            if existing == name:
                hidden = private and not is_private
                if hidden:
                    self._connection.execute("UPDATE domains SET private = 1 WHERE id = ?", [number])
                return number, hidden
            if existing.casefold() == name.casefold():
                raise UsageError(f"There is a domain {existing!r} already. Spell it that way, or choose another name.")
        created = self._connection.execute("INSERT INTO domains VALUES (NULL, ?, ?)", [name, private])
        return created.lastrowid or 0, False


class _Merge:
    """One file's way from the stage into the store. docs/workspace.md gives the rules for corrections."""

    def __init__(
        self, connection: sqlite3.Connection, domain: int, batch: int, origin: Origin, now: int, summary: Summary
    ) -> None:
        self._connection, self._summary = connection, summary
        self._values = {"domain": domain, "batch": batch, "now": now, **asdict(origin)}
        self._changed = False

    def run(self) -> bool:
        """Whether anything changed."""
        self._change(f"""
            INSERT OR IGNORE INTO origins (domain, name, path) SELECT :domain, :name, :path
            UNION SELECT :domain, first_origin, {_ORIGIN_PATH} FROM staged WHERE batch = :batch AND first_origin != ''
        """)
        self._values["last"] = self._one("SELECT coalesce(max(id), 0) FROM entries")
        self._insert()
        self._apply_newer_dates()
        self._apply_corrected_terms()
        self._restore_superseded()
        self._change("INSERT OR IGNORE INTO claims SELECT entry, origin FROM placed")
        return self._changed

    def _insert(self) -> None:
        self._change("""
            INSERT OR IGNORE INTO shelves (domain, kind, source_language, target_language)
            SELECT DISTINCT :domain, kind, source_language, target_language FROM staged WHERE batch = :batch
        """)
        self._change(f"""
            INSERT INTO entries
            SELECT NULL, shelves.id, origins.id, :now,
                source, target, context, date, details, source_key, target_key, identity
            {_STAGED_ON_SHELVES} WHERE batch = :batch ORDER BY staged.rowid ON CONFLICT DO NOTHING
        """)
        self._run("DELETE FROM placed")
        self._run(f"""
            INSERT INTO placed
            SELECT staged.rowid, entries.id, shelf, origins.id, entries.id <= :last, entries.id <= :last AND EXISTS (
                SELECT 1 FROM claims JOIN origins AS earlier ON earlier.id = claims.origin
                WHERE entry = entries.id AND earlier.name = origins.name
            )
            {_STAGED_ON_SHELVES} CROSS JOIN entries
            ON entries.source_key = staged.source_key AND shelf = shelves.id AND entries.identity = staged.identity
            WHERE batch = :batch
        """)
        for shelf, kind, total, added in self._run("""
            SELECT shelf, kind, count(*), count(DISTINCT iif(known, NULL, entry))
            FROM placed JOIN shelves ON shelves.id = shelf GROUP BY shelf
        """).fetchall():
            self._connection.execute("UPDATE shelves SET size = size + ? WHERE id = ?", [added, shelf])
            self._summary.added[kind] += added
            self._summary.already_there[kind] += total - added

    def _apply_newer_dates(self) -> None:
        """A translation that its file dates later than the store does was approved again since."""
        self._change("""
            UPDATE entries SET date = latest.date, learnt = :now
            FROM (
                SELECT entry, max(date) AS date FROM staged JOIN placed ON placed.staged = staged.rowid
                WHERE batch = :batch AND date != '' GROUP BY entry
            ) AS latest
            WHERE entries.id = latest.entry AND latest.date > entries.date
                AND strftime('%s', latest.date) * 1000000 > approved
        """)

    def _apply_corrected_terms(self) -> None:
        """Where a glossary now says something else of a source than it did, all that it now says is a correction."""
        terms = f"(SELECT id FROM shelves WHERE domain = :domain AND kind = '{Kind.TERM}')"
        listed = (
            f"SELECT id, shelf, source_key FROM entries WHERE id IN (SELECT entry FROM placed WHERE shelf IN {terms})"
        )
        if not self._one(f"SELECT EXISTS ({listed})"):
            return
        dropped = f"""
            SELECT id, shelf, source_key FROM entries JOIN claims ON entry = id AND claims.origin IN {_OWN_ORIGINS}
            WHERE (source_key, shelf) IN (SELECT source_key, shelf FROM ({listed}))
                AND id NOT IN (SELECT entry FROM placed)
        """
        self._change(f"""
            UPDATE entries SET learnt = :now
            WHERE id IN (SELECT id FROM ({listed})) AND (source_key, shelf) IN (
                SELECT source_key, shelf FROM ({listed}) WHERE id > :last
                UNION SELECT source_key, shelf FROM ({dropped})
            )
        """)
        if ids := [row[0] for row in self._run(dropped)]:
            for (origin,) in self._run(f"SELECT id FROM {_OWN_ORIGINS}").fetchall():
                forgetting.withdraw_claims(self._connection, origin, ids)

    def _restore_superseded(self) -> None:
        """Let outranked entries win again where the file is a correction back to them, and not just a copy."""
        repeated = "SELECT entry FROM placed JOIN staged ON staged.rowid = staged WHERE known AND date = ''"
        if not self._one(f"SELECT EXISTS ({repeated})"):
            return
        self._run("DELETE FROM outranked")
        self._run(f"INSERT INTO outranked {_OUTRANKED}")
        # Entries that came from no file were each given on purpose. So is a file that repeats only outranked ones.
        offered = f"{repeated} AND NOT claimed" if self._values["is_file"] else repeated
        if not self._one(f"SELECT :is_file AND EXISTS ({offered} AND entry NOT IN (SELECT id FROM outranked))"):
            self._restore(offered)
        # A line was edited back: the winner came from this file alone, and is no longer in it.
        self._restore(f"""
            SELECT id FROM outranked WHERE id IN ({repeated}) AND winner NOT IN (SELECT entry FROM placed)
                AND NOT EXISTS (SELECT 1 FROM claims WHERE entry = winner AND origin NOT IN {_OWN_ORIGINS})
        """)
        still = f"SELECT count(*) FROM outranked WHERE by_another_import AND id IN ({repeated})"
        self._summary.superseded += self._one(still)

    def _restore(self, entries: str) -> None:
        self._change(f"UPDATE entries SET learnt = :now, date = '' WHERE id IN ({entries})")
        self._summary.restored += self._run(f"DELETE FROM outranked WHERE id IN ({entries})").rowcount

    def _run(self, statement: str) -> sqlite3.Cursor:
        return self._connection.execute(statement, self._values)

    def _one(self, statement: str) -> int:
        return int(self._run(statement).fetchone()[0])

    def _change(self, statement: str) -> int:
        count = self._run(statement).rowcount
        self._changed |= count > 0
        return count
