import gzip
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from senmon import Term, Workspace
from senmon.errors import LanguageError, WorkspaceError
from senmon.glossary.terms import Status
from senmon.workspace import database

STORES = Path(__file__).parent / "stores"


def test_reading_a_missing_workspace_creates_nothing(workspace, recall):
    store = workspace.store
    assert (store.revision(), store.domains(), store.terms("pumps", "en", "de"), recall("Hi")) == (0, [], [], None)
    assert workspace.config.model_for("en", "de") is None
    assert not workspace.path.exists()


def test_an_open_store_sees_other_writers_and_tells_additions_from_removals(workspace):
    writer, store = Workspace(workspace.path), workspace.store
    writer.add("pumps", {"One": "Eins"}, source="en", target="de")
    revision, epoch = store.revision(), store.epoch()
    [(first, _, _)] = store.pairs_after(0, "en", "de")
    writer.add("cars", {"Zwei": "Two"}, source="de", target="en")
    [(second, domain, pair)] = store.pairs_after(first, "en", "de")
    assert (domain, str(pair.source), pair.source_language) == ("cars", "Two", "en")
    assert store.revision() != revision
    assert store.epoch() == epoch
    writer.forget("cars")
    writer.add("pumps", {"Three": "Drei"})
    assert store.epoch() != epoch
    assert [row.id for row in store.rows_by_id([first, second])] == [first]


def test_regional_variants_are_never_mixed_unasked(workspace, recall):
    workspace.add("pumps", {"train": "comboio"}, source="en-GB", target="pt_pt")
    assert (recall("train", target="pt-BR"), recall("train", target="pt")) == (None, "comboio")
    workspace.add("pumps", {"train": "trem"}, source="en", target="pt-BR")
    assert (recall("train", target="pt-BR"), recall("train", target="pt-PT")) == ("trem", "comboio")
    with pytest.raises(LanguageError, match="pt-BR and pt-PT"):
        recall("train", target="pt")


def test_terms_reverse_but_bans_and_bare_phrases_do_not(workspace):
    terms = [Term("valve", "Ventil"), Term("mobile", "Handy", Status.BANNED), Term("", "bitte")]
    workspace.add("pumps", terms=terms, source="en", target="de")
    assert len(workspace.store.terms("pumps", "en", "de")) == 3
    assert [(term.source, term.target) for term in workspace.store.terms("pumps", "de", "en")] == [("Ventil", "valve")]


def test_threads_read_while_another_writes(workspace, recall):
    workspace.add("pumps", {f"Step {n}": f"Schritt {n}" for n in range(50)}, source="en", target="de")

    def work(number):
        if number % 10 == 0:
            workspace.add("pumps", {f"New {number}": "Neu"})
        return recall(f"Step {number}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(50))) == [f"Schritt {n}" for n in range(50)]


def test_a_read_only_workspace_is_read_without_a_file_being_made(workspace, tmp_path, monkeypatch):
    workspace.add("pumps", {"One": "Eins"}, source="en", target="de")
    workspace.forget(workspace.add("other", {"Two": "Zwei"}).domain)  # leaves everything in the main file
    folder = tmp_path / "snapshot"
    folder.mkdir()
    shutil.copy(workspace.store.path, folder)
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # permissions do not bind an administrator
    snapshot = Workspace(folder)
    assert [domain.name for domain in snapshot.domains()] == ["pumps"]
    assert [path.name for path in folder.iterdir()] == ["senmon.db"]


@pytest.mark.parametrize("version", range(1, len(database.MIGRATIONS) + 1))
@pytest.mark.parametrize("later_migrations", [(), ("CREATE TABLE later (id)",)])
def test_a_store_of_every_earlier_version_opens(workspace, recall, monkeypatch, version, later_migrations):
    monkeypatch.setattr(database, "MIGRATIONS", database.MIGRATIONS + later_migrations)
    workspace.path.mkdir()
    workspace.store.path.write_bytes(gzip.decompress((STORES / f"version-{version}.db.gz").read_bytes()))
    assert recall("Close the <i>valve</i>.") == "Schließen Sie das <i>Ventil</i>."
    assert [term.target for term in workspace.store.terms("pumps", "en", "de")] == ["Ventil"]
    assert workspace.add("pumps", {"The pump is off.": "Die Pumpe ist aus."}).already_there["pair"] == 1
    with closing(sqlite3.connect(workspace.store.path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (len(database.MIGRATIONS),)


def test_a_newer_or_damaged_store_is_refused(workspace):
    workspace.path.mkdir()
    with closing(sqlite3.connect(workspace.store.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(WorkspaceError, match="Upgrade senmon"):
        workspace.add("pumps", {"One": "Eins"}, source="en", target="de")
    workspace.store.path.write_text("not a database\n" * 20)
    with pytest.raises(WorkspaceError, match=r"senmon\.db.*backup"):
        workspace.domains()
