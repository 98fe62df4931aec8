"""What each `--method` means. To add one, write a function here that fills in the scheme."""

import difflib
import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from senmon.engines.neural.training.recipe import WHOLE_MODEL, Part
from senmon.errors import UsageError
from senmon.workflows.adaptation.scheme import Scheme

if TYPE_CHECKING:
    from senmon.workflows.adaptation.plan import Candidate, Material

DEFAULT = "lora", "averaging"


@dataclass(frozen=True, slots=True)
class Value:
    """What may follow a method's name and a colon."""

    usage: str
    meaning: str
    read: Callable[[str], Any]  # raises ValueError
    needed: bool = False


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    fill: Callable[..., None]
    value: Value | None
    decides: tuple[str, ...]  # two methods that decide the same thing cannot be combined

    @property
    def usage(self) -> str:
        if not self.value:
            return self.name
        return f"{self.name}:{self.value.usage}" if self.value.needed else f"{self.name}[:{self.value.usage}]"

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.fill) or ""


METHODS: dict[str, Method] = {}


def _method(name: str, *decides: str, value: Value | None = None) -> Callable[[Callable[..., None]], None]:
    def register(fill: Callable[..., None]) -> None:
        METHODS[name] = Method(name, fill, value, decides)

    return register


def _number(usage: str, low: float, high: float, kind: type = float, needed: bool = False) -> Value:
    def read(text: str) -> Any:
        if not low < (number := kind(text)) < high:
            raise ValueError
        return number

    limits = f"above {low}" if high == math.inf else f"above {low} and below {high}"
    return Value(usage, f"a {'whole ' * (kind is int)}number {limits}", read, needed)


def _model_parts(text: str) -> set[Part]:
    parts = {Part(name.strip().lower()) for name in text.split("+")}
    if not parts < WHOLE_MODEL:
        raise ValueError
    return parts


_SHARE = _number("SHARE", 0, 1)
_PERCENT = _number("PERCENT", 0, 100)
_PARTS = Value("PART+…", "up to three of embeddings, encoder, decoder and output, joined by +", _model_parts)
_DOMAINS = Value("DOMAIN+…", "other domains, joined by +", lambda text: tuple(map(str.strip, text.split("+"))))
_NO_POINTER = Value("no-pointer", "no-pointer", lambda text: bool(["no-pointer"].index(text.lower())))

_MODEL = "which of the model's own weights learn"
_TAGS = "how domains are tagged"
_MIXTURE = "the domain's share of a batch"
_SELECTION = "which pairs are selected"
_TERMS = "how terms are given to the model"
_BLEND = "how the result is mixed with the original"


@_method("lora", value=_number("RANK", 0, 257, int))
def _(scheme: Scheme, rank: int | None = None) -> None:
    """Low-rank additions to the model's matrices (Hu et al. 2021). With averaging, the default."""
    scheme.parts.add(Part.LORA)
    scheme.settings |= {"rank": rank} if rank else {}


@_method("adapters")
def _(scheme: Scheme) -> None:
    """A small bottleneck network after each layer (Bapna and Firat 2019)."""
    scheme.parts.add(Part.BOTTLENECKS)


@_method("continued", _MODEL)
def _(scheme: Scheme) -> None:
    """Go on training all of the model's weights (Luong and Manning 2015)."""
    scheme.parts |= WHOLE_MODEL


@_method("freeze", _MODEL, value=_PARTS)
def _(scheme: Scheme, parts: set[Part] | None = None) -> None:
    """Continued training without some parts, by default the embeddings and output layer (Thompson et al. 2018)."""
    scheme.parts |= WHOLE_MODEL
    scheme.frozen = parts or {Part.EMBEDDINGS, Part.OUTPUT}


@_method("speaker")
def _(scheme: Scheme) -> None:
    """Only a bias for each output token (Michel and Neubig 2018)."""
    scheme.parts.add(Part.BIAS)


@_method("regularised", value=_number("ALPHA", 0, 1))
def _(scheme: Scheme, alpha: float = 0.1) -> None:
    """Stay near the original model's predictions (Khayrallah et al. 2018)."""
    scheme.settings["regularisation"] = alpha


