"""The torch loop's early stopping and schedule."""

import numpy as np
import torch

from gnn.learning import loop
from gnn.learning.loop import Schedule


def test_it_stops_when_validation_stalls_and_keeps_the_best_weights():
    network, figures, weights = torch.nn.Linear(1, 1), iter([1, 3, 2, 2, 9]), []

    def validate():
        weights.append(network.weight.item())
        return float(next(figures))

    schedule = Schedule(checks=9, steps=2, learning_rate=0.1, patience=2)
    curve = loop.fit(network, lambda: network(torch.ones(1)).sum(), schedule, validate)
    assert curve.validation == [1, 3, 2, 2] and len(set(weights)) == 4
    assert network.weight.item() == weights[1]


def test_a_decaying_rate_warms_up_and_ends_near_zero():
    rates = [Schedule(10, 10, 1, decays=True).rate_factor(step) for step in range(100)]
    assert np.argmax(rates) == 9 and rates[0] < 0.1 and 0 < rates[-1] < 0.01


def test_gains_below_the_least_count_as_none():
    schedule = Schedule(9, 1, 0.1, patience=2, least_gain=0.01)
    assert schedule.has_levelled([0.5, 0.6, 0.603, 0.606])
    assert not schedule.has_levelled([0.5, 0.6, 0.606, 0.612])
