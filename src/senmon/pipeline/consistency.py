"""Keeping a document's recurring terms translated one way, where no glossary says how.

The first pass shows how the engine renders each term. One rendering is chosen, and the segments that have another are
translated again with it as a term.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from senmon.engines.engine import Hypothesis, overlaps
from senmon.glossary.matching import Glossary, find_terms
from senmon.glossary.mining.alignment import Links, align, phrase_pairs
from senmon.glossary.mining.candidates import Candidate, candidates
from senmon.glossary.mining.corpus import Side
from senmon.glossary.mining.usage import usual_renderings
from senmon.glossary.terms import Term
from senmon.glossary.verification import has_term, verify
from senmon.pipeline.outcome import gravity
from senmon.pipeline.pipeline import Pipeline, Segment
from senmon.pipeline.results import TermUse, Translation
from senmon.pipeline.rounds import Job, run, together
from senmon.text.rules import Rules, rules_for
from senmon.text.words import fold, lemmas

_COMMONEST_TERM = 3e-5  # of ordinary text; a commoner word has several senses, which need several translations
_LINKED = 0.4  # of a piece's attention

Batches = Callable[[Sequence[Segment]], Iterable[Sequence[Segment]]]
_Try = tuple[str, Hypothesis]  # a sentence as the engine saw it, and its answer


@dataclass(slots=True)
class _Draft:
    segment: Segment
    translation: Translation
    tries: list[_Try]
    held: Glossary | None = None  # its document's terms
    deviating: tuple[Term, ...] = ()  # those that it renders otherwise


_Renderings = dict[str, dict[str, list[_Draft]]]  # for each recurring term, its translations and the drafts with them


def translate_consistently(
    pipeline: Pipeline, documents: Sequence[Sequence[Segment]], batches: Batches
) -> Iterator[Translation]:
    segments = [segment for document in documents for segment in document]
    for segment in segments:
        segment.answers = None  # those that a draft for routing got have no alignments
    drafts = [
        draft
        for batch in batches(segments)
        for draft in run(together(map(_drafted, batch, pipeline.jobs(batch))), pipeline.options)
    ]
    # Records may name domains of their own, and one domain's wording must not reach another's.
    groups: dict[tuple[int, str | None], list[_Draft]] = defaultdict(list)
    for number, draft in zip((n for n, document in enumerate(documents) for _ in document), drafts, strict=True):
        groups[number, draft.segment.request.domain].append(draft)
    by_domains: dict[frozenset[str], list[list[_Draft]]] = defaultdict(list)
    for group in groups.values():
        choices = (draft.segment.choice for draft in group)
        by_domains[frozenset(name for each in choices if each.domain for name in each.glossaries)].append(group)
    for domains, alike in by_domains.items():
        seen = [_renderings(group, pipeline) for group in alike]
        usual = _usual(seen, sorted(domains), pipeline)
        for group, own in zip(alike, seen, strict=True):
            _choose_terms(group, own, usual, pipeline)

    deviating = [draft for draft in drafts if draft.deviating]
    retries = map(pipeline.translate, batches([_retry(draft, pipeline) for draft in deviating]))
    for draft, retry in zip(deviating, chain.from_iterable(retries), strict=True):
        draft.translation = _better(draft, retry)
    for draft in drafts:  # where a term is a verb, or a part of a compound, it was never asked for
        asked = {term.source for term in draft.deviating}
        yield replace(draft.translation, held=[u for u in _held(draft, pipeline.target) if u.met or u.source in asked])


def _drafted(segment: Segment, job: Job[Translation]) -> Job[_Draft]:
    """The same job, with each of its sentences aligned and remembered."""
    tries: list[_Try] = []
    try:
        questions = next(job)
        while True:
            answers = yield [(engine, replace(sentence, aligned=True)) for engine, sentence in questions]
            tries += [(asked.text, each[0]) for (_, asked), each in zip(questions, answers, strict=True) if each]
            questions = job.send(answers)
    except StopIteration as stop:
        return _Draft(segment, stop.value, tries)


def _renderings(drafts: list[_Draft], pipeline: Pipeline) -> _Renderings:
    """Those of one document. A try that was given up has no say."""
    owners = [draft for draft in drafts for _ in draft.tries]
    recurring = {candidate.entry()[0]: candidate for candidate in _candidates(drafts, pipeline)}
    for source in _unfit(list(recurring), drafts, pipeline):
        del recurring[source]
    seen: _Renderings = {source: {} for source in recurring}
    for source, candidate in recurring.items():
        for index in range(len(candidate.renderings)):
            target, users = candidate.entry(index)[1], {id(owners[n]): owners[n] for n in candidate.texts(index)}
            if kept := [each for each in users.values() if has_term(each.translation.text, target, pipeline.target)]:
                seen[source].setdefault(target, []).extend(kept)
    return seen


def _usual(seen: Sequence[_Renderings], domains: Sequence[str], pipeline: Pipeline) -> dict[str, str]:
    """The memory's own translations of the terms. It is read once for all documents."""
    offered: _Renderings = defaultdict(dict)
    for source, renderings in chain.from_iterable(each.items() for each in seen):
        offered[source] |= renderings
    return usual_renderings(offered, pipeline.recall.texts(domains), pipeline.source, pipeline.target)


