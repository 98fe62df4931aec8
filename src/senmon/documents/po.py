"""gettext PO and POT catalogues. Untranslated and fuzzy entries are translated, and the result is marked fuzzy."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from senmon.documents import po_syntax
from senmon.documents.bitext import CONFLICT, OTHER_LANGUAGE, more_exact, stated
from senmon.documents.document import Segment, Skip
from senmon.documents.plural_forms import PluralForms
from senmon.documents.po_syntax import Message
from senmon.errors import InputError
from senmon.text.accelerators import marker_of
from senmon.text.decoding import decode
from senmon.text.languages import serves
from senmon.text.markup import Markup

_CHARSET = re.compile(rb'"Content-Type:[^"]*charset=([\w-]+)', re.I)
_LANGUAGE = re.compile(rb'"Language: *([\w@-]+)')
_PLACEHOLDER_START = re.compile(r"[%{]")
_EXTRACTED = ("#.", "#:")  # comments that come from the program's source, not from a translator


class Catalogue:
    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        text = _text(data, name)
        self._newline = first_break[0] if (first_break := po_syntax.LINE_BREAK.search(text)) else "\n"
        self._blocks = list(po_syntax.parse(text, name))
        messages: dict[str, Message] = {}
        for block in self._blocks:
            if isinstance(block, Message) and (first := messages.setdefault(block.key, block)) is not block:
                raise InputError(f"{name}:{block.line}: the entry repeats line {first.line}. Merge them with msguniq.")
        if "" not in messages:
            messages[""] = Message(source_lines=['msgid ""'], fields={"msgid": "", "msgstr": ""})
            self._blocks[:0] = [messages[""], [""]]
        self._header = messages.pop("")
        self.messages = list(messages.values())
        self._pending = [message for message in self.messages if _needs_translation(message)]
        self.skipped: list[Skip] = []

    @property
    def languages(self) -> tuple[str | None, str | None]:
        return stated(self._field("X-Source-Language")), stated(self._field("Language"))

    @property
    def plural_forms(self) -> PluralForms | None:
        return PluralForms.parse(self._field("Plural-Forms"))

    @property
    def segments(self) -> list[Segment]:
        marker = marker_of(message.sources[0] for message in self.messages)
        return [
            Segment(Markup.parse(text.strip("\n")), f"line {each.line}", each.key + suffix, each.context, marker)
            for each in self._pending
            for text, suffix in zip(each.sources, ("", "\0plural"), strict=False)
        ]

    def adopt(self, earlier: Self) -> None:
        """Take over the translations, fuzzy flags and comments of unchanged entries from an earlier output."""
        translated = {message.key: message for message in earlier.messages if any(message.targets)}
        adopted = set()
        for message in self.messages:
            old = translated.get(message.key)
            if old and old.sources == message.sources and (_needs_translation(message) or "fuzzy" not in old.flags):
                if not _needs_translation(message) and message.targets != old.targets:
                    self.skipped.append(Skip(f"line {message.line}", CONFLICT))
                _take_over(message, old)
                adopted.add(message.key)
        self._pending = [message for message in self._pending if message.key not in adopted]
        if adopted:  # their plural forms follow the earlier header, which also names the reviewer
            created = self._field("POT-Creation-Date")
            _take_over(self._header, earlier._header)
            if created:
                self._set_fields({"POT-Creation-Date": created})

    def render(self, translations: Sequence[Markup], target: str) -> bytes:
        forms = self._forms_for(target)
        remaining = iter(translations)
        for message in self._pending:
            texts = [_with_newlines_of(source, str(next(remaining))) for source in message.sources]
            _fill(message, _spread(message, texts, forms) if forms and len(texts) > 1 else texts)
        fields = {"MIME-Version": self._field("MIME-Version") or "1.0", "Content-Transfer-Encoding": "8bit"}
        if "charset=utf-8" not in self._field("Content-Type").lower():
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        if more_exact(language := self.languages[1], target) != language:
            fields["Language"] = target.replace("-", "_")
        self._set_fields(fields | ({"Plural-Forms": forms.rule} if forms else {}))
        lines = (
            line
            for block in self._blocks
            for line in (
                block.comments + block.source_lines + block.target_lines if isinstance(block, Message) else block
            )
        )
        return "".join(line + self._newline for line in lines).encode()

    def _forms_for(self, target: str) -> PluralForms | None:
        """The header's rule if it was meant for this language or translations follow it, and else the usual one."""
        language, pending = self.languages[1], {message.key for message in self._pending}
        kept = [message for message in self.messages if message.key not in pending and any(message.targets)]
        counts = {len(message.targets) for message in kept if len(message.sources) > 1}
        own, usual = self.plural_forms, PluralForms.of_language(target)
        forms = own if own and (serves(language, target) if language else counts or not usual) else usual
        if language and not serves(language, target):
            self.skipped += [Skip(f"line {message.line}", OTHER_LANGUAGE.format(language)) for message in kept]
            if forms and counts - {forms.count}:
                raise InputError(
                    f"{self._name} holds plural translations in {language}, which do not fit {target}. "
                    "Translate its template (.pot) instead."
                )
        if not forms and any(len(message.sources) > 1 for message in self._pending):
            raise InputError(
                f"{self._name}: the plural rule of {target} is unknown. Put Language and Plural-Forms in the header."
            )
        return forms

    def _field(self, name: str) -> str:
        found = _field_pattern(name).search(self._header.targets[0])
        return found[1].strip() if found else ""

    def _set_fields(self, fields: dict[str, str]) -> None:
        for name, value in fields.items():
            if self._field(name) != value:
                text, line = self._header.targets[0], f"{name}: {value}"
                if found := _field_pattern(name).search(text):
                    self._header.set_targets([text[: found.start()] + line + text[found.end() :]])
                else:
                    self._header.set_targets([f"{text.rstrip()}\n{line}\n".lstrip()])


