"""What we know about each language, read from the TOML file of its name. `default.toml` explains the keys."""

import re
import tomllib
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

from senmon.text.languages import base

WordClass = Literal["noun", "adjective", "verb"]


@dataclass(frozen=True, slots=True)
class Inflection:
    """A word that ends in `drop`, after a stem that `stem` accepts, may take any of `endings` in its place."""

    word_class: WordClass
    stem: re.Pattern[str]
    drop: str
    endings: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Rules:
    language: str

    spaced: bool
    width: float
    abbreviations: frozenset[str]
    abbreviations_before_numbers: frozenset[str]
    dotted_ordinals: bool
    sentence_openers: frozenset[str]
    conjunctions: frozenset[str]
    function_words: frozenset[str]
    short_words: frozenset[str]

    stop_words: frozenset[str]
    term_joiners: frozenset[str]
    verb_markers: frozenset[str]
    inflections: tuple[Inflection, ...]
    capitalised_nouns: bool
    capitalised_pronouns: frozenset[str]
    umlaut_plurals: bool
    plurals: dict[str, str]
    infinitive_endings: tuple[str, ...]
    lookalike_names: frozenset[str]
    compound_links: tuple[str, ...]
    prefixes: frozenset[str]
    suffixes: tuple[str, ...]

    negators: str
    decimal_mark: str
    clock_words: tuple[str, ...]
    months: tuple[str, ...]
    number_words: dict[str, int]
    scales: dict[str, int]
    units: dict[str, str]
    letters: dict[str, str]


@lru_cache(maxsize=256)
def rules_for(tag: str) -> Rules:
    """The rules of a normalised language tag. A language with no file gets the defaults."""
    language = base(tag)
    default, own = _read("default"), _read(language)
    values: dict[str, Any] = default | own | {"language": language}
    for table in "number_words", "scales", "units":
        values[table] = _by_spelling(default[table], table) | _by_spelling(own.get(table, {}), table)
    values["inflections"] = tuple(
        Inflection(rule["class"], re.compile(f"(?:{rule.get('stem', '..')})$"), rule.get("drop", ""), _endings(rule))
        for rule in values["inflections"]
    )
    for field in fields(Rules):
        if field.type == frozenset[str]:
            values[field.name] = frozenset(values[field.name].split())
        elif field.type == tuple[str, ...]:
            values[field.name] = tuple(values[field.name].split())
    return Rules(**values)


@cache
def _read(name: str) -> dict[str, Any]:
    file = files(__name__) / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


def _endings(rule: dict[str, str]) -> tuple[str, ...]:
    return tuple(ending.strip("-") for ending in rule["add"].split())


def _by_spelling(table: dict[str, str], name: str) -> dict[str, Any]:
    return {word: key if name == "units" else int(key) for key, words in table.items() for word in words.split()}
