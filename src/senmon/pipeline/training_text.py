"""Stored text as an engine meets it at the end of the pipeline. A model is trained on what it will be asked."""

import unicodedata
from collections.abc import Sequence

from senmon.engines.engine import Engine, Hypothesis, SearchOptions, Sentence
from senmon.memory.pairs import Pair
from senmon.memory.sentences import sentence_pairs
from senmon.pipeline.prepare import STAND_IN, with_stand_ins
from senmon.pipeline.protection import plainer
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
    """A pair's sentences. Those are left out that would teach a model to lose a stand-in or to write an unknown."""
    engine, found = engine or _Unborn(), []
    for each in sentence_pairs(pair) or [pair]:
        source, target = map(_tidy, with_stand_ins(each, engine))
        target = plainer(target, engine) if engine.unwritable(target) else target
        is_faithful = set(STAND_IN.findall(source)) == set(STAND_IN.findall(target))
        if has_words(source) and target and is_faithful and not engine.unwritable(target):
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
