"""From a scheme and a domain's material to the corpus that is trained on. The same two always give the same corpus."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from senmon.engines.neural.adapter import GENERAL, TermInput
from senmon.engines.neural.training.recipe import Corpus, Example
from senmon.errors import TrainingError
from senmon.workflows.adaptation.plan import Material
from senmon.workflows.adaptation.scheme import Scheme
from senmon.workflows.adaptation.synthesis import back_translated, forward_translated

_Item = TypeVar("_Item")

BACK_TRANSLATED = "<back-translated>"  # a tag that no domain can have as its name
_TRANSLATING = 0.25  # the share of the budget that making pairs may take
# Pairs to read for each second of the budget: several times what a CPU trains on, and a few percent of its time.
_PAIRS_A_SECOND, _FEWEST_PAIRS, _MOST_PAIRS = 500, 10_000, 1_000_000


def corpus_for(scheme: Scheme, material: Material, terms: TermInput | None) -> Corpus:
    others = _others(scheme, material)
    _check(scheme, material)
    most = min(max(int(material.budget.seconds * _PAIRS_A_SECOND), _FEWEST_PAIRS), _MOST_PAIRS)
    tag = material.domain if scheme.tags else GENERAL
    pairs, dev = _tagged(material.pairs, tag), _tagged(material.dev, tag)
    if terms in ("append", "replace"):
        from senmon.workflows.adaptation.annotation import annotated

        # Together, since a dev set alone is too small to find word pairs in.
        copies = annotated([*pairs, *dev], material.glossary(), material.leg.source, material.leg.target)
        if not copies and "terms" in scheme.settings:
            raise TrainingError(
                f"No term was found in the pairs of {material.domain}, so {terms} has nothing to teach. "
                "Learn a glossary whose terms they use, or choose leca, which needs none."
            )
        held_out = set(dev)
        pairs += [copy for copy in copies if copy._replace(hints=()) not in held_out]
        dev += [copy for copy in copies if copy._replace(hints=()) in held_out]
    inside = _with_synthetic(pairs, scheme, material, tag)
    outside = _pooled(others, scheme, most)
    if scheme.selection or scheme.weigh_sentences:
        from senmon.workflows.adaptation.selecting import selected, weighed

        sources = _sample([*(pair.source for pair in material.pairs), *material.sources], most)
        targets = _sample([*(pair.target for pair in material.pairs), *material.targets], most)
        if scheme.selection:
            outside = selected(outside, sources, targets if scheme.selection == "both" else (), dev, scheme.selected)
        if scheme.weigh_sentences:
            both = weighed([*inside, *outside], sources, targets)
            inside, outside = both[: len(inside)], both[len(inside) :]
    if not inside:  # the selected pairs are the nearest thing to the domain's own
        return Corpus(_tagged(outside, tag), dev)
    inside = [pair._replace(weight=pair.weight * scheme.weight) for pair in inside]
    return Corpus(inside, dev, outside, 1 / (1 + len(others)) if scheme.balanced else scheme.share)


def _others(scheme: Scheme, material: Material) -> Mapping[str, Sequence[Example]]:
    if not scheme.outside:
        return {}
    others = {name: pairs for name, pairs in material.others().items() if pairs}
    languages = f"{material.leg.source}-{material.leg.target}"
    if not others:
        raise TrainingError(
            f"This method mixes in pairs of other domains, but none that is not private has any for {languages}. "
            "Learn general text as a domain of its own, or choose a method that needs none, such as regularised."
        )
    if unknown := [name for name in scheme.only if name not in others]:
        raise TrainingError(
            f"{unknown[0]!r} is not another domain with {languages} pairs, or it is private. "
            f"Choose among {', '.join(others)}."
        )
    return {name: others[name] for name in scheme.only or others}


def _check(scheme: Scheme, material: Material) -> None:
    domain, source, target = material.domain, material.leg.source, material.leg.target
    for method, is_lacking, language in (
        ("forward-translation", scheme.forward and not material.sources, source),
        ("back-translation", scheme.backward and not material.targets, target),
        ("selection", scheme.selection and not (material.pairs or material.sources), source),
        ("selection", scheme.selection == "both" and not (material.pairs or material.targets), target),
    ):
        if is_lacking:
            raise TrainingError(
                f"The method {method} needs sentences in {language} alone, and {domain} has none. "
                f"Add a file with one on each line: senmon learn {domain} FILE.txt --from {language}"
            )
    if not (material.pairs or scheme.forward or scheme.backward or scheme.selection):
        raise TrainingError(
            f"{domain} has no {source}-{target} pairs to train on. Learn some, or choose a method for text in one "
            "language: forward-translation, back-translation or source-selection."
        )


def _with_synthetic(pairs: list[Example], scheme: Scheme, material: Material, tag: str) -> list[Example]:
    """Real pairs are repeated until they are as many as the synthetic ones."""
    if not (scheme.forward or scheme.backward):
        return pairs
    backward = material.backward() if scheme.backward else None  # which may fail, so it comes before any work
    budget = replace(
        material.budget, seconds=material.budget.seconds * _TRANSLATING / (scheme.forward + scheme.backward)
    )
    dev, work, made = material.dev, material.work, []
    if scheme.forward:
        made += _tagged(forward_translated(material.sources, material.forward, dev, budget, work / "forward.json"), tag)
    if backward:
        # With nothing else to learn from, the tag that real text gets would never be trained.
        own = BACK_TRANSLATED if pairs or made else tag
        made += _tagged(back_translated(material.targets, backward, dev, budget, work / "backward.json"), own)
    if not made:
        raise TrainingError(
            f"None of the sentences of {material.domain} got a translation that could be trained on. "
            "Check that they are in the language that they were learnt as, and that the model translates it."
        )
    return [*_resized(pairs, max(len(pairs), len(made))), *made] if pairs else made


def _pooled(others: Mapping[str, Sequence[Example]], scheme: Scheme, most: int) -> list[Example]:
    sizes = {name: max(map(len, others.values())) if scheme.balanced else len(others[name]) for name in others}
    scale = min(1, most / max(sum(sizes.values()), 1))
    return [
        pair
        for name in sorted(others)
        for pair in _tagged(
            _resized(others[name], max(round(sizes[name] * scale), 1)), name if scheme.tags == "each" else GENERAL
        )
    ]


def _tagged(pairs: Sequence[Example], tag: str) -> list[Example]:
    return [pair if pair.tag == tag else pair._replace(tag=tag) for pair in pairs]


def _resized(items: Sequence[_Item], size: int) -> list[_Item]:
    """Each item equally often, as nearly as the size allows."""
    copies, rest = divmod(size, len(items))
    return [*items] * copies + random.Random(0).sample(items, rest)


def _sample(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    return _resized(items, most) if len(items) > most else items
