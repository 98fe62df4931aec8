import json
import shutil

import pytest
from office_samples import docx, paragraph, run, unzipped, zipped

from senmon.documents.document import Segment
from senmon.text.markup import Code, Markup, Role
from senmon.workflows.findings import Remark
from senmon.workflows.pairing import Earlier, with_own_codes

XLIFF = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="a" source-language="en" datatype="plaintext"><body>
<trans-unit id="1"><source>Open the valve.</source></trans-unit>
<trans-unit id="2"><source>Start the pump.</source></trans-unit>
<trans-unit id="3"><source>Wait a while.</source></trans-unit>
</body></file></xliff>"""
SENTENCES = "Open the valve.", "Start the pump.", "Wait a while."
SAMPLES = {
    ".json": json.dumps(dict(zip("abc", SENTENCES, strict=True)), indent=2),
    ".txt": "\n\n".join(SENTENCES),
    ".md": "# Open the valve.\n\n- Start the pump.\n- Wait a while.\n",
    ".html": "".join(f"<p>{sentence}</p>\n" for sentence in SENTENCES),
    ".srt": "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(SENTENCES, 1)),
    ".po": "".join(f'msgid "{sentence}"\nmsgstr ""\n\n' for sentence in SENTENCES),
    ".xlf": XLIFF,
}


def edit(path, old, new):
    """Replace the last occurrence, which in a bilingual file is the translation."""
    before, found, after = path.read_text(encoding="utf-8").rpartition(old)
    assert found
    path.write_text(before + new + after, encoding="utf-8")


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def remarks(outcome):
    return [finding.notice for finding in outcome.findings if isinstance(finding, Remark)]


@pytest.mark.parametrize("first_run_updates", [False, True])
@pytest.mark.parametrize("suffix", SAMPLES)
def test_an_edit_stays_a_changed_source_is_translated_and_then_nothing_changes(
    job, tmp_path, suffix, first_run_updates
):
    job = job(suffix, SAMPLES[suffix])
    assert len(job.translated(update=first_run_updates)) == 3
    edit(job.output, "Open the valve.", "Ventil öffnen.")
    edit(job.source, "Start the pump.", "Stop the pump.")
    assert job.translated() == ["Stop the pump."]
    assert "Ventil öffnen." in job.text
    assert "Stop the pump." in job.text

    before = snapshot(tmp_path)
    assert job.translated() == []
    assert snapshot(tmp_path) == before

    edit(job.source, "Wait a while.", "Wait an hour.")
    assert job.translated() == ["Wait an hour."]
    assert "Ventil öffnen." in job.text


def test_a_plain_run_leaves_only_its_output_and_an_update_a_ledger_that_travels(job, tmp_path, monkeypatch):
    job = job(".json", SAMPLES[".json"])
    job.run(update=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["de.json", "en.json"]
    edit(job.source, "Start", "Stop")
    job.run()
    assert "pump" not in (tmp_path / ".de.json.senmon").read_text()
    monkeypatch.setenv("SENMON_CACHE", str(tmp_path / "another machine"))
    edit(job.source, "a while", "an hour")
    assert job.translated() == ["Wait an hour."]


@pytest.mark.parametrize("suffix", [".md", ".po"])
def test_forgetting_the_update_option_loses_no_edit(job, tmp_path, suffix):
    job = job(suffix, SAMPLES[suffix])
    job.run()
    edit(job.output, "Open the valve.", "Ventil auf.")
    edit(job.source, "Start", "Stop")
    job.run()
    for _ in range(2):
        assert len(job.translated(update=False)) == 3
    (copy,) = tmp_path.glob("de.reviewed-*")
    assert "Ventil auf." in copy.read_text(encoding="utf-8")


def test_a_locale_that_people_made_keeps_all_it_has(job):
    job = job(".json", '{\n "rtl": false,\n "n_one": "one file",\n "n_other": "files",\n "new": "Save it."\n}')
    theirs = '{\n "rtl": true,\n "n_one": "plik",\n "n_few": "pliki",\n "n_other": "<i>pliku</i>"%s\n}'
    job.output.write_text(theirs % "")
    assert job.translated() == ["Save it."]
    assert job.text == theirs % ',\n "new": "Save it."'
    assert "no ledger" in job.outcome.notes[0]

    edit(job.source, ',\n "new": "Save it."', "")
    assert job.translated() == []
    assert job.text == theirs % ""


def test_a_complete_locale_that_people_made_is_not_rewritten(job):
    job = job(".json", '{"a": "One", "b": "Two"}')
    job.output.write_text(theirs := '{ "b":"Zwei", "a":"Eins" }')
    assert job.translated() == []
    assert job.text == theirs
    edit(job.source, "Two", "Three")
    assert job.translated() == ["Three"]


def test_edits_follow_renamed_keys_and_shifted_arrays(job):
    job = job(".json", '{"old": "Open it.", "tips": ["Eat well.", "Sleep well."]}')
    job.run()
    job.output.write_text('{"old": "Auf.", "tips": ["Iss.", "Schlaf."]}')
    job.source.write_text('{"new": "Open it.", "tips": ["Run fast.", "Eat well.", "Sleep well."]}')
    assert job.translated() == ["Run fast."]
    assert json.loads(job.text) == {"new": "Auf.", "tips": ["Run fast.", "Iss.", "Schlaf."]}


def test_edits_follow_their_paragraphs_with_links_and_repeats(job):
    job = job(".md", "Go on.\n\nSee [the **guide**](a.md) and ![a pump](p.png).\n\nGo on.\n")
    job.run()
    job.output.write_text(edited := "Weiter.\n\n![Pumpe](p.png) steht [im **Buch**](a.md).\n\nLos.\n")
    job.source.write_text(f"# Read this.\n\n{job.source.read_text()}")
    assert job.translated() == ["Read this."]
    assert job.text == f"# Read this.\n\n{edited}"


def test_two_links_that_read_alike_keep_the_order_of_the_translation():
    first, second = (Code(number, Role.WORD, "<link/>") for number in (1, 2))
    earlier = Earlier(Segment(Markup((first, " nach ", second)), ""), "", edited=False, codes=[2, 1])
    assert with_own_codes(earlier, Markup((first, " before ", second))) == Markup((second, " nach ", first))


@pytest.mark.parametrize("suffix", [".json", ".md"])
def test_an_edit_whose_source_changed_is_quoted_in_a_warning(job, suffix):
    job = job(suffix, SAMPLES[suffix])
    job.run()
    edit(job.output, "Open the valve.", "Ventil auf.")
    edit(job.source, "Open the valve.", "Shut the valve.")
    assert job.translated() == ["Shut the valve."]
    (notice,) = remarks(job.outcome)
    assert notice.code == "outdated-edit"
    assert "Ventil auf." in notice.message


@pytest.mark.parametrize(
    ("suffix", "old", "new", "cause"),
    [
        (".md", "- Start the pump.\n", "", "no longer pair"),
        (".txt", "Open the valve.\n\nStart the pump.", "Start the pump.\n\nOpen the valve.", "moved"),
        (".md", "Start the pump.", "Die [Pumpe](x.md).", "links or formatting at line 3"),
        (".srt", "00:00:02,900", "00:00:02,500", "outside the translated text"),
        (".json", '"Open the valve."', '{"one": "Auf."}', "same structure"),
    ],
)
def test_a_change_that_cannot_be_carried_over_stops_the_update(job, tmp_path, suffix, old, new, cause):
    job = job(suffix, SAMPLES[suffix])
    job.run()
    edit(job.output, old, new)
    edit(job.source, "a while", "an hour")
    before = snapshot(tmp_path)
    assert cause in job.run().error
    assert snapshot(tmp_path) == before


def test_a_document_with_no_ledger_is_never_replaced(job):
    job = job(".md", SAMPLES[".md"])
    job.output.write_text("# Von Hand\n")
    assert "no ledger" in job.run().error
    assert job.text == "# Von Hand\n"


def test_another_language_or_a_damaged_ledger_is_refused(job, tmp_path):
    job = job(".json", SAMPLES[".json"])
    job.run()
    assert "is in de" in job.run(target="fr").error
    (tmp_path / ".de.json.senmon").write_text("<<<<<<< ours\n")
    assert "damaged" in job.run().error


def test_a_word_file_keeps_its_edited_text_and_a_copy_of_the_reviewed_file(job, tmp_path):
    def document(last):
        return docx(paragraph(run("Open the "), run("valve", "<w:b/>"), run(" now.")), paragraph(run(last)))

    job = job(".docx", document("Start the pump."))
    job.run(update=False)
    parts = unzipped(job.output.read_bytes())
    job.output.write_bytes(zipped({name: data.replace(b">valve<", b">Ventil<") for name, data in parts.items()}))
    shutil.copy(job.output, tmp_path / "as saved")
    job.source.write_bytes(document("Stop the pump."))
    assert job.translated() == ["Stop the pump."]
    assert b">Ventil<" in unzipped(job.output.read_bytes())["word/document.xml"]
    assert (tmp_path / "de.reviewed-1.docx").read_bytes() == (tmp_path / "as saved").read_bytes()
    assert [notice.code for notice in remarks(job.outcome)] == ["layout-edit"]
