"""The neural engine: from sentences to search problems and back, on as many threads as asked."""

import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TypeVar

import numpy as np

from senmon.engines.engine import Alignment, Hypothesis, SearchOptions, Sentence, Variant, touched
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.constraints import Constraints, Phrase
from senmon.engines.neural.datastore import Datastore, Reader
from senmon.engines.neural.inputs import NOWHERE, Input, Inputs
from senmon.engines.neural.runtime import Decoder, Runtime
from senmon.engines.neural.search import BeamSearch, Found, Problem
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.text.rules import rules_for
from senmon.text.words import Span

_Item = TypeVar("_Item")

_MARGIN = 1.5  # of log-probability; hypotheses that fall further behind almost never come to win
_GUIDED_MARGIN = 2.5  # the memory's wording may start badly, and be rewarded only a few tokens later
_PRIMED_MARGIN = 0.8  # with its terms given, a sentence has fewer good translations to choose among
_CONSTRAINED_BEAMS = 4, 16  # the least for phrases with a known place, and for those that might go anywhere
_KEPT_ADAPTERS = 256
_MOST_SENTENCES = 128  # under way on one thread
_MOST_HYPOTHESES = 512  # likewise; each holds memory until its sentence ends, so a wide beam takes fewer sentences


class NeuralEngine:
    def __init__(
        self,
        name: str,
        runtime: Runtime,
        vocabulary: Vocabulary,
        prefix: Sequence[int],
        target: str,
        own: Adapter | None,
    ) -> None:
        """`own` is the checkpoint's adapter, for sentences that name no other."""
        self.name = name
        self.unspellable, self.unwritable = vocabulary.unspellable, vocabulary.unwritable
        self._runtime, self._vocabulary, self._own = runtime, vocabulary, own
        self._inputs, self._load = Inputs(vocabulary, prefix, runtime.longest), lru_cache(_KEPT_ADAPTERS)(Adapter.load)
        self._spaced = rules_for(target).spaced
        self._reader = Reader()
        self._idle: deque[Decoder] = deque(maxlen=16)  # each keeps its buffers for the next call

    def translate(self, sentences: Sequence[Sentence], options: SearchOptions) -> list[list[Hypothesis]]:
        found: dict[Sentence, list[Hypothesis]] = {sentence: [] for sentence in sentences}
        # Longest first, so that the batch does not end on one long sentence by itself.
        waiting = deque(sorted(found, key=lambda sentence: -len(sentence.text)))
        threads = min(options.threads, len(waiting))
        share = min(_MOST_SENTENCES, _MOST_HYPOTHESES // options.beam, math.ceil(len(waiting) / max(threads, 1)))
        stop = threading.Event()

        def work() -> None:
            decoder = _pop(self._idle) or self._runtime.decoder()
            asked: dict[Problem, Sentence] = {}

            def problems() -> Iterator[Problem]:
                while not stop.is_set() and (sentence := _pop(waiting)):
                    if problem := self._problem(sentence, options, decoder):
                        asked[problem] = sentence
                        yield problem

            for problem in BeamSearch(decoder, self._vocabulary.start, self._vocabulary.eos, share).solve(problems()):
                sentence = asked.pop(problem)
                found[sentence] = [self._hypothesis(sentence, problem.source, each) for each in problem.found]
            self._idle.append(decoder)  # not after a failure, which may leave slots taken

        with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
            others = [pool.submit(work) for _ in range(threads - 1)]
            try:
                work()
            finally:
                stop.set()  # on Ctrl-C, the others finish only what they have begun
            for other in others:
                other.result()
        return [found[sentence] for sentence in sentences]

    def _adapter(self, variant: Variant | None) -> Adapter | None:
        return self._load(variant.adapter) if variant and variant.adapter else self._own

    def _source(self, sentence: Sentence) -> Input:
        tag = sentence.variant.tag if sentence.variant else ""
        return self._inputs.of(sentence.text, self._adapter(sentence.variant), tag, sentence.hints)

    def _places(self, sentence: Sentence, source: Input, span: Span) -> list[int]:
        """The tokens of the input that are a part of the text, or translate it."""
        inside = touched(self._vocabulary.source_offsets(sentence.text), span)
        return [place for place, origin in enumerate(source.origins) if origin != NOWHERE and inside[origin]]

    def _problem(self, sentence: Sentence, options: SearchOptions, decoder: Decoder) -> Problem | None:
        source, longest = self._source(sentence), self._runtime.longest
        constraints = self._constraints(sentence, source) if sentence.required or sentence.banned else None
        owed = constraints.tokens if constraints else 0
        if max(len(source.tokens), 2 * owed) > longest:
            return None
        beam = options.beam
        if constraints:
            beam = max(beam, _CONSTRAINED_BEAMS[any(each.span is None for each in sentence.required)])
        guide = self._datastore(sentence, source, beam, decoder) if sentence.matches else None
        margin = _GUIDED_MARGIN if guide else _PRIMED_MARGIN if sentence.primed else _MARGIN
        return Problem(
            source,
            longest=min(3 * (len(source.tokens) - source.text.start) + 10 + owed, longest),
            beam=beam,
            margin=math.inf if options.n_best > 1 else margin,
            constraints=constraints,
            guide=guide,
            aligned=sentence.aligned or bool(sentence.doubted) or any(each.span for each in sentence.required),
        )

    def _datastore(self, sentence: Sentence, source: Input, beam: int, decoder: Decoder) -> Datastore | None:
        vocabulary, variant = self._vocabulary, sentence.variant
        matches = [
            (self._source(Sentence(text, variant=variant)), [*vocabulary.encode_target(target), vocabulary.eos])
            for text, target in sentence.matches
        ]
        matches = [(a, b) for a, b in matches if max(len(a.tokens), len(b)) <= self._runtime.longest]
        entries = self._reader.entries(matches, source, decoder)
        doubted = sorted({place for span in sentence.doubted for place in self._places(sentence, source, span)})
        return entries and Datastore(entries, source.text, doubted, beam + 1)

    def _constraints(self, sentence: Sentence, source: Input) -> Constraints:
        required = []
        for text, span in sentence.required:
            inside = self._places(sentence, source, span) if span else []
            required.append(Phrase(text, range(inside[0], inside[-1] + 1) if inside else None, self._spaced))
        banned = [Phrase(text, starts_word=self._spaced) for text in sentence.banned]
        return Constraints(required, banned, range(source.text.start, source.text.stop), self._vocabulary)

    def _hypothesis(self, sentence: Sentence, source: Input, found: Found) -> Hypothesis:
        if not sentence.aligned or found.attention is None or not found.tokens:
            return Hypothesis(self._vocabulary.decode(found.tokens), found.score, found.complete, found.appended)
        text, target = self._vocabulary.decode_with_offsets(found.tokens)
        # Idle heads rest on the prefix and the end of sentence, which says nothing about the words.
        offsets = self._vocabulary.source_offsets(sentence.text)
        steps = found.attention @ np.equal.outer(source.origins, range(len(offsets))).astype(np.float32) + 1e-9
        # Some layers look at the source of the token being written, and others at that of the one just read (Chen et
        # al. 2020). A token's own source is what both of its steps look at.
        weights = np.sqrt(steps[:-1] * steps[1:])
        alignment = Alignment(offsets, target, weights / weights.sum(1)[:, None])
        return Hypothesis(text, found.score, found.complete, found.appended, alignment)


def _pop(queue: deque[_Item]) -> _Item | None:
    try:
        return queue.popleft()
    except IndexError:  # testing first would race with other threads
        return None
