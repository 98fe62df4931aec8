import re

import pytest
from document_samples import assert_text_stays_text, saying, sources, translated, visible_codes
from hypothesis import given
from hypothesis import strategies as st

from senmon.documents.subtitles import SubRip, WebVtt
from senmon.errors import InputError

TIME = "00:00:01,000 --> 00:00:02,000"
SRT = f"""0
{TIME} X1:40 X2:600
{{\\an8}}Close the <i>red</i> valve
before you start.

7
{TIME}
<i>- Is it off?
- Not <font color="#f00">yet</font>.</i>

8
{TIME}

9
{TIME}
1984
"""
VTT = """WEBVTT - Pumps
Language: en

STYLE
::cue { color: red }

NOTE not for viewers

intro
00:01.000 --> 00:02.000 line:0 align:start
<v.loud Ann>Tom &amp; <c.red>Jerry</c> are
<00:01.500>here.</v>
<v Bob>Good.

00:03.000 --> 00:04.000
a &lt; b
"""


def test_a_cue_is_one_sentence_and_each_speaker_is_apart():
    document = SubRip(SRT.encode(), "a.srt")
    assert sources(document) == [
        "Close the <i>red</i> valve before you start.",
        "Is it off?",
        'Not <font color="#f00">yet</font>.',
        "1984",
    ]
    assert document.segments[2].place == "line 9"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_words_of_subrip_change(newline):
    expected = SRT.replace(
        "Close the <i>red</i> valve\nbefore you start", "CLOSE THE <i>RED</i> VALVE\nBEFORE YOU START"
    )
    expected = expected.replace("Is it off", "IS IT OFF").replace("Not", "NOT").replace("yet", "YET")
    assert translated(SubRip, SRT.replace("\n", newline)) == expected.replace("\n", newline)


def test_only_the_words_and_language_of_webvtt_change():
    document = WebVtt(VTT.encode(), "a.vtt")
    assert [segment.key for segment in document.segments] == ["intro/1", "intro/2", ""]
    output = translated(WebVtt, VTT)
    assert output.startswith(VTT.partition("<v")[0].replace(": en", ": de"))
    assert "<v.loud Ann>TOM &amp; <c.red>JERRY</c>\nARE <00:01.500>HERE.</v>\n<v Bob>GOOD.\n" in output
    assert output.endswith("00:04.000\nA &lt; B\n")


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("one\ntwo", "eins zwei drei vier", "eins zwei\ndrei vier"),
        ("one\ntwo", "Ja", "Ja"),
        ("one\ntwo", "Moment - bitte", "Moment -\nbitte"),
        ("one\ntwo", "雨が降る。帰ろう", "雨が降る。\n帰ろう"),
        (
            "short",
            "ein Satz, der für eine Zeile viel zu lang geworden ist",
            "ein Satz, der für eine Zeile\nviel zu lang geworden ist",
        ),
    ],
)
def test_translation_is_wrapped_like_its_source(source, translation, expected):
    assert translated(SubRip, f"1\n{TIME}\n{source}\n", saying(translation)) == f"1\n{TIME}\n{expected}\n"


def test_sloppy_subrip_loses_no_text():
    document = SubRip(
        f"By nobody\n{TIME}\nOne.\n2\n0:0:3.5-->0:0:4\nTwo.\n\nThree.\n\n\n{TIME}\nFour.".encode(), "a.srt"
    )
    assert sources(document) == ["One.", "Two.", "Three.", "Four."]
    assert [skip.place for skip in document.skipped] == ["line 1"]


@pytest.mark.parametrize("kind", [SubRip, WebVtt])
def test_other_text_is_refused(kind):
    with pytest.raises(InputError, match="notes"):
        kind(b"Just some notes.\n", "notes")


@pytest.mark.parametrize(("kind", "content"), [(SubRip, SRT), (WebVtt, VTT)], ids=["srt", "vtt"])
@given(data=st.data())
def test_text_stays_text(kind, content, data):
    def draw(strategy):  # a dash that opens a cue is a speaker's mark, whoever wrote it
        return data.draw(strategy.filter(lambda markup: not re.match(r"\s*-", markup.plain)))

    output, translations, again = assert_text_stays_text(kind, content.encode(), draw)
    assert output.count(b"-->") == content.count("-->")
    assert list(map(visible_codes, again)) == list(map(visible_codes, translations))


@given(st.lists(st.sampled_from([*SRT.splitlines(), *VTT.splitlines()[2:], " "])), st.sampled_from(["\n", "\r\n"]))
def test_unchanged_text_gives_the_same_bytes(lines, newline):
    content = newline.join(["WEBVTT", "", TIME, *lines])
    assert translated(SubRip, content, lambda source: source) == content
    assert translated(WebVtt, content, lambda source: source) == content
