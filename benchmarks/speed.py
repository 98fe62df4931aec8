"""The whole pipeline against CTranslate2 int8: the same model, sentences and beam, taking turns in one run.

    python benchmarks/speed.py --data DIR [--model google-t5/t5-base] [--rows 600] [--only beam single]

Times are wall-clock, so the machine should be idle. CTranslate2's batch size is chosen first, on the dev set.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import sacrebleu
from corpora import read_rows
from peers import CTranslate2, machine

import senmon
from senmon.text.sentences import sentence_spans

System = Callable[[Sequence[str]], list[str]]
PARTS = ("beam", "greedy", "single", "threads", "start")
TURNS = 3  # so that a change in the machine's speed falls on both sides


def ours(model: str, beam: int, threads: int = 1) -> System:
    translator = senmon.Translator(source="en", target="de", model=model, beam=beam, threads=threads, runtime="int8")
    return lambda sentences: [each.text for each in translator.translate_batch(sentences)]


def singly(system: System) -> System:
    return lambda sentences: [system([sentence])[0] for sentence in sentences]


def timed(system: System, sentences: Sequence[str]) -> tuple[list[str], float]:
    start = time.perf_counter()
    return system(sentences), time.perf_counter() - start


def at_its_best(peer: CTranslate2, beam: int, dev: Sequence[str], sizes: Sequence[int]) -> tuple[System, int]:
    size = min(sizes, key=lambda size: timed(partial(peer.translate, beam=beam, batch=size), dev)[1])
    return partial(peer.translate, beam=beam, batch=size), size


def race(label: str, systems: Sequence[System], rows: Sequence[Sequence[str]]) -> None:
    split = [[source[start:end] for start, end in sentence_spans(source, "en")] for source, _ in rows]
    sentences = [sentence for row in split for sentence in row]
    outputs: list[list[str]] = [[] for _ in systems]
    seconds, share = [0.0 for _ in systems], -(-len(sentences) // TURNS)
    for system in systems:
        system(["This sentence warms the caches."])
    for start in range(0, len(sentences), share):
        for index, system in enumerate(systems):
            texts, spent = timed(system, sentences[start : start + share])
            outputs[index] += texts
            seconds[index] += spent
    scores = []
    for texts in map(iter, outputs):
        joined = [" ".join(islice(texts, len(row))) for row in split]
        scores.append(sacrebleu.corpus_bleu(joined, [[reference for _, reference in rows]]).score)
    rates = " / ".join(f"{len(sentences) / spent:.1f}" for spent in seconds)
    print(f"| {label} | {rates} | {seconds[1] / seconds[0]:.2f} | {scores[0]:.2f} / {scores[1]:.2f} |", flush=True)


def start_up(label: str, *arguments: str) -> None:
    """The median of five runs. A wrapper process measures each, so that peak memory is that run's alone."""
    wrapper = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", wrapper, sys.executable, "-m", "senmon", *arguments]
    seconds, megabytes = sorted(tuple(map(float, subprocess.check_output(command).split())) for _ in range(5))[2]
    print(f"{label}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--rows", type=int, help="of the test set; all by default")
    parser.add_argument("--single-rows", type=int, default=300, help="for one sentence at a time")
    parser.add_argument("--batches", nargs="+", type=int, default=[16, 32, 64, 128], help="for CTranslate2 to try")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    news, model = options.data / "parallel/en-de/news", options.model
    rows = read_rows(news / "test.tsv")[: options.rows]
    dev = [source for source, _ in read_rows(news / "dev.tsv")[: min(384, len(rows))]]
    peer = CTranslate2(model)

    print(f"{model} on {machine()}\n\n| Work | Sentences a second | Ratio | BLEU |\n|---|--:|--:|--:|")
    for part, beam in ("beam", 4), ("greedy", 1):
        if part in options.only:
            theirs, size = at_its_best(peer, beam, dev, options.batches)
            race(f"Beam {beam}, {len(rows):,} rows (its batch: {size})", [ours(model, beam), theirs], rows)
    if "single" in options.only:
        few = rows[: options.single_rows]
        race(f"One at a time, {len(few):,} rows", [singly(ours(model, 4)), singly(peer.translate)], few)
    if "threads" in options.only:
        race("Our two threads against our one", [ours(model, 4, threads=2), ours(model, 4)], rows)
    if "start" in options.only:
        start_up("--help", "--help")
        start_up("One sentence", "translate", "--from=en", "--to=de", f"--model={model}", "--text=Close the valve.")


if __name__ == "__main__":
    main()
