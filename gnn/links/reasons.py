"""Why a link is forecast, in plain words, and of which type it would be."""

import numpy as np
from scipy import sparse

from gnn.graph import TYPE, Categorical, Graph, adjacency
from gnn.links.inputs import History
from gnn.links.periods import Period
from gnn.links.walks import THREE_STEP_WALKS
from gnn.support.arrays import Array
from gnn.support.compiling import compiled
from gnn.support.wording import counted, duration

_MOST_REASONS = 3


def link_reasons(
    graph: Graph, now: Period, source: Array, target: Array, horizon: float | None
) -> Array:
    """Return a list for each link, the more telling first. Without times, `horizon` is None."""
    if not len(source):
        return np.empty(0, object)
    events, size, linked = now.history.events, len(graph.entities), now.snapshot.linked
    assert events.known is not None
    recent = events[np.flatnonzero(events.known > events.known[-1] - (horizon or 0))]
    older = slice(len(events) - len(recent))
    gained = adjacency(recent.source, recent.target, size) > adjacency(
        events.source[older], events.target[older], size
    )
    lately = f"in the last {duration(horizon or 0, graph.dated).removeprefix('1 ')}"
    walks = now.history.given(source, target[:, None])[1][:, 0, THREE_STEP_WALKS]
    shared_lately = _shared(Graph(graph.entities, recent).partners, source, target)
    arrivals = gained.sum(0)[target]
    facts = [
        (
            linked[target, source],
            "the target has already contacted the source"
            if horizon
            else "the target links to the source",
        ),
        (shared_lately, f"{{shared partner}} {lately}"),
        (_shared(graph.partners, source, target) * (shared_lately == 0), "{shared partner}"),
        (walks > 0, "others who share the source's partners are linked to the target"),
        (arrivals, f"the target gained {{new partner}} {lately}"),
        (gained.sum(1)[source], f"the source gained {{new partner}} {lately}"),
        (np.diff(graph.partners.indptr)[target] * (arrivals == 0), "the target has {partner}"),
    ]
    found = np.empty(len(source), object)
    for link in range(len(source)):
        found[link] = []
    for counts, template in facts:
        words = {
            count: counted(template, count) for count in np.unique(counts).astype(int).tolist()
        }
        for link in np.flatnonzero(counts).tolist():
            if len(found[link]) < _MOST_REASONS:
                found[link].append(words[counts[link]])
    return found


def likeliest_types(history: History, source: Array, target: Array) -> Array | None:
    """Among the types that join the two kinds, favour those that each end already has."""
    events, kinds = history.events, history.kinds
    types = events.columns.categories.get(TYPE)
    if types is None:
        return None

    def counts(rows: Array, size: int) -> sparse.csr_array:
        return sparse.csr_array(
            (np.ones(len(rows)), (rows, types.codes)), (size, len(types.values))
        )

    number = int(kinds.max()) + 1
    usual = counts(kinds[events.source] * number + kinds[events.target], number**2)
    chance = usual[kinds[source] * number + kinds[target]].toarray()
    for ends, entities in ((events.source, source), (events.target, target)):
        chance *= 0.1 + (counts(ends, len(kinds))[entities] > 0).toarray()
    return Categorical(chance.argmax(1), types.values).text()


def _shared(partners: sparse.csr_array, source: Array, target: Array) -> Array:
    partners.sort_indices()
    bounds, listed = (part.astype("i4", copy=False) for part in (partners.indptr, partners.indices))
    return _count_shared(bounds, listed, source, target)


@compiled
def _count_shared(bounds: Array, partners: Array, source: Array, target: Array) -> Array:
    shared = np.zeros(len(source), np.int64)
    for link in range(len(source)):
        fewer = partners[bounds[source[link]] : bounds[source[link] + 1]]
        more = partners[bounds[target[link]] : bounds[target[link] + 1]]
        if len(fewer) > len(more):
            fewer, more = more, fewer
        for partner in fewer:
            shared[link] += more[min(np.searchsorted(more, partner), len(more) - 1)] == partner
    return shared
