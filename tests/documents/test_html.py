import pytest
from document_samples import assert_text_stays_text, saying, sources, translated, visible_codes
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from senmon.documents.html import HtmlDocument

PAGE = """<html><head><title>Pumps &amp; valves</title><meta name="description" content="All about pumps"/></head>
<body><p>Press the <b>red <i title='Really'>big</i></b> button,<br/> then <code>run</code> <!-- a note -->
<img src="a.png" alt="the lever"/> and <img src="b.png" alt="the knob"/>.</p>
<ul><li><span translate="no">Acme</span> is <a href="?x=1&amp;y=2">here</a>.</li></ul></body></html>"""


def read(content):
    return sources(HtmlDocument(content.encode(), "a.html"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<p>One\n   sentence, <B>whole</b>.<P>Two", ["One sentence, <B>whole</b>.", "Two"]),
        ("<p>雨が\n  降る。</p>", ["雨が降る。"]),
        ("<ul><li>a<li>b<ul><li>c</ul>d</ul>", ["a", "b", "c", "d"]),
        ("1 < 2 && 3 > 2 &copy", ["1 < 2 && 3 > 2 ©"]),
        ("<script>if (a<b) x='<p>no</p>'</script><style>p{}</style><pre>no <b>no</b></pre>yes", ["yes"]),
        ("<textarea placeholder='Say it'>no <p></textarea><title>a <b> c</title>", ["Say it", "a <b> c"]),
        ("<p translate=no>no<p>yes<li class='x notranslate'>no<li>too", ["yes", "too"]),
        ("<table><tr translate=NO><td>no<td>no<tr><td>yes</table>", ["yes"]),
        (
            "<div translate='no' title='no'>no <div>no</div> <i translate='yes'>yes</i> no</div>so",
            ["yes", "so"],
        ),
        ("<p>Run <code>never closed</p><p>Next</p>", ["Run <code>never closed", "Next"]),
        ("<a href=a>Home</a> | <a href=b>Help</a>", ["<a href=a>Home</a>", "<a href=b>Help</a>"]),
        ('<input type=submit value=Go><input type=submit name=do value="no"><input value=no>', ["Go"]),
        ('<meta name=viewport content=no><link title=no><i aria-label="a > b"></i>', ["a > b"]),
        ("<?php echo '<p>no'; ?>yes<!-- <p>never closed", ["yes"]),
    ],
)
def test_segments_are_what_a_browser_shows(content, expected):
    assert read(content) == expected


def test_tags_entities_and_code_are_unchanged():
    content = '<a href="?x=1&amp;y=2">Terms</a> &lt;&nbsp;<code>rm all</code> &brand; {{ a > b }}<br/>'
    assert translated(HtmlDocument, content) == content.replace("Terms", "TERMS")


def test_pair_moves_with_its_word():
    output = translated(HtmlDocument, "<p>Press the <b>red</b> button.</p>", saying(0, "Roten", 1, " Knopf drücken."))
    assert output == "<p><b>Roten</b> Knopf drücken.</p>"


def test_attributes_keep_their_quotes_and_cannot_leave_them():
    output = translated(HtmlDocument, """<img alt=a title='b' aria-label="c" src=d>""", saying("""x" 'y'>"""))
    assert output == """<img alt="x&quot; 'y'&gt;" title='x" &#39;y&#39;&gt;' aria-label="x&quot; 'y'&gt;" src=d>"""


def test_page_states_its_new_language():
    output = translated(HtmlDocument, '<html lang=en-GB><p lang="en">a <i lang="la">b</i><p translate=no lang=en>c')
    assert output == '<html lang=de><p lang="de">A <i lang="la">B</i><p translate=no lang=en>c'


@pytest.mark.parametrize(
    ("head", "text", "encoding"),
    [
        ("<meta charset=%s>", "“tür”", "iso-8859-1"),
        ('<meta content="text/html; charset=%s" http-equiv="Content-Type">', "ポンプ①", "Shift_JIS"),
        ('<?xml version="1.0" encoding="%s"?>', "да", "koi8-r"),
    ],
)
def test_declared_encoding_is_read_and_corrected(head, text, encoding):
    content = f"{head % encoding}<p>{text}".encode(
        {"iso-8859-1": "cp1252", "Shift_JIS": "cp932"}.get(encoding, encoding)
    )
    assert translated(HtmlDocument, content).decode() == f"{head % 'utf-8'}<p>{text.upper()}"


def test_page_that_leaves_ascii_declares_its_encoding():
    output = translated(HtmlDocument, "<html><head></head><p>Door", saying("Tür"))
    assert output == '<html><head><meta charset="utf-8"/></head><p>Tür'


def test_text_in_a_drawing_is_listed_as_skipped():
    document = HtmlDocument(b"<p>See\n<svg><text>Inlet</text></svg></p>", "a.html")
    assert [skip.place for skip in document.skipped] == ["line 2"]


def test_nesting_has_no_limit():
    assert translated(HtmlDocument, "<div><b>" * 5000 + "deep") == "<div><b>" * 5000 + "DEEP"


@given(st.data())
def test_text_stays_text(data):
    output, translations, again = assert_text_stays_text(HtmlDocument, PAGE.encode(), data.draw)
    tags = [sorted(str(node.tag) for node in etree.fromstring(page).iter()) for page in (PAGE, output)]
    assert [tag for tag in tags[1] if tag != "meta"] == [tag for tag in tags[0] if tag != "meta"]
    assert list(map(visible_codes, again)) == list(map(visible_codes, translations))


SOUP = "<p> </p> <li> <b> </b> <a> </a> <code> </code> <br> <img/alt=x> <i/title=y> <!-- --> < &lt; <script>"


@given(
    st.lists(st.sampled_from([*SOUP.split(), " ", "&", "\r\n", "word", "<span translate=no>", "</span>"]), max_size=25)
)
def test_tag_soup_comes_back_unchanged(pieces):
    content = "".join(pieces)
    assert translated(HtmlDocument, content, lambda source: source) == content
