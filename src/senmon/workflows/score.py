"""Scoring a file of translations against files of references."""

from collections.abc import Sequence
from pathlib import Path

from senmon.errors import InputError
from senmon.metrics.scoring import Score, Scorer
from senmon.text.decoding import decode
from senmon.text.languages import normalise


def score_files(hypotheses: Path, references: Sequence[Path], language: str) -> dict[str, Score]:
    scorer = Scorer(language)
    lines, *wanted = (_lines(path, normalise(language)) for path in (hypotheses, *references))
    count = min(map(len, (lines, *wanted)))
    for path, reference in zip(references, wanted, strict=True):
        if len(reference) != len(lines) and any(lines[count:] + reference[count:]):  # blank lines may trail
            raise InputError(
                f"{hypotheses} has {len(lines)} lines, but {path} has {len(reference)}. "
                "Give one line for each segment in both, empty ones included."
            )
    return scorer.score(lines[:count], *(reference[:count] for reference in wanted))


def _lines(path: Path, language: str) -> list[str]:
    text = decode(path.read_bytes(), str(path), [language])
    return [line.rstrip() for line in text.removesuffix("\n").split("\n")] if text else []
