import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.glossary.matching import Glossary
from senmon.glossary.terms import Status, Term
from senmon.glossary.verification import verify


def verdict(terms, source, translation, language="de"):
    return verify(Glossary(terms, "en", language).find(source), translation, language)


@pytest.mark.parametrize(
    ("language", "target", "translation", "use"),
    [
        ("de", "Dichtung", "Beide Dichtungen tauschen.", "Dichtungen"),
        ("de", "Maßstab", "DER MASSSTAB", "MASSSTAB"),
        ("de", "frisch", "Frisches Brot", "Frisches"),
        ("de", "grafischer View", "im grafischen View", "grafischen View"),
        ("de", "pausieren", "Es pausiert.", "pausiert"),
        ("de", "Dichtung", "die Gummidichtungen", "dichtungen"),
        ("de", "Speicher", "die Speicherressourcen", "Speicher"),
        ("de", "Rat", "der Bundesrat", "rat"),
        ("de", "Ventil", "das EGR-Ventil", "Ventil"),
        ("de", "Ω-Ring™", "Der Ω-Ring™ sitzt.", "Ω-Ring™"),
        ("ru", "каска", "Работа без каски запрещена.", "каски"),
        ("fr", "pompe centrifuge", "les pompes centrifuges", "pompes centrifuges"),
        ("ro", "supapă", "Închideți supapa.", "supapa"),
        ("es", "conexión", "las conexiones", "conexiones"),
        ("ja", "在庫", "在庫管理をする", "在庫"),
    ],
)
def test_a_regular_form_of_the_target_counts(language, target, translation, use):
    (found,) = verdict([Term("thing", target)], "a thing", translation, language).uses
    assert translation[slice(*found.span)] == use


@pytest.mark.parametrize(
    ("language", "target", "translation"),
    [
        ("de", "Rat", "Im Apparat raten wir zum Verrat."),
        ("de", "Rat", "Heirat, Quadrat und Ration"),
        ("de", "Ventil", "der Ventilator"),
        ("de", "Dichtung", "die Verdichtung"),
        ("de", "Speicher", "die Speicherung"),
        ("de", "Arbeit", "die Arbeiter"),
        ("de", "Lage", "das Lager der Anlage"),
        ("de", "Leitung", "in Begleitung"),
        ("de", "Reise", "die Strompreise"),
        ("de", "Stern", "mit den Ministern"),
        ("de", "Freund", "die Freundschaften"),
        ("de", "reif", "die Reifen"),
        ("de", "Maße", "die Masse"),
        ("de", "Ω-Ring™", "Der Ω-RingTM sitzt."),
        ("en", "cat", "this category"),
        ("en", "IT", "Is it on?"),
        ("ja", "京都", "東京都に住む"),
    ],
)
def test_a_lookalike_or_a_derivation_does_not_count(language, target, translation):
    assert verdict([Term("thing", target)], "a thing", translation, language).missing


def test_an_umlaut_plural_counts_only_for_a_plural_source():
    terms = [Term("hose", "Schlauch")]
    assert not verdict(terms, "two hoses", "zwei Schläuche").missing
    assert verdict(terms, "one hose", "zwei Schläuche").missing


def test_each_occurrence_needs_a_use_of_its_own_and_any_synonym_will_do():
    terms = [Term("dispatcher", "Disponent"), Term("dispatcher", "Einsatzleiter")]
    source = "A dispatcher calls a dispatcher."
    assert [use.met for use in verdict(terms, source, "Ein Disponent ruft einen Sender.").uses] == [True, False]
    both = verdict(terms, source, "Ein Disponent ruft einen Einsatzleiter.")
    assert [use.target for use in both.uses if use.met] == ["Disponent", "Einsatzleiter"]


def test_a_short_target_is_not_met_by_a_longer_one():
    terms = [Term("pump", "Pumpe"), Term("feeder", "kleine Pumpe")]
    assert [each.source for each in verdict(terms, "pump and feeder", "die kleine Pumpe").missing] == ["pump"]


def test_a_preferred_term_is_never_missing():
    result = verdict([Term("valve", "Klappe", Status.PREFERRED)], "a valve", "ein Ventil")
    assert not result.uses[0].met
    assert not result.missing


def test_a_banned_word_is_found_in_any_form_but_only_where_its_source_is():
    terms = [Term("mobile", "Handy", Status.BANNED)]
    assert [use.span for use in verdict(terms, "Charge your mobile.", "Handys laden.").banned] == [(0, 6)]
    assert not verdict(terms, "Charge your phone.", "Handys laden.").banned


@pytest.mark.parametrize(
    ("language", "required", "banned"), [("ja", "ユーザー", "ユーザ"), ("de", "aktiver Nutzer", "Nutzer")]
)
def test_a_ban_inside_a_required_term_is_ignored(language, required, banned):
    terms = [Term("user", required), Term("user", banned, Status.BANNED)]
    assert not verdict(terms, "a user", f"{required}, {required}", language).banned
    assert len(verdict(terms, "a user", f"{required}, {banned}", language).banned) == 1


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(["en", "de", "ja", "ru"]))
def test_the_exact_target_always_counts(target, language):
    assert not verdict([Term("thing", target)], "a thing", f"1 {target} 2", language).missing
