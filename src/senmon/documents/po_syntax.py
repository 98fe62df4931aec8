"""The syntax of gettext catalogues. Entries keep their lines, so that an untouched one is written back as it was."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from senmon.errors import InputError

LINE_BREAK = re.compile(r"\r\n?|\n")

_STRING_LINE = re.compile(r'\s*(msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\d{1,2}\])?)?\s*((?:"(?:[^"\\]|\\.)*+"\s*)++)')
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_FIELD_ORDER = re.compile(r"(msgctxt )?msgid (msgstr|msgid_plural( msgstr\[\d+\])+)")
_ESCAPE = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9a-fA-F]{1,2})+)|\\(.)")
_ESCAPED = dict(zip('\\"abfnrtv', '\\"\a\b\f\n\r\t\v', strict=True))
_ESCAPES = str.maketrans({character: f"\\{letter}" for letter, character in _ESCAPED.items()})


@dataclass(slots=True)
class Message:
    line: int = 0  # of its first keyword
    comments: list[str] = field(default_factory=list)
    source_lines: list[str] = field(default_factory=list)
    target_lines: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)  # msgctxt, msgid, msgstr[0] and so on, unescaped

    @property
    def context(self) -> str:
        return self.fields.get("msgctxt", "")

    @property
    def sources(self) -> list[str]:
        """The msgid, and the plural one if there is one."""
        return [text for keyword, text in self.fields.items() if keyword.startswith("msgid")]

    @property
    def targets(self) -> list[str]:
        return [text for keyword, text in self.fields.items() if keyword.startswith("msgstr")]

    @property
    def key(self) -> str:
        """Context and msgid, joined as gettext joins them. The header's is empty."""
        return (f"{self.context}\x04" if "msgctxt" in self.fields else "") + self.fields["msgid"]

    @property
    def flags(self) -> list[str]:
        lines = [line[2:] for line in self.comments if line.startswith("#,")]
        return [flag.strip() for flag in ",".join(lines).split(",") if flag.strip()]

    def set_flags(self, flags: list[str]) -> None:
        if flags != self.flags:
            kept = [line for line in self.comments if not line.startswith("#,")]
            place = next((index for index, line in enumerate(kept) if line.startswith("#|")), len(kept))
            self.comments = kept[:place] + ([f"#, {', '.join(flags)}"] if flags else []) + kept[place:]

    def set_targets(self, targets: list[str]) -> None:
        keywords = [f"msgstr[{form}]" for form in range(len(targets))] if len(self.sources) > 1 else ["msgstr"]
        written = dict(zip(keywords, targets, strict=True))
        self.fields = {key: text for key, text in self.fields.items() if not key.startswith("msgstr")} | written
        self.target_lines = []
        for keyword, text in written.items():
            lines = [quoted(line) for line in re.findall(r".*\n|.+", text)] or ['""']
            self.target_lines += [f"{keyword} {lines[0]}"] if len(lines) == 1 else [f'{keyword} ""', *lines]


def quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def parse(text: str, name: str) -> Iterator[Message | list[str]]:
    """The messages, and between them the lines that belong to none: blank ones and obsolete entries."""
    message, keyword, strings = Message(), "", dict[str, list[str]]()
    for number, line in enumerate(LINE_BREAK.split(text.removesuffix("\n").removesuffix("\r")), 1):
        is_comment = line.lstrip()[:1] in ("", "#")
        found = None if is_comment else _STRING_LINE.fullmatch(line)
        if not is_comment and not (found and (found[1] or keyword)):
            raise InputError(f"{name}:{number}: expected a keyword such as msgid and a string in quotation marks.")
        starts_anew = found[1] in ("msgctxt", "msgid") if found else bool(line.strip())
        if starts_anew and message.target_lines:
            yield from _finished(message, strings, name)
            message, keyword, strings = Message(), "", {}
        if found:
            message.line = message.line or number
            if found[1]:
                keyword = "".join(found[1].split())
                if keyword in strings:
                    raise InputError(f"{name}:{number}: the entry has a second {keyword}. Is a line missing?")
            strings.setdefault(keyword, []).extend(_STRING.findall(found[2]))
        if keyword:
            (message.target_lines if keyword.startswith("msgstr") else message.source_lines).append(line)
        else:
            message.comments.append(line)
            if line.startswith("#~") or not any(map(str.strip, (line, message.comments[0]))):
                yield message.comments
                message.comments = []
    if keyword:
        yield from _finished(message, strings, name)
    else:
        yield message.comments


def _finished(message: Message, strings: dict[str, list[str]], name: str) -> Iterator[Message | list[str]]:
    forms = [keyword for keyword in strings if "[" in keyword]
    if not _FIELD_ORDER.fullmatch(" ".join(strings)) or forms != [f"msgstr[{form}]" for form in range(len(forms))]:
        raise InputError(
            f"{name}:{message.line}: the entry has {', '.join(strings)}. "
            "It needs msgid and msgstr, or msgid, msgid_plural and msgstr[0], msgstr[1] and so on."
        )
    try:
        message.fields = {keyword: _ESCAPE.sub(_unescaped, "".join(pieces)) for keyword, pieces in strings.items()}
    except ValueError:
        raise InputError(f"{name}:{message.line}: escaped bytes are not UTF-8. Write the characters instead.") from None
    blank_lines = []
    while not message.target_lines[-1].strip():
        blank_lines.append(message.target_lines.pop())
    yield message
    yield blank_lines[::-1]


def _unescaped(escape: re.Match[str]) -> str:
    if not escape[1]:
        return _ESCAPED.get(escape[2], "'" if escape[2] == "'" else escape[0])
    return bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in escape[1].split("\\")[1:]).decode()
