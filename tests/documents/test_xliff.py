from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.documents.xliff import Xliff
from senmon.errors import InputError
from senmon.text.markup import Markup, Role


def xliff1(body, languages='source-language="en-US"'):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" '
        'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff" xmlns:acme="urn:acme" version="1.2">'
        f'<file original="manual" datatype="html" {languages}><body>{body}</body></file></xliff>\n'
    )


def xliff2(body):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" xmlns:acme="urn:acme" version="2.1" srcLang="en">'
        f'<file id="f">{body}</file></xliff>'
    )


def opened(text):
    return Xliff(text.encode(), "job.xlf")


def shouted(document):
    translations = [
        Markup.of(part.upper() if isinstance(part, str) else part for part in segment.source.parts)
        for segment in document.segments
    ]
    return document.render(translations, "de").decode()


def updated(text, earlier):
    document = opened(text)
    document.adopt(opened(earlier))
    return [segment.source.plain for segment in document.segments], shouted(document)


def marks(*texts):
    return " ".join(f'<mrk mtype="seg" mid="{mid}">{text}</mrk>' for mid, text in enumerate(texts, 1))


SETTLED_1 = """
<group translate="no"><trans-unit id="brand"><source>Acme</source></trans-unit></group>
<trans-unit id="final"><source>Stop</source><target state="final">Stop</target></trans-unit>
<trans-unit id="approved" approved="yes"><source>Start</source><target>Start</target></trans-unit>
<trans-unit id="human"><source>Open</source><target>Öffnen</target></trans-unit>
<trans-unit id="draft"><source>Shut</source><target state="needs-review-translation">Zu</target></trans-unit>
<trans-unit id="locked" mq:locked="locked"><source>Wait</source></trans-unit>"""
NEW_1 = """
<trans-unit id="new" acme:owner="pumps">
  <source>Press <g id="1" ctype="bold">red</g> <x id="2"/></source>
  <note>A button</note>
</trans-unit>"""
SETTLED_2 = """
<group id="g" translate="no"><unit id="brand"><segment><source>Acme</source></segment></unit></group>
<unit id="final"><segment state="final"><source>Stop</source><target>Stop</target></segment></unit>"""
NEW_2 = """
<unit id="new" acme:owner="pumps"><originalData><data id="d">%s</data></originalData>
<segment id="s"><source>Press <pc id="1">red</pc> <ph id="2" dataRef="d"/></source></segment>
<ignorable><source> </source></ignorable><segment id="t"><source>Go.</source></segment></unit>"""
TRADOS = f"""<trans-unit id="u"><source>One. Two. Three.</source>
<seg-source>{marks("One.", "Two.", "Three.")}</seg-source><target>{marks("", "", "Drei.")}</target>
<sdl:seg-defs><sdl:seg id="1" percent="70"/><sdl:seg id="2" locked="true"/><sdl:seg id="3" conf="Translated"/>
</sdl:seg-defs></trans-unit>"""
SEGMENTED = (
    f'<trans-unit id="u"><source>One. Two.</source><seg-source>{marks("One.", "Two.")}</seg-source>{{}}</trans-unit>'
)


def test_only_the_new_unit_of_xliff_1_changes_and_it_is_marked_for_review():
    target = (
        '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
        'PRESS <g id="1" ctype="bold">RED</g> <x id="2"/></target>\n  <note>'
    )
    expected = xliff1(SETTLED_1 + NEW_1.replace("<note>", target), 'source-language="en-US" target-language="de"')
    assert shouted(opened(xliff1(SETTLED_1 + NEW_1))) == expected


def test_only_the_new_unit_of_xliff_2_changes_and_it_is_marked_for_review():
    document = opened(xliff2(SETTLED_2 + NEW_2))
    assert [str(segment.source) for segment in document.segments] == ['Press <g id="1">red</g> %s', "Go."]
    output = shouted(document)
    assert SETTLED_2 in output
    assert '<unit id="new" acme:owner="pumps">' in output
    assert '<segment id="s" state="initial" subState="senmon:needs-review">' in output
    assert '</source><target>PRESS <pc id="1">RED</pc> <ph id="2" dataRef="d"/></target></segment>' in output
    assert opened(output).languages == ("en", "de")


