"""Settling what the user left open: the languages, and the name of the model."""

import os
from collections.abc import Iterable
from pathlib import Path

from senmon.engines.engine import Engine
from senmon.engines.neural import hub
from senmon.engines.neural.language_codes import tag_of
from senmon.engines.neural.listings import listing_of, listings
from senmon.errors import UsageError, WorkspaceError
from senmon.text.detection import detect
from senmon.text.languages import base, serves
from senmon.workspace.workspace import Workspace


def model_named(
    workspace: Workspace | None, model: str | os.PathLike[str] | None, engine: str | Engine | None
) -> str | None:
    """The one name that --model and --engine give between them."""
    if not isinstance(engine, str):
        return os.fspath(model) if model else None
    if model:
        raise UsageError("--engine and --model both name what translates. Give one of them.")
    if not workspace:
        raise WorkspaceError(f"The engine {engine!r} needs a workspace. For a pretrained model, use model=.")
    return workspace.engines.get(engine).name


def lasting_name(workspace: Workspace, name: str) -> str:
    """A model's name in a form that holds from any folder, and after the workspace has moved."""
    if workspace.engines.find(name):
        return name
    if not Path(name).expanduser().is_dir():
        return hub.origin(name) or name
    folder = Path(name).expanduser().resolve()
    return f"./{folder.relative_to(workspace.path).as_posix()}" if workspace.path in folder.parents else str(folder)


def settle_languages(
    workspace: Workspace | None, source: str | None, target: str | None, model: str | None, texts: Iterable[str]
) -> tuple[str, str]:
    """A missing language comes from the workspace if it leaves one choice, and the source else from the texts."""
    if source and target:
        return source, target
    learnt = [*workspace.store.language_pairs(), *workspace.config.models] if workspace else []
    if workspace and model and (engine := workspace.engines.find(model)):
        return source or engine.source, target or engine.target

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
