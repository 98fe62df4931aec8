"""Choosing the models that translate a language pair."""

from collections.abc import Iterable
from dataclasses import dataclass

from senmon.engines.neural import hub
from senmon.engines.neural.language_codes import declared_languages, same_language, tag_of, token_for
from senmon.engines.neural.listings import Listing, listing_of, listings
from senmon.errors import LanguageError

PIVOT = "en"


@dataclass(frozen=True, slots=True)
class Leg:
    """One model's share of a translation."""

    model: str  # a hub name or a folder
    source: str
    target: str
    token: str | None = None  # None leaves the choice, if there is one, to the model's vocabulary


@dataclass(frozen=True, slots=True)
class Offer:
    """A listed model for one language pair."""

    source: str
    target: str
    model: str
    licence: str
    default: bool


def plan(source: str, target: str) -> tuple[Leg, ...]:
    """The default way between two normalised tags: one leg, or two through English."""
    if not same_language(source, target):
        for pairs in [(source, target)], [(source, PIVOT), (PIVOT, target)]:
            legs = tuple(_leg(entry, entry.name, *pair) for pair in pairs if (entry := _default(*pair)))
            if len(legs) == len(pairs):
                return legs
    sources = _named(code for entry in listings() for code in entry.sources)
    targets = _named(code for entry in listings() for code in entry.targets)
    raise LanguageError(
        f"No listed model translates {source} to {target}. They translate from one language into another: "
        f"from {sources}; into {targets}. To use a T5 or Marian model of your own, pass --model NAME_OR_DIR, "
        f'or write {source}-{target} = "NAME_OR_DIR" under [models] in senmon.toml.'
    )


def leg_for(model: str, source: str, target: str) -> Leg:
    """The leg for a model that the user named. One that is not listed is fetched, to see what it translates."""
    entry = listing_of(hub.origin(model) or "")
    if entry:
        if entry.translates(source, target):
            return _leg(entry, model, source, target)
        ability = f"{_named(entry.sources)} to {_named(entry.targets)}"
    else:
        reads, writes = declared_languages(hub.locate(model))
        if same_language(reads or source, source) and same_language(writes or target, target):
            return Leg(model, source, target)
        ability = f"{reads or 'several languages'} to {writes or 'several languages'}"
    raise LanguageError(
        f"The model {model} translates {ability}, not {source} to {target}. "
        f"`senmon models list --from {source} --to {target}` shows those that do."
    )


def offers(source: str | None = None, target: str | None = None) -> list[Offer]:
    """The listed models by pair, defaults first. Given both languages, these are the models for each leg."""
    if source and target:
        pairs = [(leg.source, leg.target) for leg in plan(source, target)]
    else:
        listed = {
            (source or reads, target or tag_of(writes))
            for entry in listings()
            for reads in entry.sources
            for writes in entry.targets
        }
        pairs = sorted(listed)
    return [
        Offer(*pair, entry.name, entry.licence, default=entry is _default(*pair))
        for pair in pairs
        for entry in listings()
        if entry.translates(*pair)
    ]


def _default(source: str, target: str) -> Listing | None:
    return next((entry for entry in listings() if entry.translates(source, target)), None)


def _leg(entry: Listing, model: str, source: str, target: str) -> Leg:
    return Leg(model, source, target, token_for(target, entry.tokens))


def _named(codes: Iterable[str]) -> str:
    return ", ".join(sorted({tag_of(code) for code in codes}))
