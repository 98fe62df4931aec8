"""What `adapt` tells of a run."""

from dataclasses import asdict, dataclass, field
from typing import Any

from senmon.workflows.adaptation.gate import Verdict


@dataclass(slots=True)
class Report:
    domain: str
    source: str
    target: str
    model: str
    pairs: int = 0  # of the domain that were trained on, counted in sentences
    dev: str = ""  # where the pairs came from
    general: str = ""
    verdict: Verdict | None = None  # of the best candidate; None in all but the first process of a launch
    candidates: list[Verdict] = field(default_factory=list)
    resumed: bool = False
    seconds: float = 0.0  # of this sitting
    notes: list[str] = field(default_factory=list)

    @property
    def activated(self) -> bool:
        return bool(self.verdict and not self.verdict.refusal)

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        verdict = fields.pop("verdict") or {}
        return {"activated": self.activated, **verdict, **fields}
