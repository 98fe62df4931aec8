"""Whose data applies to a segment: which domain's engine, which memories and which glossaries."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from senmon.errors import LanguageError, ModelError, UsageError
from senmon.glossary.matching import Glossary
from senmon.pipeline.results import Request
from senmon.workspace.store import COMMON
from senmon.workspace.workspace import Workspace

if TYPE_CHECKING:
    from senmon.pipeline.dispatch import Dispatcher
    from senmon.routing.router import Route

AUTO, NONE = "auto", "none"


@dataclass(frozen=True, slots=True)
class Choice:
    domain: str | None = None
    confidence: float | None = None  # None when the user chose
    memories: tuple[str, ...] = ()  # in order of precedence
    glossaries: tuple[str, ...] = ()


class Domains:
    """A workspace's domains for one language pair, as they are at the moment of asking."""

    def __init__(self, workspace: Workspace | None, source: str, target: str) -> None:
        self._workspace, self._source, self._target = workspace, source, target
        self._lock = threading.Lock()
        self._revision = 0
        self._public: tuple[str, ...] = ()
        self._glossaries: dict[str, Glossary] = {}

    def choose(
        self,
        requests: Sequence[Request],
        texts: Sequence[str],
        default: str,
        is_document: bool,
        translate: Callable[[list[str], Choice], list[str]],
    ) -> list[Choice]:
        """The segments of a document are each other's context. Other requests bring their own.

        `translate` makes drafts, if some domain has examples in the target language alone.
        """
        public = self._refresh()
        wishes = [(request.domain or default).strip() for request in requests]
        named = {wish: self._named(wish) for wish in set(wishes) - {AUTO}}
        automatic = [index for index, wish in enumerate(wishes) if wish == AUTO]
        routed = dict.fromkeys(automatic, Choice(confidence=0.0))
        if automatic and public and self._workspace:
            from senmon.routing.router import Turn

            def draft(texts: list[str], _: str) -> list[str] | None:
                try:
                    return translate(texts, Choice(None, 0.0, public, public))
                except (LanguageError, ModelError):  # it is raised again for any text that needs the general engine
                    return None

            turns = [Turn(texts[index], requests[index].context, requests[index].signals) for index in automatic]
            routes = self._dispatcher.route(turns, draft, is_document)
            routed = {index: _routed(route, public) for index, route in zip(automatic, routes, strict=True)}
        return [routed[index] if wish == AUTO else named[wish] for index, wish in enumerate(wishes)]

    def glossaries(self, choice: Choice) -> list[Glossary]:
        if not self._workspace or not self._revision:
            return []
        names = dict.fromkeys((*choice.glossaries, COMMON))
        with self._lock:
            for name in names.keys() - self._glossaries.keys():
                terms = self._workspace.store.terms(name, self._source, self._target)
                self._glossaries[name] = Glossary(terms, self._source, self._target)
            return [self._glossaries[name] for name in names if self._glossaries[name]]

    @cached_property
    def _dispatcher(self) -> "Dispatcher":
        from senmon.pipeline.dispatch import Dispatcher

        assert self._workspace
        return Dispatcher(self._workspace, self._source, self._target)

    def _refresh(self) -> tuple[str, ...]:
        with self._lock:
            if self._workspace and (revision := self._workspace.store.revision()) != self._revision:
                self._public = tuple(domain.name for domain in self._workspace.domains() if not domain.private)
                self._revision, self._glossaries = revision, {}
            return self._public

    def _named(self, wish: str) -> Choice:
        if wish == NONE:
            return Choice()
        if not self._workspace:
            raise UsageError(f"The domain {wish!r} needs a workspace. Give the Translator one.")
        store = self._workspace.store  # `adapt common` may have made a model although `common` holds nothing
        names = tuple(name if name == COMMON else store.domain(name).name for name in map(str.strip, wish.split(",")))
        return Choice(names[0], None, names, names)


def _routed(route: "Route", public: Sequence[str]) -> Choice:
    first = [route.domain] if route.domain else []
    likeliest = tuple(name for name in dict.fromkeys((*first, *route.scores, *public)) if name in public)
    return Choice(route.domain, route.confidence, likeliest, likeliest[:1] if route.domain else likeliest)
