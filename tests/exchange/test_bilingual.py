from io import BytesIO

import pytest

from senmon.documents.document import Skip
from senmon.documents.po import Catalogue
from senmon.documents.xliff import Xliff
from senmon.errors import LanguageError, UsageError
from senmon.exchange.bilingual import read_po, read_xliff
from senmon.exchange.entries import Languages
from senmon.text.markup import Markup

XLIFF_1 = (
    '<xliff version="1.2" xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff">'
    '<file source-language="en-US" target-language="de-DE"><body>{}</body></file></xliff>'
)
XLIFF_2 = '<xliff version="2.0" srcLang="en" trgLang="de"><file><unit id="u">{}</unit></file></xliff>'
PO = 'msgid ""\nmsgstr "Language: {}\\n"\n\n{}'


def plain(target, attributes=""):
    return XLIFF_1.format(f'<trans-unit id="u" {attributes}><source>Stop</source>{target}</trans-unit>')


def trados(attributes, text="Halt"):
    mark = '<mrk mtype="seg" mid="1">{}</mrk>'.format
    return plain(
        f"<seg-source>{mark('Stop')}</seg-source><target>{mark(text)}</target>"
        f'<sdl:seg-defs><sdl:seg id="1" {attributes}/></sdl:seg-defs>'
    )


def read(text, source="en", target="de"):
    reader = read_xliff if "<xliff" in text else read_po
    return list(reader(BytesIO(text.encode()), "job", Languages(source, target)))


def outcomes(text, *languages):
    entries = read(text, *languages)
    return [entry.reason if isinstance(entry, Skip) else f"{entry.source} = {entry.target}" for entry in entries]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (plain("<target>Halt</target>"), "Stop = Halt"),
        (plain('<target state="final">Stop</target>'), "Stop = Stop"),
        (plain('<target state="translated" state-qualifier="mt-suggestion">Halt</target>'), "Stop = Halt"),
        (plain("<alt-trans><target>Halt</target></alt-trans>"), "no translation"),
        (plain("<target>Stop</target>"), "the target only repeats the source"),
        (plain('<target state="needs-l10n">Halt</target>'), "an unreviewed draft"),
        (plain('<target state-qualifier="fuzzy-match">Halt</target>'), "an unreviewed draft"),
        (plain("<target>Halt</target>", 'mq:status="PartiallyEdited"'), "an unreviewed draft"),
        (
            plain("<target>Halt</target>", 'xmlns:m="http://www.memsource.com/mxlf/2.0" m:confirmed="0"'),
            "an unreviewed draft",
        ),
        (trados('conf="Draft" origin="interactive"'), "an unreviewed draft"),
        (trados('conf="RejectedTranslation"'), "an unreviewed draft"),
        (trados('conf="Translated" origin="mt"'), "Stop = Halt"),
        (
            trados('conf="Translated"', '<mrk mtype="x-sdl-deleted">Ende</mrk><mrk mtype="x-sdl-added">Halt</mrk>'),
            "Stop = Halt",
        ),
        (XLIFF_2.format("<segment><source>Stop</source><target>Halt</target></segment>"), "Stop = Halt"),
        (PO.format("de", 'msgid "Stop\\n"\nmsgstr "Halt\\n"'), "Stop = Halt"),
        (PO.format("de", '#, c-format, fuzzy\nmsgid "Stop"\nmsgstr "Halt"'), "an unreviewed draft (fuzzy)"),
        (PO.format("de", 'msgid "Stop"\nmsgstr "Stop"'), "the target only repeats the source"),
        (PO.format("de", 'msgid "Stop"\nmsgstr ""\n#~ msgid "Go"\n#~ msgstr "Los"'), "no translation"),
    ],
)
def test_only_translations_that_a_person_stands_behind_are_learnt(text, outcome):
    assert outcomes(text) == [outcome]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Xliff, plain("")),
        (Xliff, trados("", "")),
        (Xliff, XLIFF_2.format("<segment><source>Stop</source></segment>")),
        (Catalogue, PO.format("de", 'msgid "Stop"\nmsgstr ""')),
    ],
)
def test_our_own_unreviewed_output_is_not_learnt(kind, text):
    (outcome,) = outcomes(kind(text.encode(), "job").render([Markup.parse("Halt")], "de").decode())
    assert outcome.startswith("an unreviewed draft")


def test_codes_keep_their_partners():
    segment = '<source><ph id="a"/> of <ph id="b"/></source><target><ph id="b"/> hat <ph id="a"/></target>'
    (pair,) = read(XLIFF_2.format(f"<segment>{segment}</segment>"))
    assert pair.target.codes == pair.source.codes[::-1]


def test_a_message_context_ties_the_pair():
    (pair,) = read(PO.format("de_AT", 'msgctxt "door"\nmsgid "Open"\nmsgstr "Offen"'))
    assert (pair.context, pair.source_language, pair.target_language) == ("door", "en", "de-AT")


@pytest.mark.parametrize(
    ("language", "forms", "expected"),
    [
        ("pl", ["Jeden plik", "%d pliki", "%d plików"], ["One file = Jeden plik", "%d files = %d plików"]),
        ("ja", ["%d 個"], ["%d files = %d 個"]),
    ],
)
def test_plural_forms_go_with_the_source_that_they_translate(language, forms, expected):
    entry = 'msgid "One file"\nmsgid_plural "%d files"\n' + "".join(f'msgstr[{n}] "{s}"\n' for n, s in enumerate(forms))
    assert outcomes(PO.format(language, entry), "en", None) == expected


def test_a_file_is_learnt_in_either_direction_but_not_in_other_languages():
    job, catalogue = plain("<target>Halt</target>"), PO.format("de", 'msgid "Stop"\nmsgstr "Halt"')
    assert outcomes(job, None, None) == ["Stop = Halt"]
    assert outcomes(job, "de", "en") == outcomes(catalogue, "de", "en") == ["Halt = Stop"]
    with pytest.raises(LanguageError, match="from en-US into de-DE"):
        read(job, "en", "fr")
    with pytest.raises(UsageError, match="--from"):
        read(catalogue, None, None)
