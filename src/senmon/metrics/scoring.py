"""Corpus scores as percentages. Each is a function of statistics that add up over segments, so resampling is cheap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sacrebleu import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric

from senmon import progress
from senmon.errors import InputError, MissingExtraError
from senmon.metrics.ribes import ALPHA, BETA, ribes
from senmon.text import languages

NAMES = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER", "ribes": "RIBES"}


@dataclass(frozen=True, slots=True)
class Score:
    statistics: NDArray[np.float64]  # (segments, counts)
    formula: Callable[[list[float]], float]  # from summed counts to a percentage
    signature: str  # the settings; scores compare only when it is the same

    @property
    def value(self) -> float:
        return self.formula(self.statistics.sum(axis=0).tolist())


class Scorer:
    """BLEU, chrF, TER and RIBES for one target language."""

    def __init__(self, language: str) -> None:
        self.language = language = languages.base(languages.normalise(language))
        try:
            self._bleu = BLEU(trg_lang=language, force=True)
        except RuntimeError as error:  # how sacreBLEU says that MeCab is not installed
            raise MissingExtraError(f"Scoring text in {language!r}", language) from error
        # Without these two settings, TER takes a whole sentence that has no spaces for one word.
        unspaced = language in ("ja", "zh")
        self._metrics = {"bleu": self._bleu, "chrf": CHRF(), "ter": TER(normalized=unspaced, asian_support=unspaced)}

    def score(self, hypotheses: Sequence[str], *references: Sequence[str]) -> dict[str, Score]:
        """Score against one or more reference translations, each with a line for every hypothesis."""
        if not any(line.strip() for reference in references for line in reference):
            raise InputError("The reference has no text, so there is nothing to score against.")
        segments = list(zip(hypotheses, *references, strict=True))
        rows: dict[str, list[list[float]]] = {name: [] for name in NAMES}
        with progress.task("Scoring", len(segments)) as advance:
            for hypothesis, *wanted in segments:
                # sacreBLEU has no public way to a segment's statistics; a test compares the sums with its own scores.
                for name, metric in self._metrics.items():
                    rows[name] += metric._extract_corpus_statistics([hypothesis], [[line] for line in wanted])
                rows["ribes"].append(self._ribes_statistics(hypothesis, wanted))
                advance(1)
        scores = {name: _sacrebleu_score(metric, rows[name]) for name, metric in self._metrics.items()}
        signature = f"nrefs:{len(references)}|case:lc|tok:{self._bleu.tokenizer_signature}|alpha:{ALPHA}|beta:{BETA}"
        return scores | {"ribes": Score(np.array(rows["ribes"]), mean_percentage, signature)}

    def bleu(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score:
        """BLEU alone, which takes a small part of the time."""
        return _sacrebleu_score(self._bleu, self._bleu._extract_corpus_statistics(hypotheses, [references]))

    def chrf(self, hypotheses: Sequence[str], references: Sequence[str]) -> Score:
        metric = self._metrics["chrf"]
        return _sacrebleu_score(metric, metric._extract_corpus_statistics(hypotheses, [references]))

    def _ribes_statistics(self, hypothesis: str, references: Sequence[str]) -> list[float]:
        """The best score and a count of one. A segment with only empty references does not count."""
        words, *wanted = (self._bleu.tokenizer(line).lower().split() for line in (hypothesis, *references))
        scores = [ribes(words, reference) for reference in wanted if reference]
        return [max(scores), 1.0] if scores else [0.0, 0.0]


def _sacrebleu_score(metric: Metric, rows: list[list[float]]) -> Score:
    def formula(totals: list[float]) -> float:
        return float(metric._compute_score_from_stats(totals).score)

    return Score(np.array(rows, dtype=np.float64), formula, str(metric.get_signature()))


def mean_percentage(totals: list[float]) -> float:
    total, count = totals
    return 100 * total / count if count else 0.0
