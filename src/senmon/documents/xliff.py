"""XLIFF 1.2 and 2.x jobs. New translations are marked for review, and everything else stays as it is."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Self

from senmon.documents import xml
from senmon.documents.bitext import CONFLICT, OTHER_LANGUAGE, more_exact, stated
from senmon.documents.document import Segment, Skip
from senmon.documents.xliff1 import TransUnit
from senmon.documents.xliff2 import Xliff2Unit
from senmon.documents.xliff_units import Slot, State, Unit, fingerprint, merge_children
from senmon.errors import InputError
from senmon.text.languages import serves
from senmon.text.markup import Markup


@dataclass(frozen=True, slots=True)
class Section:
    """A <file> element. In XLIFF 1.2, each has languages of its own."""

    source_language: str | None
    target_language: str | None
    units: Sequence[Unit]


class Xliff:
    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self._tree = xml.parse(data, name)
        root = self._tree.getroot()
        if xml.local_name(root) != "xliff":
            raise InputError(f"{name} is not XLIFF: its root element is <{xml.local_name(root)}>, not <xliff>.")
        namespace = root.tag.removesuffix("xliff")
        is_2 = root.get("version", "").startswith("2") or ":2." in namespace
        unit_tag = "unit" if is_2 else "trans-unit"
        self._dialect: type[Unit] = Xliff2Unit if is_2 else TransUnit
        source_name, self._target_name = ("srcLang", "trgLang") if is_2 else ("source-language", "target-language")
        files = list(root.iterchildren(f"{namespace}file"))
        self._language_holders = [root] if is_2 else files

        self.sections: list[Section] = []
        self._units: dict[str, Unit] = {}
        seen: Counter[str] = Counter()
        for file in files:
            holder = root if is_2 else file
            units = [self._dialect(element, name) for element in file.iter(namespace + unit_tag)]
            self.sections.append(Section(stated(holder.get(source_name)), stated(holder.get(self._target_name)), units))
            for unit in units:
                key = f"{file.get('original') or file.get('id', '')}\n{unit.element.get('id', '')}"
                seen[key] += 1  # ids repeat in files from careless tools
                self._units[f"{key}\n{seen[key]}"] = unit
        self._pending = {
            slot: key for key, unit in self._units.items() for slot in unit.slots if slot.needs_translation
        }
        self._conflicts: list[Skip] = []

    @property
    def languages(self) -> tuple[str | None, str | None]:
        return (
            self._only([section.source_language for section in self.sections]),
            self._only([section.target_language for section in self.sections]),
        )

    @property
    def segments(self) -> list[Segment]:
        return [
            Segment(
                slot.content.markup, place(self._units[key], slot), f"{key}\n{slot.label}", self._units[key].context
            )
            for slot, key in self._pending.items()
        ]

    @property
    def skipped(self) -> list[Skip]:
        return [*self._left_untranslated(), *self._conflicts]

    def adopt(self, earlier: Self) -> None:
        """Take over the translations, states and notes of unchanged segments from an earlier output."""
        if earlier._dialect is not self._dialect:
            raise InputError(f"{earlier._name} is another version of XLIFF than {self._name}. Choose another output.")
        for key, unit in self._units.items():
            if (old := earlier._units.get(key)) and not unit.locked:
                for slot in self._adopt_unit(key, unit, old):
                    self._pending.pop(slot, None)
        # Trados keeps the text of comments and tracked changes apart from the segments that refer to them.
        merge_children(
            earlier._tree.getroot(), self._tree.getroot(), "doc-info/rev-defs/rev-def", "doc-info/cmt-defs/cmt-def"
        )

    def render(self, translations: Sequence[Markup], target: str) -> bytes:
        language = self.languages[1]
        if language and not serves(language, target):
            self._conflicts += [
                Skip(place(unit, slot), OTHER_LANGUAGE.format(language))
                for unit in self._units.values()
                for slot in unit.slots
                if slot not in self._pending and not (slot.is_empty or slot.is_copy)
            ]
        target = more_exact(language, target)
        for holder in self._language_holders:
            if stated(holder.get(self._target_name)) != target:
                holder.set(self._target_name, target)
        for (slot, key), translation in zip(self._pending.items(), translations, strict=True):
            self._units[key].mark_for_review(slot, target)
            slot.content.write(translation, self._units[key].target_of(slot))
        return xml.serialise(self._tree)

    def _adopt_unit(self, key: str, unit: Unit, old: Unit) -> Sequence[Slot]:
        """The slots that need no translation any more."""
        before, after = ([fingerprint(slot.source) for slot in each.slots] for each in (old, unit))
        recut = [bool(slot.label) for slot in old.slots] != [bool(slot.label) for slot in unit.slots]
        if recut and old.whole_source == unit.whole_source and all(map(_is_filled, old.slots)):
            # The reviewer split or joined segments, so only the unit as a whole corresponds.
            copy = deepcopy(old.element)
            unit.element.getparent().replace(unit.element, copy)
            self._units[key] = self._dialect(copy, self._name)
            return unit.slots
        # Matching by source, not by id, finds a sentence again after another was inserted before it.
        waiting: defaultdict[object, deque[Slot]] = defaultdict(deque)
        for source, slot in zip(before, old.slots, strict=True):
            waiting[source].append(slot)
        adopted = []
        for source, slot in zip(after, unit.slots, strict=True):
            if not waiting[source] or not _is_filled(previous := waiting[source].popleft()) or slot.locked:
                continue
            if slot in self._pending or previous.state is not State.DRAFT or slot.state is State.DRAFT:
                if slot not in self._pending and fingerprint(slot.target) != fingerprint(previous.target):
                    self._conflicts.append(Skip(place(unit, slot), CONFLICT))
                unit.adopt(slot, previous)
                adopted.append(slot)
        if adopted:
            unit.adopt_review(old)
        return adopted

    def _left_untranslated(self) -> Iterator[Skip]:
        for unit in self._units.values():
            for slot in unit.slots:
                if slot in self._pending and any(sub.text for sub in slot.source.iter("{*}sub")):
                    yield Skip(place(unit, slot), "text in a <sub> inside an inline code is not translated")
                elif slot.locked and any(
                    mark.get("translate") == "yes" for mark in slot.source.iter("{*}mrk", "{*}sm")
                ):
                    yield Skip(place(unit, slot), 'text marked translate="yes" in a locked unit is not translated')

    def _only(self, tags: list[str | None]) -> str | None:
        found = sorted({tag for tag in tags if tag})
        if not all(serves(tag, found[-1]) for tag in found):
            raise InputError(f"{self._name} holds <file> elements in {' and '.join(found)}. Split it by language.")
        return found[-1] if found else None


def place(unit: Unit, slot: Slot) -> str:
    return f"unit {unit.element.get('id', '')}" + (f", segment {slot.label}" if slot.label else "")


def _is_filled(slot: Slot) -> bool:
    return slot.target is not None and (not slot.is_empty or not slot.content.markup.parts)
