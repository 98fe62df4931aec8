"""HTML: whole pages and fragments, as they are written and not as they should be."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from senmon.documents.html_flow import Flow
from senmon.documents.html_syntax import TOKEN, attributes_of, value_of
from senmon.documents.splicing import SplicedDocument
from senmon.text.decoding import decode
from senmon.text.markup import Markup

_XML_ENCODING = re.compile(r"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
# Labels that browsers read as a larger encoding (WHATWG Encoding), or that Python knows by another name.
_BROWSER_ENCODINGS = {
    **dict.fromkeys(["ascii", "iso-8859-1", "latin1", "us-ascii"], "cp1252"),
    **dict.fromkeys(["shift-jis", "shift_jis", "sjis", "windows-31j", "x-sjis"], "cp932"),
    **dict.fromkeys(["gb2312", "gbk"], "gb18030"),
    **dict.fromkeys(["euc-kr", "ks_c_5601-1987"], "cp949"),
}


class HtmlDocument(SplicedDocument):
    def __init__(self, data: bytes, name: str, languages: Collection[str] = ()) -> None:
        super().__init__(_decoded(data, name, languages), data)
        self._is_evidently_utf8 = not data.isascii() and data.endswith(self.text.encode())
        self._needs_charset = False
        self._flow = Flow(self)
        self._flow.scan(0, len(self.text))
        self._flow.flush()

    def render(self, translations: Sequence[Markup], target: str) -> bytes:
        is_ascii = self.text.isascii() and all(translation.plain.isascii() for translation in translations)
        is_changed = not self.text.isascii() or list(translations) != [segment.source for segment in self.segments]
        self._needs_charset = is_changed and not is_ascii and not self._is_evidently_utf8
        return super().render(translations, target)

    def _declarations(self, target: str) -> Iterator[tuple[int, int, str]]:
        # The first language named is the page's. Any other marks a quotation or a link to another edition.
        languages = [attribute for attribute in self._flow.language_attributes if attribute.value.strip()]
        for attribute in languages:
            if _primary(attribute.value) == _primary(languages[0].value):
                yield attribute.start, attribute.end, target
        charsets = list(_charsets(self.text))
        yield from ((*found.span(1), "utf-8") for found in charsets if found[1].lower() != "utf-8")
        if self._needs_charset and not charsets:  # or a browser would read the page as Windows-1252
            openers = [tag for tag in _start_tags(self.text) if tag["name"].lower() in ("html", "head")]
            yield from ((tag.end(), tag.end(), '<meta charset="utf-8"/>') for tag in openers[:2][-1:])


def _decoded(data: bytes, name: str, languages: Collection[str]) -> str:
    """A page is read in the encoding that it declares, unless its bytes show that it has been converted since."""
    declared = next(_charsets(data.decode("latin-1")), None)
    label = declared[1].lower() if declared else "utf"
    if not label.startswith(("utf", "unicode")):
        with suppress(UnicodeError, LookupError):
            is_converted = not data.isascii() and data.decode(errors="ignore").encode() == data
            return data.decode("utf-8-sig" if is_converted else _BROWSER_ENCODINGS.get(label, label))
    return decode(data, name, languages)


def _charsets(text: str) -> Iterator[re.Match[str]]:
    if declaration := _XML_ENCODING.match(text):
        yield declaration
    for tag in _start_tags(text):
        if tag["name"].lower() == "meta":
            attributes = attributes_of(tag)
            is_declaration = "charset" in attributes or value_of(attributes, "http-equiv") == "content-type"
            if is_declaration and (charset := _CHARSET.search(text, *tag.span())):
                yield charset


def _start_tags(text: str) -> Iterator[re.Match[str]]:
    """The start tags ahead of the page's body."""
    for tag in TOKEN.finditer(text):
        if tag["name"] and not tag["closes"]:
            if tag["name"].lower() == "body":
                return
            yield tag


def _primary(language: str) -> str:
    return re.split("[-_]", language.strip().lower())[0]
