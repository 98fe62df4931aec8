import random

import pytest

from senmon.errors import InputError, LanguageError, UsageError, WorkspaceError
from senmon.memory.pairs import Example
from senmon.workspace.rows import Kind

BASE = "Close the valve.\tVentil zu.\nThe pump is off.\tDie Pumpe ist aus.\n"
FIX = "Close the valve.\tVentil schließen.\n"


def tmx(target, date):
    return (
        f'<tmx version="1.4"><header srclang="en"/><body><tu changedate="{date}T000000Z">'
        f'<tuv xml:lang="en"><seg>Close the valve.</seg></tuv><tuv xml:lang="de"><seg>{target}</seg></tuv>'
        "</tu></body></tmx>"
    )


def targets(workspace):
    return sorted((term.target, term.status) for term in workspace.store.terms("pumps", "en", "de"))


def test_a_new_pair_is_recalled_at_once_in_both_directions(workspace, learn, recall):
    summary = learn("small.tsv", "".join(f"Step {number}\tSchritt {number}\n" for number in range(200)))
    assert summary.added["pair"] == 200
    assert recall("Stop.") is None
    workspace.add("pumps", {"Stop.": "Halt."})
    assert recall("Stop.") == "Halt."
    assert recall("Halt.", source="de", target="en") == "Stop."


def test_learning_a_file_twice_changes_nothing(workspace, learn):
    def both():
        return learn("base.tsv", BASE + BASE + FIX), learn("terms.tsv", "valve\tVentil\n", glossary=True)

    assert both()[0].added["pair"] == 3
    revision = workspace.store.revision()
    pairs, terms = both()
    assert (pairs.added.total(), pairs.already_there["pair"], terms.already_there["term"]) == (0, 5, 1)
    assert workspace.store.revision() == revision


@pytest.mark.parametrize("name", ["base.tsv", "moved/base.tsv", "base-v2.tsv"])
@pytest.mark.parametrize("edit", ["", "New.\tNeu.\n"])
def test_learning_a_memory_again_never_undoes_a_correction(learn, recall, name, edit):
    learn("base.tsv", BASE)
    learn("fix.tsv", FIX)
    assert learn(name, BASE + edit).superseded == 1
    assert recall("Close the valve.") == "Ventil schließen."


def test_a_correction_can_go_back_to_an_earlier_translation(workspace, learn, recall):
    learn("base.tsv", BASE)
    learn("fix.tsv", FIX)
    assert learn("back.tsv", "Close the valve.\tVentil zu.\n").restored == 1
    learn("fix.tsv", FIX)
    assert recall("Close the valve.") == "Ventil zu."
    for target in "Ventil schließen.", "Ventil zu.", "Ventil schließen.":
        workspace.add("pumps", {"Close the valve.": target})
        assert recall("Close the valve.") == target


def test_a_files_dates_decide_but_never_outrank_a_later_correction(learn, recall):
    learn("new.tmx", tmx("neu", "20200101"))
    learn("old.tmx", tmx("alt", "20100101"))
    assert recall("Close the valve.") == "neu"
    learn("old.tmx", tmx("alt", "20210101"))
    assert recall("Close the valve.") == "alt"
    learn("wrong-clock.tmx", tmx("morgen", "29990101"))
    learn("fix.tsv", FIX)
    learn("wrong-clock.tmx", tmx("morgen", "29990101"))
    assert recall("Close the valve.") == "Ventil schließen."


def test_a_later_glossary_corrects_a_term_until_it_is_forgotten(workspace, learn):
    learn("terms.tsv", "valve\tVentil\nvalve\tKlappe\npump\tPumpe\n", glossary=True)
    learn("fix.tsv", "valve\tAbsperrorgan\npump\tPumpe\tbanned\n", glossary=True)
    learn("terms.tsv", "valve\tVentil\nvalve\tKlappe\npump\tPumpe\npipe\tRohr\n", glossary=True)
    assert targets(workspace) == [("Absperrorgan", "required"), ("Pumpe", "banned"), ("Rohr", "required")]
    workspace.forget("pumps", "fix.tsv")
    assert [target for target, _ in targets(workspace)] == ["Klappe", "Pumpe", "Rohr", "Ventil"]


