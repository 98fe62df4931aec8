"""Signs that the translation of a sentence is damaged. Each failure costs a retry, so each check is slow to alarm."""

import re
from collections.abc import Iterator

from senmon.pipeline.results import Notice
from senmon.text.facts import number_values, number_word_values
from senmon.text.letters import UNKNOWN
from senmon.text.numbers import changed_numbers, spelled_values
from senmon.text.rules import Rules, rules_for
from senmon.text.words import UNSPACED

_WORD = re.compile(rf"[^\W{UNSPACED}]+|[{UNSPACED}\ufffc]")

# Lengths are in characters of English. The slack keeps short texts, whose ratios vary widely, from failing.
_SHORTEST_RATIO, _SHORTEST_SLACK = 0.72, 10
_LONGEST_RATIO, _LONGEST_SLACK = 1.7, 22
_ACROSS_SCRIPTS = 1.35  # how much wider the bounds are between a spaced and an unspaced language
_LONGEST_LOOP = 8  # words
_FEWEST_COPIED = 4  # words
_QUOTED = re.compile(r""""[^"]*"|“[^”]*”|(?<!\w)['‘][^'’]*['’]""")
_LOWER_CASE_RUN = re.compile(r"(?<![\w'’-])[a-z]{2,}(?: [a-z]{2,}\b)+")
_MOST_NAMED = 5  # numbers in one message


def check(source: str, translation: str, source_language: str, target_language: str) -> list[Notice]:
    """What looks wrong with the translation of one sentence: at most one notice for each code."""
    source_rules, target_rules = rules_for(source_language), rules_for(target_language)
    source_words, target_words = _WORD.findall(source.lower()), _WORD.findall(translation.lower())
    if source_words and not target_words:
        return [Notice("omission", "The translation is empty.")]
    expected, length = _length(source, source_rules), _length(translation, target_rules)
    leeway = 1 if source_rules.spaced and target_rules.spaced else _ACROSS_SCRIPTS

    notices = []
    if changes := _number_changes(source, translation, source_language, target_language):
        notices.append(Notice("number", changes))
    if length + _SHORTEST_SLACK < expected * _SHORTEST_RATIO / leeway:
        notices.append(Notice("omission", f"The translation has only {length / expected:.0%} of the expected length."))
    if phrase := _loop(source_words, target_words, target_rules):
        notices.append(Notice("repetition", f"The translation repeats {phrase!r} more than the source does."))
    elif length - _LONGEST_SLACK > expected * _LONGEST_RATIO * leeway:
        notices.append(Notice("repetition", "The translation is far longer than the source."))
    if source_rules.language != target_rules.language and _is_copy(source, source_words, target_words, source_rules):
        notices.append(Notice("untranslated", "The sentence, or a part of it, was copied and not translated."))
    if any(translation.count(mark) > source.count(mark) for mark in (UNKNOWN, "<unk>")):
        notices.append(Notice("unknown-character", f"The model could not spell a character, marked {UNKNOWN}."))
    return notices


def _length(text: str, rules: Rules) -> float:
    latin = 0 if rules.spaced else len(text.encode("ascii", "ignore"))
    return latin + (len(text) - latin) / rules.width


def _number_changes(source: str, translation: str, source_language: str, target_language: str) -> str:
    lost, invented = changed_numbers(source, translation, source_language, target_language)
    if (
        not lost
        and not invented
        and (lost := _words_without_match(source, source_language, translation, target_language))
    ):
        # A number word is often rightly left out or added, but not exchanged for another.
        invented = _words_without_match(translation, target_language, source, source_language)
        lost = lost if invented else []
    faults = [
        f"{verb} {', '.join(list(dict.fromkeys(numbers))[:_MOST_NAMED])}"
        for verb, numbers in (("lacks", lost), ("adds", invented))
        if numbers
    ]
    return f"The translation {' and '.join(faults)}." if faults else ""


def _words_without_match(text: str, language: str, other: str, other_language: str) -> list[str]:
    values = number_word_values(text, language)
    if not values:
        return []
    missing = set(values) - set(number_values(other, other_language))
    if missing:
        missing &= spelled_values(text, language).keys() - spelled_values(other, other_language).keys()
    return sorted(missing)


def _loop(source_words: list[str], target_words: list[str], rules: Rules) -> str:
    """A word or phrase that follows itself more often than any does in the source."""
    worst, most = [], 1
    for phrase, times in _repeats(target_words):
        # German has "die die", and Japanese doubles syllables.
        if rules.spaced:
            is_natural = len(target_words) > 4 and len(phrase) == 1 and _is_slight(phrase[0], rules)
        else:
            is_natural = len(phrase) <= 2
        if times > max(most, 1 + is_natural + (not rules.spaced and len(phrase) == 1)):
            worst, most = phrase, times
    if not worst or any(times >= most for _, times in _repeats(source_words)):
        return ""
    return (" " if rules.spaced else "").join(worst)


def _is_slight(word: str, rules: Rules) -> bool:
    return len(word) < 5 or word in rules.function_words


def _repeats(words: list[str]) -> Iterator[tuple[list[str], int]]:
    """Each phrase that directly follows itself, with the number of times that it stands there."""
    for size in range(1, min(_LONGEST_LOOP, len(words) - len(set(words))) + 1):
        run = 0
        for index in range(size, len(words)):
            run = run + 1 if words[index] == words[index - size] else 0
            if run and run % size == 0 and not words[index].isdigit():
                yield words[index - size + 1 : index + 1], run // size + 1


def _is_copy(source: str, source_words: list[str], target_words: list[str], rules: Rules) -> bool:
    words = [word for word in source_words if word.isalpha()]
    kept = set(target_words)
    common = sum(word in rules.function_words for word in words)
    in_lower_case = sum(word.islower() and word.isalpha() and len(word) > 1 for word in _WORD.findall(source))
    is_short_copy = source_words == target_words and len(words) > 2 and common and in_lower_case > 1  # "Fit the %s now"
    if rules.spaced and (is_short_copy or _has_copied_phrase(source, target_words)):
        return True
    if len(words) < _FEWEST_COPIED or sum(word in kept for word in words) < 0.85 * len(words):
        return False
    if not rules.spaced:
        return sum(not word.isascii() for word in words) >= 2 * _FEWEST_COPIED
    return common >= 2 or (in_lower_case >= len(words) / 2 and (common > 0 or len(words) > _FEWEST_COPIED))


def _has_copied_phrase(source: str, target_words: list[str]) -> bool:
    """Whether several ordinary words in a row were copied. Names have capitals, and quotations may be meant to stay."""
    target = f" {' '.join(target_words)} "
    for run in _LOWER_CASE_RUN.findall(_QUOTED.sub("|", source)):
        words = run.split()
        if any(
            f" {' '.join(words[i : i + _FEWEST_COPIED])} " in target for i in range(len(words) - _FEWEST_COPIED + 1)
        ):
            return True
    return False
