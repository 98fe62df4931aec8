"""One run of `senmon translate`: where its results, warnings and report go."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from senmon import progress
from senmon.cli import console
from senmon.cli.conflicts import CODE, tell_conflicts
from senmon.documents.formats import is_binary
from senmon.engines.pivot import THROUGH
from senmon.errors import InputError, UsageError
from senmon.pipeline.results import Notice, Translation
from senmon.pipeline.roster import SKIPPED
from senmon.pipeline.translator import Translator
from senmon.workflows.findings import Remark, Row
from senmon.workflows.outputs import check_outputs, open_output
from senmon.workflows.plan import plan_files
from senmon.workflows.translate_files import TranslatorFactory, translate_files
from senmon.workflows.translate_lines import translate_lines, translate_records

if TYPE_CHECKING:
    from senmon.workflows.report import Report

_STANDARD_INPUT = 0
RECORDS = ".jsonl", ".jsonl.gz"


@dataclass(slots=True)
class Run:
    translator_for: TranslatorFactory
    source: str | None
    target: str | None
    output: str | None  # as typed, since a final slash names a folder
    report_path: Path | None
    glossary: Path | None
    as_json: bool
    update: bool
    warnings: int = 0
    failures: int = 0
    _report: "Report | None" = None
    _translators: list[Translator] = field(default_factory=list)
    _pivots: set[str] = field(default_factory=set)
    _skipped: set[Notice] = field(default_factory=set)

    @property
    def _names_folder(self) -> bool:
        return (self.output or "").endswith(("/", os.sep))

    def translate(self, files: Sequence[Path], text: str | None) -> None:
        records = [path for path in files if path.name.lower().endswith(RECORDS)]
        if self.update and (records or not files or not self.output):
            raise UsageError("--update refreshes an earlier output. Give documents or a folder, and -o PATH.")
        if records and len(records) < len(files):
            raise UsageError(f"{records[0]} holds records, not a document. Translate it in a run of its own.")
        if files and not records:
            self._write_documents(files)
            return
        if self._names_folder:
            raise UsageError(f"{self.output} is a folder. Name a file to write.")
        translator = self._translator(source=self.source, target=self.target)
        if records:
            self._write_lines(chain.from_iterable(translate_records(path, translator) for path in records), records)
        elif text is None:
            self._write_lines(_counted(translate_lines(_STANDARD_INPUT, "stdin", translator)), [_STANDARD_INPUT])
        elif re.search("[\ud800-\udfff]", text):
            raise InputError("--text is not valid in this terminal's encoding. Set the terminal to UTF-8.")
        else:
            self._write_lines((Row("--text", "", translator.translate(each)) for each in [text]), [], one_line=False)

    def _write_lines(self, rows: Iterable[Row], inputs: Sequence[Path | int], *, one_line: bool = True) -> None:
        output = Path(self.output) if self.output else None
        as_json = self.as_json or (output is not None and output.suffix.lower() == ".jsonl")
        with (
            self._guarded([output], inputs),
            open_output(output) if output else nullcontext(sys.stdout.buffer) as stream,
        ):
            for row in rows:
                result = row.translation
                line = json.dumps(result.to_json(), ensure_ascii=False) if as_json else _plain(result, one_line)
                stream.write(f"{line}\n".encode())
                stream.flush()
                self._note(row)

    def _write_documents(self, files: Sequence[Path]) -> None:
        if not self.output and not self.as_json:
            for path in files:
                if path.is_dir() or is_binary(path):
                    raise UsageError(f"{path} cannot be printed. Say where its translation goes, with -o PATH.")
        output = Path(self.output) if self.output else None
        plan = plan_files(files, output, into_folder=self._names_folder)
        segments = 0
        with self._guarded([job.output for job in plan.jobs], plan.inputs):
            for path in plan.unsupported:
                console.tell(f"note: {path} was left out: it is not a file in a format that can be translated.")
            outcomes = translate_files(plan.jobs, self._translator, self.source, self.target, update=self.update)
            for outcome in outcomes:
                if outcome.error:
                    self.failures += 1
                    self._add_to_report(Remark(str(outcome.job.source), "whole file", Notice("failed", outcome.error)))
                    console.tell(f"error: {outcome.error}")
                    continue
                if not output and not self.as_json:
                    sys.stdout.buffer.write(outcome.data)
                    sys.stdout.buffer.flush()
                for note in outcome.notes:
                    console.tell(f"note: {note}")
                for finding in outcome.findings:
                    segments += isinstance(finding, Row)
                    if self.as_json and isinstance(finding, Row):
                        console.print_json(finding.to_json())
                    self._note(finding)
        if output and (done := len(plan.jobs) - self.failures):
            tally = {"files": done, "failed": self.failures} if len(plan.jobs) > 1 else {}
            tally |= {"segments translated": segments, "warnings": self.warnings}
            console.tell(f"{output}: {', '.join(f'{name} {count}' for name, count in tally.items())}.")

    @contextmanager
    def _guarded(self, outputs: Iterable[Path | None], inputs: Iterable[Path | int]) -> Iterator[None]:
        """Check that nothing will replace an input, and keep the report for the length of the block."""
        check_outputs(filter(None, [*outputs, self.report_path]), [*inputs, *filter(None, [self.glossary])])
        with ExitStack() as stack:
            if self.report_path:
                from senmon.workflows.report import open_report

                self._report = stack.enter_context(open_report(self.report_path))
            yield
            if skipped := [skip for translator in self._translators for skip in translator.skipped_terms]:
                others = f" So were {len(skipped) - 1} more." if len(skipped) > 1 else ""
                notice = Notice("skipped", f"The entry was left out: {skipped[0].reason.rstrip('.')}.{others}")
                self._note(Remark(str(self.glossary), skipped[0].place, notice))
            conflicts = [conflict for translator in self._translators for conflict in translator.term_conflicts]
            tell_conflicts(conflicts, "`senmon learn --json`")
            for conflict in filter(lambda conflict: conflict.is_contradiction, conflicts):
                self.warnings += 1
                self._add_to_report(Remark(conflict.file, conflict.place, Notice(CODE, conflict.message)))

    def _translator(self, *, source: str | None, target: str | None) -> Translator:
        self._translators.append(self.translator_for(source=source, target=target))
        return self._translators[-1]

    def _note(self, finding: Row | Remark) -> None:
        self._add_to_report(finding)
        engine = finding.translation.engine if isinstance(finding, Row) else ""
        if THROUGH in engine and engine not in self._pivots:
            self._pivots.add(engine)
            console.tell(f"note: no one model has this language pair, so two translate in turn: {engine}.")
        place = ", ".join(filter(None, (finding.file, finding.place)))
        for notice in finding.translation.warnings if isinstance(finding, Row) else [finding.notice]:
            if notice in self._skipped:
                continue
            if notice.code == SKIPPED:  # every segment of the domain has it
                self._skipped.add(notice)
            self.warnings += 1
            console.tell(f"warning: {place}: [{notice.code}] {notice.message}")

    def _add_to_report(self, finding: Row | Remark) -> None:
        if self._report:
            self._report.add(finding)


def _plain(result: Translation, one_line: bool) -> str:
    """The translation, and any alternatives after tabs. A stored one may hold line breaks that the source lacks."""
    text = "\t".join([result.text, *result.alternatives])
    return re.sub(r"\r?\n", " ", text) if one_line else text


def _counted(rows: Iterable[Row]) -> Iterator[Row]:
    if sys.stdout.isatty() or os.isatty(_STANDARD_INPUT):  # the lines themselves show the progress
        yield from rows
        return
    with progress.task("Translating lines") as advance:
        for row in rows:
            yield row
            advance(1)
