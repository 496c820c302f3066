"""Which kinds of entity get a model of their own, and the graph as each model reads it.

Kinds are labelled in different ways. If clients are only ever marked as mules, and payments as
good or bad, a joint model learns that every client is a threat.
"""

from dataclasses import replace

import numpy as np

from cypher.errors import UnsupportedTaskError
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


def without_event_transactions(graph: Graph) -> Graph:
    """Leave transaction nodes to `train events`, once that has scored them."""
    entities = graph.entities
    if not entities.transactions_are_events:
        return graph
    kinds = tuple(k for k in entities.scored_kinds if k not in entities.transaction_kinds)
    if not kinds:
        raise UnsupportedTaskError(
            "`train events` scores the transactions. To score their payers too, attach with "
            "--score KIND."
        )
    uncut = graph.uncut and without_event_transactions(graph.uncut)
    return replace(graph.with_entities(scored_kinds=kinds), uncut=uncut)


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
