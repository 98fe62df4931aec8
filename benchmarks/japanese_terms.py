"""How well Japanese terms are found in a source and verified in a translation.

python benchmarks/japanese_terms.py --data DIR [--without-analyser]

The Kyoto set lists the lexicon's entries that are on both sides of a pair. It was made by matching strings, so it
measures recall. Precision is measured against KFTT's word boundaries, which people checked when they aligned it.
"""

import argparse
import json
from itertools import accumulate
from pathlib import Path

from corpora import read_rows

from senmon.glossary.matching import Glossary, Occurrence
from senmon.glossary.terms import Term
from senmon.glossary.verification import verify
from senmon.text import japanese


def is_met(target, text, language):
    return not verify([Occurrence(0, 1, "?", (target,), True)], text, language).missing


def share(label, outcomes):
    print(f"{label}: {sum(outcomes)} of {len(outcomes)}, {100 * sum(outcomes) / len(outcomes):.1f}%")


def recall(rows):
    listed = [
        (row["source"], row["reference"], term["source"], term["target"]) for row in rows for term in row["terms"]
    ]
    share("recall, found in Japanese", [bool(Glossary([Term(b, a)], "ja", "en").find(ja)) for _, ja, a, b in listed])
    share("recall, verified in Japanese", [is_met(b, ja, "ja") for _, ja, _, b in listed])
    share("recall, found in English", [bool(Glossary([Term(a, b)], "en", "ja").find(en)) for en, _, a, b in listed])
    share("recall, verified in English", [is_met(a, en, "en") for en, _, a, _ in listed])


def boundaries(lexicon, sentences):
    """Every place where an entry's letters stand is right if a word begins and ends with them."""
    glossary, entries = Glossary([Term(ja, en) for en, ja in lexicon], "ja", "en"), {ja for _, ja in lexicon}
    found, verified, whole = [], [], []
    for words in sentences:
        text, edges = "".join(words), {0, *accumulate(map(len, words))}
        found += [edges.issuperset(each.span) for each in glossary.find(text)]
        spans = [(a, b) for a in range(len(text)) for b in range(a + 1, a + 13) if text[a:b] in entries]
        for term in {text[a:b] for a, b in spans}:
            is_word = any(text[a:b] == term and {a, b} <= edges for a, b in spans)
            whole.append(is_word)
            verified += [is_word] if is_met(term, text, "ja") else []
    share("precision, found in Japanese", found)
    share("precision, verified in Japanese", verified)
    share("precision of a substring test", whole)
    print(f"recall, verified in Japanese, of entries that are words: {100 * sum(verified) / sum(whole):.1f}%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--without-analyser", action="store_true", help="As if the ja extra were not installed.")
    arguments = parser.parse_args()
    if arguments.without_analyser:
        japanese.has_analyser = lambda: False
    folder = arguments.data / "terminology/en-ja"
    recall([json.loads(row[0]) for row in read_rows(folder / "kyoto-dev.jsonl")])
    aligned = read_rows(arguments.data / "alignment/en-ja/kftt.tsv")
    boundaries(read_rows(folder / "kyoto-lexicon.tsv"), [row[1].split() for row in aligned])


if __name__ == "__main__":
    main()
