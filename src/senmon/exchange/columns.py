"""Reading a table's header: which column holds what."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import langcodes

from senmon.errors import InputError, LanguageError
from senmon.exchange.entries import Languages
from senmon.text.languages import base, choose, normalise, serves

_LONGEST_HEADING = 60
_CODE = re.compile(r"(?<![a-z])[a-z]{2,3}(?:[-_](?!te(?:rm|xt)|word)[a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?(?![a-z])")
_HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z])")  # as in sourceTerm
_SEPARATORS = re.compile(r"[\s_:*()\[\]/-]+")


@dataclass(frozen=True, slots=True)
class Layout:
    """The columns of each role in columns.toml. `source` and `target` have at least one."""

    columns: dict[str, list[int]]
    languages: Languages
    width: int  # cells beyond it have no role


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads((files("senmon.exchange") / "columns.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=1024)
def meaning(table: str, words: str) -> str | None:
    """The role or status that some words stand for."""
    return _meanings(table).get(_SEPARATORS.sub(" ", words.lower()).strip())


def is_header(cells: Sequence[str], languages: Languages) -> bool:
    """Whether the cells name two columns to pair. `Source | Quelle` and `English | Englisch` are translations."""
    headings = _headings(cells, languages)
    roles = {role for role, _ in headings} & {"source", "target"}
    tags = {tag for _, tag in headings if tag}
    if len(roles) == 2 or len(tags) >= 2:
        return True
    other = languages.target if "source" in roles else languages.source
    return bool(roles) and any(tag and not role and (not other or serves(tag, other)) for role, tag in headings)


def layout_of(header: Sequence[str], languages: Languages, place: str) -> Layout:
    headings = _headings(header, languages)
    columns: dict[str, list[int]] = {}
    for index, (role, tag) in enumerate(headings):
        if role not in ("source", "target") and (role or not tag):
            columns.setdefault(role or "unknown", []).append(index)
    sides = [(index, role, tag) for index, (role, tag) in enumerate(headings) if role in (None, "source", "target")]
    offered = list(dict.fromkeys(tag for _, _, tag in sides if tag))
    wanted = {"source": languages.source, "target": languages.target}
    tags = {side: choose(offered, tag, place) for side, tag in wanted.items() if tag}
    for side, language in wanted.items():
        free = [(index, role, tag) for index, role, tag in sides if not tag or tag not in tags.values()]
        named = [(index, tag) for index, role, tag in free if role == side and not (language and tag)]
        if not tags.get(side) and named:
            # "Source" says more than "Term" does.
            index, tags[side] = min(named, key=lambda each: header[each[0]].lower() in vocabulary()["padding"])
            columns[side] = [index]
            continue
        if not language and len(offered) <= 2:
            tags[side] = next((tag for _, role, tag in free if tag and role in (None, side)), None)
        if not tags.get(side):
            raise LanguageError(_no_column(place, side, language, offered))
        columns[side] = [index for index, _, tag in sides if tag == tags[side]]
    if columns["source"] == columns["target"]:
        raise InputError(f"{place}: one column would be both source and target. Check --from and --to.")
    # Of `de` and `de-CH`, keep the one that says more.
    source, target = (max(tags[side] or "", wanted[side] or "", key=len) or None for side in wanted)
    return Layout(columns, Languages(source, target), len(header))


def language_named(words: str) -> str | None:
    """The tag for a code or a name in any language: `de_DE`, `German`, `Deutsch` or `Portuguese (Brazil)`."""
    return _heading(words, Languages("id", "no"))[1]


def _no_column(place: str, side: str, language: str | None, offered: list[str]) -> str:
    problem = f"has no column for {language}" if language else f"does not say which column is the {side}"
    return (
        f"{place}: the header names {', '.join(offered)}, and {problem}. "
        "Choose with --from and --to, or head the two columns source and target."
    )


@cache
def _meanings(table: str) -> dict[str, str]:
    return {word: name for name, words in vocabulary()[table].items() for word in words}


def _headings(cells: Sequence[str], languages: Languages) -> list[tuple[str | None, str | None]]:
    """With no other column for the texts, "Source language" and "Target language" head those."""
    headings = [_heading(_HUMP.sub(" ", cell), languages) for cell in cells]
    if any(tag or role in ("source", "target") for role, tag in headings):
        return headings
    return [(role and role.removesuffix("_language"), None) for role, _ in headings]


@lru_cache(maxsize=4096)
def _heading(cell: str, languages: Languages) -> tuple[str | None, str | None]:
    """The role and the language that a cell names, if that is all that it says."""
    cell = cell.lower().lstrip("#").strip() or cell
    if not cell or len(cell) > _LONGEST_HEADING:
        return None, None
    role = meaning("roles", cell)
    if role and cell not in (base(languages.source or ""), base(languages.target or "")):  # id and no are languages too
        return role, None
    codes = [code for code in _CODE.findall(cell) if not meaning("roles", code) or code == cell]
    if code := next((code for code in reversed(codes) if _language_of_code(code, languages)), None):
        tag, rest = _language_of_code(code, languages), re.sub(rf"(?<![a-z]){code}(?![a-z])", " ", cell)
        words = _content_words(rest)
        if not words or (role := meaning("roles", " ".join(words))):
            return role if words else None, tag
        if (named := _language_of_name(words)) and base(named) == base(tag or ""):  # as in "German (de-DE)"
            return None, tag
    words = _content_words(cell)
    if role := meaning("roles", " ".join(words)):
        return role, None
    role = next(filter(None, (meaning("roles", word) for word in words)), None)
    tag = _language_of_name([word for word in words if not meaning("roles", word)])
    return (role, tag) if tag else (None, None)


def _content_words(text: str) -> list[str]:
    return [word for word in _SEPARATORS.split(text) if word and word not in vocabulary()["padding"]]


def _language_of_code(code: str, languages: Languages) -> str | None:
    """Thousands of short words are codes of rare languages, so a three-letter one counts only if it was asked for."""
    try:
        tag = normalise(code)
    except LanguageError:
        return None
    is_wanted = base(tag) in (base(wanted) for wanted in (languages.source, languages.target) if wanted)
    return tag if is_wanted or len(re.split("[-_]", code)[0]) == 2 else None


def _language_of_name(words: list[str]) -> str | None:
    if not 0 < len(words) <= 3:
        return None
    try:
        language = langcodes.find(" ".join(words))
        if len(language.language or "") != 2:
            return None
        if len(words) > 1 and not language.territory and not language.script:
            qualifier = " ".join(words[1:])
            if qualifier in ("simplified", "traditional", "latin", "cyrillic"):
                return normalise(f"{language}-{langcodes.Language.find_name('script', qualifier).script}")
            region = (
                qualifier if len(qualifier) == 2 else langcodes.Language.find_name("territory", qualifier).territory
            )
            return normalise(f"{language}-{'gb' if region == 'uk' else region}")
        return normalise(str(language))
    except (LookupError, LanguageError):
        return None
