"""A concordance over a workspace's memories."""

from senmon.errors import UsageError, WorkspaceError
from senmon.exchange.entries import Languages
from senmon.memory.pairs import Match
from senmon.workspace.indexes import PUBLIC, Scope
from senmon.workspace.rows import Kind
from senmon.workspace.workspace import Workspace


def search_memory(workspace: Workspace, text: str, languages: Languages, domains: list[str], limit: int) -> list[Match]:
    """Search the named domains, or else all that are not private, in every language pair that fits `languages`."""
    if not text.strip():
        raise UsageError('There is nothing to search for. Give a word or phrase, as in: senmon search "inlet valve"')
    names = [workspace.store.domain(name).name for name in domains]
    searched = names or workspace.store.public_domains()
    directions: set[tuple[str, str]] = set()
    for shelf in workspace.store.shelves(Kind.PAIR, searched):
        stored = shelf.source_language, shelf.target_language
        directions.update([each for each in (stored, stored[::-1]) if languages.accept(*each)][:1])
    if not directions:
        raise WorkspaceError(
            f"The workspace {workspace.path} has no pairs to search. Add some with `senmon learn`, name a private "
            "domain with --domain, or check --from and --to."
        )
    scope = Scope(tuple(names), names[0]) if names else PUBLIC
    return workspace.indexes.search(text, sorted(directions), scope, limit=limit)