def test_an_edited_glossary_gives_the_synonyms_that_it_now_lists(workspace, learn):
    for synonyms in ["Ventil"], ["Klappe", "Ventil"], ["Klappe"], ["Ventil"]:
        learn("terms.tsv", f"valve\t{'|'.join(synonyms)}\n", glossary=True)
        assert [target for target, _ in targets(workspace)] == synonyms


def test_an_error_in_any_file_stores_nothing_and_creates_nothing(workspace, tmp_path):
    (tmp_path / "good.tsv").write_text(BASE)
    for text, message in (
        (BASE * 500 + "One column\n", "line 1001"),
        ("", "nothing"),
        ("a\t" + "b" * 100_001, "100,000"),
    ):
        (tmp_path / "bad.tsv").write_text(text)
        with pytest.raises(InputError, match=f"bad.tsv.*{message}"):
            workspace.learn("pumps", [tmp_path / "good.tsv", tmp_path / "bad.tsv"], source="en", target="de")
    assert not workspace.path.exists()


def test_the_workspace_settles_languages_only_while_it_has_one_pair(learn, recall):
    with pytest.raises(LanguageError, match="--from and --to"):
        learn("a.tsv", BASE, source=None, target=None)
    learn("a.tsv", BASE)
    assert learn("b.tsv", FIX, source=None, target=None).languages == [("en", "de")]
    assert learn("b.po", 'msgid "Yes"\nmsgstr "Ja"\n', source=None, target=None).languages == [("en", "de")]
    assert learn("c.tsv", "en\tfr\nYes\tOui\n", source=None, target=None).languages == [("en", "fr")]
    assert learn("d.txt", "Hello.\n", source=None, target=None).languages == [("en", "")]
    with pytest.raises(LanguageError, match="--to"):
        learn("e.tsv", FIX, target=None)


def test_sentences_and_records_become_examples_pairs_and_terms(workspace, learn, recall):
    learn("talk.txt", "Where is the pump?\n\n")
    learn(
        "talk.jsonl",
        '{"source": "Here.", "context": ["Where?"], "signals": {"venue": "plant"}}\n'
        '{"source": "<b>Valve</b>", "target": "<b>Ventil</b>", "terms": [{"source": "valve", "target": "Ventil"}]}\n',
    )
    [shelf] = workspace.store.shelves(Kind.EXAMPLE)
    assert [row.example(shelf) for row in workspace.store.rows([shelf])] == [
        Example("Where is the pump?", "en", origin="talk.txt"),
        Example("Here.", "en", ("Where?",), (("venue", "plant"),), "talk.jsonl"),
    ]
    assert recall("<b>Ventil</b>", source="de", target="en") == "<b>Valve</b>"
    assert targets(workspace) == [("Ventil", "required")]


def test_aligned_files_are_paired_by_line_and_must_be_equally_long(workspace, tmp_path, recall):
    english, german = tmp_path / "manual.en.txt", tmp_path / "manual.de.txt"
    english.write_text("One\nTwo\nThree\n")
    german.write_text("Eins\n\nDrei\n\n")
    summary = workspace.learn("pumps", [german, english], source="en", target="de")
    assert (recall("Three"), summary.added.total(), len(summary.skipped)) == ("Drei", 2, 1)
    german.write_text("Eins\nDrei\n")
    with pytest.raises(InputError, match="goes on at line 3"):
        workspace.learn("pumps", aligned=(english, german))


@pytest.mark.parametrize("name", ["auto", "NONE", "a,b", "", " pumps", "../x", "Pumps", "Common", "manual.tmx"])
def test_names_that_would_mislead_are_refused(workspace, learn, name):
    learn("a.tsv", BASE)
    with pytest.raises(UsageError):
        learn("a.tsv", BASE, domain=name)
    assert [domain.name for domain in workspace.domains()] == ["pumps"]


