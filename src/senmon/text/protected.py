"""Spans of plain text that must come through translation byte for byte."""

import re
from enum import StrEnum

import regex


class Kind(StrEnum):
    PLACEHOLDER = "placeholder"  # named or numbered, so it may move
    UNNUMBERED = "unnumbered"  # %s or {}: filled in turn, so all of these must keep their order
    URL = "url"
    EMAIL = "email"
    PATH = "path"
    CODE = "code"
    ENTITY = "entity"
    ESCAPE = "escape"  # \n or %%: stands for a character, not for a word
    IDENTIFIER = "identifier"
    EMOJI = "emoji"


_SIZE_AND_TYPE = r"(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:(?:hh|ll|[hlLzjt])?[diouxXeEfFgG]|[aAbcCmprsSvq@]|t[A-Za-z])"
_PRINTF = rf"[-+#0',]{{0,3}}{_SIZE_AND_TYPE}"
_FIELD = r"(?:![rsa])?(?::[^{}\n]{0,40}(?:\{\w{0,40}\}[^{}\n]{0,9})?)?"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
_ADDRESS = r"""[^\s<>"“”„«»`()\[\]\ufffc\u3000-\u303f\uff00-\uffef\u3041-\u3096\U0001f000-\U0001faff]"""
_ADDRESS_TAIL = rf"(?:[.,;:!?'’]*+(?:{_ADDRESS}|\({_ADDRESS}{{0,200}}+\)|\[\w{{0,40}}\]))"
_STEP = r"[\w@%+~$*-]++(?:\.++[\w@%+~$*-]++)*+"
_EXTENSIONS = (
    "txt|md|rst|pdf|docx?|xlsx?|pptx?|od[tsp]|csv|tsv|json|ya?ml|toml|xml|html?|css|js|ts|py|sh|cpp|java|exe|dll|ini"
    "|cfg|conf|log|zip|gz|png|jpe?g|gif|svg|mp[34]|sql|bat"
)
_DATE_FIELD = r"(?i:yyyy|yy|m{2,4}|dd|hh|ss)"
_PICTURE = r"(?:\p{Emoji_Presentation}|\p{Emoji}\ufe0f|(?![©®™‼⁉↔-↪▪▫▶◀])\p{Extended_Pictographic})"
_PICTURE_TAIL = r"[\p{Emoji_Modifier}\ufe0e\ufe0f\u20e3\U000e0020-\U000e007f]*+"

