"""How well and how fast the router chooses domains.

python benchmarks/routing.py --data DIR [--split dev]
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from corpora import read_rows
from sklearn.metrics import f1_score

from senmon.routing.router import Lesson, Router

LEARNT = "medical", "legal", "software-docs", "customer-chat"


def train(sentences: dict[str, list[str]], language: str) -> Router:
    start = time.process_time()
    router = Router.train({domain: Lesson(texts) for domain, texts in sentences.items()}, language)
    print(f"  trained on {sum(map(len, sentences.values())):,} sentences in {time.process_time() - start:.1f} s")
    return router


def calibration_error(confidences: list[float], right: list[bool]) -> float:
    """The mean gap between confidence and accuracy, over ten bins."""
    bins = np.minimum(np.array(confidences) * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, np.array(confidences) - right)).sum() / len(right))


def classify(folder: Path, language: str, split: str) -> None:
    """Macro F of the likeliest domain, then what abstaining makes of it."""
    print(folder.name)
    sentences = defaultdict(list)
    for domain, text, *_ in read_rows(folder / "train.tsv")[1:]:
        if domain != "out_of_scope":
            sentences[domain].append(text)
    router = train(sentences, language)
    rows = read_rows(folder / f"{split}.tsv")[1:]
    gold, texts = zip(*(row[:2] for row in rows if row[0] in sentences), strict=True)
    start = time.process_time()
    routes = [router.route([text])[0] for text in texts]
    milliseconds = 1000 * (time.process_time() - start) / len(texts)
    likeliest = [next(iter(route.scores)) for route in routes]
    right = [guess == domain for guess, domain in zip(likeliest, gold, strict=True)]
    routed = [hit for hit, route in zip(right, routes, strict=True) if route.domain]
    error = calibration_error([max(route.scores.values()) for route in routes], right)
    print(f"  macro F {f1_score(gold, likeliest, average='macro'):.3f}, calibration error of scores {error:.3f}")
    print(f"  routed {len(routed) / len(right):.1%}, of those right {np.mean(routed):.1%}, {milliseconds:.2f} ms each")
    if (other := folder / f"other-{split}.tsv").exists():
        rows = read_rows(other)[1:]
    if outside := [row[1] for row in rows if row[0] not in sentences]:
        print(f"  abstained on {np.mean([route.domain is None for route in router.route(outside)]):.1%} of other text")


def share_out(folder: Path, learnt: dict[str, int | None], split: str) -> None:
    """Where each domain's unseen sources go, and news that was never learnt."""
    print(", ".join(f"{domain} ({size or 'all'})" for domain, size in learnt.items()))
    sentences = {}
    for domain, size in learnt.items():
        sources = [row[0] for row in read_rows(folder / domain / "train.tsv")]
        sentences[domain] = sources[:: len(sources) // (size or len(sources))][:size]
    router = train(sentences, "en")
    for domain in (*learnt, "news"):
        routes = router.route([row[0] for row in read_rows(folder / domain / f"{split}.tsv")])
        counts = Counter("none" if not each.domain else "own" if each.domain == domain else "other" for each in routes)
        print(f"  {domain:14}", *(f"{kind} {counts[kind] / len(routes):6.1%}" for kind in ("own", "other", "none")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    options = parser.parse_args()
    for name, language in ("en", "en"), ("ja", "ja"), ("en-clinc150", "en"):
        classify(options.data / "domains" / name, language, options.split)
    for learnt in (
        dict.fromkeys(LEARNT),
        dict.fromkeys(LEARNT, 200),
        {"medical": None},
        {"medical": 200, "everyday": 100_000},
    ):
        share_out(options.data / "parallel" / "en-de", learnt, options.split)


if __name__ == "__main__":
    main()