def test_a_domain_stays_private(workspace, learn):
    for name in "契約", "कानून":
        learn("a.tsv", BASE, domain=name)
        workspace.learn(name, private=True)
        learn("b.tsv", FIX, domain=name)
        assert workspace.store.domain(name).private
    with pytest.raises(UsageError, match="cannot be private"):
        learn("a.tsv", BASE, domain="common", private=True)


def test_forgetting_a_file_keeps_what_another_also_gave(workspace, learn, recall, tmp_path):
    learn("a/memory.tsv", BASE + "Only here.\tNur hier.\n")
    learn("b/memory.tsv", BASE)
    learn("fix.tsv", FIX)
    with pytest.raises(WorkspaceError, match="several files"):
        workspace.forget("pumps", "memory.tsv")
    assert workspace.forget("pumps", tmp_path / "a/memory.tsv") == workspace.forget("pumps", "fix.tsv") == 1
    assert (recall("Only here."), recall("Close the valve.")) == (None, "Ventil zu.")
    assert workspace.store.domain("pumps").pairs == {("en", "de"): 2}
    workspace.forget("pumps", "memory.tsv")
    assert workspace.domains() == []


def test_a_memory_with_shuffled_targets_is_reported(learn):
    sources = ["the pump " * (number % 17 + 1) for number in range(200)]
    targets = [source.replace("the pump", "die Pumpe") for source in sources]
    assert learn("good.tsv", "\n".join(map("{}\t{}".format, sources, targets))).misaligned == []
    random.Random(0).shuffle(targets)
    [name] = learn("bad.tsv", "\n".join(map("{}\t{}".format, sources, targets))).misaligned
    assert name.endswith("bad.tsv")


def test_a_line_that_is_edited_back_wins_again_unless_another_file_corrected_it(learn, recall):
    for target in "Zu.", "Schließen.", "Zu.", "Schließen.":
        learn("base.tsv", f"Close.\t{target}\nOpen.\tAuf.\n")
        assert recall("Close.") == target
    learn("fix.tsv", "Close.\tSchließen.\n")
    learn("base.tsv", "Close.\tZu.\nOpen.\tAuf.\n")
    assert recall("Close.") == "Schließen."


def test_forget_takes_no_namesake_for_the_file_that_was_named(workspace, learn):
    learn("a/memory.tsv", BASE)
    built = workspace.artefacts.names()
    with pytest.raises(WorkspaceError, match=r"nothing from b/memory\.tsv"):
        workspace.forget("pumps", "b/memory.tsv")
    assert workspace.artefacts.names() == built != []
    assert workspace.forget("pumps", "a/memory.tsv") == 2


def test_a_private_domain_stays_private_when_its_only_file_is_replaced(workspace, learn):
    learn("wrong.tsv", BASE, private=True)
    workspace.forget("pumps", "wrong.tsv")
    learn("other.tsv", BASE, domain="cars")
    workspace.forget("cars")
    learn("right.tsv", FIX)
    assert workspace.store.domain("pumps").private
    workspace.forget("pumps")
    assert workspace.domains() == []


@pytest.mark.parametrize("leave", [lambda ws: ws.forget("cars"), lambda ws: ws.learn("cars", private=True)])
def test_the_next_translation_need_not_wait_after_a_domain_has_left(workspace, learn, leave):
    learn("a.tsv", "".join(f"Pump {number}\tPumpe {number}\n" for number in range(300)))
    learn("b.tsv", BASE, domain="cars")
    leave(workspace)
    built = {name: workspace.artefacts.find(name) for name in workspace.artefacts.names()}
    type(workspace)(workspace.path).prepare("en", "de")
    assert {name: workspace.artefacts.find(name) for name in workspace.artefacts.names()} == built


def test_earlier_examples_settle_the_language_of_further_ones(learn):
    learn("a.txt", "Where is the pump?\n", target=None)
    assert learn("b.txt", "My card is lost.\n", domain="bank", source=None, target=None).languages == [("en", "")]
    with pytest.raises(LanguageError, match="--to"):
        learn("c.tsv", BASE, source=None, target=None)
    assert learn("c.tsv", BASE, source=None).languages == [("en", "de")]
