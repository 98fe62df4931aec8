"""Files through the whole pipeline: with a real model, and with an engine that returns its input."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from html import escape
from xml.etree import ElementTree

import office_samples as office
import pytest
from engines import EchoEngine, ScriptedEngine
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import tiny_marian

from senmon import Translator
from senmon.documents.formats import parse_document
from senmon.documents.po import Catalogue
from senmon.documents.po_syntax import quoted
from senmon.errors import LanguageError
from senmon.workflows.findings import Row
from senmon.workflows.plan import FileJob
from senmon.workflows.translate_files import translate_files

ECHO = partial(Translator, engine=EchoEngine())


def outcome_of(path, content, translator_for=ECHO, source="en", target="de"):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (outcome,) = translate_files([FileJob(path)], translator_for, source, target)
    return outcome


@pytest.fixture
def translated(tmp_path, translator):
    """The German for a file, from the real model."""

    def run(name, content):
        outcome = outcome_of(tmp_path / name, content, lambda **_: translator)
        assert outcome.error is None
        return outcome.data if name.endswith(".docx") else outcome.data.decode()

    return run


def xliff(units):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:x="urn:tool"'
        ' xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0">'
        f'<file original="a" source-language="en" datatype="plaintext"><body>{units}</body></file></xliff>'
    )


def xliff2(units):
    return f'<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0"><file id="f">{units}</file></xliff>'


def sources(data, suffix):
    return [str(segment.source) for segment in parse_document(data, "output", suffix).segments]


def text_of(element):
    return "".join(element.itertext())


def test_word_runs_are_one_sentence_and_every_part_is_translated(translated):
    def says(text):
        return office.paragraph(office.run(text))

    runs = office.run("Pr"), office.run("ess the "), office.run("red", "<w:b/>"), office.run(" button.")
    command = office.run("Type "), office.run("make house", '<w:rStyle w:val="VerbatimChar"/>'), office.run(" here.")
    document = office.docx(
        office.paragraph(*runs),
        office.paragraph(*command),
        f"<w:tbl><w:tr><w:tc>{says('The house is small.')}</w:tc></w:tr></w:tbl>",
        f"<w:p><w:r><w:pict><w:txbxContent>{says('The house is old.')}</w:txbxContent></w:pict></w:r></w:p>",
        f'<w:p><w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>{office.run("import the house")}</w:p>',
        header=office.part("w:hdr", says("The house is new.")),
        footnotes=office.part("w:footnotes", f"<w:footnote>{says('The house is big.')}</w:footnote>"),
    )
    output = translated("a.docx", document)
    first, second, *others = sources(output, ".docx")
    assert re.fullmatch(r"Drücken Sie .*<b>rote.?</b> \w+\.", first)
    assert "Sie" in second
    assert "make house" in second
    assert ["Haus" in text for text in others] == [True] * 4
    assert b"import the house" in office.unzipped(output)["word/document.xml"]


def test_a_page_keeps_its_markup_and_tags_inside_words(translated):
    link = '<a href="?x=1&amp;y=2">Terms</a> &lt; <code>rm all</code><br/>'
    science = "We need 10<sup>3</sup> tons of H<sub>2</sub>SO<sub>4</sub> for the pump<sup>7</sup> today."
    page = translated("a.html", f"<div><p>{link}</p><p>{science}</p><p>It was the 1<sup>st</sup> day.</p></div>")
    assert re.search(r'<a href="\?x=1&amp;y=2">\w+</a> &lt; <code>rm all</code><br/>', page)
    assert all(kept in page for kept in ("10<sup>3</sup>", "H<sub>2</sub>SO<sub>4</sub>", "<sup>7</sup>"))
    assert not ElementTree.fromstring(page)[2].find("sup").text


def test_a_locale_keeps_placeholders_and_syntax(translated):
    messages = [
        "%1$s sent {count} files to {{user.name}}.",
        "Copy %s to %d",
        "100% safe",
        "{n, plural, one {# file} other {# files}}",
        "Press the [b]red[/b] button or type [code]new house[/code].",
    ]
    sent, copy, safe, files, press = json.loads(translated("en.json", json.dumps(messages)))
    assert all(sent.count(kept) == 1 for kept in ("%1$s", "{count}", "{{user.name}}", "Dateien"))
    assert re.findall("%.", copy) == ["%s", "%d"]
    assert "sicher" in safe
    assert re.fullmatch(r"\{n, plural, one \{.*Datei.*\} other \{.*#.Dateien\}\}", files)
    assert re.search(r"\[b\]rote.?\[/b\].*\[code\]new house\[/code\]", press)


def test_plain_text_keeps_its_layout(translated):
    output = translated("a.txt", "\tSee Fig. 2, e.g. part No. 5. Then stop.\r\n\r\nName\tAge\r\n-a     the house\r\n")
    assert re.fullmatch(r"\tSiehe .*2.*5\. Dann .*\r\n\r\nName\tAlter\r\n-a     [Dd]as Haus\r\n", output)


def test_no_space_comes_between_inline_code_and_a_full_stop(translated):
    assert translated("a.md", "See {ref}`a` and {doc}`b` for details.\n").endswith("`.\n")


def test_a_short_segment_follows_the_domain_of_its_file(senmon, tmp_path):
    memories = {
        "clinic": ("The patient takes {} tablets for the fever.", "Der Patient nimmt {} Tabletten.", "Siehe Befund."),
        "court": ("The tenant owes {} euros under the contract.", "Der Mieter schuldet {} Euro.", "Siehe Urteil."),
    }
    for domain, (source, target, above) in memories.items():
        rows = [f"{source}\t{target}\n".format(n, n) for n in range(30)]
        (tmp_path / "pairs.tsv").write_text("".join([*rows, f"See above.\t{above}\n"]))
        senmon("learn", domain, "pairs.tsv", "--from", "en", "--to", "de")
        (tmp_path / f"{domain}.txt").write_text(f"{source.format(2)}\nSee above.\n{source.format(3)}\n")
    assert senmon("translate", "clinic.txt", "court.txt").stdout.splitlines()[1::3] == [
        "Siehe Befund.",
        "Siehe Urteil.",
    ]


def test_markdown_keeps_what_site_generators_need(tmp_path):
    text = 'import A from "a";\n\n!!! tip "Go"\n\n    Read {ref}`it`.\n\n```{note}\nStay.\n```\n'
    shouting = partial(Translator, engine=ScriptedEngine(lambda sentence: sentence.text.upper()))
    outcome = outcome_of(tmp_path / "a.md", text, shouting)
    assert outcome.data.decode() == text.replace("Go", "GO").replace("Read", "READ")
    assert [finding.place for finding in outcome.findings if not isinstance(finding, Row)] == ["line 7"]


def test_a_template_becomes_a_polish_catalogue_that_compiles(tmp_path):
    human = 'msgctxt "door"\nmsgid "_Open"\nmsgstr "_Otwórz"\n'
    template = (
        f'{human}\nmsgid "Pre_ferences"\nmsgstr ""\n\n'
        '#, c-format\nmsgid "%d file\\n"\nmsgid_plural "%d files\\n"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    )
    words = {"Preferences": "Preferencje", "files": "pliki", "file": "plik"}
    engine = ScriptedEngine(lambda sentence: re.sub("|".join(words), lambda word: words[word[0]], sentence.text))
    data = outcome_of(tmp_path / "a.pot", template, partial(Translator, engine=engine), target="pl").data
    _, label, files = Catalogue(data, "pl.po").messages
    assert human in data.decode()
    assert label.targets == ["Pre_ferencje"]
    assert (files.targets, files.flags) == (["%d plik\n", "%d pliki\n", "%d pliki\n"], ["fuzzy", "c-format"])
    if not shutil.which("msgfmt"):
        pytest.skip("msgfmt is not installed")
    subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", tmp_path / "pl.mo", "-"], input=data, check=True)


def test_xliff_changes_only_new_units_and_copies(translated):
    house = "<source>The house is small.</source>"
    stay = f'<trans-unit id="a" translate="no">{house}</trans-unit>'
    stay += f'<trans-unit id="b">{house}<target state="final">Hütte</target></trans-unit>'
    new = '<trans-unit id="c" x:own="1"><source>Press the\n\t\t<g id="7">red</g> button.</source></trans-unit>'
    copy = f'<trans-unit id="d">{house}<target>The house is small.</target></trans-unit>'
    output = translated("a.xlf", xliff(stay + new + copy))
    *_, pressed, copied = ElementTree.fromstring(output).iterfind(".//{*}target")
    assert stay + new.removesuffix("</trans-unit>") in output
    assert re.fullmatch(r"Drücken Sie \w+ rote.? \w+\.", text_of(pressed))  # indentation does not cut the sentence
    assert pressed.find("{*}g[@id='7']").text.startswith("rot")
    assert copied.text == "Das Haus ist klein."
    assert pressed.get("state") == copied.get("state") == "needs-review-translation"


def test_xliff_keeps_line_breaks_that_it_says_are_meant(translated):
    unit = '<unit id="a"><segment><source xml:space="preserve">The house\n    The pump</source></segment></unit>'
    assert "Haus\n    Die Pumpe" in translated("a.xlf", xliff2(unit))


def test_trados_segments_are_filled_as_drafts_unless_locked(translated):
    texts = "".join(f'<mrk mtype="seg" mid="{mid}">The house is small.</mrk>' for mid in "12")
    unit = (
        f'<trans-unit id="a"><source/><seg-source>{texts}</seg-source>'
        '<target><mrk mtype="seg" mid="1"/><mrk mtype="seg" mid="2"/></target>'
        '<sdl:seg-defs><sdl:seg id="1"/><sdl:seg id="2" locked="true"/></sdl:seg-defs></trans-unit>'
    )
    root = ElementTree.fromstring(translated("a.sdlxliff", xliff(unit)))
    assert [mark.text for mark in root.find(".//{*}target")] == ["Das Haus ist klein.", None]
    states = [(seg.get("conf"), seg.get("origin")) for seg in root.iterfind(".//{*}seg")]
    assert states == [("Draft", "mt"), (None, None)]


def test_a_nightly_update_keeps_a_review(senmon, small_model, tmp_path):
    def update(**messages):
        (tmp_path / "en.json").write_text(json.dumps(messages))
        senmon("translate", "en.json", "--from", "en", "--to", "de", "--model", small_model, "-o", output, "--update")
        return output.read_bytes()

    output = tmp_path / "de.json"
    output.write_bytes(update(a="The house is small.", b="Thank you.").replace(b"klein", b"winzig"))
    second = update(a="The house is small.", b="The house is old.")
    assert json.loads(second) == {"a": "Das Haus ist winzig.", "b": "Das Haus ist alt."}
    assert update(a="The house is small.", b="The house is old.") == second


def test_an_update_keeps_a_paragraph_whose_ordinal_lost_its_raised_ending(tmp_path, translator):
    def update(*more):
        ordinal = (
            office.run("It was the 1"),
            office.run("st", '<w:vertAlign w:val="superscript"/>'),
            office.run(" day."),
        )
        job.source.write_bytes(office.docx(office.paragraph(*ordinal), *more))
        (outcome,) = translate_files([job], lambda **_: translator, "en", "de", update=True)
        return [row.translation.source for row in outcome.findings]

    job = FileJob(tmp_path / "en.docx", tmp_path / "de.docx")
    update()
    assert update(office.paragraph(office.run("Thank you."))) == ["Thank you."]
    assert b"superscript" not in office.unzipped(job.output.read_bytes())["word/document.xml"]


def test_the_source_language_settles_a_code_page(tmp_path):
    text = "请关闭阀门。\n"
    assert outcome_of(tmp_path / "a.txt", text.encode("gbk"), source="zh").data.decode() == text


@pytest.mark.parametrize("text", ["word " * 30_000, "<b>" * 101 + "deep" + "</b>" * 101], ids=["long", "deep"])
def test_a_segment_past_the_limits_is_named_by_its_place(senmon, small_model, tmp_path, text):
    assert "a.html: line 2 is" in outcome_of(tmp_path / "a.html", f"<p>Fine.</p>\n<p>{text}</p>").error
    (tmp_path / "a.jsonl").write_text(f'{{"source": "Fine."}}\n{json.dumps({"source": text})}\n')
    assert "a.jsonl: line 2 is" in senmon("translate", "a.jsonl", "--from", "en", "--to", "de", status=1).stderr


def test_a_missing_folder_and_a_pair_without_a_model_are_named(tmp_path, small_model):
    (outcome,) = translate_files([FileJob(tmp_path / "locales")], ECHO, "en", "de")
    assert "no such file or folder" in outcome.error
    with pytest.raises(LanguageError, match="not en to ja"):  # once, and not for each file
        outcome_of(tmp_path / "a.txt", "Hello.", partial(Translator, model=small_model), target="ja")


@pytest.mark.usefixtures("private_cache")
def test_a_pivot_is_reported_once(senmon, tmp_path):
    tiny_marian(tmp_path / "first", languages=("nl", "en"))
    tiny_marian(tmp_path / "second", seed=1)
    (tmp_path / "senmon.toml").write_text('[models]\nnl-en = "first"\nen-de = "second"\n')
    done = senmon("translate", "--from", "nl", "--to", "de", stdin="Sluit de klep.\nStart de pomp.\n")
    assert done.stderr.count("through en") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_leaves_no_file(tmp_path, stop):
    command = [sys.executable, "-m", "senmon", "translate", "--from", "en", "--to", "de", "-o", "out.txt"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path, preexec_fn=heed) as process:
        process.stdin.write(b"\n")
        process.stdin.flush()
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.glob("*.part")):
            time.sleep(0.05)
        process.send_signal(stop)
        assert process.wait() == 128 + stop
    assert not list(tmp_path.iterdir())


# Not 1,000: a copy of that means one in German, and is rightly repaired.
_WORDS = "the Valve STOP naïve 語 😀 3.5 % %s {n} {{a}} & < > \" ' * _ # $5 (x) e.g. ... — it. so, no! ? a@b.org H2O"
_text = st.lists(st.sampled_from(_WORDS.split()), min_size=1, max_size=6).map(" ".join)
_paragraphs = st.lists(st.tuples(_text.map("Open {} ".format), _text, _text.map(" {}".format)), min_size=1, max_size=3)


def _each(template, spell=str):
    return lambda paragraphs: "".join(template.format(*map(spell, each), n=n) for n, each in enumerate(paragraphs, 1))


def _word_file(paragraphs):
    runs = "".join(office.run(f"{{{index}}}", "<w:b/>" * (index == 1)) for index in range(3))
    return office.docx(_each(office.paragraph(runs), escape)(paragraphs))


def _slides(paragraphs):
    runs = "".join(office.slide_run(f"{{{index}}}", 'b="1"' * (index == 1)) for index in range(3))
    return office.pptx(_each(office.shape(runs), escape)(paragraphs), "")


MONOLINGUAL = {
    ".txt": _each("{}{}\t{}\r\n\r\n"),
    ".md": _each("- {}[{}](a.md){}\n", partial(re.sub, r"[^\w\s]|_", lambda mark: f"&#{ord(mark[0])};")),
    ".html": _each("<p>{}<b>{}</b>{}<br></p>\n", escape),
    ".srt": _each("{n}\n00:00:01,000 --> 00:00:02,000\n{}<i>{}</i>\n{}\n\n"),
    ".vtt": lambda paragraphs: "WEBVTT\n\n" + _each("00:01.000 --> 00:02.000\n{}<i>{}</i>{}\n\n", escape)(paragraphs),
    ".json": lambda paragraphs: json.dumps({"list": ["{}<0>{}</0>{}\n".format(*each) for each in paragraphs]}),
    ".docx": _word_file,
    ".pptx": _slides,
}


@pytest.mark.parametrize("suffix", MONOLINGUAL)
@settings(max_examples=30)
@given(paragraphs=_paragraphs)
def test_an_echo_gives_a_document_back(tmp_path_factory, suffix, paragraphs):
    path = tmp_path_factory.getbasetemp() / f"echo{suffix}"
    outcome = outcome_of(path, MONOLINGUAL[suffix](paragraphs))
    content = office.unzipped if suffix in (".docx", ".pptx") else bytes
    assert len(outcome.findings) >= len(paragraphs)
    assert content(outcome.data) == content(path.read_bytes())


@pytest.mark.parametrize(
    ("file", "unit"),
    [
        (xliff, '<trans-unit id="{n}"><source>{}<g id="1">{}</g>\n\t{}<x id="2"/></source></trans-unit>'),
        (xliff2, '<unit id="{n}"><segment><source>{}<pc id="1">{}</pc><ph id="2"/>{}</source></segment></unit>'),
    ],
)
@settings(max_examples=30)
@given(paragraphs=_paragraphs)
def test_an_echo_makes_each_xliff_target_its_source(tmp_path_factory, file, unit, paragraphs):
    outcome = outcome_of(tmp_path_factory.getbasetemp() / "echo.xlf", file(_each(unit, escape)(paragraphs)))
    root = ElementTree.fromstring(outcome.data)
    before, after = (
        [(each.text, [ElementTree.tostring(child) for child in each]) for each in root.iterfind(f".//{{*}}{name}")]
        for name in ("source", "target")
    )
    assert len(before) == len(paragraphs)
    assert after == before


@settings(max_examples=30)
@given(paragraphs=_paragraphs)
def test_an_echo_makes_each_msgstr_its_msgid(tmp_path_factory, paragraphs):
    texts = ["_Open", *dict.fromkeys("{}<b>{}</b>{}\n".format(*each) for each in paragraphs)]
    template = "".join(f'msgid {quoted(text)}\nmsgstr ""\n\n' for text in texts)
    data = outcome_of(tmp_path_factory.getbasetemp() / "echo.pot", template).data
    assert [message.targets for message in Catalogue(data, "de.po").messages] == [[text] for text in texts]
