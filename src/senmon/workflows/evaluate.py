"""What a workspace's data buys: its translations of a test set against the general engine's."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from senmon import progress
from senmon.errors import LanguageError, ModelError, UsageError
from senmon.exchange.plausibility import look_misaligned
from senmon.glossary.matching import Occurrence
from senmon.glossary.terms import Status, Term
from senmon.glossary.verification import verify
from senmon.metrics import wat
from senmon.metrics.bootstrap import Difference, paired_bootstrap
from senmon.metrics.scoring import Score, Scorer
from senmon.pipeline.pipeline import COPY, MEMORY
from senmon.pipeline.results import Notice, Request, Translation
from senmon.pipeline.translator import Translator
from senmon.text.languages import normalise, serves
from senmon.text.markup import Markup
from senmon.workflows.testsets import TestSet, hold_out, only_direction, read_test_set
from senmon.workspace.learning import MEASURED_PAIRS
from senmon.workspace.store import COMMON
from senmon.workspace.workspace import Workspace

_WARM_UP = 8  # segments; loading the model, the index and the router is no part of a speed


@dataclass(frozen=True, slots=True)
class Results:
    """One system's."""

    scores: dict[str, Score]  # with those of WAT, if the test set has terms
    engines: list[str]
    terms_met: int
    segments_with_warnings: int
    warnings: dict[str, int]  # by code
    segments_per_second: float

    def to_json(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in self.__slots__ if name != "scores"}
        return dict.fromkeys(wat.NAMES) | {name: score.value for name, score in self.scores.items()} | counts


@dataclass(frozen=True, slots=True)
class Evaluation:
    source: str
    target: str
    segments: int
    held_out: bool
    in_memory: int  # test segments whose source the memory holds
    terms: int  # occurrences of glossary entries in the test set
    routing_accuracy: float | None  # a percentage of the labelled segments
    system: Results
    general: Results
    differences: dict[str, Difference]
    notices: list[Notice]  # about the evaluation itself

    def to_json(self) -> dict[str, Any]:
        facts = "source", "target", "segments", "held_out", "in_memory", "terms", "routing_accuracy"
        return {name: getattr(self, name) for name in facts} | {
            **self.system.to_json(),
            "general": self.general.to_json(),
            "differences": {name: asdict(difference) for name, difference in self.differences.items()},
            "signatures": {name: score.signature for name, score in self.system.scores.items()},
            "notices": [asdict(notice) for notice in self.notices],
        }


def evaluate(
    workspace: Workspace,
    file: Path | None,
    translator_for: Callable[..., Translator],
    source: str | None = None,
    target: str | None = None,
    domain: str = "auto",
    glossary: Sequence[Term] | Path = (),
    engine: str | None = None,
) -> Evaluation:
    """Evaluate on a file, or on pairs held out of the memory. `translator_for` takes `Translator`'s keywords.

    `engine` names a trained engine, which takes the general one's place on the workspace's side only.
    """
    domains = _domains_in_use(workspace, domain)
    tests = _test_set(workspace, file, source and normalise(source), target and normalise(target), domains, engine)
    requests = [item.request for item in tests.items]
    with_engine = partial(translator_for, engine=engine, model=None) if engine else translator_for
    ours = with_engine(
        source=tests.source, target=tests.target, domain=domain, glossary=glossary, exclude=tests.excluded
    )
    ours.translate_batch(requests[:_WARM_UP])
    assert ours.source and ours.target  # the first batch settles them, or raises
    source, target, scorer = ours.source, ours.target, Scorer(ours.target)
    bare = [Request(request.source) for request in requests]
    notices = []
    try:
        general = _without_data(translator_for, source, target, bare)
    except (LanguageError, ModelError) as error:
        if not engine:
            raise
        general = _without_data(with_engine, source, target, bare)
        message = f"{engine} is compared with itself without the workspace's data, for want of a general model. {error}"
        notices.append(Notice("no-general-engine", message))

    translations, seconds = _timed(ours, requests, "Translating with the workspace")
    plain, plain_seconds = _timed(general, bare, "Translating with the general engine")
    references = [item.reference for item in tests.items]
    constraints = list(map(_constraints, requests, translations))

    def results(found: list[Translation], terms_met: int, seconds: float) -> Results:
        texts = [each.text for each in found]
        scores = scorer.score(texts, references)
        if any(constraints):
            scores |= wat.wat_scores(texts, references, constraints, target)
        engines = sorted({each.engine for each in found} - {MEMORY, COPY})
        warnings = Counter(warning.code for each in found for warning in each.warnings)
        warned = sum(bool(each.warnings) for each in found)
        return Results(scores, engines, terms_met, warned, warnings, len(found) / seconds)

    system = results(translations, sum(term.met for each in translations for term in each.terms), seconds)
    unaided = sum(_terms_met(wanted, each.text, target) for wanted, each in zip(translations, plain, strict=True))
    baseline = results(plain, unaided, plain_seconds)
    in_memory = _count_in_memory(workspace, requests, source, target, domains) if file else 0
    routed = [item.label == each.domain for item, each in zip(tests.items, translations, strict=True) if item.label]
    return Evaluation(
        source=source,
        target=target,
        segments=len(requests),
        held_out=not file,
        in_memory=in_memory,
        terms=sum(len(each.terms) for each in translations),
        routing_accuracy=100 * sum(routed) / len(routed) if routed and domain == "auto" else None,
        system=system,
        general=baseline,
        differences={name: paired_bootstrap(score, baseline.scores[name]) for name, score in system.scores.items()},
        notices=[*notices, *_notices(tests, in_memory), *_misaligned(workspace, source, target, domains)],
    )


