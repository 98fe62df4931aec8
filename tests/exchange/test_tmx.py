from io import BytesIO
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.documents.document import Skip
from senmon.errors import InputError, LanguageError, UsageError
from senmon.exchange import tmx
from senmon.exchange.entries import Languages
from senmon.memory.pairs import Pair
from senmon.text.markup import Code, Markup, Role


def unit(start="<tu>", **segments):
    variants = "".join(f'<tuv xml:lang="{language}"><seg>{text}</seg></tuv>' for language, text in segments.items())
    return f"{start}{variants}</tu>\n"


def memory(*units):
    return f'<?xml version="1.0"?><tmx version="1.4"><header srclang="en"/><body>\n{"".join(units)}</body></tmx>'


def read(text, source="en", target="de", encoding="utf-8"):
    return list(tmx.read(BytesIO(text.encode(encoding)), "pumps.tmx", Languages(source, target)))


def texts(entries):
    return [(str(pair.source), str(pair.target)) for pair in entries if isinstance(pair, Pair)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_every_encoding_gives_the_same_pairs(encoding):
    assert read(memory(unit(en="Size", de="Größe")), encoding=encoding) == [
        Pair(Markup.parse("Size"), Markup.parse("Größe"), "en", "de")
    ]


@pytest.mark.parametrize("attribute", ["xml:lang", "lang"])
def test_languages_are_found_in_any_spelling_and_order(attribute):
    (pair,) = read(memory(unit(de_DE="Ventil", fr="vanne", **{"EN-us": "valve"})).replace("xml:lang", attribute))
    assert (*texts([pair]), pair.source_language, pair.target_language) == (("valve", "Ventil"), "en-US", "de-DE")


@pytest.mark.parametrize(
    "units",
    [[unit(en="valve", zh_CN="阀", zh_TW="閥")], [unit(en="valve", zh_CN="阀"), unit(en="valve", zh_TW="閥")]],
)
def test_regional_variants_are_never_merged(units):
    assert texts(read(memory(*units), target="zh-TW")) == [("valve", "閥")]
    with pytest.raises(LanguageError, match="zh-CN and zh-TW"):
        read(memory(*units), target="zh")


def test_languages_that_are_not_named_come_from_the_file_unless_there_is_a_choice():
    two = memory(unit(de="Ventil", en="valve"))
    assert texts(read(two, None, None)) == [("valve", "Ventil")]
    assert texts(read(two, None, "en")) == texts(read(two, "de", None)) == [("Ventil", "valve")]
    with pytest.raises(UsageError, match=r"de and fr.*--to"):
        read(memory(unit(en="valve", de="Ventil", fr="vanne")), None, None)
    with pytest.raises(LanguageError, match="no text in ja, only in de, en"):
        read(two, "en", "ja")


@pytest.mark.parametrize("forbidden", ["&#x1F;", "&#0;", "\x0b", "&#xD83D;"])
def test_a_bad_unit_is_skipped_with_its_position_and_reason(forbidden):
    units = [unit(en=f"Step {number}", de=f"Schritt {number}") for number in range(100)]
    units[9], units[49] = unit(en=f"a{forbidden}b", de="c"), unit(en="Alone")
    entries = read(memory(*units))
    assert len(texts(entries)) == 98
    assert [entry for entry in entries if isinstance(entry, Skip)] == [
        Skip("unit 10, line 11", "holds a control character that XML forbids"),
        Skip("unit 50, line 51", "no text in de"),
    ]


@pytest.mark.parametrize(
    ("text", "message"), [(memory(unit(en="a", de="b"))[:-13], "cut short"), ("<xliff/>", "is not TMX")]
)
def test_a_truncated_or_foreign_file_is_an_error(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_native_codes_are_not_text():
    bold = '<bpt i="1">&lt;b&gt;</bpt>{}<ept i="1">&lt;/b&gt;</ept>'
    others = '<it pos="begin">{\\i</it><ut>\\par</ut><ph>&lt;img alt="<sub>Sign</sub>"&gt;</ph><hi>!</hi>'
    (pair,) = read(memory(unit(en=bold.format("Stop") + others, de=bold.format("Halt") + others)))
    assert pair.source.plain == "Stop!"
    assert str(pair.target).startswith('<b>Halt</b>{\\i\\par<img alt="Sign">')
    assert pair.source.codes == pair.target.codes


@pytest.mark.parametrize(
    ("first", "second"),
    [('<ph x="7"/>', '<ph x="8"/>'), ("<ph>%1</ph>", "<ph>%2</ph>"), ("&lt;x0/&gt;", "&lt;x1/&gt;")],
)
def test_codes_are_linked_across_a_change_of_order(first, second):
    (pair,) = read(memory(unit(en=f"{first} of {second}", de=f"{second} hat {first}")))
    assert [code.id for code in pair.source.codes] == [1, 2]
    assert [code.id for code in pair.target.codes] == [2, 1]


@pytest.mark.parametrize(
    ("properties", "context"),
    [
        ('<prop type="file">a.html</prop><prop type="prev">red</prop><prop type="next">blue</prop>', "red … blue"),
        ('<prop type="id">menu.and</prop>', "menu.and"),
        ('<prop type="x-Context">17, 4</prop>', "17, 4"),
        ('<prop type="x-Context">0, 0</prop><prop type="project">Pumps</prop>', ""),
    ],
)
def test_a_translation_that_is_tied_to_a_place_has_a_context_and_a_date(properties, context):
    start = f'<tu creationdate="20200101T000000Z" changedate="20240229T134500Z">{properties}'
    (pair,) = read(memory(unit(start, en="and", de="sowie")))
    assert (pair.context, pair.date) == (context, "2024-02-29T13:45:00Z")


def test_alternative_targets_are_all_read():
    assert texts(read(memory(unit(en="valve", de="Ventil", DE="Hahn")))) == [("valve", "Ventil"), ("valve", "Hahn")]


TEXT = st.lists(st.text() | st.sampled_from(["<b>", "_x001F_", "_x0041", "\r\n", "\x1f", "\ufdd0"]), max_size=3).map(
    "".join
)


@st.composite
def markups(draw):
    parts = [draw(TEXT.filter(bool))]
    for number in draw(st.lists(st.integers(0, 9), unique=True, max_size=4)):
        role = draw(st.sampled_from([Role.OPEN, Role.WORD, Role.MARK]))
        closer = [Code(number, Role.CLOSE, draw(TEXT))] if role is Role.OPEN else []
        parts = [Code(number, role, draw(TEXT)), *parts, *closer, draw(TEXT)]
    return Markup.of(parts)


PAIRS = st.builds(
    Pair,
    markups(),
    markups(),
    st.sampled_from(["en", "ja"]),
    st.sampled_from(["de", "pt-BR", "pt-PT"]),
    TEXT,
    st.sampled_from(["", "2024-02-29T13:45:00Z", "2024-02-29T13:45:00.250000+00:00"]),
    TEXT.filter(bool),
)


@given(st.lists(PAIRS, max_size=3))
def test_an_export_learns_back_equal_in_every_field(pairs):
    tmx.write(pairs, stream := BytesIO())
    assert len(ElementTree.fromstring(stream.getvalue()).findall("body/tu")) == len(pairs)
    assert read(stream.getvalue().decode(), None, None) == pairs
