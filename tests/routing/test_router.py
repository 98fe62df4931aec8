from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.routing.explanation import explain
from senmon.routing.router import Lesson, Router, Turn

PUMPS = [
    "Open the inlet valve slowly.",
    "The pump must not run dry.",
    "Check the shaft seal for leaks.",
    "Replace the impeller every year.",
    "Tighten the flange bolts to 20 Nm.",
]
FINANCE = [
    "The bond pays a coupon twice a year.",
    "The loan matures in ten years.",
    "Investors sold their shares after the dividend.",
    "The yield on government bonds rose.",
    "The fund reports its interest income.",
]
CHEMISTRY = [
    "A covalent bond joins two atoms.",
    "The molecule holds one carbon atom.",
    "Heat breaks the weak hydrogen bond.",
    "The acid reacts with the solvent.",
    "Each electron occupies an orbital.",
]
MEDICAL = [
    "Take one tablet daily with water.",
    "The dose may be reduced in patients with kidney disease.",
    "Tell your doctor about any side effects.",
    "Patients reported nausea and headache.",
    "Do not take a double dose of the tablets.",
]
NEWS = [
    "The president arrived in Paris on Monday for talks with the opposition.",
    "Her team won the match in the last minute.",
    "What a lovely day it is!",
]


@pytest.fixture(scope="module")
def router():
    domains = {"pumps": PUMPS, "finance": FINANCE, "chemistry": CHEMISTRY, "medical": MEDICAL}
    return Router.train({name: Lesson(sentences) for name, sentences in domains.items()}, "en")


def domains_of(routes):
    return [route.domain for route in routes]


def test_a_word_that_has_no_stem_is_routed_by():
    router = Router.train({"same": Lesson(["Το ίδιο φάρμακο έως αύριο."]), "pumps": Lesson(["Η αντλία."])}, "el")
    assert next(iter(router.route([Turn("Το ίδιο φάρμακο.")])[0].scores)) == "same"


def test_a_word_of_two_domains_is_settled_by_the_words_around_it(router):
    texts = ["The bond matures in May.", "The bond between the atoms is weak.", "Hello."]
    assert domains_of(router.route(texts)) == ["finance", "chemistry", None]


def test_five_sentences_are_enough_to_route_a_new_one(router):
    (route,) = router.route(["Close the valve before you start the pump."])
    assert route.domain == "pumps"
    assert route.confidence > 0.7


@pytest.mark.parametrize("text", [*NEWS, "", "  ", "4711", "…", "📦", "\ud800", "東京は晴れです。"])
def test_text_outside_every_domain_gets_none_but_is_still_scored(router, text):
    (route,) = router.route([text])
    assert route.domain is None
    assert set(route.scores) == {"pumps", "finance", "chemistry", "medical"}


def test_a_lone_domain_does_not_take_everything():
    router = Router.train({"pumps": Lesson(PUMPS)}, "en")
    assert domains_of(router.route(["The valve leaks.", "Hello.", *NEWS])) == ["pumps", None, None, None, None]


def test_no_domains_means_no_choice():
    router = Router.train({}, "en")
    routes = router.route([Turn("Open the valve.", ["Hello."], {"venue": "plant"})]) + router.route_document(
        ["Open the valve.", ""]
    )
    assert [(route.domain, route.scores) for route in routes] == [(None, {})] * 3


def test_a_glossary_alone_is_evidence():
    lessons = {"sailing": Lesson(terms=["mainsail", "keel"]), "bees": Lesson(terms=["hive", "queen bee"])}
    router = Router.train({**lessons, "pumps": Lesson(PUMPS), "finance": Lesson(FINANCE)}, "en")
    texts = ["Check the keel every year.", "Both hives are empty.", "Check the valve every year.", "Hello."]
    assert domains_of(router.route(texts)) == ["sailing", "bees", "pumps", None]


def test_a_large_domain_does_not_swallow_a_small_one():
    verbs = ["open", "close", "start", "check", "replace", "save", "delete", "select", "rename", "copy"]
    nouns = ["file", "folder", "window", "menu", "dialog", "toolbar", "spreadsheet", "chart", "macro", "template"]
    software = [
        f"{first} the {one} before you {second} the {other}."
        for first in verbs
        for one in nouns
        for second in verbs
        for other in nouns[:3]
    ]
    router = Router.train({"software": Lesson(software), "pumps": Lesson(PUMPS)}, "en")
    texts = ["Close the valve before you start the pump.", "Now close the dialog."]
    assert domains_of(router.route(texts)) == ["pumps", "software"]


def test_japanese_needs_no_analyser():
    clinic = ["頭痛がひどいので診察をお願いします。", "この薬は食後に服用してください。", "発熱と咳の症状があります。"]
    hotel = ["禁煙のツインルームを予約したいです。", "チェックアウトは何時ですか。", "宿泊料金に朝食は含まれますか。"]
    router = Router.train({"clinic": Lesson(clinic), "hotel": Lesson(hotel)}, "ja")
    texts = [
        "昨日から頭痛と発熱が続いています。",
        "朝食付きで宿泊できますか。",
        "ﾁｪｯｸｱｳﾄをお願いします。",
        "こんにちは。",
    ]
    assert domains_of(router.route(texts)) == ["clinic", "hotel", "hotel", None]


