import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.text.protected import Kind, has_words, protected_spans

EXAMPLES = {
    Kind.UNNUMBERED: ["%s", "%-3.3g", "%lld", "%02x", "%.*s", "%@", "{}", "{:>8.2f}"],
    Kind.PLACEHOLDER: [
        *[
            "%1$s",
            "%(name)s",
            "%1",
            "%{count}",
            "%PRODUCTNAME",
            "%PATH%",
            "{0}",
            "{0:N2}",
            "{count}",
            "{{user.name}}",
            "${x}",
            "$VAR",
            "$(ARG1)",
        ],
        "{n, number, integer}",
        "{{ user | upper }}",
        "{% endif %}",
        '$t(girls, {"count": {{girls}} })',
        "@:common.name",
        ":attribute",
    ],
    Kind.URL: ["https://example.org/en/a_(b)?x=1&y=%20#z", "www.example.org", "example.com/en/help"],
    Kind.EMAIL: ["first.last+tag@example.co.uk"],
    Kind.PATH: ["/etc/app/main.conf", "~/.config", "C:\\Program Files\\new\\a.txt", "docs/setup.md", "*.csv"],
    Kind.CODE: ["`rm -r all`", "``x = 1``", ":func:`len`", ":py:class:`int`", "{doc}`a page <a>`"],
    Kind.ENTITY: ["&amp;", "&#x1F;"],
    Kind.ESCAPE: ["%%", "\\n"],
    Kind.IDENTIFIER: [
        *["max_wal_size", "os.path.is_dir()", "__init__", "--dry-run", "--level=3", "-v", "@name"],
        *["MM/DD/YYYY", "HH:mm"],
    ],
    Kind.EMOJI: ["📦", "👩🏽‍🔧", "🇩🇪", "❤️", "1️⃣", "👍👍"],
}


@pytest.mark.parametrize(("kind", "span"), [(kind, span) for kind, spans in EXAMPLES.items() for span in spans])
@pytest.mark.parametrize("frame", ["Use @@ now", "Use @@.", "(@@), then", 'Use "@@"!'])
def test_a_span_is_found_whole_and_without_its_punctuation(kind, span, frame):
    start = frame.index("@@")
    assert protected_spans(frame.replace("@@", span)) == [(start, start + len(span), kind)]


def test_neighbouring_placeholders_stay_apart():
    assert protected_spans("%s%s%d%%") == [(n, n + 2, Kind.UNNUMBERED) for n in (0, 2, 4)] + [(6, 8, Kind.ESCAPE)]


@pytest.mark.parametrize(
    "prose",
    [
        "100% safe, 5%-10% or 20 % off, a 3%increase",
        "It costs $5 or US$10 and/or 3/4 of it, in km/h, on 1/2/2020.",
        "R&D; well--or not - at -5 °C, e.g. in the U.S.",
        "Read / write, _really_ © Acme™ {see the note}",
    ],
)
def test_prose_is_left_alone(prose):
    assert protected_spans(prose) == []


@pytest.mark.parametrize(
    "text", ["", " ", "-", "…", "4711", "AB-20-77", "https://example.org/a", "%s: %d", "\ufffc", "v1.2"]
)
def test_some_texts_have_nothing_to_translate(text):
    assert not has_words(text)


@pytest.mark.parametrize("text", ["OK", "No", "3-way", "2nd", "雨", "%s files", "Да", "2 days"])
def test_one_word_is_enough_to_translate(text):
    assert has_words(text)


@given(st.text("%${}()`:/\\_.-@&;#sd1 📦\u200d"))
def test_spans_are_in_order_and_never_overlap(text):
    offsets = [offset for start, end, _ in protected_spans(text) for offset in (start, end)]
    assert all(first <= second for first, second in pairwise(offsets))


@pytest.mark.parametrize(
    "unit", ["a", "a.", "a_", "%a", "{", "{a:", "`a", "/a", "a@", "a-", "www.", "C:\\", ".", "$", "("]
)
def test_time_stays_linear(unit):
    started = time.process_time()
    protected_spans("http://" + unit * 20_000 + " " + unit * 20_000 + " `%%{$&\\/_@ -a.com")
    assert time.process_time() - started < 2