def same_placeholders(sources: Sequence[str]) -> bool:
    """False for "One file" and "%d files": the translation of one cannot then stand in for the other's."""
    return len({tuple(sorted(_PLACEHOLDER_START.findall(source))) for source in sources}) == 1


def _text(data: bytes, name: str) -> str:
    if (charset := _CHARSET.search(data)) and not data.startswith(codecs.BOM_UTF8):
        with suppress(LookupError, UnicodeDecodeError):  # a template says CHARSET, and editors leave the header stale
            return data.decode(charset[1].decode())
    language = _LANGUAGE.search(data)
    return decode(data, name, list(filter(None, [language and stated(language[1].decode())])))


def _field_pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"^{name}:(.*)", re.I | re.M)


def _needs_translation(message: Message) -> bool:
    return bool(message.sources[0]) and ("fuzzy" in message.flags or not all(message.targets))


def _with_newlines_of(source: str, translation: str) -> str:
    """msgfmt insists that both begin and end alike."""
    if not source.strip("\n"):
        return source
    start, end = len(source) - len(source.lstrip("\n")), len(source.rstrip("\n"))
    return source[:start] + translation.strip("\n") + source[end:]


def _spread(message: Message, texts: list[str], forms: PluralForms) -> list[str]:
    """A text for each plural form. The form for 1 must show the number if other numbers take it too."""
    targets = [texts[1]] * forms.count
    if forms.count > 1 and (not forms.singular_is_shared or same_placeholders(message.sources)):
        targets[forms.singular] = texts[0]
    return targets


def _fill(message: Message, targets: list[str]) -> None:
    if "fuzzy" not in message.flags:  # plural forms that a person has already written stay
        written = dict(enumerate(message.targets))
        targets = [written.get(form) or target for form, target in enumerate(targets)]
    # A fuzzy text is usually msgmerge's guess, but it may be a person's unfinished work.
    replaced = [text for text in dict.fromkeys(message.targets) if text and text not in targets]
    message.comments[:0] = [f"# earlier draft: {po_syntax.quoted(text)}" for text in replaced]
    message.set_targets(targets)
    message.set_flags(message.flags if "fuzzy" in message.flags else ["fuzzy", *message.flags])


def _take_over(message: Message, old: Message) -> None:
    """What translators wrote comes from the old entry, and what the program's source says from the new one."""
    flags = [flag for flag in message.flags if flag != "fuzzy"]
    extracted = [line for line in message.comments if line.startswith(_EXTRACTED)]
    message.comments, message.fields = list(old.comments), dict(old.fields)
    message.source_lines, message.target_lines = old.source_lines, old.target_lines
    if extracted != [line for line in old.comments if line.startswith(_EXTRACTED)]:
        message.comments = [line for line in old.comments if not line.startswith((*_EXTRACTED, "#,", "#|"))] + extracted
    if {*flags, "fuzzy"} != {*message.flags, "fuzzy"} or ("fuzzy" in old.flags) != ("fuzzy" in message.flags):
        message.set_flags(["fuzzy", *flags] if "fuzzy" in old.flags else flags)
