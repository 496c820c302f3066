"""A dataset as immutable arrays: entities by id, events by the time they became known."""

from gnn.graph.adjacency import adjacency, row_normalised
from gnn.graph.columns import KIND, TYPE, Categorical, Columns, category_name
from gnn.graph.graph import NO_SPARE, Graph, LabelTiming, Spare
from gnn.graph.tables import BENIGN, BENIGN_TYPE, THREAT, UNKNOWN, UNKNOWN_TYPE, Entities, Events

__all__ = [
    "BENIGN",
    "BENIGN_TYPE",
    "KIND",
    "NO_SPARE",
    "THREAT",
    "TYPE",
    "UNKNOWN",
    "UNKNOWN_TYPE",
    "Categorical",
    "Columns",
    "Entities",
    "Events",
    "Graph",
    "LabelTiming",
    "Spare",
    "adjacency",
    "category_name",
    "row_normalised",
]
