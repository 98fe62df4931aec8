"""CPU time to estimate, query, save and read a language model of the German side of the en-de training files."""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpora import read_rows

from senmon.ngram.arpa import read_arpa, write_arpa
from senmon.ngram.kneser_ney import estimate
from senmon.ngram.model import LanguageModel
from senmon.ngram.selection import selection_scores
from senmon.ngram.vocabulary import Vocabulary
from senmon.text.words import WORD


@contextmanager
def timed(label: str, amount: int, unit: str) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds = time.process_time() - start
    print(f"{label:<28}{seconds:7.3f} s{amount / seconds:14,.0f} {unit} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--order", type=int, default=5)
    parser.add_argument("--arpa", action="store_true", help="time ARPA files too, which takes longest")
    arguments = parser.parse_args()
    domains = sorted((arguments.data / "parallel" / "en-de").iterdir())
    train, test = ([row[1] for each in domains for row in read_rows(each / name)] for name in ("train.tsv", "test.tsv"))
    lines = [" ".join(WORD.findall(line)) for line in train]
    words = sum(line.count(" ") + 1 for line in lines)
    selection_scores(train[:9], train[:9])  # loads the kernels

    with timed("Numbering the words", words, "words"):
        vocabulary, tokens = Vocabulary.learn(map(str.split, lines))
    with timed("Estimating", words, "words"):
        model = estimate(vocabulary, tokens, arguments.order)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    unseen = vocabulary.encode(map(WORD.findall, test))
    with timed("Scoring new text", len(unseen), "tokens"):
        perplexity = 2 ** model.cross_entropy(unseen)
    with timed("Scoring the training text", len(tokens), "tokens"):
        model.cross_entropy(tokens)
    with timed("Selecting for one domain", 50_000, "sentences"):
        selection_scores([row[1] for row in read_rows(domains[0] / "dev.tsv")], train[:50_000])
    grams = sum(model.sizes)
    with tempfile.TemporaryDirectory() as folder:
        own, arpa = Path(folder, "model.lm"), Path(folder, "model.arpa")
        model.save(own)
        with timed("Opening a saved model", grams, "n-grams"):
            LanguageModel.load(own)
        if arguments.arpa:
            with timed("Writing ARPA", grams, "n-grams"):
                write_arpa(model, arpa)
            with timed("Reading ARPA", grams, "n-grams"):
                read_arpa(arpa)
        print(f"{words:,} words, {grams:,} n-grams, {own.stat().st_size / 1e6:.0f} MB saved, {peak:.0f} MB at the peak")
    print(f"Perplexity of the test files: {perplexity:.1f}")


if __name__ == "__main__":
    main()
