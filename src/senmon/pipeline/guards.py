"""Keeping a near match's own number, unit, name, negation or opposite out of a translation.

The general translation is the witness: it never saw the match. It is made only when there is a doubt to settle.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from rapidfuzz.distance import Prefix

from senmon.engines.engine import Sentence
from senmon.memory.pairs import Pair
from senmon.memory.words import differences, similarity, words
from senmon.pipeline.prepare import Approach, Source
from senmon.pipeline.restore import Draft
from senmon.pipeline.rounds import Job
from senmon.text.facts import negator_count, units
from senmon.text.flat import put_back
from senmon.text.words import WORD, Span, fold, starts_sentence

NEAR = 50.0  # the score from which a match can carry a whole sentence along
NEAR_WITH_SEVERAL = 60.0  # and that for a match that differs in several places
LONGEST_CHANGE = 3  # words; a longer difference moves the decoder's states out of the match's reach by itself
OWED = 0.4  # the share of its attention that makes a word of a translation stand for a part of the source
_NEARLY = 0.75  # of the largest such share, which a word must reach too
_ENDING = 3  # letters in which two forms of a word may differ
_STEM = 4  # letters in which they must agree
_NO_UMLAUTS = str.maketrans("äöü", "aou")  # a plural may add one
_NOWHERE = 0, 0


@dataclass(frozen=True, slots=True)
class _Change:
    """A place where the sentence departs from a near match."""

    span: Span  # empty where it only lacks some of the match's words
    words: frozenset[str]
    replaces: bool  # whether the match has other words there
    is_alone: bool  # whether they differ nowhere else
    match: Pair


def usable_matches(text: str, matches: Sequence[Pair], language: str) -> list[Pair]:
    """A match that negates more or less often than the text would pull the translation its way."""
    negators = negator_count(text, language) if matches else 0
    return [pair for pair in matches if negator_count(pair.source.plain, language) == negators]


def guarded(source: Source, approach: Approach, attempt: Callable[[Approach], Job[list[Draft]]]) -> Job[list[Draft]]:
    """The memory's drafts. If it misled them, they are redone with no say for it at those places, or without it."""
    changes = list(_changes(source))
    approach = replace(approach, aligned=bool(changes))
    guided = yield from attempt(approach)
    if guided and not (changes or guided[0].faults or _lost_facts(source, guided[0])):
        return guided
    general = yield from attempt(replace(approach, with_memory=False))
    if not guided or not general:
        return guided or general
    ignored = [change for change in changes if _is_ignored(change, source, guided[0], general[0])]
    harmless = yield from _harmless(ignored, source, general[0])
    changes = [change for change in changes if change not in harmless]
    if doubted := {(start, end) for start, end in _misled(source, changes, guided[0], general[0]) if start < end}:
        guided = yield from attempt(replace(approach, doubted=tuple(sorted(doubted))))
    # Runners-up are offered to the user as well, so each has to pass.
    return [draft for draft in guided if not _misled(source, changes, draft, general[0])] or general


def _changes(source: Source) -> Iterator[_Change]:
    whole = put_back(source.flat.markup()).plain
    for pair in source.matches:
        if (score := similarity(pair.source.plain, whole)) >= NEAR:
            found = differences(pair.source.plain, source.text)
            for difference in found if len(found) == 1 or score >= NEAR_WITH_SEVERAL else ():
                old, new = (
                    [fold(word) for word in side if word[0].isalpha()] for side in (difference.old, difference.new)
                )
                if (new or (old and not difference.new)) and max(len(old), len(new)) <= LONGEST_CHANGE:
                    yield _Change(difference.new_span, frozenset(new), bool(old), len(found) == 1, pair)


def _harmless(changes: Sequence[_Change], source: Source, general: Draft) -> Job[list[_Change]]:
    """The changes that make no difference to the general engine, which translates the match's own words alike."""
    changes = [change for change in changes if not change.words <= set(words(change.match.source.plain))]
    if not changes:
        return []
    engine, variant = source.setting.engine, source.setting.variant
    answers = yield [(engine, Sentence(change.match.source.plain, variant=variant)) for change in changes]
    plain, harmless = _words(general.flat.text), []
    for change, hypotheses in zip(changes, answers, strict=True):
        before = _words(hypotheses[0].text) if hypotheses else []
        if all(_uses(word, before) >= _uses(word, plain) for word in _words_for(change.span, general)):
            harmless.append(change)
    return harmless


