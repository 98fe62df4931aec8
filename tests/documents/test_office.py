import re
import shutil
import subprocess

import pytest
from document_samples import assert_text_stays_text, saying, sources, translated, visible_codes
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from office_samples import (
    IMPRESS_SOURCE,
    NAMESPACES,
    WRITER_SOURCE,
    docx,
    field,
    paragraph,
    part,
    pptx,
    run,
    shape,
    slide_run,
    unzipped,
    zipped,
)

from senmon.documents.office import package
from senmon.documents.office.documents import Presentation, WordDocument
from senmon.errors import InputError

BOLD = "<w:b/><w:bCs/>"
LINK = '<w:rStyle w:val="Hyperlink"/>'
TRACKED = 'w:id="9" w:author="a"'
BOX = f"<w:txbxContent>{paragraph(run('In the box'))}</w:txbxContent>"
RICH = paragraph(
    run("See "),
    '<w:bookmarkStart w:id="1" w:name="here"/>',
    f'<w:hyperlink w:anchor="here">{run("the ", LINK)}{run("guide", LINK + BOLD)}</w:hyperlink>',
    run(" on page "),
    field(" PAGEREF here ", run("4")),
    '<w:bookmarkEnd w:id="1"/>',
    f"<w:del {TRACKED}><w:r><w:delText>or not</w:delText></w:r></w:del><w:ins {TRACKED}>{run(' or ')}</w:ins>",
    field(' HYPERLINK "a.html" ', run("online")),
    f"<w:sdt><w:sdtPr/><w:sdtContent>{run(' today', '<w:i/>')}</w:sdtContent></w:sdt>",
    "<w:r><w:tab/><w:t>Next</w:t><w:br/><w:t>line</w:t></w:r>",
)
SLIDE = shape(
    slide_run("Turn ")
    + slide_run("off", 'b="1"')
    + slide_run(" the pu", 'dirty="0"')
    + slide_run("mp", 'err="1"')
    + '<a:br/><a:fld id="x" type="slidenum"><a:t>1</a:t></a:fld><a:endParaRPr/>'
)


def find(data, path, member="word/document.xml"):
    return etree.fromstring(unzipped(data)[member]).xpath(path, namespaces=NAMESPACES)


def test_split_runs_are_one_sentence_and_bold_moves_with_its_word():
    content = docx(
        paragraph(
            run("Tu"),
            '<w:proofErr w:type="spellStart"/>',
            run("rn ", '<w:rFonts w:hint="eastAsia"/><w:noProof/><w:lang w:val="en-GB"/>'),
            run("off", BOLD),
            run(" the pump."),
        )
    )
    assert sources(WordDocument(content, "a.docx")) == ["Turn <b>off</b> the pump."]
    output = translated(WordDocument, content, saying("Schalte die Pumpe ", 0, "aus", 1, "."))
    assert find(output, "//w:t/text()") == ["Schalte die Pumpe ", "aus", "."]
    assert find(output, "//w:r[w:rPr/w:b]/w:t/text()") == ["aus"]
    assert find(output, "//w:lang/@w:val") == ["de-DE"] * 3
    assert find(output, "//w:p/*[1]/w:jc")


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([run("All", BOLD), run(" "), run("bold", BOLD)], "All bold"),
        ([run("A long label:", BOLD), run(" on")], "<b>A long label:</b> on"),
        ([run("x"), run(" is mostly large", '<w:sz w:val="28"/>')], "<plain>x</plain> is mostly large"),
        (["<w:r><w:ruby><w:rt>", run("あめ"), "</w:rt><w:rubyBase>", run("雨"), "</w:rubyBase></w:ruby></w:r>"], "雨"),
    ],
)
def test_only_formatting_that_stands_out_is_a_pair(runs, expected):
    assert sources(WordDocument(docx(paragraph(*runs)), "a.docx")) == [expected]