# Each row is a kind, a clue that is cheap to look for, and the pattern. The leftmost match wins, then the earlier row.
# Patterns either have a bounded length or start only where their run of characters does, which keeps time linear.
_ROWS = [
    (
        Kind.CODE,
        "`",
        r"(?:(?::[a-z]{1,20}){1,2}:|\{[a-z:]{1,40}\})?(?<![`A-Za-z0-9])(?P<ticks>`{1,3})(?!`)[^`\n]{1,500}+(?P=ticks)(?:__?)?",
    ),
    (
        Kind.URL,
        r"://|www\.|mailto:",
        rf"(?<![A-Za-z0-9])(?:[A-Za-z][a-z0-9+A-Z]{{1,15}}://|www\.|mailto:){_ADDRESS_TAIL}++",
    ),
    (Kind.EMAIL, "@", r"(?a:(?<![\w.+%-]))(?:[A-Za-z0-9À-ɏ_.+%-]{1,64}+@[A-Za-z0-9À-ɏ-]++(?:\.[A-Za-z0-9-]++)++)"),
    (
        Kind.URL,
        r"\.[a-z]{2}",
        rf"(?a:(?<![\w.@-])(?:[\w-]{{1,63}}+\.){{1,5}}(?:com|org|net|edu|gov|io|dev|eu|de|fr|uk|jp)\b)"
        rf"(?:/{_ADDRESS_TAIL}*+)?",
    ),
    (Kind.ESCAPE, "%%", "%%"),
    (
        Kind.PLACEHOLDER,
        "%",
        rf"%\d{{1,2}}\${_PRINTF}|%\([\w .-]{{1,80}}\){_PRINTF}|%<\w{{1,80}}>(?:{_PRINTF})?|%\{{[^{{}}\n]{{1,80}}\}}"
        rf"|%#@\w{{1,80}}@|\{{%[^%\n]{{1,200}}%\}}|<%[^%\n]{{1,200}}%>"
        rf"|(?<!\d)%(?:(?!{_PRINTF}%){_NAME}%(?![a-z]\b)|[A-Z][A-Z0-9_]{{2,}}+)",
    ),
    (Kind.UNNUMBERED, "%", rf"(?<!\d)%{_PRINTF}|(?<=\d)%[sd]\b"),
    (Kind.PLACEHOLDER, "%", r"(?<!\d)%(?:L?\d{1,2}(?!\d)|[A-Za-z](?![A-Za-z]))"),
    (
        Kind.PLACEHOLDER,
        r"\{",
        r"\{\{\{[^{}\n]{1,200}+\}\}\}|\$?\{\{[^{}\n]{1,200}+\}\}|[$#]\{[^{}\n]{1,200}+\}"
        rf"|\{{ ?[$@#/-]?\w[\w.\[\]-]{{0,80}}+(?:,[^{{}}\n]{{1,60}}+|{_FIELD}) ?\}}",
    ),
    (Kind.UNNUMBERED, r"\{", rf"\{{{_FIELD}\}}"),
    (Kind.PLACEHOLDER, r"\$t", r"\$t\([\w.:-]{1,80}+, ?\{[^()\n]{1,200}+\)"),  # i18next, with options
    (Kind.PLACEHOLDER, r"\$", rf"\$t?\([\w.:-]{{1,80}}+\)|\$\[\w{{1,80}}+\]|(?<![A-Z])\${_NAME}(?:\$(?!\w))?"),
    (Kind.PLACEHOLDER, "@", r"(?<!\w)@(?:\.[a-z]{1,12})?:\w++(?:\.\w++)*+"),  # Vue I18n
    (Kind.PLACEHOLDER, ":[a-z]", r"(?<![^\s\"'“„‘(\[]):[a-z][a-z0-9_]++:?"),  # Laravel, and names of emoji
    (Kind.IDENTIFIER, "YY|yy|:mm", rf"\b{_DATE_FIELD}(?:[./:-]{_DATE_FIELD}){{1,2}}\b"),
    (Kind.ENTITY, "&", r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});"),
    (
        Kind.PATH,
        r"\\",
        rf"(?:(?<![A-Za-z])[A-Za-z]:|(?<!\\)\\(?=\\\w))(?:\\{{1,2}}\.?(?:[\w ()]{{1,40}}+(?=\\)|{_STEP}))++\\?",
    ),
    (Kind.ESCAPE, r"\\", r"(?:\\[nrt]|\\u[0-9A-Fa-f]{4})++"),
    (Kind.PATH, "/", rf"(?<![^\s\"'“„‘«(\[=])(?:~|\.\.?)?(?:/\.{{0,2}}(?=[A-Za-z_]){_STEP})(?:/\.{{0,2}}{_STEP})*+/?"),
    (Kind.PATH, r"\.[a-z]{2}", rf"(?a:(?<![\w./*-])(?:[\w*-]{{1,80}}+[./]){{1,12}}(?<=\.)(?:{_EXTENSIONS})\b)"),
    (
        Kind.IDENTIFIER,
        r"_|\(\)",
        rf"(?a:(?<![\w.])(?=[\w.]{{0,80}}?(?:[^\W_]_+[^\W_]|\w\(\))|__\w){_NAME}(?:\.{_NAME})*+)(?:\(\))?",
    ),
    (Kind.IDENTIFIER, "@", rf"(?<![\w%@])@{_NAME}"),
    (Kind.IDENTIFIER, r"(?<!\w)--?[A-Za-z]", r"(?<![^\s\"'“„‘(\[/|])(?:--[a-z][a-z0-9-]++(?:=[\w/:-]++)?|-[A-Za-z]\b)"),
]
_PATTERNS = [(kind, re.compile(clue), re.compile(pattern)) for kind, clue, pattern in _ROWS]
_ANY_CLUE = re.compile(r"[`@%{$&\\/_]|\.[A-Za-z0-9]|\(\)|:\S|-(?<!\w-)|YY|yy")
_EMOJI_CLUE = re.compile(r"[\u203c-\u2bff\ufe0f\U0001f000-\U0001faff]")
_EMOJI = regex.compile(
    rf"(?:[0-9#*]\ufe0f?\u20e3|{_PICTURE}{_PICTURE_TAIL}(?:\u200d\p{{Extended_Pictographic}}{_PICTURE_TAIL})*+)++"
)
_WORD_IN_CODE = re.compile(r"(?:\d++|[^\W\d])[^\W\d]{2,}")
_CHUNK = re.compile(r"[\w./-]+")


def protected_spans(text: str) -> list[tuple[int, int, Kind]]:
    """The spans to set aside, in order and without overlaps."""
    rows = [(kind, pattern) for kind, clue, pattern in _PATTERNS if clue.search(text)] if _ANY_CLUE.search(text) else []
    found = [(*match.span(), kind) for kind, pattern in rows for match in pattern.finditer(text)]
    if _EMOJI_CLUE.search(text):
        found += [(match.start(), match.end(), Kind.EMOJI) for match in _EMOJI.finditer(text)]
    spans: list[tuple[int, int, Kind]] = []
    for span in sorted(found, key=lambda span: span[0]):
        if not spans or span[0] >= spans[-1][1]:
            spans.append(span)
    return spans


def has_words(text: str) -> bool:
    """Whether there is anything to translate. Given only a number, a code or an address, a model invents text."""
    pieces, position = [], 0
    for start, end, _ in protected_spans(text):
        pieces.append(text[position:start])
        position = end
    return any(_is_word(chunk[0]) for chunk in _CHUNK.finditer(" ".join([*pieces, text[position:]])))


def _is_word(chunk: str) -> bool:
    letters = "".join(filter(str.isalpha, chunk))
    if letters.upper() == letters.lower():  # none, or a script without case
        return bool(letters)
    if any(map(str.isdigit, chunk)):  # "3-way" and "2nd" are words; "AB-20-77", "v1.2" and "0x1f" are not
        return any(_WORD_IN_CODE.fullmatch(part) and not part.isupper() for part in re.split("[./_-]", chunk))
    return len(letters) > 1
