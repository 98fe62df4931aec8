"""What an adaptation method is given, and what it gives back. Methods know nothing of workspaces or of the gate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from senmon.engines.engine import Hypothesis
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.training.recipe import Budget, Example, Record
from senmon.glossary.matching import Glossary

Translate = Callable[[Sequence[str]], list[Hypothesis | None]]  # None for a sentence that is too long


@dataclass(frozen=True, slots=True)
class Material:
    """All text is as the engine reads it, a sentence at a time, and none of it repeats a sentence that judges a run.

    A run that was killed gets the same material again, with the same budget and the same `work` folder. Calling
    `others` or `backward` notes that the result was made from that data, so call them only if it is.
    """

    leg: Leg  # the model to train
    domain: str
    pairs: Sequence[Example]  # empty if the domain has only text in one language
    dev: Sequence[Example]
    sources: Sequence[str]  # the domain's sentences that have no translation
    targets: Sequence[str]  # and those in the target language
    others: Callable[[], Mapping[str, Sequence[Example]]]  # the pairs of the other public domains
    glossary: Callable[[], Glossary]
    forward: Translate  # with `leg`
    backward: Callable[[], Translate]  # raises LanguageError if no model translates that way
    work: Path
    budget: Budget  # for preparing and training, over all sittings. It leaves time to judge one candidate.
    judging_seconds: float  # what each further candidate takes out of the budget
    start: Path | None = None  # the folder of an adapter to go on from; keep its way of reading terms


@dataclass(frozen=True, slots=True)
class Candidate:
    """A result to judge. Methods list theirs most promising first, which settles ties."""

    folder: Path  # inside the material's `work`; it holds an adapter or a whole checkpoint
    label: str  # such as "lora" or "full, averaged"
    record: Record
    tag: str = ""  # that the domain's sentences must carry
