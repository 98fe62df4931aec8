"""From a user's files to staged entries: settling their languages, and keeping account of what was skipped."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from senmon.documents.document import Skip
from senmon.errors import InputError, LanguageError, UsageError
from senmon.exchange import reading
from senmon.exchange.details import texts_of
from senmon.exchange.entries import Entry, GlossaryRow, Languages
from senmon.exchange.plausibility import look_misaligned
from senmon.glossary.conflicts import Conflict, Listing, find_conflicts
from senmon.glossary.terms import Status, Term
from senmon.memory.pairs import Example, Pair
from senmon.text.languages import base
from senmon.workspace.rows import Kind, Row, Storable, standing_terms
from senmon.workspace.store import COMMON, Store

MAX_SEGMENT_CHARACTERS = 100_000
_LISTED_SKIPS = 10_000
MEASURED_PAIRS = 100_000  # to see whether a file is misaligned
_DOMAIN_NAME = re.compile(r"\w(?:[\w .+&()-]{0,98}[\w+)])?")
_NAME_PARTS = re.compile(r"([._-])")

Read = Callable[[Languages], Iterator[Entry]]


@dataclass(slots=True)
class Summary:
    """What one `learn` did. The counters are by kind: pair, term and example."""

    domain: str
    added: Counter[str] = field(default_factory=Counter)
    already_there: Counter[str] = field(default_factory=Counter)
    restored: int = 0  # of those already there, how many apply again after a later translation had replaced them
    superseded: int = 0  # and how many stay replaced
    skipped: list[Skip] = field(default_factory=list)  # the first ten thousand
    skip_reasons: Counter[str] = field(default_factory=Counter)  # all of them
    languages: list[tuple[str, str]] = field(default_factory=list)  # examples have an empty target
    misaligned: list[str] = field(default_factory=list)  # files whose targets seem not to belong to their sources
    withdrawn: list[str] = field(default_factory=list)  # adaptations that had pooled a domain which is now private
    created: Path | None = None  # the workspace, if this was its first write
    conflicts: list[Conflict] = field(default_factory=list)  # among its terms, and with those that the domain had
    _listings: dict[tuple[str, str], list[Listing]] = field(default_factory=dict, repr=False)

    def keep_account(self, entries: Iterable[Entry], name: str) -> Iterator[Storable]:
        """The entries to store. Skips are noted, and anything that the store must not hold is refused."""
        lengths: list[tuple[int, int]] = []
        for number, entry in enumerate(entries, 1):
            if isinstance(entry, Skip):
                self.skip_reasons[entry.reason] += 1
                if len(self.skipped) < _LISTED_SKIPS:
                    self.skipped.append(Skip(f"{name}, {entry.place}", entry.reason))
                continue
            source, target = (entry.text, "") if isinstance(entry, Example) else texts_of(entry)
            longest = max(source, target, key=len)
            if len(longest) > MAX_SEGMENT_CHARACTERS:
                raise InputError(
                    f"{name}: entry {number} ({longest[:30]!r}…) has more than {MAX_SEGMENT_CHARACTERS:,} characters. "
                    "Split it into sentences."
                )
            if len(lengths) < MEASURED_PAIRS and isinstance(entry, Pair):
                lengths.append((len(source), len(target)))
            if isinstance(entry, GlossaryRow):
                listing = Listing(entry.term, name, entry.place or f"entry {number}", entry.is_concept)
                self._listings.setdefault((entry.source_language, entry.target_language), []).append(listing)
            yield entry
        if look_misaligned(lengths):
            self.misaligned.append(name)

    def note_conflicts(self, store: Store) -> None:
        """Once the terms are stored, which tells which of them apply."""
        for shelf in store.shelves(Kind.TERM, [self.domain]):
            if listings := self._listings.pop((shelf.source_language, shelf.target_language), None):
                self.conflicts += find_conflicts(_with_earlier(listings, list(store.rows([shelf]))))

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__ if not name.startswith("_")}
        fields["conflicts"] = [asdict(each) | {"contradiction": each.is_contradiction} for each in self.conflicts]
        return fields | {"skipped": list(map(asdict, self.skipped)), "created": self.created and str(self.created)}


def checked_name(domain: str, private: bool) -> str:
    domain = unicodedata.normalize("NFC", domain)
    if domain.casefold() in ("auto", "none"):
        raise UsageError(f"{domain!r} has its own meaning for --domain. Choose another name.")
    if domain.casefold() == COMMON and (domain != COMMON or private):
        raise UsageError(f"The domain {COMMON} is spelt in lower case, and cannot be private: its terms always apply.")
    if reading.suffix_of(Path(domain)) in reading.MEMORIES:
        raise UsageError(f"{domain!r} looks like a file. The domain comes first: senmon learn DOMAIN {domain}")
    # Combining marks, which Hindi and Thai need, are not word characters to `re`.
    if not _DOMAIN_NAME.fullmatch("".join(each for each in domain if not unicodedata.category(each).startswith("M"))):
        raise UsageError(f"{domain!r} cannot name a domain. Use up to 100 letters, digits, spaces, dots and hyphens.")
    return domain


def settled(read: Read, given: Languages, usual: Sequence[tuple[str, str]]) -> Iterator[Entry]:
    """Read in the given languages. If the file needs more, use the one pair of the workspace that fits them."""
    try:
        return _started(read(given))
    except (LanguageError, UsageError) as unsettled:
        fitting = [pair for pair in usual if given.accept(*pair)]
        fitting = fitting or [(target, source) for source, target in usual if given.accept(target, source)]
        sources, targets = ({pair[side] for pair in fitting} for side in (0, 1))
        source, target = (tags.pop() if len(tags) == 1 else None for tags in (sources, targets))
        completed = Languages(given.source or source, given.target or target or None)
        if completed == given:
            raise
        try:
            return _started(read(completed))
        except (LanguageError, UsageError):
            raise unsettled from None


def find_aligned(files: Sequence[Path], languages: Languages) -> list[tuple[Path, Path]]:
    """Text files whose names differ only in the two language codes, such as manual.en.txt and manual.de.txt."""
    if not languages.source or not languages.target:
        return []
    texts = [path for path in files if reading.suffix_of(path) not in reading.MEMORIES.keys() - {".txt"}]
    codes = base(languages.source), base(languages.target)

    def translates(first: Path, second: Path) -> bool:
        parts = [_NAME_PARTS.split(path.name.lower()) for path in (first, second)]
        same_shape = first.parent == second.parent and len(parts[0]) == len(parts[1])
        return same_shape and [each for each in zip(*parts, strict=True) if each[0] != each[1]] == [codes]

    return [(first, second) for first in texts for second in texts if translates(first, second)]


def _with_earlier(listings: list[Listing], rows: list[Row]) -> list[Listing]:
    """What was just learnt, after the terms of other files that it may contradict. Those that apply come last."""

    def gist(term: Term) -> tuple[str, str, Status]:
        return term.source, term.target, term.status

    standing = {gist(row.term()) for row in standing_terms(rows)}
    files, own = {Path(name).name for name in {each.file for each in listings}}, {gist(each.term) for each in listings}
    earlier = [Listing(row.term(), row.origin, "") for row in rows if row.origin not in files]
    earlier = [each for each in earlier if gist(each.term) not in own]
    return sorted([*earlier, *listings], key=lambda each: gist(each.term) in standing)


def _started(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Readers are lazy, and miss a language only when they come to their first entries."""
    return chain(list(islice(entries, 100)), entries)
