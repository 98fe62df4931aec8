"""Which class reads which file."""

from importlib import import_module
from pathlib import Path

from senmon.documents.document import Document
from senmon.documents.splicing import SplicedDocument
from senmon.errors import InputError

MAX_FILE_BYTES = 500_000_000

# The module is imported on first use, so that one format never waits for another's libraries.
_FORMATS = {
    ".arb": "json_locale.JsonLocale",
    ".docx": "office.documents.WordDocument",
    ".htm": "html.HtmlDocument",
    ".html": "html.HtmlDocument",
    ".json": "json_locale.JsonLocale",
    ".markdown": "markdown.MarkdownDocument",
    ".md": "markdown.MarkdownDocument",
    ".mqxliff": "xliff.Xliff",
    ".mxliff": "xliff.Xliff",
    ".po": "po.Catalogue",
    ".pot": "po.Catalogue",
    ".pptx": "office.documents.Presentation",
    ".sdlxliff": "xliff.Xliff",
    ".srt": "subtitles.SubRip",
    ".txt": "plain.PlainText",
    ".vtt": "subtitles.WebVtt",
    ".xhtml": "html.HtmlDocument",
    ".xlf": "xliff.Xliff",
    ".xliff": "xliff.Xliff",
}


def is_supported(path: Path) -> bool:
    return path.suffix.lower() in _FORMATS


def fits(output: Path, source: Path) -> bool:
    """Whether an output's name promises no other format than its source has. Any text file may be called .txt."""
    own, promised = (_FORMATS.get(path.suffix.lower()) for path in (source, output))
    return own is None or promised in (None, own) or (promised == _FORMATS[".txt"] and not is_binary(source))


def is_binary(path: Path) -> bool:
    return _FORMATS.get(path.suffix.lower(), "").startswith("office.")


def read_file(path: Path) -> bytes:
    """The content of a file that can be translated."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the name.")
    if not is_supported(path):
        raise InputError(
            f"{path}: its name does not end in a format that can be translated. "
            f"Save it as one of: {', '.join(sorted(_FORMATS))}."
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return path.read_bytes()


def parse_document(data: bytes, name: str, suffix: str, language: str | None = None) -> Document:
    """The `language` of the text settles the code page of a format that need not declare one."""
    module, _, class_name = _FORMATS[suffix.lower()].rpartition(".")
    kind = getattr(import_module(f"senmon.documents.{module}"), class_name)
    hint = [[language]] if language and issubclass(kind, SplicedDocument) else []
    document: Document = kind(data, name, *hint)
    return document
