"""How much of the gain from being told each text's domain automatic routing keeps, end to end.

python benchmarks/routing_gain.py --data DIR --workspace DIR --from en --to de [--domains NAME…] [--rows 300]

The workspace has learnt domains that are named as the data's folders are, and has their adaptations or engines. Their
test rows are shuffled together and translated as independent lines: by the general engine, with the right domain
named, and routed. News, which no domain has learnt, is translated the first way and the last.

For unequal sizes, give it a workspace that has learnt 200 pairs of one domain and 100,000 of another.
"""

import argparse
import hashlib
import json
import random
from pathlib import Path

import numpy as np
from corpora import read_rows
from routing_data import some

from senmon import Request, Translator, Workspace
from senmon.metrics.scoring import Scorer

NEWS = "news"
Result = tuple[str, str | None]  # a translation and its domain


def sample_rows(options: argparse.Namespace, domain: str) -> list[tuple[str, str]]:
    forward = options.data / "parallel" / f"{options.source}-{options.target}"
    folder = forward if forward.exists() else forward.with_name(f"{options.target}-{options.source}")
    rows = some(read_rows(folder / domain / f"{options.split}.tsv"), options.rows)
    return [(row[0], row[1]) if folder == forward else (row[1], row[0]) for row in rows]


def translated(workspace: Workspace, options: argparse.Namespace, requests: list[Request]) -> list[Result]:
    """From the cache folder, if the workspace's data, models and settings are as they were."""
    settings = {"source": options.source, "target": options.target, "model": options.model, "memory": options.memory}
    config = [path.read_text("utf-8") for path in workspace.path.glob("senmon.toml")]
    is_general = all(request.domain == "none" for request in requests)
    state = settings, config, requests, workspace.trained.listing(), is_general or workspace.store.revision()
    path = options.cache and options.cache / f"{hashlib.sha256(repr(state).encode()).hexdigest()}.json"
    if path and path.exists():
        return json.loads(path.read_bytes())
    results = [(each.text, each.domain) for each in Translator(workspace, **settings).translate_batch(requests)]
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(results))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--workspace", type=Workspace, required=True)
    parser.add_argument("--from", dest="source", required=True)
    parser.add_argument("--to", dest="target", required=True)
    parser.add_argument("--domains", nargs="+", help="default: all that are routed to")
    parser.add_argument("--model")
    parser.add_argument(
        "--memory", choices=("full", "exact", "off"), default="full", help="off leaves the adapters alone"
    )
    parser.add_argument("--rows", type=int, default=300, help="of each domain")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--cache", type=Path, help="a folder for translations; empty it when the code changes")
    options = parser.parse_args()
    workspace = options.workspace
    domains = options.domains or list(workspace.routers.current(options.source).domains)

    rows = [(domain, *row) for domain in dict.fromkeys((*domains, NEWS)) for row in sample_rows(options, domain)]
    random.Random(0).shuffle(rows)
    labels, sources, references = map(np.array, zip(*rows, strict=True))
    learnt = np.isin(labels, domains)
    general = translated(workspace, options, [Request(text, "none") for text in sources.tolist()])
    automatic = translated(workspace, options, [Request(text) for text in sources.tolist()])
    named = iter(translated(workspace, options, list(map(Request, sources[learnt].tolist(), labels[learnt].tolist()))))
    told = [next(named) if is_learnt else result for is_learnt, result in zip(learnt, general, strict=True)]

    scorer = Scorer(options.target)
    right = np.array(
        [domain == (label if label in domains else None) for (_, domain), label in zip(automatic, labels, strict=True)]
    )
    print("| Text | Rows | Routed rightly | General | Told | Automatic | Gain kept |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, chosen in (
        {domain: labels == domain for domain in domains} | {"Mixed": learnt, NEWS: labels == NEWS}
    ).items():
        low, high, own = (
            scorer.bleu([results[row][0] for row in np.flatnonzero(chosen)], references[chosen].tolist()).value
            for results in (general, told, automatic)
        )
        kept = f"{(own - low) / (high - low):.0%}" if high > low else ""
        print(f"| {name} | {chosen.sum()} | {right[chosen].mean():.0%} | {low:.2f} | {high:.2f} | {own:.2f} | {kept} |")


if __name__ == "__main__":
    main()
