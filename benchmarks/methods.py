"""Every adaptation method on one domain, from English to German, at an equal budget of CPU time on one thread.

Scores are of the model alone, with no memory, and the adaptation is forced on the news too. Methods for text in one
language get no pairs at all, only one side of them, so they compare with general-only.

Finished rows are kept in --folder and skipped, a killed one is resumed, and several instances share out the rows.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from corpora import read_rows
from filelock import FileLock, Timeout

from senmon import Request, Translator, Workspace
from senmon.engines.engine import Hypothesis, SearchOptions, Sentence
from senmon.engines.neural import catalogue, hub
from senmon.engines.neural.identity import content_fingerprint
from senmon.engines.neural.loading import load_engine
from senmon.engines.neural.training.recipe import Budget, Corpus, Example
from senmon.errors import TrainingError
from senmon.files import atomic_file, atomic_folder
from senmon.memory.exact import parse_pair
from senmon.memory.pairs import Pair
from senmon.metrics.bootstrap import paired_bootstrap
from senmon.metrics.scoring import Scorer
from senmon.pipeline.training_text import training_pairs
from senmon.workflows.adaptation import methods
from senmon.workflows.adaptation.documents import AdaptingTranslator
from senmon.workflows.adaptation.plan import Material, Translate
from senmon.workflows.training.neural import train_new
from senmon.workspace.adaptations import Adaptation
from senmon.workspace.store import COMMON

GENERAL_ONLY, DOMAIN_ONLY, DOCUMENT = "general-only", "in-domain-only", "document"
ROWS = (
    *(GENERAL_ONLY, "lora", "continued", "freeze", "adapters", "speaker", "regularised"),
    *("interpolation:0.7", "averaging:0.7", "continued,averaging:0.7", "mixed", "multi-domain", "tags", "style:news"),
    *("batch-weighting", "dynamic-weighting", "domain-weighting", "sentence-weighting", "cost-weighting", "selection"),
    *("source-selection", "forward-translation", "back-translation", DOCUMENT, DOMAIN_ONLY),
)
OTHERS = "everyday", "news", "parliament"
NEWS = "news"
_DOCUMENTS = 5  # into which the test set is cut, with a part of the budget each


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._folder, self._domain = arguments, arguments.folder, arguments.domain
        self._leg = catalogue.leg_for(arguments.model, "en", "de")
        self._budget = Budget(60 * arguments.minutes, time.process_time)
        self._results = self._folder / "results.jsonl"
        sizes = {self._domain: arguments.test_rows, NEWS: arguments.news_rows}
        self._tests = {name: self._rows(name, "test")[:size] for name, size in sizes.items()}
        self._scorer = Scorer("de")
        self._folder.mkdir(parents=True, exist_ok=True)
        for result in self._finished().values():
            if len(result["hypotheses"].get(self._domain, ())) != len(self._tests[self._domain]):
                raise SystemExit(f"{self._results} is of another --domain or --test-rows. Use a new --folder.")

    def measure(self, row: str) -> None:
        special = {GENERAL_ONLY: self._general, DOMAIN_ONLY: self._from_scratch, DOCUMENT: self._by_document}
        work = self._folder / (row if row in special else _training_of(row))
        with suppress(Timeout), FileLock(f"{work}.lock", blocking=False):
            if row in self._finished():
                return
            work.mkdir(exist_ok=True)
            if row != GENERAL_ONLY:
                import_module("senmon.engines.neural.training.student")  # or the first row would pay for it
            began = time.process_time()
            result = special[row](work) if row in special else self._adapted(methods.parse(row), work)
            result |= {"row": row, "minutes": self._arguments.minutes, "cost": round(time.process_time() - began)}
            with FileLock(f"{self._results}.lock"), self._results.open("a", encoding="utf-8") as stream:
                stream.write(json.dumps(result) + "\n")
            scores = ", ".join(f"{name} {self._bleu(result, name).value:.2f}" for name in result["hypotheses"])
            print(f"{row}: {scores}; {result['cost']} s in all", flush=True)

    def table(self) -> None:
        results = self._finished()
        baselines = [name for name in (GENERAL_ONLY, "lora") if name in results]
        titles = ["Method", f"BLEU, {self._domain}", *(f"Against {name}" for name in baselines), "BLEU, news"]
        print(f"| {' | '.join(titles)} | Budget, minutes | Training, s | Target tokens |")
        print("|---" + "|--:" * (len(titles) + 2) + "|")
        for row in dict.fromkeys([*(row for row in ROWS if row in results), *results]):
            result = results[row]
            own, record = self._bleu(result, self._domain), result.get("record")
            cells = [f"`{row}`", f"{own.value:.1f}"]
            for name in baselines:
                gain = paired_bootstrap(own, self._bleu(results[name], self._domain))
                cells.append("" if name == row else f"{gain.value:+.1f}{'*' * (gain.p_value < 0.05)}")
            cells.append(f"{self._bleu(result, NEWS).value:.1f}" if NEWS in result["hypotheses"] else "")
            cells.append("" if row == GENERAL_ONLY else f"{result['minutes']:g}")
            cells += [f"{record['seconds']:.0f}", f"{record['tokens']:,}"] if record else ["", ""]
            print(f"| {' | '.join(cells)} |")
        print("\n\\* p < 0.05 by paired bootstrap.")
        for result in results.values():
            if "reverse" in result:
                print(f"The reverse model of `{result['row']}` scores {result['reverse']:.1f} BLEU on the dev set.")

    def _general(self, work: Path) -> dict[str, Any]:
        return self._translated(lambda name: self._translator(self._leg.model))

    def _from_scratch(self, work: Path) -> dict[str, Any]:
        corpus = Corpus(self._examples(self._domain, "train"), self._examples(self._domain, "dev"))
        record = _new_model(corpus, "en", "de", self._budget, work)
        return {"record": record} | self._translated(lambda name: self._translator(str(work / "model")))

    def _by_document(self, work: Path) -> dict[str, Any]:
        """The adapter is discarded with each document, so there is none to force on the news."""
        workspace, rows = Workspace(work), self._tests[self._domain]
        workspace.add(self._domain, map(tuple, self._rows(self._domain, "train")), source="en", target="de")
        options = {"source": "en", "target": "de", "model": self._leg.model, "domain": self._domain, "threads": 1}
        budget = Budget(self._budget.seconds / _DOCUMENTS, self._budget.clock)
        size = -(-len(rows) // _DOCUMENTS)
        documents = [[Request(row[0]) for row in rows[start : start + size]] for start in range(0, len(rows), size)]
        results = AdaptingTranslator(workspace, budget=budget, memory="off", **options).translate_documents(documents)
        return {"hypotheses": {self._domain: [result.text for result in results]}}

    def _adapted(self, names: Sequence[str], work: Path) -> dict[str, Any]:
        scheme, pairs = methods.scheme_of(names), self._examples(self._domain, "train")
        has_sources = scheme.forward or scheme.selection == "source"
        # Neither reading the data nor making the reverse model counts against the budget.
        others = {name: self._examples(name, "train") for name in OTHERS} if scheme.outside else {}
        notes = {"reverse": self._reverse_quality()} if scheme.backward else {}
        material = Material(
            leg=self._leg,
            domain=self._domain,
            pairs=[] if has_sources or scheme.backward else pairs,
            dev=self._examples(self._domain, "dev"),
            sources=[pair.source for pair in pairs] if has_sources else [],
            targets=[pair.target for pair in pairs] if scheme.backward else [],
            others=lambda: others,
            glossary=lambda: None,
            forward=_translating(self._leg),
            backward=lambda: _translating(self._reverse),
            work=work,
            budget=self._budget,
            judging_seconds=0,
        )
        candidate = methods.run(names, material)[0]
        fingerprint = content_fingerprint(hub.locate(self._leg.model))

        def translator(tag: str) -> Translator:
            """Each test set has its own domain's tag, which is the general one if the model does not know it."""
            known = candidate.folder, frozenset(), COMMON, "en", "de", candidate.label, self._leg.model, fingerprint
            forced = Adaptation(*known, tag=tag, whole_model=scheme.trains_whole_model)
            return self._translator(self._leg.model, domain=COMMON, adapted=[forced])

        return {"record": asdict(candidate.record)} | notes | self._translated(translator)

    @cached_property
    def _reverse(self) -> catalogue.Leg:
        """It is trained on the other domains, since back-translation is for a domain that has no pairs."""
        if not (model := self._arguments.reverse):
            splits = ([pair for name in OTHERS for pair in self._examples(name, each)] for each in ("train", "dev"))
            train, dev = ([Example(pair.target, pair.source) for pair in pairs] for pairs in splits)
            budget = Budget(60 * (self._arguments.reverse_minutes or self._arguments.minutes), time.process_time)
            _new_model(Corpus(train, dev[::10]), "de", "en", budget, self._folder / "reverse")
            model = str(self._folder / "reverse" / "model")
        return catalogue.leg_for(model, "de", "en")

    def _reverse_quality(self) -> float:
        dev = self._examples(self._domain, "dev")[: self._arguments.test_rows]
        results = _translating(self._reverse)([pair.target for pair in dev])
        return Scorer("en").bleu([each.text if each else "" for each in results], [pair.source for pair in dev]).value

    def _translator(self, model: str, **options: Any) -> Translator:
        return Translator(Workspace(self._folder / "none"), source="en", target="de", model=model, threads=1, **options)

    def _translated(self, translator_for: Callable[[str], Translator]) -> dict[str, Any]:
        hypotheses = {
            name: [result.text for result in translator_for(name).translate_batch(row[0] for row in rows)]
            for name, rows in self._tests.items()
        }
        return {"hypotheses": hypotheses}

    def _bleu(self, result: dict[str, Any], name: str) -> Any:
        hypotheses = result["hypotheses"][name]
        return self._scorer.bleu(hypotheses, [row[1] for row in self._rows(name, "test")[: len(hypotheses)]])

    def _finished(self) -> dict[str, dict[str, Any]]:
        lines = self._results.read_text(encoding="utf-8").splitlines() if self._results.exists() else []
        return {result["row"]: result for result in map(json.loads, lines)}

    def _rows(self, domain: str, split: str) -> list[list[str]]:
        return _read_rows(self._arguments.data / "parallel" / "en-de" / domain / f"{split}.tsv")

    def _examples(self, domain: str, split: str) -> list[Example]:
        """As `adapt` would give them to a method. That takes a while for the large domains, so it is kept."""
        if not (path := self._folder / f"{domain}.{split}.json").exists():
            engine = load_engine(self._leg)
            pairs = (Pair(*parse_pair(*row), "en", "de") for row in self._rows(domain, split))
            with atomic_file(path) as stream:
                stream.write(json.dumps([each for pair in pairs for each in training_pairs(pair, engine)]).encode())
        return [Example(*texts) for texts in json.loads(path.read_bytes())]


