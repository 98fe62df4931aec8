"""What a job has to show, each with the place that it belongs to."""

from dataclasses import dataclass
from typing import Any

from senmon.pipeline.results import Notice, Translation


@dataclass(frozen=True, slots=True)
class Row:
    """A translated line or segment."""

    file: str
    place: str
    translation: Translation

    def to_json(self) -> dict[str, Any]:
        return self.translation.to_json() | {"file": self.file, "place": self.place}


@dataclass(frozen=True, slots=True)
class Remark:
    """A warning about something that has no translation of this run, such as skipped text."""

    file: str
    place: str
    notice: Notice