def test_trados_segments_are_filled_as_drafts_and_locked_ones_stay():
    output = shouted(opened(xliff1(TRADOS)))
    assert '<target><mrk mtype="seg" mid="1">ONE.</mrk> <mrk mtype="seg" mid="2"/> <mrk' in output
    assert '<sdl:seg id="1" conf="Draft" origin="mt" origin-system="senmon"/><sdl:seg id="2" locked="true"/>' in output
    assert '<sdl:seg id="3" conf="Translated"/>' in output
    assert "Drei." in output


@pytest.mark.parametrize(
    "target", ["", "<target/>", "<target>One. Two.</target>", f"<target>{marks('One.', 'Two.')}</target>"]
)
def test_a_missing_empty_or_copied_target_is_translated_in_its_segments(target):
    assert f">{marks('ONE.', 'TWO.')}</target>" in shouted(opened(xliff1(SEGMENTED.format(target))))


def test_a_segment_that_the_target_lacks_is_added():
    output = shouted(opened(xliff1(SEGMENTED.format(f"<target>{marks('Eins.')}</target>"))))
    assert f">{marks('Eins.', 'TWO.')}</target>" in output


def test_an_unsegmented_human_target_stays():
    assert not opened(xliff1(SEGMENTED.format("<target>Eins und zwei.</target>"))).segments


def test_an_outdated_target_is_replaced_and_kept_as_the_previous_version():
    unit = '<trans-unit id="u"><source>Go</source><target state="needs-translation">Halt</target></trans-unit>'
    assert (
        '>GO</target><alt-trans alttranstype="previous-version"><target state="needs-translation">Halt</target>'
        in shouted(opened(xliff1(unit)))
    )


@pytest.mark.parametrize(
    ("source", "text", "roles"),
    [
        ('<bpt id="1">&lt;b&gt;</bpt>a<ept id="1">&lt;/b&gt;</ept>', "a", "open close"),
        ('<bx id="1" rid="r"/>a<ex id="2" rid="r"/>', "a", "open close"),
        ('<bx id="1"/><bx id="2"/>a<ex id="1"/><ex id="2"/>', "a", "open mark close mark"),
        ('<g id="1"><bx id="2"/>a</g><ex id="2"/>', "a", "open mark close mark"),
        ('<ph id="1">&lt;i&gt;</ph>a<ph id="2">&lt;/i&gt;</ph><x id="3" ctype="lb"/>', "a", "open close mark"),
        ('Run <mrk mtype="protected">make all</mrk>', "Run ", "word"),
        ('Run <sm id="m" translate="no"/>make all<em startRef="m"/>', "Run ", "open word close"),
        ("<![CDATA[<a href='x'>a</a> < b]]>", "a < b", "open close"),
    ],
)
def test_inline_codes_are_set_apart_and_paired_where_they_nest(source, text, roles):
    (segment,) = opened(xliff1(f'<trans-unit id="u"><source>{source}</source></trans-unit>')).segments
    assert segment.source.plain == text
    assert [code.role for code in segment.source.codes] == list(map(Role, roles.split()))


def test_codes_go_where_the_translation_puts_them():
    document = opened(xliff1(NEW_1))
    opener, closer, placeholder = document.segments[0].source.codes
    output = document.render([Markup.of([opener, placeholder, " <rot>", closer, " & los"])], "de").decode()
    assert '><g id="1" ctype="bold"><x id="2"/> &lt;rot&gt;</g> &amp; los</target>' in output


def test_what_stays_in_another_language_is_listed():
    units = (
        '<trans-unit id="a"><source>Yes</source><target>Oui</target></trans-unit>'
        '<trans-unit id="b"><source>See <ph id="1">alt="<sub>a pump</sub>"</ph></source></trans-unit>'
    )
    document = opened(xliff1(units, 'source-language="en" target-language="fr"'))
    shouted(document)
    assert sorted(skip.place for skip in document.skipped) == ["unit a", "unit b"]


@pytest.mark.parametrize(
    ("text", "message"), [("<html/>", "is not XLIFF"), (xliff1('\n<trans-unit id="u"/>'), r"job\.xlf:3: .*no <source>")]
)
def test_a_file_that_is_not_a_job_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        opened(text)


