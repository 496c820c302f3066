"""The parts of a split, and the graph that each may see."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_array_equal

from gnn.evaluation.splits import by_time_or_at_random
from tests.graphs import community_graph


def test_splits_are_by_time_where_entities_have_one():
    entities = replace(community_graph().entities, time=np.arange(300.0) // 10)
    by_time, at_random = (by_time_or_at_random(entities.label, t, 0) for t in (entities.time, None))
    assert (by_time.name, at_random.name) == ("time", "random")
    assert entities.time[by_time.train].max() < entities.time[by_time.validation].min()
    assert entities.time[by_time.validation].max() < entities.time[by_time.test].min()
    for parts in (by_time, at_random):
        used = np.concatenate([parts.train, parts.validation, parts.test])
        assert_array_equal(np.sort(used), np.flatnonzero(entities.label >= 0))
