"""What a sentence states that no translation may change: its negations, numbers and units."""

import re
from functools import lru_cache

from senmon.text.numbers import numbers_in
from senmon.text.rules import Rules, rules_for

_LETTERS = re.compile(r"[^\W\d_]+")
_UNIT = re.compile(r"[°º][CF]\b|[^\W\d_]+|[^\w\s]")
_AFTER_AMOUNT = re.compile(r"[\d\ufffc/][\s-]?$")


def negator_count(text: str, language: str) -> int:
    """How many times a sentence negates. Always 0 in a language whose rules list no negators."""
    pattern = rules_for(language).negators
    return len(re.findall(pattern, text.lower(), re.VERBOSE)) if pattern else 0


def number_values(text: str, language: str) -> list[str]:
    """The sorted values of a sentence's numbers, alike in all languages: `1,000.5` and `1.000,5` give `1000.5`."""
    return sorted([number.value for number in numbers_in(text, language)] + number_word_values(text, language))


def number_word_values(text: str, language: str) -> list[str]:
    """The values of single words such as `three`. Words for one are left out, since many are also articles."""
    words = rules_for(language).number_words
    return [str(words[word]) for word in _LETTERS.findall(text.lower()) if words.get(word, 1) != 1]


def units(text: str, language: str) -> list[str]:
    """The sorted units of measure, time and money, by names that all languages share: `Wochen` gives `week`."""
    rules = rules_for(language)
    found = []
    for word in _unit_pattern(rules).finditer(text):
        spelling = word[0]
        unit = rules.units.get(spelling) or (rules.units.get(spelling.lower()) if len(spelling) > 2 else None)
        is_ambiguous = spelling.isalpha() and (len(spelling) == 1 or spelling in ("bar", "Bar", "min", "Pa", "sec"))
        if unit and (not is_ambiguous or _AFTER_AMOUNT.search(text[max(0, word.start() - 2) : word.start()])):
            found.append(unit)
    return sorted(found)


@lru_cache(maxsize=256)
def _unit_pattern(rules: Rules) -> re.Pattern[str]:
    if rules.spaced:
        return _UNIT
    listed = sorted((unit for unit in rules.units if not unit.isascii()), key=len, reverse=True)
    return re.compile("|".join([r"[A-Za-zµμ]+|[%$]", *map(re.escape, listed)]))
