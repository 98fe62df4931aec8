"""Training a Marian model from scratch, and keeping it in the workspace under a name."""

import hashlib
import math
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

from senmon import files, progress
from senmon.engines.neural.adapter import TermInput
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.training import loop, processes, scratch
from senmon.engines.neural.training.recipe import Budget, Corpus, Example, Record
from senmon.errors import LanguageError, TrainingError, UsageError
from senmon.glossary.matching import Glossary
from senmon.memory.pairs import Pair
from senmon.metrics.scoring import Scorer
from senmon.pipeline.results import Request
from senmon.pipeline.training_text import training_pairs
from senmon.pipeline.translator import Translator
from senmon.text.languages import normalise, serves
from senmon.workflows.adaptation.annotation import annotated
from senmon.workflows.testsets import completed
from senmon.workflows.training.copying import copying_lessons
from senmon.workflows.training.corpus import FEWEST_PAIRS, TrainingData, read_data, too_few
from senmon.workspace.engines import GROUP, TrainedEngine
from senmon.workspace.workspace import Workspace

_USEFUL_PAIRS = 20_000
_MOST_REPEATS = 4  # of the pairs of the domain that an engine is for; with more, it learns them by heart
_MOST_DEV_PAIRS = 1000  # whose loss is checked during the run
_SCORING_SECONDS = 15
_EFFORT = "effort.txt"  # kept, so that a run which resumes on other cores has the same recipe
_DISK_BYTES_A_WEIGHT = 40  # the first, the best and the last weights, the optimiser's state, and their drafts


def train_neural(
    workspace: Workspace,
    name: str,
    *,
    source: str | None = None,
    target: str | None = None,
    domain: str | None = None,
    dev: str | os.PathLike[str] | None = None,
    minutes: float = 30,
    terms: TermInput | None = None,
    width: int | None = None,
    encoder_layers: int | None = None,
    decoder_layers: int | None = None,
    pieces: int | None = None,
    warn: Callable[[str], None] = lambda message: None,
    clock: Callable[[], float] = time.monotonic,
) -> TrainedEngine | None:
    """Train an engine on the shared domains and on `domain`, which counts for more. A killed run is resumed.

    Sizes that are not given follow the corpus and the time. `warn` hears of doubts about the data before the long
    work begins. `clock` counts the minutes. Under a launcher, all processes but the first return None.
    """
    started = clock()
    given = {"width": width, "encoder_layers": encoder_layers, "decoder_layers": decoder_layers, "pieces": pieces}
    sizes = {key: value for key, value in given.items() if value is not None}
    workspace.engines.check_new_name(name)
    _check_options(minutes, terms, sizes)
    source, target = _languages(workspace, source, target, domain)
    scorer = Scorer(target)
    data = read_data(workspace, source, target, domain, Path(dev) if dev else None)
    corpus = _corpus(data, domain)
    listed = [term for each in data.pairs for term in workspace.store.terms(each, source, target)]
    glossary = Glossary(listed, source, target) if terms in ("append", "replace") else None
    budget = Budget(max(60 * minutes - _SCORING_SECONDS, 30 * minutes), clock)
    options: dict[str, Any] = {"sizes": sizes, "terms": terms, "glossary": glossary, "started": started}
    if not processes.is_first():
        work = workspace.trained.work_folder(GROUP, name)
        train_new(corpus, source, target, budget, work, work, **options)
        return None

    for message in data.warnings:
        warn(message)
    if (pairs := sum(map(len, data.pairs.values()))) < _USEFUL_PAIRS:
        warn(f"{pairs:,} pairs are few for a new model. Where there is a pretrained one, `senmon adapt` does better.")
    details: dict[str, Any] = {"kind": "neural", "source": source, "target": target}
    digest = hashlib.sha256(repr(corpus).encode()).hexdigest()
    settings = details | sizes | {"corpus": digest, "minutes": minutes, "terms": terms}
    with (
        workspace.trained.work(GROUP, name, data.provenance, settings) as work,
        workspace.trained.write(GROUP, name, data.provenance, details) as draft,
    ):
        record = train_new(corpus, source, target, budget, work, draft, **options)
        scores = _scores(draft, data.dev, source, target, scorer)
        details["held_out"] = sorted(data.held_out)
        details["report"] = scores | {"pairs": pairs, "dev_pairs": len(data.dev), "terms": terms} | asdict(record)
    return workspace.engines.get(name)


