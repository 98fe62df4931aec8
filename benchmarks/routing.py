"""How well and how fast the router chooses domains, and when it abstains.

python benchmarks/routing.py --data DIR [--split dev] [--parts sentences context abstention memories waiting lstm]

It learns from the train files of sentences alone, as `senmon learn` would, and never from out-of-scope text.
Only `lstm` needs PyTorch.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from corpora import read_rows
from routing_data import ENGLISH, JAPANESE, Labelled, router_for, sampled, some, sources, together, utterances

from senmon import Workspace
from senmon.routing.contest import LSTM_WEIGHTS, Contest, winner
from senmon.routing.lstm import Lstm, Opinion
from senmon.routing.quality import Confusion
from senmon.routing.router import SURE, Lesson, Route, Router, Turn
from senmon.workflows.route_report import table

OUT_OF_SCOPE = "out_of_scope"
EARLIER_TURNS = 4


def labels(labelled: Labelled) -> list[str]:
    return [domain for domain, texts in labelled.items() for _ in texts]


def likeliest(routes: list[Route]) -> list[str]:
    return [next(iter(route.scores)) for route in routes]


def routed(routes: list[Route], threshold: float = SURE) -> float:
    return float(np.mean([route.confidence >= threshold for route in routes]))


def calibration_error(confidences: list[float], right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins."""
    bins = np.minimum(np.array(confidences) * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, np.array(confidences) - right)).sum() / len(right))


def milliseconds(router: Router, texts: list[str]) -> float:
    router.route(texts[:20])
    start = time.process_time()
    for text in texts:
        router.route([text])
    return 1000 * (time.process_time() - start) / len(texts)


