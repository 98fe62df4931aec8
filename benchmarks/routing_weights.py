"""Fit the weights in routing/judge.py on the development files.

python benchmarks/routing_weights.py --data DIR

Each trial is a workspace: some domains, texts of theirs to route, and texts that should go to none. Those are news,
everyday sentences, and a neighbouring subject, which is either the data's own out-of-scope text or a domain left out.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpora import read_rows
from routing_data import ENGLISH, JAPANESE, Labelled, sampled, some, sources, together, utterances
from scipy.optimize import minimize
from scipy.special import expit

from senmon.routing.judge import WEIGHTS, Judge, Weights, weighed
from senmon.routing.router import SURE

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
            yield Trial(language, sampled(train, size), dev, [*far, (other, 0.05 if size < 200 else NEIGHBOUR)])
        for left in "transportation", "lodging", "restaurants":
            yield Trial(language, {d: train[d] for d in train if d != left}, dev, [*far, (dev[left], NEIGHBOUR)])
        for lone in "lodging", "medical":
            others = other or together(sampled({d: dev[d] for d in dev if d != lone}, 60))
            yield Trial(language, {lone: train[lone]}, dev, [*far, (others, NEIGHBOUR)])

    train, dev = (utterances(data, "en-clinc150", split) for split in ("train", "dev"))
    train.pop("out_of_scope", None)
    yield Trial("en", train, sampled(dev, 80), [(news["en"], NEWS), talk["en"], (dev["out_of_scope"], NEIGHBOUR)])

    train, dev = ({d: sources(data, "en", d, split) for d in (*ENGLISH, "everyday")} for split in ("train", "dev"))
    yield Trial(
        "en",
        {"medical": some(train["medical"], 200), "everyday": some(train.pop("everyday"), 30_000)},
        dev,
        [(news["en"], NEWS)],
    )
    far = [(news["en"], 5 * NEWS), talk["en"]]  # beside a memory, general text is what must not change
    yield Trial("en", train, dev, far, 3)
    yield from (Trial("en", sampled(train, size), dev, far) for size in (5, 10, 50, 200))
    yield from (Trial("en", {lone: train[lone]}, dev, far) for lone in train)
    yield from (Trial("en", {lone: some(train[lone], 10)}, dev, far) for lone in ("medical", "software-docs"))

    train, dev = ({d: sources(data, "ja", d, split) for d in JAPANESE} for split in ("train", "dev"))
    yield Trial("ja", sampled(train, 25_000), sampled(dev, 300), [(news["ja"], 0.15)], 3)  # these domains are broad


def observed(trial: Trial) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each text's clues, its right answer (-1 for none) and its weight."""
    judge = Judge.train(list(trial.learnt.values()), [[] for _ in trial.learnt], trial.language)
    own = [(text, number) for number, domain in enumerate(trial.learnt) for text in trial.own[domain]]
    rows = [(text, number, 1 / len(own)) for text, number in own]
    rows += [(text, -1, weight / len(texts)) for texts, weight in trial.outside for text in texts]
    texts, answers, weights = zip(*rows, strict=True)
    return np.array([judge.clues(text) for text in texts]), np.array(answers), trial.weight * np.array(weights)


def desk(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The clues of a travel desk's turns, and what routing each one costs: less than 0 if it is on a taught subject."""
    train, other = utterances(data, "ja", "train"), utterances(data, "ja", "other-dev")
    for (line,) in read_rows(data / "domains" / "ja" / "dialogues-dev.jsonl"):
        for turn in json.loads(line)["turns"]:
            if turn["label"] == "annotated" and turn["domain"] in other and turn["text"] not in other[turn["domain"]]:
                other[turn["domain"]].append(turn["text"])
    judge = Judge.train(list(train.values()), [[] for _ in train], "ja")
    groups = [
        (together(utterances(data, "ja", "dev")), -1.0),
        *((texts, 0.45 / len(other)) for texts in other.values()),
    ]
    rows = [(judge.clues(text), cost / len(texts)) for texts, cost in groups for text in texts]
    return np.array([row[0] for row in rows]), np.array([row[1] for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    observations, (turns, costs) = [observed(trial) for trial in trials(data)], desk(data)

    def loss(numbers: np.ndarray) -> float:
        """Log loss, and the cost of the decisions at the desk, where the threshold matters most."""
        weights = Weights(*np.split(numbers, 3))
        is_routed = expit((weighed(turns, weights)[:, :-1].max(1) - SURE) / 0.03)
        return 60 * costs @ is_routed - sum(
            counts @ np.log(weighed(clues, weights)[np.arange(len(answers)), answers] + MISLABELLED)
            for clues, answers, counts in observations
        )

    start = np.concatenate(WEIGHTS)
    bounds = [(None, None) if weight else (0, 0) for weight in start]  # three clues play no part in `which`
    best = minimize(loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    print(f"loss {loss(start):.3f} as it is, {best.fun:.3f} with", *np.split(best.x.round(2), 3))


if __name__ == "__main__":
    main()
