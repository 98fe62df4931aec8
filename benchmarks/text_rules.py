"""The speed and the error rates of the steps around the engine, on the English-German development data.

python benchmarks/text_rules.py --data DIR
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from pathlib import Path

from senmon.glossary.matching import Glossary
from senmon.glossary.terms import Term
from senmon.glossary.verification import verify
from senmon.pipeline.checks import check
from senmon.text.casing import is_all_caps
from senmon.text.letters import UNKNOWN, repair
from senmon.text.protected import has_words, protected_spans
from senmon.text.sentences import sentence_spans


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as stream:
        return [line.rstrip("\n") for line in stream]


def report_speed(pairs):
    words = sorted({word for source, _ in pairs for word in re.findall("[a-z]{6,}", source)})
    terms = [Term(word, word.title()) for word in words[::10]]
    terms += [Term(f"{words[n % len(words)]} {words[n // len(words)]}", "Teil") for n in range(100_000 - len(terms))]
    started = time.process_time()
    glossary = Glossary(terms, "en", "de")
    print(f"indexing {len(terms):,} terms: {time.process_time() - started:.2f} s")
    found = {source: glossary.find(source) for source, _ in pairs}
    steps = {
        "sentences": lambda source, target: sentence_spans(source, "en"),
        "protected spans": lambda source, target: (protected_spans(source), has_words(source), is_all_caps(source)),
        "finding terms": lambda source, target: glossary.find(source),
        "verifying terms": lambda source, target: verify(found[source], target, "de"),
        "checks": lambda source, target: check(source, target, "en", "de"),
    }
    for name, step in steps.items():
        for _ in range(2):  # the first round loads rules and fills caches
            started = time.process_time()
            for pair in pairs:
                step(*pair)
        print(f"{name}: {(time.process_time() - started) / len(pairs) * 1000:.3f} ms a sentence")


def report_letters(paths):
    outcomes = Counter()
    for path in paths:
        for target in (line.split("\t")[1] for line in lines(path) if re.search("[ÄÖ]", line)):
            repaired = repair(re.sub("[ÄÖ]", UNKNOWN, target), "de", "ÄÖ")
            for was, now in zip(target, repaired, strict=True):
                if was in "ÄÖ":
                    outcomes["right" if now == was else "left marked" if now == UNKNOWN else "wrong"] += 1
    print(f"Ä and Ö blanked in references: {dict(outcomes)}")


def report_terms(path):
    listed = [(row["source"], term) for row in map(json.loads, lines(path)) for term in row["terms"]]
    for insistent in False, True:
        missed = [
            term["source"]
            for source, term in listed
            if not Glossary([Term(term["source"], term["target"])], "en", "de", insistent=insistent).find(source)
        ]
        print(f"{path.name}, {insistent=}: {len(missed)} of {len(listed)} source terms not found {missed}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    news = [line.split("\t") for line in lines(data / "parallel/en-de/news/dev.tsv")]
    report_speed(news)
    print(f"news lines cut: {sum(len(sentence_spans(source, 'en')) > 1 for source, _ in news)} of {len(news)}")
    print(f"news references flagged: {sum(bool(check(*pair, 'en', 'de')) for pair in news)} of {len(news)}")
    report_letters(sorted(data.glob("parallel/en-de/*/train.tsv*")))
    for path in sorted(data.glob("terminology/en-de/*.jsonl*")):
        report_terms(path)


if __name__ == "__main__":
    main()
