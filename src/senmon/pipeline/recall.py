"""Asking the memory: approved translations of the very text, or else of similar ones."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from senmon.exchange.plausibility import look_shuffled
from senmon.memory.exact import best_match
from senmon.memory.pairs import Match
from senmon.memory.selection import complementary
from senmon.memory.sentences import by_sentence
from senmon.pipeline.domains import Choice
from senmon.pipeline.guards import usable_matches
from senmon.text.markup import Markup
from senmon.workspace.workspace import Workspace

MODES = ("full", "exact", "off")
_SURE = 0.8  # the confidence in a domain from which even its weak matches are read
_CONVINCING = 40.0  # the score that the best match needs otherwise
_MEASURED = 2000  # pairs of a domain, to tell whether its files are shuffled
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
    _shuffled: dict[str, tuple[int, set[str]]] = field(default_factory=dict)  # by domain: a revision, and origins

    def exact(self, queries: Sequence[Query], are_parts: bool = False) -> list[tuple[Match, Markup] | None]:
        """A whole segment gets whatever is stored for it. Its parts get nothing from a file that looks shuffled."""
        domains = sorted({name for query in queries for name in query.choice.memories})
        if not (self.workspace and domains and self.mode != "off"):
            return [None] * len(queries)
        texts = [query.text for query in queries]
        found = self.workspace.store.exact_matches(texts, self.source, self.target, domains, self.exclude)
        if are_parts:
            is_sound = self._soundness()
            found = [list(filter(is_sound, matches)) for matches in found]
        return [
            best_match(query.text, matches, query.choice.memories, query.context, any_codes=query.any_codes)
            for query, matches in zip(queries, found, strict=True)
        ]

    def fuzzy(self, queries: Sequence[Query]) -> list[list[Match]]:
        if not (self.workspace and self.mode == "full" and any(query.choice.memories for query in queries)):
            return [[] for _ in queries]
        from senmon.workspace.indexes import Scope

        indexes, languages, is_sound = self.workspace.indexes, (self.source, self.target), self._soundness()
        found: list[list[Match]] = []
        for query in queries:
            text, (domain, confidence) = query.text.plain, (query.choice.domain, query.choice.confidence)
            scope = Scope(query.choice.memories, next(iter(query.choice.memories), None))
            nearest = partial(indexes.matches, [text], *languages, [scope], exclude=self.exclude)
            if not domain or (confidence is not None and confidence < _SURE):
                # The text may be of no known field, where weak matches would only cost time.
                domain = next((match.domain for match in nearest(limit=1, floor=_CONVINCING)[0]), None)
            if not domain:
                found.append([])
                continue
            near = _by_sentence(filter(is_sound, nearest(limit=_NEAREST)[0]), text)
            sharing = _by_sentence(
                filter(is_sound, indexes.sharing(text, *languages, domain, exclude=self.exclude)), text
            )
            found.append(_worth_reading(text, near, sharing, self.source))
        return found

    def texts(self, domains: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The sources and targets of all the domains' pairs that may guide a translation."""
        if self.workspace and self.mode == "full":
            is_sound = self._soundness()
            for number, domain, pair in self.workspace.store.pairs_after(0, self.source, self.target, domains):
                if number not in self.exclude and is_sound(Match(pair, 0.0, domain)):
                    yield pair.source.plain, pair.target.plain

    def _soundness(self) -> Callable[[Match], bool]:
        """A test for matches, which fails those from a file whose targets do not belong to its sources."""
        assert self.workspace
        store = self.workspace.store
        revision = store.revision()

        def is_sound(match: Match) -> bool:
            if self._shuffled.get(match.domain, (None,))[0] != revision:
                lengths = store.lengths(match.domain, self.source, self.target, _MEASURED)
                self._shuffled[match.domain] = revision, {name for name in lengths if look_shuffled(lengths[name])}
            return match.pair.origin not in self._shuffled[match.domain][1]

        return is_sound


def _by_sentence(matches: Iterable[Match], text: str) -> list[Match]:
    return [part for match in matches for part in by_sentence(match, text)]


def _worth_reading(text: str, near: list[Match], sharing: list[Match], language: str) -> list[Match]:
    """The best match, which is reported even if its negation rules out its use, and those that add most to it."""
    candidates = list(dict.fromkeys([*near, *sharing]))
    allowed = set(usable_matches(text, [each.pair for each in candidates], language))
    best = [max(near, key=lambda match: match.score)] if near else []
    usable = [each for each in candidates if each.pair in allowed]
    chosen = [each for each in complementary(text, usable) if each not in best] if usable else []
    return best + sorted(chosen, key=lambda match: -match.score)