def test_a_language_without_word_frequencies_is_routed_too():
    health = ["Mgonjwa anahitaji dawa hospitalini.", "Daktari amempa mgonjwa sindano."]
    farming = ["Mkulima anapanda mahindi shambani.", "Mbolea huongeza mavuno ya mahindi."]
    router = Router.train({"health": Lesson(health), "farming": Lesson(farming)}, "sw")
    texts = ["Daktari yuko na mgonjwa.", "Mavuno ya mahindi ni mazuri.", "Habari ya asubuhi."]
    assert domains_of(router.route(texts)) == ["health", "farming", None]


def test_earlier_turns_settle_an_unclear_text_but_not_a_clear_one(router):
    texts = ["Yes, please.", "The bond is new.", "The bond is new.", "The valve of the pump leaks."]
    contexts = [MEDICAL[:2], FINANCE[2:3], CHEMISTRY[3:], MEDICAL]
    assert domains_of(router.route(list(map(Turn, texts, contexts)))) == ["medical", "finance", "chemistry", "pumps"]


def test_the_latest_turns_count_most(router):
    assert router.route([Turn("Yes, please.", MEDICAL + FINANCE[:3])])[0].domain == "finance"


def test_an_unsure_segment_follows_the_document_and_a_sure_one_does_not(router):
    document = ["Note", *MEDICAL[:2], "See above.", MEDICAL[2], "Replace the impeller of the pump.", *MEDICAL[3:]]
    assert domains_of(router.route_document(document)) == ["medical"] * 5 + ["pumps"] + ["medical"] * 2
    assert router.route(["See above."])[0].domain is None


def test_one_stray_segment_does_not_claim_a_document(router):
    document = [*NEWS, PUMPS[1], *NEWS]
    assert domains_of(router.route_document(document)) == [None] * 3 + ["pumps"] + [None] * 3


def test_training_twice_gives_the_same_router():
    first = Router.train({"pumps": Lesson(PUMPS), "finance": Lesson(FINANCE)}, "en")
    second = Router.train({"finance": Lesson(FINANCE), "pumps": Lesson(PUMPS)}, "en")
    assert first.route(MEDICAL + PUMPS) == second.route(MEDICAL + PUMPS)


@given(st.lists(st.text() | st.sampled_from(PUMPS + FINANCE), max_size=5))
def test_a_route_is_a_distribution_that_does_not_depend_on_the_batch(router, texts):
    routes = router.route(texts)
    assert routes == [router.route([text])[0] for text in texts]
    for route in routes + router.route_document(texts) + router.route([Turn(text, texts) for text in texts]):
        assert sum(route.scores.values()) == pytest.approx(1)
        assert 0 <= route.confidence <= max(route.scores.values()) + 1e-9
        assert route.domain in (None, max(route.scores, key=route.scores.get))


def test_a_change_of_subject_is_followed_at_once_and_then_kept(router):
    talk = [*MEDICAL[:4], "The valve of the pump leaks.", "Yes, please."]
    assert domains_of(router.route([Turn(talk[4], talk[:4]), Turn(talk[5], talk[1:5])])) == ["pumps", "pumps"]


def test_context_draws_in_neither_a_long_text_on_another_subject_nor_small_talk(router):
    turns = [Turn(" ".join(NEWS), MEDICAL), Turn("Yes.", ["Hello.", "Thanks.", "Good morning."])]
    assert domains_of(router.route(turns)) == [None, None]


def test_records_teach_which_domain_follows_which():
    def after_finance(records):
        lessons = {"finance": Lesson(FINANCE), "pumps": Lesson(PUMPS), "chemistry": Lesson(CHEMISTRY, records=records)}
        return Router.train(lessons, "en").route([Turn("Yes, please.", FINANCE[:2])])[0].scores

    assert after_finance([])["finance"] > 0.5
    assert after_finance([Turn(CHEMISTRY[0], FINANCE[2:4])] * 200)["chemistry"] > 0.5


def test_a_neighbouring_subject_in_the_same_style_gets_none():
    openings = ["I would like to", "Could you please", "Can you help me to", "We need to", "Is it possible to"]
    actions = ["book", "find", "cancel", "recommend", "confirm", "change"]
    things = ["a hotel", "a double room", "a suite", "an inn", "a hostel", "a twin room", "a motel", "a guest house"]
    times = ["for tonight", "for Friday", "near the station", "for two nights", "in Kyoto"]
    hotel = [" ".join(words) for words in product(openings, actions, things, times)]
    router = Router.train({"hotel": Lesson(hotel)}, "en")
    texts = ["Could you book a room in Nagoya?", "Could you tell me what the weather and the temperature will be?"]
    assert domains_of(router.route(texts)) == ["hotel", None]


def test_an_explanation_has_the_words_that_decided_and_the_part_of_the_context(router):
    words = explain(router, Turn("The bond between the atoms is weak.")).words
    assert list(words)[:2] in (["atoms", "weak"], ["weak", "atoms"])
    assert explain(router, Turn("Yes.", MEDICAL)).context > 1
