"""Records: one JSON object a line, with a source text and what is known about it."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO, TypeVar

from senmon.documents.document import Skip
from senmon.errors import InputError
from senmon.exchange import details
from senmon.exchange.entries import Entry, GlossaryRow, Languages
from senmon.exchange.sentences import source_language
from senmon.glossary.terms import Term
from senmon.memory.pairs import Example, Pair
from senmon.text.decoding import read_lines

_Value = TypeVar("_Value")
_SHAPE = 'Each line is one object, such as {"source": "Close the valve."}.'


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    source: str
    target: str | None = None
    domain: str | None = None
    context: tuple[str, ...] = ()  # earlier turns, oldest first
    signals: Mapping[str, str] = field(default_factory=dict)
    terms: tuple[Term, ...] = ()  # one with an empty source is a phrase that must appear
    fields: Mapping[str, Any] = field(default_factory=dict, repr=False)  # the whole object, unchecked


def read_records(stream: BinaryIO, name: str, languages: Collection[str] = ()) -> Iterator[Record]:
    for number, line in enumerate(read_lines(stream, name, languages), 1):
        if line.strip():
            yield _parse_record(line, name, number)


def _parse_record(line: str, name: str, number: int) -> Record:
    place = f"{name}, line {number}"
    try:
        fields = json.loads(line)
        if "\\u" in line:
            json.dumps(fields, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise InputError(f"{place}, column {error.colno}: not JSON ({error.msg}). {_SHAPE}") from None
    except UnicodeEncodeError:
        raise InputError(f"{place}: a \\u escape is half of a character. Complete it or remove it.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{place}: a value is nested too deeply, or is too large. {_SHAPE}") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("source"), str):
        raise InputError(f'{place}: there is no "source" text. {_SHAPE}')

    def checked(value: object, kind: type[_Value], key: str, expected: str) -> _Value:
        if not isinstance(value, kind):
            raise InputError(f'{place}: "{key}" must be {expected}.')
        return value

    def optional(key: str, kind: type[_Value], expected: str) -> _Value | None:
        return None if fields.get(key) is None else checked(fields[key], kind, key, expected)

    turns, signals = "a list of strings", 'an object such as {"venue": "clinic"}'
    terms = 'a list such as [{"source": "valve", "target": "Ventil"}]'

    def term(value: object) -> Term:
        row = checked(value, dict, "terms", terms)
        source, target = row.get("source") or "", row.get("target")
        target = checked(target, str, "terms", terms).strip() or None
        return Term(checked(source, str, "terms", terms).strip(), checked(target, str, "terms", terms))

    def signal(value: object) -> str:
        return json.dumps(value) if isinstance(value, int | float) else checked(value, str, "signals", signals)

    return Record(
        number,
        fields["source"],
        optional("target", str, "a string"),
        optional("domain", str, "a string"),
        tuple(checked(turn, str, "context", turns) for turn in optional("context", list, turns) or ()),
        {key: signal(value) for key, value in (optional("signals", dict, signals) or {}).items() if value is not None},
        tuple(map(term, optional("terms", list, terms) or ())),
        fields,
    )


def read(stream: BinaryIO, name: str, languages: Languages, *, glossary: bool = False) -> Iterator[Entry]:
    """A pair for each record with a target, an example for each without one or with turns or signals, and its terms.

    In a `glossary`, the pairs are terms too.
    """
    for record in read_records(stream, name, languages.both):
        line = f"line {record.line}"
        extras = record.fields.get(details.KEY, {})
        if not isinstance(extras, dict):
            extras = {}
        if not record.source.strip() and "status" not in extras:
            yield Skip(line, "the source is empty")
            continue
        if record.target is not None and not record.target.strip():
            yield Skip(line, "the target is empty")
        elif record.target:
            exact = {**extras, "texts": [record.source, record.target]}
            entry = details.entry_from(record.source, record.target, exact, languages, f"{name}, {line}")
            if glossary and isinstance(entry, Pair):
                listed = Term(record.source, record.target, origin=entry.origin)
                entry = GlossaryRow(listed, entry.source_language, entry.target_language, line)
            yield entry
        if record.target is None or record.context or record.signals:
            language = source_language(extras.get("language") or languages.source, name)
            origin = str(extras.get("origin", ""))
            yield Example(record.source, language, record.context, tuple(record.signals.items()), origin)
        for term in record.terms:
            if term.source:
                yield GlossaryRow(term, *details.required(languages, name), line)
            else:
                yield Skip(line, f"the phrase {term.target!r} has no source, so it would apply to every text")


def write(entries: Iterable[Pair | GlossaryRow | Example], stream: BinaryIO) -> None:
    for entry in entries:
        record: dict[str, Any]
        if isinstance(entry, Example):
            record = {"source": entry.text, "context": entry.context, "signals": dict(entry.signals)}
            record = {key: value for key, value in record.items() if value}
            record[details.KEY] = {"language": entry.language}
        else:
            source, target = details.texts_of(entry)
            record = {"source": source, "target": target, details.KEY: details.details_of(entry, with_languages=True)}
        record[details.KEY]["origin"] = entry.origin
        stream.write(f"{json.dumps(record, ensure_ascii=False)}\n".encode())
