"""Terms met, BLEU and time, with each sentence's terms against without any.

    python benchmarks/terms.py --data DIR [--sets iate-414 wmt25-software] [--misses]

Whether a term is met is judged from the text by a rule of this file's own, not by the product's verification.
"""

import argparse
import gzip
import json
import re
import time
from pathlib import Path

import sacrebleu

import senmon


def is_met(term: str, text: str) -> bool:
    """The term's words stand in the text in order, in any case. Each may change a German ending of a letter or two."""
    stems = [re.sub(r"(?<=...)(?:e[mnrs]?|n)$", "", word) for word in re.split(r"[\s-]+", term.lower())]
    return re.search(r"\w{0,4}[\s-]+".join(map(re.escape, stems)), text.lower()) is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--sets", nargs="+", default=["iate-414", "wmt25-software"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--misses", action="store_true", help="print each sentence that lacks a term")
    options = parser.parse_args()
    translator = senmon.Translator(source="en", target="de", model=options.model, threads=1)
    translator.translate("Close the valve.", terms={"valve": "Absperrorgan"})

    print("| Set | Terms met, without / with | Letter for letter | BLEU, without / with | Time | Warnings |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in options.sets:
        path = next((options.data / "terminology/en-de").glob(f"{name}.jsonl*"))
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            rows = [json.loads(line) for line in lines][: options.rows]
        terms = [[senmon.Term(term["source"], term["target"]) for term in row["terms"]] for row in rows]
        met, scores, seconds = [], [], []
        for given in [[] for _ in rows], terms:
            start = time.process_time()
            results = translator.translate_batch(
                senmon.Request(a["source"], terms=b) for a, b in zip(rows, given, strict=True)
            )
            seconds.append(time.process_time() - start)
            uses = [(term, result) for own, result in zip(terms, results, strict=True) for term in own]
            met.append(f"{sum(is_met(term.target, result.text) for term, result in uses)}")
            scores.append(
                sacrebleu.corpus_bleu([each.text for each in results], [[row["reference"] for row in rows]]).score
            )
        verbatim = sum(term.target.lower() in result.text.lower() for term, result in uses)
        print(
            f"| {name} | {' / '.join(met)} of {len(uses)} | {verbatim} | {scores[0]:.2f} / {scores[1]:.2f} "
            f"| {seconds[1] / seconds[0]:.2f} times | {sum(bool(each.warnings) for each in results)} of {len(rows)} |"
        )
        for term, result in uses if options.misses else ():
            if not is_met(term.target, result.text):
                print(f"  {term.source} → {term.target}\n    {result.source}\n    {result.text}")


if __name__ == "__main__":
    main()
