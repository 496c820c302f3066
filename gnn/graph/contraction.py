"""Graphs that store each transaction as a node between two parties, read as events."""

from dataclasses import replace

import numpy as np

from gnn.graph.columns import KIND, TYPE, Categorical, Columns
from gnn.graph.graph import Graph
from gnn.graph.identifiers import linked_identifiers
from gnn.graph.tables import UNKNOWN, Events
from gnn.support.arrays import Array


def contracted(graph: Graph, *, keep_scored: bool) -> Graph:
    """Replace each transaction node and its relationships by one event between its two parties.

    The node stays in the arrays, alone, so that positions keep their meaning. The new event's
    `position` is the complement (~) of its node's.
    """
    entities, events = graph.entities, graph.events
    if not entities.transaction_kinds or entities.time is None:
        return graph
    is_identifier = entities.is_of(entities.identifier_kinds)
    joins_parties = ~is_identifier[events.source] & ~is_identifier[events.target]
    of_parties = events[np.flatnonzero(joins_parties)]
    folded = _transaction_nodes(replace(graph, events=of_parties), keep_scored)
    if not folded.any():
        return graph
    rest = events[np.flatnonzero(~folded[events.source] & ~folded[events.target])]
    joined = rest.joined(_as_events(graph, of_parties, folded))
    assert joined.known is not None
    joined = joined[np.lexsort((joined.target, joined.source, joined.known))]
    nothing = Categorical.repeated("", len(entities))
    kept = {
        k: values.where(~folded, nothing) for k, values in entities.identifiers.categories.items()
    }
    label = np.where(folded, UNKNOWN, entities.label)
    parties = replace(entities, label=label, identifiers=Columns({}, kept))
    return replace(graph, entities=parties, events=joined).with_labels_from_events()


def _transaction_nodes(graph: Graph, keep_scored: bool) -> Array:
    entities, events = graph.entities, graph.events
    assert entities.time is not None
    folded = entities.columns.categories[KIND].isin(list(entities.transaction_kinds))
    folded &= (graph.degree == 2) & ~np.isnan(entities.time)
    if keep_scored:
        folded &= ~entities.is_scored
    chained = folded[events.source] & folded[events.target]
    folded[events.source[chained]] = folded[events.target[chained]] = False
    return np.asarray(folded)


def _as_events(graph: Graph, links: Events, folded: Array) -> Events:
    """Return an event for each folded node. `links` join these to their parties."""
    entities = graph.entities
    assert entities.time is not None
    touching = np.flatnonzero(folded[links.source] != folded[links.target])
    leaves = folded[links.source[touching]]
    node = np.where(leaves, links.source[touching], links.target[touching])
    party = np.where(leaves, links.target[touching], links.source[touching])

    # The payer is the party that points to the node or, if both or neither do, of the first type.
    types = links.columns.categories.get(TYPE)
    type_order = types.codes[touching] if types else leaves
    order = np.lexsort((type_order, leaves, node))
    node, payer, payee = node[order][::2], party[order][::2], party[order][1::2]

    time = entities.time[node]
    label_time = np.full(len(entities), np.nan)
    for times in (entities.label_time, entities.verdict_time):
        label_time = label_time if times is None else np.where(np.isnan(times), label_time, times)
    identifiers = {**entities.identifiers.categories, **linked_identifiers(graph, folded)}
    return Events(
        *(payer, payee, time, time, entities.columns[node], entities.label[node]),
        label_name=entities.label_name and entities.label_name[node],
        score=None if entities.score is None else entities.score[node],
        position=~node,
        label_time=label_time[node],
        is_judged=None if entities.is_judged is None else entities.is_judged[node],
        identifiers=Columns({}, identifiers)[node],
    )
