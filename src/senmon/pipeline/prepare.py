"""From a sentence to what an engine is asked: stand-ins for its codes, and its terms shown or forced."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile

from senmon.engines.engine import Engine, Hint, Requirement, Sentence, TermMethod, Variant, hint_kind, touched
from senmon.glossary.matching import Glossary, Occurrence, find_terms
from senmon.memory.pairs import Pair
from senmon.memory.words import differences
from senmon.pipeline.protection import plainer, protect, protect_unspellable
from senmon.pipeline.wording import in_number, wordings
from senmon.text.casing import is_all_caps, sentence_case
from senmon.text.flat import PLACE, Flat, Rewrite
from senmon.text.markup import Code, Markup
from senmon.text.numbers import localised
from senmon.text.rules import rules_for
from senmon.text.words import Span

# Models copy a short code such as X1 faithfully, and treat it as a noun.
STAND_IN = re.compile(r"[Xx](\d{1,9})")
_NOWHERE = 0, 0
_NUMBER = re.compile(r"(?<![\w.,:])[0-9]++(?:[.,:][0-9]++)*+(?!\w)")
_RUN_OF_CODES = re.compile(rf"{PLACE}(?:{PLACE}|\d|(?<=\d)[.,](?=\d))*")  # a digit after X1 would change its number


@dataclass(frozen=True, slots=True)
class Setting:
    """What applies to every sentence of one segment."""

    source: str
    target: str
    engine: Engine
    glossaries: Sequence[Glossary]
    n_best: int = 1
    variant: Variant | None = None
    term_method: TermMethod = "auto"

    @property
    def keeps_terms(self) -> bool:
        """False for the methods that only report what became of the terms."""
        return self.term_method not in ("none", "input")


@dataclass(frozen=True, slots=True)
class Source:
    """A sentence, analysed once for all the tries that it may need."""

    setting: Setting
    flat: Flat
    text: str  # the flat text as a model reads it best, at the same length
    in_capitals: bool
    terms: list[Occurrence]
    matches: Sequence[Pair]

    @classmethod
    def of(cls, sentence: Markup, setting: Setting, matches: Sequence[Pair], phrases: Sequence[Occurrence]) -> "Source":
        """Terms without a source belong to a whole segment, so only those among `phrases` are required here."""
        composed = Markup.of(unicodedata.normalize("NFC", p) if isinstance(p, str) else p for p in sentence.parts)
        flat = Flat.of(protect_unspellable(composed, setting.engine, setting.glossaries))
        terms = [each for each in find_terms(setting.glossaries, flat.text) if each.source or not each.targets]
        in_capitals = is_all_caps(flat.text, setting.source)
        text = plainer(sentence_case(flat.text, setting.source) if in_capitals else flat.text, setting.engine)
        return cls(setting, flat, text, in_capitals, [*terms, *phrases], matches)

    def forms(self, term: Occurrence) -> list[str]:
        """A term's targets as they would stand in the translation, with the one to offer first."""
        return wordings(term, self.text, self.setting.engine, self.matches, self.setting.target)

    def written_form(self, term: Occurrence) -> str:
        """The one to offer to a model that will copy it."""
        return in_number(self.forms(term)[0], term, self.text, self.setting.target)

    @property
    def lookalikes(self) -> set[int]:
        """The numbers that no stand-in may have, since the text or a term has an X5 of its own."""
        texts = self.text, *(target for term in self.terms for target in term.targets)
        return {int(number) for text in texts for number in STAND_IN.findall(text)}


@dataclass(frozen=True, slots=True)
class Approach:
    """One way to try a sentence."""

    shown: frozenset[Occurrence] = frozenset()  # terms whose target replaces their source
    hinted: frozenset[Occurrence] = frozenset()  # terms that go beside the text, to a model that expects them
    hidden: frozenset[Occurrence] = frozenset()  # terms that get a stand-in, and so come out exactly as listed
    forced: bool = False
    accepted: tuple[tuple[Occurrence, str], ...] = ()  # forms in which terms were met, so that forcing adds no other
    with_memory: bool = True
    doubted: tuple[Span, ...] = ()  # parts of the source on which the memory has no say
    aligned: bool = False  # whether the drafts need links even if the sentence has no codes
    hide_numbers: bool = False
    avoided: tuple[str, ...] = ()  # phrases that the translation must not have, beside the glossary's


