from io import BytesIO
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.documents.document import Skip
from senmon.errors import InputError
from senmon.exchange import tbx
from senmon.exchange.entries import GlossaryRow, Languages
from senmon.glossary.terms import Status, Term

STATUS = '<termNote type="administrativeStatus">{1}</termNote>'
V2008 = '<martif type="TBX" xml:lang="en"><text><body>{}</body></text></martif>', "termEntry", "langSet"
V3 = (
    '<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="urn:min"><text><body>{}</body></text></tbx>',
    "conceptEntry",
    "langSec",
)
DIALECTS = {
    "tig": (*V2008, f"<tig><term>{{0}}</term>{STATUS}</tig>"),
    "ntig": (*V2008, f"<ntig><termGrp><term>{{0}}</term><termNoteGrp>{STATUS}</termNoteGrp></termGrp></ntig>"),
    "dca": (*V3, f"<termSec><term>{{0}}</term>{STATUS}</termSec>"),
    "dct": (*V3, "<termSec><term>{0}</term><min:administrativeStatus>{1}</min:administrativeStatus></termSec>"),
    "multiterm": (
        "<mtf>{}</mtf>",
        "conceptGrp",
        "languageGrp",
        '<termGrp><term>{0}</term><descripGrp><descrip type="Status">{1}</descrip></descripGrp></termGrp>',
    ),
}


def termbase(dialect="tig", fields="", **languages):
    root, entry, section, term = DIALECTS[dialect]
    start = '<languageGrp><language lang="{}"/>' if dialect == "multiterm" else f'<{section} xml:lang="{{}}">'
    sections = "".join(
        start.format(language) + "".join(term.format(*each) for each in terms.items()) + f"</{section}>"
        for language, terms in languages.items()
    )
    return root.format(f"<{entry}>{fields}{sections}</{entry}>")


def read(text, source="en", target="de"):
    return list(tbx.read(BytesIO(text.encode()), "pumps.tbx", Languages(source, target)))


def terms(text, *languages):
    return [(row.term.source, row.term.target, row.term.status) for row in read(text, *languages)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_synonyms_count_with_the_preferred_one_first_and_deprecated_terms_are_banned(dialect):
    german = {"Handy": "deprecatedTerm-admn-sts", "Telefon": "admittedTerm-admn-sts", "Mobil\n  telefon": "preferred"}
    text = termbase(dialect, DE=german, fr={"portable": ""}, en={"cell": "supersededTerm-admn-sts", "mobile": ""})
    assert terms(text) == [
        (source, target, status)
        for source in ("mobile", "cell")
        for target, status in (("Mobil telefon", "required"), ("Telefon", "required"), ("Handy", "banned"))
    ]


@pytest.mark.parametrize(
    ("label", "status"),
    [
        ("Forbidden", "banned"),
        ("notRecommended", "banned"),
        ("Verboten", "banned"),
        ("Proposed", "preferred"),
        ("Approved", "required"),
    ],
)
def test_a_status_counts_as_people_write_it(label, status):
    assert terms(termbase("multiterm", en={"valve": ""}, de={"Hahn": label})) == [("valve", "Hahn", status)]


@pytest.mark.parametrize(
    "text",
    [
        termbase(en={"AquaMax": "Do not translate"}, de={"Pumpe": "forbidden"}),
        termbase(fields='<descrip type="translatable">no</descrip>', en={"AquaMax": ""}, de={"Pumpe": "forbidden"}),
    ],
)
def test_an_untranslatable_term_is_its_own_target(text):
    assert terms(text) == [("AquaMax", "AquaMax", "required"), ("AquaMax", "Pumpe", "banned")]


def test_advice_on_usage_is_not_a_status():
    text = termbase("multiterm", en={"valve": "Keep in lower case"}, de={"Ventil": "", "Hahn": "Avoid"})
    assert terms(text.replace("Status", "Usage")) == [("valve", "Ventil", "required"), ("valve", "Hahn", "banned")]


def test_languages_and_notes_come_from_the_file():
    text = termbase(fields='<descrip type="definition">Stops\n a flow</descrip>', de={"Ventil": ""}, en={"valve": ""})
    assert read(text, None, None) == [GlossaryRow(Term("valve", "Ventil", note="Stops a flow"), "en", "de")]


def test_multiterm_languages_may_have_only_names():
    text = termbase("multiterm", English={"valve": ""}, German={"Ventil": ""}).replace(" lang=", " type=")
    assert terms(text) == [("valve", "Ventil", "required")]


def test_half_an_entry_is_skipped_unless_it_lists_words_to_avoid():
    assert read(termbase(en={"valve": ""}, de={})) == [Skip("entry 1, line 1", "no term in de")]
    assert terms(termbase(de={"Handy": "forbidden"})) == [("", "Handy", "banned")]


def test_an_entry_in_the_source_language_alone_may_be_untranslatable():
    assert terms(termbase(en={"AquaMax": "DNT"})) == [("AquaMax", "AquaMax", "required")]


def test_other_xml_is_refused():
    with pytest.raises(InputError, match="neither TBX nor MultiTerm"):
        read("<tmx/>")


TEXT = st.text() | st.sampled_from(["valve", " a  b\r\n", "_x001F_"])
ROWS = st.builds(
    GlossaryRow,
    st.builds(Term, TEXT, TEXT.filter(bool), st.sampled_from(Status), TEXT, st.sampled_from(["", "a & b.csv"])),
    st.sampled_from(["en", "ja"]),
    st.sampled_from(["de", "pt-BR"]),
)


@given(st.lists(ROWS, max_size=6))
def test_an_export_learns_back_equal_in_every_field(rows):
    tbx.write(rows, stream := BytesIO())
    assert ElementTree.fromstring(stream.getvalue()).tag == "martif"
    assert read(stream.getvalue().decode(), None, None) == rows
