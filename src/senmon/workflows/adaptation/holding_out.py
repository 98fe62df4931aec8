"""The pairs that judge an adaptation. They count as absent from the memory, and are never trained on."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from senmon.errors import InputError, TrainingError
from senmon.text.languages import base
from senmon.workflows.adaptation.library import Library
from senmon.workflows.testsets import Item, Repeats, item_of, read_test_set, sample
from senmon.workspace.adaptations import Adaptation, last_ids, unseen_by
from senmon.workspace.store import COMMON
from senmon.workspace.trained import Provenance

FEWEST_PAIRS = 100  # of a domain, which leaves twenty to judge by
FEWEST_DEV_PAIRS = 20
_MOST_PAIRS = 300  # of each kind
_POOL = 30_000  # other domains' pairs, among which the closest are looked for
_SAMPLES = Path(__file__).with_name("general")

Drawn = TypeVar("Drawn")


@dataclass(slots=True)
class HeldOut:
    dev: list[Item] = field(default_factory=list)
    dev_origin: str = ""
    dev_ids: list[int] = field(default_factory=list)
    general: list[Item] = field(default_factory=list)
    general_origin: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def repeats(self) -> Repeats:
        return Repeats([*self.dev, *self.general])


def held_out(
    library: Library, earlier: Sequence[Adaptation], engine: Provenance, dev: Path | None, general: Path | None
) -> HeldOut:
    """`earlier` are the adaptations that the result is compared with or starts from; `engine` is their base's data."""
    held = HeldOut()
    if dev:
        held.dev, held.dev_origin = _read(dev, library, held), str(dev)
    elif library.size(library.own) >= FEWEST_PAIRS:
        _draw_dev(held, library, earlier, engine)
    else:
        held.dev, held.dev_origin = _closest(library), "the closest pairs of other domains"
    if len(held.dev) < FEWEST_DEV_PAIRS:
        raise TrainingError(
            f"Only {len(held.dev)} different pairs of {library.domain} could be held out, and judging a result needs "
            f"{FEWEST_DEV_PAIRS}. Learn more, or give some with --dev FILE."
        )
    languages = sorted((base(library.source), base(library.target)), key=lambda code: code != "en")
    if general:
        held.general, held.general_origin = _read(general, library, held), str(general)
    elif library.size(library.others) >= FEWEST_PAIRS:
        share = -(-_MOST_PAIRS // len(library.others))
        samples = (sample(library.store, library.source, library.target, [name], share) for name in library.others)
        held.general, held.general_origin = _in_turn(each.values() for each in samples), "pairs of other domains"
    elif (shipped := _SAMPLES / f"{'-'.join(languages)}.tsv").exists():
        pairs = (item.as_pair(*languages) for item in read_test_set(shipped, *languages).items)
        held.general = [item_of(pair if base(library.source) == "en" else pair.reversed()) for pair in pairs]
        held.general_origin = "everyday sentences from Tatoeba"
    else:
        held.notes.append(
            f"There is no general text from {library.source} to {library.target}, so none was checked. "
            "Give some pairs with --general FILE."
        )
    return held


def _draw_dev(held: HeldOut, library: Library, earlier: Sequence[Adaptation], engine: Provenance) -> None:
    """From the pairs that no earlier adaptation was trained on, if there are enough."""
    samples, is_fair = [], True
    for name in library.own:
        size = library.size([name])
        count = min(_MOST_PAIRS, max(size // 8, min(size // 5, 100)))
        drawn = sample(library.store, library.source, library.target, [name], count, unseen_by(earlier))
        if len(drawn) < min(count // 2, FEWEST_DEV_PAIRS):
            drawn, is_fair = sample(library.store, library.source, library.target, [name], count), False
        is_fair &= all(number > last_ids(engine).get(name, 0) for number in drawn)
        samples.append([(number, replace(item, label=name)) for number, item in drawn.items()])
    kept = dict(_in_turn(samples))
    held.dev_ids, held.dev = list(kept), list(kept.values())
    held.dev_origin = f"held out of {'the public domains' if library.domain == COMMON else 'the memory'}"
    if not is_fair:
        held.notes.append(
            "The present model was trained on some of the held-out pairs, so it scores higher than it would on new "
            "text. For a fair comparison, give other pairs with --dev FILE."
        )


def _closest(library: Library) -> list[Item]:
    """With no references of its own, a domain is judged on other domains' pairs that are most like its text."""
    from senmon.ngram.selection import selection_scores

    if library.size(library.others) < FEWEST_PAIRS:
        raise TrainingError(
            f"{library.domain} has too few translations to judge a result by, and so have the other domains. "
            f"Give {FEWEST_DEV_PAIRS} pairs or more with --dev FILE."
        )
    share = _POOL // len(library.others)
    pool = [pair for name in library.others for pair in library.pairs(name, share)]
    sources = library.sentences(library.source, _POOL)
    side = [(pair.source if sources else pair.target).plain for pair in pool]
    scores = selection_scores(sources or library.sentences(library.target, _POOL), side)
    # Every other one, so that selection still finds close pairs to train on.
    items = [item_of(pool[row]) for row in scores.argsort(kind="stable")[::2][: min(_MOST_PAIRS, len(pool) // 5)]]
    return random.Random(0).sample(items, len(items))


def _read(path: Path, library: Library, held: HeldOut) -> list[Item]:
    """In a mixed order, since only the first may be translated in time."""
    tests = read_test_set(path, library.source, library.target)
    if len(tests.items) < FEWEST_DEV_PAIRS:
        raise InputError(f"{path} holds {len(tests.items)} pairs, and judging a result needs {FEWEST_DEV_PAIRS}.")
    if tests.skipped:
        first = tests.skipped[0]
        held.notes.append(
            f"{len(tests.skipped)} rows of {path} were skipped, the first at {first.place}: {first.reason}"
        )
    return [replace(item, label=None) for item in random.Random(0).sample(tests.items, len(tests.items))]


def _in_turn(groups: Iterable[Iterable[Drawn]]) -> list[Drawn]:
    return [item for row in zip_longest(*groups) for item in row if item][:_MOST_PAIRS]
