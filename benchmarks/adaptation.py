"""What a workspace's memories and adaptations gain on test sets, and how much of it automatic routing keeps.

python benchmarks/adaptation.py --data DIR --workspace DIR --from en --to de [--domains NAME…] [--rows 1000]

The workspace has learnt domains that are named as the data's folders are, and `senmon adapt` has been run on them.
Each test row is translated as an independent line: by the general engine, with its domain named (before and after
adapting), and routed. News, which no domain has learnt, is translated the first way and the last.
"""

import argparse
import hashlib
import json
from pathlib import Path

import numpy as np
from corpora import read_rows
from routing_data import some

from senmon import Translator, Workspace
from senmon.metrics.scoring import Scorer

NEWS = "news"
WAYS = "General", "Memory", "Adapted", "Routed"
Result = tuple[str, str | None]  # a translation and its domain


def sample_rows(options: argparse.Namespace, domain: str) -> list[tuple[str, str]]:
    forward = options.data / "parallel" / f"{options.source}-{options.target}"
    folder = forward if forward.exists() else forward.with_name(f"{options.target}-{options.source}")
    rows = some(read_rows(folder / domain / f"{options.split}.tsv"), options.rows)
    return [(row[0], row[1]) if folder == forward else (row[1], row[0]) for row in rows]


def translated(options: argparse.Namespace, texts: list[str], domain: str, way: str) -> list[Result]:
    """From the cache folder, if what the translations rest on is as it was."""
    workspace, is_adapted = options.workspace, way in ("Adapted", "Routed")
    wish = "auto" if way == "Routed" else "none" if way == "General" or domain == NEWS else domain
    settings = {"source": options.source, "target": options.target, "model": options.model, "domain": wish}
    state = [settings, texts]
    if wish != "none":
        models = workspace.trained.listing() if wish == "auto" else workspace.adaptations.of(domain)
        state += [workspace.store.revision(), is_adapted and models]
    path = options.cache and options.cache / f"{hashlib.sha256(repr(state).encode()).hexdigest()}.json"
    if path and path.exists():
        return json.loads(path.read_bytes())
    translator = Translator(workspace, adapted=is_adapted, **settings)
    results = [(each.text, each.domain) for each in translator.translate_batch(texts)]
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(results))
    return results


def print_row(name: str, references: list[str], results: dict[str, list[Result]], right: list[bool], scorer: Scorer):
    bleu = {way: scorer.bleu([text for text, _ in own], references).value for way, own in results.items()}
    cells = [name, str(len(references)), *(f"{bleu[way]:.2f}" for way in results)]
    if right:
        gain = bleu["Adapted"] - bleu["General"]
        cells += [f"{np.mean(right):.0%}", f"{(bleu['Routed'] - bleu['General']) / gain:.0%}" if gain > 0 else ""]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--workspace", type=Workspace, required=True)
    parser.add_argument("--from", dest="source", required=True)
    parser.add_argument("--to", dest="target", required=True)
    parser.add_argument("--domains", nargs="+", help="default: all that are routed to, and news")
    parser.add_argument("--model", help="or an engine")
    parser.add_argument("--rows", type=int, default=1000, help="of each domain")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--unrouted", action="store_true", help="leave out automatic routing")
    parser.add_argument("--cache", type=Path, help="a folder for translations; empty it when the code changes")
    options = parser.parse_args()
    domains = options.domains or [*options.workspace.routers.current(options.source).domains, NEWS]
    ways, scorer = WAYS[: -1 if options.unrouted else None], Scorer(options.target)

    titles = ["Text", "Rows", *ways, *["Routed rightly", "Gain kept"] * (not options.unrouted)]
    print(f"| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|")
    all_references, all_results, all_right = [], {way: [] for way in ways}, []
    for domain in domains:
        texts, references = map(list, zip(*sample_rows(options, domain), strict=True))
        results = {way: translated(options, texts, domain, way) for way in ways}
        right = [found == (None if domain == NEWS else domain) for _, found in results.get("Routed", ())]
        print_row(domain, references, results, right, scorer)
        if domain != NEWS:
            all_references += references
            all_right += right
            for way in ways:
                all_results[way] += results[way]
    if all_references:
        print_row("Mixed", all_references, all_results, all_right, scorer)


if __name__ == "__main__":
    main()
