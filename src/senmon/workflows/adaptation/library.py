"""The part of a workspace that one adaptation may read, as it was when the run began."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from senmon import progress
from senmon.engines.engine import Engine
from senmon.engines.neural.training.recipe import Example
from senmon.memory.pairs import Pair
from senmon.pipeline.training_text import training_pairs, training_sentences
from senmon.text.languages import serves
from senmon.workflows.testsets import Repeats
from senmon.workspace.rows import Kind, Row, Shelf
from senmon.workspace.store import COMMON
from senmon.workspace.trained import Provenance
from senmon.workspace.workspace import Workspace


class Library:
    """`own` are the domain, or for `common` all that are not private. `others` are the remaining public ones."""

    def __init__(self, workspace: Workspace, domain: str, source: str, target: str) -> None:
        self.store, self.domain, self.source, self.target = workspace.store, domain, source, target
        public = self.store.public_domains()
        self.own = public if domain == COMMON else [domain]
        self._pairs = self.store.directions(Kind.PAIR, source, target, {*public, domain})
        self._examples = self.store.shelves(Kind.EXAMPLE, self.own)
        self.others = sorted({shelf.domain for shelf, _ in self._pairs} - set(self.own))
        self._holdings = workspace.trained.provenance([*(shelf for shelf, _ in self._pairs), *self._examples])

    def provenance(self, domains: Sequence[str], with_sentences: bool) -> Provenance:
        shelves = {shelf.id for shelf, _ in self._pairs if shelf.domain in domains}
        shelves |= {shelf.id for shelf in self._monolingual(self.source, self.target) if with_sentences}
        return frozenset(holding for holding in self._holdings if holding.shelf in shelves)

    def size(self, domains: Sequence[str]) -> int:
        return sum(shelf.size for shelf, _ in self._pairs if shelf.domain in domains)

    def sentence_count(self, *languages: str) -> int:
        return sum(shelf.size for shelf in self._monolingual(*languages))

    def pairs(self, domain: str, most: int) -> list[Pair]:
        """Oldest first. An even sample, if there are more than `most`."""
        size, shelves = self.size([domain]), [each for each in self._pairs if each[0].domain == domain]
        rows = [(row, shelf, reverse) for shelf, reverse in shelves for row in self._rows(shelf, size, most)]
        return [row.pair(shelf, reverse) for row, shelf, reverse in sorted(rows, key=lambda each: each[0].age_key())]

    def sentences(self, language: str, most: int) -> list[str]:
        """The domain's text in one language that has no translation."""
        size = self.sentence_count(language)
        return [row.source for shelf in self._monolingual(language) for row in self._rows(shelf, size, most)]

    def training_pairs(self, domain: str, most: int, engine: Engine, repeats: Repeats) -> list[Example]:
        """Where a source was corrected, only its latest translation is taught."""
        latest: dict[tuple[str, str], Pair] = {}
        for pair in self.pairs(domain, most):
            if not repeats(pair.source.plain, pair.target.plain):
                latest[str(pair.source), pair.context] = pair
        return [each for each in examples_of(latest.values(), engine) if not repeats(each.source, each.target)]

    def training_sentences(self, language: str, most: int, engine: Engine, repeats: Repeats) -> list[str]:
        is_source, texts = language == self.source, self.sentences(language, most)
        return [
            sentence
            for text in texts
            if not repeats(text, text)
            for sentence in training_sentences(text, language, engine if is_source else None)
            if not repeats(sentence, sentence) and (is_source or not engine.unwritable(sentence))
        ]

    def _monolingual(self, *languages: str) -> list[Shelf]:
        return [shelf for shelf in self._examples if any(serves(shelf.source_language, each) for each in languages)]

    def _rows(self, shelf: Shelf, size: int, most: int) -> Iterator[Row]:
        last = next((holding.last for holding in self._holdings if holding.shelf == shelf.id), 0)
        rows = takewhile(lambda row: row.id <= last, self.store.rows([shelf]))
        return (row for index, row in enumerate(rows) if index * most % size < most)


def examples_of(pairs: Iterable[Pair], engine: Engine) -> list[Example]:
    listed = list(pairs)
    examples: list[Example] = []
    with progress.task("Preparing pairs", len(listed)) as advance:
        for pair in listed:
            examples += [Example(*sides) for sides in training_pairs(pair, engine)]
            advance(1)
    return examples
