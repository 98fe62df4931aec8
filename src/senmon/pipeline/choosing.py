"""Settling what the user left open: the languages, and the engine for each domain."""

from collections.abc import Iterable

from senmon.engines.engine import Engine
from senmon.engines.neural import catalogue, hub
from senmon.engines.neural.language_codes import tag_of
from senmon.engines.neural.listings import listing_of, listings
from senmon.engines.neural.loading import load_engine
from senmon.engines.pivot import Pivot
from senmon.errors import UsageError
from senmon.text.detection import detect
from senmon.text.languages import base, serves
from senmon.workspace.workspace import Workspace


def settle_languages(
    workspace: Workspace | None, source: str | None, target: str | None, model: str | None, texts: Iterable[str]
) -> tuple[str, str]:
    """A missing language comes from the workspace if it leaves one choice, and the source else from the texts."""
    if source and target:
        return source, target
    learnt = [*workspace.store.language_pairs(), *workspace.config.models] if workspace else []

    def fitting(source: str | None) -> set[tuple[str, str]]:
        for pairs in learnt, [pair[::-1] for pair in learnt]:
            if found := {(a, b) for a, b in pairs if serves(a, source or a) and serves(b, target or b)}:
                return found
        return set()

    if not source:
        sources = {pair[0] for pair in fitting(None)} or _readable(model) - {base(target or "")}
        source = next(iter(sources)) if len({base(each) for each in sources}) == 1 else detect(texts, sorted(sources))
        if not source:
            raise UsageError("The language of the text could not be told. Give it, as in --from en.")
    targets = sorted({target} if target else {pair[1] for pair in fitting(source)}, key=len)
    if not targets or not all(serves(first, second) for first in targets for second in targets):
        known = f" The workspace has {', '.join(targets)}." if targets else ""
        raise UsageError(f"Give the target language, as in --to de.{known}")
    return source, targets[0]


def _readable(model: str | None) -> set[str]:
    """The languages that a model might be asked to read."""
    entry = listing_of(hub.origin(model) or "") if model else None
    return {tag_of(code) for each in ([entry] if entry else listings()) for code in each.sources}


def engine_for(
    workspace: Workspace | None, source: str, target: str, domain: str | None, model: str | None, runtime: str
) -> Engine:
    """The model that was named, else the one in senmon.toml, else the catalogue's. Each leg of a pivot is looked up."""

    def named(source: str, target: str) -> catalogue.Leg | None:
        name = model or (workspace.config.model_for(source, target, domain) if workspace else None)
        return catalogue.leg_for(name, source, target) if name else None

    if leg := named(source, target):
        return load_engine(leg, runtime)
    halves = (source, catalogue.PIVOT), (catalogue.PIVOT, target)
    own = [named(*half) for half in halves] if catalogue.PIVOT not in (base(source), base(target)) else []
    if any(own):
        legs = [leg or catalogue.plan(*half)[0] for leg, half in zip(own, halves, strict=True)]
    else:
        legs = list(catalogue.plan(source, target))
    engines = [load_engine(leg, runtime) for leg in legs]
    return Pivot(engines[0], engines[1], catalogue.PIVOT) if len(engines) > 1 else engines[0]
