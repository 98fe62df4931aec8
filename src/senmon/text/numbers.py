"""The values of the numbers in a sentence, however a language writes them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import lru_cache
from math import prod

from senmon.text.rules import Rules, rules_for
from senmon.text.words import KANJI

_SPACES = " \u00a0\u202f\u2009"
_LITERAL = re.compile(rf"(?:[1-9]\d{{0,2}}(?:[{_SPACES}'’]\d{{3}}(?!\d))++|\d++)(?:[.,．]\d++|，\d{{3}}(?!\d))*+")
_GROUPED = re.compile(r"(?P<whole>[1-9]\d{0,2}(?P<mark>\D)(?:\d{2,3}(?P=mark))*\d{3})(?:(?!(?P=mark))[.,](\d+))?")
_DECIMAL = re.compile(r"(\d+)[.,](\d+)")
_HOUR_AND_MINUTE = re.compile(r"([01]?\d|2[0-4])(?:\.([0-5]\d))?")
_MINUS = re.compile(r"(?:^|[\s(=:])[-−–]$")
_COUNTER = re.compile(f" ?[{KANJI}つか]")
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9}  # which may also be units
_EXACT = Context(prec=200)
_LONGEST_VALUE = 60


@dataclass(frozen=True, slots=True)
class Number:
    """A number written in digits. Values are strings such as `1000` and `0.25`, so that 3.10 is not 3.1."""

    text: str
    value: str
    also: tuple[str, ...] = ()  # other ways to say the same: 3 for 15:00
    parts: tuple[str, ...] = ()  # its values if it is several numbers after all, as in a date
    is_morning: bool = False  # so never the 3 that 15:00 may become
    is_negative: bool = False
    in_date: bool = False
    is_article: bool = False  # the 1 of 1週間, "a week"


def numbers_in(text: str, language: str, *, scaled: bool = True) -> list[Number]:
    """The numbers in digits. With `scaled`, words such as "million" multiply the number before them."""
    rules = rules_for(language)
    found: list[Number] = []
    scale_end = last_scale = minutes_start = -1
    for literal in _LITERAL.finditer(text):
        start, end = literal.span()
        digits = literal[0] if literal[0].isascii() else "".join(map(_ascii, literal[0]))
        if start == minutes_start:
            found += [Number(digits, _plain(digits))] if digits != "00" else []
        elif (time := _HOUR_AND_MINUTE.fullmatch(digits)) and (clock := _clock(rules).match(text, end)):
            found.append(_hour(literal[0], int(time[1]), (clock["half"] or "").lower()))
            found += [Number(literal[0], _plain(time[2]))] if time[2] not in (None, "00") else []
            minutes_start = clock.start("minutes")
        else:
            number = _number(literal, digits, rules)
            word = _scale(rules).match(text, end) if scaled and rules.scales else None
            scale = prod(rules.scales.get(part.lower(), 1) for part in word.groups() if part) if word else 1
            if word and _is_quantity(number.value):
                value = _EXACT.multiply(Decimal(number.value), scale)
                if start == scale_end and value < last_scale:  # 3万5千
                    value = _EXACT.add(value, Decimal(found.pop().value))
                number = Number(text[start : word.end()], _written(value), is_negative=number.is_negative)
                scale_end, last_scale = word.end(), scale
            elif start == scale_end and _is_quantity(number.value):  # 3万5000
                first = found.pop()
                number = Number(first.text + number.text, _written(Decimal(first.value) + Decimal(number.value)))
            found.append(number)
    return found


def spelled_values(text: str, language: str) -> Counter[str]:
    """The values of the numbers that are written in words, such as `twenty-five` or `zweiwöchig`."""
    rules = rules_for(language)
    run_of_words, word = _spelled(rules)
    values: Counter[str] = Counter()
    for run in run_of_words.findall(text.lower()):
        readings = {run, *run.split()}  # "two three-way valves" are not five
        values.update(str(_total(words, rules)) for reading in readings if (words := word.findall(reading)))
    return values


def repair_separators(source: str, translation: str, source_language: str, target_language: str) -> str:
    """Rewrite a copied thousands separator that the target language would read as its decimal mark. Offsets hold."""
    own, other = rules_for(target_language).decimal_mark, rules_for(source_language).decimal_mark
    if not own or not other or own == other:
        return translation
    thousands = re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}[{own}]\d{{3}}(?![.,]?\d)")
    copied = set(thousands.findall(source))
    if not copied:
        return translation
    copied -= {
        number.text.replace(other, own) for number in numbers_in(source, source_language) if other in number.text
    }
    return thousands.sub(lambda found: found[0].replace(own, other) if found[0] in copied else found[0], translation)


def localised(number: str, source_language: str, target_language: str) -> str:
    """A number with the target language's separators, if it has thousands. `3.10` may be a version, so it stays."""
    old, new = rules_for(source_language).decimal_mark, rules_for(target_language).decimal_mark
    has_thousands = old and new and re.fullmatch(rf"[1-9]\d{{0,2}}(?:[{new}]\d{{3}})+(?:[{old}]\d+)?", number)
    return number.translate(str.maketrans(old + new, new + old)) if has_thousands else number


