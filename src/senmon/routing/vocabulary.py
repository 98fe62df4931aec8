"""How much likelier a text's words are in each domain than outside it.

A classifier needs examples of every answer, and users give none of "anything else". Word frequencies of the general
language stand in for them. They also say which of a tiny domain's words matter: `valve` does, and `before` does not.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from senmon.routing import tables
from senmon.routing.calibration import Numbers
from senmon.routing.lexicon import Lexicon

_DISCOUNT = 0.75  # taken from each count and given to the general language
_LEAST_REST = 0.02  # of a domain's running words come from the general language, however repetitive it is
_GLOSSARY_SHARE = 0.1  # of a domain's running words
_PRIOR_WORDS = 20  # of the general language, added to each domain so that a single sentence proves little
_GRAMMATICAL = 2e-3  # a word this frequent counts half: it shows style, not subject
_INCIDENTAL = 2e-4  # and so does one this frequent, if the domain has used it just once
_MAX_RATIO = 8.0  # no single word outweighs a sentence of strange ones
_NARROWEST = 2.2  # text made from templates seems narrower, but real text of that domain would not be
_SHARED_STYLE = 0.6  # of the words on a subject that nobody taught, those that the other domains use as well


class Evidence(NamedTuple):
    """Sums of log likelihood ratios, one for each domain."""

    typical: Numbers  # of the words that it uses more than the general language does
    foreign: Numbers  # of the words that it uses less; never above 0
    distinctive: Numbers  # of all words, against another subject in the style of the workspace


@dataclass(frozen=True, slots=True)
class VocabularyModel:
    """A unigram model of each domain, smoothed towards the general language by absolute discounting."""

    hashes: NDArray[np.uint32]  # [entries]
    domains: NDArray[np.int32]  # [entries]
    shares: NDArray[np.float32]  # [entries] of the domain's running words
    rest: Numbers  # [domains] the share that is left for the general language
    words: Numbers  # [domains] how many were counted
    narrowness: Numbers  # [domains] how typical its average word is

    @classmethod
    def train(
        cls, sentences: Sequence[Sequence[list[str]]], glossaries: Sequence[Sequence[list[str]]], lexicon: Lexicon
    ) -> Self:
        """Both sequences hold, for each domain, the terms of each text."""
        counts = [Counter(chain.from_iterable(texts)) for texts in sentences]
        known = [_shares(own, set(chain(*glossary))) for own, glossary in zip(counts, glossaries, strict=True)]
        hashes, domains, order = tables.merged([_hashes(terms) for terms, _ in known])
        return cls(
            hashes,
            domains,
            np.concatenate([np.zeros(0), *(shares for _, shares in known)]).astype(np.float32)[order],
            np.array([max(_LEAST_REST, 1 - shares.sum()) for _, shares in known]),
            np.array([own.total() for own in counts], np.float64),
            np.array([_narrowness(own, lexicon) for own in counts]),
        )

    def evidence(self, terms: list[str], lexicon: Lexicon) -> Evidence:
        general = lexicon.frequencies(terms)[:, None]
        own = np.zeros((len(terms), len(self.rest)))
        which, entries = tables.found(self.hashes, _hashes(terms))
        own[which, self.domains[entries]] = self.shares[entries]
        # A new name is no surprise. A common word such as "weather" is, if the domain had many chances to use it.
        ratios = own / general + np.sqrt(self.rest) / (1 + 2 * self.words * general) ** 0.7  # [terms, domains]
        logs, uses = np.log(ratios), own * (self.words + _PRIOR_WORDS) + _DISCOUNT
        neighbour = _SHARED_STYLE * ratios.sum(1, keepdims=True) / len(self.rest) + 1 - _SHARED_STYLE
        return Evidence(
            _typicality(logs, lexicon.commonness(terms)[:, None], uses).sum(0),
            np.minimum(logs, 0).sum(0),
            (logs - np.log(neighbour)).sum(0),
        )


def _typicality(logs: Numbers, commonness: Numbers, uses: Numbers) -> Numbers:
    weighed: Numbers = logs.clip(0, _MAX_RATIO) / (1 + commonness / np.minimum(_GRAMMATICAL, _INCIDENTAL * uses))
    return weighed


def _narrowness(counts: Counter[str], lexicon: Lexicon) -> float:
    """Each word is judged as if that one use of it had not been counted."""
    uses, general, words = np.array(list(counts.values())), lexicon.frequencies(list(counts)), counts.total()
    ratios = (uses - 1 - _DISCOUNT) / (words + _PRIOR_WORDS) / general
    typical = uses @ _typicality(np.log(ratios.clip(1)), lexicon.commonness(list(counts)), uses)
    return min(_NARROWEST, float(typical) / (words + _PRIOR_WORDS))


def _shares(counts: Counter[str], listed: set[str]) -> tuple[list[str], Numbers]:
    """A domain's terms, from its sentences and its glossary, and the share of each."""
    known = sorted(counts.keys() | listed)
    shares = np.maximum(np.array([counts[term] for term in known]) - _DISCOUNT, 0) / (counts.total() + _PRIOR_WORDS)
    if listed:
        in_glossary = np.array([term in listed for term in known]) / (len(listed) + _PRIOR_WORDS)
        shares = (1 - _GLOSSARY_SHARE) * shares + _GLOSSARY_SHARE * in_glossary
    return known, shares


def _hashes(terms: list[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(term.encode()) for term in terms], np.uint32)
