"""A folder that holds a user's domains."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from senmon import progress
from senmon.errors import InputError, UsageError, WorkspaceError
from senmon.exchange import reading
from senmon.exchange.details import required
from senmon.exchange.entries import Entry, GlossaryRow, Languages
from senmon.glossary.terms import Term
from senmon.memory.exact import parse_pair
from senmon.memory.pairs import Pair
from senmon.text.languages import base
from senmon.workspace import database, exporting, forgetting, learning
from senmon.workspace.adaptations import Adaptations
from senmon.workspace.artefacts import Artefacts
from senmon.workspace.config import FILE_NAME, TEMPLATE, Config
from senmon.workspace.engines import Engines
from senmon.workspace.importing import Origin, Stage
from senmon.workspace.learning import Summary
from senmon.workspace.rows import Kind
from senmon.workspace.store import Domain, Store
from senmon.workspace.trained import Trained

if TYPE_CHECKING:
    from senmon.workspace.indexes import Indexes
    from senmon.workspace.routers import Routers

File = str | os.PathLike[str]


class Workspace:
    """Opening or reading a workspace creates nothing; the first write does."""

    def __init__(self, path: File = ".") -> None:
        self.path = Path(path).expanduser().resolve()
        if self.path.is_file():
            raise WorkspaceError(f"{self.path} is a file. A workspace is a folder.")
        self.store = Store(self.path / "senmon.db")
        self.artefacts = Artefacts(self.path / ".senmon", self.store)
        self.trained = Trained(self.path / "trained", self.store)
        self.engines = Engines(self.trained)
        self.adaptations = Adaptations(self.trained)

    @classmethod
    def find(cls, explicit: Path | None = None) -> Self:
        """The folder given, else SENMON_WORKSPACE, else the nearest one upward with a senmon.toml, else this one."""
        if named := explicit or os.environ.get("SENMON_WORKSPACE"):
            return cls(named)
        here = Path.cwd()
        return cls(next((folder for folder in (here, *here.parents) if (folder / FILE_NAME).is_file()), here))

    @cached_property
    def config(self) -> Config:
        return Config.read(self.path / FILE_NAME)

    @cached_property
    def routers(self) -> "Routers":
        from senmon.workspace.routers import Routers

        return Routers(self.store, self.artefacts, self.trained)

    @cached_property
    def indexes(self) -> "Indexes":
        from senmon.workspace.indexes import Indexes

        return Indexes(self.store, self.artefacts)

    def prepare(self, source: str, target: str = "", domain: str | None = None) -> None:
        """Bring the router and the index up to date for normalised tags, so that the next translation need not wait.

        The index is that of one domain, or else of all that are not private.
        """
        self.routers.current(source)
        if target:
            self.indexes.prepare(source, target, domain)

    def domains(self) -> list[Domain]:
        return self.store.domains()

    def learn(
        self,
        domain: str,
        files: File | Iterable[File] = (),
        *,
        glossary: File | Iterable[File] | None = None,
        aligned: tuple[File, File] | None = None,
        source: str | None = None,
        target: str | None = None,
        private: bool = False,
    ) -> Summary:
        """Add memories, example sentences and glossaries to a domain: all of them, or on any error none.

        `aligned` is a source and a target file that translate each other line by line. A domain that was once made
        `private` stays so.
        """
        domain, languages = learning.checked_name(domain, private), reading.languages_of(source, target)
        paths = _paths(files)
        couples = learning.find_aligned(paths, languages) + ([(Path(aligned[0]), Path(aligned[1]))] if aligned else [])
        reads: list[tuple[Path, learning.Read]] = [
            *((path, partial(reading.read_entries, path)) for path in paths if not any(path in two for two in couples)),
            *((couple[0], partial(reading.read_aligned, couple)) for couple in couples),
            *((path, partial(reading.read_entries, path, glossary=True)) for path in _paths(glossary or ())),
        ]
        if not reads and not (private and any(domain == each.name for each in self.domains())):
            raise UsageError(f"There is nothing to learn. Name a file, as in: senmon learn {domain} memory.tmx")
        usual = self._usual_languages(domain, languages)
        batches = ((self._origin(path), str(path), learning.settled(read, languages, usual)) for path, read in reads)
        return self._import(domain, batches, private)

    def add(
        self,
        domain: str,
        pairs: Mapping[str, str] | Iterable[tuple[str, str] | Pair] = (),
        *,
        terms: Mapping[str, str] | Iterable[Term] = (),
        source: str | None = None,
        target: str | None = None,
        private: bool = False,
        origin: str = "corrections",
    ) -> Summary:
        """Add pairs and terms directly. Each one is a correction: it outranks what the domain had for its source."""
        domain, languages = learning.checked_name(domain, private), reading.languages_of(source, target)
        given = list(pairs.items() if isinstance(pairs, Mapping) else pairs)
        given_terms = [Term(*each) for each in terms.items()] if isinstance(terms, Mapping) else list(terms)

        def read(languages: Languages) -> Iterator[Entry]:
            for pair in given:
                if not isinstance(pair, Pair):
                    pair = Pair(*parse_pair(*pair), *required(languages, "A pair of strings"))
                if not str(pair.source).strip() or not str(pair.target).strip():
                    raise InputError(f"The pair {str(pair.source)!r}, {str(pair.target)!r} needs text on both sides.")
                first, second = reading.languages_of(pair.source_language, pair.target_language).both
                yield replace(pair, source_language=first, target_language=second, origin="")
            for term in given_terms:
                if not term.target.strip():
                    raise InputError(f"The term {term.source!r} needs a target.")
                yield GlossaryRow(replace(term, origin=""), *required(languages, "A term"))

        entries = learning.settled(read, languages, self._usual_languages(domain, languages))
        return self._import(domain, [(Origin(origin, f"<{origin}>", is_file=False), "The call", entries)], private)

    def export(
        self, domain: str, path: File, *, glossary: bool = False, source: str | None = None, target: str | None = None
    ) -> exporting.Exported:
        """Write a domain's pairs, or with `glossary` its terms, in the format of the file's suffix."""
        return exporting.export(self.store, domain, Path(path), reading.languages_of(source, target), glossary)

    def forget(self, domain: str, origin: File | None = None, *, erased: list[str] | None = None) -> int:
        """Erase a domain, or what only one file gave it, and everything derived. Returns the number of entries.

        The adaptations and engines that were trained on those entries go too, and are described in `erased`.
        """
        self.store.domain(domain)
        file = None if origin is None else (_printable(Path(origin)), self._origin(Path(origin)).path)
        with database.explained(self.store.path), progress.task(f"Erasing {domain}"):
            removed, models = forgetting.forget(self.store.path, self.artefacts, self.trained, domain, file)
        if erased is not None:
            erased += dict.fromkeys(map(forgetting.described, models))
        self._prepare_shared()
        return removed

    def _import(self, domain: str, batches: Iterable[tuple[Origin, str, Iterable[Entry]]], private: bool) -> Summary:
        summary = Summary(domain)
        with database.explained(self.store.path), closing(Stage()) as stage:
            for origin, name, entries in batches:
                if not stage.add(origin, summary.keep_account(entries, name)) and not summary.skip_reasons:
                    raise InputError(f"{name} holds nothing to learn. Check the file, --from and --to.")
            summary.languages = stage.language_pairs()
            if summary.skip_reasons and not summary.languages and not private:
                return summary
            summary.created = self._create()
            with progress.task("Storing"):
                stage.merge_into(self.store.path, summary, private)
        summary.note_conflicts(self.store)
        if private:
            summary.withdrawn = list(dict.fromkeys(each.label for each in self.adaptations.withdraw()))
        for source, target in summary.languages:
            self.prepare(source, target, domain)
        if private:
            self._prepare_shared()
        return summary

    def _prepare_shared(self) -> None:
        """Forgetting or hiding a domain outdates what was built for all the others too."""
        for shelf in self.store.shelves(domains=self.store.public_domains()):
            self.prepare(shelf.source_language, shelf.target_language, shelf.domain)

    def _create(self) -> Path | None:
        """Make the folder a workspace, and return it unless it was one."""
        if self.store.path.exists():
            return None
        self.path.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), (self.path / FILE_NAME).open("x", encoding="utf-8") as file:
            file.write(TEMPLATE)
        return self.path

    def _usual_languages(self, domain: str, given: Languages) -> list[tuple[str, str]]:
        """Those of the domain's pairs and terms, else the workspace's, else the settings', else of the examples."""
        pairs = self.store.language_pairs([domain]) or self.store.language_pairs() or list(self.config.models)
        target = given.target or ""
        examples = [shelf.source_language for shelf in self.store.shelves(Kind.EXAMPLE)]
        return pairs or [(source, target) for source in examples if base(source) != base(target)]

    def _origin(self, file: Path) -> Origin:
        path = file.resolve()
        path = path.relative_to(self.path) if path.is_relative_to(self.path) else path
        return Origin(_printable(Path(file.name)), _printable(path))


def _printable(path: Path) -> str:
    """A file's name need not be valid Unicode, but text in the store must."""
    return os.fsencode(path.as_posix()).decode(errors="replace")


def _paths(files: File | Iterable[File]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))
