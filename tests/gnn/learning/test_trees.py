"""The compiled trees give LightGBM's scores."""

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from gnn.learning.trees import Boosting, Trees


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("signal", [1, 0])
def test_the_compiled_trees_equal_lightgbm(classes, signal):
    random = np.random.default_rng(0)
    x, new = random.standard_normal((2, 3000, 6), np.float32)
    y = np.digitize(x[:, 0] + x[:, 1] * x[:, 2], [-0.5, 0.5][: classes - 1])
    x[:500, 0], new[random.random(new.shape) < 0.1] = np.nan, np.nan
    kind = {"objective": "multiclass", "num_class": 3} if classes == 3 else {}
    trees = Trees.fit(x * signal, y, 0, Boosting(rounds=20, **kind))
    expected = lightgbm.Booster(model_str=trees.root).predict(new, raw_score=True)
    assert_allclose(trees.logits(new), expected, atol=1e-12)
