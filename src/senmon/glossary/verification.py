"""Checking a finished translation for the terms that its source called for.

Doubt counts against the translation: a term wrongly missed costs a retry, but one wrongly met breaks the guarantee.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain

from senmon.glossary.boundaries import is_part_of_compound, is_whole_in_unspaced_text
from senmon.glossary.japanese import JapaneseText, is_analysed
from senmon.glossary.matching import Occurrence
from senmon.text.rules import Rules, rules_for
from senmon.text.words import WORD, Span, fold, forms_of, starts_sentence, umlaut_plurals


@dataclass(frozen=True, slots=True)
class Use:
    """What became of one occurrence."""

    occurrence: Occurrence
    target: str  # the synonym that was used, or else the first
    span: Span | None  # in the translation

    @property
    def met(self) -> bool:
        return self.span is not None


@dataclass(frozen=True, slots=True)
class BannedUse:
    word: str  # as the glossary spells it
    span: Span


@dataclass(frozen=True, slots=True)
class Verdict:
    uses: list[Use]  # one for each occurrence that has targets, in their order
    banned: list[BannedUse]

    @property
    def missing(self) -> list[Occurrence]:
        """The required occurrences that were not met."""
        return [use.occurrence for use in self.uses if use.occurrence.required and not use.met]


def verify(occurrences: Sequence[Occurrence], translation: str, target_language: str) -> Verdict:
    """Give each occurrence a use of its own in the translation, and find the banned words."""
    if not occurrences:
        return Verdict([], [])
    text = _Translation(translation, rules_for(target_language))
    wanted = [occurrence for occurrence in occurrences if occurrence.targets]
    uses = [Use(occurrence, occurrence.targets[0], None) for occurrence in wanted]
    claimed, approved = bytearray(len(translation)), bytearray(len(translation))
    bans = dict.fromkeys(word for occurrence in occurrences for word in occurrence.banned)
    unclaimed: dict[tuple[object, ...], Iterator[tuple[str, Span]]] = {}  # repeats go on where the last one stopped
    for index in sorted(range(len(wanted)), key=lambda index: _turn(wanted[index])):
        occurrence = wanted[index]
        key = occurrence.targets, occurrence.source, occurrence.inflected
        if key not in unclaimed:
            unclaimed[key] = text.uses(occurrence, bans)
        for target, (start, end) in unclaimed[key]:
            if occurrence.source is None or claimed.find(1, start, end) < 0:
                uses[index] = Use(occurrence, target, (start, end))
                claimed[start:end] = approved[start:end] = b"\1" * (end - start)
                break

    found = [BannedUse(word, span) for word in bans for span in text.spans(word, plural=True)]
    if found:
        for rest in unclaimed.values():
            for _, (start, end) in rest:
                approved[start:end] = b"\1" * (end - start)
    return Verdict(uses, sorted((use for use in found if approved.find(0, *use.span) >= 0), key=lambda use: use.span))


def has_term(translation: str, target: str, language: str) -> bool:
    """Whether a text has a target in any form that `verify` could accept."""
    occurrence = Occurrence(None, None, None, (target,), True, inflected=True)
    return any(_Translation(translation, rules_for(language)).uses(occurrence, ()))


def respellings(occurrences: Sequence[Occurrence], translation: str, language: str) -> list[tuple[int, int, str]]:
    """The edits that give Japanese terms their listed spelling where a text has another: サーバ for サーバー."""
    rules = rules_for(language)
    if not any(is_analysed(target, rules) for occurrence in occurrences for target in occurrence.targets):
        return []
    text = _Translation(translation, rules)
    return [
        (*use.span, use.target)
        for use in verify(occurrences, translation, language).uses
        if use.span and use.occurrence.required and is_analysed(use.target, rules)
        if translation[slice(*use.span)] != use.target
        if any(found.span == use.span and not found.is_conjugated for found in text.japanese.find(use.target))
    ]


def _turn(occurrence: Occurrence) -> tuple[bool, bool, int, int]:
    """Those with the least choice choose first, so that `Belag` does not take the `Bremsbelag` that another needs."""
    targets = occurrence.targets
    return occurrence.source is None, not occurrence.required, -min(map(len, targets)), len(targets)


class _Translation:
    def __init__(self, text: str, rules: Rules) -> None:
        self._text, self._rules = text, rules

    @cached_property
    def _words(self) -> list[re.Match[str]]:
        return list(WORD.finditer(self._text))

    @cached_property
    def _folded(self) -> list[str]:
        return [fold(word[0]) for word in self._words]

    @cached_property
    def japanese(self) -> JapaneseText:
        return JapaneseText(self._text)

    def uses(self, occurrence: Occurrence, bans: Iterable[str]) -> Iterator[tuple[str, Span]]:
        """Whole words first: compounds may need the dictionary, and are not looked at if those are enough."""
        for target in occurrence.targets:
            for span in self._as_words(target, occurrence.inflected, is_name=target == occurrence.source):
                yield target, span
        for target in occurrence.targets:
            for span in chain(self._in_compounds(target, occurrence.inflected), self._respelt(target, bans)):
                yield target, span
        for target in occurrence.targets:  # with a number attached, as in Ventil2
            for found in re.finditer(rf"(?<!\w){re.escape(target)}(?<!\d)(?=\d)", self._text):
                yield target, found.span()

    def spans(self, term: str, plural: bool) -> list[Span]:
        return [*self._as_words(term, plural, is_name=False), *self._in_compounds(term, plural)]

    def _respelt(self, term: str, banned: Iterable[str]) -> list[Span]:
        """Other spellings of a Japanese term, unless they are banned. A ban is on one spelling alone."""
        if not is_analysed(term, self._rules):
            return []
        forbidden = {span for word in banned for span in self.spans(word, plural=True)}
        return [found.span for found in self.japanese.find(term) if found.is_respelt and found.span not in forbidden]

    def _as_words(self, term: str, plural: bool, is_name: bool) -> Iterator[Span]:
        if is_analysed(term, self._rules):
            yield from (found.span for found in self.japanese.find(term) if not found.is_respelt)
            return
        listed = _listed_words(term, self._rules, plural)
        for first in range(len(self._words) - len(listed) + 1):
            if self._folded[first] not in listed[0].forms:
                continue
            if all(self._fits(word, first + index, is_name) for index, word in enumerate(listed)):
                start, end = self._words[first].start(), self._words[first + len(listed) - 1].end()
                is_spaced_alike = len(self._text[start:end].split()) == len(term.split())
                if is_spaced_alike and is_whole_in_unspaced_text(self._text, start, end, self._rules):
                    yield start, end

    def _fits(self, listed: "_Listed", index: int, is_name: bool) -> bool:
        word, folded = self._words[index], self._folded[index]
        if folded not in listed.forms:
            return False
        if word[0].isupper():
            return True
        if "ß" in listed.written and "ß" not in folded:
            return False
        if any(map(str.isupper, listed.written[1:])) or (is_name and not listed.written.islower()):
            return word[0].startswith(listed.written)  # "it" is not IT, nor "Iphone" iPhone
        if folded == fold(listed.written) or not self._rules.capitalised_nouns or not listed.is_last:
            return True
        is_noun = listed.written[0].isupper()  # "raten" is no form of Rat, nor "Reifen" of reif
        return word[0][0].isupper() == is_noun or (not is_noun and starts_sentence(self._text, word.start()))

    def _in_compounds(self, term: str, plural: bool) -> Iterator[Span]:
        listed = _listed_words(term, self._rules, plural)
        if not self._rules.compound_links or len(listed) > 1 or not term.istitle() or not term.isalpha():
            return
        forms, base = listed[0].forms, fold(term)
        endings = tuple(forms)
        for word, folded in zip(self._words, self._folded, strict=True):
            if not (base in folded or folded.endswith(endings)) or folded in forms:
                continue
            if not word[0][0].isupper() or len(folded) != len(word[0]):
                continue
            as_head = [(len(folded) - len(form), len(folded)) for form in sorted(forms) if folded.endswith(form)]
            inside = [(start, start + len(base)) for start in [folded.find(base)] if start >= 0]
            for start, end in as_head or inside:
                if is_part_of_compound(base, folded, (start, end), self._rules):
                    yield word.start() + start, word.start() + end
                    break


@dataclass(frozen=True, slots=True)
class _Listed:
    """One word of a target term."""

    written: str
    forms: frozenset[str]  # folded
    is_last: bool


@lru_cache(maxsize=1 << 13)
def _listed_words(term: str, rules: Rules, plural: bool) -> tuple[_Listed, ...]:
    words = WORD.findall(term)
    listed = []
    for position, written in enumerate(words, 1):
        is_last = position == len(words)
        forms = forms_of(written, rules, is_last=is_last, may_be_verb=True)
        if plural and rules.umlaut_plurals and written.istitle():
            forms |= umlaut_plurals(fold(written))
        forms |= {form.replace("ß", "ss") for form in forms}  # as written in capitals
        listed.append(_Listed(written, forms, is_last))
    return tuple(listed)
