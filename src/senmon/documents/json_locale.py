"""JSON locale files, as i18next, Flutter (ARB), FormatJS and browser extensions write them.

New strings are spliced into the file's own text, so its order, spacing and comments stay as they are.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Self

from senmon.documents.document import Segment, Skip
from senmon.errors import InputError, LanguageError
from senmon.text import languages
from senmon.text.markup import Markup

MAX_NESTING = 100

# A string or comment that is never closed runs to the end, so that a broken file is still scanned only once.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)|[\[\]{},:]|[^\s\[\]{},:"/]+', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_NON_ASCII = re.compile(r"\\u(?!00[0-7])")
_MESSAGE_FIELDS = frozenset({"message", "defaultMessage"})
_NOTE_FIELDS = frozenset({"description", "placeholders"})

_Edit = tuple[int, int, str]  # start, end, new text


@dataclass(slots=True)
class _Value:
    """A JSON value, and where it stands in the file's text."""

    name: str  # its key or index
    pointer: str  # a JSON Pointer (RFC 6901); a key that is repeated gets `~` and its position added
    line: int
    lead: int  # just after the comma or bracket before it
    start: int
    end: int
    children: dict[str, "_Value"] = field(default_factory=dict)  # by pointer
    is_metadata: bool = False

    def add(self, name: str | None, line: int, lead: int, start: int, end: int) -> "_Value":
        name = str(len(self.children)) if name is None else name
        pointer = f"{self.pointer}/{name.replace('~', '~0').replace('/', '~1')}"
        if pointer in self.children:
            pointer += f"~~{len(self.children)}"
        self.children[pointer] = _Value(name, pointer, line, lead, start, end)
        return self.children[pointer]


