"""Routing lines and records without translating them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from senmon.errors import LanguageError, ModelError
from senmon.exchange import reading
from senmon.exchange.records import read_records
from senmon.pipeline.dispatch import Dispatcher, Drafted
from senmon.routing.explanation import Explanation, explain
from senmon.routing.router import Route, Router, Turn
from senmon.text.decoding import read_lines
from senmon.text.detection import detect, is_foreign
from senmon.text.languages import base
from senmon.text.markup import Markup
from senmon.workflows.lines import line_batches
from senmon.workspace.rows import Kind
from senmon.workspace.store import COMMON
from senmon.workspace.workspace import Workspace

if TYPE_CHECKING:
    from senmon.pipeline.translator import Translator

_BATCH = 256  # lines of a file, which are drafted together


class Question(NamedTuple):
    turn: Turn
    label: str | None = None  # the right domain, if a record gives it


@dataclass(frozen=True, slots=True)
class Answer:
    route: Route
    label: str | None
    draft: str | None = None
    explanation: Explanation | None = None

    def to_json(self) -> dict[str, Any]:
        reasons = {"explanation": asdict(self.explanation) | {"draft": self.draft}} if self.explanation else {}
        return asdict(self.route) | reasons


def read_questions(path: Path | None, languages: Sequence[str]) -> Iterator[list[Question]]:
    """Batches of a file's lines or records, or of standard input. `languages` help to tell a file's encoding."""
    if path is None:
        yield from ([_question(line.text) for line in batch] for batch in line_batches(0, "Standard input"))
        return
    with reading.opened(path) as stream:
        if reading.suffix_of(path) == ".jsonl":
            records = read_records(stream, str(path), languages)
            questions = (_question(each.source, each.domain, each.context, each.signals) for each in records)
        else:
            questions = (_question(line) for line in read_lines(stream, str(path), languages))
        yield from iter(lambda: list(islice(questions, _BATCH)), [])


def _question(text: str, label: str | None = None, *known: Any) -> Question:
    return Question(Turn(Markup.parse(text).plain, *known), label and label.strip())


class Desk:
    """Routes each text in whichever language it is written, unless `source` names that. Languages are normalised."""

    def __init__(
        self,
        workspace: Workspace,
        source: str | None,
        target: str | None,
        model: str | None,
        warn: Callable[[str], None],
    ) -> None:
        self._workspace, self._model, self._warn = workspace, model, warn
        self.languages = [source] if source else workspace.routers.languages() or ["en"]
        # Guests are expected in English, and in the languages that senmon.toml has a model for.
        drafts = not source and workspace.routers.languages(Kind.EXAMPLE)
        guests = {"en", *(base(pair[0]) for pair in workspace.config.models)} - set(self.languages) if drafts else ()
        self._guests = [language for language in sorted(guests) if workspace.routers.draft_language(language, target)]
        self._dispatchers = {each: Dispatcher(workspace, each, target) for each in (*self.languages, *self._guests)}
        self._translator = cache(self._load)
        self._failed: set[tuple[str, str]] = set()
        if not workspace.routers.current(self.languages[0]).domains and not workspace.routers.draft_language(
            self.languages[0], target
        ):
            warn(
                f"{workspace.path} has no domain to route {f'{source} text ' if source else ''}to. "
                "Add one that is not private with `senmon learn`, or give -w DIR."
            )

    def answer(self, questions: Sequence[Question], explained: bool = False) -> Iterator[Answer]:
        for language, group in groupby(questions, lambda question: self._language_of(question.turn)):
            given, labels = zip(*group, strict=True)
            router, turns, drafted = self._dispatchers[language].prepare(given, partial(self._draft, language))
            for turn, route, label in zip(turns, router.route(turns), labels, strict=True):
                yield self._explained(route, label, turn, router, drafted) if explained else Answer(route, label)

    def _explained(
        self, route: Route, label: str | None, turn: Turn, router: Router, drafted: Drafted | None
    ) -> Answer:
        if drafted and next(iter(route.scores)) in drafted.router.domains:
            draft = Turn(drafted.drafts[turn.text], [drafted.drafts[each] for each in turn.context], turn.signals)
            return Answer(route, label, None if draft.text == turn.text else draft.text, explain(drafted.router, draft))
        return Answer(route, label, None, explain(self._workspace.routers.current(router.language), turn))

    def _language_of(self, turn: Turn) -> str:
        languages = self.languages
        if self._guests and is_foreign(turn.text, *languages):
            return detect([turn.text], self._guests) or languages[0]
        if len(languages) == 1:
            return languages[0]
        return detect([turn.text], languages) or detect(turn.context[::-1], languages) or languages[0]

    def _draft(self, source: str, texts: list[str], target: str) -> list[str] | None:
        if (source, target) not in self._failed:
            try:
                return [each.markup.plain for each in self._translator(source, target).translate_batch(texts)]
            except (LanguageError, ModelError) as error:
                self._failed.add((source, target))
                self._warn(f"Domains with only {target} examples get no {source} text, for want of a draft. {error}")
        return None

    def _load(self, source: str, target: str) -> "Translator":
        from senmon.pipeline.translator import Translator

        return Translator(self._workspace, source=source, target=target, model=self._model, domain=COMMON)
