"""Terms met, BLEU and processor time, with each sentence's terms against without any.

    python benchmarks/terms.py --data DIR [--sets iate-414 eurlex:dev] [--misses]
    python benchmarks/terms.py --data DIR --compare --pair en-ja --sets everyday -w WORKSPACE --engine NAME

--compare gives the four rows of Chousa and Morishita (2021) at several beams. A set may be a parallel corpus, whose
references then supply bare phrases. Whether a term is met is judged from the text, not by the product's verification.
"""

import argparse
import json
import re
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from term_sets import Row, read_set

import senmon
from senmon.engines.engine import Variant
from senmon.engines.neural.catalogue import leg_for
from senmon.engines.neural.loading import load_engine
from senmon.metrics.scoring import Scorer
from senmon.metrics.wat import wat_scores

SETS = ["iate-414", "iate-581", "wmt25-software", "eurlex", "wmt23-medical"]
METHODS = {
    "none": "No terms",
    "input": "Input only",
    "search": "Search only",
    "both": "Both",
    "auto": "senmon's default",
}


class Adapted:
    """A neural engine with one adapter for every sentence."""

    def __init__(self, engine, folder: Path) -> None:
        self._engine, self._variant = engine, Variant(folder)
        self.name, self.unspellable, self.unwritable = engine.name, engine.unspellable, engine.unwritable

    def hint_kind(self, variant):
        return self._engine.hint_kind(self._variant)

    def translate(self, sentences, options):
        return self._engine.translate([replace(each, variant=self._variant) for each in sentences], options)


def is_met(term: senmon.Term, text: str) -> bool:
    """The term's words stand in the text in order, in any case. Each may change a German ending of a letter or two."""
    stems = [re.sub(r"(?<=...)(?:e[mnrs]?|n)$", "", word) for word in re.split(r"[\s-]+", term.target.lower())]
    return re.search(r"\w{0,4}[\s-]+".join(map(re.escape, stems)), text.lower()) is not None


def translator_for(options: argparse.Namespace, **settings) -> senmon.Translator:
    source, target = options.pair.split("-")
    workspace, engine = options.workspace and senmon.Workspace(options.workspace), options.engine
    model = None if engine else options.model
    if options.adapter:
        engine, model = Adapted(load_engine(leg_for(model, source, target)), options.adapter), None
    place = {"source": source, "target": target, "model": model, "engine": engine, "domain": options.domain}
    return senmon.Translator(workspace, **place, memory="off", threads=1, **settings)


def measure(options: argparse.Namespace, name: str, rows: list[Row], method: str, **settings) -> dict:
    """One run's texts, warnings and seconds. With --keep, one that was made before is read back."""
    model = options.engine, options.model, options.adapter, options.workspace, options.domain
    key = repr((options.pair, *map(str, model), name, len(rows), options.bare, method, settings))
    lines = options.keep.read_text("utf-8").split("\n")[:-1] if options.keep and options.keep.exists() else []
    if kept := next((run for run in map(json.loads, lines) if run["key"] == key), None):
        return kept
    translator = translator_for(options, term_method=method, **settings)
    requests = [senmon.Request(row.source, terms=() if method == "none" else row.terms) for row in rows]
    translator_for(options, term_method="search").translate(rows[0].source, terms=rows[0].terms)  # loads the kernels
    translator.translate_batch(requests[:2])
    start = time.process_time()
    results = translator.translate_batch(requests)
    run = {"key": key, "seconds": time.process_time() - start, "texts": [each.text for each in results]}
    run["warnings"] = sum(bool(each.warnings) for each in results)
    if options.keep:
        with options.keep.open("a", encoding="utf-8") as file:
            file.write(json.dumps(run) + "\n")
    return run


