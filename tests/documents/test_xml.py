from io import BytesIO

import pytest

from senmon.documents import xml
from senmon.errors import InputError


def parsed(data):
    return "".join(xml.parse(data, "job.xml").getroot().itertext())


def streamed(data):
    return "".join("".join(each.itertext()) for each in xml.stream(BytesIO(data), "job.xml", "b") if each.tag == "b")


both_ways = pytest.mark.parametrize("text_of", [parsed, streamed])


@both_ways
@pytest.mark.parametrize(
    ("declared", "actual"),
    [
        ("UTF-8", "utf-8-sig"),
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("UTF-8", "utf-16"),
        ("UTF-16", "utf-8"),
        ("windows-1252", "cp1252"),
    ],
)
def test_any_encoding_gives_the_same_text(text_of, declared, actual):
    assert text_of(f'<?xml version="1.0" encoding="{declared}"?><a><b>Maß €</b></a>'.encode(actual)) == "Maß €"


@both_ways
def test_an_external_entity_is_refused_unread(text_of, tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    data = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]><a><b>&e;</b></a>'.encode()
    with pytest.raises(InputError, match="declares the entity 'e'") as refusal:
        text_of(data)
    assert "private words" not in str(refusal.value)


@both_ways
@pytest.mark.parametrize("element", ["<b>&maker;</b>", '<b by="&maker;"/>'])
def test_an_entity_of_an_unread_dtd_is_not_silently_dropped(text_of, element, tmp_path):
    (tmp_path / "a.dtd").write_text('<!ENTITY maker "Acme">')
    with pytest.raises(InputError, match=r"job\.xml:2: .*maker"):
        text_of(f'<!DOCTYPE a SYSTEM "{(tmp_path / "a.dtd").as_uri()}">\n<a>{element}</a>'.encode())


@both_ways
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"<a>\n<b>\n</c></a>", r"job\.xml:3: .*mismatch"),
        (b"<a>\n<b>Ma\xdf</b></a>", r"job\.xml:2: .*not valid utf-8"),
        (b"<a>" * 300 + b"</a>" * 300, "depth"),
        (b"", "empty"),
    ],
)
def test_unreadable_xml_is_refused_with_its_line_and_cause(text_of, data, message):
    with pytest.raises(InputError, match=message):
        text_of(data)


def test_a_large_embedded_file_is_kept():
    assert len(parsed(b"<a>" + b"QUJD" * 3_000_000 + b"</a>")) == 12_000_000


def test_streaming_keeps_few_records_and_masks_references_wherever_a_read_ends():
    records = xml.stream(BytesIO(b"<a>" + b"<b>&#x1F;</b>" * 70_000 + b"</a>"), "job.xml", "b")
    texts = [each.text if each.tag == "b" else len(each) for each in records]
    assert texts[:-1] == [xml.FORBIDDEN_MARK] * 70_000
    assert texts[-1] < 10_000


def test_an_endless_record_is_refused():
    with pytest.raises(InputError, match="limit"):
        streamed(b"<a><b>" + (b"<c>" + b"x" * 1_000_000 + b"</c>") * 21)


def test_comments_and_cdata_are_written_back():
    data = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n<a xmlns="urn:a"><!--c--><![CDATA[<]]></a>\n'
    assert xml.serialise(xml.parse(data, "job.xml")) == data
