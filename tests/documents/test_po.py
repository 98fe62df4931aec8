import gettext
import shutil
import subprocess
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.documents.po import Catalogue
from senmon.errors import InputError
from senmon.text.markup import Markup

HEADER = r"""msgid ""
msgstr ""
"Project-Id-Version: pumps\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"
"""
HUMAN = r"""
# Checked twice.
msgctxt "door"
msgid   "Open"
msgstr ""
"Otw"
"arte"

#~ msgid "Gone"
#~ msgstr "Nie ma"
"""
NEW = r"""
#: pump.c:10
msgctxt "verb"
msgid "Open"
msgstr ""

#, c-format
msgid "One <b>file</b>"
msgid_plural "%d <b>files</b>"
msgstr[0] ""
msgstr[1] ""

msgid "\nSay \"stop\".\n"
msgstr ""
"""
TEMPLATE = HEADER + HUMAN + NEW


def opened(text):
    return Catalogue(text.encode(), "app.po")


def bracketed(catalogue, language="pl"):
    translations = [Markup.of(["[", *segment.source.parts, "]"]) for segment in catalogue.segments]
    return catalogue.render(translations, language).decode()


def updated(text, earlier):
    catalogue = opened(text)
    catalogue.adopt(opened(earlier))
    return [segment.source.plain for segment in catalogue.segments], bracketed(catalogue)


def compiled(text):
    """The catalogue as a program sees it, once gettext has checked it with its fuzzy entries."""
    if not shutil.which("msgfmt"):
        pytest.skip("msgfmt is not installed")
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return gettext.GNUTranslations(BytesIO(done.stdout))


def test_new_text_is_fuzzy_and_human_text_is_untouched():
    catalogue = opened(TEMPLATE)
    assert [(segment.source.plain, segment.context) for segment in catalogue.segments] == [
        ("Open", "verb"),
        ("One file", ""),
        ("%d files", ""),
        ('Say "stop".', ""),
    ]
    output = bracketed(catalogue)
    assert HUMAN in output
    assert '#: pump.c:10\n#, fuzzy\nmsgctxt "verb"' in output
    assert "#, fuzzy, c-format" in output
    assert opened(output).languages == (None, "pl")
    assert compiled(output).gettext('\nSay "stop".\n') == '\n[Say "stop".]\n'


@pytest.mark.parametrize(
    ("language", "forms", "for_one"),
    [("pl", 3, "One"), ("de", 2, "One"), ("pt-BR", 2, "One"), ("ar", 6, "One"), ("ru", 3, "%d"), ("ja", 1, "%d")],
)
def test_plurals_take_the_forms_of_the_target_language(language, forms, for_one):
    output = bracketed(opened(TEMPLATE), language)
    assert output.count("msgstr[") == forms
    program = compiled(output)
    assert program.ngettext("One <b>file</b>", "", 1).startswith(f"[{for_one} ")
    assert {program.ngettext("One <b>file</b>", "", n) for n in (2, 5, 21)} == {"[%d <b>files</b>]"}


def test_a_catalogues_own_plural_rule_stays_and_only_missing_forms_are_filled():
    rule = "nplurals=4; plural=n==1 ? 0 : n==2 ? 1 : n==3 ? 2 : 3;"
    header = f'msgid ""\nmsgstr "Language: pl\\nPlural-Forms: {rule}\\n"\n'
    output = bracketed(opened(header + 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "jeden"\nmsgstr[1] ""\n'))
    assert rule in output
    assert opened(output).messages[0].targets == ["jeden", "[b]", "[b]", "[b]"]


def test_a_fuzzy_guess_is_translated_anew_and_kept_in_a_comment():
    output = bracketed(opened('#, fuzzy\nmsgid "Show"\nmsgstr "Otwórz"\n'))
    assert output.endswith('\n\n# earlier draft: "Otwórz"\n#, fuzzy\nmsgid "Show"\nmsgstr "[Show]"\n')
    assert compiled(output).gettext("Show") == "[Show]"


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_line_ends_stay(end):
    assert bracketed(opened(TEMPLATE.replace("\n", end))) == bracketed(opened(TEMPLATE)).replace("\n", end)


@pytest.mark.parametrize(
    ("declared", "actual"), [("ISO-8859-2", "latin2"), ("UTF-8", "utf-8-sig"), ("UTF-8", "utf-16")]
)
def test_any_encoding_comes_out_as_utf_8(declared, actual):
    text = HEADER.replace("CHARSET", declared) + '\nmsgid "Light"\nmsgstr "Światło"\n'
    assert compiled(bracketed(Catalogue(text.encode(actual), "app.po"))).gettext("Light") == "Światło"


def test_escaped_bytes_are_characters():
    assert opened(r'msgid "\303\244\x41\t\\n"' + '\nmsgstr ""').messages[0].sources == ["äA\t\\n"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('msgid "a"\nmsgstr "cut sho', "app.po:2: expected"),
        ('msgid "a"\nmsgstr "b"\n\nmsgid "c"\n', "app.po:4: the entry has msgid"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""', "app.po:2: .*second msgid"),
        ('msgid "a"\nmsgstr ""\nmsgid "a"\nmsgstr ""', "app.po:3: the entry repeats line 1"),
    ],
)
def test_a_broken_catalogue_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        opened(text)


def test_plurals_are_not_guessed():
    with pytest.raises(InputError, match="plural rule of haw"):
        bracketed(opened(TEMPLATE), "haw")
    german = bracketed(opened(TEMPLATE), "de").replace("fuzzy, ", "")
    with pytest.raises(InputError, match="plural translations in de"):
        bracketed(opened(german), "pl")


def test_a_review_survives_an_update_and_only_changed_text_is_translated():
    output = bracketed(opened(TEMPLATE))
    assert updated(TEMPLATE, output) == ([], output)
    reviewed = output.replace("#: pump.c:10\n#, fuzzy\n", "# An order.\n#: pump.c:10\n").replace("[Open]", "Otwórz")
    assert updated(TEMPLATE, reviewed) == ([], reviewed)

    changed = TEMPLATE.replace("pump.c:10", "pump.c:12").replace("stop", "go")
    pending, refreshed = updated(changed, reviewed)
    assert pending == ['Say "go".']
    assert '\n# An order.\n#: pump.c:12\nmsgctxt "verb"\nmsgid "Open"\nmsgstr "Otwórz"\n' in refreshed
    assert updated(changed, refreshed) == ([], refreshed)


def test_two_different_human_translations_are_reported_and_the_reviewed_one_stays():
    catalogue = opened(TEMPLATE)
    catalogue.adopt(opened(bracketed(opened(TEMPLATE)).replace("arte", "ieranie")))
    assert "ieranie" in bracketed(catalogue)
    assert [skip.place for skip in catalogue.skipped] == ["line 9"]


@given(st.lists(st.text('ab <>/"\\#\n\t\u2028é𠮷', min_size=1), unique=True, max_size=8))
def test_a_translation_that_equals_its_source_comes_back_the_same(texts):
    escaped = [text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for text in texts]
    catalogue = opened(HEADER + "".join(f'\nmsgid "{text}"\nmsgstr ""\n' for text in escaped))
    program = compiled(catalogue.render([segment.source for segment in catalogue.segments], "de").decode())
    program.add_fallback(type("Missing", (), {"gettext": lambda self, text: None})())
    assert [program.gettext(text) for text in texts] == texts