class JsonLocale:
    def __init__(self, data: bytes, name: str) -> None:
        self._encoding = json.detect_encoding(data)
        try:
            self._text = data.decode(self._encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{name}: line {line} is not valid UTF-8. Save the file as UTF-8.") from error
        self._name = name
        _check_syntax(self._text, name)
        self._root = _parse(self._text)
        self._inherited: list[_Edit] = []
        self._values: list[_Value] = []
        self.segments: list[Segment] = []
        self.skipped: list[Skip] = []
        self._mark_metadata()
        for value, text in self._strings(self._root):
            place = f"line {value.line} ({value.pointer[1:]})"
            if _SURROGATE.search(text + place):
                self.skipped.append(Skip(f"line {value.line}", "it holds half of a surrogate pair"))
                continue
            self._values.append(value)
            self.segments.append(Segment(Markup.parse(text), place, value.pointer))

    @property
    def languages(self) -> tuple[str | None, None]:
        locale = self._locale()
        try:
            return languages.normalise(json.loads(self._raw(locale))) if locale else None, None
        except LanguageError:
            return None, None

    def render(self, translations: Sequence[Markup], target: str) -> bytes:
        ascii_only = self._text.isascii() and bool(_ESCAPED_NON_ASCII.search(self._text))
        edits = [
            (value.start, value.end, json.dumps(str(translation), ensure_ascii=ascii_only))
            for value, segment, translation in zip(self._values, self.segments, translations, strict=True)
            if str(translation) != str(segment.source)
        ]
        if locale := self._locale():
            edits.append((locale.start, locale.end, json.dumps(target.replace("-", "_"))))
        pieces, position = [], 0
        for start, end, text in sorted(edits + self._inherited, key=lambda edit: edit[:2]):
            pieces += [self._text[position:start], text]
            position = end
        return "".join([*pieces, self._text[position:]]).encode(self._encoding)

    def inherit(self, earlier: Self, retired: Collection[str]) -> None:
        """Keep what only an earlier translation has: further keys, such as plural forms, and its own settings.

        `retired` holds the keys of strings that came from an older source. They go when the source drops them.
        """
        self._inherited = list(self._inherit(self._root, earlier, earlier._root, retired))

    def _inherit(self, ours: _Value, earlier: Self, theirs: _Value, retired: Collection[str]) -> Iterator[_Edit]:
        kind, their_kind = self._text[ours.start], earlier._text[theirs.start]
        if ours.is_metadata or theirs.is_metadata:
            return
        if kind == their_kind and kind in "[{":
            yield from self._inherit_children(ours, earlier, theirs, retired)
        elif kind == '"' == their_kind and json.loads(self._raw(ours)).strip():
            return  # a segment
        elif earlier._is_retired(theirs, retired) or (their_kind == "n" and kind in '"[{'):
            return  # null marks a missing translation
        elif kind == their_kind or kind not in '"[{':
            yield ours.start, ours.end, earlier._raw(theirs)
        else:
            raise InputError(
                f"{earlier._name}: line {theirs.line} holds another kind of value than line {ours.line} of "
                f"{self._name}, so an update would lose it. Give both the same structure."
            )

    def _inherit_children(
        self, ours: _Value, earlier: Self, theirs: _Value, retired: Collection[str]
    ) -> Iterator[_Edit]:
        previous: _Value | None = None
        first: list[str] = []  # members that stand before any of ours
        for pointer, child in theirs.children.items():
            if pointer in ours.children:
                previous = ours.children[pointer]
                yield from self._inherit(previous, earlier, child, retired)
            elif not child.is_metadata and not earlier._is_retired(child, retired):
                member = earlier._text[child.lead : child.end]
                if previous:
                    yield previous.end, previous.end, f",{member}"
                else:
                    first.append(member)
        if first:
            yield ours.start + 1, ours.start + 1, ",".join(first) + ("," if ours.children else "")

    def _is_retired(self, value: _Value, retired: Collection[str]) -> bool:
        pointers = [string.pointer for string, _ in self._strings(value)]
        return bool(pointers) and all(pointer in retired for pointer in pointers)

    def _mark_metadata(self) -> None:
        entries = []
        for entry in self._root.children.values():
            describes = entry.name.startswith("@") and self._text[entry.start] == "{"
            entry.is_metadata = describes or entry.name.startswith("@@") or entry.name == "$schema"
            if not entry.is_metadata:
                entries.append(entry)
        named_so = PurePath(self._name).name.lower() == "messages.json"
        shapes = [{child.name for child in entry.children.values()} for entry in entries]
        if not all(names & _MESSAGE_FIELDS and names <= _MESSAGE_FIELDS | _NOTE_FIELDS for names in shapes):
            return
        notes = [child for entry in entries for child in entry.children.values() if child.name in _NOTE_FIELDS]
        for note in notes:
            note.is_metadata = True
        if notes and not named_so:
            self.skipped.append(Skip(f"line {notes[0].line}", "each message's description is taken for a note"))

    def _strings(self, value: _Value) -> Iterator[tuple[_Value, str]]:
        if value.is_metadata:
            return
        if self._text[value.start] == '"' and (text := json.loads(self._raw(value))).strip():
            yield value, text
        for child in value.children.values():
            yield from self._strings(child)

    def _locale(self) -> _Value | None:
        locale = self._root.children.get("/@@locale")
        return locale if locale and self._text[locale.start] == '"' else None

    def _raw(self, value: _Value) -> str:
        return self._text[value.start : value.end]


def _check_syntax(text: str, name: str) -> None:
    depth = 0

    def without_comment(token: re.Match[str]) -> str:
        nonlocal depth
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_NESTING:
            raise InputError(f"{name}: the JSON is nested deeper than the limit of {MAX_NESTING} levels.")
        return re.sub(".", " ", token[0]) if token[0].startswith("/") else token[0]

    try:
        json.loads(_TOKEN.sub(without_comment, text), parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}: line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). Correct it there."
        ) from error


def _parse(text: str) -> _Value:
    """The tree of a text that is known to be valid."""
    roots: list[_Value] = []
    parents: list[_Value] = []
    name: str | None = None
    line, counted, lead = 1, 0, 0
    for token in _TOKEN.finditer(text):
        kind = text[token.start()]
        if kind == ",":
            lead = token.end()
        elif kind in "]}":
            parents.pop().end = token.end()
        elif kind in ":/":
            continue
        elif name is None and parents and text[parents[-1].start] == "{":
            name = json.loads(token[0])
        else:
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            if parents:
                value = parents[-1].add(name, line, lead, *token.span())
            else:
                roots.append(value := _Value("", "", line, lead, *token.span()))
            name = None
            if kind in "[{":
                parents.append(value)
                lead = token.end()
    return roots[0]
