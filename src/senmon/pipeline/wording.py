"""The words in which a term is put to a model: which of its synonyms, and in what form."""

import math
import re
from collections.abc import Sequence

from senmon.engines.engine import Engine
from senmon.glossary.matching import Occurrence, form_to_show
from senmon.glossary.verification import verify
from senmon.memory.pairs import Pair
from senmon.text.rules import rules_for
from senmon.text.words import lemmas

# The chance that a model writes a term by itself: high up to an everyday length in letters, and falling fast after.
_BEST_CHANCE, _EVERYDAY_LENGTH = 0.85, 11
_HOPELESS = 0.2  # it is low because showing a term that would have come out right costs quality


def wordings(term: Occurrence, text: str, engine: Engine, matches: Sequence[Pair], language: str) -> list[str]:
    """A term's targets in the glossary's order, but first those that the engine can spell and the matches use."""
    targets = list(term.targets)
    if len(targets) > 1:
        uses = (use for pair in matches for use in verify([term], pair.target.plain, language).uses)
        approved = {use.target for use in uses if use.met}
        targets.sort(key=lambda each: (bool(engine.unwritable(each) or engine.unspellable(each)), each not in approved))
    return [form_to_show(target, term, text) for target in targets]


def in_number(form: str, term: Occurrence, text: str, language: str) -> str:
    """The plural, if the source has one and a rule is sure of it. A model copies what it is shown as it stands."""
    rules = rules_for(language)
    is_plural = term.inflected and term.end and text[term.end - 1] in "sS"
    if not (is_plural and form[0].isupper() and " " not in form and form != term.source):
        return form
    plural = form + next((ending for ending, end in rules.plurals.items() if re.search(f"(?i)(?:{end})$", form)), "")
    # A word that is spelt as in the source may have kept its foreign plural: Features, but Systeme.
    if plural != form and form.lower().endswith(word := (term.source or form).split()[-1].lower()):
        return plural if plural[len(form) - len(word) :].capitalize() in lemmas(language) else form
    return plural


def unlikely_terms(terms: Sequence[Occurrence]) -> list[Occurrence]:
    """All the terms, if a free try is very unlikely to have them all, and so would only cost time. Otherwise none."""
    chances = {
        term.targets: _BEST_CHANCE * min(1, _EVERYDAY_LENGTH / min(map(len, term.targets))) ** 2
        for term in terms
        if term.required and term.source and term.source not in term.targets  # a name is copied
    }
    return list(terms) if math.prod(chances.values()) < _HOPELESS else []
