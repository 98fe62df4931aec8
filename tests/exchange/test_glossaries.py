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
