"""One run of `adapt`: hold out, translate, train, translate again, and activate the result only if it is better."""

import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from pathlib import Path

from senmon.engines.engine import SearchOptions, default_threads
from senmon.engines.neural import hub
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.layout import CONFIG
from senmon.engines.neural.loading import load_engine
from senmon.engines.neural.training.processes import accelerator, check_extra, is_first, wait_for_all
from senmon.engines.neural.training.recipe import Budget, Example
from senmon.errors import SenmonError, TrainingError, UsageError, describe
from senmon.files import TRAINED_MANIFEST, atomic_file
from senmon.glossary.matching import Glossary
from senmon.metrics.scoring import Scorer
from senmon.pipeline.choosing import model_named
from senmon.pipeline.translator import Translator
from senmon.workflows.adaptation import gate, methods
from senmon.workflows.adaptation.holding_out import HeldOut, held_out
from senmon.workflows.adaptation.library import examples_of
from senmon.workflows.adaptation.plan import Candidate, Material
from senmon.workflows.adaptation.report import Report
from senmon.workflows.adaptation.setup import Setup, translating
from senmon.workflows.adaptation.trials import Suite, Trials, suites_of
from senmon.workflows.ledger import digest
from senmon.workspace.adaptations import Adaptation
from senmon.workspace.store import COMMON
from senmon.workspace.workspace import File, Workspace

DEFAULT_MINUTES = 10.0
_SLOWER = 1.4  # than the baseline, with an adapter and on a machine whose load varies
_CLOSING = 4.0  # seconds for saving, scoring and leaving
_CONVERTING = 15.0  # seconds to make a whole model ready for the int8 runtime
_LEAST_TRAINING = 0.25  # the share of the time that is trained for, even if the rest then takes longer than it should
_FEWEST_READ, _READ_A_SECOND = 10_000, 150  # pairs: more than a CPU trains on, in a small part of the time
_GPU_FACTOR = 5


