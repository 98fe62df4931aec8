import pytest

from senmon.errors import InputError
from senmon.exchange.reading import read_terms


@pytest.fixture
def read(tmp_path):
    def read(text, name="terms.tsv", target="de", skipped=None):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return [(term.source, term.target, term.status) for term in read_terms(tmp_path / name, "en", target, skipped)]

    return read


def test_a_status_column_marks_banned_preferred_and_untranslated_terms(read):
    skipped = []
    text = (
        "Status;German;English\n;Ventil;valve\nForbidden;Handy;mobile\nPREFERRED;Pumpe;pump\n"
        "do-not-translate;;AquaMax\nbanned;billig;\n;Lager;\nmaybe;Rohr;pipe\n"
    )
    assert read(text, "terms.csv", skipped=skipped) == [
        ("valve", "Ventil", "required"),
        ("mobile", "Handy", "banned"),
        ("pump", "Pumpe", "preferred"),
        ("AquaMax", "AquaMax", "required"),
        ("", "billig", "banned"),
    ]
    assert [skip.place for skip in skipped] == ["line 7", "line 8"]


def test_columns_may_flag_a_row_or_list_words(read):
    text = "en\tde\tsynonyms\tforbidden\tDNT\n"
    text += "mobile\tMobiltelefon\tSmartphone\tHandy\tno\ncar\tKarre\t\tx\nAPI\t\t\t\tyes\n"
    assert read(text) == [
        ("mobile", "Mobiltelefon", "required"),
        ("mobile", "Smartphone", "required"),
        ("mobile", "Handy", "banned"),
        ("car", "Karre", "banned"),
        ("API", "API", "required"),
    ]


def test_a_cell_may_list_synonyms_unless_the_mark_is_part_of_the_term(read):
    terms = read("valve\tVentil; Absperrorgan\nTL;DR\tTL;DR\nmobile\tHandy\tbanned\n")
    assert [term[1] for term in terms] == ["Ventil", "Absperrorgan", "TL;DR", "Handy"]
    assert terms[-1][2] == "banned"
    assert [term[1] for term in read("oil\tÖl (kalt; rein)\nR and D\tF&amp;E\n")] == ["Öl (kalt; rein)", "F&amp;E"]


def test_an_omegat_glossary_has_comments_repeated_sources_and_bans_in_its_notes(read):
    text = (
        "# Glossary in tab-separated format -*- coding: utf-8 -*-\n#old\t古い\n"
        "validate\t確定\tfor a segment\nvalidate\t検証\n"
        "user\tユーザー\t×ユーザ、利用者（old）\nsize\t寸法\twidth × height\n"
    )
    assert read(text, "glossary.txt", "ja") == [
        ("validate", "確定", "required"),
        ("validate", "検証", "required"),
        ("user", "ユーザー", "required"),
        ("user", "ユーザ", "banned"),
        ("user", "利用者", "banned"),
        ("size", "寸法", "required"),
    ]


def test_rows_may_name_their_own_languages(read):
    text = "source,target,source language,target language\nvalve,Ventil,en,de\nvalve,vanne,en,fr\nRohr,pipe,German,EN\n"
    assert read(text, "terms.csv") == [("valve", "Ventil", "required"), ("pipe", "Rohr", "required")]


def test_a_glossary_with_nothing_to_use_is_an_error(read):
    with pytest.raises(InputError, match="no terms from en to de"):
        read("en\tde\n")


@pytest.mark.parametrize(
    "text",
    [
        "source\ttarget\ttype\nmobile\tHandy\tforbidden\n",
        "source\ttarget\tnote\nmobile\tHandy\tbanned\n",
        "source\ttarget\nmobile\tHandy\tbanned\n",
        "mobile\tHandy\tapproved\tdeprecated\n",
        "source,target\nmobile,Handy,banned\n",
    ],
)
def test_a_ban_is_never_learnt_as_a_required_term_wherever_it_stands(read, text):
    assert read(text, "terms.csv") == [("mobile", "Handy", "banned")]


def test_a_word_in_a_third_language_is_no_status(read):
    assert read("en\tde\tfr\nobsolete\tveraltet\tobsolete\n") == [("obsolete", "veraltet", "required")]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("CO2\tKohlendioxid\tgas\nH2\tWasserstoff\tgas\n", ("CO2", "Kohlendioxid", "required")),
        ("M8\tM8\tscrew\nM10\tM10\tscrew\n", ("M8", "M8", "required")),
        ("X200\t\tdnt\nX300\t\tdnt\n", ("X200", "X200", "required")),
        ("\tbillig\tbanned\n", ("", "billig", "banned")),
        ("t1\tvalve\tVentil\nt2\tpump\tPumpe\n", ("valve", "Ventil", "required")),
        ("\tvalve\tVentil\n", ("valve", "Ventil", "required")),
    ],
)
def test_terms_that_end_in_digits_are_not_taken_for_row_numbers(read, text, first):
    assert read(text)[0] == first


@pytest.mark.parametrize("header", ["sourceTerm,targetTerm", "en-term,de-term", "Source language,Target language"])
def test_a_header_is_not_learnt_as_a_term(read, header):
    assert read(f"{header}\nvalve,Ventil\n", "terms.csv") == [("valve", "Ventil", "required")]


def test_a_comma_in_a_number_and_a_semicolon_between_synonyms_separate_no_cells(read):
    assert read("1.5 bar;1,5 bar\n", "terms.csv") == [("1.5 bar", "1,5 bar", "required")]
    assert [target for _, target, _ in read("valve,Ventil;Hahn\n", "terms.csv")] == ["Ventil", "Hahn"]


def test_a_comment_does_not_hide_that_every_cell_is_quoted(read):
    assert read('# Pumps, 2020\n"valve"\t"Ventil"\n', "terms.txt") == [("valve", "Ventil", "required")]


def test_separate_accents_are_joined_but_variant_kanji_stay(read):
    assert read("size\tGro\u0308ße \ufa19\n") == [("size", "Größe \ufa19", "required")]
