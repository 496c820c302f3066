"""The options of `train events`."""

from dataclasses import dataclass

from cypher.errors import require_choice
from gnn.support.options import BudgetOptions

SPLITS = ("time", "random")


@dataclass(frozen=True)
class EventOptions(BudgetOptions):
    split: str = "time"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("--split", self.split, SPLITS)
