"""Two engines in a row, for a language pair that has no model of its own."""

from collections.abc import Sequence
from dataclasses import replace

from senmon.engines.engine import (
    Alignment,
    Engine,
    HintKind,
    Hypothesis,
    SearchOptions,
    Sentence,
    Variant,
    hint_kind,
    overlaps,
)
from senmon.text.words import Span

THROUGH = ", through "  # in the name of a pivot, before its middle language


class Pivot:
    """Terms and matches act on the second engine, which is the one that writes the target language."""

    def __init__(self, first: Engine, second: Engine, language: str) -> None:
        self._first, self._second = first, second
        self.name = f"{first.name} + {second.name}{THROUGH}{language}"

    def translate(self, sentences: Sequence[Sentence], options: SearchOptions) -> list[list[Hypothesis]]:
        own = [Sentence(each.text, aligned=each.aligned or bool(each.required or each.hints)) for each in sentences]
        outward = own + [Sentence(source) for each in sentences for source, _ in each.matches]
        results = self._first.translate(outward, replace(options, n_best=1))
        halfway = {sentence: found[0] for sentence, found in zip(outward, results, strict=True) if found}
        onward = {
            index: _carried(sentence, halfway[own[index]], halfway)
            for index, sentence in enumerate(sentences)
            if own[index] in halfway
        }
        found = dict(zip(onward, self._second.translate(list(onward.values()), options), strict=True))
        return [[_joined(halfway[first], each) for each in found.get(index, ())] for index, first in enumerate(own)]

    def hint_kind(self, variant: Variant | None) -> HintKind | None:
        return hint_kind(self._second, variant)

    def unspellable(self, text: str) -> set[str]:
        return self._first.unspellable(text)

    def unwritable(self, text: str) -> set[str]:
        return self._second.unwritable(text)


def _carried(sentence: Sentence, middle: Hypothesis, halfway: dict[Sentence, Hypothesis]) -> Sentence:
    """The sentence in the middle language, with what it asks for."""

    def carried(span: Span | None) -> Span | None:
        """The piece that owes most to the span, with its neighbours that owe half as much."""
        if not (span and middle.alignment and middle.alignment.target):
            return None
        shares = middle.alignment.shares(span)
        first = last = int(shares.argmax())
        owing = shares > shares[first] / 2
        while first > 0 and owing[first - 1]:
            first -= 1
        while last + 1 < len(owing) and owing[last + 1]:
            last += 1
        return middle.alignment.target[first][0], middle.alignment.target[last][1]

    matches = ((halfway.get(Sentence(source)), target) for source, target in sentence.matches)
    return replace(
        sentence,
        text=middle.text,
        required=tuple(each._replace(span=carried(each.span)) for each in sentence.required),
        hints=tuple(each._replace(span=carried(each.span)) for each in sentence.hints),
        doubted=tuple(filter(None, map(carried, sentence.doubted))),
        matches=tuple((source.text, target) for source, target in matches if source),
    )


def _joined(first: Hypothesis, second: Hypothesis) -> Hypothesis:
    alignment = None
    if (inner := first.alignment) and (outer := second.alignment):
        weights = outer.weights @ overlaps(outer.source, inner.target) @ inner.weights
        alignment = Alignment(inner.source, outer.target, weights)
    return replace(second, complete=first.complete and second.complete, alignment=alignment)
