"""What a text's own words say of its domain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from senmon.routing.calibration import Numbers, best_scale, held_out, log_softmax
from senmon.routing.features import Features, features, normalised
from senmon.routing.lexicon import Lexicon, general_lexicon
from senmon.routing.linear import LinearModel
from senmon.routing.phrasing import PhrasingModel
from senmon.routing.vocabulary import VocabularyModel

if TYPE_CHECKING:
    from senmon.routing.lstm import Opinion

Chances = Numbers  # one for each domain, and last that of none

_HALF_TRUSTED = 10  # sentences, at which resemblance and phrasing count half
_CALIBRATION_SAMPLE = 3000  # sentences of each domain
DOUBT = -0.4  # the log odds, before any clue, that a text is a domain's and not general language
_NO_NEIGHBOUR = 6.0  # and that it is not on a neighbouring subject
_NO_NEIGHBOUR_OF_ONE = 3.7  # a lone domain has no rivals for such a text to fall between, so it asks more


class Weights(NamedTuple):
    """Of each of `Judge.clues`, in their order, for each of three questions."""

    which: Numbers  # if it is a domain's, then whose?
    not_general: Numbers  # is it more like that domain than like the language at large?
    not_neighbour: Numbers  # or has it only the workspace's style, on a subject that nobody taught?


# Fitted by benchmarks/routing_weights.py, on workspaces of 5 to 30,000 sentences a domain.
WEIGHTS = Weights(
    np.array([0.86, 0.83, 0, 0.28, 0, 0]),
    np.array([-0.19, 1.88, 0.26, 0.27, -0.92, -1.15]),
    np.array([2.98, -0.21, 0.12, -0.06, -2.21, -0.05]),
)


@dataclass(frozen=True, slots=True)
class Judge:
    """A classifier says which domain a text resembles most. The vocabulary and the phrasing say whether it belongs."""

    lexicon: Lexicon
    linear: LinearModel
    vocabulary: VocabularyModel
    phrasing: PhrasingModel
    sizes: NDArray[np.int64]  # [domains] how many sentences each was learnt from
    second: "Opinion | None" = None  # a classifier that was trained apart

    @classmethod
    def train(cls, sentences: Sequence[Sequence[str]], glossaries: Sequence[Sequence[str]], language: str) -> Self:
        """Both sequences have one item for each domain."""
        lexicon = general_lexicon(language) if sentences else Lexicon(language, {})
        texts = [[normalised(text) for text in domain] for domain in sentences]
        hashed = [[features(text) for text in domain] for domain in texts]
        vocabulary = VocabularyModel.train(
            [[lexicon.terms(text) for text in domain] for domain in texts],
            [[lexicon.terms(normalised(term)) for term in glossary] for glossary in glossaries],
            lexicon,
        )
        sizes = np.array([len(domain) for domain in texts], np.int64)
        return cls(lexicon, calibrated_linear(hashed), vocabulary, PhrasingModel.train(hashed), sizes)

    def __call__(self, text: str) -> Chances:
        return weighed(self.clues(text), WEIGHTS) if len(self.sizes) else np.ones(1)

    def clues(self, text: str) -> Numbers:
        """[clues, domains]. Words are not independent of each other, so the sums that speak for a domain are damped."""
        text = normalised(text)
        hashed = features(text)
        resemblance = log_softmax(self.linear.logits(hashed))
        if self.second:
            resemblance = self.second.revise(text, resemblance)
        words = self.vocabulary.evidence(self.lexicon.terms(text), self.lexicon)
        trust = self.sizes / (self.sizes + _HALF_TRUSTED)
        return np.array(
            [
                resemblance * np.minimum(trust, trust[resemblance.argmax()] or 1),
                np.arcsinh(words.typical),
                words.foreign,
                np.arcsinh(words.distinctive),
                self.phrasing.strangeness(hashed) * trust,
                self.vocabulary.narrowness,  # the narrower a domain, the more is asked of its texts
            ]
        )


def weighed(clues: Numbers, weights: Weights) -> Chances:
    """The chances for one text's clues, or for a stack of them."""
    shares = np.exp(log_softmax(weights.which @ clues).clip(-30))

    def chance(prior: float, of_clues: Numbers) -> Numbers:
        log_odds = prior + (shares * (of_clues @ clues)).sum(-1, keepdims=True)
        probability: Numbers = 1 / (1 + np.exp(-log_odds.clip(-20, 20)))
        return probability

    prior = _NO_NEIGHBOUR if clues.shape[-1] > 1 else _NO_NEIGHBOUR_OF_ONE
    belongs = chance(DOUBT, weights.not_general) * chance(prior, weights.not_neighbour)
    return np.concatenate([shares * belongs, 1 - belongs], -1)


def calibrated_linear(domains: Sequence[Sequence[Features]]) -> LinearModel:
    """A model of all the texts, with the temperature that suited a rehearsal on most of them."""
    parts = [held_out(texts[:: -(-len(texts) // _CALIBRATION_SAMPLE) or 1]) for texts in domains]
    rehearsal = LinearModel.train([kept for kept, _ in parts])
    logits = np.array([rehearsal.logits(text) for _, aside in parts for text in aside])
    scale = best_scale(logits, np.repeat(np.arange(len(parts)), [len(aside) for _, aside in parts]))
    model = LinearModel.train(domains)
    return replace(model, weights=model.weights * np.float32(scale))
