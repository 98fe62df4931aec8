from senmon.memory.exact import best_match, exact_key, parse_pair, with_codes_of
from senmon.memory.pairs import Match, Pair
from senmon.text.markup import Code, Markup, Role


def pair(source, target, context=""):
    return Pair(*parse_pair(source, target), "en", "de", context)


def test_outer_whitespace_and_composition_do_not_count_but_case_and_tags_do():
    key = exact_key(Markup.parse("Café <b>open</b>"))
    assert exact_key(Markup.parse(" Cafe\u0301 <i>open</i>\n")) == key
    for other in "café <b>open</b>", "Café open", "<b>Café</b> open":
        assert exact_key(Markup.parse(other)) != key


def test_the_translation_gets_the_jobs_own_tags_and_margins_even_where_it_moves_them():
    stored = pair("<b>Close</b> the <i>valve</i>", "Das <i>Ventil</i> <b>schließen</b> ")
    job = Markup.parse(' <a href="x">Close</a> the <em>valve</em>\n')
    assert str(with_codes_of(job, stored)) == ' Das <em>Ventil</em> <a href="x">schließen</a>\n'


def test_placeholders_that_differ_do_not_match():
    def segment(word, raw):
        return Markup.of([word, Code(1, Role.WORD, raw)])

    stored = Pair(segment("Delete ", "%s"), segment("Lösche ", "%s"), "en", "de")
    assert str(with_codes_of(segment("Delete ", "%s"), stored)) == "Lösche %s"
    assert with_codes_of(segment("Delete ", "{name}"), stored) is None


def test_a_translation_with_other_tags_serves_only_the_same_plain_string():
    candidates = [Match(pair("Use <none>", "Nimm <keine>"), 100, "a")]
    assert best_match(Markup.parse("Use <none>"), candidates, ["a"]) is None
    assert best_match(Markup.parse("Use <all>"), candidates, ["a"], any_codes=True) is None
    assert str(best_match(Markup.parse("Use <none>"), candidates, ["a"], any_codes=True)[1]) == "Nimm <keine>"


def test_domain_order_wins_then_matching_context_then_no_context_then_the_newest():
    newest_first = [("menu", "menu", "a"), ("other", "", "b"), ("new", "", "a"), ("old", "", "a"), ("bar", "bar", "a")]
    candidates = [Match(pair("Open", target, context), 100, domain) for target, context, domain in newest_first]

    def winner(domains, context=""):
        return str(best_match(Markup.parse("Open"), candidates, domains, context)[1])

    assert winner(["a", "b"], "bar") == "bar"
    assert winner(["a", "b"], "elsewhere") == winner(["a"]) == "new"
    assert winner(["b", "a"], "bar") == "other"
