"""Exact matches: when two segments are the same, which stored translation wins, and how it gets the job's codes."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from senmon.memory.pairs import Match, Pair
from senmon.text.markup import Code, Markup, Role


def exact_key(segment: Markup) -> str:
    """Equal for segments with the same text and the same kinds of code in the same places, in any file format."""
    text = "".join([part if isinstance(part, str) else f"\0{part.role}\0" for part in segment.parts])
    return unicodedata.normalize("NFC", text.strip())


def best_match(
    source: Markup, candidates: Sequence[Match], domains: Sequence[str], context: str = "", *, any_codes: bool = False
) -> tuple[Match, Markup] | None:
    """The approved translation of `source`, with its own codes, among `candidates` that are listed newest first.

    Earlier domains win. Within one, a matching context wins, then a translation with no context, then the newest.
    `any_codes` is for plain strings, whose translation may hold tags other than the source's.
    """

    def rank(match: Match) -> tuple[int, bool, bool]:
        return domains.index(match.domain), match.pair.context != context, match.pair.context != ""

    for match in sorted((match for match in candidates if match.domain in domains), key=rank):
        if any_codes and _raw_codes(source) == _raw_codes(match.pair.source):
            target = with_codes_of(source, match.pair) or _with_margins_of(source, match.pair.target)
            return match, target
        if (recoded := with_codes_of(source, match.pair)) is not None:
            return match, recoded
    return None


def with_codes_of(source: Markup, pair: Pair) -> Markup | None:
    """The pair's target with the codes and outer whitespace of `source`; None unless each code gets one place."""
    if exact_key(source) != exact_key(pair.source):
        return None
    counterparts = list(zip(pair.source.codes, source.codes, strict=True))
    if any(_are_different_placeholders(stored, own) for stored, own in counterparts):
        return None
    own_codes = {(stored.id, stored.role): own for stored, own in counterparts}
    placed = sorted((code.id, code.role) for code in pair.target.codes)
    if placed != sorted(own_codes) or len(placed) != len(counterparts):
        return None
    parts = (part if isinstance(part, str) else own_codes[part.id, part.role] for part in pair.target.parts)
    return _with_margins_of(source, Markup.of(parts))


def parse_pair(source: str, target: str) -> tuple[Markup, Markup]:
    """Read two plain strings, giving a tag the same id on both sides even where the translation moves it."""
    first, second = Markup.parse(source), Markup.parse(target)
    if not second.codes:
        return first, second
    unclaimed: dict[tuple[Role, str], list[int]] = {}
    for code in reversed(first.codes):
        unclaimed.setdefault((code.role, code.raw), []).append(code.id)
    ids, unused = {}, len(first.codes)
    for code in second.codes:
        if code.role is not Role.CLOSE:
            same = unclaimed.get((code.role, code.raw))
            ids[code.id] = same.pop() if same else unused + code.id
    return first, Markup.of(part if isinstance(part, str) else replace(part, id=ids[part.id]) for part in second.parts)


def _raw_codes(segment: Markup) -> list[str]:
    return [code.raw for code in segment.codes]


def _are_different_placeholders(stored: Code, own: Code) -> bool:
    """Each format spells a tag in its own way, but `%s` is not `%d`, and `{user}` is not `{count}`."""
    literal = all(code.raw and not code.raw.startswith("<") for code in (stored, own))
    return own.role is Role.WORD and literal and stored.raw != own.raw


def _with_margins_of(source: Markup, target: Markup) -> Markup:
    parts, (first, last) = list(target.parts), (source.parts[0], source.parts[-1])
    if isinstance(parts[0], str):
        parts[0] = parts[0].lstrip()
    if isinstance(parts[-1], str):
        parts[-1] = parts[-1].rstrip()
    before = first.removesuffix(first.lstrip()) if isinstance(first, str) else ""
    after = last.removeprefix(last.rstrip()) if isinstance(last, str) else ""
    return Markup.of([before, *parts, after])
