"""Putting back the letters that a model's vocabulary lacks, such as the Ö of Österreich."""

import re

from senmon.text.rules import Rules, rules_for
from senmon.text.words import lemmas, starts_sentence

UNKNOWN = "\u2047"  # what a model writes for a run of characters that it cannot spell

_REACH = 30
_LETTERS_BEFORE = re.compile(r"(?<![^\W\d_])[^\W\d_]*$")
_LETTERS_AFTER = re.compile(r"[^\W\d_]*")


def repair(text: str, language: str, missing: str) -> str:
    """Replace each mark by the one of the `missing` letters that makes a word, if any does. Offsets hold."""
    if UNKNOWN not in text:
        return text
    rules = rules_for(language)
    return re.sub(UNKNOWN, lambda mark: _letter_at(text, mark.start(), rules, missing), text)


def _letter_at(text: str, offset: int, rules: Rules, missing: str) -> str:
    head = _LETTERS_BEFORE.search(text[max(0, offset - _REACH) : offset])
    tail = _LETTERS_AFTER.match(text, offset + 1, offset + _REACH)
    assert head and tail
    before, after = head[0], tail[0]
    begins = not before and starts_sentence(text, offset)
    if not before and not after and not (begins and text[offset + 1 : offset + 3].lstrip(" ").isalnum()):
        return UNKNOWN  # alone, it is more likely a symbol than the French À

    in_capitals = (before + after).isupper() and len(before + after) > 1
    candidates = {}
    for letter in rules.letters:
        if letter in missing and not (begins or in_capitals):
            candidates[letter] = letter
        elif letter.upper() in missing and (not before or in_capitals):
            candidates[letter] = letter.upper()

    gapped = f"{before}_{after}".lower()
    for letter, written in candidates.items():
        if re.search(rules.letters[letter], gapped, re.VERBOSE):
            return written
    for letter, written in candidates.items():
        word = gapped.replace("_", letter)
        if len(word) > 3 and (word in lemmas(rules.language) or word.title() in lemmas(rules.language)):
            return written
    return UNKNOWN
