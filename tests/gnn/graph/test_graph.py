"""Cuts in time."""

import numpy as np

from tests.graphs import small_graph


def test_a_span_of_time_forgets_labels_that_later_events_gave():
    earlier = small_graph().between(-np.inf, 2)
    assert len(earlier.events) == 3
    assert earlier.entities.label.tolist() == [0, -1, 1]


def test_a_span_of_time_forgets_the_scores_which_learned_from_later_events():
    scored = small_graph().with_entities(score=np.ones(3)).with_events(score=np.ones(4))
    earlier = scored.between(-np.inf, 2)
    assert earlier.entities.score is None and earlier.events.score is None