@_method("tags", _TAGS, value=_DOMAINS)
def _(scheme: Scheme, others: tuple[str, ...] = ()) -> None:
    """Train on the other domains too, each with its own tag (Kobus et al. 2017)."""
    scheme.outside, scheme.only, scheme.tags = True, others, "each"


@_method("multi-domain", _TAGS, _MIXTURE, value=_DOMAINS)
def _(scheme: Scheme, others: tuple[str, ...] = ()) -> None:
    """Tags, with every domain oversampled to the size of the largest (Chu et al. 2017)."""
    scheme.outside, scheme.only, scheme.tags, scheme.balanced = True, others, "each", True


@_method("mixed", _TAGS, _MIXTURE, value=_SHARE)
def _(scheme: Scheme, share: float = 0.5) -> None:
    """The domain under its tag, oversampled to match all others together as general text (Chu et al. 2017)."""
    scheme.outside, scheme.tags, scheme.share = True, "own", share


@_method("style", _TAGS, _MIXTURE, value=Value(_DOMAINS.usage, _DOMAINS.meaning, _DOMAINS.read, needed=True))
def _(scheme: Scheme, others: tuple[str, ...]) -> None:
    """Learn by tags what sets the domain apart from those named, which hold other styles (Sennrich et al. 2016a)."""
    scheme.outside, scheme.only, scheme.tags, scheme.share = True, others, "each", 1 / (1 + len(others))


@_method("sentence-weighting")
def _(scheme: Scheme) -> None:
    """Add the other domains, and weigh each pair by how like the domain it is (Wang et al. 2017)."""
    scheme.outside = scheme.weigh_sentences = True


@_method("domain-weighting", value=_number("WEIGHT", 0, 1000))
def _(scheme: Scheme, weight: float = 5.0) -> None:
    """Add the other domains, and count the domain's pairs five times (Wang et al. 2017)."""
    scheme.outside, scheme.weight = True, weight


@_method("batch-weighting", _MIXTURE, value=_SHARE)
def _(scheme: Scheme, share: float = 0.5) -> None:
    """Add the other domains, and give the domain half of each batch (Wang et al. 2017)."""
    scheme.outside, scheme.share = True, share


@_method("dynamic-weighting", _MIXTURE, value=_SHARE)
def _(scheme: Scheme, share: float = 0.1) -> None:
    """Start with a tenth of each batch, and give the domain more whenever the dev loss stalls (Wang et al. 2017)."""
    scheme.outside, scheme.share = True, share
    scheme.settings["rising_share"] = True


@_method("cost-weighting")
def _(scheme: Scheme) -> None:
    """Add the other domains, and weigh each pair by a classifier on the encoder's states (Chen et al. 2017)."""
    scheme.outside = True
    scheme.settings["cost_weighting"] = True


@_method("selection", _SELECTION, value=_PERCENT)
def _(scheme: Scheme, percent: float | None = None) -> None:
    """Add the other domains' pairs that are most like the domain on both sides (Axelrod et al. 2011)."""
    scheme.outside, scheme.selection, scheme.selected = True, "both", percent and percent / 100


@_method("source-selection", _SELECTION, value=_PERCENT)
def _(scheme: Scheme, percent: float | None = None) -> None:
    """The same by the source alone, which needs no translations (Moore and Lewis 2010)."""
    scheme.outside, scheme.selection, scheme.selected = True, "source", percent and percent / 100


@_method("forward-translation")
def _(scheme: Scheme) -> None:
    """Translate the domain's source-language text, and add the better half (Zhang and Zong 2016)."""
    scheme.forward = True


@_method("back-translation")
def _(scheme: Scheme) -> None:
    """Translate the domain's target-language text backwards, and add it under a tag (Sennrich et al. 2016b)."""
    scheme.backward = True


@_method("interpolation", _BLEND, value=_SHARE)
def _(scheme: Scheme, share: float | None = None) -> None:
    """Mix the result's probabilities with the original's (Freitag and Al-Onaizan 2016)."""
    scheme.blend, scheme.blend_share = "interpolated", share


