"""HTML's tokens, and what its elements mean to a translator."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

# Every alternative also matches when the file ends early, so no opener is ever scanned twice.
_VALUE = r"""(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
TEMPLATE = r"(?P<variable>\{\{[^{}]*+\}\}\}?)|\{%[^%]*+%\}"
TOKEN = re.compile(
    rf"""<(?P<closes>/?)(?P<name>[A-Za-z][^\s/>]*+)(?P<attributes>(?:[^>=/]++|=\s*+{_VALUE}|/(?!>))*+)(?P<empty>/?)>?
    | <!--(?:-?>|.*?(?:--!?>|\Z)) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <\?(?:php|=).*?(?:\?>|\Z) | <%.*?(?:%>|\Z)
    | <[!?/][^>]*+>? | &(?P<entity>[A-Za-z][\w.-]*+;) | {TEMPLATE}""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(rf"([^\s/=]++)(?:\s*+=\s*+({_VALUE}))?", re.ASCII)


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_ENDS_PARAGRAPH = _names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search section summary table ul xmp"
)
# Elements that end a segment. Any other, known or not, flows inside a sentence, as it does in a browser.
BLOCKS = _ENDS_PARAGRAPH | _names(
    "audio base body button canvas caption col colgroup datalist frame frameset head html iframe legend link meta "
    "noembed noframes noscript object optgroup option select tbody td template textarea tfoot th thead title tr video"
)
VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
RAW_TEXT = _names("iframe noembed script style textarea title xmp")  # no tags are read inside these
NOT_PROSE = _names("code kbd math pre rp rt samp script style svg var")
SILENT = _names("br rp rt script source style wbr")  # no word of the sentence around them

_CELLS = _names("td th")
# Start tags that end an open element: what they end, unless one of the second set lies between.
IMPLIED_ENDS: dict[str, list[tuple[frozenset[str], frozenset[str]]]] = {}
for _starts, _ended, _shields in [
    (_ENDS_PARAGRAPH, _names("p"), _names("button caption object table td template th")),
    (_names("li"), _names("li"), _names("menu ol ul")),
    (_names("dd dt"), _names("dd dt"), _names("dl")),
    (_CELLS | {"tr"}, _CELLS, _names("table")),
    (_names("tr"), _names("tr"), _names("table")),
    (_names("tbody tfoot"), _names("caption tbody thead"), _names("table")),
    (_names("optgroup option"), _names("option"), _names("select")),
    (_names("body"), _names("head"), _names("")),
    (_names("rp rt"), _names("rp rt"), _names("ruby")),
]:
    for _start in _starts:
        IMPLIED_ENDS.setdefault(_start, []).append((_ended, _shields))

_PROSE_ATTRIBUTES = _names("abbr alt aria-description aria-label aria-placeholder label placeholder title")
_PROSE_META = _names("description keywords og:description og:image:alt og:title twitter:description twitter:title")


class Attribute(NamedTuple):
    start: int  # of the value, inside any quotation marks
    end: int
    value: str
    quote: str


def attributes_of(tag: re.Match[str]) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for found in _ATTRIBUTE.finditer(tag.string, *tag.span("attributes")):
        start, end = found.span(2) if found[2] else (found.end(), found.end())
        quote = found[2][0] if found[2] and found[2][0] in "\"'" else ""
        start, end = start + len(quote), end - len(quote)
        attributes.setdefault(found[1].lower(), Attribute(start, end, html.unescape(tag.string[start:end]), quote))
    return attributes


def value_of(attributes: dict[str, Attribute], name: str) -> str:
    return attributes[name].value.strip().lower() if name in attributes else ""


def prose_attributes(element: str, attributes: dict[str, Attribute]) -> Iterator[Attribute]:
    """The attributes that people read. A named button's value is sent with its form, so it must not change."""
    kind = value_of(attributes, "type")
    is_button = element == "input" and kind in ("button", "reset", "submit") and "name" not in attributes
    is_summary = element == "meta" and (value_of(attributes, "name") or value_of(attributes, "property")) in _PROSE_META
    for name, attribute in attributes.items():
        is_prose = name in _PROSE_ATTRIBUTES and element != "link"
        if is_prose or (name == "value" and is_button) or (name == "content" and is_summary):
            yield attribute
