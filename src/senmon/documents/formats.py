"""Which class reads which file."""

from importlib import import_module
from pathlib import Path

from senmon.documents.document import Document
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


def open_document(path: Path) -> Document:
    """Read a file in the format that its suffix names."""
    if not is_supported(path):
        raise InputError(
            f"{path}: its name does not end in a format that can be translated. "
            f"Save it as one of: {', '.join(sorted(_FORMATS))}."
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    module, _, name = _FORMATS[path.suffix.lower()].rpartition(".")
    document: Document = getattr(import_module(f"senmon.documents.{module}"), name)(path.read_bytes(), str(path))
    return document
