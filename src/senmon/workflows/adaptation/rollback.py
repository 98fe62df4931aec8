"""`adapt --rollback`."""

from senmon.errors import WorkspaceError
from senmon.text.languages import normalise
from senmon.workflows.testsets import only_direction
from senmon.workspace.adaptations import Adaptation
from senmon.workspace.store import COMMON
from senmon.workspace.workspace import Workspace


def roll_back(
    workspace: Workspace, domain: str, *, source: str | None = None, target: str | None = None
) -> tuple[Adaptation, Adaptation | None]:
    """Erase a domain's newest adaptation. Returns it, and the one that is now the newest."""
    if domain != COMMON:
        workspace.store.domain(domain)
    stack = workspace.adaptations.of(domain, source and normalise(source), target and normalise(target))
    if not stack:
        raise WorkspaceError(f"{domain} has no adaptation to roll back. `senmon domains` shows what is adapted.")
    only_direction(sorted({(each.source, each.target) for each in stack}), f"What was adapted for {domain}")
    workspace.adaptations.remove(stack[0])
    return stack[0], next(iter(stack[1:]), None)
