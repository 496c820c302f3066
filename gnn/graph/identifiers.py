"""Who uses which cards, devices, phones and the like.

A loaded dataset has them as columns of its events and entities. An attached graph has them as
nodes, which relationships without a time join to their users.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from cypher.placeholders import PLACEHOLDERS
from gnn.graph.columns import KIND, Categorical
from gnn.graph.graph import Graph
from gnn.support.arrays import Array

MOST_IDENTIFIER_USERS = 50  # one with more, such as a bank or a country, identifies nobody

type Identifier = tuple[str, str]  # a kind and a value


def as_identifiers(values: Categorical) -> Categorical:
    """Read what exports write for no value, such as `unknown`, as missing."""
    kept = ("" if value.lower() in PLACEHOLDERS else value for value in values.values)
    return Categorical(values.codes, tuple(kept))


def with_identifier_kinds(graph: Graph) -> Graph:
    """Among timed events, a kind of node without labels that only has standing facts identifies."""
    entities, time = graph.entities, graph.events.time
    if time is None or KIND not in entities.columns.categories:
        return graph
    kinds, is_fact = entities.columns.categories[KIND], np.isnan(time)
    with_facts, with_events = (
        {kinds.values[code] for code in np.unique(kinds.codes[graph.is_end_of(rows)])}
        for rows in (is_fact, ~is_fact)
    )
    found = with_facts - with_events - {*entities.labelled_kinds} if with_events else set()
    return graph.with_entities(identifier_kinds=tuple(sorted({*entities.identifier_kinds, *found})))


def shared_uses(graph: Graph) -> dict[str, sparse.csr_array]:
    """For each kind, return [entities, identifiers], with a 1 for each use of a shared one."""
    return {kind: uses for kind, (uses, _) in named_uses(graph).items()}


def named_uses(graph: Graph) -> dict[str, tuple[sparse.csr_array, list[str]]]:
    """Like `shared_uses`, with each identifier's value."""
    by_kind: dict[str, list[tuple[Array, Categorical]]] = {}
    for kind, users, values in mentions(graph):
        by_kind.setdefault(kind, []).append((users, values))
    return {kind: _shared(by_kind[kind], len(graph.entities)) for kind in sorted(by_kind)}


def linked_identifiers(graph: Graph, is_user: Array) -> dict[str, Categorical]:
    """For each kind of identifier node, give each entity the one that it is joined to.

    Of several, it gets the most widely shared one that still identifies.
    """
    entities, found = graph.entities, {}
    for kind, users, nodes in _links(graph, is_user):
        sharing = np.bincount(nodes)[nodes]
        order = np.lexsort((nodes, np.where(sharing > MOST_IDENTIFIER_USERS, 0, sharing)))
        used, place = np.unique(nodes, return_inverse=True)
        codes = np.zeros(len(entities), np.int64)
        codes[users[order]] = 1 + place[order]
        names = (key.removeprefix(f"{kind}:") for key in entities.keys[used])
        found[kind] = Categorical(codes, ("", *names))
    return found


def mentions(graph: Graph) -> Iterator[tuple[str, Array, Categorical]]:
    """Yield a kind, some entities, and the identifier of that kind that each has used."""
    entities, events = graph.entities, graph.events
    for kind, values in entities.identifiers.categories.items():
        yield kind, np.arange(len(entities)), values
    for kind, values in events.identifiers.categories.items():
        yield kind, events.source, values
    for kind, users, nodes in _links(graph, np.ones(len(entities), bool)):
        names = (key.removeprefix(f"{kind}:") for key in entities.keys[nodes])
        yield kind, users, Categorical.of(names)


def _links(graph: Graph, is_user: Array) -> Iterator[tuple[str, Array, Array]]:
    """Yield each kind of identifier node, with the two ends of each link from a user to one."""
    entities, events = graph.entities, graph.events
    for kind in entities.identifier_kinds if KIND in entities.columns.categories else ():
        is_of_kind = entities.is_of([kind])
        rows = np.flatnonzero(is_of_kind[events.source] != is_of_kind[events.target])
        source, target = events.source[rows], events.target[rows]
        users = np.where(is_of_kind[target], source, target)
        if (is_wanted := is_user[users]).any():
            yield kind, users[is_wanted], (source + target - users)[is_wanted]


def _shared(
    parts: list[tuple[Array, Categorical]], entities: int
) -> tuple[sparse.csr_array, list[str]]:
    names = sorted({name for _, values in parts for name in values.values})
    number = {name: place for place, name in enumerate(names)}
    rows, columns = [], []
    for users, values in parts:
        is_present = values.is_present()
        rows.append(users[is_present])
        columns.append(np.array([number[v] for v in values.values], int)[values.codes[is_present]])
    cells = np.concatenate(rows), np.concatenate(columns)
    uses = sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), (entities, len(names)))
    uses.data[:] = 1
    user_counts = uses.sum(0)
    kept = np.flatnonzero((user_counts > 1) & (user_counts <= MOST_IDENTIFIER_USERS))
    return uses[:, kept], [names[place] for place in kept]
