"""From an engine's hypothesis to a draft translation: codes and letters put back, and every fault named."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from senmon.engines.engine import Alignment, Hypothesis, touched
from senmon.glossary.matching import Occurrence
from senmon.glossary.verification import Verdict, respellings, verify
from senmon.pipeline.checks import check
from senmon.pipeline.prepare import STAND_IN, Prepared, Source, StandIn
from senmon.pipeline.protection import is_unnumbered
from senmon.pipeline.results import Notice
from senmon.pipeline.tags import Links, place_tags, with_spaces
from senmon.text.casing import to_capitals
from senmon.text.flat import PLACE, Flat, Rewrite
from senmon.text.letters import UNKNOWN, repair
from senmon.text.markup import Code, Markup
from senmon.text.numbers import repair_separators
from senmon.text.rules import rules_for

_COUNT = re.compile(
    r"(?i)#|%(?:\(\w+\))?[^a-z]*[hlzj]*[dinuf]|\W*(?:n|\w*(?:(?<!ac)count(?!r)|num|total|amount)\w*)\b.*"
)
_TIED = re.compile(r"\b\d+[\u00a0\u202f]|\b\w+[\u00a0\u202f]\w+")  # by a no-break space
_OWN_SHARE = 0.3  # of the most that any piece owes to a term's source; a piece of the term itself owes this much
_STRAY_SPACE = re.compile(r" [.,](?!\S)")  # a model may set one after a stand-in


@dataclass(frozen=True, slots=True)
class Draft:
    flat: Flat
    links: Links | None
    terms: Verdict
    faults: list[Notice]  # all but those of terms
    markup: Markup
    strays: frozenset[Occurrence] = frozenset()  # terms that are there, but seem to translate other words


def restore(source: Source, prepared: Prepared, hypothesis: Hypothesis) -> Draft:
    setting, faults = source.setting, []
    text = _repaired(hypothesis.text, source, prepared)
    edits, lost, extra = _returns(text, source, prepared)
    if lost:
        edits += _insertions(lost, text, _links(source, prepared, hypothesis, Rewrite(text, ())), setting.target)
        faults += [_lost(each) for each in lost]
    for start, end, listed in respellings(source.terms, text, setting.target):
        if not any(start < other_end and other_start < end for other_start, other_end, *_ in edits):
            edits.append((start, end, listed, None))
    edits.sort(key=lambda edit: edit[:2])
    rewrite = Rewrite(text, ((start, end, written) for start, end, written, _ in edits))
    words = [code for *_, stand_in in edits if stand_in for code in stand_in.codes]
    if extra:
        faults.append(Notice("placeholder", "The model repeated or invented a placeholder, which was removed."))
    if _put_in_order(words, source.flat):
        faults.append(Notice("placeholder", "Placeholders that are filled in turn had to keep the source's order."))
    if not hypothesis.complete:
        faults.append(Notice("length-limit", "The translation reached the length limit, and is cut short."))
    if hypothesis.appended:
        faults.append(Notice("term-appended", "A required phrase found no place, and stands at the end."))

    flat, links = Flat(rewrite.text, tuple(words)), None
    if prepared.has_links:
        links = _links(source, prepared, hypothesis, rewrite)
        for span, (*_, stand_in) in zip(rewrite.spans, edits, strict=True):
            if stand_in:
                links.tie(span, stand_in.span)
        flat, emptied = place_tags(source.flat, flat, links)
        faults += [Notice("tag", f"No words were found for {code.raw or 'some formatting'}.") for code in emptied[:1]]
    markup = _styled(with_spaces(flat.markup(), source.flat), source)
    final = Flat.of(markup).text if source.in_capitals else flat.text
    verdict = verify(source.terms, final, setting.target)
    strays = _strays(source, prepared, hypothesis, rewrite, verdict) if final == rewrite.text else ()
    return Draft(flat, links, verdict, faults + _damage(source, flat.text, verdict), markup, frozenset(strays))


def _strays(
    source: Source, prepared: Prepared, hypothesis: Hypothesis, rewrite: Rewrite, verdict: Verdict
) -> Iterator[Occurrence]:
    """The terms of which no use owes anything much to their source, as when "Hahn" is there for "tap", not "valve"."""
    uses = [use for use in verdict.uses if use.met and use.occurrence in prepared.unaided]
    if not (uses and (alignment := hypothesis.alignment)):
        return
    pieces = [rewrite.moved(span) for span in alignment.target] if rewrite.spans else alignment.target
    for use in uses:
        term, span, text = use.occurrence, use.span, rewrite.text
        shares = alignment.shares(prepared.rewrite.moved(term.span or (0, 0)))
        while span and shares[touched(pieces, span)].max(initial=0) < _OWN_SHARE * shares.max():
            text = text[: span[0]] + PLACE * (span[1] - span[0]) + text[span[1] :]
            span = verify([term], text, source.setting.target).uses[0].span
        if not span:
            yield term


def _damage(source: Source, text: str, verdict: Verdict) -> list[Notice]:
    """What the checks find, less what the glossary asked for: thiamine may become Vitamin B1, or a long name short."""
    languages = source.setting.source, source.setting.target
    found = check(source.text, text, *languages)
    used = [(*span, use.target) for use in verdict.uses if use.met and (span := use.occurrence.span)]
    if not found or not used:
        return found
    confirmed = {notice.code for notice in check(Rewrite(source.text, used).text, text, *languages)}
    return [notice for notice in found if notice.code in confirmed]


def _repaired(text: str, source: Source, prepared: Prepared) -> str:
    """Mend what can be mended without moving any character."""
    setting = source.setting
    text = text.replace(PLACE, " ")
    if UNKNOWN in text:
        letters = "".join(rules_for(setting.target).letters)
        text = repair(text, setting.target, "".join(setting.engine.unwritable(letters + letters.upper())))
    text = text.rstrip(".。") if prepared.added_stop else text
    return repair_separators(source.text, text, setting.source, setting.target)


_Edit = tuple[int, int, str, StandIn | None]


def _returns(text: str, source: Source, prepared: Prepared) -> tuple[list[_Edit], list[StandIn], bool]:
    """Where each stand-in came out, those that did not, and whether any came out that should not have."""
    waiting, extra = dict(prepared.stand_ins), False
    edits: list[_Edit] = []
    if waiting or prepared.sentence.matches:
        known = source.lookalikes
        for found in STAND_IN.finditer(text):
            if stand_in := waiting.pop(int(found[1]), None):
                edits.append(_return(found, stand_in, source, prepared))
            elif int(found[1]) in prepared.stand_ins or (found[0][0] == "X" and int(found[1]) not in known):
                edits.append((found.start() - (text[found.start() - 1 : found.start()] == " "), found.end(), "", None))
                extra = True
    return edits, list(waiting.values()), extra


def _return(found: re.Match[str], stand_in: StandIn, source: Source, prepared: Prepared) -> _Edit:
    """Put one stand-in back, and mend what its likeness to a noun has caused."""
    (start, end), text = found.span(), found.string
    if _STRAY_SPACE.match(text, end) and not _STRAY_SPACE.search(prepared.sentence.text):
        return start, end + 1, stand_in.text, stand_in
    is_count = len(stand_in.codes) == 1 and _COUNT.fullmatch(stand_in.codes[0].raw)
    if is_count and text.startswith("-", end) and source.text.startswith(" ", stand_in.span[1]):  # not "3-Dateien"
        return start, end + 1, f"{stand_in.text} ", stand_in
    return start, end, stand_in.text, stand_in


def _insertions(lost: list[StandIn], text: str, links: Links, language: str) -> list[_Edit]:
    space = " " if rules_for(language).spaced and text else ""
    edits: list[_Edit] = []
    for stand_in in lost:
        boundary = links.boundary(stand_in.span[0], range(len(links.words) + 1))
        offset = links.words[boundary - 1][1] if boundary else 0
        edits.append((offset, offset, space + stand_in.text if offset else stand_in.text + space, stand_in))
    return edits


def _lost(stand_in: StandIn) -> Notice:
    if not stand_in.codes and not any(map(str.isalpha, stand_in.text)):
        return Notice("number", f"The model left out {stand_in.text}. It was put back where it seems to belong.")
    if not stand_in.codes:
        return Notice("term-placement", f"The model left out {stand_in.text!r}. It was put where its source belongs.")
    name = stand_in.codes[0].raw or "an inline element"
    return Notice("placeholder", f"The model left out {name}. It was put back where it seems to belong.")


def _put_in_order(words: list[Code], source: Flat) -> bool:
    """Give the unnumbered placeholders the source's order, and say whether the model had meant another."""
    ordered = [code for code in source.words if is_unnumbered(code)] if len(words) > 1 else []
    places = [index for index, code in enumerate(words) if code in ordered]
    moved = [words[index] for index in places] != ordered
    for index, code in zip(places, ordered, strict=True):
        words[index] = code
    return moved


