"""Which suspects form a ring, and how a group that is too large is split."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from gnn.graph import KIND, Categorical, Columns
from gnn.graph.identifiers import with_identifier_kinds
from gnn.learning.devices import CPU
from gnn.nodes.inputs import EntityInputs
from gnn.nodes.rings import find_rings
from tests.graphs import timed_graph


def rings_of(pairs, size, suspects, weight=None, phones=(), shops=()):
    """Return each ring's members, from the first ring on."""
    graph = timed_graph(*np.transpose(pairs), np.full(size, -1))
    codes = np.isin(np.arange(size), phones) + 2 * np.isin(np.arange(size), shops)
    kinds = Categorical(codes, ("Client", "Phone", "Shop"))
    graph = graph.with_entities(columns=Columns({}, {KIND: kinds}), scored_kinds=("Client",))
    time = np.where(np.isin(graph.events.target, phones), np.nan, graph.events.time)
    inputs = EntityInputs.fit(with_identifier_kinds(graph.with_events(time=time)), CPU)
    weight = np.ones(size) if weight is None else weight
    ring = find_rings(inputs, np.isin(np.arange(size), suspects), weight)
    return [np.flatnonzero(ring == number).tolist() for number in range(1, ring.max() + 1)]


def test_suspects_are_joined_by_events_and_phones_but_not_through_the_innocent():
    pairs = [(0, 1), (1, 2), (2, 3), (3, 4), (5, 7), (6, 7)]
    weight = np.array([0.5, 0.5, 0.5, 0, 1, 0.9, 0.9, 0])
    assert rings_of(pairs, 8, [0, 1, 2, 4, 5, 6], weight, phones=[7]) == [[5, 6], [0, 1, 2]]


def test_a_shop_that_suspects_pay_joins_none_of_them():
    assert rings_of([(0, 1), (1, 4), (2, 4), (3, 4)], 5, range(4), shops=[4]) == [[0, 1]]


@pytest.mark.parametrize(("users", "rings"), [(50, 1), (51, 0)])
def test_a_phone_that_a_crowd_has_joins_none_of_them(users, rings):
    pairs = [(user, users) for user in range(users)] + [(2, 3)]
    assert len(rings_of(pairs, users + 1, [0, 1], phones=[users])) == rings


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