def _domains_in_use(workspace: Workspace, domain: str) -> list[str]:
    if domain == "auto":
        return [each.name for each in workspace.domains() if not each.private]
    names = [] if domain == "none" else map(str.strip, domain.split(","))
    return [name if name == COMMON else workspace.store.domain(name).name for name in names]


def _test_set(
    workspace: Workspace,
    file: Path | None,
    source: str | None,
    target: str | None,
    domains: list[str],
    engine: str | None,
) -> TestSet:
    directions = [
        stored
        for stored in workspace.store.language_pairs(domains)
        if serves(stored[0], source or stored[0]) and serves(stored[1], target or stored[1])
    ]
    if not (source and target) and (len(directions) == 1 or (directions and not file)):
        stored = only_direction(directions, "The workspace")
        source, target = source or stored[0], target or stored[1]
    if file:
        return read_test_set(file, source, target)
    if not (source and target):
        raise UsageError(
            "There are no pairs to hold out. Give a test file, or learn a memory and give --from and --to."
        )
    newest = [each for name in {*domains, COMMON} for each in workspace.adaptations.of(name, source, target)[:1]]
    names = {engine or workspace.config.model_for(source, target, domain) for domain in domains}
    engines = filter(None, map(workspace.engines.find, filter(None, names)))
    return hold_out(workspace.store, source, target, domains, [*newest, *engines])


def _without_data(
    translator_for: Callable[..., Translator], source: str, target: str, requests: list[Request]
) -> Translator:
    """A translator with no memory, domain or adaptation, whose engine is loaded."""
    translator = translator_for(source=source, target=target, domain="none", adapted=False)
    translator.translate_batch(requests[:_WARM_UP])
    return translator


def _constraints(request: Request, translation: Translation) -> list[wat.Constraint]:
    """A record's own required terms, whether or not they were found in its source, and the glossaries' that were."""
    synonyms: dict[tuple[str, str], list[str]] = {}
    for term in request.terms:
        if term.status is Status.REQUIRED:
            synonyms.setdefault((term.source, "" if term.source else term.target), []).append(term.target)
    own = {term.target for term in request.terms}
    listed = dict.fromkeys(use.required for use in translation.terms if use.required and own.isdisjoint(use.required))
    return [*synonyms.values(), *listed]


def _timed(translator: Translator, requests: list[Request], description: str) -> tuple[list[Translation], float]:
    translations, start = [], time.perf_counter()
    with progress.task(description, len(requests)) as advance:
        for translation in translator.translate_stream(requests):
            translations.append(translation)
            advance(1)
    return translations, time.perf_counter() - start


def _terms_met(wanted: Translation, text: str, language: str) -> int:
    """How many of the terms that one translation had to use are in another text, in the same or an inflected form."""
    occurrences = [Occurrence(None, None, term.source, (term.target,), True, inflected=True) for term in wanted.terms]
    return sum(use.met for use in verify(occurrences, text, language).uses)


def _count_in_memory(workspace: Workspace, requests: list[Request], source: str, target: str, names: list[str]) -> int:
    sources = [Markup.parse(each.source) if isinstance(each.source, str) else each.source for each in requests]
    return sum(map(bool, workspace.store.exact_matches(sources, source, target, names)))


def _misaligned(workspace: Workspace, source: str, target: str, domains: list[str]) -> Iterator[Notice]:
    for domain in domains:
        lengths = workspace.store.lengths(domain, source, target, MEASURED_PAIRS)
        for origin in filter(lambda origin: look_misaligned(lengths[origin]), lengths):
            yield Notice("misaligned", f"{origin} in {domain} looks misaligned. Check that its rows belong together.")


def _notices(tests: TestSet, in_memory: int) -> list[Notice]:
    notices = [Notice("skipped", f"{skip.place}: {skip.reason}") for skip in tests.skipped]
    if in_memory:
        message = (
            f"{in_memory} of the {len(tests.items)} test segments are in the memory, so the scores are higher than "
            "new text would get. Leave them out of the test file."
        )
        notices.append(Notice("test-in-memory", message))
    return notices
