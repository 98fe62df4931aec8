"""Text in capitals, which a model copies or garbles unless it is shown the text in sentence case."""

import re

from senmon.text.rules import Rules, rules_for

_CHUNK = re.compile(r"[\w'’]+")
_LOWER_CASE_WORD = re.compile("[a-z]{5}")  # longer than any unit's symbol


def is_all_caps(text: str, language: str = "en") -> bool:
    """Whether a text is written in capitals. Acronyms alone, as in `PDF` or `USB, HDMI`, are not."""
    if _LOWER_CASE_WORD.search(text):
        return False
    rules = rules_for(language)
    words = [word for word in _CHUNK.findall(text) if _is_word(word, rules)]
    common = rules.short_words | rules.function_words if len(words) > 1 else rules.short_words
    return " ".join(words).isupper() and any(len(word) > 3 or word.lower() in common for word in words)


def sentence_case(text: str, language: str = "en") -> str:
    """The text with only its first letter a capital, and of the same length. Codes such as `M8` stay as they are."""
    is_first = True

    def lower(chunk: re.Match[str]) -> str:
        nonlocal is_first
        word, keep, is_first = chunk[0], int(is_first), False
        if language.startswith("en") and word.replace("’", "'").partition("'")[0] == "I":
            keep = 1
        if not _is_word(word, rules_for(language)) or not word.isupper():
            return word
        return word[:keep] + "".join(letter.lower()[0] for letter in word[keep:])

    return _CHUNK.sub(lower, text)


def to_capitals(translation: str, source: str = "") -> str:
    """The translation in capitals, but for what its source has in lower case, such as `mg`. It may grow: ß is SS."""
    kept = {chunk for chunk in _CHUNK.findall(source) if chunk != chunk.upper()}
    return _CHUNK.sub(lambda chunk: chunk[0] if chunk[0] in kept else chunk[0].upper(), translation)


def _is_word(chunk: str, rules: Rules) -> bool:
    """Not a code, a unit's symbol, or Latin letters that cannot be pronounced."""
    if any(map(str.isdigit, chunk)) or (len(chunk) > 1 and chunk in rules.units):
        return False
    return not chunk.isascii() or len(chunk) == 1 or bool(re.search("(?i)[aeiouy]", chunk))
