"""Fit the weights in routing/judge.py on the development files.

python benchmarks/routing_weights.py --data DIR

Each trial is a workspace: some domains, texts of theirs to route, and texts that should go to none. Those are news,
everyday sentences, and a neighbouring subject, which is either the data's own out-of-scope text or a domain left out.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from routing_data import ENGLISH, JAPANESE, Labelled, each, some, sources, together, utterances
from scipy.optimize import minimize

from senmon.routing.judge import WEIGHTS, Judge, Weights, weighed

NEIGHBOUR, NEWS, SMALL_TALK = 0.2, 0.4, 0.1  # how much each counts, beside the domains' own texts
MISLABELLED = 0.003


class Trial(NamedTuple):
    language: str
    learnt: Labelled
    own: Labelled
    outside: list[tuple[list[str], float]]
    weight: float = 1


def trials(data: Path) -> Iterator[Trial]:
    news = {language: some(sources(data, language, "news", "dev"), 400) for language in ("en", "ja")}
    talk = {language: (some(sources(data, language, "everyday", "dev"), 300), SMALL_TALK) for language in news}
    for language, weight in ("ja", 6), ("en", 2):
        train, dev = (utterances(data, language, split) for split in ("train", "dev"))
        far = [(news[language], NEWS), talk[language]]
        other = together(utterances(data, "ja", "other-dev")) if language == "ja" else []
        yield Trial(language, train, dev, [*far, (other, 0.3)], weight)
        for size in 10, 50, 200:
            yield Trial(language, each(train, size), dev, [*far, (other, 0.05 if size < 200 else NEIGHBOUR)])
        for left in "transportation", "lodging", "restaurants":
            yield Trial(language, {d: train[d] for d in train if d != left}, dev, [*far, (dev[left], NEIGHBOUR)])
        for lone in "lodging", "medical":
            others = other or together(each({d: dev[d] for d in dev if d != lone}, 60))
            yield Trial(language, {lone: train[lone]}, dev, [*far, (others, NEIGHBOUR)])

    train, dev = (utterances(data, "en-clinc150", split) for split in ("train", "dev"))
    train.pop("out_of_scope", None)
    yield Trial("en", train, each(dev, 80), [(news["en"], NEWS), talk["en"], (dev["out_of_scope"], NEIGHBOUR)])

    train, dev = ({d: sources(data, "en", d, split) for d in (*ENGLISH, "everyday")} for split in ("train", "dev"))
    yield Trial(
        "en",
        {"medical": some(train["medical"], 200), "everyday": some(train.pop("everyday"), 30_000)},
        dev,
        [(news["en"], NEWS)],
    )
    far = [(news["en"], 3 * NEWS), talk["en"]]  # beside a memory, general text is what must not change
    yield Trial("en", train, dev, far, 3)
    yield from (Trial("en", each(train, size), dev, far) for size in (5, 10, 50, 200))
    yield from (Trial("en", {lone: train[lone]}, dev, far) for lone in train)
    yield from (Trial("en", {lone: some(train[lone], 10)}, dev, far) for lone in ("medical", "software-docs"))

    train, dev = ({d: sources(data, "ja", d, split) for d in JAPANESE} for split in ("train", "dev"))
    yield Trial("ja", each(train, 25_000), each(dev, 300), [(news["ja"], 0.15)], 3)  # these domains are broad


def observed(trial: Trial) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each text's clues, its right answer (-1 for none) and its weight."""
    judge = Judge.train(list(trial.learnt.values()), [[] for _ in trial.learnt], trial.language)
    own = [(text, number) for number, domain in enumerate(trial.learnt) for text in trial.own[domain]]
    rows = [(text, number, 1 / len(own)) for text, number in own]
    rows += [(text, -1, weight / len(texts)) for texts, weight in trial.outside for text in texts]
    texts, answers, weights = zip(*rows, strict=True)
    return np.array([judge.clues(text) for text in texts]), np.array(answers), trial.weight * np.array(weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    observations = [observed(trial) for trial in trials(parser.parse_args().data)]

    def loss(numbers: np.ndarray) -> float:
        weights = Weights(*np.split(numbers, 2))
        return -sum(
            counts @ np.log(weighed(clues, weights)[np.arange(len(answers)), answers] + MISLABELLED)
            for clues, answers, counts in observations
        )

    # A domain's narrowness says nothing of whether a text is its rather than another's.
    bounds = [(0, 0) if place == len(WEIGHTS.which) - 1 else (None, None) for place in range(2 * len(WEIGHTS.which))]
    best = minimize(loss, np.concatenate(WEIGHTS), method="L-BFGS-B", bounds=bounds, tol=1e-6)
    print(f"loss {loss(np.concatenate(WEIGHTS)):.3f} as it is, {best.fun:.3f} with", *np.split(best.x.round(2), 2))


if __name__ == "__main__":
    main()