def train_new(
    corpus: Corpus,
    source: str,
    target: str,
    budget: Budget,
    work: Path,
    output: Path,
    *,
    sizes: Mapping[str, int] | None = None,
    terms: TermInput | None = None,
    glossary: Glossary | None = None,
    started: float | None = None,
) -> Record:
    """Write a new model into `output`, with no workspace. The budget counts from `started` on its clock, or now."""
    started = budget.clock() if started is None else started
    hinted = annotated(corpus.inside, glossary, source, target) if terms in ("append", "replace") else []
    examples = [*corpus.inside, *copying_lessons(corpus.inside, source, target), *hinted]
    untrained = work / "untrained"

    def size_for(effort: float) -> scratch.Size:
        return replace(scratch.size_for(examples, effort), **sizes or {})

    if processes.is_first() and not untrained.exists():
        effort = scratch.effort_of(budget.seconds)
        with progress.task("Making the vocabulary"), files.atomic_folder(untrained) as draft:
            _check_disk(draft, size_for(effort))
            scratch.write_checkpoint(draft, examples, source, target, size_for(effort))
            (draft / _EFFORT).write_text(str(effort))
    processes.wait_for_all()
    effort = float((untrained / _EFFORT).read_text())
    recipe = scratch.recipe_for(examples, size_for(effort), effort, terms)
    left = replace(budget, seconds=max(budget.seconds - (budget.clock() - started), budget.seconds / 2))
    leg = Leg(str(untrained), source, target)
    return loop.train(leg, replace(corpus, inside=examples), recipe, left, work / "run", output)


def _check_options(minutes: float, terms: str | None, sizes: Mapping[str, int]) -> None:
    if not 0 < minutes < math.inf:
        raise UsageError(f"minutes is {minutes:g}. It must be above zero.")
    if terms not in (None, *get_args(TermInput)):
        raise UsageError(f"terms is {terms!r}. It must be one of {', '.join(get_args(TermInput))}.")
    replace(scratch.SIZES[0], **sizes)  # which checks them
    processes.check_extra()


def _languages(workspace: Workspace, source: str | None, target: str | None, domain: str | None) -> tuple[str, str]:
    """Those that were given, completed from the memory if it leaves one choice."""
    source, target = (code and normalise(code) for code in (source, target))
    if not (source and target):
        store = workspace.store
        learnt = store.language_pairs([store.domain(domain).name] if domain else store.public_domains())
        if found := completed(source, target, learnt, "The workspace"):
            return found
        raise too_few(f"The workspace {workspace.path} has no shared pairs{' in that language' if learnt else ''}")
    if serves(source, target):
        raise LanguageError(f"The source and the target are both {source}. Check --from and --to.")
    return source, target


def _corpus(data: TrainingData, domain: str | None) -> Corpus:
    with progress.task("Preparing the text", sum(map(len, data.pairs.values()))) as advance:
        texts = {name: _examples(pairs, advance) for name, pairs in data.pairs.items()}
    own = texts.pop(domain or "", [])
    others = [example for examples in texts.values() for example in examples]
    if len(own) + len(others) < FEWEST_PAIRS // 2:
        raise too_few(f"Only {len(own) + len(others)} pairs have words on both sides, and the same placeholders")
    if not (dev := _examples(data.dev[:_MOST_DEV_PAIRS], lambda amount: None)):
        raise TrainingError("No dev pair has words on both sides. Give a file of translated sentences with --dev.")
    return Corpus(own * min(max(len(others) // max(len(own), 1), 1), _MOST_REPEATS) + others, dev)


def _examples(pairs: Sequence[Pair], advance: progress.Advance) -> list[Example]:
    examples: list[Example] = []
    for pair in pairs:
        examples += (Example(*texts) for texts in training_pairs(pair))
        advance(1)
    return examples


def _check_disk(folder: Path, size: scratch.Size) -> None:
    needed, free = _DISK_BYTES_A_WEIGHT * size.weights, shutil.disk_usage(folder).free
    if free < needed:
        raise TrainingError(f"Training needs {needed / 1e6:,.0f} MB in {folder}, which has {free / 1e6:,.0f} MB free.")


def _scores(model: Path, dev: Sequence[Pair], source: str, target: str, scorer: Scorer) -> dict[str, float]:
    """Through the whole pipeline, with no memory and no glossary."""
    with progress.task("Translating the dev set"):
        results = Translator(source=source, target=target, model=model).translate_batch(Request(p.source) for p in dev)
    scores = scorer.score([result.text for result in results], [str(pair.target) for pair in dev])
    return {key: scores[key].value for key in ("bleu", "chrf")}
