"""Which kinds of entity get a model of their own, and the graph as each model reads it.

Kinds are labelled in different ways. If clients are only ever marked as mules, and payments as
good or bad, a joint model learns that every client is a threat.
"""

from dataclasses import replace

import numpy as np

from gnn.graph import KIND, UNKNOWN, Entities, Graph
from gnn.graph.contraction import contracted


def separate_kinds(entities: Entities) -> list[str]:
    """Return the scored kinds if they need a model each, parties before transactions."""
    if KIND not in entities.columns.categories:
        return []
    kind = entities.columns.categories[KIND]
    if len(np.unique(kind.codes[entities.is_scored & (entities.label != UNKNOWN)])) < 2:
        return []
    scored = (kind.values[code] for code in np.unique(kind.codes[entities.is_scored]))
    return sorted(scored, key=lambda name: (name in entities.transaction_kinds, name))


def graph_for_kind(graph: Graph, kind: str | None) -> Graph:
    """Return the graph as the model of `kind`, or of all scored kinds, reads it.

    Only those kinds keep their labels: another kind's may say the same thing.
    """
    if kind:
        graph = graph.with_entities(scored_kinds=(kind,))
    graph = contracted(graph, keep_scored=True)
    label = np.where(graph.entities.is_scored, graph.entities.label, UNKNOWN)
    uncut = graph.uncut and graph_for_kind(graph.uncut, kind)
    return replace(graph.with_entities(label=label), uncut=uncut)
