"""What an evaluation translates: the pairs of a file, or a sample that is held out of the memory."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path

from senmon import progress
from senmon.documents.document import Skip
from senmon.errors import InputError, UsageError, WorkspaceError
from senmon.exchange.reading import opened, read_pairs, suffix_of
from senmon.exchange.records import read_records
from senmon.memory.exact import parse_pair
from senmon.memory.pairs import Pair
from senmon.pipeline.results import Request
from senmon.text.languages import serves
from senmon.text.words import fold
from senmon.workflows.translate_lines import request_for
from senmon.workspace.adaptations import Learner, unseen_by
from senmon.workspace.rows import Kind
from senmon.workspace.store import Store

HELD_OUT_PAIRS = 500
MIN_MEMORY_PAIRS = 20
_HELD_OUT_SHARE = 0.1  # the rest must still resemble the whole memory


@dataclass(frozen=True, slots=True)
class Item:
    request: Request
    reference: str
    label: str | None = None  # the right domain
    pair: Pair | None = None  # if it came from a memory, whose codes a string cannot always give back

    def as_pair(self, source: str, target: str) -> Pair:
        return self.pair or Pair(*parse_pair(str(self.request.source), self.reference), source, target)


@dataclass(frozen=True, slots=True)
class TestSet:
    items: list[Item]
    source: str | None
    target: str | None
    excluded: frozenset[int] = frozenset()  # store ids of the pairs that must count as absent
    skipped: list[Skip] = field(default_factory=list)


def read_test_set(path: Path, source: str | None, target: str | None) -> TestSet:
    skipped: list[Skip] = []
    if suffix_of(path) == ".jsonl":
        items = list(_records(path))
    else:
        pairs = list(read_pairs(path, source, target, skipped))
        directions = sorted({(pair.source_language, pair.target_language) for pair in pairs})
        if directions and not (source and target):
            source, target = only_direction(directions, str(path))
        items = list(map(item_of, pairs))
    if not items:
        raise InputError(f"{path} holds no pairs to test with. Check the file, --from and --to.")
    return TestSet(items, source, target, skipped=skipped)


class Repeats:
    """Tells whether a text repeats either side of some test items, but for case, width, spacing and punctuation."""

    def __init__(self, items: Sequence[Item]) -> None:
        pairs = [item.as_pair("", "") for item in items]
        self._sources = {gist(pair.source.plain) for pair in pairs}
        self._targets = {gist(pair.target.plain) for pair in pairs}

    def __call__(self, source: str | None, target: str | None) -> bool:
        return bool((source and gist(source) in self._sources) or (target and gist(target) in self._targets))

    def among(self, store: Store, source: str, target: str, domains: Sequence[str]) -> frozenset[int]:
        """The ids of the stored pairs that do."""
        pairs = _pairs(store, source, target, domains, "Finding duplicates")
        return frozenset(number for number, _, pair in pairs if self(pair.source.plain, pair.target.plain))


def hold_out(
    store: Store, source: str, target: str, domains: Sequence[str], learners: Sequence[Learner] = ()
) -> TestSet:
    """A sample of the domains' pairs, the same on every run, which the learners were not trained on.

    All pairs that repeat either side are excluded too.
    """
    size = count_pairs(store, source, target, domains)
    if size < MIN_MEMORY_PAIRS:
        raise WorkspaceError(
            f"The memory holds {size} pairs from {source} to {target}, and holding some out needs {MIN_MEMORY_PAIRS}. "
            "Learn more, name a private domain with --domain, or give a test file."
        )
    count = min(HELD_OUT_PAIRS, round(size * _HELD_OUT_SHARE))
    items = list(sample(store, source, target, domains, count, unseen_by(learners)).values())
    if len(items) < min(count // 2, MIN_MEMORY_PAIRS) and learners:
        raise WorkspaceError("The model was trained on nearly all pairs, so none can be held out. Give a test file.")
    return TestSet(items, source, target, Repeats(items).among(store, source, target, domains))


def sample(
    store: Store,
    source: str,
    target: str,
    domains: Sequence[str],
    count: int,
    may_draw: Callable[[int, str], bool] = lambda number, domain: True,
) -> dict[int, Item]:
    """Up to `count` pairs with different sources, by id. Any first few of them are a fair sample too."""
    pairs = (each for each in _pairs(store, source, target, domains, "Sampling the memory") if may_draw(*each[:2]))
    drawn = heapq.nsmallest(count, pairs, key=lambda each: _lot(each[2]))
    return dict({gist(pair.source.plain): (number, item_of(pair)) for number, _, pair in drawn}.values())


def count_pairs(store: Store, source: str, target: str, domains: Sequence[str]) -> int:
    return sum(shelf.size for shelf, _ in store.directions(Kind.PAIR, source, target, domains))


def item_of(pair: Pair) -> Item:
    return Item(Request(pair.source, memory_context=pair.context), str(pair.target), pair=pair)


def only_direction(directions: Sequence[tuple[str, str]], holder: str) -> tuple[str, str]:
    if len(directions) > 1:
        listed = ", ".join(f"{source} to {target}" for source, target in directions)
        raise UsageError(f"{holder} holds several language pairs ({listed}). Choose one with --from and --to.")
    return directions[0]


def completed(
    source: str | None, target: str | None, learnt: Sequence[tuple[str, str]], holder: str
) -> tuple[str, str] | None:
    """The languages that were given, and for the others those of the one learnt pair that fits, either way round."""
    for pairs in learnt, [pair[::-1] for pair in learnt]:
        if fitting := [(a, b) for a, b in pairs if serves(a, source or a) and serves(b, target or b)]:
            found = only_direction(fitting, holder)
            return source or found[0], target or found[1]
    return None


def _records(path: Path) -> Iterator[Item]:
    with opened(path) as stream:
        for record in read_records(stream, str(path)):
            reference = record.fields.get("reference") if record.target is None else record.target
            if not isinstance(reference, str):
                raise InputError(f'{path}, line {record.line}: there is no "target" to compare the translation with.')
            yield Item(replace(request_for(record), domain=None), reference, record.domain)


def _pairs(
    store: Store, source: str, target: str, domains: Sequence[str], task: str
) -> Iterator[tuple[int, str, Pair]]:
    with progress.task(task, count_pairs(store, source, target, domains)) as advance:
        for found in store.pairs_after(0, source, target, domains):
            yield found
            advance(1)


def _lot(pair: Pair) -> bytes:
    """A random-looking draw that depends on the text alone, so that learning more changes the sample little."""
    return blake2b(f"{pair.source}\0{pair.target}".encode(), digest_size=8).digest()


def gist(text: str) -> str:
    """Equal for texts that differ only in case, width, spacing and punctuation."""
    return "".join(filter(str.isalnum, fold(text)))
