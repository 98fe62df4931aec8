"""What must come through translation unharmed, and the warnings when it cannot."""

import re
from collections import Counter

import pytest
from engines import EchoEngine, ScriptedEngine
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from senmon import Translator
from senmon.errors import InputError


def scripted(answer, source="en", target="de"):
    return Translator(source=source, target=target, engine=ScriptedEngine(answer))


def codes(result):
    return [warning.code for warning in result.warnings]


def test_texts_without_words_come_back_unchanged_in_their_places(translator):
    lines = ["", " ", "-", "Good morning.", "…", "4711", "AB-20-77", "https://example.com/en/start", "\t"]
    expected = [line.replace("Good morning", "Guten Morgen") for line in lines]
    assert [each.text for each in translator.translate_batch(lines)] == expected


def test_no_sentence_of_a_line_is_dropped(translator):
    text = translator.translate("Open box 11. Wait. Open box 22. Open box 33.").text
    assert re.findall(r"\d+", text) == ["11", "22", "33"]
    assert text.count(".") == 4


def test_a_very_long_sentence_keeps_every_clause(translator):
    numbers = [str(number) for number in range(101, 141)]
    result = translator.translate("; ".join(f"then open the box number {n} with the small key" for n in numbers) + ".")
    assert re.findall(r"\d+", result.text) == numbers
    assert result.text.count(";") == 39
    assert not result.warnings


def test_layout_between_sentences_is_kept(translator):
    text = translator.translate("  See Fig. 2, e.g. part No. 5. Then stop.\r\n\r\n\t- Good morning. ").text
    assert re.fullmatch(r"  Siehe Abb\. 2.* 5\. Dann .*\.\r\n\r\n\t- Guten Morgen\. ", text)


def test_japanese_is_split_outside_quotations_and_joined_as_the_target_language_wants():
    engine = ScriptedEngine(lambda sentence: "It is 3.5 m." if "５" in sentence.text else "He said that it rains.")
    result = Translator(source="ja", target="en", engine=engine).translate(
        "彼は「雨だ。帰ろう。」と言った。長さは３．５ｍです。本当？"
    )
    assert list(dict.fromkeys(each.text for each in engine.asked))[:3] == [
        "彼は「雨だ。帰ろう。」と言った。",
        "長さは３．５ｍです。",
        "本当？",
    ]
    assert result.text == "He said that it rains. It is 3.5 m. He said that it rains."
    assert scripted(lambda _: "雨です。", target="ja").translate("It rains. It pours.").text == "雨です。雨です。"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Press the <b>red</b> button.", r".* <b>roten?</b> \w+\."),
        ('<g id="1">Save all files.</g>', r'<g id="1">[^<]+\.</g>'),
        ("Turn <b>off</b> the pump.", r".* Pumpe <b>a(us|b)</b>\."),
        ("Keep the floor <b>dry</b>.", r".* <b>trocken</b>\."),
        ("Go <i>to the <u>old</u> house</i>.", r".*<i>.*<u>alten</u> Haus</i>\."),
        ("Click <b>here. Then</b> wait.", r".* <b>(Sie )?hier\. Dann.*</b>.*"),
        ("<li>Water</li><li>Fire</li>", r"<li>Wasser</li><li>\w+</li>"),
    ],
)
def test_tags_wrap_the_words_that_theirs_became(translator, source, expected):
    assert re.fullmatch(expected, translator.translate(source).text)


def test_attributes_entities_and_code_are_unchanged(translator):
    text = translator.translate('<a href="?x=1&amp;y=2">Terms</a> &lt; <code>rm all</code><br/>').text
    assert re.fullmatch(r'<a href="\?x=1&amp;y=2">(?!Terms)\w+</a> &lt; <code>rm all</code><br/>', text)


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        ("%1$s sent {count} files to {{user.name}}.", ["%1$s", "{count}", "{{user.name}}"]),
        ("The value %(value)s is not in X1 or %s2.", ["%(value)s", "X1", "%s2"]),
        ("The parcel arrived 📦 and it is fine. Thanks! 👩🏽‍🔧", [" 📦 ", "Paket", "gut", "Dank", "! 👩🏽‍🔧"]),
        ("Room 𠮷-4 stays at ≤ 5 °C.", ["𠮷-4", "≤", "5 °C"]),
        ("Our SuperPump™ moves 10\u00a0m³ of water…", ["SuperPump™", "10\u00a0m³", "…"]),
        ("Austria exports oil.", ["Österreich", "Öl"]),
        ("100% safe", ["100", "sicher"]),
        ("Type <name of the file> here.", ["<", "Datei", ">"]),
    ],
)
def test_what_the_model_cannot_spell_or_must_not_touch_survives(translator, source, kept):
    result = translator.translate(source)
    assert all(result.text.count(each) == 1 for each in kept), result.text
    assert "⁇" not in result.text
    assert not result.warnings


def test_french_words_come_out_whole(small_model):
    text = (
        Translator(source="en", target="fr", model=small_model).translate("It is the heart of the artist's work.").text
    )
    assert "cœur" in text
    assert "⁇" not in text


def test_an_icu_message_keeps_its_syntax(translator):
    text = translator.translate("{n, plural, one {# file was found} other {# files were found}}").text
    assert re.fullmatch(r"\{n, plural, one \{[^{}]*#[^{}]*\} other \{[^{}]*#[^{}]*\}\}", text)
    assert text.count("gefunden") == 2


def test_a_malformed_icu_message_is_left_alone_and_flagged(translator):
    result = translator.translate("{n, plural, one {# file} other {# files}")
    assert (result.text, codes(result)) == (result.source, ["untranslated"])


