"""Adapting to each document, on the stored pairs that are most like it (Li et al. 2016; Farajian et al. 2017)."""

import os
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from senmon.engines.engine import Variant
from senmon.engines.neural.adapter import GENERAL
from senmon.engines.neural.training.processes import accelerator
from senmon.engines.neural.training.recipe import Budget, Corpus, Example, Recipe
from senmon.errors import UsageError
from senmon.pipeline.domains import Choice
from senmon.pipeline.pipeline import Pipeline, Segment
from senmon.pipeline.recall import Query
from senmon.pipeline.results import Notice, Request, Translation
from senmon.pipeline.roster import Served
from senmon.pipeline.training_text import training_pairs
from senmon.pipeline.translator import Translator
from senmon.text.markup import Markup
from senmon.text.sentences import sentence_spans
from senmon.workflows.adaptation.candidates import keeping_terms
from senmon.workspace.workspace import Workspace

_RECIPE = Recipe(batch_tokens=256, passes=3, checks=2)
_FEWEST_PAIRS = 5
_PAIRS_A_SECOND = 25  # about two passes on one core
_SENTENCES_A_SECOND = 50  # that are looked up; a longer document is sampled
_DEV_SHARE, _MOST_DEV_PAIRS = 0.1, 30
_NOT_ADAPTED = Notice(
    "document-not-adapted", "The model was not adapted to this document: no stored pairs helped with it."
)


class AdaptingTranslator(Translator):
    """A translator whose `translate_documents` trains an adapter for each document, uses it and discards it.

    `budget` is the most seconds to train for one document. The other keywords are those of `Translator`.
    """

    def __init__(self, workspace: Workspace, *, budget: float | Budget, **options: Any) -> None:
        self._budget = budget if isinstance(budget, Budget) else Budget(budget)
        if not 0 < self._budget.seconds < float("inf"):
            raise UsageError(f"The time to adapt to a document is {self._budget.seconds:g}. It must be above zero.")
        self._scratch = workspace.artefacts.folder  # `forget` erases whatever a kill leaves there
        super().__init__(workspace, **options)

    def translate_documents(self, documents: Iterable[Sequence[Request]]) -> Iterator[Translation]:
        for document in filter(None, documents):
            parent = self._scratch if os.access(self._scratch, os.W_OK) else None
            with tempfile.TemporaryDirectory(prefix=".document-", dir=parent) as folder:
                results = self._translate_adapted(document, Path(folder))
            yield from results

    def _translate_adapted(self, document: Sequence[Request], folder: Path) -> list[Translation]:
        segments = self._segments(document, is_document=True)
        pipeline, domains, given, roster = self._settle(())

        def key(choice: Choice) -> tuple[Served, frozenset[str]]:
            """Segments share an adapter only if they share the model and may read the same memories."""
            return pipeline.engine_for(choice), frozenset(choice.memories)

        groups: dict[tuple[Served, frozenset[str]], list[Segment]] = defaultdict(list)
        approved = pipeline.recall.exact([Query(segment.source, segment.choice) for segment in segments])
        waiting = [segment for segment, found in zip(segments, approved, strict=True) if not found]
        for segment in waiting:
            groups[key(segment.choice)].append(segment)
        adapted = {}
        for number, (group, own) in enumerate(groups.items()):
            budget = replace(self._budget, seconds=self._budget.seconds * len(own) / len(waiting))
            pairs = _similar_pairs(own, pipeline, group[0], budget.seconds)
            if len(pairs) >= _FEWEST_PAIRS and (trained := _trained(group[0], pairs, budget, folder / str(number))):
                adapted[group] = trained

        def engine_for(choice: Choice) -> Served:
            return adapted.get(key(choice)) or pipeline.engine_for(choice)

        twin = copy(self)  # other threads may be using this one
        twin._settled = replace(pipeline, engine_for=engine_for), domains, given, roster
        first, *others = Translator.translate_documents(twin, [document])
        return [
            replace(first, warnings=[*first.warnings, _NOT_ADAPTED]) if groups and not adapted else first,
            *others,
        ]


def _similar_pairs(segments: Sequence[Segment], pipeline: Pipeline, served: Served, seconds: float) -> list[Example]:
    """The best first. The memory's own search finds them, by rare words in common and by edit distance."""
    queries = [
        Query(Markup((text[start:end],)), segment.choice)
        for segment in segments
        for text in [segment.source.plain]
        for start, end in sentence_spans(text, pipeline.source)
    ]
    queries = random.Random(0).sample(queries, min(len(queries), _FEWEST_PAIRS + int(seconds * _SENTENCES_A_SECOND)))
    found = replace(pipeline.recall, mode="full").fuzzy(queries)
    # Each sentence's best match comes before any sentence's second.
    ranked = sorted(
        ((rank, match) for matches in found for rank, match in enumerate(matches)), key=lambda each: each[0]
    )
    pairs = list(dict.fromkeys(match.pair for _, match in ranked))[: 2 * _FEWEST_PAIRS + int(seconds * _PAIRS_A_SECOND)]
    tag = served.variant.tag if served.variant else GENERAL
    return [Example(*texts, tag=tag) for pair in pairs for texts in training_pairs(pair, served.engine)]


def _trained(served: Served, pairs: Sequence[Example], budget: Budget, folder: Path) -> Served | None:
    """The weakest matches are held out. An adapter that predicts them no better than before is not used."""
    if not served.leg:
        raise UsageError(f"Only a single neural model can adapt to a document, which {served.name} is not.")
    from senmon.engines.neural.training.loop import train

    accelerator()  # which says so if the extra is missing
    import_module("senmon.engines.neural.training.student")  # it takes seconds, which are no part of the budget
    start, tag = served.variant or Variant()
    held_out = min(max(int(len(pairs) * _DEV_SHARE), 1), _MOST_DEV_PAIRS)
    corpus, recipe = Corpus(pairs[:-held_out], pairs[-held_out:]), keeping_terms(_RECIPE, served.leg, start)
    (output := folder / "adapter").mkdir(parents=True)
    record = train(served.leg, corpus, recipe, budget, folder, output, start)
    if record.dev_loss is None or record.dev_loss >= record.dev_losses[0]:
        return None
    return served._replace(name=f"{served.name}, adapted to the document", variant=Variant(output, tag))
