"""The LSTM that `train router` made for a language. It is kept with the trained models, and erased as they are."""

from collections.abc import Mapping
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load, save

from senmon.routing.lstm import Lstm, LstmModel, Opinion
from senmon.text.japanese import has_analyser
from senmon.workspace.arrays import arrays_of
from senmon.workspace.trained import Provenance, Trained

GROUP = "routers"

_FILE = "lstm.safetensors"
_VERSION = 1  # of the arrays and of the tokens
_OUTGROWN = 2  # once a domain has grown by this factor, the LSTM's say shrinks as it grows further


def keep_lstm(
    trained: Trained, language: str, provenance: Provenance, model: LstmModel, weight: float, sizes: Mapping[str, int]
) -> None:
    """`sizes` has the entries of each domain that the model knows."""
    details = {"reading": _reading(language), "weight": weight, "sizes": dict(sizes)}
    with trained.write(GROUP, language, provenance, details) as folder:
        (folder / _FILE).write_bytes(save(arrays_of(model)))


def opinion_of_lstm(trained: Trained, language: str, sizes: Mapping[str, int]) -> Opinion | None:
    """Its part in a router for domains that now have these sizes. Where it cannot serve, the linear model does."""
    model = trained.find(GROUP, language)
    if not model or model.details["reading"] != _reading(language):
        return None
    then: dict[str, int] = model.details["sizes"]
    if then.keys() - sizes.keys():  # one has become private
        return None
    try:
        lstm = Lstm(LstmModel(**load((model.folder / _FILE).read_bytes())), language)
    except (FileNotFoundError, SafetensorError):
        return None
    freshness = min(1, *(_OUTGROWN * size / sizes[domain] for domain, size in then.items()))
    return Opinion(lstm, [sorted(sizes).index(domain) for domain in sorted(then)], model.details["weight"] * freshness)


def _reading(language: str) -> dict[str, Any]:
    """What must be as it was in training, or the tokens would differ."""
    return {"version": _VERSION, "analyser": language == "ja" and has_analyser()}