def adapt(
    workspace: Workspace,
    domain: str,
    *,
    source: str | None = None,
    target: str | None = None,
    method: str | None = None,
    minutes: float = DEFAULT_MINUTES,
    model: File | None = None,
    engine: str | None = None,
    dev: File | None = None,
    general: File | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Report:
    """Train the domain's model, and activate the result if the whole pipeline is better with it.

    `minutes`, as `clock` counts them, cover evaluation too. The same call resumes a run that was killed.
    """
    if not 0 < minutes < math.inf:
        raise UsageError(f"--minutes is {minutes:g}. It must be a number above 0.")
    check_extra()
    setup = Setup.of(workspace, domain, source, target, method, model_named(workspace, model, engine) or "")
    setup.check_room()  # which fetches the model, if this machine lacks it; that is no part of the minutes
    return _Run(setup, minutes * 60, clock, Path(dev) if dev else None, Path(general) if general else None).finish()


@dataclass(frozen=True, slots=True)
class _Schedule:
    """What the first sitting decided, and every later one and every process keeps to."""

    sizes: dict[str, int]  # of the suites
    training: float  # seconds
    judging: float  # seconds for each candidate


class _Run:
    def __init__(
        self, setup: Setup, seconds: float, clock: Callable[[], float], dev: Path | None, general: Path | None
    ) -> None:
        self._setup, self._seconds, self._clock, self._began = setup, seconds, clock, clock()
        library = self._library = setup.library
        self._scorer = Scorer(library.target)
        self._earlier = [post.adaptation for post in (setup.present, setup.start) if post.adaptation]
        self._held: HeldOut = held_out(library, self._earlier, setup.present.provenance, dev, general)
        self._report = Report(library.domain, library.source, library.target, setup.present.name)
        self._report.dev, self._report.general = self._held.dev_origin, self._held.general_origin
        self._report.notes += self._held.notes

    def finish(self) -> Report:
        setup, library, held = self._setup, self._library, self._held
        place, adaptations = (library.domain, library.source, library.target), setup.workspace.adaptations
        settings = {
            "methods": setup.names,
            "seconds": self._seconds,
            "model": setup.present.fingerprint,
            "earlier": [each.folder.name for each in self._earlier],
            "held_out": digest(repr([(item.request.source, item.reference) for item in (*held.dev, *held.general)])),
        }
        run = adaptations.run(*place, setup.provenance, settings)
        with run if is_first() else nullcontext(adaptations.run_folder(*place)) as work:
            try:
                self._run(work)
            except (SenmonError, OSError) as error:
                failure = error  # leaving the block quietly erases the run, which would only fail again
            else:
                self._report.seconds = self._clock() - self._began
                return self._report
        if isinstance(failure, OSError):
            raise TrainingError(f"{describe(failure)} Nothing was changed; mend that, and adapt again.") from failure
        raise failure

    def _run(self, work: Path) -> None:
        setup, library, path = self._setup, self._library, work / "schedule.json"
        material = self._material(work)
        is_routed = library.domain == COMMON or library.domain in library.store.public_domains()
        suites = suites_of(self._held, library.domain, library.target, is_routed, self._involves_leca())
        trials = Trials(suites, self._scorer, self._clock)
        if is_first():
            self._report.resumed = path.exists()
            translator = self._translators()
            sizes = _read_schedule(path).sizes if path.exists() else None
            taken = trials.set_baseline(translator([]), self._seconds, sizes)
            if not path.exists():
                with atomic_file(path) as stream:
                    stream.write(json.dumps(asdict(self._schedule(trials.sizes, taken))).encode())
        wait_for_all()
        schedule = _read_schedule(path)
        dev = (item.as_pair(library.source, library.target) for item in self._held.dev[: schedule.sizes[Suite.DOMAIN]])
        material = replace(
            material,
            dev=examples_of(dev, load_engine(setup.start.leg)),
            budget=Budget(schedule.training, self._clock),
            judging_seconds=schedule.judging,
        )
        candidates = methods.run(setup.names, material)
        if is_first():
            self._judge(candidates, trials, translator, digest(repr(material.dev)))

    def _material(self, work: Path) -> Material:
        """All but the dev pairs and the budget, which wait for the baseline."""
        has_gpu = accelerator().device.type != "cpu"
        import_module("senmon.engines.neural.training.student")  # it takes seconds, which the schedule must know of
        setup, library, repeats = self._setup, self._library, self._held.repeats
        engine, options = load_engine(setup.start.leg), SearchOptions(threads=default_threads())
        most = max(_FEWEST_READ, int(self._seconds * _READ_A_SECOND * (_GPU_FACTOR if has_gpu else 1)))

        def pairs_of(domains: Sequence[str]) -> dict[str, list[Example]]:
            return {name: library.training_pairs(name, most // len(domains), engine, repeats) for name in domains}

        def glossary() -> Glossary:
            languages, names = (library.source, library.target), dict.fromkeys((*library.own, COMMON))
            return Glossary([term for name in names for term in library.store.terms(name, *languages)], *languages)

        pairs = [example for examples in pairs_of(library.own).values() for example in examples]
        sources, targets = (
            library.training_sentences(language, most, engine, repeats) if setup.reads_sentences else []
            for language in (library.source, library.target)
        )
        self._report.pairs, start = len(pairs), setup.start.adaptation
        return Material(
            leg=setup.start.leg,
            domain=library.domain,
            pairs=pairs,
            dev=(),
            sources=sources,
            targets=targets,
            others=cache(lambda: pairs_of(setup.others)),
            glossary=glossary,
            forward=translating(engine, options),
            backward=lambda: setup.backward(options),
            work=work,
            budget=Budget(0),
            judging_seconds=0,
            start=start.folder if start and not start.whole_model else None,
        )

    def _involves_leca(self) -> bool:
        """Whether the run teaches the model to read terms, or could make it forget how."""
        folders = [hub.locate(self._setup.start.leg.model), *(each.folder for each in self._earlier)]
        adapters = filter(None, map(Adapter.load, folders))
        return "leca" in (self._setup.scheme.recipe.terms, *(adapter.terms for adapter in adapters))

    def _schedule(self, sizes: dict[str, int], baseline: float) -> _Schedule:
        judging = baseline * _SLOWER + _CONVERTING * self._setup.scheme.trains_whole_model
        left = self._seconds - (self._clock() - self._began) - judging - _CLOSING
        if left < self._seconds * _LEAST_TRAINING:
            self._report.notes.append("Loading and evaluating left too little of --minutes, so the run took longer.")
        return _Schedule(sizes, max(left, self._seconds * _LEAST_TRAINING), judging)

    def _translators(self) -> Callable[[list[Adaptation]], Translator]:
        """Makes translators for the present state, with candidates on top. Held-out pairs are hidden from them."""
        setup, library = self._setup, self._library
        workspace, languages = setup.workspace, (library.source, library.target)
        domains = list(dict.fromkeys([*library.own, *library.others]))
        hidden = self._held.repeats.among(library.store, *languages, domains)
        # `common` is judged where it serves, which is not where a domain has an adaptation of its own.
        adapted = [COMMON] if library.domain == COMMON else dict.fromkeys([*domains, COMMON])
        present = [each for name in adapted for each in workspace.adaptations.of(name, *languages)]
        return lambda candidates: Translator(
            workspace,
            source=library.source,
            target=library.target,
            model=setup.present.name,
            exclude=hidden,
            adapted=[*candidates, *present],
        )

    def _judge(
        self,
        candidates: Sequence[Candidate],
        trials: Trials,
        translator: Callable[[list[Adaptation]], Translator],
        dev_digest: str,
    ) -> None:
        report, present = self._report, self._setup.present.adaptation
        offers = [self._adaptation(candidate) for candidate in candidates]
        results = [trials.translations(translator([offer])) for offer in offers]
        for candidate, result in zip(candidates, results, strict=True):
            suites = {suite: trials.compare(suite, result[suite], f"adapted to {report.domain}") for suite in result}
            before = next(iter(candidate.record.dev_losses), None)
            if present and present.domain == report.domain:  # training began without it, so its own loss is the bar
                before = present.scores["dev_loss"] if present.scores["dev"] == dev_digest else None
            refusal = gate.refusal(suites, before, candidate.record.dev_loss)
            report.candidates.append(gate.Verdict(candidate.label, candidate.record, suites, refusal))
        chosen = gate.choose(
            report.candidates, lambda suite, a, b: trials.difference(suite, results[a][suite], results[b][suite])
        )
        verdict = report.verdict = report.candidates[chosen]
        if not verdict.refusal:
            bleu, loss = verdict.suites[Suite.DOMAIN].bleu, verdict.training.dev_loss
            scores = {"bleu_before": bleu.before, "bleu_after": bleu.after, "dev_loss": loss, "dev": dev_digest}
            if not offers[chosen].is_usual_base:
                report.notes.append(
                    f"{report.domain} is usually translated by {self._setup.usual_base}. The adaptation applies when "
                    f"--model, --engine or senmon.toml names {report.model}."
                )
            self._setup.workspace.adaptations.activate(replace(offers[chosen], scores=scores))

    def _adaptation(self, candidate: Candidate) -> Adaptation:
        setup, library = self._setup, self._library
        whole_model = (candidate.folder / CONFIG).exists()
        (candidate.folder / TRAINED_MANIFEST).touch()  # so that nothing made from it goes to the user's cache
        return Adaptation(
            candidate.folder,
            setup.provenance,
            library.domain,
            library.source,
            library.target,
            method=candidate.label,
            base=setup.base,
            fingerprint=setup.present.fingerprint,
            is_usual_base=setup.base == setup.usual_base,
            tag=candidate.tag,
            whole_model=whole_model,
            over=setup.start.checkpoint.name if setup.start.checkpoint and not whole_model else "",
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            held_out=self._held.dev_ids,
        )


def _read_schedule(path: Path) -> _Schedule:
    return _Schedule(**json.loads(path.read_bytes()))