@dataclass(frozen=True, slots=True)
class StandIn:
    span: Span  # in the source's flat text; empty for a phrase without a source
    text: str  # what it becomes in the translation's
    codes: tuple[Code, ...] = ()  # one for each PLACE in that


@dataclass(frozen=True, slots=True)
class Prepared:
    sentence: Sentence
    rewrite: Rewrite  # from the source's flat text to the sentence's
    stand_ins: dict[int, StandIn] = field(default_factory=dict)  # by number
    added_stop: bool = False
    has_links: bool = False  # whether its drafts need their words linked to the source's
    unaided: Sequence[Occurrence] = ()  # terms that the model is not told of, and so may write for another word


def prepare(source: Source, approach: Approach) -> Prepared:
    text, setting = source.text, source.setting
    taken = source.lookalikes
    numbers = (number for number in count(1) if number not in taken)
    stand_ins = dict(zip(numbers, _stand_ins(source, approach), strict=False))
    replaced = {each.span: f"X{number}" for number, each in stand_ins.items() if each.span != _NOWHERE}
    # A hidden term that the model leaves out is better put in by alignment than forced after the end.
    unforced = {term.start for term in approach.hidden}
    required = [
        Requirement(f"X{number}", each.span if each.span in replaced else None)
        for number, each in stand_ins.items()
        if each.span == _NOWHERE or each.span[0] not in unforced
    ]
    taken_spans = list(replaced)
    terms = [
        term
        for term in source.terms
        if term.targets and term not in approach.hidden and not (term.span and touched(taken_spans, term.span).any())
    ]
    replaced |= {term.span: source.written_form(term) for term in terms if term.span and term in approach.shown}
    rewrite = Rewrite(text, sorted((*span, form) for span, form in replaced.items()))
    # A lone word is taken for the start of a sentence, and is translated better when it is shown to be a whole one.
    added_stop = text.isalpha() and rules_for(setting.source).spaced and not replaced
    forces_terms = approach.forced and setting.keeps_terms
    required += _requirements(source, terms, approach) if forces_terms else []
    allowed = [form.lower() for each in required for form in (each.phrase, *each.synonyms)]
    banned = [*approach.avoided, *(word for term in source.terms for word in term.banned if forces_terms)]
    hints = _hints(source, [term for term in terms if term in approach.hinted - approach.shown])
    is_free = setting.term_method == "auto" and not approach.forced
    unaided = [term for term in terms if is_free and term.span and term not in approach.shown | approach.hinted]
    has_links = approach.aligned or bool(source.flat.anchors or stand_ins)
    sentence = Sentence(
        rewrite.text + "." * added_stop,
        tuple(each._replace(span=each.span and rewrite.moved(each.span)) for each in required if approach.forced),
        tuple(word for word in dict.fromkeys(banned) if not any(word.lower() in form for form in allowed)),
        tuple(_match(pair, source) for pair in source.matches if approach.with_memory),
        tuple(map(rewrite.moved, approach.doubted)),
        aligned=has_links or bool(unaided),
        primed=bool(approach.shown),
        hints=tuple(Hint(form, span and rewrite.moved(span)) for form, span in hints),
        variant=setting.variant,
    )
    return Prepared(sentence, rewrite, stand_ins, added_stop, has_links, unaided)


def _requirements(source: Source, terms: Sequence[Occurrence], approach: Approach) -> Iterator[Requirement]:
    for term in terms:
        forms = dict.fromkeys([*source.forms(term), *(form for met, form in approach.accepted if met == term)])
        if term.required and (writable := [form for form in forms if not source.setting.engine.unwritable(form)]):
            yield Requirement(writable[0], term.span, tuple(writable[1:]))


def _hints(source: Source, terms: Sequence[Occurrence]) -> Iterator[Hint]:
    engine = source.setting.engine
    for term in terms:
        inflects = hint_kind(engine, source.setting.variant) == "lemmas"
        if not engine.unwritable(form := source.forms(term)[0] if inflects else source.written_form(term)):
            yield Hint(form, term.span)


