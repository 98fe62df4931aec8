"""The pairs that a new engine learns from, and those that judge it. Whatever is wrong with them shows here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from senmon import progress
from senmon.errors import TrainingError
from senmon.exchange.plausibility import look_shuffled
from senmon.memory.pairs import Pair
from senmon.workflows.testsets import Repeats, hold_out, read_test_set
from senmon.workspace.rows import Kind
from senmon.workspace.trained import Provenance
from senmon.workspace.workspace import Workspace

FEWEST_PAIRS = 200
_STRETCH = 250  # pairs of one file that are judged together; a lost line spoils only those after it


@dataclass(frozen=True, slots=True)
class TrainingData:
    pairs: dict[str, list[Pair]]  # by domain; none repeats a side of a dev pair
    dev: list[Pair]
    held_out: frozenset[int]  # ids of the dev pairs and their repeats, if they are from the memory
    provenance: Provenance
    warnings: list[str]


def read_data(workspace: Workspace, source: str, target: str, domain: str | None, dev: Path | None) -> TrainingData:
    """The shared domains, and `domain` even if it is private. Without a `dev` file, pairs are held out."""
    store = workspace.store
    allowed = [*store.public_domains(), *([store.domain(domain).name] if domain else [])]
    shelves = [shelf for shelf, _ in store.directions(Kind.PAIR, source, target, allowed)]
    provenance = workspace.trained.provenance(shelves)
    domains, size = sorted({held.domain for held in provenance}), sum(held.size for held in provenance)
    if domain and domain not in domains:
        raise TrainingError(f"The domain {domain} has no pairs from {source} to {target}. Learn some first.")
    if size < FEWEST_PAIRS:
        hidden = {shelf.domain for shelf, _ in store.directions(Kind.PAIR, source, target)} - set(domains)
        note = f" Private domains count only when --for names one: {', '.join(sorted(hidden))}." if hidden else ""
        raise too_few(f"The workspace {workspace.path} has {size} pairs from {source} to {target}", note)

    judged = [domain] if domain else domains
    tests = read_test_set(dev, source, target) if dev else hold_out(store, source, target, judged)
    items = tests.items
    files: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    newest = max(held.last for held in provenance)
    with progress.task("Reading the memory", size) as advance:
        for number, name, pair in store.pairs_after(0, source, target, domains):
            if number <= newest:
                files[name, pair.origin].append(pair)
                advance(1)

    aligned, warnings = _without_misaligned(files)
    repeats = Repeats(items)
    pairs = {name: [p for p in own if not repeats(p.source.plain, p.target.plain)] for name, own in aligned.items()}
    if (left := sum(map(len, pairs.values()))) < FEWEST_PAIRS // 2:
        raise too_few(f"Only {left} pairs differ from those that judge the engine, which it must not see")
    return TrainingData(pairs, [item.as_pair(source, target) for item in items], tests.excluded, provenance, warnings)


def too_few(problem: str, note: str = "") -> TrainingError:
    return TrainingError(
        f"{problem}. A new engine needs at least {FEWEST_PAIRS}, and tens of thousands to be of use. Add pairs with "
        f"`senmon learn`, or start from a pretrained model with `senmon adapt`.{note}"
    )


def _without_misaligned(files: dict[tuple[str, str], list[Pair]]) -> tuple[dict[str, list[Pair]], list[str]]:
    """Each domain's pairs, less the stretches whose sides do not belong together, and a warning for each such file."""
    kept: dict[str, list[Pair]] = defaultdict(list)
    dropped: Counter[tuple[str, str]] = Counter()
    for (domain, origin), pairs in files.items():
        for stretch in _stretches(pairs):
            lengths = [(len(each.source.plain), len(each.target.plain)) for each in stretch]
            # Both ways, since a file that is sorted by the length of either side gives nothing to judge by.
            if look_shuffled(lengths) and look_shuffled([each[::-1] for each in lengths]):
                dropped[domain, origin] += len(stretch)
            else:
                kept[domain] += stretch
    faults = [
        f"{count:,} pairs of {origin} look misaligned: their targets' lengths do not follow their sources'. "
        f"Remove the file with `senmon forget {domain} --origin {origin}`, mend it, and learn it again."
        for (domain, origin), count in dropped.most_common()
    ]
    if dropped.total() > sum(map(len, kept.values())):
        raise TrainingError(f"Most of the memory cannot be trained on. {faults[0]}")
    return kept, [f"{fault} They are left out." for fault in faults]


def _stretches(pairs: Sequence[Pair]) -> Iterator[Sequence[Pair]]:
    count = max(len(pairs) // _STRETCH, 1)
    return (pairs[index * len(pairs) // count : (index + 1) * len(pairs) // count] for index in range(count))
