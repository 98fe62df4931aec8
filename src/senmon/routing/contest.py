"""The linear model, the LSTM and their ensemble, trained on the same texts and compared on others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from senmon.routing.calibration import Numbers, balanced_loss, held_out
from senmon.routing.features import features, normalised
from senmon.routing.judge import calibrated_linear
from senmon.routing.linear import LinearModel
from senmon.routing.lstm import Lstm, LstmModel, blend, tokens
from senmon.routing.quality import Confusion

Labelled = Mapping[str, Sequence[str]]  # each domain's texts

LINEAR, ENSEMBLE, LSTM = "linear", "ensemble", "lstm"
LSTM_WEIGHTS = {LINEAR: 0.0, ENSEMBLE: 0.5, LSTM: 1.0}
FEWEST_TEXTS = 16  # of a domain, so that some can be held out
_MOST_HELD_OUT = 1000  # of a domain


@dataclass(frozen=True, slots=True)
class Result:
    confusion: Confusion
    loss: float


@dataclass(frozen=True, slots=True)
class Contest:
    language: str
    domains: tuple[str, ...]
    linear: LinearModel
    lstm: LstmModel | None
    held_out: Labelled

    @classmethod
    def train(cls, labelled: Labelled, language: str, with_lstm: bool) -> Self:
        domains = tuple(sorted(labelled))
        parts = [held_out([normalised(text) for text in labelled[domain]]) for domain in domains]
        kept, aside = [texts for texts, _ in parts], [texts[:: len(texts) // _MOST_HELD_OUT + 1] for _, texts in parts]
        lstm = None
        if with_lstm:
            from senmon.routing.lstm_training import train_lstm

            lstm = train_lstm(
                *([[tokens(text, language) for text in texts] for texts in part] for part in (kept, aside))
            )
        linear = calibrated_linear([[features(text) for text in texts] for texts in kept])
        return cls(language, domains, linear, lstm, dict(zip(domains, aside, strict=True)))

    def results(self, labelled: Labelled) -> dict[str, Result]:
        """How each classifier does when it must name a domain."""
        texts = [normalised(text) for domain in self.domains for text in labelled[domain]]
        gold = np.repeat(np.arange(len(self.domains)), [len(labelled[domain]) for domain in self.domains])

        def result(logits: Numbers) -> Result:
            names = ([self.domains[number] for number in numbers] for numbers in (gold, logits.argmax(1)))
            return Result(Confusion.of(*names), balanced_loss(logits, gold))

        linear = np.array([self.linear.logits(features(text)) for text in texts])
        if not self.lstm:
            return {LINEAR: result(linear)}
        lstm = np.array(list(map(Lstm(self.lstm, self.language).logits, texts)))
        return {name: result(blend(linear, lstm, weight)) for name, weight in LSTM_WEIGHTS.items()}


def winner(results: Mapping[str, Result]) -> str:
    """The best macro F, to a tenth of a point. Of equals, the one whose probabilities were the truest."""
    return max(results, key=lambda name: (round(results[name].confusion.macro_f, 3), -results[name].loss))
