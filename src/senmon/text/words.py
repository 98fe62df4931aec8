"""Words with their offsets, and the regular forms that they take."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

from senmon.text.rules import Rules, WordClass

Span = tuple[int, int]

# For use inside a character class.
KANJI = "々〆〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KATAKANA = "ァ-ヺーｦ-ﾟ"
UNSPACED = f"{KANJI}{KATAKANA}ぁ-ゖ\u0e01-\u0eff"
HYPHENS = "\\-‐‑"
_MARKS = "\u00ad\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # inside words, but not in \w

_LONGEST_ACRONYM = 5

_LETTER = rf"[^\W{UNSPACED}]"
WORD = re.compile(
    rf"""\d++(?:[.,]\d++)++
    | {_LETTER}++ (?:[{_MARKS}]++{_LETTER}*+)*+ (?:['’][tT]\b | \+\+ | \#(?!\w))?  # can't, C++ and C# are whole
    | (?!(?<=\w)[{HYPHENS}]\w) \S [ﾞﾟ\u3099\u309a]?                                # a hyphen parts words like a space
    """,
    re.VERBOSE,
)
_PLAIN_WORDS = re.compile("[A-Za-zÀ-ÖØ-öø-ÿ]++(?:[ -][A-Za-zÀ-ÖØ-öø-ÿ]++)*+")  # most terms, which need less care


class Kind(StrEnum):
    NOUN = "noun"
    VERB = "verb"
    ADJECTIVE = "adjective"
    CONTENT = "content"  # an adverb, or any content word in a language whose classes we cannot tell apart
    PREFIX = "prefix"
    SUFFIX = "suffix"
    FUNCTION = "function"
    NUMBER = "number"
    SYMBOL = "symbol"


_CONTENT = frozenset({Kind.NOUN, Kind.VERB, Kind.ADJECTIVE, Kind.CONTENT})


class Word(NamedTuple):
    start: int
    end: int
    text: str  # as written
    lemma: str  # the form that a dictionary lists: battery, Pumpe, 読み込む
    normal: str  # the lemma, folded, and the same for each spelling of it: サーバ and ｻｰﾊﾞｰ are サーバー
    kind: Kind

    @property
    def is_content(self) -> bool:
        return self.kind in _CONTENT


def fold(word: str) -> str:
    """The spelling by which words are compared: lower case, with one width and one apostrophe."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFKC", word).lower().replace("’", "'").replace("\u00ad", "")


def folded_words(text: str) -> list[str]:
    """The words and symbols of a text, folded. Each character of an unspaced script is a word."""
    if _PLAIN_WORDS.fullmatch(text):
        return text.lower().replace("-", " ").split()
    return [fold(word) for word in WORD.findall(text)]


def starts_sentence(text: str, offset: int) -> bool:
    before = text[max(0, offset - 12) : offset].rstrip(" \u00a0\"'“„‘‚«»‹([¿¡*•-–—")
    return not before or before[-1] in ".!?:…\n\r\t"


@lru_cache(maxsize=1 << 14)
def forms_of(written: str, rules: Rules, *, is_last: bool, may_be_verb: bool) -> frozenset[str]:
    """The folded regular forms of one word of a term, itself among them."""
    word = fold(written)
    classes: set[WordClass] = {"noun", "adjective", "verb"} if may_be_verb else {"noun", "adjective"}
    if rules.capitalised_nouns and written[0].isupper():
        classes = {"noun"} if is_last else {"noun", "adjective"}
    elif rules.capitalised_nouns:
        classes.remove("noun")
    forms = {word, f"{word}s"} if is_acronym(written) and len(word) > 1 else {word}
    for rule in () if is_acronym(written) else rules.inflections:
        stem = word.removesuffix(rule.drop)
        if rule.word_class in classes and word.endswith(rule.drop) and rule.stem.search(stem):
            forms.update(stem + ending for ending in rule.endings)
    return frozenset(forms)


def is_acronym(word: str) -> bool:
    return word.isupper() and len(word) <= _LONGEST_ACRONYM


def umlaut_plurals(noun: str) -> set[str]:
    """The plurals that a folded German noun has if it is one that takes an umlaut: Schlauch, Schläuche."""
    parts = re.fullmatch(r"(.*?)(?<![ae])(au|[aou])([^aeiouäöü]+)(e[lrn])?", noun)
    if not parts:
        return set()
    stem = parts[1] + {"a": "ä", "o": "ö", "u": "ü", "au": "äu"}[parts[2]] + parts[3]
    return {stem + ending for ending in ((parts[4], parts[4] + "n") if parts[4] else ("e", "en", "er", "ern"))}


@cache
def lemmas(language: str) -> Mapping[str, str]:
    """The base of each word form. German takes half a second to load, so ask only when rules cannot decide."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES
    from simplemma.strategies.dictionaries.stream_dictionary_factory import StreamDictionaryFactory

    return StreamDictionaryFactory().get_dictionary(language) if language in SUPPORTED_LANGUAGES else {}


def possible_bases(word: str, rules: Rules) -> tuple[str, ...]:
    """A folded word, then every word of which it might be a form. `forms_of` has the last say."""
    return _short_word_bases(word, rules) if len(word) <= 64 else (word,)


@lru_cache(maxsize=1 << 15)
def _short_word_bases(word: str, rules: Rules) -> tuple[str, ...]:
    return tuple(dict.fromkeys([word, *_undo_endings(word, rules)]))


def _undo_endings(word: str, rules: Rules) -> Iterator[str]:
    drops = _drops_by_ending(rules)
    for length in range(max(1, len(word) - 5), len(word) + 1):
        for drop in drops.get(word[length:], ()):
            yield word[:length] + drop


@lru_cache(maxsize=256)
def _drops_by_ending(rules: Rules) -> dict[str, list[str]]:
    drops: dict[str, list[str]] = {"s": [""]}  # the plural of an acronym
    for rule in rules.inflections:
        for ending in rule.endings:
            drops.setdefault(ending, []).append(rule.drop)
    return drops
