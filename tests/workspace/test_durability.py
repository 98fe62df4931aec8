import sqlite3
import subprocess
import sys
from functools import partial

import pytest

from senmon import Workspace

# Dies as `kill -9` would, when the last step of an import has run but is not committed.
KILLED_WHILE_MERGING = """
import os, sys, senmon
from senmon.workspace import importing
merge = importing._Merge.run
importing._Merge.run = lambda self: (merge(self), os.kill(os.getpid(), 9))
senmon.Workspace(sys.argv[1]).learn("pumps", sys.argv[2])
"""


def memory(word, count=3000):
    return "".join(f"{word} {number}\t{word}satz {number}\n" for number in range(count))


def holders(workspace, text):
    return [path for path in workspace.path.rglob("*") if path.is_file() and text in path.read_bytes()]


def test_a_kill_during_learn_leaves_the_store_as_it_was(workspace, learn, recall, tmp_path):
    learn("first.tsv", memory("First", 10))
    before = workspace.domains(), workspace.store.revision()
    (tmp_path / "big.tsv").write_text(memory("Big"))
    done = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_MERGING, workspace.path, tmp_path / "big.tsv"], capture_output=True
    )
    assert (abs(done.returncode), done.stderr) == (9, b"")
    assert (workspace.domains(), workspace.store.revision(), recall("Big 1")) == (*before, None)
    assert workspace.learn("pumps", tmp_path / "big.tsv").added["pair"] == 3000


def test_learn_processes_at_once_all_succeed_in_a_new_workspace(workspace, tmp_path):
    commands = []
    for word in "One", "Two", "Three":
        (tmp_path / f"{word}.tsv").write_text(f"en\tde\n{memory(word)}")
        commands.append([sys.executable, "-m", "senmon", "-w", workspace.path, "learn", "pumps", f"{word}.tsv"])
    processes = [subprocess.Popen(command, cwd=tmp_path) for command in commands]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert workspace.store.domain("pumps").pairs == {("en", "de"): 9000}


@pytest.mark.parametrize(("domain", "origin"), [("zyxquorb", None), ("pumps", "zyxquorb.tsv")])
def test_after_forget_no_file_holds_the_text_even_with_a_reader_open(workspace, learn, recall, domain, origin):
    reader = Workspace(workspace.path)
    learn("a.tsv", memory("First"))
    reader.domains()
    learn("zyxquorb.tsv", memory("zyxquorb") + "long\t" + "zyxquorb " * 5000, domain=domain)
    learn("b.tsv", memory("Last"))
    with workspace.artefacts.write("index", {}, workspace.store.epoch()) as folder:
        (folder / "words").write_text("zyxquorb")
    assert len(holders(workspace, b"zyxquorb")) > 1
    assert workspace.forget(domain, origin) == 3001
    assert holders(workspace, b"zyxquorb") == []
    assert (recall("Last 7"), reader.store.domain("pumps").pairs) == ("Lastsatz 7", {("en", "de"): 6000})


def test_an_artefact_of_data_that_was_forgotten_meanwhile_is_not_kept(workspace, learn):
    learn("a.tsv", memory("First", 1))
    epoch = workspace.store.epoch()
    with workspace.artefacts.write("model-1", {"rows": 1}, epoch):
        assert workspace.artefacts.find("model-1") is None
    assert workspace.artefacts.find("model-1").manifest == {"rows": 1}
    workspace.forget("pumps")
    with workspace.artefacts.write("model-2", {}, epoch):
        pass
    assert workspace.artefacts.names() == []


def test_forget_waits_while_another_program_is_emptying_the_log(workspace, learn, monkeypatch):
    learn("a.tsv", memory("zyxquorb", 10))
    refusals = ["SELECT 1"] * 2  # SQLite's answer then, which comes at once whatever the timeout

    class Contended(sqlite3.Connection):
        def execute(self, statement, *values):
            return super().execute(refusals.pop() if refusals and "checkpoint" in statement else statement, *values)

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Contended))
    assert workspace.forget("pumps") == 10
    assert refusals == holders(workspace, b"zyxquorb") == []
