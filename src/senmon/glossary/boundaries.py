"""Whether a stretch of letters is a word of its own where no space says so: in Japanese, and in German compounds."""

import re

from senmon.text.rules import Rules
from senmon.text.words import KANJI, KATAKANA, Span, lemmas

_KANJI_RUN = re.compile(f"[{KANJI}]*")
_KATAKANA_RUN = re.compile(f"[{KATAKANA}]*")
_NO_WORD_BEGINS_WITH = "ーァィゥェォッャュョン々"
_LONGEST_RUN = 8

_UNMISTAKABLE_LENGTH = 7  # a term this long does not turn up inside another word by accident
_MISTAKABLE_LENGTH = 4  # and one this short does, even beside a short word: Quad-rat, Rat-ion
_LONGEST_COMPOUND = 80


def is_whole_in_unspaced_text(text: str, start: int, end: int, rules: Rules) -> bool:
    """A run of one script is cut only if the rest could be a word: 在庫 is in 在庫管理, 京都 is not in 東京都."""
    if rules.spaced or not rules.prefixes:
        return True
    if end < len(text) and text[end] in _NO_WORD_BEGINS_WITH:
        return False
    term, before, after = text[start:end], text[max(0, start - _LONGEST_RUN) : start], text[end : end + _LONGEST_RUN]
    if not (_can_part_katakana(term[::-1], after) and _can_part_katakana(term, before[::-1])):
        return False
    if _run(_KANJI_RUN, term[::-1]) == 1 and _run(_KANJI_RUN, after):
        return False
    own, rest = _run(_KANJI_RUN, term), _run(_KANJI_RUN, before[::-1])
    # One kanji after a word is nearly always a suffix. One before it more often makes another word.
    return not (own and rest) or (own > 1 and (rest > 1 or before[-1] in rules.prefixes))


def _can_part_katakana(inside: str, outside: str) -> bool:
    """Both strings read away from the cut."""
    own, rest = _run(_KATAKANA_RUN, inside), _run(_KATAKANA_RUN, outside)
    return not (own and rest) or (own > 2 and rest > 1)


def _run(script: re.Pattern[str], text: str) -> int:
    run = script.match(text)
    return run.end() if run else 0


def is_part_of_compound(term: str, word: str, span: Span, rules: Rules) -> bool:
    """Whether the form of a term at `span` is a part of the noun: `rat` is in `bundesrat`, but not in `apparat`."""
    before, after = word[: span[0]], word[span[1] :]
    if len(word) > _LONGEST_COMPOUND or (before and _is_prefix(before, rules)):
        return False
    links = [link.strip("-") for link in rules.compound_links]
    modifiers = [before.removesuffix(link) for link in links if before.endswith(link)]
    if len(before) > 3:
        modifiers += [f"{before}e", f"{before}en"]  # Schul-, Prüf-
    heads = [after.removeprefix(link) for link in links if after.startswith(link)]
    if after and any(_is_suffix(head, rules) for head in heads):
        return False
    heads = [head for head in heads if len(head) > 2 or head == "öl"]
    if after and not heads:
        return False
    if len(term) <= _MISTAKABLE_LENGTH and (0 < len(before) < 5 or 0 < len(after) < 4):
        return False
    if len(term) >= _UNMISTAKABLE_LENGTH and (not before or len(before) > 3) and (not after or len(after) > 4):
        return True

    dictionary = lemmas(rules.language)

    def is_word(letters: str) -> bool:
        return (len(letters) > 2 or letters == "öl") and (letters in dictionary or letters.title() in dictionary)

    def is_words(letters: str) -> bool:
        cuts = range(4, len(letters) - 3)
        return is_word(letters) or any(is_word(letters[:cut]) and is_word(letters[cut:]) for cut in cuts)

    return (
        term in dictionary.get(word.title(), term).lower()  # no Stern in Ministern
        and (not before or any(map(is_words, modifiers)))
        and (not after or any(map(is_words, heads)))
    )


def _is_prefix(letters: str, rules: Rules) -> bool:
    """One or two prefixes, or one with a stray letter, as before the `leitung` of `begleitung`."""
    rests = [letters.removeprefix(prefix) for prefix in rules.prefixes if letters.startswith(prefix)]
    return any(not rest or rest in rules.prefixes or (len(rest) == 1 and len(letters) == 3) for rest in rests)


def _is_suffix(letters: str, rules: Rules) -> bool:
    return any(letters.startswith(suffix) and len(letters) <= len(suffix) + 3 for suffix in rules.suffixes)
