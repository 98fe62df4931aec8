"""The review report: a page for people, or the same content as JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from senmon.errors import UsageError
from senmon.memory.words import differences
from senmon.workflows.findings import Remark, Row
from senmon.workflows.outputs import open_output


@dataclass(slots=True)
class _Summary:
    segments: int = 0
    with_warnings: int = 0
    from_memory: int = 0
    terms: int = 0
    terms_met: int = 0
    held: Counter[str] = field(default_factory=Counter)  # recurring terms, as "source → target"
    domains: Counter[str] = field(default_factory=Counter)
    warnings: Counter[str] = field(default_factory=Counter)


class Report:
    """Segments wait in a temporary file, since the summary comes first and a job may be of any length."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._summary = _Summary()
        self._remarks: list[dict[str, str]] = []

    def add(self, finding: Row | Remark) -> None:
        summary = self._summary
        if isinstance(finding, Remark):
            summary.warnings[finding.notice.code] += 1
            self._remarks.append({"file": finding.file, "place": finding.place} | asdict(finding.notice))
            return
        result = finding.translation
        if not result.source.strip():
            return
        summary.segments += 1
        summary.with_warnings += bool(result.warnings)
        summary.from_memory += result.engine == "memory"
        summary.terms += len(result.terms)
        summary.terms_met += sum(term.met for term in result.terms)
        summary.held.update(f"{term.source} → {term.target}" for term in result.held or () if term.met)
        summary.domains.update([result.domain] if result.domain else [])
        summary.warnings.update(warning.code for warning in result.warnings)
        print(json.dumps(finding.to_json(), ensure_ascii=False), file=self._spool)

    def as_json(self) -> Iterator[str]:
        yield f'{{"summary": {json.dumps(self._totals(), ensure_ascii=False)},\n'
        yield f'"remarks": {json.dumps(self._remarks, ensure_ascii=False)},\n"segments": [\n'
        yield from (f"{',' if index else ''}{line}" for index, line in enumerate(self._lines()))
        yield "]}\n"

    def as_html(self) -> Iterator[str]:
        from jinja2 import Environment, StrictUndefined

        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string((files("senmon.workflows") / "report.html").read_text(encoding="utf-8"))
        segments = map(json.loads, self._lines())
        return template.generate(summary=self._totals(), remarks=self._remarks, segments=segments, compare=_compare)

    def _totals(self) -> dict[str, Any]:
        totals = {name: getattr(self._summary, name) for name in self._summary.__slots__}
        return {name: total for name, total in totals.items() if total or name != "held"}

    def _lines(self) -> Iterator[str]:
        self._spool.seek(0)
        return iter(self._spool)


@contextmanager
def open_report(path: Path) -> Iterator[Report]:
    """A report that is written, in the format that its suffix names, when the block succeeds."""
    writers = {".html": Report.as_html, ".htm": Report.as_html, ".json": Report.as_json}
    if path.suffix.lower() not in writers:
        raise UsageError(f"{path}: a report's name must end in .html or .json.")
    with open_output(path) as stream, TemporaryFile("w+", encoding="utf-8", errors="replace", newline="\n") as spool:
        report = Report(spool)
        yield report
        stream.writelines(piece.encode(errors="replace") for piece in writers[path.suffix.lower()](report))


def _compare(stored: str, source: str) -> Iterator[tuple[str, str, str]]:
    """A match's source in runs: words that it shares, words that only it has, and the input's words in their place."""
    position = 0
    for difference in differences(stored, source):
        start, end = difference.old_span
        yield stored[position:start], stored[start:end], source[slice(*difference.new_span)]
        position = end
    yield stored[position:], "", ""
