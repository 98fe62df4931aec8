"""Entries that contradict each other. None is dropped: each report says where they are, and which of them applies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from senmon.glossary.terms import Status, Term

_SHOWN = 4  # entries in one message


class Clash(StrEnum):
    BANNED = "banned"  # one target is both asked for and banned
    UNTRANSLATED = "untranslated"  # one entry keeps the source, and another translates it
    CONCEPTS = "concepts"  # a termbase has the source in several concepts, which share no target
    FILES = "files"  # glossaries that are learnt together give different targets
    REPLACED = "replaced"  # a glossary corrects one that was learnt before
    SYNONYMS = "synonyms"  # rows of one table give different targets


class Listing(NamedTuple):
    """A term, and where it stands."""

    term: Term
    file: str
    place: str  # one row of a table, or one concept of a termbase; empty for a term that was learnt before
    is_concept: bool = False

    @property
    def where(self) -> str:
        return f"{self.file}, {self.place}" if self.place else f"{self.file}, learnt before"


@dataclass(frozen=True, slots=True)
class Conflict:
    kind: Clash
    source: str
    file: str  # of the last entry that has a part in it
    place: str
    message: str  # names the others' places too

    @property
    def is_contradiction(self) -> bool:
        """Synonyms and corrections are often meant, and are only pointed out."""
        return self.kind not in (Clash.SYNONYMS, Clash.REPLACED)


def find_conflicts(listings: Sequence[Listing]) -> list[Conflict]:
    """Among the terms of one language pair, in the order in which they were read. Contradictions come first."""
    first: dict[str, Listing] = {}
    rivals: dict[str, list[Listing]] = {}
    for listing in listings:
        source = listing.term.source.lower()
        if (earlier := first.setdefault(source, listing)) is not listing:
            rivals.setdefault(source, [earlier]).append(listing)
    conflicts = [conflict for group in rivals.values() for conflict in (*_bans(group), *_targets(group))]
    if "" in first:
        everywhere = {each.term.target.lower(): each for each in rivals.get("", [first[""]]) if _is_ban(each)}
        for listing in listings:
            ban = everywhere.get(listing.term.target.lower())
            if ban and listing.term.source and not _is_ban(listing) and (ban.place or listing.place):
                outcome = "The ban holds only where that source is absent."
                conflicts.append(_conflict(Clash.BANNED, [ban, listing], outcome))
    return sorted(conflicts, key=lambda conflict: not conflict.is_contradiction)


def _bans(group: list[Listing]) -> Iterator[Conflict]:
    order = {id(each): index for index, each in enumerate(group)}
    wanted = {each.term.target.lower(): each for each in group if not _is_ban(each)}
    for ban in {each.term.target: each for each in group if _is_ban(each)}.values():
        if (other := wanted.get(ban.term.target.lower())) and (ban.place or other.place):
            both = sorted((ban, other), key=lambda each: order[id(each)])
            if ban.file == other.file and ban.place and other.place:
                yield _conflict(Clash.BANNED, both, "The ban is ignored. Remove one of the two.")
            else:
                yield _between_files(both)


def _targets(group: list[Listing]) -> Iterator[Conflict]:
    """Sources that differ in case are told apart by the text, and a required target outranks a preferred one."""
    by_source: dict[str, list[Listing]] = {}
    for listing in group:
        if listing.term.source and not _is_ban(listing):
            by_source.setdefault(listing.term.source, []).append(listing)
    for listings in by_source.values():
        files = [list(own) for _, own in groupby(listings, lambda each: (each.file, bool(each.place)))]
        kept = {each.term.target for each in files[-1]}
        if not files[-1][0].place:
            continue
        if lost := [each for own in files[:-1] for each in own if each.term.target not in kept]:
            yield _between_files([*lost, *files[-1]])
        yield from _in_one_file([each for each in files[-1] if each.term.status is Status.REQUIRED])


def _in_one_file(listings: list[Listing]) -> Iterator[Conflict]:
    entries = [{each.term.target for each in own} for _, own in groupby(listings, lambda each: each.place)]
    if not entries or set.intersection(*entries):
        return
    term = listings[0].term
    outcome = f"Any of them counts, and {term.target!r} is used where the model writes none."
    if {term.source} in entries:
        yield _conflict(Clash.UNTRANSLATED, listings, f"{outcome} Remove one, or list them in one entry as synonyms.")
    elif listings[0].is_concept:
        yield _conflict(Clash.CONCEPTS, listings, f"{outcome} Give each sense a domain of its own.")
    else:
        yield _conflict(Clash.SYNONYMS, listings, f"They are taken for synonyms. {outcome}")


def _between_files(listings: list[Listing]) -> Conflict:
    kind = Clash.FILES if len({each.file for each in listings if each.place}) > 1 else Clash.REPLACED
    outcome = f"{listings[-1].file} applies, since it came last. The other entry returns if that file is forgotten."
    return _conflict(kind, listings, outcome)


def _conflict(kind: Clash, listings: list[Listing], outcome: str) -> Conflict:
    shown = listings if len(listings) <= _SHOWN else [*listings[: _SHOWN - 1], listings[-1]]
    entries = [f"{_described(each.term)} ({each.where})" for each in shown]
    if len(listings) > len(shown):
        entries.append(f"{len(listings) - len(shown):,} more")
    last = next(each for each in reversed(listings) if each.place)
    source = max((each.term.source for each in listings), key=len)
    subject = repr(source) if source else "Every text"
    return Conflict(kind, source, last.file, last.place, f"{subject} has {' and '.join(entries)}. {outcome}")


def _described(term: Term) -> str:
    if term.status is Status.BANNED:
        return f"a ban on {term.target!r}{'' if term.source else ' in every text'}"
    return "the rule not to translate it" if term.target == term.source else f"the target {term.target!r}"


def _is_ban(listing: Listing) -> bool:
    return listing.term.status is Status.BANNED
