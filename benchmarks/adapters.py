"""What adapters cost in the int8 runtime: speed against no adapter, and the memory of twenty against that of one.

    python benchmarks/adapters.py --data DIR --adapter FOLDER [--model google-t5/t5-small] [--domain medical]

FOLDER holds an adapter of the model, for English to German. An adapter changes the translations, and so the amount of
work. Its "silenced" copies do the same arithmetic with no effect, which leaves the runtime's own cost. Times are CPU
times of the engine alone, on one thread.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import psutil
from corpora import read_rows

from senmon.engines.engine import SearchOptions, Sentence, Variant
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.catalogue import leg_for
from senmon.engines.neural.loading import load_engine

DOMAINS = 20
PARTS = ("speed", "memory")
Variants = Sequence[Variant | None]


def seconds(model: str, texts: Sequence[str], variants: Variants) -> float:
    """The texts take the variants in turn."""
    engine, start = load_engine(leg_for(model, "en", "de"), "int8"), time.process_time()
    sentences = [Sentence(text, variant=variant) for text, variant in zip(texts, cycle(variants), strict=False)]
    engine.translate(sentences, SearchOptions())
    return time.process_time() - start


def race(label: str, model: str, texts: Sequence[str], size: int, systems: Sequence[Variants]) -> None:
    """The systems take turns on each batch, so that a change in the machine's speed falls on all."""
    spent = [0.0] * len(systems)
    for turn, start in enumerate(range(0, len(texts), size)):
        for index in range(len(systems)) if turn % 2 else reversed(range(len(systems))):
            variants = systems[index]
            first = start % len(variants)
            spent[index] += seconds(model, texts[start : start + size], [*variants[first:], *variants[:first]])
    costs = " | ".join(f"{1 - spent[0] / each:.1%}" for each in spent[1:])
    print(f"| {label} | {len(texts) / spent[0]:.1f} | {costs} |", flush=True)


def megabytes(model: str, texts: Sequence[str], variants: Variants) -> float:
    seconds(model, texts, variants)
    return psutil.Process().memory_info().rss / 1e6


def copies(adapter: Adapter, folder: Path, count: int) -> list[Variant]:
    for number in range(count):
        adapter.save(folder / str(number))
    return [Variant(folder / str(number)) for number in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--adapter", type=Path, required=True)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--domain", default="medical", help="whose dev set is translated")
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--single-rows", type=int, default=60, help="for one sentence at a time")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    model, adapter = options.model, Adapter.open(options.adapter)
    texts = [row[0] for row in read_rows(options.data / "parallel/en-de" / options.domain / "dev.tsv")[: options.rows]]
    weights = {name: weight * (not name.endswith((".up", "_bias"))) for name, weight in adapter.weights.items()}

    with tempfile.TemporaryDirectory() as folder:
        silenced = copies(replace(adapter, weights=weights), Path(folder), DOMAINS)
        seconds(model, ["Yes.", "No."], [None, Variant(options.adapter)])  # compiles and converts, if need be
        first, again = (seconds(model, [f"{number}." for number in range(DOMAINS)], silenced) for _ in range(2))
        print(f"First use of an adapter: {1000 * (first - again) / DOMAINS:.0f} ms\n")
        if "speed" in options.only:
            print(
                "| Work | Sentences a second, no adapter | Speed lost: one, silenced | Twenty, silenced | As trained |"
            )
            print("|---|--:|--:|--:|--:|")
            systems = [None], silenced[:1], silenced, [Variant(options.adapter)]
            race("Batches of 100", model, texts, 100, systems)
            race("Batches of 20", model, texts[:120], 20, systems)
            race("One at a time", model, texts[: options.single_rows], 1, systems)
        if "memory" in options.only:
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
                one, all_of_them = (
                    pool.submit(megabytes, model, texts[:40], silenced[:n]).result() for n in (1, DOMAINS)
                )
            print(
                f"\nResident: {one:.0f} MB with one, {all_of_them:.0f} MB with twenty ({all_of_them / one:.2f} times)"
            )


if __name__ == "__main__":
    main()