def _stand_ins(source: Source, approach: Approach) -> list[StandIn]:
    """In the order of the sentence. A term that the engine cannot read or write is hidden, not shown or forced."""
    setting, text = source.setting, source.text
    engine, found = setting.engine, list(_runs_of_codes(source.flat))
    forces_terms = approach.forced and setting.keeps_terms
    for term in source.terms:
        form = source.forms(term)[0].replace(PLACE, "") if term.targets else ""
        if form and term.span and not touched([each.span for each in found], term.span).any():
            is_hard = term in approach.shown and engine.unspellable(form)
            is_hard = is_hard or (term in approach.shown | approach.hinted and engine.unwritable(form))
            if is_hard or term in approach.hidden or engine.unspellable("".join(text[slice(*term.span)].split())):
                digits = "".join(takewhile(str.isdigit, text[term.span[1] :]))  # they would change its number
                found.append(StandIn((term.span[0], term.span[1] + len(digits)), form + digits))
        elif forces_terms and term.required and not term.span and (term in approach.hidden or engine.unwritable(form)):
            found.append(StandIn(_NOWHERE, form))
    for number in _NUMBER.finditer(text) if approach.hide_numbers else ():
        in_term = any(term.span and term.span[0] <= number.start() < term.span[1] for term in source.terms)
        if not in_term and not touched([each.span for each in found], number.span()).any():
            found.append(StandIn(number.span(), localised(number[0], setting.source, setting.target)))
    return sorted(found, key=lambda each: each.span)


def _runs_of_codes(flat: Flat) -> Iterator[StandIn]:
    """Codes that touch share a stand-in, unless a tag parts them."""
    stops, words = sorted({anchor.offset for anchor in flat.anchors} | {len(flat.text)}), iter(flat.words)
    for start, end in zip([0, *stops], stops if flat.words else (), strict=False):
        for run in _RUN_OF_CODES.finditer(flat.text, start, end):
            yield StandIn(run.span(), run[0], tuple(next(words) for _ in range(run[0].count(PLACE))))


def _match(pair: Pair, source: Source) -> tuple[str, str]:
    """A fuzzy match as the engine would have seen it, so that its stand-ins correspond to the sentence's."""
    return _renumbered(*with_stand_ins(pair, source.setting.engine), source)


def with_stand_ins(pair: Pair, engine: Engine) -> tuple[str, str]:
    """Both sides of a pair, with the same stand-in for each code and for what the engine cannot spell."""
    first = Flat.of(protect_unspellable(protect(pair.source, ()), engine))
    second = Flat.of(protect(pair.target, ()))
    own = list(enumerate(_runs_of_codes(first), 1))
    unused, edits = list(own), []
    for run in _runs_of_codes(second):
        same = [each for each in unused if [code.raw for code in each[1].codes] == [code.raw for code in run.codes]]
        if same:
            unused.remove(same[0])
        edits.append((*run.span, f"X{same[0][0] if same else len(own) + 1}"))
    target = Rewrite(second.text, edits).text
    for number, run in unused:  # words that only the source side had to set aside
        target = target.replace(run.codes[0].raw, f"X{number}", 1) if run.codes[0].raw else target
    text = plainer(Rewrite(first.text, ((*run.span, f"X{number}") for number, run in own)).text, engine)
    return text, target


def _renumbered(text: str, target: str, source: Source) -> tuple[str, str]:
    """A match with the sentence's numbers in place of its own. A guard that only blocked them would leave a gap."""
    if not (_NUMBER.search(text) and _NUMBER.search(source.text)):
        return text, target
    languages = source.setting.source, source.setting.target
    swaps = {
        old: new
        for difference in differences(text, source.text)
        if len(difference.old) == len(difference.new)
        for old, new in zip(difference.old, difference.new, strict=True)
        if _NUMBER.fullmatch(old) and _NUMBER.fullmatch(new) and "1" not in (old, new)  # one has its own grammar
        if _NUMBER.findall(text).count(old) == _NUMBER.findall(target).count(localised(old, *languages)) == 1
    }
    written = {localised(old, *languages): localised(new, *languages) for old, new in swaps.items()}
    return (
        _NUMBER.sub(lambda number: swaps.get(number[0], number[0]), text),
        _NUMBER.sub(lambda number: written.get(number[0], number[0]), target),
    )
