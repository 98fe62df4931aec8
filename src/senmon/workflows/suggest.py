"""Proposing glossary entries from a domain's memory, for a person to review."""

import os
from dataclasses import dataclass
from pathlib import Path

from senmon.errors import UsageError, WorkspaceError
from senmon.exchange import table_export
from senmon.exchange.entries import Languages
from senmon.exchange.reading import languages_of
from senmon.glossary.matching import Glossary
from senmon.glossary.mining.suggestion import Suggestion, suggest
from senmon.glossary.terms import Status
from senmon.workflows.outputs import open_output
from senmon.workflows.testsets import only_direction
from senmon.workspace.store import COMMON, Domain
from senmon.workspace.workspace import Workspace

_REVIEW_COLUMNS = "status", "count", "consistency", "example", "example translation"


@dataclass(frozen=True, slots=True)
class Suggestions:
    source: str
    target: str
    pairs: int  # in the memory
    entries: list[Suggestion]  # the best first

    def write(self, path: str | os.PathLike[str]) -> None:
        """As a table that `learn --glossary` reads, edited or not."""
        suffix = checked_suffix(Path(path))
        rows = [[*table_export.text_headings(Languages(self.source, self.target)), *_REVIEW_COLUMNS]]
        for each in self.entries:
            # A lone straight quotation mark would make a spreadsheet join the rows that follow.
            examples = (text.replace('"', "”") for text in (each.example, each.example_translation))
            cells = each.source, each.target, Status.REQUIRED, str(each.count), f"{each.consistency:.0%}", *examples
            rows.append([table_export.cell_for(text, suffix) for text in cells])
        with open_output(Path(path)) as stream:
            table_export.write_rows(rows, stream, suffix)


def suggest_terms(
    workspace: Workspace,
    domain: str,
    *,
    source: str | None = None,
    target: str | None = None,
    limit: int = 200,
    min_count: int = 3,
) -> Suggestions:
    """Terms of the domain's memory that neither its glossary nor that of `common` has. Nothing stored changes."""
    if limit < 1 or min_count < 1:
        raise UsageError(f"limit is {limit} and min_count is {min_count}. Both must be at least 1.")
    store = workspace.store
    source, target = _direction(store.domain(domain), languages_of(source, target))
    pairs = [(pair.source.plain, pair.target.plain) for *_, pair in store.pairs_after(0, source, target, [domain])]
    known = [Glossary(store.terms(name, source, target), source, target) for name in (domain, COMMON)]
    entries = suggest(pairs, source, target, known, limit=limit, min_count=min_count)
    return Suggestions(source, target, len(pairs), entries)


def checked_suffix(path: Path) -> str:
    if path.suffix.lower() not in table_export.SUFFIXES:
        raise UsageError(f"{path}: suggestions are a table. End its name in {', '.join(table_export.SUFFIXES)}.")
    return path.suffix.lower()


def _direction(domain: Domain, wanted: Languages) -> tuple[str, str]:
    for stored in list(domain.pairs), [(target, source) for source, target in domain.pairs]:
        if fitting := [pair for pair in stored if wanted.accept(*pair)]:
            source, target = wanted.both or only_direction(fitting, f"The domain {domain.name}")
            return source, target
    languages = " in those languages" if domain.pairs else ""
    raise WorkspaceError(
        f"The domain {domain.name} has no pairs{languages} to find terms in. Learn a memory: "
        f"senmon learn {domain.name} memory.tmx"
    )
