"""One file on its way to a translation: what must be translated, and what an earlier output already holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Protocol, runtime_checkable

from senmon.documents.document import Document, Segment
from senmon.documents.formats import parse_document, read_file
from senmon.documents.json_locale import JsonLocale
from senmon.errors import InputError, UsageError
from senmon.pipeline.results import Notice
from senmon.text.languages import serves
from senmon.text.limits import within_limits
from senmon.text.markup import Markup, Role
from senmon.workflows import pairing
from senmon.workflows.findings import Remark
from senmon.workflows.ledger import Entry, Ledger, digest
from senmon.workflows.outputs import is_stream, open_output
from senmon.workflows.pairing import Earlier, PairingError
from senmon.workflows.plan import FileJob

_ZIP = b"PK\x03\x04"


@runtime_checkable
class _Bilingual(Protocol):
    """A format that keeps each source beside its translation, and so can pair an earlier output by itself."""

    def adopt(self, earlier: Document) -> None: ...


class Draft:
    def __init__(self, job: FileJob, language: str | None, *, update: bool) -> None:
        self.job = job
        self.original = read_file(job.source)
        self.document = parse_document(self.original, str(job.source), job.source.suffix, language)
        self.remarks: list[Remark] = []
        self.notes: list[str] = []
        self._update = update
        self._source = digest(self.original)
        self._ledger: Ledger | None = None
        self._earlier: bytes | None = None
        self._stated_language: str | None = None  # of the earlier output
        self._texts: dict[int, Markup] = {}  # the translations so far, by index of segment
        self._edited: set[int] = set()
        self._is_current = False  # the earlier output needs no change
        self._needs_copy = False
        if update and job.output and job.output.is_file():
            self._ledger, self._earlier = Ledger.of(job.output), job.output.read_bytes()
            try:
                self._resume(job.output, self._earlier)
            except PairingError as error:
                raise InputError(
                    f"{job.output} was not updated, so that no edit is lost: {error}. "
                    "Undo that change and make it in the source, or move the file away to translate it afresh."
                    if self._ledger
                    else f"{job.output} was not updated: {error}. Move the file away to translate it afresh."
                ) from error
        self.pending = [] if self._is_current else self._missing()  # the segments to translate
        for segment in self.pending:
            within_limits(segment.source, f"{job.source}: {segment.place}")

    def finish(self, translations: Sequence[Markup], target: str | None) -> bytes:
        """The translated file, given a translation for each pending segment. It is written if the job has an output."""
        before = self._ledger.language if self._ledger else self._stated_language
        if before and target and not serves(before, target):
            raise InputError(f"{self.job.output} is in {before}, so it cannot be updated in {target}. Name another.")
        target = target or before
        new = iter(translations)
        if not self._is_current:
            self._texts |= {at: next(new) for at in range(len(self.document.segments)) if at not in self._texts}
        if self._earlier is not None and self._is_current:
            data = self._earlier
        elif target:
            data = self.document.render([text for _, text in sorted(self._texts.items())], target)
        elif self.document.segments or self._earlier is not None:
            raise UsageError(f"{self.job.source}: say which language to translate into, with --to.")
        else:
            data = self.original
        if self.job.output and not (self._is_current and self._ledger):
            self._write(self.job.output, data, target or "")
        return data

    def _missing(self) -> list[Segment]:
        return [segment for index, segment in enumerate(self.document.segments) if index not in self._texts]

    def _resume(self, output: Path, data: bytes) -> None:
        document, ledger = self.document, self._ledger
        same_source = ledger is not None and ledger.source == self._source
        if isinstance(document, _Bilingual):
            document.adopt(bilingual := self._reopened(data))
            self._stated_language = bilingual.languages[1]
            self._is_current = same_source and not self._missing()
        elif isinstance(document, JsonLocale):
            entries = ledger.entries if ledger else ()
            earlier = JsonLocale(data, str(output))
            document.inherit(earlier, retired={entry.key for entry in entries})
            self._keep(pairing.by_key(earlier.segments, entries), keyed=True)
            self._is_current = (same_source or not ledger) and not self._missing()
            if not ledger and self._texts:
                self.notes.append(
                    f"{output} had no ledger, so its {len(self._texts)} translations are taken to be up to date."
                )
        elif not ledger:
            raise PairingError("it has no ledger, so its text cannot be paired with the source")
        elif same_source:
            self._is_current = True
        else:
            self._resume_by_order(data, ledger)

    def _resume_by_order(self, data: bytes, ledger: Ledger) -> None:
        untouched = digest(data) == ledger.output
        if not ledger.finds_edits_in(data) and not any(entry.output for entry in ledger.entries):
            return  # it never paired, and holds nobody's work: translate it all
        earlier = self._reopened(data)
        self._keep(pairing.by_order(earlier.segments, ledger.entries), keyed=False)
        # Office programs rewrite every part when they save, so what else was edited there cannot be told.
        self._needs_copy = not untouched and data.startswith(_ZIP)
        if not untouched and _frame(earlier, data, ledger.language) != ledger.frame:
            raise PairingError("it was changed outside the translated text")

    def _keep(self, earlier: Sequence[Earlier], *, keyed: bool) -> None:
        segments = self.document.segments
        valid = pairing.still_valid(segments, earlier, keyed=keyed)
        for new, old in valid.items():
            found = earlier[old].segment
            # A locale string is written back as text, so its tags may differ from the source's.
            translation = found.source if keyed else pairing.with_own_codes(earlier[old], segments[new].source)
            if translation is not None:
                self._texts[new] = translation
            if earlier[old].edited:
                self._edited.add(new)
                if translation is None:
                    raise PairingError(f"the links or formatting at {found.place} differ from the source's")
        for old in sorted(set(range(len(earlier))).difference(valid.values())):
            if earlier[old].edited and earlier[old].source:
                found = earlier[old].segment
                message = f'Its source changed or was removed, so this edited translation went: "{found.source}"'
                self.remarks.append(Remark(str(self.job.output), found.place, Notice("outdated-edit", message)))

    def _write(self, output: Path, data: bytes, target: str) -> None:
        if self._earlier is not None and output.read_bytes() != self._earlier:
            raise InputError(f"{output} was saved while it was being updated, and is left so. Run the update again.")
        if self._needs_copy and data != self._earlier:
            message = f"Only edits to its text were carried over. The file as saved is now {_copy_aside(output)}."
            self.remarks.append(Remark(str(output), "whole file", Notice("layout-edit", message)))
        elif not self._update and _would_lose_edits(output, data):
            self.notes.append(f"{output} had been edited, and is now {_copy_aside(output)}. --update keeps edits.")
        if data != self._earlier:
            with open_output(output) as stream:
                stream.write(data)
        if not is_stream(output):
            self._ledger_for(data, target).save(output, beside=self._update)

    def _ledger_for(self, data: bytes, target: str) -> Ledger:
        reviewed = self._earlier is not None and (not self._ledger or self._ledger.finds_edits_in(self._earlier))
        ledger = Ledger(target, self._source, digest(data), reviewed)
        if isinstance(self.document, _Bilingual):
            return ledger
        segments, frame = self.document.segments, ""
        outputs = [""] * len(segments)
        # Hashes are of the text as it reads back, since that is what the next update will see.
        with suppress(InputError):
            written = self._reopened(data)
            if isinstance(written, JsonLocale):
                by_key = {segment.key: pairing.fingerprint(segment) for segment in written.segments}
                outputs = [by_key.get(segment.key, "") for segment in segments]
            elif len(written.segments) == len(segments):
                outputs = [pairing.fingerprint(segment) for segment in written.segments]
                frame = _frame(written, data, target)
        entries = (
            Entry(segment.key, pairing.fingerprint(segment), output, index in self._edited, self._order(index))
            for index, (segment, output) in enumerate(zip(segments, outputs, strict=True))
        )
        return replace(ledger, frame=frame, entries=tuple(entries))

    def _order(self, index: int) -> list[int]:
        ids = [code.id for code in self._texts[index].codes if code.role is not Role.CLOSE]
        return [] if ids == sorted(ids) else ids

    def _reopened(self, data: bytes) -> Document:
        language = self._ledger.language if self._ledger else None
        return parse_document(data, str(self.job.output), self.job.source.suffix, language)


def _frame(document: Document, data: bytes, target: str) -> str:
    """A hash of all that a text file holds besides its segments and its spacing."""
    if data.startswith(_ZIP):
        return ""
    blank = document.render([Markup(("x",))] * len(document.segments), target or "und")
    return digest(b"".join(blank.split()))


def _would_lose_edits(output: Path, data: bytes) -> bool:
    if not output.is_file() or not (ledger := Ledger.of(output)):
        return False
    return (present := output.read_bytes()) != data and ledger.finds_edits_in(present)


def _copy_aside(output: Path) -> Path:
    names = (output.with_stem(f"{output.stem}.reviewed-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with open_output(copy) as stream:
        stream.write(output.read_bytes())
    return copy
