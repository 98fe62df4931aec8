"""What the dialects of XLIFF have in common: units that hold segments, each with a source, a target and a state."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from lxml import etree

from senmon.documents import xml
from senmon.documents.xml_codes import Inline
from senmon.errors import InputError

_IDENTITY = ("id", "mid", "mtype")


class State(Enum):
    UNSTATED = auto()
    NEW = auto()  # the file asks for a translation, whatever the target holds
    DRAFT = auto()
    CONFIRMED = auto()
    FINAL = auto()


@dataclass(eq=False)
class Slot:
    """One segment and the place of its translation."""

    label: str  # tells the segments of a unit apart; empty if there is only one
    source: xml.Element
    target: xml.Element | None
    state: State
    locked: bool
    data: Mapping[str, str]
    status: xml.Element | None = None  # the element of its own that holds the state, if the dialect has one

    @cached_property
    def content(self) -> Inline:
        return Inline(self.source, self.data)

    @property
    def is_empty(self) -> bool:
        """An editor may prepare a target with the source's codes and no text."""
        if self.target is None:
            return True
        written = Inline(self.target).markup
        return not (written.plain.strip() or (written.codes and not self.content.markup.plain.strip()))

    @property
    def is_copy(self) -> bool:
        """Filters copy the source into the target. That is a translation only if someone confirmed it."""
        return (
            self.target is not None
            and self.state not in (State.CONFIRMED, State.FINAL)
            and Inline(self.target).markup.plain.split() == self.content.markup.plain.split()
        )

    @property
    def needs_translation(self) -> bool:
        if self.locked or self.state is State.FINAL or not str(self.content.markup).strip():
            return False
        return self.state is State.NEW or self.is_empty or self.is_copy


class Unit(ABC):
    """A <trans-unit> or <unit>."""

    slots: Sequence[Slot]
    context: str

    def __init__(self, element: xml.Element, name: str) -> None:
        self.element = element
        self._name = name
        self._namespace = element.tag.removesuffix(xml.local_name(element))
        settings = (each.get("translate") for each in (element, *element.iterancestors()))
        self.locked = next(filter(None, settings), "yes") == "no"

    @property
    @abstractmethod
    def whole_source(self) -> str:
        """The text of the unit, however it is segmented."""

    @abstractmethod
    def target_of(self, slot: Slot) -> xml.Element:
        """The element for the slot's translation, made if it is missing."""

    @abstractmethod
    def mark_for_review(self, slot: Slot, language: str) -> None:
        """Say that the slot holds unreviewed machine translation. It is called before the text is written."""

    @abstractmethod
    def adopt_review(self, earlier: "Unit") -> None:
        """Take over the notes and states that belong to the unit as a whole."""

    def adopt(self, slot: Slot, earlier: Slot) -> None:
        """Take over one segment's translation and state."""
        target = self.target_of(slot)
        old: xml.Element = deepcopy(earlier.target)
        target.text, target[:] = old.text, list(old)
        copy_attributes(old, target)
        if slot.status is not None and earlier.status is not None:
            copy_attributes(earlier.status, slot.status)

    def _child(self, name: str, parent: xml.Element | None = None) -> xml.Element | None:
        return next((self.element if parent is None else parent).iterchildren(self._namespace + name), None)

    def _source_in(self, parent: xml.Element) -> xml.Element:
        if (source := self._child("source", parent)) is None:
            raise InputError(f"{self._name}:{parent.sourceline}: <{xml.local_name(parent)}> has no <source>.")
        return source

    def _add_after(self, sibling: xml.Element, name: str) -> xml.Element:
        """A new element, indented as its sibling is."""
        parent, previous = sibling.getparent(), sibling.getprevious()
        element = etree.SubElement(parent, self._namespace + name)
        element.tail, sibling.tail = sibling.tail, parent.text if previous is None else previous.tail
        sibling.addnext(element)
        if space := sibling.get(xml.SPACE):
            element.set(xml.SPACE, space)
        return element


def fingerprint(element: xml.Element) -> tuple[object, ...]:
    """Equal for elements whose content is the same, whatever their own attributes and the namespace prefixes."""
    return element.text, *((child.tag, frozenset(child.items()), fingerprint(child), child.tail) for child in element)


def copy_attributes(origin: xml.Element, destination: xml.Element) -> None:
    """Make the attributes the same, except for those that identify the element."""
    own = {name: value for name, value in destination.items() if name in _IDENTITY}
    destination.attrib.clear()
    for name, value in origin.items():
        if name in own or name not in _IDENTITY:
            destination.set(name, own.pop(name, value))
    destination.attrib.update(own)


def merge_children(origin: xml.Element, destination: xml.Element, *names: str) -> None:
    """Copy the children with these names that the destination lacks, each to the place that it had.

    Names after the first slash are merged in the same way inside a child that both have.
    """
    for path in names:
        name, _, inner = path.partition("/")
        present = list(destination.iterchildren(f"{{*}}{name}"))
        known = {child.get("id") or fingerprint(child) for child in present}
        for child in origin.iterchildren(f"{{*}}{name}"):
            if inner and present:
                merge_children(child, present[0], inner)
            elif (child.get("id") or fingerprint(child)) not in known:
                destination.insert(origin.index(child), copy := deepcopy(child))
                if None not in (before := (copy.getprevious(), child.getprevious())):
                    before[0].tail = before[1].tail
