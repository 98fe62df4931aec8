"""Stored text as an engine meets it at the end of the pipeline. A model is trained on what it will be asked."""

import unicodedata
from collections.abc import Sequence

from senmon.engines.engine import Engine, Hypothesis, SearchOptions, Sentence
from senmon.memory.pairs import Pair
from senmon.memory.sentences import sentence_pairs
from senmon.pipeline.prepare import STAND_IN, with_stand_ins
from senmon.pipeline.protection import plainer
from senmon.text.casing import is_all_caps
from senmon.text.markup import Markup
from senmon.text.protected import has_words
from senmon.text.rules import rules_for
from senmon.text.sentences import sentence_spans


class _Unborn:
    """An engine whose vocabulary is yet to be made from this very text, and so will spell all of it."""

    name = ""

    def translate(self, sentences: Sequence[Sentence], options: SearchOptions) -> list[list[Hypothesis]]:
        return [[] for _ in sentences]

    def unspellable(self, text: str) -> set[str]:
        return set()

    unwritable = unspellable


def training_pairs(pair: Pair, engine: Engine | None = None) -> list[tuple[str, str]]:
    """A pair's sentences. Those are left out that would teach a model to lose a stand-in or to write an unknown.

    So are those in capitals, which a model is never shown. An unknown that `restore` turns back into a letter is fine.
    """
    engine, found = engine or _Unborn(), []
    letters = "".join(rules_for(pair.target_language).letters)
    repairable = set(letters + letters.upper())
    for each in sentence_pairs(pair) or [pair]:
        source, target = map(_tidy, with_stand_ins(each, engine))
        target = plainer(target, engine) if engine.unwritable(target) - repairable else target
        is_faithful = set(STAND_IN.findall(source)) == set(STAND_IN.findall(target))
        is_asked = has_words(source) and not is_all_caps(source, pair.source_language)
        if is_asked and target and is_faithful and engine.unwritable(target) <= repairable:
            stop = "." * (source.isalpha() and rules_for(pair.source_language).spaced)  # as `prepare` adds one
            found.append((source + stop, target + stop))
    return found


def training_sentences(text: str, language: str, engine: Engine | None = None) -> list[str]:
    """The same for text that has no translation."""
    sentences = (Markup.parse(text[start:end]) for start, end in sentence_spans(text, language))
    pairs = (Pair(sentence, sentence, language, language) for sentence in sentences)
    return list(filter(has_words, (_tidy(with_stand_ins(pair, engine or _Unborn())[0]) for pair in pairs)))


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
