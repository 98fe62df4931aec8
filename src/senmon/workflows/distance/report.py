"""Measuring a domain."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from senmon import progress
from senmon.errors import InputError, LanguageError, ModelError, UsageError, WorkspaceError
from senmon.exchange.plausibility import look_misaligned
from senmon.exchange.reading import MEMORIES, languages_of, suffix_of
from senmon.ngram.distance import FEWEST_SENTENCES, Comparison, Sentences, compare, compare_with_frequencies, repetition
from senmon.pipeline.translator import Translator
from senmon.workflows.distance import samples
from senmon.workflows.distance.trial import hold_out_stretches, try_engine
from senmon.workflows.distance.verdict import FEWEST_PAIRS, Facts, Verdict, judge
from senmon.workflows.testsets import only_direction
from senmon.workspace.learning import MEASURED_PAIRS
from senmon.workspace.rows import Kind
from senmon.workspace.store import Domain
from senmon.workspace.workspace import File, Workspace

TRIAL_PAIRS = 300


@dataclass(frozen=True, slots=True)
class Measure:
    """How one field of `Distances` is shown."""

    field: str
    title: str
    scale: str
    format: str

    def of(self, comparison: Comparison) -> tuple[float, float] | None:
        """The distance and its noise floor."""
        value, floor = getattr(comparison.distances, self.field), getattr(comparison.floor, self.field)
        return None if None in (value, floor) else (value, floor)


MEASURES = (
    Measure("unknown_words", "Unknown words", "of the domain's text", ".1%"),
    Measure("jensen_shannon", "Jensen-Shannon", "divergence, 0 to 1", ".2f"),
    Measure("cross_entropy_gap", "Cross-entropy gap", "bits a word", "z.2f"),
    Measure("proxy_a_distance", "Proxy A-distance", "0 to 2", ".2f"),
)


@dataclass(frozen=True, slots=True)
class Report:
    facts: Facts
    repetition: float  # the share of three-word phrases that recur in a sample
    comparisons: dict[str, Comparison]  # with other domains or with files, nearest first
    verdict: Verdict

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return {**fields.pop("facts"), **fields}

    def rows(self) -> list[tuple[str, Comparison]]:
        """Every comparison with a label. No domain's name starts with a bracket."""
        general = [("(general language)", self.facts.general)] if self.facts.general else []
        return [*general, *self.comparisons.items()]


def measure_distance(
    workspace: Workspace,
    domain: str,
    *,
    against: File | Sequence[File] = (),
    source: str | None = None,
    target: str | None = None,
    trial_pairs: int = TRIAL_PAIRS,
    model: File | None = None,
    threads: int | None = None,
) -> Report:
    """Compare a domain with the domains and files in `against`, or else with the other public domains, and judge it.

    Up to `trial_pairs` of its pairs are translated twice, which takes most of the time; 0 leaves the engine out.
    """
    if trial_pairs < 0:
        raise UsageError(f"trial_pairs is {trial_pairs}. It must be 0 or more.")
    store, found = workspace.store, workspace.store.domain(domain)
    source, target = _languages(found, source, target)
    own = _enough(samples.of_domain(store, domain, source), f"The domain {domain}", source)
    named = [against] if isinstance(against, str | os.PathLike) else against
    comparisons = {name: compare(own, other) for name, other in _others(workspace, domain, named, source, target)}
    frequencies = samples.general_frequencies(source)

    pairs, misaligned, trial, no_engine = 0, [], None, None
    if target:
        pairs = sum(shelf.size for shelf, _ in store.directions(Kind.PAIR, source, target, [domain]))
        lengths = store.lengths(domain, source, target, MEASURED_PAIRS)
        misaligned = [origin for origin in lengths if look_misaligned(lengths[origin])]
    if target and trial_pairs and pairs >= FEWEST_PAIRS:
        with progress.task("Holding out pairs"):
            held = hold_out_stretches(partial(store.pairs_after, 0, source, target, [domain]), pairs, trial_pairs)
        translator_for = partial(Translator, workspace, source=source, target=target, model=model, threads=threads)
        try:
            trial = try_engine(held, domain, target, translator_for)
        except (LanguageError, ModelError) as error:
            if model:
                raise
            no_engine = str(error)  # the distances are still worth having
    general = compare_with_frequencies(own, frequencies) if frequencies else None
    facts = Facts(
        domain, source, target, os.fspath(model) if model else None, pairs, misaligned, general, trial, no_engine
    )
    nearest_first = sorted(comparisons.items(), key=lambda each: each[1].excess)
    return Report(facts, repetition(own), dict(nearest_first), judge(facts))


def _languages(domain: Domain, source: str | None, target: str | None) -> tuple[str, str | None]:
    given = languages_of(source, target)
    for directions in list(domain.pairs), [stored[::-1] for stored in domain.pairs]:
        if fitting := [each for each in directions if given.accept(*each)]:
            stored = only_direction(fitting, f"The domain {domain.name}")
            return given.source or stored[0], given.target or stored[1]
    candidates = [given.source] if given.source else list(domain.examples)
    if not candidates:
        raise WorkspaceError(f"The domain {domain.name} has no sentences to measure. Learn some, or check --to.")
    if len(candidates) > 1:
        raise UsageError(f"The domain {domain.name} has text in {' and '.join(candidates)}. Choose one with --from.")
    return candidates[0], given.target


def _others(
    workspace: Workspace, domain: str, named: Sequence[File], source: str, target: str | None
) -> Iterator[tuple[str, Sentences]]:
    store = workspace.store
    for name in (os.fspath(each) for each in named):
        # No domain's name ends as a memory file's does.
        if suffix_of(Path(name)) in MEMORIES or Path(name).name != name:
            yield name, _enough(samples.of_file(Path(name), source, target), name, source)
        else:
            yield name, _enough(samples.of_domain(store, store.domain(name).name, source), f"The domain {name}", source)
    public = [] if named else [name for name in store.public_domains() if name != domain]
    with progress.task("Comparing with the other domains", len(public)) as advance:
        for name in public:
            if len(sample := samples.of_domain(store, name, source)) >= FEWEST_SENTENCES:
                yield name, sample
            advance(1)


def _enough(sample: Sentences, holder: str, language: str) -> Sentences:
    if len(sample) < FEWEST_SENTENCES:
        raise InputError(
            f"{holder} has {len(sample)} different sentences in {language}, and measuring needs {FEWEST_SENTENCES}. "
            "Add text, or check --from."
        )
    return sample
