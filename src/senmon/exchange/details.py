"""What an exported line carries beside its two texts, so that it is learnt back exactly.

In a table it is a last cell that holds `{"senmon": {...}}`; in a record it is the field `senmon`.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from senmon.errors import InputError, LanguageError
from senmon.exchange.entries import GlossaryRow, Languages
from senmon.exchange.spans import spans_of, with_spans
from senmon.glossary.terms import Status, Term
from senmon.memory.exact import parse_pair
from senmon.memory.pairs import Pair
from senmon.text.languages import normalise

KEY = "senmon"
CELL_START = f'{{"{KEY}":'
_UNSHOWABLE = re.compile("(?:[\0-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|_x00(?:0D|5F)_)+")
_FORMULA = re.compile(r"""["\s]*[=+\-@]""")

Details = dict[str, Any]


def shown(text: str) -> str:
    """The text as one line of a cell."""
    return _UNSHOWABLE.sub(" ", text).strip()


def defused(cell: str) -> str:
    """A cell that a spreadsheet will not take for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def texts_of(entry: Pair | GlossaryRow) -> tuple[str, str]:
    return (str(entry.source), str(entry.target)) if isinstance(entry, Pair) else (entry.term.source, entry.term.target)


def details_of(entry: Pair | GlossaryRow, with_languages: bool) -> Details:
    """What the entry's two texts do not tell."""
    details: Details = {"languages": [entry.source_language, entry.target_language] if with_languages else ""}
    if isinstance(entry, GlossaryRow):
        details |= {"status": entry.term.status.value, "note": entry.term.note}
    else:
        details |= {"context": entry.context, "date": entry.date}
        if parse_pair(*texts_of(entry)) != (entry.source, entry.target):
            details["codes"] = [spans_of(entry.source), spans_of(entry.target)]
    return {name: value for name, value in details.items() if value}


def as_cell(details: Details) -> str:
    text = json.dumps({KEY: details}, ensure_ascii=False)
    return _UNSHOWABLE.sub(lambda run: "".join(f"\\u{ord(character):04x}" for character in run[0]), text)


def from_cell(cell: str, place: str) -> Details:
    try:
        return dict(json.loads(cell)[KEY])
    except (ValueError, TypeError, RecursionError):
        raise _damaged(place) from None


def entry_from(
    source: str, target: str, details: Mapping[str, Any], languages: Languages, place: str
) -> Pair | GlossaryRow:
    """The entry that was exported. A text that has been edited since then outranks what the details say of it."""
    tags = details.get("languages") or required(languages, place)
    try:
        source_language, target_language = map(normalise, tags)
        if "texts" in details:
            source, target = (_restored(*texts) for texts in zip(details["texts"], (source, target), strict=True))
        context, date, note, origin = (_text(details.get(name, "")) for name in ("context", "date", "note", "origin"))
        if "status" in details:
            term = Term(source, target, Status(details["status"]), note, origin)
            return GlossaryRow(term, source_language, target_language, place.rpartition(", ")[2])
        if "codes" in details and [source, target] == details.get("texts"):
            first, second = (with_spans(*side) for side in zip((source, target), details["codes"], strict=True))
        else:
            first, second = parse_pair(source, target)
        return Pair(first, second, source_language, target_language, context, date, origin)
    except (ValueError, TypeError, AttributeError, LanguageError):
        raise _damaged(place) from None


def required(languages: Languages, place: str) -> tuple[str, str]:
    if not languages.source or not languages.target:
        options = " and ".join(
            option for option, tag in (("--from", languages.source), ("--to", languages.target)) if not tag
        )
        raise LanguageError(f"{place} does not say which languages it holds. Give {options}.")
    return languages.source, languages.target


def _restored(exported: str, cell: str) -> str:
    visible = shown(exported)
    if cell in (visible, defused(visible)):
        return _text(exported)
    return cell if defused(visible) == visible else cell.removeprefix("'")


def _text(value: str) -> str:
    """Raises for anything but a string of whole characters."""
    return value.encode().decode()


def _damaged(place: str) -> InputError:
    return InputError(f'{place}: the "{KEY}" details that an export wrote here are damaged. Remove them.')
