"""Setting aside what a model would damage: placeholders, addresses, emoji, and words that it cannot spell."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress

from senmon.engines.engine import Engine
from senmon.errors import InputError
from senmon.glossary.matching import Glossary, find_terms
from senmon.text.flat import PLACE, Flat, set_aside
from senmon.text.icu import split_message
from senmon.text.markup import Code, Markup, Role
from senmon.text.protected import Kind, protected_spans
from senmon.text.words import UNSPACED, Span

_Aside = tuple[int, int, Role]

_SUFFIXES = "™®©℠†‡"  # they hang on a word that still needs translating
# What a model may be shown in place of a character that it lacks. A space stands for anything invisible.
_PLAINER = str.maketrans("‑‐‒―−‘‚‹›‟´ʼ", "---—-''''\"''")
_NAMES = {Kind.URL, Kind.EMAIL, Kind.PATH, Kind.IDENTIFIER}  # a term may rename these, but never drop a placeholder
_BRACKETED = re.compile(r"<[^\W\d][^<>]{0,200}(?<!\s)>|\{[^\W\d][^{}]{0,200}\}")
_CHUNK = re.compile(rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f])+|\S")


def protect(segment: Markup, glossaries: Sequence[Glossary]) -> Markup:
    """Set aside what no engine may change. A glossary entry outranks a pattern, so `node.js` can have a term."""
    if any(PLACE in part for part in segment.parts if isinstance(part, str)):
        text = "".join(part if isinstance(part, str) else " " * (part.role is Role.WORD) for part in segment.parts)
        segment = set_aside(segment, ((*found.span(), Role.WORD) for found in re.finditer(PLACE, text)))
    text = Flat.of(segment).text
    pieces = None
    with suppress(InputError):  # one that is malformed is ordinary text here
        pieces = split_message(text)
    if pieces:
        syntax = [(piece.start, piece.end, Role.BREAK) for piece in pieces if not piece.is_text]
        numbers = [(*span, Role.WORD) for piece in pieces for span in piece.placeholders]
        # The syntax vanishes from the flat text, so a pattern could otherwise run from one branch into the next.
        branches = [(piece.start, piece.end) for piece in pieces if piece.is_text]
        inside = [span for start, end in branches for span in _patterns(text, start, end, glossaries)]
        return set_aside(segment, _apart(syntax + numbers + inside))
    spans = list(_patterns(text, 0, len(text), glossaries))
    return set_aside(segment, spans) if spans else segment


def protect_unspellable(sentence: Markup, engine: Engine, glossaries: Sequence[Glossary] = ()) -> Markup:
    """Set aside the words and symbols that this engine would not see as they are, unless they are terms."""
    flat = Flat.of(sentence)
    text = flat.text
    lost = engine.unspellable(plainer(text, engine)) - {PLACE}
    lost = {character for character in lost if not _is_harmless(character, engine)}
    if not lost:
        return sentence
    shown, terms = plainer(text, engine), _term_spans(glossaries, text)
    for found in _BRACKETED.finditer(text):  # they are placed like tags, or the model would drop the one that it knows
        start, end = found.span()
        is_clear = not any(start < offset < end for offset, _ in flat.anchors) and not any(
            a <= start < b or a < end <= b for a, b in terms
        )
        if is_clear and text[start] in lost:
            sentence = set_aside(sentence, [(start, start + 1, Role.OPEN), (end - 1, end, Role.CLOSE)])
            return protect_unspellable(sentence, engine, glossaries)
    spans: list[_Aside] = []
    for chunk in _CHUNK.finditer(shown):
        start, end = chunk.span()
        if lost.isdisjoint(chunk[0]) or any(first <= start and end <= last for first, last in terms):
            continue
        if chunk[0] in _SUFFIXES and text[start - 1 : start].strip():
            spans.append((start, end, Role.MARK))
        elif spans and spans[-1][2] is Role.WORD and not text[spans[-1][1] : start].strip():
            spans[-1] = spans[-1][0], end, Role.WORD
        else:
            spans.append((start, end, Role.WORD))
    return set_aside(sentence, spans)


def plainer(text: str, engine: Engine) -> str:
    """The text, at the same length, with rare typography and the accents of ordinary words as the engine knows them."""
    lost = engine.unspellable(text) - {PLACE}
    if not lost:
        return text
    text = text.translate({ord(character): character.translate(_PLAINER) for character in lost})

    def without_accents(chunk: re.Match[str]) -> str:
        bare = "".join(unicodedata.normalize("NFD", each)[0] if each in lost else each for each in chunk[0])
        return bare if chunk[0].islower() and bare.isascii() and len(bare) > 3 else chunk[0]

    return _CHUNK.sub(without_accents, text)


def with_terms_whole(spans: list[Span], text: str, glossaries: Sequence[Glossary]) -> list[Span]:
    """Sentences or clauses, joined again wherever a cut at a space would part the words of a term."""
    terms = _term_spans(glossaries, text) if len(spans) > 1 else []
    inside = {offset for first, last in terms for offset in range(first + 1, last)}
    joined: list[Span] = []
    for start, end in spans:
        if joined and start in inside and not text[joined[-1][1] : start].strip(" "):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def is_unnumbered(code: Code) -> bool:
    """Whether a code is a placeholder such as %s, which is filled in turn and so must keep its order."""
    return code.id < 0 and [kind for *_, kind in protected_spans(code.raw)] == [Kind.UNNUMBERED]


def _is_harmless(character: str, engine: Engine) -> bool:
    """Whether the tokenizer only changes a character's width or spacing, unlike the ² that it makes a 2."""
    if character.isspace() or character in "…\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff":
        return True
    is_width = unicodedata.decomposition(character).startswith(("<wide>", "<narrow>"))
    return is_width and not engine.unspellable(unicodedata.normalize("NFKC", character))


def _patterns(text: str, start: int, end: int, glossaries: Sequence[Glossary]) -> Iterator[_Aside]:
    spans = [(start + first, start + last, kind) for first, last, kind in protected_spans(text[start:end])]
    terms = {
        start + index: term
        for term in (find_terms(glossaries, text[start:end]) if spans else ())
        if term.targets and term.span
        for index in range(*term.span)
    }
    for first, last, kind in spans:
        is_in_term = (term := terms.get(first)) and term is terms.get(last - 1)
        if term and is_in_term and (kind in _NAMES or text[first:last] in term.targets[0]):
            continue
        if kind is Kind.EMOJI:  # it takes its space along, so that the sentence reads as if it were not there
            yield first - (first > start and text[first - 1] == " "), last, Role.MARK
        else:
            yield first, last, Role.BREAK if kind is Kind.ESCAPE and text[first + 1] in "nrt" else Role.WORD


def _term_spans(glossaries: Sequence[Glossary], text: str) -> list[Span]:
    return [each.span for each in find_terms(glossaries, text) if each.targets and each.span]


def _apart(spans: list[_Aside]) -> Iterator[_Aside]:
    done = 0
    for span in sorted(spans):
        if span[0] >= done:
            yield span
            done = span[1]
