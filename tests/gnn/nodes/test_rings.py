"""Which suspects form a ring, and how a group that is too large is split."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from gnn.graph import KIND, Categorical, Columns
from gnn.nodes.features.ties import Ties
from gnn.nodes.rings import find_rings
from tests.graphs import timed_graph


def rings_of(pairs, size, suspects, weight=None, phones=()):
    """Return each ring's members, from the first ring on."""
    graph = timed_graph(*np.transpose(pairs), np.full(size, -1))
    kinds = Categorical(np.isin(np.arange(size), phones).astype(int), ("Client", "Phone"))
    graph = graph.with_entities(columns=Columns({}, {KIND: kinds}), scored_kinds=("Client",))
    is_suspect = np.isin(np.arange(size), suspects)
    weight = np.ones(size) if weight is None else weight
    ring = find_rings(graph, Ties.of(graph).close, is_suspect, weight)
    return [np.flatnonzero(ring == number).tolist() for number in range(1, ring.max() + 1)]


def test_suspects_are_joined_by_events_and_phones_but_not_through_the_innocent():
    pairs = [(0, 1), (1, 2), (2, 3), (3, 4), (5, 7), (6, 7)]
    weight = np.array([0.5, 0.5, 0.5, 0, 1, 0.9, 0.9, 0])
    assert rings_of(pairs, 8, [0, 1, 2, 4, 5, 6], weight, phones=[7]) == [[5, 6], [0, 1, 2]]


@pytest.mark.parametrize(("chain", "is_split"), [(41, False), (42, True)])
def test_a_group_of_over_fifty_is_split_into_its_close_knit_parts(chain, is_split):
    """Cliques of five and of four, at the two ends of a chain."""
    size = 9 + chain
    first, second = list(range(5)), list(range(size - 4, size))
    pairs = [*combinations(first, 2), *pairwise(range(4, size - 3)), *combinations(second, 2)]
    expected = [first, second] if is_split else [list(range(size))]
    assert rings_of(pairs, size, range(size)) == expected


@pytest.mark.parametrize(("size", "rings"), [(200, 1), (201, 0)])
def test_a_crowd_is_no_ring_however_close(size, rings):
    assert len(rings_of(list(combinations(range(size), 2)), size, range(size))) == rings
