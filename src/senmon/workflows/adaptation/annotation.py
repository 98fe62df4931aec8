"""Training pairs for inline annotation (Dinu et al. 2019)."""

import random
from collections.abc import Sequence

from senmon.engines.engine import Hint
from senmon.engines.neural.training.recipe import Example
from senmon.glossary.matching import Glossary, form_to_show
from senmon.glossary.mining.pairs import aligned_terms
from senmon.glossary.verification import verify

_MOST_PAIRS = 20_000
_MOST_HINTS = 3  # of a sentence. In use, few of its words are terms, however many are found here.
_ENOUGH = 0.5  # the share of the pairs in which a glossary must find terms to teach by itself


def annotated(examples: Sequence[Example], glossary: Glossary | None, source: str, target: str) -> list[Example]:
    """Copies, to add beside the plain pairs, of those whose target has some form of a term that their source has.

    The hint is the dictionary form whatever the target has, so the model learns to inflect it. Word pairs that are
    found in the examples themselves make up for a glossary that is missing or small.
    """
    chance = random.Random(0)
    examples = chance.sample(examples, _MOST_PAIRS) if len(examples) > _MOST_PAIRS else examples
    found = [_listed(example, glossary, target) if glossary else [] for example in examples]
    if sum(map(bool, found)) < _ENOUGH * len(examples):
        mined = aligned_terms([(example.source, example.target) for example in examples], source, target)
        found = [
            hints or [Hint(term.lemma, term.source_span) for term in terms]
            for hints, terms in zip(found, mined, strict=True)
        ]
    copies = []
    for example, hints in zip(examples, found, strict=True):
        if hints:
            kept = chance.sample(hints, chance.randint(1, min(len(hints), _MOST_HINTS)))
            copies.append(example._replace(hints=tuple(hint for hint in hints if hint in kept)))
    return copies


def _listed(example: Example, glossary: Glossary, target: str) -> list[Hint]:
    occurrences = [each for each in glossary.find(example.source) if each.span]
    return [
        Hint(form_to_show(use.target, use.occurrence, example.source), use.occurrence.span)
        for use in verify(occurrences, example.target, target).uses
        if use.met
    ]
