"""The options of `train anomalies`."""

from dataclasses import dataclass, replace
from typing import Self

from cypher.errors import require_choice
from gnn.support.options import BudgetOptions

DETECTORS = ("evidence", "network", "both")
STATUSES = ("new", "open", "closed", "dismissed")  # of an incident
_REMEMBERED = ("budget", "detector", "window", "internal", "allow")


@dataclass(frozen=True)
class AnomalyOptions(BudgetOptions):
    detector: str | None = None
    window: str | None = None
    internal: list[str] | None = None
    allow: list[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("--detector", self.detector, DETECTORS)

    def or_else(self, earlier: AnomalyOptions) -> Self:
        """Keep from the last run what was not given this time."""
        missing = (name for name in _REMEMBERED if getattr(self, name) is None)
        return replace(self, **{name: getattr(earlier, name) for name in missing})