@pytest.mark.parametrize(
    "job", [xliff1(SETTLED_1 + NEW_1), xliff1(TRADOS), xliff1(SEGMENTED.format("")), xliff2(SETTLED_2 + NEW_2)]
)
def test_updating_a_current_output_changes_no_byte(job):
    output = shouted(opened(job))
    assert updated(job, output) == ([], output)


@pytest.mark.parametrize(
    ("job", "edits"),
    [
        (
            xliff1(NEW_1),
            {
                "PRESS": "Drücke",
                '"needs-review-translation" state-qualifier="mt-suggestion"': '"final"',
                'owner="pumps"': 'owner="pumps" approved="yes"',
                "</note>": '</note>\n  <note from="reviewer">Checked</note>',
            },
        ),
        (
            xliff2(NEW_2),
            {
                "GO.": "Los.",
                '"initial" subState="senmon:needs-review"': '"final"',
                "<originalData>": "<notes><note>Checked</note></notes><originalData>",
            },
        ),
        (
            xliff1(TRADOS),
            {
                "ONE.": '<mrk mtype="x-sdl-comment" sdl:cid="c">Eins.</mrk>',
                '"Draft"': '"ApprovedSignOff"',
                "<file ": '<sdl:doc-info><sdl:cmt-defs><sdl:cmt-def id="c"/></sdl:cmt-defs></sdl:doc-info><file ',
            },
        ),
        (
            xliff1('<trans-unit id="u"><source>One. Two.</source></trans-unit>'),
            {
                "ONE. TWO.": marks("Eins.", "Zwei."),
                "<target ": f"<seg-source>{marks('One.', 'Two.')}</seg-source><target ",
            },
        ),
    ],
)
def test_a_review_survives_an_update(job, edits):
    reviewed = shouted(opened(job))
    for old, new in edits.items():
        assert old in reviewed
        reviewed = reviewed.replace(old, new)
    assert updated(job, reviewed) == ([], reviewed)


def test_an_update_translates_only_the_changed_sentence_and_withdraws_the_approval():
    job = xliff1(SEGMENTED.format(""))
    reviewed = shouted(opened(job)).replace("ONE.", "Eins.").replace("needs-review-translation", "final")
    pending, output = updated(job.replace("Two.", "Three."), reviewed)
    assert pending == ["Three."]
    assert marks("Eins.", "THREE.") in output
    assert "final" not in output


def test_a_human_translation_in_the_input_replaces_an_earlier_draft():
    job = xliff1('<trans-unit id="u"><source>Go</source></trans-unit>')
    _, output = updated(job.replace("</source>", "</source><target>Los</target>"), shouted(opened(job)))
    assert "<target>Los</target>" in output


def contents(wrapper, codes):
    text = st.text("ab <>&/\n\té𠮷", min_size=1).map(escape)
    return st.recursive(
        text | st.sampled_from(codes),
        lambda inner: (
            st.lists(inner, max_size=4).map("".join) | inner.map(f'<{wrapper} id="w">{{}}</{wrapper}>'.format)
        ),
        max_leaves=10,
    ).map("word {}".format)


def shape(element):
    return element.text, [(child.tag, child.attrib, shape(child), child.tail) for child in element]


@given(
    contents(
        "g", ['<x id="1"/>', '<bx id="2"/>', '<ex id="2"/>', '<ph id="3">&lt;b&gt;</ph>', '<it id="4" pos="open"/>']
    )
    .map('<trans-unit id="u"><source>{}</source></trans-unit>'.format)
    .map(xliff1)
    | contents("pc", ['<ph id="1"/>', '<sc id="2"/>', '<ec startRef="2"/>', '<cp hex="0001"/>', '<mrk id="m">c</mrk>'])
    .map('<unit id="u"><segment><source>{}</source></segment></unit>'.format)
    .map(xliff2)
)
def test_a_translation_that_equals_its_source_comes_back_the_same(job):
    document = opened(job)
    root = ElementTree.fromstring(document.render([segment.source for segment in document.segments], "de"))
    original = shape(ElementTree.fromstring(job).find(".//{*}source"))
    assert shape(root.find(".//{*}target")) == shape(root.find(".//{*}source")) == original