def _links(source: Source, prepared: Prepared, hypothesis: Hypothesis, rewrite: Rewrite) -> Links:
    """The engine's alignment between the words of the two flat texts. Without one, order is assumed to hold."""
    alignment = hypothesis.alignment
    if alignment is None:
        alignment = _diagonal(len(prepared.sentence.text), len(hypothesis.text))
    alignment = alignment._replace(target=[rewrite.moved(span) for span in alignment.target])
    languages = source.setting.source, source.setting.target
    return Links.between((source.flat.text, rewrite.text), languages, alignment, prepared.rewrite)


def _diagonal(source_length: int, target_length: int) -> Alignment:
    steps = max(min(source_length, target_length), 1)
    source, target = (
        [(i * n // steps, (i + 1) * n // steps) for i in range(steps)] for n in (source_length, target_length)
    )
    return Alignment(source, target, np.eye(steps, dtype=np.float32))


def _styled(markup: Markup, source: Source) -> Markup:
    """Bring back the source's capitals and typography, which the model never saw."""
    original = source.flat.text
    if original.isascii() and not source.in_capitals:
        return markup

    def styled(text: str) -> str:
        if "…" in original and "..." not in original:
            text = text.replace("...", "…")
        for tied in _TIED.findall(original):
            text = re.sub(r"\b" + re.sub(r"\s", " ", tied), tied, text)
        return to_capitals(text, original) if source.in_capitals else text

    return Markup.of(styled(part) if isinstance(part, str) else part for part in markup.parts)