def against_free(options: argparse.Namespace, sets: dict[str, list[Row]]) -> None:
    print("| Set | Terms met, without / with | Letter for letter | BLEU, without / with | Time | Warnings |")
    print("|---|--:|--:|--:|--:|--:|")
    scorer = Scorer(options.pair.split("-")[1])
    for name, rows in sets.items():
        free, given = runs = [measure(options, name, rows, method) for method in ("none", "auto")]
        uses = [(term, index) for index, row in enumerate(rows) for term in row.terms]
        met = [str(sum(is_met(term, run["texts"][index]) for term, index in uses)) for run in runs]
        bleu = [f"{scorer.bleu(run['texts'], [row.reference for row in rows]).value:.2f}" for run in runs]
        verbatim = sum(term.target.lower() in given["texts"][index].lower() for term, index in uses)
        print(
            f"| {name} | {' / '.join(met)} of {len(uses)} | {verbatim} | {' / '.join(bleu)} "
            f"| {given['seconds'] / free['seconds']:.2f} times | {given['warnings']} of {len(rows)} |",
            flush=True,
        )
        for term, index in uses if options.misses else ():
            if not is_met(term, given["texts"][index]):
                print(f"  {term.source} → {term.target}\n    {rows[index].source}\n    {given['texts'][index]}")


def compare(options: argparse.Namespace, name: str, rows: list[Row]) -> None:
    target, references = options.pair.split("-")[1], [row.reference for row in rows]
    print(f"\n{name}, {options.pair}: {len(rows)} sentences with {sum(len(row.terms) for row in rows)} terms\n")
    print("| Method | Beam | BLEU | Sentences complete | Sentences a second |\n|---|--:|--:|--:|--:|")
    best = {}
    for method in options.methods:
        for allocation in options.allocations if method in ("search", "both") else options.allocations[:1]:
            label = METHODS[method] + (f", {allocation}" if method in ("search", "both") else "")
            for beam in sorted(options.beams):
                run = measure(options, name, rows, method, beam=beam, allocation=allocation)
                bleu = round(Scorer(target).bleu(run["texts"], references).value, 2)
                complete, speed = share_complete(rows, run["texts"], target), len(rows) / run["seconds"]
                print(f"| {label} | {beam} | {bleu:.2f} | {complete:.1f}% | {speed:.1f} |", flush=True)
                if bleu > best.get((method, allocation), (-1,))[0]:
                    best[method, allocation] = bleu, beam, speed
    for allocation in options.allocations if {"search", "both"} <= set(options.methods) else ():
        (_, wide, slow), (_, narrow, fast) = best["search", allocation], best["both", allocation]
        print(
            f"\nWith {allocation}, both reach their best BLEU at beam {narrow} and search alone at beam {wide}. "
            f"There, both are {fast / slow:.2f} times as fast."
        )


def share_complete(rows: list[Row], texts: list[str], language: str) -> float:
    """Bare phrases count as in WAT, letter for letter, but terms with a source may inflect."""
    if any(term.source for row in rows for term in row.terms):
        met = [all(map(partial(is_met, text=text), row.terms)) for row, text in zip(rows, texts, strict=True)]
        return 100 * sum(met) / len(met)
    phrases = [[term.target for term in row.terms] for row in rows]
    return wat_scores(texts, [row.reference for row in rows], phrases, language)["consistency"].value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pair", default="en-de")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--rows", type=int, help="take this many, evenly spread over each set")
    parser.add_argument("--bare", action="store_true", help="give the terms without their sources")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--adapter", type=Path, help="a folder that holds an adapter for --model")
    parser.add_argument("--workspace", "-w", type=Path)
    parser.add_argument("--engine", help="one that the workspace has trained, in place of --model")
    parser.add_argument("--domain", default="none", help="of the workspace, for its adaptation; its memory is off")
    parser.add_argument("--keep", type=Path, help="a file that keeps each run, so that none is made twice")
    parser.add_argument("--misses", action="store_true", help="print each sentence that lacks a term")
    parser.add_argument("--compare", action="store_true")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["none", "input", "search", "both"])
    parser.add_argument("--beams", nargs="+", type=int, default=[4, 10, 30])
    parser.add_argument("--allocations", nargs="+", choices=["vdba", "dba", "grid"], default=["vdba"])
    options = parser.parse_args()
    if options.adapter and options.engine:
        parser.error("--adapter goes with --model. Give the engine's folder there.")

    sets = {}
    for name in options.sets:
        rows = read_set(options.data, name, *options.pair.split("-"))
        rows = rows[:: max(len(rows) // options.rows, 1)][: options.rows] if options.rows else rows
        bare = [row._replace(terms=[senmon.Term("", term.target) for term in row.terms]) for row in rows]
        sets[name] = bare if options.bare else rows
    if options.compare:
        for name, rows in sets.items():
            compare(options, name, rows)
    else:
        against_free(options, sets)


if __name__ == "__main__":
    main()
