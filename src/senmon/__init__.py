"""Self-hosted machine translation that learns your domains."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from senmon.errors import SenmonError
    from senmon.glossary.terms import Term
    from senmon.pipeline.results import Request, Translation
    from senmon.pipeline.translator import Translator
    from senmon.workflows.adaptation.adapt import adapt
    from senmon.workflows.adaptation.rollback import roll_back
    from senmon.workflows.distance.report import measure_distance
    from senmon.workflows.suggest import suggest_terms
    from senmon.workflows.training.neural import train_neural
    from senmon.workspace.workspace import Workspace

__all__ = [
    "Request",
    "SenmonError",
    "Term",
    "Translation",
    "Translator",
    "Workspace",
    "adapt",
    "measure_distance",
    "roll_back",
    "suggest_terms",
    "train_neural",
]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Request": "pipeline.results",
    "SenmonError": "errors",
    "Term": "glossary.terms",
    "Translation": "pipeline.results",
    "Translator": "pipeline.translator",
    "Workspace": "workspace.workspace",
    "adapt": "workflows.adaptation.adapt",
    "measure_distance": "workflows.distance.report",
    "roll_back": "workflows.adaptation.rollback",
    "suggest_terms": "workflows.suggest",
    "train_neural": "workflows.training.neural",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'senmon' has no attribute {name!r}")
    return getattr(import_module(f"senmon.{_HOMES[name]}"), name)
