"""Settling what a run will train and on which data, and failing early if it cannot."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from senmon.engines.engine import Engine, Hypothesis, SearchOptions, Sentence
from senmon.engines.neural import hub
from senmon.engines.neural.layout import checkpoint_files
from senmon.errors import LanguageError, SenmonError, TrainingError
from senmon.pipeline.choosing import lasting_name
from senmon.pipeline.domains import Choice
from senmon.pipeline.roster import Post, Roster
from senmon.text.languages import normalise, serves
from senmon.workflows.adaptation import methods
from senmon.workflows.adaptation.holding_out import FEWEST_PAIRS
from senmon.workflows.adaptation.library import Library
from senmon.workflows.adaptation.plan import Translate
from senmon.workflows.adaptation.scheme import Scheme
from senmon.workflows.testsets import completed
from senmon.workspace.store import COMMON
from senmon.workspace.trained import Provenance
from senmon.workspace.workspace import Workspace

# The disk space that a run needs, in sizes of its model: weights, two moments and the best weights, saved twice over.
_ROOM_FOR_WHOLE_MODEL, _ROOM_FOR_ADAPTER = 10, 0.5


@dataclass(frozen=True, slots=True)
class Setup:
    workspace: Workspace
    library: Library
    names: tuple[str, ...]  # of the methods
    scheme: Scheme
    present: Post  # what translates the domain now
    start: Post  # what training begins with: the same base, with the adaptation of `common` if it has one
    reverse: Roster | None  # for back-translation

    @classmethod
    def of(
        cls, workspace: Workspace, domain: str, source: str | None, target: str | None, method: str | None, model: str
    ) -> Self:
        names = methods.parse(method)
        if domain != COMMON:
            workspace.store.domain(domain)
        source, target = _languages(workspace, domain, source, target, model)
        library = Library(workspace, domain, source, target)
        if not method and library.size(library.own) < FEWEST_PAIRS:
            names = _methods_without_pairs(library) or names
        scheme = methods.scheme_of(names)
        _check_data(library, scheme)
        *before, present = Roster(workspace, source, target, model or None).posts([domain, COMMON], [domain])
        if before:
            raise LanguageError(
                f"No one model translates {source} to {target}, and two in turn cannot be trained as one. Name a model "
                f"with --model or --engine, or learn pairs from {present.base.source} and adapt with --from "
                f"{present.base.source}, which then serves as the second of the two."
            )
        pooled = workspace.adaptations.of(COMMON, source, target) if domain != COMMON else []
        (start,) = Roster(workspace, source, target, present.name, adapted=pooled).posts([COMMON], [domain])
        reverse = _reverse(workspace, domain, source, target) if scheme.backward else None
        return cls(workspace, library, names, scheme, present, start, reverse)

    @property
    def reads_sentences(self) -> bool:
        """Whether text that has no translation plays a part."""
        scheme = self.scheme
        return scheme.forward or scheme.backward or bool(scheme.selection) or scheme.weigh_sentences

    @property
    def others(self) -> list[str]:
        """The other domains that are trained on. If one is named that is none of them, the method lists them all."""
        others, only = self.library.others, self.scheme.only
        return [] if not self.scheme.outside else list(only) if only and set(only) <= set(others) else others

    @property
    def provenance(self) -> Provenance:
        library, domain = self.library, self.library.domain
        found = library.provenance([*library.own, *self.others], self.reads_sentences) | self.start.provenance
        if self.start.adaptation:
            found |= self.start.adaptation.provenance
        return (
            found.union(*(post.provenance for post in self.reverse.posts([domain], [domain])))
            if self.reverse
            else found
        )

    @property
    def base(self) -> str:
        return lasting_name(self.workspace, self.present.name)

    @property
    def usual_base(self) -> str:
        """The one that translates the domain if none is named. Where there is none, this one will."""
        domain, roster = self.library.domain, Roster(self.workspace, self.library.source, self.library.target)
        try:
            posts = roster.posts([domain, COMMON], [domain])
        except SenmonError:
            return self.base
        return lasting_name(self.workspace, posts[-1].name)

    def backward(self, options: SearchOptions) -> Translate:
        assert self.reverse
        domain = self.library.domain
        return translating(self.reverse.serving(Choice(domain, None, (domain,))).engine, options)

    def check_room(self) -> None:
        size = sum(path.stat().st_size for path in checkpoint_files(hub.locate(self.start.leg.model)))
        needed = size * (_ROOM_FOR_WHOLE_MODEL if self.scheme.trains_whole_model else _ROOM_FOR_ADAPTER)
        library = self.library
        run = self.workspace.adaptations.run_folder(library.domain, library.source, library.target)
        held = sum(path.stat().st_size for path in run.rglob("*"))  # by a run that was killed
        if (free := shutil.disk_usage(self.workspace.path).free) + held < needed:
            raise TrainingError(
                f"The disk of {self.workspace.path} has {free / 1e6:,.0f} MB free, and training needs "
                f"{needed / 1e6:,.0f} MB. Make room, and run the command again."
            )


def translating(engine: Engine, options: SearchOptions) -> Translate:
    def translate(texts: Sequence[str]) -> list[Hypothesis | None]:
        return [next(iter(found), None) for found in engine.translate([Sentence(text) for text in texts], options)]

    return translate


def _languages(
    workspace: Workspace, domain: str, source: str | None, target: str | None, model: str
) -> tuple[str, str]:
    """Those given, else an engine's, else of the domain's pairs, else of the workspace's."""
    source, target = source and normalise(source), target and normalise(target)
    if engine := workspace.engines.find(model):
        source, target = source or engine.source, target or engine.target
    if not (source and target):
        store = workspace.store
        learnt = store.language_pairs(store.public_domains() if domain == COMMON else [domain])
        learnt = learnt or store.language_pairs() or list(workspace.config.models)
        if found := completed(source, target, learnt, f"The domain {domain}"):
            return found
        raise TrainingError(
            f"{domain} has no pairs to train on. Learn some, or give the languages with --from and --to."
        )
    if serves(source, target):
        raise LanguageError(f"The source and the target are both {source}. Check --from and --to.")
    return source, target


