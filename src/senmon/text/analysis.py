"""The words of a text in any language, with their dictionary forms and classes."""

import re
from functools import lru_cache

from senmon.text import japanese
from senmon.text.rules import Rules, rules_for
from senmon.text.words import WORD, Kind, Word, fold, forms_of, lemmas

_LONGEST_WORD = 64


def analyse(text: str, language: str, *, lemmatise: bool = True) -> list[Word]:
    """Every word and symbol of a text, in order.

    Japanese is cut by Sudachi or, without the `ja` extra, where the script changes. Other languages take dictionary
    forms from simplemma, which needs up to half a second to load; without `lemmatise`, a word is its own.
    """
    rules = rules_for(language)
    if rules.language == "ja":
        return japanese.words(text)
    return [Word(found.start(), found.end(), *_describe(found[0], rules, lemmatise)) for found in WORD.finditer(text)]


def content_words(text: str, language: str, *, lemmatise: bool = True) -> list[str]:
    """The normalised forms of the words that carry a text's meaning."""
    return [word.normal for word in analyse(text, language, lemmatise=lemmatise) if word.is_content]


@lru_cache(maxsize=1 << 17)
def _describe(written: str, rules: Rules, lemmatise: bool) -> tuple[str, str, str, Kind]:
    folded = fold(written)
    if not any(map(str.isalpha, written)):
        return written, written, folded, Kind.NUMBER if written[0].isdigit() else Kind.SYMBOL
    is_acronym = len(written) > 1 and written.isupper() and len(written) < 4  # IT, US, WHO
    if (folded in rules.stop_words or folded in rules.function_words) and not is_acronym:
        return written, folded, folded, Kind.FUNCTION
    lemma = _lemma(written, rules) if lemmatise and len(written) <= _LONGEST_WORD else written
    if not rules.capitalised_nouns:
        return written, lemma, fold(lemma), Kind.CONTENT
    return written, lemma, fold(lemma), Kind.NOUN if lemma[0].isupper() else Kind.CONTENT


def _lemma(written: str, rules: Rules) -> str:
    """Acronyms, and names such as iPhone, stay as they are."""
    if not re.fullmatch(r"[^\W\d_]+", written) or not (written.islower() or written.istitle()):
        return written
    dictionary, lower = lemmas(rules.language), written.lower()
    first, second = (written, lower) if rules.capitalised_nouns else (lower, written)
    form = first if first in dictionary else second
    lemma = dictionary.get(form, written)
    # The dictionary has one reading for each form, and takes Pumpe for a case of Pump. Its plural shows otherwise.
    plurals = forms_of(form, rules, is_last=True, may_be_verb=False) if lemma not in (form, written) else ()
    is_lemma = any(dictionary.get(form[0] + plural[1:]) == form for plural in plurals if plural[-2:] != "ns")
    return form if is_lemma else lemma