def changed_numbers(
    source: str, translation: str, source_language: str, target_language: str
) -> tuple[list[str], list[str]]:
    """The numbers of the source that its translation lacks, and those that only the translation has."""
    scaled = bool(rules_for(source_language).scales and rules_for(target_language).scales)
    before, after = (
        numbers_in(source, source_language, scaled=scaled),
        numbers_in(translation, target_language, scaled=scaled),
    )
    lost, invented = _unmatched(before, after)
    if lost or invented:
        # Only one side is taken apart, or 10.05 would pass for 5.10.
        readings = [(lost, invented), _unmatched(_apart(lost), invented), _unmatched(lost, _apart(invented))]
        in_source, in_translation = (
            spelled_values(source, source_language),
            spelled_values(translation, target_language),
        )
        explained = [
            (
                _unexplained(first, in_translation - in_source, translation, target_language),
                _unexplained(second, in_source - in_translation, source, source_language),
            )
            for first, second in readings
        ]
        lost, invented = min(explained, key=lambda pair: len(pair[0]) + len(pair[1]))
    unsigned = [f"-{number.text}" for number in before if number.is_negative]
    if unsigned and re.search(r"(?i)[-−–‑] ?\D?\d|minus|moins|menos|минус|マイナス", translation):
        unsigned = []
    return unsigned + [number.text for number in lost], [number.text for number in invented]


def _ascii(character: str) -> str:
    return str(int(character)) if character.isdecimal() else {"．": ".", "，": ","}.get(character, character)


def _plain(digits: str) -> str:
    """Days and hours may lose a leading zero; longer codes may not."""
    return digits[1] if len(digits) == 2 and digits[0] == "0" else digits


def _written(value: Decimal) -> str:
    return f"{value.normalize(_EXACT):f}"


def _is_quantity(value: str) -> bool:
    return len(value) <= _LONGEST_VALUE and value.count(".") < 2


def _hour(text: str, hour: int, half: str) -> Number:
    if half == "a":
        return Number(text, str(hour % 12), ("12", "24") if hour == 12 else (), is_morning=True)
    if half == "p" and hour < 12:
        hour += 12
    return Number(text, str(hour), (str(hour - 12),) if hour > 12 else ())


def _number(literal: re.Match[str], digits: str, rules: Rules) -> Number:
    text, (start, end) = literal.string, literal.span()
    before, after = text[max(0, start - 5) : start], text[end : end + 3]
    value, *also = _values(digits, rules)
    if scale := re.match(r"(?i)([kmb])\b", after):
        also += [_written(Decimal(value) * _SHORT_SCALES.get(scale[1].lower(), 1))] if _is_quantity(value) else []
    elif (
        len(digits) == 4 and digits[-1] == "0" and after.startswith(("s", "'s", "’s", "er", "年代"))
    ):  # the 1970s, the 70s
        also.append(digits[2:])
    elif len(digits) == 2 and re.fullmatch(r"(?:19|20)\d\d[-–/]", before):  # 2010-11
        also.append(before[:2] + digits)
    is_list = re.fullmatch(rf"\d\d?\.\d\d|\d+(?:[{_SPACES}]\d+)+|\d+(?:[.,]\d+){{2,}}", digits) or (
        "." in digits and after.startswith(".") and rules.dotted_ordinals
    )
    return Number(
        literal[0],
        value,
        tuple(also),
        tuple(re.split(r"\D", digits)) if is_list else (),
        is_article=value == "1" and not rules.spaced and bool(_COUNTER.match(after)),
        is_negative=bool(_MINUS.search(before)) and not before[:-1].rstrip()[-1:].isdigit(),
        in_date=bool(re.match(r"[-/.]\d|\s?[月월]", after) or re.search(r"\d[-/.]$", before)),
    )