def _methods_without_pairs(library: Library) -> tuple[str, ...]:
    if library.sentence_count(library.source) >= FEWEST_PAIRS:
        return methods.parse("source-selection" if library.others else "forward-translation")
    return methods.parse("back-translation") if library.sentence_count(library.target) >= FEWEST_PAIRS else ()


def _check_data(library: Library, scheme: Scheme) -> None:
    pairs = library.size(library.own)
    sentences = library.sentence_count(library.source, library.target)
    if pairs + sentences * bool(scheme.forward or scheme.backward or scheme.selection) < FEWEST_PAIRS:
        holder = "The public domains have" if library.domain == COMMON else f"{library.domain} has"
        remedy = "Learn more. Until then, the memory and the glossary apply without training."
        if sentences >= FEWEST_PAIRS:
            remedy = "For text in one language, choose forward-translation, back-translation or source-selection."
        raise TrainingError(
            f"{holder} {pairs or 'no'} {'pair' if pairs == 1 else 'pairs'} from {library.source} to {library.target}, "
            f"which is too little data: adapting needs {FEWEST_PAIRS}. {remedy}"
        )


def _reverse(workspace: Workspace, domain: str, source: str, target: str) -> Roster:
    """The model that senmon.toml names for the way back, else the newest such engine, else the catalogue's."""
    fitting = (
        engine
        for engine in workspace.engines.all()
        if serves(engine.source, target) and serves(engine.target, source) and engine.serves([domain])
    )
    newest = max(fitting, key=lambda engine: engine.folder.name, default=None)
    name = workspace.config.model_for(target, source, domain) or (newest.name if newest else None)
    return Roster(workspace, target, source, name, adapted=False)
