"""Bounded samples of source text, as words, from a domain, a file or the language at large."""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from senmon.exchange.reading import languages_of, read_entries
from senmon.memory.pairs import Example, Pair
from senmon.ngram.distance import Sentences
from senmon.text import japanese
from senmon.text.languages import base, serves
from senmon.text.words import fold, folded_words
from senmon.workspace.rows import Kind
from senmon.workspace.store import Store

_MOST_SENTENCES = 10_000
_MOST_CHARACTERS = 2000  # of one sentence
_LISTED_WORDS = 50_000


def of_domain(store: Store, domain: str, language: str) -> Sentences:
    """Its example sentences, and whichever side of its pairs is in the language."""

    def texts() -> Iterator[str]:
        for shelf in store.shelves(domains=[domain]):
            forward = serves(shelf.source_language, language)
            if shelf.kind != Kind.TERM and (forward or serves(shelf.target_language, language)):
                yield from (row.texts(shelf, not forward)[0] for row in store.rows([shelf]))

    return _sample(texts(), language)


def of_file(path: Path, language: str, target: str | None) -> Sentences:
    """Any file that `learn` reads."""

    def texts() -> Iterator[str]:
        for entry in read_entries(path, languages_of(language, target)):
            if isinstance(entry, Example) and serves(entry.language, language):
                yield entry.text
            elif isinstance(entry, Pair):
                yield from (
                    way.source.plain for way in (entry, entry.reversed()) if serves(way.source_language, language)
                )

    return _sample(texts(), language)


def general_frequencies(language: str) -> dict[str, float]:
    """The commonest words of the language, cut as the samples are. It is empty if there is no list."""
    import wordfreq

    frequencies: defaultdict[str, float] = defaultdict(float)
    if base(language) in wordfreq.available_languages():
        listed = wordfreq.get_frequency_dict(base(language))
        for entry in heapq.nlargest(_LISTED_WORDS, listed, key=listed.__getitem__):
            for word in _words(entry, language):
                frequencies[word] += listed[entry]
    return frequencies


def _sample(texts: Iterable[str], language: str) -> Sentences:
    """The same on every run and in any order. A repeated sentence counts once, or it would be tested on itself."""
    drawn = heapq.nsmallest(_MOST_SENTENCES, texts, key=lambda text: zlib.crc32(text.encode(errors="replace")))
    return list(dict.fromkeys(words for text in drawn if (words := _words(text[:_MOST_CHARACTERS], language))))


def _words(text: str, language: str) -> tuple[str, ...]:
    """Case is folded as the frequency lists fold it, where ß is ss."""
    if base(language) == "ja" and japanese.has_analyser():
        return tuple(fold(word.text) for word in japanese.words(text, "A"))
    return tuple(folded_words(text.casefold()))
