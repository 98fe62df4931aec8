"""The labelled text that the routing benchmarks share."""

from collections import defaultdict
from pathlib import Path

from corpora import read_rows

from senmon.routing.router import Lesson, Router

Labelled = dict[str, list[str]]  # each domain's texts

ENGLISH = "medical", "legal", "software-docs", "customer-chat"  # the domains of parallel/en-de that are learnt
JAPANESE = "everyday", "software", "business", "lectures"  # and those of parallel/en-ja


def utterances(data: Path, folder: str, name: str) -> Labelled:
    labelled = defaultdict(list)
    for domain, text, *_ in read_rows(data / "domains" / folder / f"{name}.tsv")[1:]:
        labelled[domain].append(text)
    return dict(labelled)


def sources(data: Path, language: str, domain: str, split: str) -> list[str]:
    """The English of parallel/en-de, or the Japanese of parallel/en-ja."""
    pair, side = ("en-de", 0) if language == "en" else ("en-ja", 1)
    return [row[side] for row in read_rows(data / "parallel" / pair / domain / f"{split}.tsv")]


def some(texts: list[str], size: int) -> list[str]:
    """An even sample."""
    return texts[:: max(1, len(texts) // size)][:size]


def sampled(labelled: Labelled, size: int) -> Labelled:
    return {domain: some(texts, size) for domain, texts in labelled.items()}


def together(labelled: Labelled) -> list[str]:
    return [text for texts in labelled.values() for text in texts]


def router_for(labelled: Labelled, language: str) -> Router:
    return Router.train({domain: Lesson(texts) for domain, texts in labelled.items()}, language)
