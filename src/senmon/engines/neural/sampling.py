"""Putting a model through random sentences, to see what its activations are like without any data."""

from collections.abc import Sequence

import numpy as np

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.arrays import Floats
from senmon.engines.neural.inputs import Input, Inputs
from senmon.engines.neural.runtime import LONGEST, Decoder
from senmon.engines.neural.search import BeamSearch, Problem
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.progress import task

_SENTENCE_TOKENS = 12


def sample_states(
    decoder: Decoder, vocabulary: Vocabulary, prefix: Sequence[int], sentences: int, own: Adapter | None = None
) -> Floats:
    """The decoder's last states while it translates seeded random sentences, with the checkpoint's `own` adapter."""
    frequencies, states = vocabulary.source_frequencies, []
    texts = np.random.default_rng(0).choice(len(frequencies), (sentences, _SENTENCE_TOKENS), p=frequencies).tolist()
    *opening, end = Inputs(vocabulary, prefix, LONGEST).of("", own).tokens
    sources = (Input([*opening, *text, end], own) for text in texts)
    problems = (Problem(source, longest=4 * _SENTENCE_TOKENS, beam=1, margin=1) for source in sources)
    with task("Calibrating the model", sentences) as advance:
        solved = list(BeamSearch(decoder, vocabulary.start, vocabulary.eos).solve(problems))
        for problem in solved:
            states.append(decoder.force([(problem.source, [*problem.found[0].tokens, vocabulary.eos])])[0].states)
            advance(1)
    return np.vstack(states)


def centre_and_spread(states: Floats) -> tuple[Floats, Floats]:
    """What standardises each dimension. A dimension that hardly varies is not blown up."""
    spread = states.std(axis=0)
    return states.mean(axis=0), np.maximum(spread, 0.05 * spread.mean() + 1e-12)
