"""`train router`: comparing the classifiers on held-out text, and keeping the one that was asked for or did best."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from senmon.errors import MissingExtraError, TrainingError, UsageError
from senmon.routing.contest import FEWEST_TEXTS, LINEAR, LSTM_WEIGHTS, Contest, Result, winner
from senmon.text.japanese import has_analyser
from senmon.text.languages import base, normalise
from senmon.workspace.classifiers import GROUP, keep_lstm
from senmon.workspace.lessons import read_lessons, routable, sizes_of
from senmon.workspace.workspace import Workspace

AUTO = "auto"


@dataclass(frozen=True, slots=True)
class TrainedRouter:
    language: str
    classifier: str  # the one that was kept
    results: dict[str, Result]  # of each that was tried, on held-out text

    def to_json(self) -> dict[str, Any]:
        results = {name: result.confusion.to_json() | {"loss": result.loss} for name, result in self.results.items()}
        return {"language": self.language, "classifier": self.classifier, "held_out": results}


def languages_to_train(workspace: Workspace, source: str | None) -> list[str]:
    if languages := [base(normalise(source))] if source else workspace.routers.languages():
        return languages
    raise TrainingError(f"{workspace.path} has no domain to route to. Add two with `senmon learn`, or give -w DIR.")


def train_router(
    workspace: Workspace, language: str, classifier: str = AUTO, warn: Callable[[str], None] = lambda message: None
) -> TrainedRouter:
    """For a base language. The linear model needs no keeping, as `learn` makes it; choosing it removes an LSTM."""
    if classifier not in (AUTO, *LSTM_WEIGHTS):
        raise UsageError(f"The classifier is {classifier!r}. It must be one of {AUTO}, {', '.join(LSTM_WEIGHTS)}.")
    if classifier != LINEAR and not find_spec("torch"):
        raise MissingExtraError("Training the LSTM", "train")
    if classifier != LINEAR and language == "ja" and not has_analyser():
        raise MissingExtraError("The LSTM's analysis of Japanese", "ja")

    if classifier == LINEAR:  # even if too little is left to report on
        workspace.trained.remove(GROUP, language)
    shelves = routable(workspace.store, language)
    provenance = workspace.trained.provenance(shelves)
    last = {holding.shelf: holding.last for holding in provenance}
    lessons = read_lessons(workspace.store, shelves, language, last)[0] if shelves else {}
    labelled = {domain: each.sentences for domain, each in lessons.items() if len(each.sentences) >= FEWEST_TEXTS}
    if len(labelled) < 2:
        sizes = (
            ", ".join(f"{domain} has {len(each.sentences):,}" for domain, each in lessons.items()) or "there are none"
        )
        raise TrainingError(
            f"Comparing classifiers needs two shared domains with {FEWEST_TEXTS} {language} sentences each; {sizes}. "
            "Routing works without this command."
        )
    if small := sorted(lessons.keys() - labelled.keys()):
        warn(f"Too small to take part, and routed as before: {', '.join(small)}.")

    contest = Contest.train(labelled, language, with_lstm=classifier != LINEAR)
    results = contest.results(contest.held_out)
    kept = winner(results) if classifier == AUTO else classifier
    if contest.lstm and kept != LINEAR:
        used = frozenset(holding for holding in provenance if holding.domain in labelled)
        entries = sizes_of([shelf for shelf in shelves if shelf.domain in labelled])
        keep_lstm(workspace.trained, language, used, contest.lstm, LSTM_WEIGHTS[kept], entries)
    else:
        workspace.trained.remove(GROUP, language)
    workspace.prepare(language)
    return TrainedRouter(language, kept, results)
