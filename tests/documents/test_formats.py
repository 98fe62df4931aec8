from pathlib import Path

import pytest
from document_samples import sources

from senmon.documents import formats
from senmon.errors import InputError


def test_suffix_chooses_the_format_in_any_letter_case():
    assert formats.is_supported(Path("READ.ME.MD"))
    assert sources(formats.parse_document(b"# Title\n", "READ.ME.MD", ".MD")) == ["Title"]


def test_unknown_format_is_refused_with_the_known_ones(tmp_path):
    (tmp_path / "scan.pdf").touch()
    assert not formats.is_supported(Path("scan.pdf"))
    with pytest.raises(InputError, match=r"scan\.pdf.*\.docx.*\.srt"):
        formats.read_file(tmp_path / "scan.pdf")


def test_oversized_file_is_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as stream:
        stream.truncate(formats.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        formats.read_file(tmp_path / "huge.txt")
