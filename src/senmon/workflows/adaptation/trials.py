"""Putting a state of the workspace through the whole pipeline, memory and glossary included, and scoring it."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from senmon import progress
from senmon.glossary.terms import Term
from senmon.metrics.bootstrap import Difference, paired_bootstrap
from senmon.metrics.scoring import Score, Scorer
from senmon.pipeline.domains import AUTO
from senmon.pipeline.results import Translation
from senmon.pipeline.roster import SKIPPED
from senmon.pipeline.translator import Translator
from senmon.text.analysis import analyse
from senmon.workflows.adaptation.holding_out import HeldOut
from senmon.workflows.testsets import Item

_CHUNK = 32  # segments between looks at the clock, and so the fewest that are judged
_MOST_TERMS = 2  # of a sentence


class Suite(StrEnum):
    DOMAIN = "domain"
    TERMS = "terms"  # the same pairs, with words of each reference as required terms
    GENERAL = "general"  # as users get it, through routing
    FORCED = "forced"  # the same text, with the domain named


_TASKS = {
    Suite.DOMAIN: "the domain",
    Suite.TERMS: "the domain with terms",
    Suite.GENERAL: "general text",
    Suite.FORCED: "general text as the domain",
}
_SHARES = {Suite.DOMAIN: 0.07, Suite.TERMS: 0.04, Suite.GENERAL: 0.02, Suite.FORCED: 0.01}  # of the command's time


@dataclass(frozen=True, slots=True)
class Change:
    before: float
    after: float
    difference: Difference


@dataclass(frozen=True, slots=True)
class Comparison:
    """One suite, before and after."""

    segments: int
    adapted: int  # of them, how many the candidate translated
    bleu: Change
    chrf: Change
    warnings: tuple[int, int]  # segments that have any, before and after
    over_chance: Difference  # chrF afterwards, against that with each reference given to another segment


def suites_of(held: HeldOut, domain: str, language: str, is_routed: bool, with_terms: bool) -> dict[Suite, list[Item]]:
    def asked(items: Sequence[Item], wish: str | None = None) -> list[Item]:
        return [replace(item, request=replace(item.request, domain=wish or item.label or domain)) for item in items]

    suites = {
        Suite.DOMAIN: asked(held.dev),
        Suite.TERMS: [_with_terms(item, language) for item in asked(held.dev) if with_terms],
        Suite.GENERAL: asked(held.general, AUTO) if is_routed else [],
        Suite.FORCED: asked(held.general, domain),
    }
    return {suite: items for suite, items in suites.items() if items}


def _with_terms(item: Item, language: str) -> Item:
    reference = item.as_pair("", language).target.plain
    words = dict.fromkeys(word.text for word in analyse(reference, language, lemmatise=False) if word.is_content)
    drawn = random.Random(reference).sample(list(words), min(len(words), _MOST_TERMS))
    return replace(
        item, request=replace(item.request, terms=[*item.request.terms, *(Term("", each) for each in drawn)])
    )


class Trials:
    """The baseline is translated first. How far it gets in its share of the time settles what all are judged on."""

    def __init__(self, suites: Mapping[Suite, Sequence[Item]], scorer: Scorer, clock: Callable[[], float]) -> None:
        self._suites, self._scorer, self._clock = suites, scorer, clock
        self._baseline: dict[Suite, list[Translation]] = {}

    @property
    def sizes(self) -> dict[str, int]:
        return {suite: len(translations) for suite, translations in self._baseline.items()}

    def set_baseline(self, translator: Translator, seconds: float, sizes: Mapping[str, int] | None) -> float:
        """Returns the seconds that it took. A resumed run gives the sizes that it had."""
        translator.translate_batch([items[0].request for items in self._suites.values()])  # loading is done once
        began = self._clock()
        for suite, items in self._suites.items():
            deadline = float("inf") if sizes else self._clock() + seconds * _SHARES[suite]
            chosen = items[: sizes[suite]] if sizes else items
            self._baseline[suite] = self._translate(translator, chosen, f"Before: {_TASKS[suite]}", deadline)
        return self._clock() - began

    def translations(self, translator: Translator) -> dict[Suite, list[Translation]]:
        return {
            suite: self._translate(translator, self._suites[suite][: len(before)], f"After: {_TASKS[suite]}")
            for suite, before in self._baseline.items()
        }

    def compare(self, suite: Suite, after: Sequence[Translation], engine: str) -> Comparison:
        """`engine` is how the names of the candidate's results end."""
        before, references = self._baseline[suite], self._references(suite)
        texts = [[each.text for each in state] for state in (before, after)]
        bleu, chrf = ([score(each, references) for each in texts] for score in (self._scorer.bleu, self._scorer.chrf))
        chance = self._scorer.chrf(texts[1], [*references[1:], references[0]])
        return Comparison(
            len(after),
            sum(each.engine.endswith(engine) for each in after),
            bleu=_change(*bleu),
            chrf=_change(*chrf),
            warnings=(_warned(before), _warned(after)),
            over_chance=paired_bootstrap(chrf[1], chance),
        )

    def difference(self, suite: Suite, first: Sequence[Translation], second: Sequence[Translation]) -> Difference:
        """In BLEU."""
        references = self._references(suite)
        return paired_bootstrap(*(self._scorer.bleu([each.text for each in of], references) for of in (first, second)))

    def _references(self, suite: Suite) -> list[str]:
        return [item.reference for item in self._suites[suite][: len(self._baseline[suite])]]

    def _translate(
        self, translator: Translator, items: Sequence[Item], task: str, deadline: float = float("inf")
    ) -> list[Translation]:
        done: list[Translation] = []
        with progress.task(task, len(items)) as advance:
            while (chunk := items[len(done) : len(done) + _CHUNK]) and not (done and self._clock() > deadline):
                done += translator.translate_batch([item.request for item in chunk])
                advance(len(chunk))
        return done


def _change(before: Score, after: Score) -> Change:
    return Change(before.value, after.value, paired_bootstrap(after, before))


def _warned(translations: Sequence[Translation]) -> int:
    return sum(any(warning.code != SKIPPED for warning in each.warnings) for each in translations)