def _choose_terms(drafts: list[_Draft], seen: _Renderings, usual: dict[str, str], pipeline: Pipeline) -> None:
    """Fill in what each draft of one document must hold to."""
    terms = []
    for source, renderings in seen.items():
        votes = {target: len(users) for target, users in renderings.items()}
        if not (chosen := usual.get(source) or _commonest(source, votes, rules_for(pipeline.target))):
            continue
        terms.append(term := Term(source, chosen))
        for draft in (each for target, users in renderings.items() if target != term.target for each in users):
            draft.deviating += (term,)
    held = Glossary(terms, pipeline.source, pipeline.target)
    for draft in drafts:
        draft.held, draft.tries = held, []
        unmet = {use.source for use in _held(draft, pipeline.target) if not use.met} if draft.deviating else set()
        draft.deviating = tuple(term for term in draft.deviating if term.source in unmet)


def _commonest(source: str, votes: dict[str, int], rules: Rules) -> str | None:
    """Of equals, the first that is not just the source. None if that is a word that the engine made up only once."""
    best = max(votes, key=lambda target: (votes[target], fold(target) != fold(source)), default=None)
    if not best or (rules.capitalised_nouns and " " in best and best != source):  # its words would have to agree
        return None
    dictionary = lemmas(rules.language) if rules.spaced and votes[best] < 2 else {}
    is_made_up = dictionary and not all(word in dictionary or word.lower() in dictionary for word in best.split())
    return None if is_made_up else best


def _candidates(drafts: list[_Draft], pipeline: Pipeline) -> Iterator[Candidate]:
    """The noun phrases that are rare in ordinary text."""
    tries = [each for draft in drafts for each in draft.tries]
    source = Side([text for text, _ in tries], pipeline.source)
    target = Side([hypothesis.text for _, hypothesis in tries], pipeline.target)
    is_aligned = all(hypothesis.alignment for _, hypothesis in tries)
    links = _attention_links(source, target, tries) if is_aligned else align(source, target)
    found = candidates(source, target, phrase_pairs(source, target, links), min_count=2)
    return (candidate for candidate in found if candidate.general_frequency <= _COMMONEST_TERM)


def _attention_links(source: Side, target: Side, tries: list[_Try]) -> Links:
    """Each piece of a word has a link of its own, so that a compound is linked to all that it stands for."""
    links = [np.zeros((2, 0), np.intp)]
    for number, (_, hypothesis) in enumerate(tries):
        own, other = (range(*side.bounds[number : number + 2].tolist()) for side in (source, target))
        if (alignment := hypothesis.alignment) and len(own) and len(other):
            words = overlaps(alignment.source, [source.span(each, each) for each in own])
            pieces = overlaps([target.span(each, each) for each in other], alignment.target) > 0
            linked_target, linked_source = np.nonzero(pieces @ (np.dot(alignment.weights, words) > _LINKED))
            links.append(np.stack([own.start + linked_source, other.start + linked_target]))
    return Links(*np.concatenate(links, axis=1))


def _unfit(sources: list[str], drafts: list[_Draft], pipeline: Pipeline) -> set[str]:
    """The terms that are in the document only once, or that anywhere touch an entry of a glossary."""
    index = Glossary((Term(source, "?") for source in sources), pipeline.source, pipeline.target)
    counts, listed = dict.fromkeys(sources, 0), set()
    for draft in drafts:
        text = draft.segment.source.plain
        entries = [each.span for each in find_terms(draft.segment.glossaries, text) if each.span]
        for found in index.find(text):
            if found.source and (span := found.span):
                counts[found.source] += 1
                if any(start < span[1] and span[0] < end for start, end in entries):
                    listed.add(found.source)
    return listed | {source for source, count in counts.items() if count < 2}


def _retry(draft: _Draft, pipeline: Pipeline) -> Segment:
    """The terms that the draft has right are asked for too, or the retry might lose them."""
    kept = [Term(use.source or "", use.target) for use in _held(draft, pipeline.target) if use.met]
    segment, terms = draft.segment, Glossary([*draft.deviating, *kept], pipeline.source, pipeline.target)
    return replace(segment, glossaries=[*segment.glossaries, terms], cut=None, pieces=[], warnings=[])


def _better(draft: _Draft, retry: Translation) -> Translation:
    """Consistency is worth no new warning. `terms` stays the glossaries' own."""
    first = draft.translation
    if gravity(retry.warnings) > gravity(first.warnings):
        return first
    own = {each.source for each in draft.held.find(draft.segment.source.plain)} if draft.held else set()
    return replace(retry, terms=[use for use in retry.terms if use.source not in own])


def _held(draft: _Draft, language: str) -> list[TermUse]:
    occurrences = draft.held.find(draft.segment.source.plain) if draft.held else []
    uses = verify(occurrences, draft.translation.markup.plain, language).uses
    return [TermUse(use.occurrence.source, use.target, use.met) for use in uses]
