import pytest

from senmon import Workspace
from senmon.memory.exact import best_match
from senmon.text.markup import Markup


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "acme")


@pytest.fixture
def learn(workspace, tmp_path):
    """Write a file and learn it, from English to German unless told otherwise."""

    def learn(name, text, domain="pumps", glossary=False, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        files = {"glossary": path} if glossary else {"files": [path]}
        return workspace.learn(domain, **files, **({"source": "en", "target": "de"} | options))

    return learn


@pytest.fixture
def recall(workspace):
    """The approved translation of a text, or None."""

    def recall(text, domain="pumps", source="en", target="de"):
        segment = Markup.parse(text)
        [candidates] = workspace.store.exact_matches([segment], source, target, [domain])
        found = best_match(segment, candidates, [domain])
        return found and str(found[1])

    return recall
