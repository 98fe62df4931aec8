"""Sentences with terms and references: published sets, and bare phrases drawn from the references of a corpus."""

import gzip
import json
import random
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from corpora import read_rows

from senmon import Term
from senmon.text.analysis import analyse
from senmon.text.words import Kind

_MEDICAL_TEST_ROWS = 500
_COUNTED_SENTENCES, _RARE = 20_000, 20  # a word is rare if that many of the train file have it at most this often
_MOST_PHRASES, _MOST_WORDS = 3, 3


class Row(NamedTuple):
    source: str
    reference: str
    terms: list[Term]


def read_set(data: Path, name: str, source: str, target: str) -> list[Row]:
    """A name is that of a term set or of a parallel corpus. With `:dev` after it, these are the rows for tuning."""
    name, _, part = name.partition(":")
    path = next((data / f"terminology/{source}-{target}").glob(f"{name}.jsonl*"), None)
    if not path:
        return _with_phrases(data, name, part or "test", source, target)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [
        Row(record["source"], record["reference"], [Term(term["source"], term["target"]) for term in record["terms"]])
        for number, record in enumerate(records)
        if (part == "dev") == _is_for_tuning(name, number, str(record["id"]))
    ]


def _is_for_tuning(name: str, number: int, identifier: str) -> bool:
    return number >= _MEDICAL_TEST_ROWS if name == "wmt23-medical" else identifier.startswith("dev")


def _with_phrases(data: Path, corpus: str, part: str, source: str, target: str) -> list[Row]:
    """As in WAT's restricted translation: unordered phrases of the reference, with no source. Rows with none go."""
    is_reversed = not (data / f"parallel/{source}-{target}").exists()
    folder = data / "parallel" / (f"{target}-{source}" if is_reversed else f"{source}-{target}") / corpus
    train, pairs = (
        [row[::-1] if is_reversed else row for row in read_rows(folder / f"{each}.tsv")] for each in ("train", part)
    )
    draw = random.Random(1)
    sample = draw.sample(train, min(len(train), _COUNTED_SENTENCES))
    counts = Counter(word.normal for _, text in sample for word in analyse(text, target, lemmatise=False))
    rows = []
    for text, reference in pairs:
        phrases = _rare_phrases(reference, target, counts)
        if chosen := draw.sample(phrases, min(len(phrases), _MOST_PHRASES)):
            rows.append(Row(text, reference, [Term("", phrase) for phrase in chosen]))
    return rows


def _rare_phrases(text: str, language: str, counts: Counter[str]) -> list[str]:
    """Short runs of content words with a rare one among them. Japanese verbs and adjectives would be bare stems."""
    words, phrases = analyse(text, language, lemmatise=False), []
    for is_wanted, group in groupby(words, lambda word: word.kind in (Kind.NOUN, Kind.CONTENT)):
        run = list(group)
        for short in [run] if len(run) <= _MOST_WORDS else [[word] for word in run]:
            if is_wanted and any(counts[word.normal] <= _RARE and len(word.text) > 1 for word in short):
                phrases.append(text[short[0].start : short[-1].end])
    return list(dict.fromkeys(phrases))
