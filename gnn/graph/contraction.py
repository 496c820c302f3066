"""Graphs that store each transaction as a node between two parties, read as events."""

from dataclasses import replace

import numpy as np

from gnn.graph.columns import KIND, TYPE
from gnn.graph.graph import Graph
from gnn.graph.tables import UNKNOWN, Events
from gnn.support.arrays import Array


def contracted(graph: Graph, *, keep_scored: bool) -> Graph:
    """Replace each transaction node and its two relationships by one event between its parties.

    The node stays in the arrays, alone, so that positions keep their meaning.
    """
    entities, events = graph.entities, graph.events
    folded = _transaction_nodes(graph, keep_scored)
    if not folded.any():
        return graph
    assert entities.time is not None and events.time is not None and events.known is not None
    touching = np.flatnonzero(folded[events.source] != folded[events.target])
    leaves = folded[events.source[touching]]
    node = np.where(leaves, events.source[touching], events.target[touching])
    party = np.where(leaves, events.target[touching], events.source[touching])
    # The payer is the party that points to the node or, if both or neither do, of the first type.
    types = events.columns.categories.get(TYPE)
    type_order = types.codes[touching] if types else leaves
    order = np.lexsort((type_order, leaves, node))
    node, payer, payee = node[order][::2], party[order][::2], party[order][1::2]
    time = entities.time[node]
    new = Events(payer, payee, time, time, entities.columns[node], entities.label[node])
    new = replace(new, label_name=entities.label_name and entities.label_name[node])
    new = replace(new, score=None if entities.score is None else entities.score[node])
    rest = events[np.flatnonzero(~folded[events.source] & ~folded[events.target])]
    joined = rest.joined(new)
    assert joined.known is not None
    joined = joined[np.lexsort((joined.target, joined.source, joined.known))]
    parties = replace(entities, label=np.where(folded, UNKNOWN, entities.label))
    return replace(graph, entities=parties, events=joined).with_labels_from_events()


def _transaction_nodes(graph: Graph, keep_scored: bool) -> Array:
    entities, events = graph.entities, graph.events
    if not entities.transaction_kinds or entities.time is None:
        return np.zeros(len(entities), bool)
    folded = entities.columns.categories[KIND].isin(list(entities.transaction_kinds))
    folded &= (graph.degree == 2) & ~np.isnan(entities.time)
    if keep_scored:
        folded &= ~entities.is_scored
    chained = folded[events.source] & folded[events.target]
    folded[events.source[chained]] = folded[events.target[chained]] = False
    return np.asarray(folded)
