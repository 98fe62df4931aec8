"""The noun phrases of aligned text, each with the ways in which it was translated."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from senmon.glossary.mining.alignment import Phrases
from senmon.glossary.mining.corpus import Flags, Side
from senmon.text.rules import Rules
from senmon.text.words import Kind, fold, forms_of, is_acronym

_RARE = 5e-7  # half the frequency at which the lists end
_BOND = 0.03  # at most about this share of a word's uses are in one phrase
_SHORTEST_WORD = 3
_FORMS_COMPARED = 40
_LOWER_CASE_SHARE = 0.1  # with less, the phrase is a name
_INSEPARABLE, _FEWEST_TO_COMPLETE = 0.8, 5

_Item = TypeVar("_Item")
Use = tuple[int, int, int, int]  # the first and last position of a phrase, and of its translation


@dataclass(frozen=True, slots=True)
class Candidate:
    key: int
    renderings: list[list[Use]]  # the commonest first, and of equals the earliest
    sides: tuple[Side, Side]

    @property
    def general_frequency(self) -> float:
        """The phrase's share of ordinary text. That of several words is estimated from the rarest."""
        side, (first, last, *_) = self.sides[0], self.renderings[0][0]
        listed = _frequencies(side.rules.language)
        words = map(side.word, range(first, last + 1))
        rarest = min(max(listed.get(fold(word.text), _RARE), listed.get(word.normal, _RARE)) for word in words)
        return max(_RARE, rarest * (_BOND if last > first else 1))

    def texts(self, rendering: int = 0) -> list[int]:
        """The numbers of the texts that translate it so."""
        return [int(self.sides[0].text_numbers[use[0]]) for use in self.renderings[rendering]]

    def entry(self, rendering: int = 0) -> tuple[str, str]:
        """The source and the target as a glossary would list them.

        An irregular form stays if the source is in its base form: `data` gets `Daten`, and not `Datum`.
        """
        (source, target), uses = self.sides, spread(self.renderings[rendering], _FORMS_COMPARED)
        singular = [use for use in uses if _is_base(source, *use[:2])]
        based = [use for use in singular if target.written(*use[2:]).startswith(target.with_base(*use[2:]))]
        if 4 * len(based) < len(singular):
            targets = [target.written(*use[2:]) for use in singular]
        else:
            targets = [target.with_base(*use[2:]) for use in based or uses]
        sources = [source.with_base(*use[:2]) for use in singular or uses]
        return _plainest(sources, source.rules), _plainest(targets, target.rules)


def candidates(source: Side, target: Side, phrases: Phrases, min_count: int) -> Iterator[Candidate]:
    """Those that were translated as a noun phrase at least `min_count` times."""
    phrases = phrases.only(source.are_nominal(*phrases[:2]) & target.are_nominal(*phrases[2:]))
    for side, ends in (source, slice(2)), (target, slice(2, 4)):
        is_slight = _are_slight(side)
        phrases = phrases.only(~(is_slight[phrases[ends][0]] | is_slight[phrases[ends][1]]))
    _, numbers, counts = np.unique(source.keys(*phrases[:2]), return_inverse=True, return_counts=True)
    phrases = phrases.only(counts[numbers] >= min_count)
    uses: dict[int, dict[int, list[Use]]] = {}
    keys = source.keys(*phrases[:2]).tolist(), target.keys(*phrases[2:]).tolist()
    for key, rendering, use in zip(*keys, zip(*(each.tolist() for each in phrases), strict=True), strict=True):
        uses.setdefault(key, {}).setdefault(rendering, []).append(use)
    for key, renderings in uses.items():
        commonest, *others = sorted(renderings.values(), key=len, reverse=True)
        yield Candidate(key, [_completed(commonest, target), *others], (source, target))


def spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """An even sample."""
    return items[:: -(-len(items) // most) or 1]


def _completed(uses: list[Use], target: Side) -> list[Use]:
    """A translation with the noun that nearly always touches it. In 文末脚注, only 文末 may be linked to `endnote`."""
    for step in (-1, 1) if len(uses) >= _FEWEST_TO_COMPLETE and not target.rules.spaced else ():
        edges = [(use, use[2] - 1 if step < 0 else use[3] + 1) for use in uses]
        touching = [(use, edge) for use, edge in edges if target.touches(min(edge, edge - step))]
        for word, count in Counter(target.word(edge) for _, edge in touching).most_common(1):
            if count >= _INSEPARABLE * len(uses) and word.kind is not Kind.VERB:
                same = ((use, edge) for use, edge in touching if target.word(edge) == word)
                uses = [(*use[:2], min(use[2], edge), max(use[3], edge)) for use, edge in same]
    return uses


def _are_slight(side: Side) -> Flags:
    """The words that neither begin nor end a term: units, codes, stray letters and shouted headings."""
    return side.where(
        lambda word: (
            word.text in side.rules.units
            or not word.text.isalpha()
            or (word.text.isupper() and not is_acronym(word.text))
            or (word.text.isascii() and len(word.text) < (2 if word.text.isupper() else _SHORTEST_WORD))
        )
    )


def _is_base(side: Side, first: int, last: int) -> bool:
    return fold(side.written(first, last)) == fold(side.with_base(first, last))


def _plainest(forms: list[str], rules: Rules) -> str:
    """Without a heading's capitals if there is a choice, and with the shortest ending on a German adjective."""
    counts = Counter(" ".join(form.split()) for form in forms)

    def plainness(form: str) -> tuple[bool, bool, int]:
        is_lower = (form.split()[0] if rules.capitalised_nouns else form).islower()
        return is_lower and counts[form] >= _LOWER_CASE_SHARE * len(forms), not form.isupper(), counts[form]

    first, space, rest = max(counts, key=plainness).partition(" ")
    if rules.capitalised_nouns and rest and first.islower():
        first = min(forms_of(first, rules, is_last=False, may_be_verb=False), key=lambda form: (len(form), form))
    return first + space + rest


@lru_cache(maxsize=2)
def _frequencies(language: str) -> dict[str, float]:
    import wordfreq

    return wordfreq.get_frequency_dict(language, "small") if language in wordfreq.available_languages("small") else {}
