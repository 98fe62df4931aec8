"""How fast the fuzzy index builds, opens and answers, and whether it finds what comparing every pair finds.

python benchmarks/retrieval.py --data DIR [--pairs 1000000]
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from corpora import read_rows
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from senmon import Workspace
from senmon.memory.words import words
from senmon.pipeline.domains import Choice
from senmon.pipeline.recall import Query, Recall
from senmon.text.markup import Markup

DOMAINS = "medical", "legal", "software-docs", "customer-chat"
CHECKED = 100  # queries that are also compared with every pair


def recombined(pairs: list[list[str]], count: int) -> Iterator[list[str]]:
    """The real pairs, then pairs with different sources, made of the first half of one and the second of another."""
    chance = random.Random(0)
    yield from pairs
    seen = {source for source, _ in pairs}
    while len(seen) < count:
        sides = [(one.split(), other.split()) for one, other in zip(*chance.sample(pairs, 2), strict=True)]
        pair = [" ".join(one[: len(one) // 2 + 1] + other[len(other) // 2 :]) for one, other in sides]
        if pair[0] not in seen:
            seen.add(pair[0])
            yield pair


def learn(folder: Path, domain: str, pairs: Iterator[list[str]]) -> None:
    path = folder / f"{domain}.tsv"
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines("\t".join(pair) + "\n" for pair in pairs)
    command = "-m", "senmon", "-w", folder, "learn", domain, path, "--from", "en", "--to", "de"
    subprocess.run([sys.executable, *command], check=True, capture_output=True)


def recall(workspace: Workspace, queries: list[str]) -> float:
    """The share of the four best scores of 30 or more that the index gives too."""
    stored = {(pair.source, pair.target) for _, _, pair in workspace.store.pairs_after(0, "en", "de")}
    sources = [[sys.intern(word) for word in words(source.plain)] for source, _ in stored]
    agreed = []
    for query, matches in zip(queries, workspace.indexes.matches(queries, "en", "de"), strict=True):
        best = process.extract(words(query), sources, scorer=Levenshtein.normalized_similarity, limit=4)
        scores = [match.score for match in matches] + [0] * 4
        agreed += [score > 100 * hit[1] - 1e-6 for hit, score in zip(best, scores, strict=False) if hit[1] > 0.29999]
    return float(np.mean(agreed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", type=int, help="Recombine the four domains' sentences into this many pairs.")
    options = parser.parse_args()
    corpus = options.data / "parallel" / "en-de"
    memories = {domain: read_rows(corpus / domain / "train.tsv") for domain in DOMAINS}
    queries = [row[0] for domain in (*DOMAINS, "news") for row in read_rows(corpus / domain / "test.tsv")[:400]]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.pairs:
            learn(folder, "all", recombined([pair for pairs in memories.values() for pair in pairs], options.pairs))
        else:
            for domain, pairs in memories.items():
                learn(folder, domain, iter(pairs))
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"learn, with index and router: {usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss >> 10} MB")
        print(f"on disk: {sum(path.stat().st_size for path in folder.glob('.senmon/*/*')) >> 20} MB")

        Workspace(folder).indexes.matches(queries[:1], "en", "de")  # imports Numba and loads the compiled loops
        workspace = Workspace(folder)
        start = time.process_time()
        workspace.indexes.prepare("en", "de")
        print(f"open: {1000 * (time.process_time() - start):.0f} ms")

        # All that a translation asks of the index for a sentence whose domain is known, which is the dearest case.
        names, times = tuple(domain.name for domain in workspace.domains()), []
        finder, choice = Recall(workspace, "en", "de", "full", ()), Choice(names[0], None, names)
        for query in queries:
            start = time.process_time()
            finder.fuzzy([Query(Markup.parse(query), choice)])
            times.append(1000 * (time.process_time() - start))
        print(f"lookup: mean {np.mean(times):.2f} ms, 99th percentile {np.percentile(times, 99):.2f} ms")

        start = time.process_time()
        workspace.indexes.search("the quick brown fox", [("en", "de")])
        print(f"concordance for a phrase that no pair holds: {1000 * (time.process_time() - start):.0f} ms")
        print(f"recall: {recall(workspace, queries[:: len(queries) // CHECKED]):.1%}")


if __name__ == "__main__":
    main()
