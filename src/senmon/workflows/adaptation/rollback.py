"""`adapt --rollback`."""

from senmon.errors import WorkspaceError
from senmon.pipeline.choosing import lasting_name, model_named
from senmon.text.languages import normalise
from senmon.workflows.testsets import only_direction
from senmon.workspace.adaptations import Adaptation
from senmon.workspace.store import COMMON
from senmon.workspace.workspace import File, Workspace


def roll_back(
    workspace: Workspace,
    domain: str,
    *,
    source: str | None = None,
    target: str | None = None,
    model: File | None = None,
    engine: str | None = None,
) -> tuple[Adaptation, Adaptation | None]:
    """Erase a domain's newest adaptation, of the model if one is named. Returns it, and the one now the newest."""
    if domain != COMMON:
        workspace.store.domain(domain)
    stack = workspace.adaptations.of(domain, source and normalise(source), target and normalise(target))
    if name := model_named(workspace, model, engine):
        base = lasting_name(workspace, name)
        stack = [each for each in stack if each.base == base]
    if not stack:
        raise WorkspaceError(
            f"{domain} has no adaptation{f' of {name}' if name else ''} to roll back. "
            "`senmon domains` shows what is adapted."
        )
    only_direction(sorted({(each.source, each.target) for each in stack}), f"What was adapted for {domain}")
    newest = stack[0]
    workspace.adaptations.check_unused(f"that of {domain}", lambda each: each.over == newest.folder.name)
    workspace.adaptations.remove(newest)
    return newest, next(iter(stack[1:]), None)
