"""Routing text of one language in a workspace, through a draft translation where its domains need one."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from senmon.routing.context import REACH
from senmon.routing.drafts import bridged
from senmon.routing.features import MAX_CHARACTERS
from senmon.routing.router import Route, Router, Turn
from senmon.text.detection import is_foreign
from senmon.text.markup import Markup
from senmon.workspace.workspace import Workspace

# Given texts and a language, their translations; or None if no engine can make them.
Draft = Callable[[list[str], str], list[str] | None]

_REMEMBERED = 1000  # drafts, since each turn comes back as the context of the next ones


class Drafted(NamedTuple):
    router: Router  # for the language of the drafts
    drafts: dict[str, str]


class Dispatcher:
    """Any thread may call it. `target` is the language that the text is to be translated into, if that is known."""

    def __init__(self, workspace: Workspace, source: str, target: str | None) -> None:
        self._workspace, self._source, self._target = workspace, source, target
        self._lock = threading.Lock()
        self._revision = 0
        self._language: str | None = None
        self._drafts: dict[str, str] = {}

    def route(self, turns: Sequence[Turn], draft: Draft, is_document: bool = False) -> list[Route]:
        router, turns, _ = self.prepare(turns, draft)
        return router.route_document(turns) if is_document else router.route(turns)

    def prepare(self, turns: Sequence[Turn], draft: Draft) -> tuple[Router, list[Turn], Drafted | None]:
        """A router that can judge these turns, the turns as it needs them, and any drafts that it rests on."""
        router = self._workspace.routers.current(self._source)
        turns = [replace(turn, context=_plain(turn.context)) if turn.context else turn for turn in turns]
        if drafted := self._drafted(turns, draft):
            return bridged(router, *drafted), list(turns), drafted
        # The other party's turns would pass for a change of subject.
        own = (replace(t, context=[each for each in t.context if not is_foreign(each, self._source)]) for t in turns)
        return router, list(own), None

    def _drafted(self, turns: Sequence[Turn], draft: Draft) -> Drafted | None:
        with self._lock:
            if (revision := self._workspace.store.revision()) != self._revision:
                self._language = self._workspace.routers.draft_language(self._source, self._target)
                self._revision, self._drafts = revision, {}
            language, drafts = self._language, dict(self._drafts)
        if not language:
            return None
        earlier = [text for turn in turns for text in turn.context]
        drafts |= {text: text for text in earlier if text not in drafts and is_foreign(text, self._source)}
        needed = [text for text in dict.fromkeys([*earlier, *(turn.text for turn in turns)]) if text not in drafts]
        made = draft(needed, language) if needed else None
        drafts.update(zip(needed, made or needed, strict=True))  # without a draft, every domain is still scored
        with self._lock:
            if made and revision == self._revision:
                self._drafts = dict(islice(drafts.items(), max(0, len(drafts) - _REMEMBERED), None))
        return Drafted(self._workspace.routers.current(language), drafts)


def _plain(context: Sequence[str]) -> list[str]:
    return [Markup.parse(turn[:MAX_CHARACTERS]).plain for turn in context[-REACH:]]
