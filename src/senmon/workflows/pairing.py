"""Finding, in an earlier output, the translations that still hold, for formats that do not store their source."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from senmon.documents.document import Segment
from senmon.text.markup import Code, Markup, Role
from senmon.text.word_parts import RAISED
from senmon.workflows.ledger import Entry, digest


class PairingError(Exception):
    """The earlier output was changed in a way that cannot be carried over. The message says how."""


@dataclass(frozen=True, slots=True)
class Earlier:
    """A segment of the earlier output."""

    segment: Segment
    source: str | None  # the hash of what it translates; None for one that a person added
    edited: bool
    codes: Sequence[int] = ()


def fingerprint(segment: Segment) -> str:
    return digest(str(segment.source))


def by_key(output: Sequence[Segment], entries: Sequence[Entry]) -> list[Earlier]:
    known = {entry.key: entry for entry in entries}
    return [_earlier(each, known[each.key]) if each.key in known else Earlier(each, None, True) for each in output]


def by_order(output: Sequence[Segment], entries: Sequence[Entry]) -> list[Earlier]:
    if len(output) != len(entries) or not all(entry.output for entry in entries):
        raise PairingError(f"its {len(output)} segments no longer pair with the {len(entries)} that were translated")
    changed = [(each, entry) for each, entry in zip(output, entries, strict=True) if fingerprint(each) != entry.output]
    # Text that left one place and turns up in another has shifted the segments between them.
    gone = {entry.output for _, entry in changed}
    if moved := next((segment for segment, _ in changed if fingerprint(segment) in gone), None):
        raise PairingError(f"the text at {moved.place} was moved there from another place")
    return [_earlier(segment, entry) for segment, entry in zip(output, entries, strict=True)]


def _earlier(segment: Segment, entry: Entry) -> Earlier:
    return Earlier(segment, entry.source, entry.edited or fingerprint(segment) != entry.output, entry.codes)


def still_valid(segments: Sequence[Segment], earlier: Sequence[Earlier], *, keyed: bool) -> dict[int, int]:
    """For each index of a segment whose text was translated before, the index of that translation."""
    sources = [fingerprint(segment) for segment in segments]
    if keyed:
        places = {each.segment.key: index for index, each in enumerate(earlier)}
        found = ((new, places[segment.key]) for new, segment in enumerate(segments) if segment.key in places)
        kept = {new: old for new, old in found if earlier[old].source in (None, sources[new])}
    else:
        # Aligning the sequences gives each copy of a repeated text its own translation.
        blocks = Indel.opcodes(sources, [each.source for each in earlier]).as_matching_blocks()
        kept = {new + step: old + step for new, old, size in blocks for step in range(size)}
    unclaimed: dict[str | None, deque[int]] = defaultdict(deque)
    for old in sorted(set(range(len(earlier))).difference(kept.values())):
        unclaimed[earlier[old].source].append(old)
    for new, source in enumerate(sources):
        if new not in kept and unclaimed[source]:  # moved, or given another key
            kept[new] = unclaimed[source].popleft()
    return kept


def with_own_codes(earlier: Earlier, source: Markup) -> Markup | None:
    """The earlier translation with the codes of `source` in place of its own; None unless it has just those."""
    ranks = {number: rank for rank, number in enumerate(earlier.codes)}
    closers = {code.id: code for code in source.codes if code.role is Role.CLOSE}
    unclaimed: dict[tuple[Role, str], deque[Code]] = defaultdict(deque)
    for code in sorted(source.codes, key=lambda code: ranks.get(code.id, 0)):
        unclaimed[code.role, code.raw].append(code)
    partners: dict[int, int] = {}
    parts: list[str | Code] = []
    for part in earlier.segment.source.parts:
        if isinstance(part, str):
            parts.append(part)
        elif part.role is Role.CLOSE and closers[partners[part.id]].raw == part.raw:
            parts.append(closers[partners[part.id]])
        elif part.role is not Role.CLOSE and unclaimed[part.role, part.raw]:
            parts.append(own := unclaimed[part.role, part.raw].popleft())
            partners[part.id] = own.id
        elif part.raw or part.role is not Role.MARK:  # an unseen mark, such as Word's note of the last edit, may go
            return None
    for (role, raw), codes in unclaimed.items():  # the "st" of "1st" leaves an empty pair, which Office does not store
        if role is Role.OPEN and RAISED.search(raw):
            parts += [code for opener in codes for code in (opener, closers[opener.id])]
    translation = Markup.of(parts)
    return translation if len(translation.codes) == len(source.codes) else None
