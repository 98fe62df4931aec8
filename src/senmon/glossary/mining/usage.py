"""How a memory translates a few given terms."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping

from senmon.glossary.matching import Glossary
from senmon.glossary.mining.candidates import candidates
from senmon.glossary.mining.pairs import aligned_phrases
from senmon.glossary.terms import Term
from senmon.glossary.verification import has_term
from senmon.text.words import fold

_PAIRS_A_TERM = 40  # the last that were learnt
_STEM = 6  # letters by which to pass over most pairs quickly


def usual_renderings(
    terms: Mapping[str, Iterable[str]], memory: Iterable[tuple[str, str]], source: str, target: str
) -> dict[str, str]:
    """For each term, the translation that most of its pairs have, if any: a rendering given, or one found there."""
    examples = _examples(list(terms), memory, source, target) if terms else {}
    if not examples:
        return {}
    pairs = list(dict.fromkeys(pair for own in examples.values() for pair in own))
    aligned = dict(candidate.entry() for candidate in candidates(*aligned_phrases(pairs, source, target), min_count=2))
    mined = {fold(term): translation for term, translation in aligned.items()}
    usual = {}
    for term, own in examples.items():
        offered = filter(None, [mined.get(fold(term)), *terms[term]])
        counts = {each: sum(has_term(translation, each, target) for _, translation in own) for each in offered}
        if counts and 2 * max(counts.values()) > len(own):
            usual[term] = max(counts, key=counts.__getitem__)
    return usual


def _examples(
    terms: list[str], memory: Iterable[tuple[str, str]], source: str, target: str
) -> Mapping[str, deque[tuple[str, str]]]:
    glossary = Glossary((Term(term, "?") for term in terms), source, target)
    stems = re.compile("|".join({re.escape(fold(term)[:-1][:_STEM]) for term in terms}))
    examples: dict[str, deque[tuple[str, str]]] = defaultdict(lambda: deque(maxlen=_PAIRS_A_TERM))
    for pair in memory:
        for term in {each.source for each in glossary.find(pair[0])} if stems.search(fold(pair[0])) else ():
            examples[term or ""].append(pair)
    return examples
