import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.documents.json_locale import JsonLocale
from senmon.errors import InputError
from senmon.text.markup import Markup


def shouted(data, name="en.json", target="de"):
    document = JsonLocale(data, name)
    return document.render([Markup.parse(str(segment.source).upper()) for segment in document.segments], target)


def test_only_string_values_change():
    text = '{\r\n\t// the menu\r\n\t"menu" : {"item_one":"%s", "max": 1.50e3},\r\n\t"tips": ["%s", "", null, true] }'
    assert shouted((text % ("one file", "a // b")).encode()) == (text % ("ONE FILE", "A // B")).encode()


def test_segments_have_unique_keys_places_and_tags():
    segments = JsonLocale(b'{"a/b": "x",\n"a": {"b": "<b>Go</b> {n}"}, "c": ["y"], "c": ["z"]}', "en.json").segments
    assert [segment.key for segment in segments][:3] == ["/a~1b", "/a/b", "/c/0"]
    assert len({segment.key for segment in segments}) == 4
    assert segments[1].place == "line 2 (a/b)"
    assert segments[1].source.plain == "Go {n}"


def test_arb_metadata_stays_and_the_locale_follows():
    arb = {"@@locale": "en_US", "hi": "hi", "@hi": {"description": "greets", "placeholders": {"n": {"type": "int"}}}}
    data = json.dumps(arb).encode()
    assert JsonLocale(data, "app_en.arb").languages == ("en-US", None)
    assert json.loads(shouted(data, "app_en.arb", "pt-BR")) == arb | {"@@locale": "pt_BR", "hi": "HI"}


def test_extension_messages_keep_their_notes():
    entry = {"message": "hi", "description": "greets", "placeholders": {"user": {"content": "$1", "example": "x"}}}
    data = json.dumps({"hello": entry}).encode()
    assert json.loads(shouted(data, "messages.json")) == {"hello": entry | {"message": "HI"}}
    assert not JsonLocale(data, "messages.json").skipped
    assert JsonLocale(data, "en.json").skipped


def test_a_description_in_an_ordinary_locale_is_text():
    data = b'{"title": "a", "error": {"message": "b", "description": "c"}, "@mention": "d"}'
    assert [str(segment.source) for segment in JsonLocale(data, "en.json").segments] == ["a", "b", "c", "d"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_encoding_and_the_way_of_escaping_are_kept(encoding):
    assert shouted('["café"]'.encode(encoding)) == '["CAFÉ"]'.encode(encoding)
    assert shouted('["caf\\u00e9"]'.encode(encoding)) == '["CAF\\u00c9"]'.encode(encoding)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": "x",\n "b" "y"}', "line 2, column 6"),
        (b"", "line 1"),
        (b'{\n"a": "caf\xe9"}', "line 2 is not valid UTF-8"),
        (b"[" * 100_000, "limit of 100"),
        (b'["' + b'\\"' * 200_000, "not valid JSON"),
    ],
    ids=["syntax", "empty", "encoding", "nesting", "unclosed"],
)
def test_a_bad_file_is_refused_with_its_place(data, message):
    with pytest.raises(InputError, match=f"en.json: .*{message}"):
        JsonLocale(data, "en.json")


names = st.text('ab/~"\\ é', max_size=3)
values = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=12,
)


def with_upper_strings(value):
    if isinstance(value, dict):
        return {name: with_upper_strings(item) for name, item in value.items()}
    if isinstance(value, list):
        return [with_upper_strings(item) for item in value]
    return value.upper() if isinstance(value, str) else value


@given(values, st.sampled_from([None, 2]), st.booleans())
def test_any_json_keeps_its_bytes_or_takes_every_translation(value, indent, ascii_only):
    data = json.dumps(value, indent=indent, ensure_ascii=ascii_only).encode()
    document = JsonLocale(data, "en.json")
    assert document.render([segment.source for segment in document.segments], "de") == data
    assert json.loads(shouted(data)) == with_upper_strings(value)
