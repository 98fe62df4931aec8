"""Keeping a near match's own number, unit, name, negation or opposite out of a translation."""

from collections.abc import Sequence

from senmon.memory.pairs import Pair
from senmon.pipeline.prepare import Source
from senmon.pipeline.restore import Draft
from senmon.pipeline.rounds import Job, together
from senmon.text.facts import negator_count, units


def usable_matches(text: str, matches: Sequence[Pair], language: str) -> list[Pair]:
    """A match that negates more or less often than the text would pull the translation its way."""
    negators = negator_count(text, language) if matches else 0
    return [pair for pair in matches if negator_count(pair.source.plain, language) == negators]


def guarded(source: Source, with_memory: Job[list[Draft]], without: Job[list[Draft]]) -> Job[list[Draft]]:
    """The drafts that the memory guided, unless the general translation shows that a match has misled them."""
    guided, general = yield from together([with_memory, without])
    return general if not guided or (general and _is_misled(source, guided[0], general[0])) else guided


def _is_misled(source: Source, guided: Draft, general: Draft) -> bool:
    """Whether the memory has spoilt something that the general translation has right."""
    if guided.flat.text == general.flat.text:
        return False
    if {fault.code for fault in guided.faults} - {fault.code for fault in general.faults}:
        return True
    setting = source.setting
    for fact in negator_count, units:
        if (
            fact(guided.flat.text, setting.target)
            != fact(general.flat.text, setting.target)
            == fact(source.text, setting.source)
        ):
            return True
    return False
