"""Matching a user's language tags with the codes that Marian checkpoints use, such as `>>cmn_Hant<<`."""

from collections.abc import Iterable
from pathlib import Path

import langcodes

from senmon.engines.neural.layout import TOKENIZER_CONFIG, read_json
from senmon.text.languages import base, serves

# Codes that OPUS-MT uses in a sense of its own.
_OPUS_CODES = {"pob": "pt-BR", "jap": "ja", "no": "nb", "nor": "nb"}


def tag_of(code: str) -> str:
    """The tag for a code or token, as its macrolanguage where it is the main one. Empty if it is no language."""
    code = code.strip("<>")
    code = _OPUS_CODES.get(code, code)
    return langcodes.standardize_tag(code, macro=True) if langcodes.tag_is_valid(code) else ""


def same_language(first: str, second: str) -> bool:
    return base(tag_of(first)) == base(tag_of(second))


def can_write(code: str, target: str) -> bool:
    """Whether a model that writes the language of a code or token serves a target, in its script too."""
    written, wanted = tag_of(code), tag_of(target)
    return serves(written, wanted) and _script(written) == _script(wanted)


def token_for(target: str, tokens: Iterable[str]) -> str | None:
    """The token that asks for a language: the one for its region if there is one, else the general one."""
    territory = langcodes.get(target).territory

    def fit(token: str) -> tuple[bool, bool]:
        language = langcodes.get(tag_of(token))
        return language.territory == territory, language.script is not None

    return max((token for token in tokens if can_write(token, target)), key=fit, default=None)


def declared_languages(folder: Path) -> tuple[str | None, str | None]:
    """The one source and one target language that a checkpoint says it translates, where it says so."""
    settings = read_json(folder / TOKENIZER_CONFIG, optional=True)
    tags = (base(tag_of(str(settings.get(key) or ""))) for key in ("source_lang", "target_lang"))
    # Longer codes may stand for a family of languages, such as zlw for West Slavic.
    source, target = (tag if len(tag) == 2 else None for tag in tags)
    return source, target


def _script(tag: str) -> str | None:
    return langcodes.get(tag).maximize().script
