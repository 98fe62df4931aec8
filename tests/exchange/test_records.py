import io

import pytest

from senmon.errors import InputError
from senmon.exchange.records import read_records
from senmon.glossary.terms import Term


def read(text):
    return list(read_records(io.BytesIO(text.encode()), "test.jsonl"))


def test_only_the_source_is_required_and_unknown_fields_are_ignored():
    first, second = read(
        '{"source": "Hi", "id": 7, "target": null}\n\n'
        '{"source": "Valve", "target": "Ventil", "domain": "pumps", "context": ["Hi"], "signals": {"floor": 2}, '
        '"terms": [{"source": "valve", "target": "Ventil"}, {"target": "bitte"}]}'
    )
    assert (first.source, first.target, first.terms) == ("Hi", None, ())
    assert (second.line, second.domain, second.context, second.signals) == (3, "pumps", ("Hi",), {"floor": "2"})
    assert second.terms == (Term("valve", "Ventil"), Term("", "bitte"))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("Hello", "not JSON"),
        ('["Hello"]', 'no "source"'),
        ('{"source": "a", "context": "b"}', '"context" must be a list'),
        ('{"source": "a", "terms": [{"source": "b"}]}', '"terms" must be'),
        ('{"source": "\\ud83d"}', "half of a character"),
        pytest.param("[" * 100_000, "nested too deeply", id="nesting"),
    ],
)
def test_a_bad_record_is_refused_with_its_line(line, problem):
    with pytest.raises(InputError, match=f"test.jsonl, line 2.*{problem}"):
        read(f'{{"source": "Hi"}}\n{line}\n')
