"""Cutting text into sentences and clauses, and joining their translations."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

import sentencex

from senmon.text.rules import Rules, rules_for
from senmon.text.words import UNSPACED, Span

LONGEST_SENTENCE = 2000  # characters; anything longer is cut at clauses

# Three spaces part columns, as a tab does.
_LINE = re.compile(r"(?:[^ \t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]++| {1,2}+(?! ))++")
_CLOSERS = "\"'“”‘’«»‹›)\\]」』）】\ufffc"  # a code may be a closing tag
_SPACED_STOPS = ".!?…؟।۔።։"
_STOP = re.compile(
    rf"(?<![{_SPACED_STOPS}])(?P<stop>[{_SPACED_STOPS}]++)(?P<closers>(?:[{_CLOSERS}]|\s»(?=\s))*+)\s++(?=\S)"
    rf"|(?:[。｡！？]|(?<=[{UNSPACED}])[!?]|．(?![\dＡ-Ｚａ-ｚ]))[。！？!?]*+[”’」』）】)]*+\s*+"
)
# sentencex never cuts between quotation marks, where a model drops sentences as readily as anywhere else.
_WITHOUT_QUOTES = str.maketrans(dict.fromkeys('"“”„‘«»‹›()[]', " ") | {"'": "ʼ", "’": "ʼ"})
_CONTEXT = 40
_FIRST_WORD = re.compile(r"[^\w\ufffc]{0,4}([\w\ufffc]*)(\.?)")
_BRACKET = re.compile(r"[(\[（【「『]|(?P<close>[)\]）】」』])")
_LONGEST_ASIDE = 300  # characters; brackets around more than this are no reason to keep it in one piece

_UNIT = re.compile(rf"[{UNSPACED}][、。，；：！？」』）ー]{{0,9}}|(?:[^\s{UNSPACED}]|(?<=\d)\s(?=\d{{3}}\b)){{1,200}}")
_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")


def sentence_spans(text: str, language: str) -> list[Span]:
    """The sentences of a text. They cover all but the white space around them, and never two lines or columns."""
    rules = rules_for(language)
    spans: list[Span] = []
    for line in _LINE.finditer(text):
        for start, end in _between(line[0], list(_sentence_starts(line[0], rules))):
            offset = line.start() + start
            if end - start <= LONGEST_SENTENCE:
                spans.append((offset, offset + end - start))
            else:
                clauses = clause_spans(line[0][start:end], language, LONGEST_SENTENCE // 20)
                spans.extend((offset + first, offset + last) for first, last in clauses)
    return spans


def clause_spans(text: str, language: str, most_words: int) -> list[Span]:
    """Pieces of a sentence, each of at most `most_words`, cut at the strongest boundaries that it has.

    Two characters of an unspaced script count as a word, and so does every twentieth character of a long word.
    """
    units = list(_UNIT.finditer(text))
    sizes = [0, *accumulate(0.5 if _UNSPACED_LETTER.match(unit[0]) else 1 + len(unit[0]) // 20 for unit in units)]
    rules, asides = rules_for(language), _asides(text)
    cuts, first = [], 0
    while sizes[-1] - sizes[first] > most_words and first + 1 < len(units):
        last = min(max(bisect_right(sizes, sizes[first] + most_words) - 1, first + 1), len(units) - 1)
        remaining = sizes[-1] - sizes[first]
        even = sizes[first] + remaining / -(-remaining // max(most_words, 1))
        ranked = []
        for index in range(first + 1, last + 1):
            strength = _strength(units[index - 1][0], units[index][0], rules)
            is_scrap = min(sizes[index] - sizes[first], sizes[-1] - sizes[index]) < min(4, most_words / 4)
            penalty = 4 * (units[index].start() in asides) + 3 * is_scrap
            ranked.append((strength - penalty, -abs(sizes[index] - even), index))
        first = max(ranked)[2]
        cuts.append(units[first].start())
    return _between(text, cuts)


def joiner(gap: str, source: str, target: str) -> str:
    """What stands between two translated sentences, given the white space between their sources."""
    if gap and not _LINE.fullmatch(gap):
        return gap
    if not rules_for(target).spaced:
        return "" if rules_for(source).spaced else gap
    return gap.replace("\u3000", " ") or " "


def _between(text: str, cuts: list[int]) -> list[Span]:
    spans = []
    for start, end in pairwise([0, *cuts, len(text)]):
        piece = text[start:end]
        if length := len(piece.strip()):
            start += len(piece) - len(piece.lstrip())
            spans.append((start, start + length))
    return spans


def _sentence_starts(line: str, rules: Rules) -> Iterator[int]:
    stops = list(_STOP.finditer(line))
    asides = _asides(line) if stops else set()
    start = len(line) - len(line.lstrip())
    for stop in stops:
        if stop.end() in asides:
            continue
        if _ends_sentence(line, start, stop, rules) if stop["stop"] else not _is_quoted_speech(line, stop):
            start = stop.end()
            yield start


def _is_quoted_speech(line: str, stop: re.Match[str]) -> bool:
    """Whether a Japanese sentence goes on after a closing bracket, as in 「帰ろう。」と言った."""
    return stop[0][-1] in "”」』）)" and "ぁ" <= line[stop.end() : stop.end() + 1] <= "ん"


def _ends_sentence(line: str, start: int, stop: re.Match[str], rules: Rules) -> bool:
    before = line[max(start, stop.start() - _CONTEXT) : stop.start()].split() or [""]
    last = before[-1].lstrip("\"'“„‘«([\ufffc") or before[-1][-1:]
    following = _FIRST_WORD.match(line, stop.end())
    assert following
    first, closers = following[1], stop["closers"].strip("\ufffc")
    if line[stop.end()] in ",;:)]" or (stop["stop"] in ("...", "…") and not first[:1].isupper()):
        return False
    if first.islower() and not first[0].isdigit():
        is_casual = line[start].islower()  # then the writer uses no capitals, and the missing one says nothing
        if closers or not _may_end_before_lower_case(last, stop["stop"], is_casual, len(before), rules):
            return False
    if stop["stop"] != "." or closers:
        return True
    if last.lower() in rules.abbreviations:
        return False
    if last.lower() in rules.abbreviations_before_numbers:
        return first.istitle() and first.isalpha() and len(first) > 1
    if len(before) == 1 and (len(last) == 1 or last.replace(".", "").isdigit()):  # the label of a list item
        return False
    if first.istitle() and first.lower() in rules.sentence_openers and not following[2]:
        return True
    if (len(last) == 1 and last.isalpha()) or (rules.dotted_ordinals and last.isdigit() and len(last) <= 3):
        return False
    return not last[-1:].isalpha() or _sentencex_cuts(last, line[stop.end() : stop.end() + _CONTEXT], rules)


def _may_end_before_lower_case(last: str, stop: str, is_casual: bool, words: int, rules: Rules) -> bool:
    """A model drops a sentence that is not cut off, so only what may be an abbreviation or a name holds a cut back."""
    if stop == "?":
        return last[-1:].isalnum()
    if stop == "!":
        return last.islower() or (words == 1 and last.lower() in rules.short_words)
    is_common = last.lower() in rules.function_words or last.lower() in rules.short_words
    return stop == "." and last.isalpha() and (is_common or (len(last) > 4 and (is_casual or last.islower())))


def _sentencex_cuts(last: str, after: str, rules: Rules) -> bool:
    """Ask sentencex, which knows the abbreviations of many languages. It is quadratic, so it sees only an excerpt."""
    head = f"{last}.".translate(_WITHOUT_QUOTES).encode(errors="replace").decode()
    tail = after.translate(_WITHOUT_QUOTES).encode(errors="replace").decode().lstrip()
    sentences = sentencex.segment(rules.language, f"{head} {tail}")
    return len(head) in accumulate(len(sentence.rstrip()) for sentence in sentences)


def _asides(text: str) -> set[int]:
    """The offsets at which a cut would part a pair of brackets."""
    opened: list[int] = []
    outermost: list[Span] = []
    for bracket in _BRACKET.finditer(text):
        if not bracket["close"]:
            opened.append(bracket.end())
        elif opened and bracket.end() - (start := opened.pop()) <= _LONGEST_ASIDE:
            while outermost and outermost[-1][0] > start:
                outermost.pop()
            outermost.append((start, bracket.end()))
    return {offset for start, end in outermost for offset in range(start, end)}


def _strength(before: str, after: str, rules: Rules) -> int:
    """How good a place the gap between two words is for a cut."""
    mark, is_conjunction = before[-1], after.lower() in rules.conjunctions
    if mark in ";；。！？!?" or (mark == "." and len(before) > 2 and before[:-1].lower() not in rules.abbreviations):
        return 6
    if mark in ":：—–":
        return 5
    if mark in ",，、،":
        return 4 if is_conjunction else 3
    if is_conjunction:
        return 2
    if mark.isdigit() or after[0] in ";:!?»" or before.lower() in rules.function_words:
        return -1
    return int(mark in "はがをにでてし" and not "ぁ" <= after[0] <= "ん")  # after a Japanese particle
