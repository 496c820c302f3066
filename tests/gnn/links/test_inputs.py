"""What the link network sees, and that it never sees the future."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gnn.graph import Events
from gnn.links.inputs import History, HistoryEncoding
from gnn.links.walks import CANDIDATES, Walks
from tests.graphs import community_graph


def test_deleting_the_present_and_the_future_changes_no_link_feature():
    graph, results, everyone = community_graph(), [], np.arange(300)
    events = replace(graph.events, known=graph.events.known // 10)
    scales, targets = HistoryEncoding.fit(graph, events), np.tile(everyone, (300, 1))
    for visible in (events, events[np.arange(2000)]):
        streaming, frozen = History(graph, visible, scales), History(graph, visible, scales)
        frozen.freeze(700)
        snapshot = frozen.freeze(2000)
        at_event = streaming.at_events(np.full(300, events.known[2000]), everyone, targets)
        results.append([*at_event, snapshot.x, *frozen.candidates(snapshot, everyone)])
    for with_future, without in zip(*results, strict=True):
        assert_array_equal(with_future, without)


def test_walks_follow_the_direction_and_are_damped_by_the_degree():
    # 0 and 2 share the target 1, and 2 also sends to 3.
    walks = Walks(Events(np.array([0, 2, 2]), np.array([1, 1, 3]), known=np.zeros(3)), 4, 1e12)
    x = np.expm1(walks.to(np.array([0]), np.array([[1, 2, 3]]), np.array([3]))[0]).reshape(3, 5, -1)
    assert_allclose(x[:, :3, 0] / [30, 10, 3], [[1, 0, 0.5], [0, 0.5**0.5, 0], [0, 0, 0.5]], 1e-5)
    assert x[2, 2, 5:7] / 3 == pytest.approx([0.5, 0])  # sent, received, sent; never three sent


def test_candidates_are_distinct_new_targets_and_include_those_who_wrote_first():
    graph = community_graph(count=1500)
    events = graph.events
    history = History(graph, events, HistoryEncoding.fit(graph, events))
    found, _ = history.candidates(history.freeze(len(events)), np.arange(300))
    linked = set(zip(events.source.tolist(), events.target.tolist(), strict=True))
    for source, targets in enumerate(found.tolist()):
        assert len(set(targets)) == CANDIDATES
        assert not any((source, target) in linked or target == source for target in targets)
        unanswered = {s for s, t in linked if t == source and (source, s) not in linked}
        assert unanswered <= set(targets)