class Benchmark:
    def __init__(self, data: Path, split: str) -> None:
        self.data, self.split = data, split
        self.router = cache(self._router)

    def _router(self, folder: str) -> Router:
        """It remembers each text's judgement, since the parts share their texts."""
        router = router_for(self.inside(folder, "train"), folder[:2])
        return replace(router, judge=cache(router.judge))

    def inside(self, folder: str, name: str) -> Labelled:
        return {key: texts for key, texts in utterances(self.data, folder, name).items() if key != OUT_OF_SCOPE}

    def sentences(self) -> None:
        """Sentences alone, by the likeliest domain."""
        for language in "ja", "en":
            train, test = self.inside(language, "train"), self.inside(language, self.split)
            router = self.router(language)
            confusion = Confusion.of(labels(test), likeliest(router.route(together(test))))
            speed = milliseconds(replace(router, judge=router.judge.__wrapped__), some(together(test), 1000))
            print(f"{language}: {speed:.2f} ms a sentence\n{table(confusion)}")
            for size in 10, 50, 200:
                few = Confusion.of(
                    labels(test), likeliest(router_for(sampled(train, size), language).route(together(test)))
                )
                print(f"  {size} examples a domain: accuracy {few.accuracy:.3f}, macro F {few.macro_f:.3f}")

    def turns(self, language: str, split: str) -> list[tuple[Turn, str, bool]]:
        """Each annotated turn with those before it, its domain, and whether the turn before had another."""
        found = []
        for (line,) in read_rows(self.data / "domains" / language / f"dialogues-{split}.jsonl"):
            turns = json.loads(line)["turns"]
            for place, turn in enumerate(turns):
                if turn["label"] in ("annotated", "dialogue"):
                    earlier = turns[max(0, place - EARLIER_TURNS) : place]
                    changes = bool(earlier) and earlier[-1]["domain"] not in (None, turn["domain"])
                    found.append((Turn(turn["text"], [each["text"] for each in earlier]), turn["domain"], changes))
        return found

    def context(self) -> None:
        """Up to four earlier turns. `routed` counts an abstention as wrong."""
        for language in "ja", "en":
            router, turns = self.router(language), self.turns(language, self.split)
            records = self.turns(language, "train")
            lessons = {
                domain: Lesson(texts, records=[turn for turn, label, _ in records if label == domain])
                for domain, texts in self.inside(language, "train").items()
            }
            taught = replace(router, flow=Router.train(lessons, language).flow)
            inside = [each for each in turns if each[1] in router.domains]
            for name, tested, chosen in (
                ("alone", router, [(Turn(turn.text), *rest) for turn, *rest in inside]),
                ("with context", router, inside),
                ("  where the domain changes", router, [each for each in inside if each[2]]),
                (
                    "  the turn after that",
                    router,
                    [b for a, b in pairwise(inside) if a[2] and a[0].text in b[0].context[-1:]],
                ),
                ("with context, learnt from records", taught, inside),
                ("  where the domain changes", taught, [each for each in inside if each[2]]),
            ):
                if chosen:
                    routes, gold = tested.route([each[0] for each in chosen]), [each[1] for each in chosen]
                    best, strict = Confusion.of(gold, likeliest(routes)), Confusion.of(gold, [r.domain for r in routes])
                    print(
                        f"{language} {name:34} {len(gold):6,} turns: likeliest {best.accuracy:.3f} "
                        f"(macro F {best.macro_f:.3f}), routed {strict.accuracy:.3f} (macro F {strict.macro_f:.3f})"
                    )
            if outside := [turn for turn, label, _ in turns if label not in router.domains]:
                print(f"{language} out-of-scope turns with context: {1 - routed(router.route(outside)):.1%} to none")

    def abstention(self) -> None:
        other = utterances(self.data, "ja", f"other-{self.split}")
        strangers = {
            "ja": together(other),
            "en": [],
            "en-clinc150": utterances(self.data, "en-clinc150", self.split)[OUT_OF_SCOPE],
        }
        for folder, texts in strangers.items():
            self.trade_off(folder, self.router(folder), self.inside(folder, self.split), texts)
        print(
            "ja, to none:",
            *(f"{name} {1 - routed(self.router('ja').route(texts)):.1%}" for name, texts in other.items()),
        )
        if self.split == "test":
            self.trade_off("ja cross-corpus", self.router("ja"), self.inside("ja", "cross-corpus-test"), [])
        train, test = self.inside("ja", "train"), self.inside("ja", self.split)
        for domain in train:
            router = router_for({domain: train[domain]}, "ja")
            own, rest = routed(router.route(test[domain])), routed(router.route(together(other)))
            print(f"ja, {domain} alone: routed {own:.1%}, out-of-scope to none {1 - rest:.1%}")

    def trade_off(self, name: str, router: Router, test: Labelled, strangers: list[str]) -> None:
        inside, outside = router.route(together(test)), router.route(strangers)
        confusion, right = Confusion.of(labels(test), likeliest(inside)), np.equal(labels(test), likeliest(inside))
        errors = (
            calibration_error([max(route.scores.values()) for route in inside], right),
            calibration_error([route.confidence for route in inside], right),
            calibration_error([route.confidence for route in inside + outside], np.append(right, [0] * len(outside))),
        )
        print(f"{name}: accuracy {confusion.accuracy:.3f}, macro F {confusion.macro_f:.3f}")
        print("  calibration error: scores {:.3f}, confidence {:.3f}, with out-of-scope text {:.3f}".format(*errors))
        for threshold in np.arange(1, 10) / 10 if outside else [SURE]:
            kept = right[[route.confidence >= threshold for route in inside]]
            unrouted = f", out-of-scope to none {1 - routed(outside, threshold):.1%}" if outside else ""
            print(
                f"  from {threshold}: routed {len(kept) / len(right):.1%}, of those right {kept.mean():.1%}{unrouted}"
            )

    def memories(self) -> None:
        """Where the sources of the parallel sets go: by sentence, and in brackets by length, as BLEU weighs them."""
        for language, sizes in (
            ("en", dict.fromkeys(ENGLISH, 25_000)),
            ("en", dict.fromkeys(ENGLISH, 200)),
            *(("en", {domain: 30_000}) for domain in ENGLISH),
            ("ja", dict.fromkeys(JAPANESE, 25_000)),
        ):
            learnt = {
                domain: some(sources(self.data, language, domain, "train"), size) for domain, size in sizes.items()
            }
            print(language, ", ".join(f"{domain} ({len(texts):,})" for domain, texts in learnt.items()))
            self.share_out(router_for(learnt, language))

    def share_out(self, router: Router) -> None:
        for domain in (*router.domains, "news"):
            texts = some(sources(self.data, router.language, domain, self.split), 1000)
            kinds = np.array([{None: "none", domain: "own"}.get(each.domain, "other") for each in router.route(texts)])
            shares = {kind: kinds == kind for kind in ("own", "other", "none")}
            lengths = list(map(len, texts))
            print(
                f"  {domain:14}",
                *(f"{k} {s.mean():6.1%} ({np.average(s, weights=lengths):6.1%})" for k, s in shares.items()),
            )

    def waiting(self) -> None:
        """Reading 100,000 sentences from the store and training on them, with domains as unequal as can be too."""
        for language, sizes in (
            ("en", {"medical": 200, "everyday": 100_000}),
            ("en", dict.fromkeys(("everyday", "software", "software-docs", "captions"), 25_000)),
            ("ja", dict.fromkeys(("everyday", "software", "lectures", "wikipedia-kyoto"), 25_000)),
        ):
            with tempfile.TemporaryDirectory() as folder:
                workspace = Workspace(folder)
                workspace.prepare = lambda *_: None  # so that the whole cost falls on the first route
                for domain, size in sizes.items():
                    path = Path(folder, f"{domain}.txt")
                    path.write_text("\n".join(some(sources(self.data, language, domain, "train"), size)), "utf-8")
                    workspace.learn(domain, [path], source=language)
                start = time.process_time()
                router = Workspace(folder).routers.current(language)
                print(f"{language} {sizes}: trained in {time.process_time() - start:.1f} s")
                if "medical" in sizes:
                    self.share_out(router)

    def lstm(self) -> None:
        """The classifiers by themselves, on seven eighths of the train file; then the router that `auto` gives."""
        language, start = "ja", time.process_time()
        contest = Contest.train(self.inside(language, "train"), language, with_lstm=True)
        print(f"{language}: trained in {time.process_time() - start:.0f} s")
        kept, test = winner(contest.results(contest.held_out)), self.inside(language, self.split)
        for name, result in contest.results(test).items():
            print(f"{name}{', which auto keeps' * (name == kept)}\n{table(result.confusion)}")
        router = self.router(language)
        second = Opinion(Lstm(contest.lstm, language), range(len(router.domains)), LSTM_WEIGHTS[kept])
        router = replace(router, judge=replace(router.judge.__wrapped__, second=second))
        print(f"the router with {kept}: {milliseconds(router, some(together(test), 1000)):.2f} ms a sentence")
        self.trade_off(language, router, test, together(utterances(self.data, "ja", f"other-{self.split}")))


def main() -> None:
    parts = "sentences", "context", "abstention", "memories", "waiting", "lstm"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    benchmark = Benchmark(options.data, options.split)
    for part in options.parts:
        print(f"\n== {part}", flush=True)
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