_read_rows = cache(read_rows)


def _training_of(row: str) -> str:
    """A row that only blends a result shares its folder, where the method finds the training done."""
    names = [name for name in methods.parse(row) if not name.startswith(("interpolation", "averaging"))]
    return ",".join(names or ["lora"]).replace(":", "=")


def _translating(leg: catalogue.Leg) -> Translate:
    engine = load_engine(leg)

    def translate(texts: Sequence[str]) -> list[Hypothesis | None]:
        return [next(iter(found), None) for found in engine.translate(list(map(Sentence, texts)), SearchOptions())]

    return translate


def _new_model(corpus: Corpus, source: str, target: str, budget: Budget, work: Path) -> dict[str, Any]:
    if not (work / "model").exists():
        with atomic_folder(work / "model") as draft:
            record = train_new(corpus, source, target, budget, work, draft)
            (draft / "record.json").write_text(json.dumps(asdict(record)))
    return json.loads((work / "model" / "record.json").read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, help=f"any --method, or one of these: {' '.join(ROWS)}")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for the models and results of one table")
    parser.add_argument("--minutes", type=float, default=5, help="of CPU time for each row")
    parser.add_argument("--domain", default="customer-chat")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--reverse", help="a German to English model; without it, one is trained")
    parser.add_argument("--reverse-minutes", type=float, help="for that training, if not --minutes")
    parser.add_argument("--test-rows", type=int, default=1000, help="the first of the domain's test set")
    parser.add_argument("--news-rows", type=int, default=300)
    parser.add_argument("--table", action="store_true", help="only print the table of the finished rows")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # PyTorch is not imported yet, and its idle threads would spend the budget
    benchmark = Benchmark(arguments)
    for row in () if arguments.table else arguments.rows:
        try:
            benchmark.measure(row)
        except TrainingError as error:
            print(f"{row}: failed. {error}", flush=True)
    if arguments.table or arguments.rows == ROWS:
        benchmark.table()


if __name__ == "__main__":
    main()
