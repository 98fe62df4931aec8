"""Language tags: one spelling for each, and when data in one variant may serve another."""

from collections.abc import Iterable
from functools import lru_cache

import langcodes

from senmon.errors import LanguageError


@lru_cache(maxsize=1024)
def normalise(code: str) -> str:
    """The BCP 47 tag for a code as users write it: `EN_us` is `en-US` and `ger` is `de`."""
    code = code.strip()
    if not langcodes.tag_is_valid(code) or not langcodes.get(code).language:
        raise LanguageError(f"{code!r} is not a language code. Use one such as en, de, ja or pt-BR.")
    return langcodes.standardize_tag(code)


def base(tag: str) -> str:
    """The language of a normalised tag, without script or region."""
    return tag.partition("-")[0]


@lru_cache(maxsize=1024)
def serves(stored: str, wanted: str) -> bool:
    """Whether text in one normalised tag may be used for another: `de-DE` serves `de`, but `pt-PT` not `pt-BR`."""
    if base(stored) != base(wanted):
        return False
    if "-" not in stored or "-" not in wanted:
        return True
    first, second = langcodes.get(stored), langcodes.get(wanted)
    if first.territory and second.territory and first.territory != second.territory:
        return False
    return first.maximize().script == second.maximize().script


def choose(offered: Iterable[str], wanted: str, name: str) -> str | None:
    """Which of the normalised tags that the file `name` offers to use for `wanted`, if any."""
    serving = sorted({tag for tag in offered if serves(tag, wanted)})
    if wanted in serving:
        return wanted
    if "-" in wanted and len(serving) > 1:  # zh-Hans is closer to zh-CN than plain zh is
        serving = [tag for tag in serving if "-" in tag]
    if len(serving) > 1:
        raise LanguageError(f"{name} holds {' and '.join(serving)}, so {wanted} is ambiguous. Name one of them.")
    return serving[0] if serving else None
