"""How often a misleading near match spoils a translation that the general engine gets right.

Each record of the file has a `kind`, one memory pair (`memory_source`, `memory_target`), a `source` that differs from
the pair in a few words, and two regular expressions: a right translation matches `fresh` and does not match `stale`.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from senmon import Request, Translator, Workspace

CASES = Path(__file__).parent / "data" / "near_matches.jsonl"


def is_right(case: dict[str, str], text: str) -> bool:
    is_stale = case["stale"] and re.search(case["stale"], text, re.IGNORECASE)
    return not is_stale and bool(re.search(case["fresh"] or "", text, re.IGNORECASE))


def translations(cases: list[dict[str, str]], model: str, folder: Path) -> tuple[list[str], list[str]]:
    """The general and the guided translation of each case. Each pair is a domain by itself."""
    workspace = Workspace(folder)
    for number, case in enumerate(cases):
        pair = case["memory_source"], case["memory_target"]
        workspace.add(f"case {number}", [pair], source="en", target="de", private=True)
    translator = Translator(workspace, source="en", target="de", model=model, threads=1)
    general = translator.translate_batch([case["source"] for case in cases], domain="none")
    guided = translator.translate_batch(Request(case["source"], f"case {number}") for number, case in enumerate(cases))
    return [each.text for each in general], [each.text for each in guided]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=CASES)
    parser.add_argument("--model", default="google-t5/t5-small")
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.cases.read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        results = translations(cases, arguments.model, Path(folder))

    columns = "cases", "general right", "guided right", "reworded", "spoilt"
    counts: dict[str, Counter[str]] = {}
    for case, general, guided in zip(cases, *results, strict=True):
        before, after = is_right(case, general), is_right(case, guided)
        facts = True, before, after, guided != general, before and not after
        counts.setdefault(case["kind"], Counter()).update(dict(zip(columns, map(int, facts), strict=True)))
        if before and not after:
            print(f"{case['kind']}: {case['source']}\n  memory:  {case['memory_source']} | {case['memory_target']}")
            print(f"  general: {general}\n  guided:  {guided}")
    counts["all"] = sum(counts.values(), Counter())
    print(f"{'':20}", *(f"{column:>14}" for column in columns))
    for kind, count in counts.items():
        print(f"{kind:20}", *(f"{count[column]:14}" for column in columns))


if __name__ == "__main__":
    main()
