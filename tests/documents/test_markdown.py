import re
from collections import Counter

import pytest
from document_samples import assert_text_stays_text, saying, sources, translated
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from senmon.documents.markdown import MarkdownDocument
from senmon.errors import InputError

# Lower-case words are prose, and capitals must never reach a translator.
PAGE = """---
TITLE: FRONT MATTER
---
# a *good* title {#ANCHOR} #

setext title
============

some **bold _and_ more** with `CODE`, `MORE`, ~~old~~ [a link](URL "TITLE"), [another][REF] and <HTTP://A.B/C>.[^1]

> [!NOTE]
> quoted ![a picture](A.PNG) <B>tag</B> <!-- COMMENT --> text\\
> next line
>
> 1. first
>    - [X] done $X_1$ task

| name | what \\| why |
|------|:--|
| `A\\|B` | *cell* |

```PYTHON
CODE
```

    INDENTED

<DIV ALIGN="CENTER">
  <IMG SRC="A.PNG" ALT="logo"> html text
</DIV>

<DIV TRANSLATE="NO">

LOCKED

</DIV>

[REF]: URL "TITLE"
[^1]: a footnote

    its second paragraph
"""


def read(content):
    return sources(MarkdownDocument(content.encode(), "a.md"))


def elements(content):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(content.replace("[^1]:", "note"))
    return Counter(tag for tag in re.findall(r"<(\w+)", page) if tag != "wbr")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_all_prose_and_nothing_else_changes(newline):
    content = PAGE.replace("\n", newline)
    assert translated(MarkdownDocument, content) == content.upper()
    segments = MarkdownDocument(content.encode(), "a.md").segments
    assert all(segment.source.plain.islower() for segment in segments)
    assert segments[0].place == "line 4"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("> - one\n>   sentence *goes\nlazily* on", ["one sentence *goes lazily* on"]),
        ("a \\* b &amp; c &copy;", ["a * b & c ©"]),
        ("雨が\n降る。", ["雨が降る。"]),
        (":::tip\nBe careful.\n:::", ["Be careful."]),
        (":::tip Good to know\nText\n:::\n\n:::note[A title]\n:::", ["Good to know", "Text", "A title"]),
        ('!!! warning "Hot"\n\n    It burns.\n\n        code\n\n=== "A tab"', ["Hot", "It burns.", "A tab"]),
        ("::: package.module", []),
        ("import Tabs from '@theme/Tabs';\n\nimport duties from abroad", ["import duties from abroad"]),
        ("It costs $5 or $10.", ["It costs $5 or $10."]),
        ("a | a\n-|-\n1 | 1 | extra", ["a", "a", "1", "1"]),
        ("> <p>one\n> two</p>", ["one two"]),
        ("---\n\nnot front matter\n\n---", ["not front matter"]),
    ],
)
def test_segments_are_whole_and_unescaped(content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "translation", "expected"),
    [
        ("[guide]\n\n[guide]: u", (0, "Anleitung", 1), "[Anleitung][guide]\n\n[guide]: u"),
        ("![logo][]\n\n[logo]: u", ("Zeichen [neu]",), "![Zeichen \\[neu\\]][logo]\n\n[logo]: u"),
        ("a **b** c", ("x", 0, " y ", 1, "z"), "x **y** z"),
        ("a **b** c", (0, "「雨」", 1, "です"), "<strong>「雨」</strong>です"),
        ("January 1", ("1. Januar",), "1\\. Januar"),
        ("## 1. Start", ("1. Anfang",), "## 1. Anfang"),
        ("a", ("snake_case, 2 * 3, R&D, C# and -5",), "snake_case, 2 * 3, R&D, C# and -5"),
        ("See https://a.example/~b/_c.", ("Siehe https://a.example/~b/_c.",), "Siehe https://a.example/~b/_c."),
        ("> <div>\n> text", ("x",), "> <div>\n> x"),
        ("a\n---", ("x | y",), "x &#124; y\n---"),
        ("<a href=u>\nsome\ntext\n</a>", ("*x*",), "<a href=u>\n*x*\n</a>"),
    ],
)
def test_translation_is_written_so_that_it_renders_right(content, translation, expected):
    assert translated(MarkdownDocument, content, saying(*translation)) == expected


def test_nesting_past_the_limit_is_refused_and_not_left_untranslated():
    assert read(">" * 90 + " deep") == ["deep"]
    with pytest.raises(InputError, match=r"a\.md:1: .* limit"):
        read(">" * 5000 + " deep")


@given(st.data())
def test_text_stays_text(data):
    output, _, _ = assert_text_stays_text(MarkdownDocument, PAGE.encode(), data.draw)
    assert elements(output.decode()) == elements(PAGE)


SYNTAX = "* ** _ ` ~~ ~~~ [ ] ](u) ![ <b> </b> <div> &amp; \\ \\* | # - 1. > --- === [^1]: [a]: <x:y> word word"


@given(st.lists(st.sampled_from([*SYNTAX.split(), " ", " ", "  ", "\t", "\n", "\n", "\r\n", "\n-|-\n"]), max_size=30))
def test_any_file_comes_back_unchanged(pieces):
    content = "".join(pieces)
    assert translated(MarkdownDocument, content, lambda source: source) == content