def test_links_fields_and_revisions_stay_in_the_sentence():
    document = WordDocument(docx(RICH), "a.docx")
    assert document.segments[0].source.plain == "See the guide on page  or online today\tNext\nline"
    assert "{PAGEREF here}" in sources(document)[0]
    assert [skip.place for skip in document.skipped] == ["paragraph 1"]
    output = translated(WordDocument, docx(RICH))
    assert find(output, "//w:hyperlink//w:t/text()") == ["THE ", "GUIDE"]
    assert find(output, "//w:ins//w:t/text() | //w:delText/text()") == ["or not", " OR "]
    assert find(output, "//w:sdtContent/w:r[w:rPr/w:i]/w:t/text()") == [" TODAY"]
    assert len(find(output, "//w:r/w:tab | //w:r/w:br")) == 2


def test_table_of_contents_spans_paragraphs():
    end = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    content = docx(paragraph(field(" TOC ", run("First"), end=False)), paragraph(run("Second"), end))
    order = find(translated(WordDocument, content), "//@w:fldCharType | //w:t/text() | //w:instrText/text()")
    assert order == ["begin", " TOC ", "separate", "FIRST", "SECOND", "end"]


def test_every_story_is_translated_and_other_members_are_not_touched():
    drawing = f'<w:drawing><wp:anchor><wp:docPr id="1" name="Box" descr="A box"/>{BOX}</wp:anchor></w:drawing>'
    both = f'<mc:Choice Requires="w14">{drawing}</mc:Choice><mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback>'
    stories = {
        kind: part("w:story", paragraph(run(kind)))
        for kind in ("header", "footer", "footnotes", "endnotes", "comments")
    }
    content = docx(
        paragraph(run("Before"), f"<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>", run(" after")),
        f'<w:tbl><w:tr><w:tc><w:p w14:paraId="1A">{run("Cell")}</w:p></w:tc></w:tr></w:tbl>',
        styles="<styles  />",
        **stories,
    )
    segments = WordDocument(content, "a.docx").segments
    assert [segment.place for segment in segments][:5] == [
        "paragraph 1",
        "paragraph 2, in a text box",
        "paragraph 3, in a table",
        "alt text of Box",
        "header 1, paragraph 1",
    ]
    assert segments[2].key.endswith("1A")
    output = translated(WordDocument, content)
    assert find(output, "//w:t/text() | //@descr") == ["BEFORE", "A BOX", "IN THE BOX", "IN THE BOX", " AFTER", "CELL"]
    assert all(find(output, "//w:t/text()", f"word/{kind}.xml") == [kind.upper()] for kind in stories)
    assert list(unzipped(output)) == list(unzipped(content))
    assert unzipped(output)["word/styles.xml"] == b"<styles  />"


def test_text_that_must_stay_is_listed():
    bound = f"<w:sdt><w:sdtPr><w:dataBinding/></w:sdtPr><w:sdtContent>{paragraph(run('Title'))}</w:sdtContent></w:sdt>"
    watermark = paragraph('<w:r><w:pict><v:textpath string="DRAFT"/></w:pict></w:r>')
    chart = part("c:chartSpace", f"<a:p>{slide_run('Sales')}</a:p><c:strCache><c:v>North</c:v></c:strCache>")
    document = WordDocument(docx(bound, watermark, chart=chart, oleObject="binary"), "a.docx")
    assert sources(document) == ["Sales"]
    reasons = " ".join(skip.reason for skip in document.skipped)
    assert all(word in reasons for word in ("Title", "DRAFT", "embedded", "workbook"))


@pytest.mark.parametrize(("target", "slot", "value"), [("ja", "eastAsia", "ja-JP"), ("pt-PT", "val", "pt-PT")])
def test_proofing_language_takes_its_place_in_the_schema(target, slot, value):
    content = docx(paragraph(run("a", f"<w:b/><w:rPrChange {TRACKED}><w:rPr/></w:rPrChange>")))
    assert find(translated(WordDocument, content, target=target), f"//w:r/w:rPr/*[2]/@w:{slot}") == [value]


