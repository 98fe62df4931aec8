"""What a router learns from: an even sample of each domain's text in one language."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from senmon.routing.router import Lesson, Turn
from senmon.text.languages import base
from senmon.text.markup import Markup
from senmon.workspace.rows import Kind, Shelf
from senmon.workspace.store import COMMON, Store

_SAMPLE = 100_000  # sentences in all, shared evenly among the domains
_FEWEST, _MOST = 2000, 30_000  # but at least, and at most, this many from each


def routable(store: Store, language: str | None = None) -> list[Shelf]:
    """The shelves with a side in a base language. Private domains and `common` play no part in routing."""
    shelves = store.shelves(domains=set(store.public_domains()) - {COMMON})
    return [each for each in shelves if language in (None, base(each.source_language), base(each.target_language))]


def sizes_of(shelves: Sequence[Shelf]) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    for shelf in shelves:
        sizes[shelf.domain] += shelf.size
    return dict(sizes)


def read_lessons(
    store: Store, shelves: Sequence[Shelf], language: str, last: Mapping[int, int] | None = None
) -> tuple[dict[str, Lesson], int]:
    """Each domain's lesson, and the highest id in them. `last` has the highest id to read from each shelf."""
    sizes = sizes_of(shelves)
    sample = min(_MOST, max(_FEWEST, _SAMPLE // len(sizes)))
    sentences: dict[str, dict[str, None]] = defaultdict(dict)  # one with several translations is still one
    terms: dict[str, list[str]] = defaultdict(list)
    records: dict[str, list[Turn]] = defaultdict(list)
    newest = 0
    for shelf in shelves:
        domain, reverse = shelf.domain, base(shelf.source_language) != language
        # A few records beside a large memory are all read.
        step = 1 if shelf.kind == Kind.TERM else min(-(-sizes[domain] // sample), shelf.size // _FEWEST + 1)
        for row in islice(store.rows([shelf]), 0, None, step):
            if last is not None and row.id > last.get(shelf.id, 0):
                break
            text, newest = row.texts(shelf, reverse)[0], max(newest, row.id)
            if shelf.kind == Kind.TERM:
                terms[domain].append(text)
                continue
            sentences[domain][text] = None
            if shelf.kind == Kind.EXAMPLE and row.details:
                example = row.example(shelf)
                turns = [Markup.parse(turn).plain for turn in example.context]
                records[domain].append(Turn(text, turns, dict(example.signals)))
    return {domain: Lesson(list(sentences[domain]), terms[domain], records[domain]) for domain in sizes}, newest
