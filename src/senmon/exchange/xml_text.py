"""Any string as XML text. Characters that XML forbids are spelt `_x001F_`, as in Office files."""

import re

from senmon.documents import xml

TOOL = "senmon"  # names the writer in a file's header; only such a file is unescaped
FORBIDDEN_REASON = "holds a control character that XML forbids"

_UNWRITABLE = re.compile(f"{xml.FORBIDDEN.pattern}|{xml.FORBIDDEN_MARK}|_(?=x[0-9A-F]{{4}})")
_SPELT = re.compile("_x([0-9A-F]{4})_")


def escape(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
    return _UNWRITABLE.sub(lambda character: f"_x{ord(character[0]):04X}_", text)


def unescape(text: str) -> str:
    return _SPELT.sub(lambda spelt: chr(int(spelt[1], 16)), text) if "_x" in text else text
