"""The options of `train nodes`."""

from dataclasses import dataclass

from gnn.support.options import BudgetOptions


@dataclass(frozen=True)
class NodeOptions(BudgetOptions):
    embeddings: bool = False
    young: str | None = None
