"""One language's side of many sentence pairs, as flat arrays of its content words."""

from array import array
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from senmon.text.analysis import analyse
from senmon.text.rules import Rules, rules_for
from senmon.text.words import Kind, Span, Word, fold, forms_of, lemmas, possible_bases

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

_IGNORED = Kind.FUNCTION, Kind.NUMBER, Kind.SYMBOL


class Side:
    """A position numbers the content words of all the texts in a row. A phrase runs from `first` to `last`."""

    def __init__(self, texts: Sequence[str], language: str, advance: Callable[[int], None] = lambda _: None) -> None:
        self.texts, self.rules = texts, rules_for(language)
        numbers: dict[tuple[str, str, str, Kind], int] = {}
        rows, bounds, marked = array("i"), [0], []
        joiners, markers = self.rules.term_joiners, self.rules.verb_markers
        for text in texts:
            is_joined = False
            for word in analyse(text, language):
                if word.kind in _IGNORED:
                    if is_joined and (word.text in markers or word.normal in markers):
                        marked.append(len(rows) // 4 - 1)
                    is_joined = is_joined and word.text in joiners
                else:
                    rows.extend((numbers.setdefault(word[2:], len(numbers)), word.start, word.end, is_joined))
                    is_joined = True
            bounds.append(len(rows) // 4)
            advance(1)
        self.bounds: Indices = np.array(bounds)  # of each text's positions
        self._spellings, self.starts, self.ends, joined = np.array(rows, np.intp).reshape(-1, 4).T
        self.runs: Indices = np.cumsum(joined == 0)  # a phrase stays inside one run
        self._words = [Word(0, 0, *spelling) for spelling in numbers]
        known = {fold(word.text): word.text for word in self._words}
        self._bases = [_base(word, known, self.rules) for word in self._words]
        ids: dict[str, int] = {}
        keys = map(fold, self._bases) if self.rules.spaced else (word.normal for word in self._words)
        self.ids: Indices = np.array([ids.setdefault(key, len(ids)) for key in keys], np.intp)[self._spellings]
        self.vocabulary = list(ids)
        self._verbs = self.where(lambda word: _is_verb(word, self.rules))
        self._verbs[marked] = True

    @cached_property
    def text_numbers(self) -> Indices:
        """The text that each position is in."""
        return np.repeat(np.arange(len(self.texts)), np.diff(self.bounds))

    def word(self, position: int) -> Word:
        """Without its offsets."""
        return self._words[int(self._spellings[position])]

    def span(self, first: int, last: int) -> Span:
        return int(self.starts[first]), int(self.ends[last])

    def touches(self, position: int) -> bool:
        """Whether the next word follows this one with nothing in between."""
        is_in_run = 0 <= position < len(self.runs) - 1 and self.runs[position] == self.runs[position + 1]
        return bool(is_in_run and self.ends[position] == self.starts[position + 1])

    def written(self, first: int, last: int) -> str:
        return self.texts[int(self.text_numbers[first])][slice(*self.span(first, last))]

    def with_base(self, first: int, last: int) -> str:
        """A phrase with its last word in the singular."""
        return self.written(first, last).removesuffix(self.word(last).text) + self._bases[int(self._spellings[last])]

    def where(self, test: Callable[[Word], bool]) -> Flags:
        return np.array(list(map(test, self._words)), bool)[self._spellings]

    def phrases(self, length: int) -> Indices:
        """The first position of every phrase with so many words."""
        count = max(0, len(self.runs) - length + 1)
        return np.flatnonzero(self.runs[:count] == self.runs[length - 1 :])

    def keys(self, first: Indices, last: Indices) -> NDArray[np.int64]:
        """A hash of each phrase, which is the same for all its forms."""
        keys = np.zeros(len(first), np.int64)
        for offset in range(int((last - first).max(initial=0)) + 1):
            longer = keys * 1_000_000_007 + self.ids[np.minimum(first + offset, last)] + 1
            keys = np.where(first + offset <= last, longer, keys)
        return keys

    def are_nominal(self, first: Indices, last: Indices) -> Flags:
        """Whether each phrase could be a noun phrase, as far as the language shows its word classes."""
        heads = (Kind.NOUN, Kind.SUFFIX) if self.rules.capitalised_nouns or not self.rules.spaced else tuple(Kind)
        verbs = np.cumsum(self._verbs)
        cannot_begin = self.where(lambda word: word.kind is Kind.SUFFIX) | self._verbs
        can_end = self.where(lambda word: word.kind in heads)
        return np.asarray(can_end[last] & ~cannot_begin[first] & (verbs[first] == verbs[last]))


def _is_verb(word: Word, rules: Rules) -> bool:
    """A participle before a noun is longer than its infinitive, and counts as an adjective."""
    if rules.capitalised_nouns and word.kind is not Kind.NOUN:
        return word.lemma.endswith(rules.infinitive_endings) and len(word.text) <= len(word.lemma)
    return word.kind is Kind.VERB


def _base(word: Word, known: dict[str, str], rules: Rules) -> str:
    """The form under which a glossary would find the word: `setting` for `settings`, but not `set` for `setting`."""
    if not rules.spaced:
        return word.text
    folded, dictionary = fold(word.text), lemmas(rules.language)
    if rules.capitalised_nouns and word.normal != folded:
        return word.lemma
    is_listed = word.normal != folded or word.text in dictionary or folded in dictionary
    bases = [word.lemma] if is_listed else [known[base] for base in possible_bases(folded, rules)[1:] if base in known]
    for base in bases:
        if fold(base) != folded and folded in forms_of(base, rules, is_last=True, may_be_verb=False):
            return word.text[0] + base[1:]
    return word.text
