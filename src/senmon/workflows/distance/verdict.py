"""From figures to advice. It rests on two independent signs: special wording, and a gain from the memory."""

import shlex
from dataclasses import dataclass
from typing import Literal

from senmon.ngram.distance import Comparison
from senmon.workflows.distance.trial import Trial

FEWEST_PAIRS = 200  # with fewer, too few can be held out to tell a gain from chance
SPECIALISED = 0.25  # the excess divergence from the general language
WORTHWHILE_GAIN = 1.0  # BLEU

Answer = Literal["yes", "maybe", "no", "not-yet"]

_SUMMARIES: dict[Answer, str] = {
    "yes": "Adapting is worth it.",
    "maybe": "Adapting may help.",
    "no": "Adapting is unlikely to help.",
    "not-yet": "Do not adapt yet.",
}


@dataclass(frozen=True, slots=True)
class Facts:
    domain: str
    source: str
    target: str | None
    model: str | None  # if the user named one
    pairs: int
    misaligned: list[str]  # the files whose rows do not seem to belong together
    general: Comparison | None  # with the language at large, if it has a frequency list
    trial: Trial | None
    no_engine: str | None  # why the general engine could not be tried


@dataclass(frozen=True, slots=True)
class Verdict:
    answer: Answer
    summary: str
    reason: str
    command: str  # what to run next


def judge(facts: Facts) -> Verdict:
    name, languages = shlex.quote(facts.domain), f"--from {facts.source} --to {facts.target or 'LANGUAGE'}"
    setting = f"{languages} --model {shlex.quote(facts.model)}" if facts.model else languages
    adapt, learn = f"senmon adapt {name} {setting}", f"senmon learn {name} FILE {languages}"

    def verdict(answer: Answer, reason: str, command: str) -> Verdict:
        return Verdict(answer, _SUMMARIES[answer], reason, command)

    is_special = facts.general.excess >= SPECIALISED if facts.general else None
    wording = {
        True: "Its wording is far from the general language",
        False: "Its wording is close to the general language",
        None: f"There is no general word list for {facts.source}",
    }[is_special]
    if facts.misaligned:
        reason = f"The rows of {facts.misaligned[0]} do not seem to belong together. Forget it, and learn it mended."
        return verdict("not-yet", reason, f"senmon forget {name} --origin {shlex.quote(facts.misaligned[0])}")
    if facts.pairs < FEWEST_PAIRS:
        held = f"only {facts.pairs} of the {FEWEST_PAIRS} or more pairs" if facts.pairs else "none of the pairs"
        reason = f"{wording}. It has {held} that it takes to show a gain. The memory uses any number at once."
        return verdict("not-yet", reason, learn)
    if not facts.trial:
        if facts.no_engine:
            reason = f"{wording}, but no model could be loaded to adapt. Fetch one with `senmon models`, or train one."
            return verdict("not-yet", reason, f"senmon train neural NAME {languages}")
        return verdict("maybe", f"{wording}, but the engine was not tried on it.", f"senmon distance {name} {setting}")

    gain = facts.trial.memory_gain
    helps = gain.value >= WORTHWHILE_GAIN
    link = "and" if helps == is_special or is_special is None else "but"
    reason = f"{wording}, {link} its memory changes BLEU by {gain.value:+.1f} on held-out pairs."
    if gain.low >= WORTHWHILE_GAIN or (helps and is_special):
        return verdict("yes", f"{reason} The model lacks wording that these pairs can teach.", adapt)
    if (helps and gain.low > 0) or is_special is not False:
        return verdict("maybe", f"{reason} Trying is safe: a result that is not better is dropped.", adapt)
    reason += " That is too little, or may be chance." if gain.value > 0 else ""
    return verdict("no", reason, f"senmon translate FILE {setting} --domain {name}")
