"""Features have the right values, and see neither the future nor an entity's own label."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gnn.nodes.features.aggregates import Cells, NeighbourGroups, aggregate
from gnn.nodes.features.known_threats import known_threats
from gnn.nodes.features.profile import ProfileColumns, Profiles
from gnn.nodes.features.ties import Ties
from tests.graphs import community_graph, small_graph


def test_profile_values():
    graph = small_graph()
    columns = ProfileColumns(entity_vocabulary={}, event_vocabulary={"channel": ["web"]})
    features = {feature.name: x for feature, x in Profiles.of(graph, columns).values.items()}
    expected = {
        "out: events": [3, 1, 0],
        "out: partners": [2, 1, 0],
        "in: events": [1, 2, 1],
        "out: mean gap": [2.5, np.nan, np.nan],
        "out: total gap": [5, 0, 0],
        "out: mean column amount": [20, 5, np.nan],
        "out: spread of column amount": [10, 0, np.nan],
        "in: greatest column amount": [5, 30, np.nan],
        "out: distinct channel": [2, 1, 0],
        "out: share with channel 'web'": [2 / 3, 1, np.nan],
        "partners": [2, 1, 1],
        "two-way partners": [1, 1, 0],
    }
    for name, values in expected.items():
        assert_allclose(features[name], values, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("entity", [0, 1, 22, 135])
def test_an_entitys_label_never_reaches_its_own_inputs(entity):
    graph = community_graph()
    flipped = graph.entities.label.copy()
    flipped[entity] ^= 1
    before, after = (
        known_threats(graph, [Ties.of(graph).close], label)
        for label in (graph.entities.label, flipped)
    )
    assert_array_equal(before[entity], after[entity])
    assert not np.array_equal(before, after, equal_nan=True)


def test_ties_agree_with_networkx():
    graph = community_graph(60, 300)
    plain = nx.Graph(
        (s, t) for s, t in zip(graph.events.source, graph.events.target, strict=True) if s != t
    )
    ties, clustering = Ties.of(graph), nx.clustering(plain)
    (found,) = (x for feature, x in ties.features.items() if "know each" in feature.name)
    assert_allclose(found, [clustering[entity] for entity in range(60)], rtol=1e-6)
    for first, second, jaccard in nx.jaccard_coefficient(plain, plain.edges):
        assert ties.close[first, second] == ties.close[second, first] == pytest.approx(jaccard**2)


def test_neighbours_that_join_one_by_one_give_the_aggregates_of_all_together():
    values, sizes = np.random.default_rng(0).standard_normal((7, 2), np.float32), np.array([3, 4])
    together, singly = np.zeros((2, 2, 6), np.float32)
    aggregate(
        NeighbourGroups.consecutive(sizes), values, Cells(together, np.arange(2), 0), extremes=True
    )
    aggregate(
        NeighbourGroups.consecutive(np.ones(7, int)),
        values,
        Cells(singly, np.arange(2).repeat(sizes), 0),
        extremes=True,
        earlier=np.array([0, 1, 2, 0, 1, 2, 3]),
    )
    expected = [np.r_[part.mean(0), part.max(0), part.min(0)] for part in np.split(values, [3])]
    assert_allclose(together, expected, rtol=1e-6)
    assert_allclose(singly, expected, rtol=1e-5)
