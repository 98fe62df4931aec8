"""What a glossary of 100,000 entries adds to `senmon translate`, in processor time.

python benchmarks/large_glossaries.py --data DIR [--pairs en-de de-en ja-en]

Every sentence is in the memory, so no model runs: terms are found in the source and verified in a real translation.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from corpora import read_rows

from senmon import Workspace
from senmon.text.analysis import analyse

ENTRIES, SENTENCES, RUNS = 100_000, 1000, 2


def corpus(data, pair, split):
    """Pairs of the news and the manuals, or for Japanese of the articles that the lexicon was made from."""
    folder, domains = ("en-ja", ["wikipedia-kyoto"]) if "ja" in pair else ("en-de", ["news", "software-docs"])
    rows = [row for domain in domains for row in read_rows(data / "parallel" / folder / domain / f"{split}.tsv")]
    return [row if pair[0] == "en" else row[::-1] for row in rows]


def phrases(text, language):
    """The runs of two or three content words, and the long words."""
    words = analyse(text, language, lemmatise=False)
    for length in 1, 2, 3:
        for run in zip(*(words[offset:] for offset in range(length)), strict=False):
            if all(word.is_content for word in run) and (length > 1 or len(run[0].text) > 8):
                yield text[run[0].start : run[-1].end]


def glossary(data, pair):
    """The Kyoto lexicon where it applies, and phrases of the corpus. One entry in five has a status and a note."""
    entries, chance = {}, random.Random(0)
    if "ja" in pair:
        rows = read_rows(data / "terminology/en-ja/kyoto-lexicon.tsv")
        entries = dict(row if pair[0] == "en" else row[::-1] for row in rows)
    for source, target in corpus(data, pair, "train"):
        if len(entries) < ENTRIES and (targets := list(phrases(target, pair[1]))):
            entries.update((phrase, chance.choice(targets)) for phrase in phrases(source, pair[0]))
    lines = [
        f"{source}\t{target}\t" + ("\t" if number % 5 else f"approved\tSee section {number}")
        for number, (source, target) in enumerate(list(entries.items())[:ENTRIES])
    ]
    assert len(lines) == ENTRIES
    return "\n".join(["source\ttarget\tstatus\tnote", *lines])


def seconds(workspace, pair, lines, *options):
    command = [sys.executable, "-m", "senmon", "-w", workspace, "translate", "--from", pair[0], "--to", pair[1]]
    times = []
    for _ in range(RUNS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*command, *options], input="\n".join(lines).encode(), capture_output=True, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def report(data, pair, folder):
    pairs, file = corpus(data, pair, "dev")[:SENTENCES], folder / "glossary.tsv"
    file.write_text(glossary(data, pair), encoding="utf-8")
    languages = {"source": pair[0], "target": pair[1]}
    for name in "plain", "learnt":
        Workspace(folder / name).add("texts", pairs, **languages)
    Workspace(folder / "learnt").learn("texts", glossary=file, **languages)
    sources = [source for source, _ in pairs]

    def cost(name, *options):
        start, whole = (seconds(folder / name, pair, lines, *options) for lines in (sources[:1], sources))
        return start, (whole - start) / (len(sources) - 1) * 1000

    bare = cost("plain")
    for label, (start, each) in ("--glossary", cost("plain", "--glossary", file)), ("learnt", cost("learnt")):
        print(f"{'-'.join(pair)} {label:<11} start-up {start - bare[0]:+.2f} s, a sentence {each - bare[1]:+.2f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", nargs="+", default=["en-de", "de-en", "ja-en"])
    arguments = parser.parse_args()
    for pair in arguments.pairs:
        with tempfile.TemporaryDirectory() as folder:
            report(arguments.data, pair.split("-"), Path(folder))


if __name__ == "__main__":
    main()
