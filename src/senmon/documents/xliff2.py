"""Units of XLIFF 2.x."""

from senmon.documents import xml
from senmon.documents.xliff_units import Slot, State, Unit, merge_children

# A <segment> with no state is initial by the specification, but many tools write translations and no state.
_STATES = {None: State.UNSTATED, "translated": State.CONFIRMED, "reviewed": State.FINAL, "final": State.FINAL}


class Xliff2Unit(Unit):
    def __init__(self, element: xml.Element, name: str) -> None:
        super().__init__(element, name)
        self.context = element.get("name", "")
        data = {each.get("id"): "".join(each.itertext()) for each in element.iterfind("{*}originalData/{*}data")}
        segments = list(element.iterchildren(f"{self._namespace}segment"))
        self.slots = [
            Slot(
                label=segment.get("id", str(number)) if len(segments) > 1 else "",
                source=self._source_in(segment),
                target=self._child("target", segment),
                state=_STATES.get(segment.get("state"), State.DRAFT),
                locked=self.locked,
                data=data,
                status=segment,
            )
            for number, segment in enumerate(segments, 1)
        ]

    @property
    def whole_source(self) -> str:
        parts = self.element.iterchildren(f"{self._namespace}segment", f"{self._namespace}ignorable")
        return "".join(text for part in parts for text in self._source_in(part).itertext())

    def target_of(self, slot: Slot) -> xml.Element:
        target = self._child("target", slot.status)
        return self._add_after(slot.source, "target") if target is None else target

    def mark_for_review(self, slot: Slot, language: str) -> None:
        # Editors take "translated" as confirmed by a translator.
        slot.source.getparent().attrib.update({"state": "initial", "subState": "senmon:needs-review"})
        if xml.LANG in (target := self.target_of(slot)).attrib:
            target.set(xml.LANG, language)

    def adopt_review(self, earlier: Unit) -> None:
        merge_children(earlier.element, self.element, "notes/note", "originalData/data")
