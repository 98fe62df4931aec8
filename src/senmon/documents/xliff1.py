"""Units of XLIFF 1.x, with the segment states that Trados (SDLXLIFF), memoQ and Phrase add."""

from copy import deepcopy

from senmon.documents import xml
from senmon.documents.xliff_units import Slot, State, Unit, copy_attributes, merge_children

_SDL = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MEMOQ_STATUS, _MEMOQ_LOCKED = "{MQXliff}status", "{MQXliff}locked"
_PHRASE = "{http://www.memsource.com/mxlf/2.0}"
_STATES = {
    **dict.fromkeys(("new", "needs-translation"), State.NEW),
    **dict.fromkeys(("translated", "Translated", "ManuallyConfirmed"), State.CONFIRMED),
    **dict.fromkeys(("final", "signed-off", "ApprovedTranslation", "ApprovedSignOff"), State.FINAL),
    **dict.fromkeys(("Reviewer1Confirmed", "Proofread"), State.FINAL),
}
# Attributes that hold the state of a whole unit, each with its value for a draft.
_UNIT_STATES = {"approved": "no", _MEMOQ_STATUS: "PreTranslated", f"{_PHRASE}confirmed": "0"}
_UNREVIEWED = ("mt-suggestion", "leveraged-mt", "fuzzy-match", "tm-suggestion", "id-match", "rejected")


class TransUnit(Unit):
    def __init__(self, element: xml.Element, name: str) -> None:
        super().__init__(element, name)
        self.context = element.get("resname", "")
        self.locked |= element.get(_MEMOQ_LOCKED, element.get(f"{_PHRASE}locked")) in ("locked", "true")
        self._source = self._source_in(element)
        self._segmented: xml.Element = self._child("seg-source")
        self._target: xml.Element = self._child("target")
        self._marks = _segment_marks(self._target)
        self._has_new_target = False
        whole = self._slot("", self._source, self._target)
        sources = _segment_marks(self._segmented)
        # A tool that ignores <seg-source> writes the whole translation straight into <target>.
        if sources and (self._marks or whole.is_empty or whole.is_copy):
            # Trados spells a split segment's id as "3 a" in one place and "3_x0020_a" in the other.
            statuses = {seg.get("id", "").replace(" ", "_x0020_"): seg for seg in element.iter(f"{_SDL}seg")}
            self.slots = [
                self._slot(mid, mark, self._marks.get(mid), statuses.get(mid)) for mid, mark in sources.items()
            ]
        else:
            self.slots = [whole]

    @property
    def whole_source(self) -> str:
        return "".join(self._source.itertext())

    def target_of(self, slot: Slot) -> xml.Element:
        if self._target is None:
            self._target = self._add_after(self._source if self._segmented is None else self._segmented, "target")
            if space := self._source.get(xml.SPACE):
                self._target.set(xml.SPACE, space)
        if slot.source is self._source:
            return self._target
        if not self._marks:
            skeleton = deepcopy(self._segmented)
            self._target.text, self._target[:] = skeleton.text, list(skeleton)
            self._marks = _segment_marks(self._target)
        if slot.label not in self._marks:
            before = [
                self._marks[each.label] for each in self.slots[: self.slots.index(slot)] if each.label in self._marks
            ]
            self._marks[slot.label] = mark = deepcopy(slot.source)
            if before:
                mark.tail, before[-1].tail = before[-1].tail, before[-1].tail or self._space_before(slot.source)
                before[-1].addnext(mark)
            else:
                self._target.insert(0, mark)
        return self._marks[slot.label]

    def mark_for_review(self, slot: Slot, language: str) -> None:
        if slot.state is State.NEW and not (self._has_new_target or slot.is_empty or slot.is_copy):
            self._keep_previous_version()
        self._has_new_target = True
        self.target_of(slot)
        target: xml.Element = self._target
        if xml.LANG in target.attrib:
            target.set(xml.LANG, language)
        if slot.status is not None:
            for stale in "percent", "text-match", "struct-match":
                slot.status.attrib.pop(stale, None)
            slot.status.attrib.update({"conf": "Draft", "origin": "mt", "origin-system": "senmon"})
        else:
            target.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
        for name, unreviewed in _UNIT_STATES.items():
            if name in self.element.attrib:
                self.element.set(name, unreviewed)

    def adopt_review(self, earlier: Unit) -> None:
        copy_attributes(earlier._child("target"), self._target)
        merge_children(earlier.element, self.element, "note", "alt-trans")
        for name in _UNIT_STATES:
            if name in earlier.element.attrib:
                self.element.set(name, earlier.element.get(name))
            else:
                self.element.attrib.pop(name, None)

    def _slot(self, label: str, source: xml.Element, target: xml.Element, status: xml.Element | None = None) -> Slot:
        locked = self.locked or (status is not None and status.get("locked") == "true")
        return Slot(label, source, target, self._state(status), locked, {}, status)

    def _state(self, status: xml.Element | None) -> State:
        target = {} if self._target is None else self._target.attrib
        if status is not None and (status.get("conf") or status.get("origin")):
            return _STATES.get(status.get("conf"), State.DRAFT)
        if self.element.get("approved") == "yes":
            return State.FINAL
        if confirmations := self.element.get(f"{_PHRASE}confirmed"):
            return State.DRAFT if confirmations == "0" else State.CONFIRMED
        if state := self.element.get(_MEMOQ_STATUS) or target.get("state"):
            return _STATES.get(state, State.DRAFT)
        unreviewed = self.element.get("approved") == "no" or target.get("state-qualifier", "").startswith(_UNREVIEWED)
        return State.DRAFT if unreviewed else State.UNSTATED

    def _keep_previous_version(self) -> None:
        """The unit asks for a new translation, but the old one may be a person's work."""
        alternative = self._add_after(self._target, "alt-trans")
        alternative.attrib.clear()
        alternative.set("alttranstype", "previous-version")
        alternative.append(previous := deepcopy(self._target))
        previous.tail = None

    @staticmethod
    def _space_before(mark: xml.Element) -> str | None:
        return None if (previous := mark.getprevious()) is None else previous.tail


def _segment_marks(element: xml.Element | None) -> dict[str, xml.Element]:
    marks = [] if element is None else [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]
    return {mark.get("mid", str(number)): mark for number, mark in enumerate(marks, 1)}