def test_slides_are_read_in_the_order_shown_with_all_that_they_lead_to():
    content = pptx(
        SLIDE,
        shape(slide_run("Second")),
        notesSlide=shape(slide_run("Say this")),
        diagramData=shape(slide_run("Step")),
        diagramDrawing=shape(slide_run("Step")),
        comments="<p:cm><p:text>Check</p:text></p:cm>",
        slideLayout=shape(slide_run("Click to edit"), placeholder="<p:ph/>") + shape(slide_run("Internal")),
    )
    document = Presentation(content, "a.pptx")
    assert sources(document) == [
        "Turn <b>off</b> the pump\n<fld slidenum/>",
        "Step",
        "Say this",
        "Check",
        "Internal",
        "Second",
    ]
    assert document.segments[2].place == "slide 1, notes, paragraph 1"
    output = translated(Presentation, content)
    assert find(output, "//a:t/text()", "ppt/diagramDrawing.xml") == ["STEP"]
    assert find(output, "//p:text/text()", "ppt/comments.xml") == ["CHECK"]
    children = find(output, "//a:p/*", "ppt/slides/slide2.xml")
    assert [etree.QName(child).localname for child in children] == ["r", "r", "r", "br", "fld", "endParaRPr"]
    assert set(find(output, "//@lang", "ppt/slides/slide2.xml")) == {"de-DE"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"plain text", "not an Office file"),
        (docx(RICH)[:-30], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password"),
        (pptx("", ""), "holds no document"),
        (zipped({"a.txt": "a"}), "holds no document"),
        (docx("<w:p>"), "document.xml"),
        (docx("<w:tbl>" * 300 + "</w:tbl>" * 300), "depth"),
    ],
    ids=["text", "cut", "encrypted", "slides", "zip", "xml", "deep"],
)
def test_bad_package_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        WordDocument(content, "a.docx")


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_UNPACKED_BYTES", "MAX_XML_BYTES"])
def test_package_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(package, limit, 2)
    with pytest.raises(InputError, match="limit"):
        WordDocument(docx(RICH), "a.docx")


def test_text_nested_past_the_limit_is_listed():
    content = docx(*(paragraph("<w:smartTag>" * depth, run("deep"), "</w:smartTag>" * depth) for depth in (20, 240)))
    assert find(translated(WordDocument, content), "//w:t/text()") == ["DEEP", "deep"]
    assert "limit" in WordDocument(content, "a.docx").skipped[0].reason


@given(st.lists(st.tuples(st.text("ab <語", max_size=3), st.sampled_from(["", BOLD, "<w:i/>"])), max_size=6))
def test_unchanged_text_gives_the_same_members(runs):
    word = docx(RICH, paragraph(*(run(text.replace("<", "&lt;"), style) for text, style in runs)))
    slides = pptx(SLIDE, shape(*(slide_run(text.replace("<", "&lt;")) for text, _ in runs)))
    assert unzipped(translated(WordDocument, word, lambda source: source)) == unzipped(word)
    assert unzipped(translated(Presentation, slides, lambda source: source)) == unzipped(slides)


@given(st.data())
def test_text_stays_text_and_ranges_stay_in_order(data):
    output, translations, again = assert_text_stays_text(WordDocument, docx(RICH), data.draw)
    assert visible_codes(again[0]) == visible_codes(translations[0])
    assert find(output, "//w:bookmarkStart/following::w:bookmarkEnd")
    assert find(output, "//@w:fldCharType") == ["begin", "separate", "end"] * 2
    assert_text_stays_text(Presentation, pptx(SLIDE, ""), data.draw)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize(
    ("kind", "source", "suffix", "open_suffix"),
    [(WordDocument, WRITER_SOURCE, "docx", "fodt"), (Presentation, IMPRESS_SOURCE, "pptx", "fodp")],
    ids=["docx", "pptx"],
)
def test_libreoffice_reads_its_own_file_fully_translated(kind, source, suffix, open_suffix, tmp_path):
    def convert(content, old, new):
        (tmp_path / f"a.{old}").write_bytes(content)
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", new, f"a.{old}"], cwd=tmp_path, check=True)
        return (tmp_path / f"a.{new}").read_bytes()

    output = translated(kind, convert(source.encode(), open_suffix, suffix))
    shown = convert(output, suffix, open_suffix).decode()
    assert set(re.findall(r"\bzz[a-z]{3,8}\b", shown, re.IGNORECASE)) == set(re.findall(r"ZZ\w+", source.upper()))
