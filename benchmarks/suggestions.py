"""The time that `terms suggest` takes for 100,000 pairs, and how its entries compare with the Kyoto lexicon.

python benchmarks/suggestions.py --data DIR
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

from corpora import read_rows

from senmon.glossary.mining.suggestion import suggest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    pairs = list(map(tuple, read_rows(data / "parallel/en-ja/wikipedia-kyoto/train.tsv")[:100_000]))
    lexicon = defaultdict(set)
    for english, japanese in read_rows(data / "terminology/en-ja/kyoto-lexicon.tsv"):
        lexicon[english.lower()].add(japanese)
    started = time.process_time()
    found = suggest(pairs, "en", "ja", limit=500)
    print(f"{len(pairs):,} pairs: {time.process_time() - started:.1f} s")
    for top in 50, 200, 500:
        listed = [each for each in found[:top] if each.source.lower() in lexicon]
        agreeing = sum(each.target in lexicon[each.source.lower()] for each in listed)
        print(f"top {top}: the lexicon has {len(listed)} of the sources, and gives the same target for {agreeing}")
    print("; ".join(f"{each.source} → {each.target}" for each in found[:50]))


if __name__ == "__main__":
    main()
