"""Cuts in time, and the labels that entities take from their events."""

from dataclasses import replace

import numpy as np

from tests.graphs import small_graph, timed_graph


def test_a_span_of_time_forgets_labels_that_later_events_gave():
    earlier = small_graph().between(-np.inf, 2)
    assert len(earlier.events) == 3
    assert earlier.entities.label.tolist() == [0, -1, 1]


def test_a_span_of_time_forgets_the_scores_which_learned_from_later_events():
    scored = small_graph().with_entities(score=np.ones(3)).with_events(score=np.ones(4))
    earlier = scored.between(-np.inf, 2)
    assert earlier.entities.score is None and earlier.events.score is None


def test_a_cleared_event_does_not_clear_a_source_with_undecided_ones():
    graph = timed_graph(np.array([0, 0, 1, 2, 2]), np.full(5, 3), np.full(4, -1))
    label, is_judged = np.array([0, -1, 0, 0, -1]), np.array([True, False, True, False, False])
    graph = replace(graph, events=replace(graph.events, label=label, is_judged=is_judged))
    assert graph.with_labels_from_events().entities.label.tolist() == [-1, 0, 0, -1]
