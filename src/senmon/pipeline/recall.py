"""Asking the memory: approved translations of the very text, or else of similar ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from senmon.memory.exact import best_match
from senmon.memory.pairs import Match
from senmon.memory.selection import complementary
from senmon.pipeline.domains import Choice
from senmon.text.facts import negator_count
from senmon.text.markup import Markup
from senmon.workspace.workspace import Workspace

MODES = ("full", "exact", "off")
_SURE = 0.8  # the confidence in a domain from which even its weak matches are read
_CONVINCING = 40.0  # the score that the best match needs otherwise
_NEAREST = 12  # fuzzy matches to choose from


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
        indexes, languages, found = self.workspace.indexes, (self.source, self.target), []
        nearest = indexes.matches(texts, *languages, scopes, limit=_NEAREST, exclude=self.exclude)
        for text, query, near in zip(texts, queries, nearest, strict=True):
            domain, confidence = query.choice.domain, query.choice.confidence
            if not domain or (confidence is not None and confidence < _SURE):
                # The text may be of no known field, where weak matches would only cost time.
                near = near if near and near[0].score >= _CONVINCING else []
                domain = near[0].domain if near else None
            negators = negator_count(text, self.source) if domain else 0
            sharing = indexes.sharing(text, *languages, domain, exclude=self.exclude) if domain else []

            candidates = [*near, *(match for match in sharing if match not in near)]
            usable = [each for each in candidates if negator_count(each.pair.source.plain, self.source) == negators]
            chosen = [each for each in complementary(text, usable) if each not in near[:1]] if usable else []
            # The best match is reported even if its negation rules out its use.
            found.append(near[:1] + sorted(chosen, key=lambda match: -match.score))
        return found
