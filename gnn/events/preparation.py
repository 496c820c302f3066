"""The graph as event scores read it."""

from dataclasses import replace

import numpy as np

from gnn.graph import KIND, TYPE, Categorical, Columns, Graph
from gnn.graph.contraction import contracted
from gnn.graph.identifiers import linked_identifiers


def prepared(graph: Graph) -> Graph:
    """Read an attached graph's transaction nodes as events, and its identifier nodes as such."""
    entities, label = graph.entities, graph.events.label
    if linked := linked_identifiers(graph, ~entities.is_of(entities.transaction_kinds)):
        identifiers = Columns({}, {**entities.identifiers.categories, **linked})
        graph = graph.with_entities(identifiers=identifiers)
    has_labelled_relationships = label is not None and bool((label >= 0).any())
    if has_labelled_relationships and not {*entities.transaction_kinds} & {
        *entities.labelled_kinds
    }:
        return graph
    folded = contracted(graph, keep_scored=False)
    return graph if folded is graph else _without_standing_facts(folded)


def in_reading_order(graph: Graph) -> Graph:
    """Shuffle events without times. They come sorted by pair, and the network needs them mixed."""
    if graph.events.known is not None:
        return graph
    order = np.random.default_rng(0).permutation(len(graph.events))
    return replace(graph, events=graph.events[order])


def _without_standing_facts(graph: Graph) -> Graph:
    """Keep what has a time. A transaction's kind becomes its type of event."""
    assert graph.events.time is not None
    events = graph.events[np.flatnonzero(~np.isnan(graph.events.time))]
    categories = dict(events.columns.categories)
    kinds = categories.pop(KIND)
    types = categories.get(TYPE, Categorical.repeated("", len(events)))
    categories[TYPE] = kinds.where(kinds.is_present(), types)
    return replace(
        graph, events=replace(events, columns=Columns(events.columns.numbers, categories))
    )
