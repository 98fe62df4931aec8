import json

import pytest
from tiny_models import tiny_marian

from senmon.engines.neural.catalogue import Leg, leg_for, offers, plan
from senmon.errors import LanguageError

OPUS = "Helsinki-NLP/opus-mt-"


@pytest.mark.parametrize(
    ("source", "target", "model", "token"),
    [
        ("en", "de", "google-t5/t5-base", None),
        ("en-GB", "fr-CA", "google-t5/t5-base", None),
        ("en", "ro", "google-t5/t5-base", None),
        ("en", "ja", "staka/fugumt-en-ja", None),
        ("en", "pl", f"{OPUS}en-zlw", ">>pol<<"),
        ("en", "pt", f"{OPUS}tc-big-en-pt", ">>por<<"),
        ("en", "pt-PT", f"{OPUS}tc-big-en-pt", ">>por<<"),
        ("en", "pt-BR", f"{OPUS}tc-big-en-pt", ">>pob<<"),
        ("en", "zh", f"{OPUS}en-zh", ">>cmn_Hans<<"),
        ("en", "zh-CN", f"{OPUS}en-zh", ">>cmn_Hans<<"),
        ("en", "zh-TW", f"{OPUS}en-zh", ">>cmn_Hant<<"),
        ("en", "zh-Hant", f"{OPUS}en-zh", ">>cmn_Hant<<"),
        ("zh-TW", "en-US", f"{OPUS}zh-en", None),
        ("fr", "en", f"{OPUS}fr-en", None),
    ],
)
def test_a_pair_gets_its_model_and_token(source, target, model, token):
    assert plan(source, target) == (Leg(model, source, target, token),)


def test_other_pairs_go_through_english():
    assert plan("de-AT", "pt-BR") == (
        Leg(f"{OPUS}de-en", "de-AT", "en"),
        Leg(f"{OPUS}tc-big-en-pt", "en", "pt-BR", ">>pob<<"),
    )


@pytest.mark.parametrize("pair", [("en", "ko"), ("de", "ko"), ("sw", "de"), ("de", "de-CH"), ("en", "ru-Latn")])
def test_a_pair_with_no_route_is_told_what_is_possible(pair):
    with pytest.raises(LanguageError, match=r"from ar, de, .*ko.*; into ar, de, .*--model"):
        plan(*pair)


def test_every_offer_can_be_named_and_every_default_is_planned():
    assert len(offers()) > 30
    for offer in offers():
        leg = leg_for(offer.model, offer.source, offer.target)
        assert (plan(offer.source, offer.target) == (leg,)) == offer.default


def test_a_listed_model_brings_its_token_and_refuses_other_pairs():
    assert leg_for(f"{OPUS}en-ROMANCE", "en", "pt-BR").token == ">>pt_BR<<"
    with pytest.raises(LanguageError, match="translates en to de, not de to en"):
        leg_for(f"{OPUS}en-de", "de", "en")


def test_a_folder_is_held_to_the_languages_that_it_declares(tmp_path):
    model = str(tiny_marian(tmp_path, languages=("eng", "de")))
    assert leg_for(model, "en-US", "de-CH") == Leg(model, "en-US", "de-CH")
    for pair in ("fr", "de"), ("en", "fr"):
        with pytest.raises(LanguageError, match="translates en to de, not"):
            leg_for(model, *pair)


@pytest.mark.parametrize("family", ["ROMANCE", "zlw", "mul", "tc-big-en", None])
def test_a_family_of_languages_is_not_mistaken_for_one(tmp_path, family):
    model = str(tiny_marian(tmp_path, languages=(family, "en")))
    assert leg_for(model, "pl", "en") == Leg(model, "pl", "en")


def test_list_shows_both_legs_of_a_pivot(senmon):
    lines = senmon("models", "list", "--from", "JA", "--to", "pt_br", "--json").stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert [(row["source"], row["target"], row["licence"]) for row in rows if row["default"]] == [
        ("ja", "en", "CC-BY-SA-4.0"),
        ("en", "pt-BR", "CC-BY-4.0"),
    ]


def test_list_filters_by_one_language(senmon):
    header, row = senmon("models", "list", "--from", "ko").stdout.splitlines()
    assert header.split()[:4] == ["From", "To", "Model", "Licence"]
    assert row.split()[:4] == ["ko", "en", f"{OPUS}ko-en", "Apache-2.0"]
    assert "No listed model translates into ko" in senmon("models", "list", "--to", "ko", status=1).stderr
