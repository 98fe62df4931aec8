"""What a memory gains, what it can harm and what it costs, from English to German on one thread."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any

from corpora import read_rows
from sacrebleu import corpus_bleu

from senmon import Translator, Workspace

DOMAINS = "medical", "legal", "software-docs", "customer-chat"
Rows = Sequence[Sequence[str]]


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self._arguments, self._folder = arguments, folder
        self._workspace = self._learnt({domain: self._rows(domain, "train") for domain in DOMAINS})
        self._general = cache(lambda domain: self._bleu(domain, self._workspace, domain="none"))

    def speed(self) -> None:
        """It comes first, so that the engine has read none of the matches before."""
        from peers import CTranslate2

        self._time("in-domain", DOMAINS, {"CTranslate2": CTranslate2(self._arguments.model).translate})

    def cost(self) -> None:
        """What text pays that has no useful match."""
        self._time("news", ("news",), {})

    def _time(self, name: str, domains: Sequence[str], peers: dict[str, Callable[[list[str]], object]]) -> None:
        texts = [row[0] for domain in domains for row in self._tests(domain)]
        systems = {
            "no memory": self._translator(self._workspace, domain="none").translate_batch,
            "memory": self._translator(self._workspace).translate_batch,
            **peers,
        }
        for system, translate in systems.items():
            translate(["What is the recommended dose for children?", "Click the button."])
            start = time.process_time()
            translate(texts)
            print(f"{name}, {system}: {len(texts) / (time.process_time() - start):.1f} rows a second", flush=True)

    def gains(self) -> None:
        self._report("all four learnt", lambda domain: self._bleu(domain, self._workspace))

    def exact(self) -> None:
        self._report("exact matches alone", lambda domain: self._bleu(domain, self._workspace, memory="exact"))

    def news(self) -> None:
        self._report("news, all four learnt", lambda domain: self._bleu(domain, self._workspace), ("news",))

    def harm(self) -> None:
        """Each memory is named, so that the router cannot protect the text from it."""

        def few(domain: str) -> Rows:
            return random.Random(0).sample(self._rows(domain, "train"), 200)

        def wrong(domain: str) -> Rows:
            return self._rows(DOMAINS[DOMAINS.index(domain) - 1], "train")

        def shuffled(domain: str) -> Rows:
            rows = self._rows(domain, "train")
            return [(a[0], b[1]) for a, b in zip(rows, random.Random(0).sample(rows, len(rows)), strict=True)]

        for name, rows in ("shuffled targets", shuffled), ("wrong domain", wrong), ("200 pairs", few):
            self._report(name, lambda each, rows=rows: self._bleu(each, self._learnt({each: rows(each)}), domain=each))

    def _report(self, name: str, bleu: Callable[..., float], domains: Sequence[str] = DOMAINS) -> None:
        gains = {domain: bleu(domain) - self._general(domain) for domain in domains}
        listed = "; ".join(f"{domain} {self._general(domain):.1f} {gain:+.2f}" for domain, gain in gains.items())
        print(f"{name}: mean {mean(gains.values()):+.2f} BLEU ({listed})", flush=True)

    def _bleu(self, tested: str, workspace: Workspace, **options: Any) -> float:
        rows = self._tests(tested)
        results = self._translator(workspace, **options).translate_batch([row[0] for row in rows])
        return corpus_bleu([result.text for result in results], [[row[1] for row in rows]]).score

    def _translator(self, workspace: Workspace, **options: Any) -> Translator:
        return Translator(workspace, source="en", target="de", model=self._arguments.model, threads=1, **options)

    def _rows(self, domain: str, split: str) -> list[list[str]]:
        return read_rows(self._arguments.data / "parallel" / "en-de" / domain / f"{split}.tsv")

    def _tests(self, domain: str) -> Rows:
        rows = self._rows(domain, self._arguments.split)
        return random.Random(0).sample(rows, min(self._arguments.rows or len(rows), len(rows)))

    def _learnt(self, memories: dict[str, Rows]) -> Workspace:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        workspace = Workspace(folder)
        for domain, rows in memories.items():
            file = folder / f"{domain}.tsv"
            file.write_text("".join(f"{row[0]}\t{row[1]}\n" for row in rows), encoding="utf-8")
            workspace.learn(domain, [file], source="en", target="de")
        return workspace


def main() -> None:
    parts = "speed", "cost", "gains", "exact", "news", "harm"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--rows", type=int, help="a sample of each test set, in place of all of it")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(arguments, Path(folder))
        for part in parts:
            if part in arguments.parts:
                getattr(benchmark, part)()


if __name__ == "__main__":
    main()
