"""Finding a glossary's entries in a source text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from senmon.glossary.boundaries import is_whole_in_unspaced_text
from senmon.glossary.terms import Status, Term
from senmon.text.rules import rules_for
from senmon.text.words import WORD, Span, fold, folded_words, forms_of, is_acronym, possible_bases, starts_sentence

_SHORTEST_INSIDE_WORD = 4  # `cat` is in `category` by accident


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


class Glossary:
    """An index of terms for one language pair. Its size has no bearing on the time that a search takes.

    An `insistent` one holds the few terms that were given with one particular text, and so are meant to be in it. One
    that is not there as a word is also looked for inside longer words, as `load` is in `Download`.
    """

    def __init__(self, terms: Iterable[Term], source: str, target: str, *, insistent: bool = False) -> None:
        self._insistent = insistent
        self._rules, self._target_rules = rules_for(source), rules_for(target)
        self._sourceless: list[Term] = []
        self._entries: dict[str, list[Term]] = {}  # by folded words, each followed by a space
        self._beginnings: set[str] = set()  # of the keys of several words
        for term in terms:
            if not term.target.strip():
                continue
            words = [f"{word} " for word in folded_words(term.source)]
            if not words:
                self._sourceless.append(term)
                continue
            self._entries.setdefault("".join(words), []).append(term)
            self._beginnings.update(accumulate(words[:-1]))

    def __bool__(self) -> bool:
        return bool(self._entries or self._sourceless)

    def find(self, text: str) -> list[Occurrence]:
        return find_terms([self], text)

    def _hits(self, text: str, words: list[re.Match[str]]) -> Iterator[tuple[Span, _Hit]]:
        """Every entry in the text, overlapping or not."""
        bases = [possible_bases(fold(word[0]), self._rules) for word in words]
        for first in range(len(words)):
            beginnings = [""]
            for last in range(first, len(words)):
                beginnings, keys = [], [f"{beginning}{base} " for beginning in beginnings for base in bases[last]]
                hit = None
                for key in keys:  # the text's own spelling comes first
                    if key in self._beginnings:
                        beginnings.append(key)
                    if not hit and key in self._entries:
                        hit = self._confirm(self._entries[key], text, words[first : last + 1])
                if hit:
                    yield (words[first].start(), words[last].end()), hit
                if not beginnings:
                    break

    def _hits_inside_words(self, text: str, found: set[Term]) -> Iterator[tuple[Span, _Hit]]:
        """The first place of each entry that is not among those `found`."""
        for terms in self._entries.values():
            source = terms[0].source.strip()
            if len(source) < _SHORTEST_INSIDE_WORD or not found.isdisjoint(terms):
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
    words = list(WORD.finditer(text)) if any(glossary._entries for glossary in glossaries) else []
    hits: dict[Span, list[_Hit]] = {}
    for glossary in glossaries:
        found = list(glossary._hits(text, words))
        if glossary._insistent:
            found += glossary._hits_inside_words(text, {term for _, hit in found for term in hit.terms})
        for span, hit in found:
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
