"""The one way in and out of XML. Nothing is fetched and no entity is expanded: a file that needs one is refused."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import chain
from typing import Any, BinaryIO, TypeAlias

from lxml import etree

from senmon.errors import InputError

Element: TypeAlias = etree._Element
Tree: TypeAlias = etree._ElementTree

LANG = "{http://www.w3.org/XML/1998/namespace}lang"
SPACE = "{http://www.w3.org/XML/1998/namespace}space"

# What `stream` puts in place of a character that XML forbids. Unicode reserves it for a program's internal use.
FORBIDDEN_MARK = "\ufdd0"
FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

MAX_DEPTH = 256  # libxml2's own limit, unless huge_tree lifts it
MAX_RECORD_CHARACTERS = 20_000_000

_SAFE: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_CHUNK_BYTES = 1 << 16
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["'](?!utf-?(?:16|32)|unicode)([\w.-]+)""", re.I)
_SIGNATURES = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}


def parse(data: bytes, name: str) -> Tree:
    """The whole file, with its comments, white space and CDATA sections."""
    content = b"".join(text.encode() for text in _decoded(BytesIO(data), name))
    # Trados embeds the whole original document as one text, which can be past libxml2's usual limit of 10 MB.
    parser = etree.XMLParser(encoding="utf-8", strip_cdata=False, huge_tree=b"<!ENTITY" not in content, **_SAFE)
    with _explained(name):
        tree = etree.fromstring(content, parser).getroottree()
    _refuse_undeclared_entities(parser.error_log, name)
    _refuse_declared_entities(tree, name)
    if deepest := tree.xpath("/*" * (MAX_DEPTH + 1)):
        raise InputError(f"{name}:{deepest[0].sourceline}: elements nest past the depth limit of {MAX_DEPTH}.")
    return tree


def stream(source: BinaryIO, name: str, *tags: str) -> Iterator[Element]:
    """Each complete element with one of these local names, and last of all the root, in flat memory.

    An element is deleted once a later sibling has been handed out. The tags must not nest in each other. A character
    that XML forbids becomes FORBIDDEN_MARK, so that the caller can skip one record and keep the rest.
    """
    wanted = [f"{{*}}{tag}" for tag in tags]
    parser = etree.XMLPullParser(tag=wanted, encoding="utf-8", remove_comments=True, remove_pis=True, **_SAFE)
    root, unclaimed = None, 0
    with _explained(name):
        for text in _decoded(source, name):
            if (unclaimed := unclaimed + len(text)) > MAX_RECORD_CHARACTERS:
                raise InputError(
                    f"{name}: no <{tags[-1]}> ends within the limit of {MAX_RECORD_CHARACTERS:,} characters."
                )
            parser.feed(_masked(text).encode())
            _refuse_undeclared_entities(parser.feed_error_log, name)
            elements = [element for _, element in parser.read_events()]
            if elements and root is None:
                root = elements[0].getroottree()
                _refuse_declared_entities(root, name)
            yield from elements
            unclaimed = 0 if elements else unclaimed
            if elements and (parent := elements[-1].getparent()) is not None:
                del elements[:-1]  # lxml frees at once only what Python no longer refers to
                del parent[: parent.index(elements[0])]
        root = parser.close()
    _refuse_declared_entities(root.getroottree(), name)
    yield root


def serialise(tree: Tree) -> bytes:
    """The file in UTF-8."""
    standalone = ' standalone="yes"' if tree.docinfo.standalone else ""
    content: str = etree.tostring(tree, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"{standalone}?>\n{content}\n'.encode()


def local_name(element: Element) -> str:
    """The tag without its namespace; empty for a comment or a processing instruction."""
    tag = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def _decoded(source: BinaryIO, name: str) -> Iterator[str]:
    """The text in pieces that split no character reference. A signature outranks the declaration (XML, appendix F)."""
    head = source.read(_CHUNK_BYTES)
    declared = _DECLARED_ENCODING.match(head)
    encoding = next(
        (codec for signature, codec in _SIGNATURES.items() if head.startswith(signature)),
        declared[1].decode() if declared else "utf-8",
    )
    line, held = 1, ""
    try:
        "".encode(encoding)  # the codec registry also holds transforms such as zlib
        pieces = codecs.iterdecode(chain([head], iter(lambda: source.read(_CHUNK_BYTES), b"")), encoding)
        for piece in pieces:
            text = held + piece
            cut = text.rfind("&", -12)
            text, held = (text[:cut], text[cut:]) if cut >= 0 else (text, "")
            line += text.count("\n")
            yield text
    except LookupError:
        raise InputError(f"{name}:1: the encoding {encoding!r} is unknown. Save the file as UTF-8.") from None
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}:{line}: the bytes are not valid {encoding}. "
            "Save the file as UTF-8, or name its real encoding in the <?xml ...?> line."
        ) from None
    yield held


def _masked(text: str) -> str:
    return FORBIDDEN.sub(FORBIDDEN_MARK, _REFERENCE.sub(_masked_reference, text))


def _masked_reference(reference: re.Match[str]) -> str:
    point = int(reference[1], 16) if reference[1] else int(reference[2])
    return FORBIDDEN_MARK if point > 0x10FFFF or FORBIDDEN.match(chr(point)) else reference[0]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? (use|try) XML_PARSE_HUGE.*|, line \d+, column \d+$", "", error.msg, flags=re.S).strip()
        raise InputError(
            f"{name}:{error.lineno or 1}: the XML cannot be read ({cause}). "
            "If the file is damaged or cut short, export it again."
        ) from None


def _refuse_undeclared_entities(warnings: Any, name: str) -> None:
    # Where a DTD is named but not read, the parser only warns of an unknown entity and then leaves it out.
    for warning in warnings:
        if warning.type in (etree.ErrorTypes.WAR_UNDECLARED_ENTITY, etree.ErrorTypes.ERR_UNDECLARED_ENTITY):
            raise InputError(f"{name}:{warning.line}: {warning.message.strip()}. Write the character itself.")


def _refuse_declared_entities(tree: Tree, name: str) -> None:
    dtd: Any = tree.docinfo.internalDTD
    for entity in dtd.iterentities() if dtd is not None else ():
        if entity.name not in ("amp", "apos", "gt", "lt", "quot"):
            raise InputError(
                f"{name}: the DOCTYPE declares the entity {entity.name!r}, and entities are never expanded. "
                "Write its text in its place and remove the declaration."
            )
