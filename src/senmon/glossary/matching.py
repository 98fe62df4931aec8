"""Finding a glossary's entries in a source text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from senmon.glossary.boundaries import is_whole_in_unspaced_text
from senmon.glossary.japanese import JapaneseText, is_analysed, key_of
from senmon.glossary.terms import Status, Term
from senmon.text.rules import rules_for
from senmon.text.words import WORD, Span, fold, folded_words, forms_of, is_acronym, possible_bases, starts_sentence

_SHORTEST_INSIDE_WORD = 4  # `cat` is in `category` by accident
_SHORTEST_JAPANESE = 2
# A sentence is searched several times on its way through the pipeline, with the rest of its batch in between.
_REMEMBERED_TEXTS, _LONGEST_REMEMBERED = 8192, 1000


@dataclass(frozen=True, slots=True)
class Occurrence:
    """What a glossary asks for at one place in a text, or, with no source and no span, of the whole text."""

    start: int | None
    end: int | None
    source: str | None  # as the glossary spells it
    targets: tuple[str, ...]  # any of them counts; empty if the entry only bans
    required: bool
    banned: tuple[str, ...] = ()
    inflected: bool = False  # the text has another form of the source term, such as its plural

    @property
    def span(self) -> Span | None:
        return None if self.start is None or self.end is None else (self.start, self.end)


@dataclass(frozen=True, slots=True)
class _Hit:
    terms: list[Term]
    inflected: bool


class _Index:
    """Terms by key. The sorted keys also tell whether a string begins one, which ends a search early."""

    def __init__(self) -> None:
        self.terms: dict[str, list[Term]] = {}

    @cached_property
    def _keys(self) -> list[str]:
        return sorted(self.terms)

    def has_beginning(self, beginning: str) -> bool:
        index = bisect_left(self._keys, beginning)
        return index < len(self._keys) and self._keys[index].startswith(beginning)


class Glossary:
    """An index of terms for one language pair. Its size has no bearing on the time that a search takes.

    An `insistent` one holds the few terms that were given with one particular text, and so are meant to be in it. One
    that is not there as a word is also looked for inside longer words, as `load` is in `Download`.
    """

    def __init__(self, terms: Iterable[Term], source: str, target: str, *, insistent: bool = False) -> None:
        self._insistent = insistent
        self._rules, self._target_rules = rules_for(source), rules_for(target)
        self._sourceless: list[Term] = []
        self._by_words, self._japanese = _Index(), _Index()  # the first by folded words, joined by spaces
        self._remembered: dict[str, list[tuple[Span, _Hit]]] = {}
        for term in terms:
            if not term.target.strip():
                continue
            if is_analysed(term.source, self._rules):
                self._japanese.terms.setdefault(key_of(term.source), []).append(term)
            elif key := " ".join(folded_words(term.source)):
                self._by_words.terms.setdefault(key, []).append(term)
            else:
                self._sourceless.append(term)

    def __bool__(self) -> bool:
        return bool(self._by_words.terms or self._japanese.terms or self._sourceless)

    def find(self, text: str) -> list[Occurrence]:
        return find_terms([self], text)

    def _hits(self, text: str) -> list[tuple[Span, _Hit]]:
        """Every entry in the text, overlapping or not."""
        if (hits := self._remembered.get(text)) is None:
            hits = [*self._hits_by_words(text), *self._japanese_hits(text)]
            if self._insistent:
                hits += self._hits_inside_words(text, {term for _, hit in hits for term in hit.terms})
            if len(self._remembered) >= _REMEMBERED_TEXTS:
                self._remembered.clear()
            if len(text) <= _LONGEST_REMEMBERED:
                self._remembered[text] = hits
        return hits

    def _hits_by_words(self, text: str) -> Iterator[tuple[Span, _Hit]]:
        index = self._by_words
        words = list(WORD.finditer(text)) if index.terms else []
        for first in range(len(words)):
            if is_analysed(words[first][0], self._rules):
                continue
            beginnings = [""]
            for last in range(first, len(words)):
                bases = possible_bases(fold(words[last][0]), self._rules)
                beginnings, keys = [], [beginning + base for beginning in beginnings for base in bases]
                hit = None
                for key in keys:  # the text's own spelling comes first
                    if index.has_beginning(f"{key} "):
                        beginnings.append(f"{key} ")
                    if not hit and key in index.terms:
                        hit = self._confirm(index.terms[key], text, words[first : last + 1])
                if hit:
                    yield (words[first].start(), words[last].end()), hit
                if not beginnings:
                    break

    def _japanese_hits(self, text: str) -> Iterator[tuple[Span, _Hit]]:
        if not (index := self._japanese).terms:
            return
        analysed = JapaneseText(text)
        by_span: dict[Span, dict[tuple[bool, bool], list[Term]]] = {}
        for letters, places in analysed.projections():
            for start, place in enumerate(places):
                for end in range(start + 1, len(letters) + 1):
                    listed = index.terms.get(key := letters[start:end], ())
                    if not listed and end > start + 1 and not index.has_beginning(key):
                        break
                    for term in listed:
                        if found := analysed.at(term.source, place):
                            distance = found.is_respelt, found.is_conjugated
                            by_span.setdefault(found.span, {}).setdefault(distance, []).append(term)
        for span, terms in by_span.items():
            nearest = min(terms)  # the text's own spelling comes first
            yield span, _Hit(terms[nearest], inflected=nearest[1])

    def _hits_inside_words(self, text: str, found: set[Term]) -> Iterator[tuple[Span, _Hit]]:
        """The first place of each entry that is not among those `found`."""
        by_source: dict[tuple[str, ...], list[Term]] = {}
        for term in chain(*self._by_words.terms.values(), *self._japanese.terms.values()):
            by_source.setdefault(tuple(folded_words(term.source)), []).append(term)
        for terms in by_source.values():
            source = terms[0].source.strip()
            shortest = _SHORTEST_JAPANESE if is_analysed(source, self._rules) else _SHORTEST_INSIDE_WORD
            if len(source) < shortest or not found.isdisjoint(terms):
                continue
            for place in re.finditer(rf"(?i){re.escape(source)}(?=(\w{{0,9}}))", text):
                if place[0] + place[1] not in self._rules.lookalike_names:
                    yield place.span(), _Hit(terms, False)
                    break

    def _confirm(self, terms: list[Term], text: str, words: list[re.Match[str]]) -> _Hit | None:
        start, end = words[0].start(), words[-1].end()
        found, written = text[start:end], [word[0] for word in words]
        if not is_whole_in_unspaced_text(text, start, end, self._rules):
            return None
        if len(terms) == 1 and found == terms[0].source:
            return _Hit(terms, False)
        inflected = [fold(word) for word in written] != folded_words(terms[0].source)
        if inflected and found in self._rules.lookalike_names:
            return None
        fitting = [term for term in terms if self._fits(term, found, written)]
        # Of "Polish" and "polish", the one that is written as in the text is meant.
        same_case = [term for term in fitting if term.source.strip()[0] == found[0]]
        if any(term.status != Status.BANNED for term in same_case):
            fitting = [term for term in fitting if term.status == Status.BANNED or term in same_case]
        return _Hit(fitting, inflected) if fitting else None

    def _fits(self, term: Term, found: str, written: list[str]) -> bool:
        source, target = term.source.strip(), term.target.strip()
        if found == source:
            return True
        if len(found.split()) > len(source.replace("-", " ").split()):  # ".NET" is not in "the end. NET"
            return False
        is_name = source == target and not self._rules.capitalised_nouns
        may_be_acronym = len(written) == 1 or not source.isupper()
        # The target tells whether an entry can be a verb: "pumped" is no use of pump → Pumpe.
        may_be_verb = target.islower() and target.endswith(self._target_rules.infinitive_endings)
        for position, (listed, word) in enumerate(zip(WORD.findall(source), written, strict=False), 1):
            if may_be_acronym and is_acronym(listed) and not _is_same_acronym(listed, word):
                return False
            if is_name and not listed.islower() and word.islower():
                return False
            if fold(word) not in forms_of(
                listed, self._rules, is_last=position == len(written), may_be_verb=may_be_verb
            ):
                return False
        return True


def find_terms(glossaries: Sequence[Glossary], text: str) -> list[Occurrence]:
    """The occurrences in a text, in order, and then those without a source.

    Of overlapping entries, the longest wins. For the same words, the first glossary that gives a target wins.
    """
    hits: dict[Span, list[_Hit]] = {}
    for glossary in glossaries:
        for span, hit in glossary._hits(text):
            hits.setdefault(span, []).append(hit)

    occurrences = []
    taken = bytearray(len(text))
    for start, end in sorted(hits, key=lambda span: (span[0] - span[1], span[0])):
        if taken.find(1, start, end) < 0:
            occurrences.append(occurrence := _merge(hits[start, end], start, end))
            if occurrence.targets:
                taken[start:end] = b"\1" * (end - start)
    occurrences.sort(key=lambda occurrence: occurrence.start or 0)
    sourceless = dict.fromkeys(_merge([_Hit([term], False)]) for each in glossaries for term in each._sourceless)
    return [*occurrences, *sourceless]


def form_to_show(target: str, occurrence: Occurrence, text: str) -> str:
    """A target as it should stand in the translation: with a capital where its source begins a sentence with one."""
    start = occurrence.start
    if start is not None and text[start].isupper() and starts_sentence(text, start) and target.split()[0].islower():
        return target if target == occurrence.source else target[0].title() + target[1:]
    return target


def _is_same_acronym(listed: str, word: str) -> bool:
    singular = word.removesuffix("s")
    return singular.isupper() and fold(singular) == fold(listed)


def _merge(hits: list[_Hit], start: int | None = None, end: int | None = None) -> Occurrence:
    banned: dict[str, None] = {}
    for hit in hits:
        allowed = [term for term in hit.terms if term.status != Status.BANNED and term.target.strip() not in banned]
        required = [term for term in allowed if term.status == Status.REQUIRED]
        targets = dict.fromkeys(term.target.strip() for term in required or allowed)
        banned |= dict.fromkeys(term.target.strip() for term in hit.terms if term.status == Status.BANNED)
        if targets:
            break
    source = (required or allowed or hit.terms)[0].source.strip() or None
    bans = tuple(word for word in banned if word not in targets)
    return Occurrence(start, end, source, tuple(targets), bool(required), bans, hit.inflected)
