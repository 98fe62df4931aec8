"""The neural engine: from sentences to search problems and back, on as many threads as asked."""

import math
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from senmon.engines.engine import Alignment, HintKind, Hypothesis, SearchOptions, Sentence, Variant, touched
from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.constraints import Constraints, Phrase, Speller
from senmon.engines.neural.datastore import Datastore, Reader
from senmon.engines.neural.inputs import NOWHERE, Input, Inputs
from senmon.engines.neural.runtime import Decoder, Runtime
from senmon.engines.neural.search import BeamSearch, Problem
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.text.rules import rules_for
from senmon.text.words import Span

_Item = TypeVar("_Item")

_MARGIN = 1.5  # of log-probability; hypotheses that fall further behind almost never come to win
_GUIDED_MARGIN = 2.5  # the memory's wording may start badly, and be rewarded only a few tokens later
_PRIMED_MARGIN = 0.8  # with its terms given, a sentence has fewer good translations to choose among
# The least beams for phrases with a known place, and for those that might go anywhere, with a hint and without.
_PLACED_BEAM, _HINTED_BEAM, _UNHINTED_BEAM = 4, 10, 16
_LONGEST_ENDING = 3  # letters that may follow a term, in a language that does not write compounds as one word
_GRID_BANKS = 8  # about this many have a beam each, in grid beam search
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
        self._rules = rules_for(target)
        self._inputs = Inputs(vocabulary, prefix, runtime.longest, self._rules.spaced)
        self._speller = Speller(vocabulary, self._rules.spaced)
        self._reader = Reader()
        self._idle: deque[Decoder] = deque(maxlen=16)  # each keeps its buffers for the next call

    def translate(self, sentences: Sequence[Sentence], options: SearchOptions) -> list[list[Hypothesis]]:
        found: dict[Sentence, list[Hypothesis]] = {sentence: [] for sentence in sentences}
        # Adapter by adapter, so that few are read in a step, and longest first, so that none ends the batch by itself.
        waiting = deque(sorted(found, key=lambda sentence: (str(sentence.variant or ""), -len(sentence.text))))
        threads = min(options.threads, len(waiting))
        width = options.beam * (_GRID_BANKS if options.allocation == "grid" else 1)
        share = min(_MOST_SENTENCES, _MOST_HYPOTHESES // width, math.ceil(len(waiting) / max(threads, 1)))
        stop = threading.Event()

        def work() -> None:
            decoder = _pop(self._idle) or self._runtime.decoder()
            asked: dict[Problem, Sentence] = {}

            def problems() -> Iterator[Problem]:
                while not stop.is_set() and (sentence := _pop(waiting)):
                    if problem := self._problem(sentence, options, decoder):
                        asked[problem] = sentence
                        yield problem

            search = BeamSearch(decoder, self._vocabulary.start, self._vocabulary.eos, share, options.allocation)
            for problem in search.solve(problems()):
                sentence = asked.pop(problem)
                found[sentence] = list(self._hypotheses(sentence, problem))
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

    def hint_kind(self, variant: Variant | None) -> HintKind | None:
        adapter = self._adapter(variant)
        return None if not (adapter and adapter.terms) else "phrases" if adapter.terms == "leca" else "lemmas"

    def _adapter(self, variant: Variant | None) -> Adapter | None:
        return Adapter.open(variant.adapter) if variant and variant.adapter else self._own

    def _source(self, sentence: Sentence) -> Input:
        source = self._input(sentence, adapter := self._adapter(sentence.variant))
        if adapter and adapter is not self._own and adapter.share < 1:
            return source._replace(general=self._input(sentence, self._own))
        return source

    def _input(self, sentence: Sentence, adapter: Adapter | None) -> Input:
        """The input, with as many of the hints as there is room for."""
        tag = sentence.variant.tag if sentence.variant else ""

        def with_first(hints: int) -> Input:
            return self._inputs.of(sentence.text, adapter, tag, sentence.hints[:hints])

        if len((whole := with_first(len(sentence.hints))).tokens) <= self._runtime.longest:
            return whole
        counts = range(1, len(sentence.hints))
        return with_first(bisect_right(counts, self._runtime.longest, key=lambda hints: len(with_first(hints).tokens)))

    def _places(self, sentence: Sentence, source: Input, span: Span) -> list[int]:
        """The tokens of the input that are a part of the text, or translate it."""
        inside = touched(self._vocabulary.source_offsets(sentence.text), span)
        return [place for place in _words(source) if inside[source.origins[place]]]

    def _problem(self, sentence: Sentence, options: SearchOptions, decoder: Decoder) -> Problem | None:
        source, longest = self._source(sentence), self._runtime.longest
        if max(source.length, 2 * len(sentence.required)) > longest:
            return None
        constraints = self._constraints(sentence, source) if sentence.required or sentence.banned else None
        if 2 * (owed := constraints.tokens if constraints else 0) > longest:
            return None
        beam = options.beam
        if constraints and options.term_method == "auto":
            unplaced = _HINTED_BEAM if sentence.hints else _UNHINTED_BEAM
            beam = max(beam, _PLACED_BEAM if all(each.span for each in sentence.required) else unplaced)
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
        matches = [(a, b) for a, b in matches if max(a.length, len(b)) <= self._runtime.longest]
        plain = self._source(replace(sentence, hints=())) if sentence.hints else source  # as the matches are read
        entries = self._reader.entries(matches, plain, decoder)
        doubted = sorted({place for span in sentence.doubted for place in self._places(sentence, source, span)})
        return entries and Datastore(entries, _words(source), doubted, beam + 1)

    def _constraints(self, sentence: Sentence, source: Input) -> Constraints:
        def writable(texts: Sequence[str]) -> list[str]:
            return [text for text in texts if text.strip() and not self.unwritable(" ".join(text.split()))]

        rules, required = self._rules, []
        for text, span, synonyms in sentence.required:
            # A phrase without a source is meant as it stands, but a term may inflect.
            ending = None if not rules.spaced or (span and rules.compound_links) else _LONGEST_ENDING if span else 0
            if texts := writable((text, *synonyms)):
                required.append(Phrase(texts, self._places(sentence, source, span) if span else (), ending))
        return Constraints(required, writable(sentence.banned), _words(source), self._speller)

    def _hypotheses(self, sentence: Sentence, problem: Problem) -> Iterator[Hypothesis]:
        offsets = self._vocabulary.source_offsets(sentence.text) if sentence.aligned else []
        # Attention on a hint counts for its source term, and that on the prefix or the end of sentence for nothing.
        origins = np.equal.outer(problem.source.origins, range(len(offsets))).astype(np.float32) if offsets else None
        for tokens, score, complete, appended, attention in problem.found:
            if origins is None or attention is None or not tokens:
                yield Hypothesis(self._vocabulary.decode(tokens), score, complete, appended)
                continue
            text, target = self._vocabulary.decode_with_offsets(tokens)
            # Some layers look at the source of the token being written, and others at that of the one just read (Chen
            # et al. 2020). A token's own source is what both of its steps look at.
            steps = attention @ origins + 1e-9
            weights = np.sqrt(steps[:-1] * steps[1:])
            weights /= weights.sum(axis=1, keepdims=True)
            yield Hypothesis(text, score, complete, appended, Alignment(offsets, target, weights))


def _words(source: Input) -> list[int]:
    """The tokens that are a part of the text, or translate one. Idle attention rests on the others."""
    return [place for place, origin in enumerate(source.origins) if origin != NOWHERE]


def _pop(queue: deque[_Item]) -> _Item | None:
    try:
        return queue.popleft()
    except IndexError:  # testing first would race with other threads
        return None
