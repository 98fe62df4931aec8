from pathlib import Path

import pytest
from document_samples import sources

from senmon.documents import formats
from senmon.errors import InputError


def test_suffix_chooses_the_format_in_any_letter_case(tmp_path):
    (tmp_path / "READ.ME.MD").write_text("# Title\n")
    assert sources(formats.open_document(tmp_path / "READ.ME.MD")) == ["Title"]


def test_unknown_format_is_refused_with_the_known_ones():
    assert not formats.is_supported(Path("scan.pdf"))
    with pytest.raises(InputError, match=r"scan\.pdf.*\.docx.*\.srt"):
        formats.open_document(Path("scan.pdf"))


def test_oversized_file_is_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as stream:
        stream.truncate(formats.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        formats.open_document(tmp_path / "huge.txt")
