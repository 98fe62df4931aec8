import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.glossary.matching import Glossary, find_terms, form_to_show
from senmon.glossary.terms import Status, Term


def glossary(entries, source="en", target="de"):
    return Glossary([Term(*entry.split(">")) for entry in entries.split(", ")], source, target)


@pytest.mark.parametrize(
    ("language", "entries", "text", "found"),
    [
        ("en", "lessor>Geber, lessee>Nehmer", "THE LESSOR PAYS THE LESSEE.", ["LESSOR", "LESSEE"]),
        ("en", "IT>EDV, API>API", "Is it an IT fault? Its APIs fail.", ["IT", "APIs"]),
        ("en", "IT>EDV, A>A", "As ITS name says", []),
        ("en", "gasket>Dichtung, battery>Akku", "Both gaskets' batteries", ["gaskets", "batteries"]),
        ("en", "brake>B, brake pad>P, cat>K", "Check the (brake pad) in this category.", ["brake pad"]),
        ("en", "Brake Pad>P", "brake-pads, brake\u00a0pad, brake - pad", ["brake-pads", "brake\u00a0pad"]),
        ("en", "oil pump>A, pump housing seal>B", "oil pump housing seal", ["pump housing seal"]),
        ("en", "C++>C++, C>C, .NET>.NET", "Use C++, C# or .NET. NET is over.", ["C++", ".NET"]),
        ("en", "can>Dose, 26>26, id>Kennung", "I can't use 26.5 as user_id.", []),
        ("en", "window>Fenster", "Close the windows in Windows.", ["windows"]),
        ("en", "Apple>Apple", "An apple from Apple", ["Apple"]),
        ("en", "pump>Pumpe, stop>anhalten", "It pumped and stopped.", ["stopped"]),
        ("en", "brake pad>P, pad>Q", "brake \ufffcpad\ufffc", ["pad"]),
        ("de", "rote Pumpe>red pump, Lage>position", "Die roten Pumpen im Lager", ["roten Pumpen"]),
        ("ru", "защитная каска>helmet", "Без защитной каски", ["защитной каски"]),
        ("fr", "eau>water, cheval>horse", "l'eau des chevaux", ["eau", "chevaux"]),
        ("ja", "在庫>stock level, API>API", "新しいAPIで在庫を確認します。", ["API", "在庫"]),
        ("ja", "京都>Kyoto, ログ>log", "東京都に住む。ダイアログ", []),
        ("ja", "京都>Kyoto, 在庫>stock, API>API", "京都駅の在庫管理ＡＰＩ", ["京都", "在庫", "ＡＰＩ"]),
        ("pl", "pompa>pump", "Wymień pompę.", ["pompę"]),
    ],
)
def test_entries_are_found_as_words_in_any_regular_form(language, entries, text, found):
    occurrences = glossary(entries, language, "de" if language == "en" else "en").find(text)
    assert [text[occurrence.start : occurrence.end] for occurrence in occurrences] == found


def test_the_entry_that_is_written_as_in_the_text_wins():
    terms = glossary("Polish>Polnisch, polish>Politur, glass>Glas, glasses>Brille")
    found = terms.find("a Polish polish for glasses")
    assert [occurrence.targets for occurrence in found] == [("Polnisch",), ("Politur",), ("Brille",)]


def test_terms_given_with_a_text_are_also_found_inside_its_words():
    terms = [Term("load", "laden"), Term("cat", "Katze"), Term("page", "Seite"), Term("window", "Fenster")]
    found = Glossary(terms, "en", "de", insistent=True).find("Download the homepage category page in Windows")
    assert [(each.source, each.start) for each in found] == [("load", 4), ("page", 31)]


def test_rows_of_one_source_become_one_occurrence():
    rows = [Term("mobile", "Mobiltelefon"), Term("mobile", "Smartphone"), Term("mobile", "Handy", Status.BANNED)]
    rows += [Term("charge", "laden", Status.PREFERRED), Term("", "bitte")]
    found = Glossary(rows, "en", "de").find("Charge your mobile.")
    assert [(each.start, each.source, each.targets, each.required, each.banned) for each in found] == [
        (0, "charge", ("laden",), False, ()),
        (12, "mobile", ("Mobiltelefon", "Smartphone"), True, ("Handy",)),
        (None, None, ("bitte",), True, ()),
    ]


def test_the_first_glossary_wins_a_term_but_a_longer_entry_wins_the_words():
    glossaries = [glossary("valve>Ventil, brake>Bremse"), glossary("valve>Klappe, brake pad>Belag")]
    assert [each.targets for each in find_terms(glossaries, "valve and brake pad")] == [("Ventil",), ("Belag",)]


def test_a_ban_hides_no_target_but_its_own():
    bans = Glossary([Term("valve", "Klappe", Status.BANNED), Term("oil pump", "Dings", Status.BANNED)], "en", "de")
    found = find_terms([bans, glossary("valve>Klappe, valve>Ventil, pump>Pumpe")], "valve, oil pump")
    assert [(each.targets, each.banned) for each in found] == [
        (("Ventil",), ("Klappe",)),
        ((), ("Dings",)),
        (("Pumpe",), ()),
    ]


def test_a_target_is_shown_with_a_capital_at_the_start_of_a_sentence():
    text = "Fresh is fresh. Phone us."
    found = glossary("fresh>frisch, phone>iPhone").find(text)
    assert [form_to_show(each.targets[0], each, text) for each in found] == ["Frisch", "frisch", "iPhone"]


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(["en", "de", "ja", "tr"]))
def test_any_entry_is_found_in_itself(source, language):
    assert Glossary([Term(source, "x")], language, "de").find(source)


def test_a_large_glossary_does_not_slow_the_search():
    terms = Glossary((Term(f"the part{number}", "Teil") for number in range(30_000)), "en", "de")
    started = time.process_time()
    assert len(terms.find("Replace the part77 in the pump. " * 1000)) == 1000
    assert time.process_time() - started < 1
