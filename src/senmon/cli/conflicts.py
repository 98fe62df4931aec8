"""Telling of a glossary's contradictions, as `learn` and `translate` both do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from senmon.cli import console

if TYPE_CHECKING:
    from senmon.glossary.conflicts import Conflict

CODE = "glossary-conflict"
_SHOWN_CONTRADICTIONS, _SHOWN_NOTES = 20, 3


def tell_conflicts(conflicts: Sequence["Conflict"], listed_by: str) -> None:
    """`listed_by` says where to find those that are not shown."""
    contradictions = [each for each in conflicts if each.is_contradiction]
    notes = [each for each in conflicts if not each.is_contradiction]
    for level, own, most in ("warning", contradictions, _SHOWN_CONTRADICTIONS), ("note", notes, _SHOWN_NOTES):
        for conflict in own[:most]:
            console.tell(f"{level}: {conflict.file}, {conflict.place}: [{CODE}] {conflict.message}")
        if len(own) > most:
            console.tell(f"{level}: [{CODE}] There are {len(own) - most:,} more, which {listed_by} lists.")
