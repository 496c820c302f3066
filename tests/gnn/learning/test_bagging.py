"""Bagged trees, grown on prepared columns, read the raw table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from gnn.features.encoding import NormalScores, fit_quantiles
from gnn.learning.bagging import BaggedTrees

RANDOM = np.random.default_rng(0)
RAW = RANDOM.lognormal(0, 2, (3000, 4)).astype(np.float32)
RAW[:, 1] = RAW[:, 1].round()  # with ties
RAW[RANDOM.random(RAW.shape) < 0.1] = np.nan
SCALE = NormalScores(fit_quantiles(RAW))


def test_thresholds_moved_to_raw_units_give_the_same_votes():
    columns, scaled = np.array([3, 1, 1, 0]), SCALE(RAW)
    truth = (scaled[:, 0] + scaled[:, 1] > 1).astype(int)
    trees = BaggedTrees.fit(scaled[:500, columns], truth[:500], np.array([500, 500]), 20, seed=0)
    expected = trees.logits(scaled[:, columns])
    assert np.mean((expected > 0) == truth) > 0.95
    assert_allclose(trees.reading(columns, SCALE.values).logits(RAW), expected)


def test_sampling_a_class_keeps_the_level_of_the_scores():
    truth = (np.arange(3000) % 10 == 0).astype(int)
    trees = BaggedTrees.fit(SCALE(RAW)[:2000], truth[:2000], np.array([200, 200]), 100, seed=0)
    assert np.median(expit(trees.logits(SCALE(RAW)[2000:]))) == pytest.approx(0.1, abs=0.03)