def _misled(source: Source, changes: Sequence[_Change], guided: Draft, general: Draft) -> list[Span]:
    """The parts of the source that the general translation has right and the guided one may not."""
    if guided.flat.text == general.flat.text:
        return []
    spans = [*(_lost_facts(source, guided) - _lost_facts(source, general))]
    if {fault.code for fault in guided.faults} - {fault.code for fault in general.faults}:
        spans += [word.span() for word in WORD.finditer(source.text) if word[0][0].isdigit()] or [_NOWHERE]
    return spans + [change.span for change in changes if _is_ignored(change, source, guided, general)]


def _lost_facts(source: Source, draft: Draft) -> set[Span]:
    """The source's negators, units and names that a draft lacks. An empty span stands for one that it adds."""
    setting, text = source.setting, draft.flat.text
    found = list(WORD.finditer(source.text))
    lost: set[Span] = set()
    for fact in negator_count, units:
        if fact(text, setting.target) != fact(source.text, setting.source):
            lost |= {word.span() for word in found if fact(word[0], setting.source)} or {_NOWHERE}
    # A name that no match has is one that the memory cannot know better.
    known = " ".join([text, *(pair.source.plain for pair in source.matches)]).lower()
    names = (word for word in found if word[0][0].isupper() and not starts_sentence(source.text, word.start()))
    return lost | {name.span() for name in names if len(name[0]) > 1 and name[0].lower() not in known}


def _is_ignored(change: _Change, source: Source, guided: Draft, general: Draft) -> bool:
    """Whether the guided translation follows the match where the sentence does not."""
    written, approved = _words(guided.flat.text), _words(change.match.target.plain)
    if not change.words:  # the sentence says less than the match, so its translation must too
        return written == approved
    wanted, plain = _words_for(change.span, general), _words(general.flat.text)
    own = _words_for(change.span, guided)
    # Only a pair that has these very words can know a better way to say them.
    teachers = [pair for pair in source.matches if change.words <= set(words(pair.source.plain))]
    taught = [word for pair in teachers for word in _words(pair.target.plain)]
    if any(_uses(word, taught) for word in own):
        return False
    if change.is_alone:
        known = [*plain, *(word for pair in source.matches for word in _words(pair.target.plain))]
        for word in written:
            if len(word) >= _STEM and not _uses(word, [each for each in known if len(each) <= len(word) + _ENDING]):
                return True  # a word from nowhere, or half of a compound, fills the gap that the match's word left
    if any(word in approved and not _uses(word, plain) and len(word) >= _STEM for word in own):
        return True  # the match's word stands for ours
    if change.replaces and set(approved) <= set(written) and not all(_uses(word, approved) for word in wanted):
        return True  # our word was added to the match's, and replaced none
    new = [word for word in written if word not in approved]  # these may be other compounds of the same word
    wanted = [word for word in wanted if all(Prefix.similarity(word, other) <= _STEM for other in new)]
    return any(_uses(word, written) < min(_uses(word, plain), _uses(word, approved) + 1) for word in wanted)


def _words(text: str) -> list[str]:
    return [word.translate(_NO_UMLAUTS) for word in words(text) if word[0].isalnum()]


def _words_for(span: Span, draft: Draft) -> list[str]:
    """The words of a draft that translate a part of the source."""
    if not draft.links or not draft.links.words:
        return []
    shares = draft.links.shares(span)
    owing = compress(draft.links.words, shares >= max(min(OWED, shares.max()), _NEARLY * shares.max()))
    return _words(" ".join(draft.flat.text[start:end] for start, end in owing))


def _uses(word: str, text: Sequence[str]) -> int:
    """How often a word occurs, with any ending."""
    return sum(other == word or Prefix.similarity(word, other) >= max(_STEM, len(word) - _ENDING) for other in text)
