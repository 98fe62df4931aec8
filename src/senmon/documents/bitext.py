"""What the formats that hold a source beside its translation share."""

from functools import lru_cache

from senmon.errors import LanguageError
from senmon.text.languages import normalise, serves

CONFLICT = "the input and the earlier output hold different translations, and the output's stays"
OTHER_LANGUAGE = "the file's translation in {} stays"

_LEGACY_REGIONS = {"01": "", "EM": "ES", "CHS": "Hans", "CHT": "Hant"}  # from Wordfast, Trados and .NET


@lru_cache(maxsize=1024)
def stated(code: str | None) -> str | None:
    """The normalised tag, or None for a blank or a template's `LANGUAGE`. Locale names such as sr@latin count."""
    locale, _, modifier = (code or "").partition("@")
    language, _, region = locale.partition(".")[0].strip().replace("_", "-").partition("-")
    region = _LEGACY_REGIONS.get(region.upper(), region)
    try:
        return normalise("-".join(filter(None, (language, "Latn" if modifier == "latin" else "", region))))
    except LanguageError:
        return None


def more_exact(stated: str | None, wanted: str) -> str:
    """A file's own de-DE stays when de is wanted. Otherwise the wanted tag holds."""
    return stated if stated and serves(stated, wanted) and stated.count("-") >= wanted.count("-") else wanted