def _values(digits: str, rules: Rules) -> list[str]:
    """What a literal may mean. `1,000` depends on the language; `2,5` and `2.5` do not."""
    if digits.isdigit():
        return [_plain(digits)]
    values = []
    grouped, decimal = _GROUPED.fullmatch(digits), _DECIMAL.fullmatch(digits)
    if grouped and not (decimal and grouped["mark"] == rules.decimal_mark):
        values.append(_join(re.sub(r"\D", "", grouped["whole"]), grouped[3] or ""))
    if decimal and not (values and rules.decimal_mark):
        values.append(_join(decimal[1], decimal[2]))
    return values or [re.sub(r"\D", ".", digits)]


def _join(whole: str, fraction: str) -> str:
    return f"{whole}.{fraction}" if fraction.strip("0") else whole


def _apart(numbers: list[Number]) -> list[Number]:
    pieces = []
    for number in numbers:
        if len(number.parts) == 2 and _HOUR_AND_MINUTE.fullmatch(number.text):
            pieces.append(_hour(number.text, int(number.parts[0]), ""))
            pieces += [Number(number.text, _plain(part), in_date=True) for part in number.parts[1:] if part != "00"]
        else:
            pieces += [Number(number.text, _plain(part), in_date=True) for part in number.parts] or [number]
    return pieces


def _unmatched(first: list[Number], second: list[Number]) -> tuple[list[Number], list[Number]]:
    first, second = _pair_off(first, second, loosely=False)
    if first and second:
        first, second = _pair_off(first, second, loosely=True)
        second, first = _pair_off(second, first, loosely=True)
    return first, second


def _pair_off(first: list[Number], second: list[Number], loosely: bool) -> tuple[list[Number], list[Number]]:
    waiting = defaultdict(list)
    for number in second:
        waiting[None if loosely and number.is_morning else number.value].append(number)
    left = []
    for number in first:
        value = next((value for value in (number.also if loosely else [number.value]) if waiting.get(value)), None)
        if value is None:
            left.append(number)
        else:
            waiting[value].pop()
    return left, [number for rest in waiting.values() for number in rest]


def _unexplained(numbers: list[Number], spelled: Counter[str], other_text: str, language: str) -> list[Number]:
    """Those that the other side does not write as a number word or as the name of a month."""
    if any(number.in_date for number in numbers):
        names = enumerate(rules_for(language).months, 1)
        months = {str(month) for month, name in names if re.search(rf"(?i)\b(?:{name})", other_text)}
        numbers = [number for number in numbers if not (number.in_date and number.value in months)]
    return [
        number
        for number in numbers
        if not number.is_article and not any(map(spelled.get, (number.value, *number.also)))
    ]


def _total(words: list[str], rules: Rules) -> int:
    total = group = 0
    for word in words[:20]:
        if word in rules.number_words:
            group += rules.number_words[word]
        elif (scale := rules.scales[word]) < 1000 and rules.spaced:
            group = (group or 1) * scale
        elif scale > total:
            total, group = ((total + group) or 1) * scale, 0
        else:
            total, group = total + (group or 1) * scale, 0
    return total + group


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


@lru_cache(maxsize=256)
def _clock(rules: Rules) -> re.Pattern[str]:
    """What follows the hour of a time of day, or of the first in a range."""
    word = rf"(?:{_any_of(rules.clock_words)})(?![a-zа-я間])"
    marker = rf"\s?(?:(?P<half>[ap])\.?\s?m\b|{word})"
    later = r"(?:\s?(?:[-–]|\w{1,3}\s)\s?\d\d?(?:[:.]\d\d)?)?"
    return re.compile(rf"(?i)(?:(?:[:：]|\s?h\s?)(?P<minutes>[0-5]\d)(?!\d))?(?:{later}{marker}|(?(minutes)|(?!)))")


@lru_cache(maxsize=256)
def _scale(rules: Rules) -> re.Pattern[str]:
    """One or two scale words, as in `mil millones` and 千万."""
    word = rf"({_any_of(rules.scales)})(?![a-zà-ÿа-я])"
    return re.compile(rf"(?i)[{_SPACES}-]?(?:de\s)?{word}(?: ?{word})?")


@lru_cache(maxsize=256)
def _spelled(rules: Rules) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A run of number words, and one of them."""
    word = _any_of([*rules.number_words, *rules.scales])
    start, end = (r"\b" if rules.spaced else ""), (r"\b" if rules.spaced and not rules.compound_links else "")
    link = r"(?:[ -]?(?:and|und|et|y|și|şi)?[ -]?)"
    return re.compile(rf"{start}(?:{word})(?:{link}(?:{word})){{0,12}}{end}"), re.compile(word)
