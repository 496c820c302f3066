"""The running counters."""

import numpy as np
import pytest

from gnn.features.counters import SENT, Counters
from tests.graphs import small_graph

RATES = np.log(2) / np.array([[1.0, 10, 100], [1, 10, 100]])


def test_counter_values():
    counters = Counters(small_graph().events, 3, RATES, np.array([[10], [30], [5], [2]], "f4"))
    rows = counters.entity_rows(np.zeros((2, 1), int), SENT)
    counts, means = counters.before(rows, np.array([2.0, 3.0]), with_means=1)
    assert np.expm1(counts[:, 0, 0, 0]) / 4 == pytest.approx([1 / 2, 1 / 4 + 1 / 2])
    assert means[:, 0, :, 0].tolist() == [[10, 10], [30, 20]]  # the last value, and the mean
    counters.advance(4)
    assert counters.entities.total.reshape(3, -1).tolist() == [
        [3, 1, 2, 1],
        [1, 2, 1, 1],
        [0, 1, 0, 1],
    ]
    sent = np.expm1(counters.read(rows[:1]))[0, 0] / 4
    assert sent[0, 0] == pytest.approx(2.0**-5 + 2.0**-4 + 1)  # at times 1, 2 and 6, read at 6
    assert sent[1, 0] == pytest.approx(2.0**-4 + 2.0**-3 + 2.0**-1)  # after 0, 1 and 3 of 4 events
    assert counters.pairs.total.tolist() == [2, 1, 1]
