"""Asking the memory: approved translations of the very text, or else of similar ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from senmon.memory.exact import best_match
from senmon.memory.pairs import Match
from senmon.pipeline.domains import Choice
from senmon.text.markup import Markup
from senmon.workspace.workspace import Workspace

MODES = ("full", "exact", "off")


@dataclass(frozen=True, slots=True)
class Query:
    text: Markup
    choice: Choice
    context: str = ""
    any_codes: bool = False  # a plain string's translation may have tags of its own; a document's may not


@dataclass(frozen=True, slots=True)
class Recall:
    workspace: Workspace | None
    source: str
    target: str
    mode: str
    exclude: Collection[int]

    def exact(self, queries: Sequence[Query]) -> list[tuple[Match, Markup] | None]:
        domains = sorted({name for query in queries for name in query.choice.memories})
        if not (self.workspace and domains and self.mode != "off"):
            return [None] * len(queries)
        texts = [query.text for query in queries]
        found = self.workspace.store.exact_matches(texts, self.source, self.target, domains, self.exclude)
        return [
            best_match(query.text, matches, query.choice.memories, query.context, any_codes=query.any_codes)
            for query, matches in zip(queries, found, strict=True)
        ]

    def fuzzy(self, queries: Sequence[Query]) -> list[list[Match]]:
        if not (self.workspace and self.mode == "full" and any(query.choice.memories for query in queries)):
            return [[] for _ in queries]
        from senmon.workspace.indexes import Scope

        scopes = [Scope(query.choice.memories, next(iter(query.choice.memories), None)) for query in queries]
        texts = [query.text.plain for query in queries]
        return self.workspace.indexes.matches(texts, self.source, self.target, scopes, exclude=self.exclude)