@_method("averaging", _BLEND, value=_SHARE)
def _(scheme: Scheme, share: float | None = None) -> None:
    """Average the result's weights with the original's (Wortsman et al. 2022)."""
    scheme.blend, scheme.blend_share = "averaged", share


@_method("leca", _TERMS, value=_NO_POINTER)
def _(scheme: Scheme, pointer: bool = True) -> None:
    """Teach the model to expect its terms after the sentence (Chen et al. 2020)."""
    scheme.settings |= {"terms": "leca", "pointer": pointer}


@_method("append", _TERMS)
def _(scheme: Scheme) -> None:
    """Teach it to inflect a term that follows its source in the sentence (Dinu et al. 2019)."""
    scheme.settings["terms"] = "append"


@_method("replace", _TERMS)
def _(scheme: Scheme) -> None:
    """Teach it to inflect a term that stands in place of its source (Dinu et al. 2019)."""
    scheme.settings["terms"] = "replace"


@_method("rate", value=_number("RATE", 0, 1, needed=True))
def _(scheme: Scheme, rate: float) -> None:
    """The highest learning rate: of the model's own weights if any learn, and otherwise of the added ones."""
    scheme.rate = rate


@_method("passes", value=_number("PASSES", 0, math.inf, needed=True))
def _(scheme: Scheme, passes: float) -> None:
    """How often the domain's pairs are read at most, if not five times."""
    scheme.settings["passes"] = passes


def parse(text: str | None) -> tuple[str, ...]:
    """The methods in `NAME[:VALUE],…`, checked, each in one spelling and all in one order."""
    chosen: dict[str, str] = {}
    for entry in filter(str.strip, (text or "").split(",")):
        written, colon, value = (part.strip() for part in entry.partition(":"))
        name = _known(written)
        if chosen.setdefault(name, name + colon + value) != name + colon + value:
            raise UsageError(f"The method {name} is given twice, with different values. Keep one.")
    names = tuple(chosen[name] for name in METHODS if name in chosen) or DEFAULT
    scheme_of(names)
    return names


def scheme_of(names: Sequence[str]) -> Scheme:
    scheme, deciders = Scheme(), dict[str, str]()
    for entry in names:
        name, colon, text = entry.partition(":")
        method = METHODS[_known(name)]
        for matter in method.decides:
            if (other := deciders.setdefault(matter, name)) != name:
                raise UsageError(f"The methods {other} and {name} both decide {matter}. Choose one of them.")
        method.fill(scheme, *([_value(method, text)] if colon or (method.value and method.value.needed) else []))
    if scheme.blend == "interpolated" and scheme.trains_whole_model:
        raise UsageError(
            "Interpolation mixes an adapter with the model under it, but continued and freeze make a new model. "
            "Use averaging with those, or interpolation with lora."
        )
    if scheme.parts == {Part.BIAS} and (scheme.tags or "terms" in scheme.settings):
        raise UsageError("A speaker's bias cannot learn to read tags or terms. Add lora to the methods.")
    return scheme


def run(names: Sequence[str], material: "Material") -> list["Candidate"]:
    """Train by the methods that `parse` gave. A second call with the same material goes on where a kill ended it."""
    from senmon.workflows.adaptation.candidates import candidates

    return candidates(scheme_of(names), ", ".join(names), material)


def _known(written: str) -> str:
    name = written.lower().replace("_", "-").replace("ized", "ised")
    if name in METHODS:
        return name
    close = [each for each in METHODS if name and name in each] or difflib.get_close_matches(name, METHODS)
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    raise UsageError(f"There is no method {written!r}.{guess} The methods are {', '.join(METHODS)}.")


def _value(method: Method, text: str) -> Any:
    if not method.value:
        raise UsageError(f"The method {method.name} takes no value. Leave out ':{text}'.")
    try:
        if text:
            return method.value.read(text)
    except ValueError:
        pass
    raise UsageError(f"In {method.usage}, the value must be {method.value.meaning}, but it is {text or 'missing'}.")