def test_numbers_keep_their_values(translator):
    text = translator.translate("Give 0.25 mg, not 2.5 mg, on day 14.").text
    assert re.findall(r"\d+(?:,\d+)?", text.replace("2.5", "2,5").replace("0.25", "0,25")) == ["0,25", "2,5", "14"]


@pytest.mark.parametrize("source", ["OK", "WARNING: DO NOT OPEN", "no no no no"])
def test_nothing_repeats_more_than_in_the_source(translator, source):
    words = translator.translate(source).text.lower().split()
    assert max(Counter(words).values()) <= max(Counter(source.lower().split()).values())
    assert len(words) <= 2 * len(source.split())


def test_words_in_a_script_that_the_model_cannot_read_are_flagged(translator):
    result = translator.translate("こんにちは")
    assert (result.text, codes(result)) == ("こんにちは", ["untranslated"])


def test_a_fault_is_retried_in_clauses_before_it_becomes_a_warning():
    def answer(sentence):
        """It drops the second clause of whatever it is given."""
        return "Öffnen Sie die große Kiste " + re.search(r"\d+", sentence.text)[0] + " jetzt."

    result = scripted(answer).translate("Please open the large box 11 now; then open the large box 22 now.")
    assert re.findall(r"\d+", result.text) == ["11", "22"]
    assert not result.warnings
    assert codes(scripted(lambda _: "Gib 150 mg.").translate("Give 100 mg.")) == ["number"]


def test_a_placeholder_that_an_engine_loses_or_repeats_is_there_once_and_flagged():
    for answer in "Kopiere die Datei.", "Kopiere X1 die X1 Datei.":
        result = scripted(lambda _, answer=answer: answer).translate("Copy the {name} file.")
        assert (result.text.count("{name}"), codes(result)) == (1, ["placeholder"])


def test_unnumbered_placeholders_keep_their_order(translator):
    assert re.fullmatch(r".*%s.*%d.*", translator.translate("Copy %s to %d").text)
    result = scripted(lambda _: "Nach X2 kopiere X1").translate("Copy %s to %d")
    assert (result.text, codes(result)) == ("Nach %s kopiere %d", ["placeholder"])


def test_text_past_the_limits_is_refused(translator):
    with pytest.raises(InputError, match="100,000 characters"):
        translator.translate("word " * 30_000)
    with pytest.raises(InputError, match="nested"):
        translator.translate("<b>" * 200 + "deep" + "</b>" * 200)


def test_a_word_too_long_for_the_model_is_never_cut_short_silently(translator):
    word = "qzxj" * 400
    result = translator.translate(f"See {word}")
    assert word in result.text or result.warnings


FRAGMENTS = [
    "the pump",
    "Stop",
    " ",
    " ",
    ". ",
    ", ",
    "\n",
    "%s",
    "{a}",
    "X1",
    "7",
    "📦",
    "<br>",
    "<x/>",
    "\ufffc",
    "é",
    "\\n",
]
markup = st.recursive(
    st.sampled_from(FRAGMENTS),
    lambda inner: st.lists(inner, max_size=5).map("".join) | inner.map("<b>{}</b>".format),
    max_leaves=20,
)


@given(markup)
def test_an_engine_that_changes_nothing_changes_nothing(text):
    assert Translator(source="en", target="de", engine=EchoEngine()).translate(text).text == text


@given(markup, st.randoms(use_true_random=False))
def test_whatever_an_engine_does_each_code_comes_back_once_and_well_nested(text, random):
    def scramble(sentence):
        words = sentence.text.split()
        return " ".join(random.choices([*words, "X2", "und"], k=random.randint(0, len(words) + 2)))

    result = scripted(scramble).translate(text).text
    for code in "<b>", "</b>", "<br>", "<x/>", "%s", "{a}", "📦", "\ufffc":
        assert result.count(code) == text.count(code)
    etree.fromstring(f"<p>{result.replace('<br>', '<br/>')}</p>")


def test_a_number_that_the_model_garbles_is_carried_over_for_it():
    translator = scripted(lambda sentence: f"Es sind {'X1' if 'X1' in sentence.text else '168.000'} Fälle.")
    result = translator.translate("There are 1,168,000 cases.")
    assert (result.text, result.warnings) == ("Es sind 1.168.000 Fälle.", [])


def test_a_sentence_that_the_model_would_copy_is_translated(translator):
    result = translator.translate("Flip the image vertically on export")
    assert "Bild" in result.text
    assert not result.warnings


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("%lu files were deleted", r"%lu Dateien .*"),
        ("{n, plural, other {# files}}", r"\{n, plural, other \{# Dateien\}\}"),
        ('Click <i class="icon"></i> to save your files.', r'.*\w,? <i class="icon"></i>,? \w.*'),
        ("Print more<br>information", r"\w.*\w<br>\w.*"),
    ],
)
def test_counts_and_marks_keep_their_spacing(translator, source, expected):
    assert re.fullmatch(expected, translator.translate(source).text)


def test_half_a_sentence_copied_is_flagged_but_a_quotation_is_not():
    half = scripted(lambda _: "Warnung: never run two pumps gleichzeitig!")
    assert codes(half.translate("Warning: never run two pumps at once!")) == ["untranslated"]
    quoting = scripted(lambda _: "Auf dem Schild steht „never run two pumps“.")
    assert not quoting.translate('The sign there says "never run two pumps".').warnings


def test_a_short_sentence_is_never_copied_silently(translator):
    result = translator.translate("Fit the {x} now.")
    assert result.text != result.source or codes(result) == ["untranslated"]
