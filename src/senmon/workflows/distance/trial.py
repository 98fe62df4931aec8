"""The general engine on pairs that are held out of a domain, alone and with the rest of the memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from senmon import progress
from senmon.memory.pairs import Pair
from senmon.metrics.bootstrap import Difference, paired_bootstrap
from senmon.metrics.scoring import Scorer
from senmon.pipeline.results import Request, Translation
from senmon.pipeline.translator import Translator
from senmon.workflows.testsets import Repeats, item_of

CLOSE_MATCH = 70  # the score from which translators edit a match in place of starting afresh

_STRETCHES = 5
_HELD_OUT_SHARE = 0.15
_MARGIN, _MARGIN_SHARE = 25, 0.01  # pairs on each side of a stretch; at most this share of the memory

Pairs = Callable[[], Iterator[tuple[int, str, Pair]]]  # id, domain and pair, in the order learnt


@dataclass(frozen=True, slots=True)
class HeldOut:
    pairs: list[Pair]
    excluded: frozenset[int]  # store ids


@dataclass(frozen=True, slots=True)
class Trial:
    """What the memory adds shows how much of the domain's wording is both regular and new to the model."""

    pairs: int
    bleu: float  # of the general engine
    memory_gain: Difference  # in BLEU
    covered: float  # the share of the pairs that have a close match among the rest


def hold_out_stretches(pairs: Pairs, size: int, most: int) -> HeldOut:
    """A few runs of consecutive pairs, which stand for new documents. Their neighbours and repeats are excluded too.

    Scattered pairs would be helped by the rest of their own documents, and even news would seem worth adapting to.
    """
    length = max(1, min(most, round(size * _HELD_OUT_SHARE)) // _STRETCHES)
    period, margin = size // _STRETCHES, min(_MARGIN, int(size * _MARGIN_SHARE))
    start = (period - length) // 2
    held, excluded = [], set()
    for position, (number, _, pair) in enumerate(pairs()):
        place = position % period - start
        if 0 <= place < length:
            held.append(pair)
        if -margin <= place < length + margin:
            excluded.add(number)
    repeats = Repeats(list(map(item_of, held)))
    excluded.update(number for number, _, pair in pairs() if repeats(pair.source.plain, pair.target.plain))
    return HeldOut(held[:most], frozenset(excluded))


def try_engine(held: HeldOut, domain: str, target: str, translator_for: Callable[..., Translator]) -> Trial:
    """Both runs have the domain's model and terms. An adaptation has seen the held-out pairs, so it stays off."""
    scorer = Scorer(target)

    def translate(description: str, memory: str) -> list[Translation]:
        translator = translator_for(domain=domain, memory=memory, exclude=held.excluded, adapted=False)
        with progress.task(description):
            return translator.translate_batch(Request(pair.source) for pair in held.pairs)

    plain, guided = translate("Translating with the general engine", "off"), translate("Adding the memory", "full")
    references = [str(pair.target) for pair in held.pairs]
    before, after = (scorer.bleu([each.text for each in found], references) for found in (plain, guided))
    covered = sum(any(match.score >= CLOSE_MATCH for match in each.matches) for each in guided) / len(guided)
    return Trial(len(guided), before.value, paired_bootstrap(after, before), covered)
