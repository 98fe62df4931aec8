"""Terms in Japanese text: whole words only, in any conjugation and in any spelling that keeps their kanji.

Analysing every entry of a large glossary would take seconds. So an entry is filed under its skeleton, the letters that
all its forms share, and is analysed only when a text has that skeleton.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from senmon.glossary.boundaries import is_whole_in_unspaced_text
from senmon.text import japanese
from senmon.text.rules import Rules, rules_for
from senmon.text.words import KANJI, KATAKANA, Kind, Span, Word, fold

_JAPANESE = re.compile(f"[{KANJI}{KATAKANA}ぁ-ゖ]")
_LETTER = re.compile(r"[^ \u00a0\u3000][ﾞﾟ\u3099\u309a]?")
_VARIABLE = "ぁ-ゖーァ-オッヵヶ・ "  # endings and okurigana, and what differs between spellings of a loanword
_DROPPED, _KEPT = re.compile(f"[{_VARIABLE}]+"), re.compile(f"[^{_VARIABLE}]")
_KATAKANA_CUT = re.compile(f"[{KATAKANA}]{{2}}")
_KANA_KEY = 3  # letters; a term with no skeleton is filed under those that it begins with

_CONJUGATING = Kind.VERB, Kind.ADJECTIVE
_SURU = "為る"
_AFTER_VERB = frozenset({"ます", "たい", "た", "ながら"})
_UNMISTAKABLE_LENGTH = 4


class Found(NamedTuple):
    span: Span
    is_conjugated: bool = False
    is_respelt: bool = False  # as サーバ is for サーバー; another width does not count


class _Analysis(NamedTuple):
    normal: str
    spelling: str  # its words' dictionary forms
    kind: Kind  # of its last word
    endings: str  # see `_inner_endings`


def is_analysed(term: str, rules: Rules) -> bool:
    """Whether a term is one for this module. Those in Latin letters follow the usual rules for case and plurals."""
    return rules.language == "ja" and japanese.has_analyser() and _JAPANESE.search(term) is not None


def key_of(term: str) -> str:
    folded = fold(term)
    return _DROPPED.sub("", folded) or (letters := folded.replace(" ", ""))[: min(_KANA_KEY, len(letters) - 1) or 1]


class JapaneseText:
    """A place counts the folded letters of the text, without its spaces."""

    def __init__(self, text: str) -> None:
        self._text = text
        letters = [(_folded(found[0]), found.span()) for found in _LETTER.finditer(text)]
        self._letters = "".join([own for own, _ in letters])
        self._spans = [span for own, span in letters for _ in own]
        self._kept = [found.start() for found in _KEPT.finditer(self._letters)]

    def projections(self) -> Iterator[tuple[str, Sequence[int]]]:
        """The strings in which to look for keys, with the place of each of their letters: the skeleton, then kana."""
        yield _DROPPED.sub("", self._letters), self._kept
        yield from ((run[0], range(*run.span())) for run in _DROPPED.finditer(self._letters))

    def find(self, term: str) -> Iterator[Found]:
        key = key_of(term)
        for letters, places in self.projections():
            index = -1
            while (index := letters.find(key, index + 1)) >= 0:
                if found := self.at(term, places[index]):
                    yield found

    def at(self, term: str, place: int) -> Found | None:
        """The term, if it is there with the first letter of its key at that place."""
        letters, lead = _letters_of(term)
        if place >= lead and self._letters.startswith(letters, place - lead):
            span = self._spans[place - lead][0], self._spans[place - lead + len(letters) - 1][1]
            if self._is_whole(*span, term):
                return Found(span)
        for index in self._words_opening(place, lead):
            may_be = _analysed(term).normal.startswith(self._words[index].normal[:1])
            if may_be and (found := self._other_form(term, index)):
                return found
        return None

    def _words_opening(self, place: int, lead: int) -> range:
        """The words with which a term could begin if its key begins at that place, after `lead` other letters."""
        starts, spans, earlier = self._starts, self._spans, bisect_left(self._kept, place)
        first = max(0, bisect_right(starts, spans[max(0, place - lead)][0]) - 1)
        if earlier:  # no letter of the skeleton may come before the key
            first = max(first, bisect_right(starts, spans[self._kept[earlier - 1]][0]))
        return range(first, bisect_right(starts, spans[place][0]))

    @cached_property
    def _words(self) -> list[Word]:
        return japanese.words(self._text)

    @cached_property
    def _starts(self) -> list[int]:
        return [word.start for word in self._words]

    @cached_property
    def _edges(self) -> set[int]:
        return set(chain.from_iterable(word[:2] for word in self._words))

    def _is_inner_edge(self, offset: int) -> bool:
        word = self._words[bisect_right(self._starts, offset) - 1]
        return offset - word.start in _inner_edges(word.text)

    def _is_whole(self, start: int, end: int, term: str) -> bool:
        if inside := {start, end} - self._edges:
            # The analyser takes an unknown loanword for one word, and cuts rare names in the wrong places.
            may_be_wrong = end - start >= _UNMISTAKABLE_LENGTH and (
                all(_KATAKANA_CUT.match(self._text, edge - 1) for edge in inside) or not _DROPPED.search(term)
            )
            is_whole = is_whole_in_unspaced_text(self._text, start, end, rules_for("ja"))
            return is_whole and (may_be_wrong or all(map(self._is_inner_edge, inside)))
        following = bisect_left(self._starts, end)
        is_verb = self._words[following - 1].kind is Kind.VERB and self._normal(following) in _AFTER_VERB
        return not is_verb or _analysed(term).kind is not Kind.NOUN  # the noun 動き is not in 動きます

    def _other_form(self, term: str, first: int) -> Found | None:
        normal, spelling, kind, endings = _analysed(term)
        is_verbal_noun = normal.endswith(_SURU) and normal != _SURU
        rest = normal.removesuffix(_SURU) if is_verbal_noun else normal
        for last in range(first, len(self._words)):
            word = self._words[last]
            if not rest.startswith(part := word.normal.replace("・", "")):
                return None
            if not (rest := rest[len(part) :]):
                if is_verbal_noun and self._normal(last + 1) not in rules_for("ja").verb_markers:
                    return None
                if _inner_endings(words := self._words[first : last + 1 + is_verbal_noun]) != endings:
                    return None
                is_respelt = _spelling(self._words[first : last + 1]) + "する" * is_verbal_noun != spelling
                is_conjugated = kind in (*_CONJUGATING, Kind.FUNCTION) or _is_inflected(words[-1])
                return Found((words[0].start, words[-1].end), is_conjugated, is_respelt)
        return None

    def _normal(self, index: int) -> str:
        return self._words[index].normal if index < len(self._words) else ""


@lru_cache(maxsize=1 << 13)
def _inner_edges(word: str) -> set[int]:
    """The offsets between the parts of a noun, as in 東京|都. The 込む of 読み込む is no word."""
    return {part.start for part in japanese.words(word, "A") if part.kind in (Kind.NOUN, Kind.SUFFIX)}


@lru_cache(maxsize=1 << 13)
def _folded(letter: str) -> str:
    return fold(letter).replace(" ", "")


@lru_cache(maxsize=1 << 15)
def _letters_of(term: str) -> tuple[str, int]:
    """A term's letters, and how many of them come before its key."""
    letters = "".join(map(_folded, _LETTER.findall(term.strip())))
    first = _KEPT.search(letters)
    return letters, first.start() if first else 0


@lru_cache(maxsize=1 << 15)
def _analysed(term: str) -> _Analysis:
    words = japanese.words(term)
    normal = "".join(word.normal for word in words).replace("・", "")
    return _Analysis(normal, _spelling(words), words[-1].kind, _inner_endings(words))


def _inner_endings(words: list[Word]) -> str:
    """Only a term's last word may conjugate: 高い品質 is not in 効率が高く品質も良い."""
    return "".join(word.text[-1] for word in words[:-1] if word.kind in _CONJUGATING and _is_inflected(word))


def _is_inflected(word: Word) -> bool:
    return fold(word.text) != fold(word.lemma)


def _spelling(words: list[Word]) -> str:
    return fold("".join(word.lemma for word in words))
