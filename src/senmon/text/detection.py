"""Telling the language of a text, when the user has not named it."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any

from senmon.text.languages import base
from senmon.text.protected import has_words

_MOST_TEXTS = 50
_MOST_CHARACTERS = 400  # of each
_DECISIVE_LEAD = 25.0  # in log-probability, of a language that is no candidate over the best one that is


def detect(texts: Iterable[str], candidates: Iterable[str] = ()) -> str | None:
    """The likeliest of the candidate tags, or of all languages if there are none.

    None if the texts have no words, or are clearly in some other language.
    """
    sample = " ".join(islice(filter(has_words, (text[:_MOST_CHARACTERS] for text in texts)), _MOST_TEXTS))
    if not sample:
        return None
    ranking: list[tuple[str, float]] = _identifier().rank(sample)
    tags = {base(tag): tag for tag in reversed(list(candidates))}
    if not tags:
        return ranking[0][0]
    close = (language for language, score in ranking if ranking[0][1] - score < _DECISIVE_LEAD)
    return next((tags[language] for language in close if language in tags), None)


def is_foreign(text: str, *languages: str) -> bool:
    """Whether a text is clearly in none of these languages. It never is, if one of them cannot be recognised."""
    known = _identifier().nb_classes
    return all(base(tag) in known for tag in languages) and has_words(text) and not detect([text], languages)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
