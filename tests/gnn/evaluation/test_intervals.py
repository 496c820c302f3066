"""Intervals hold the truth about as often as they say, and a win is called only when it is real."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from gnn.evaluation.intervals import Figures, Resamples


class Judged(Figures):
    auprc: float
    roc_auc: float
    recall: float


def sample(random, separation, threats=20):
    truth = np.repeat([1, 0], [threats, 4 * threats])
    return truth, random.normal(separation * truth)


def judged(truth, score):
    resamples = Resamples(truth)
    recall = resamples.mean(score > 1, among=truth == 1)
    return Judged.estimated(resamples.ranking(score) | {"recall": recall})


@pytest.mark.parametrize("separation", [0.8, 2, 3.5])
def test_a_hundred_labels_give_intervals_that_hold_the_truth(separation):
    random = np.random.default_rng(0)
    truth = judged(*sample(random, separation, threats=20_000)).to_json()
    found = [judged(*sample(random, separation)).intervals for _ in range(60)]
    for figure in ("auprc", "rocAuc", "recall"):
        low, high = np.transpose([intervals[figure] for intervals in found])
        assert np.mean((low <= truth[figure]) & (truth[figure] <= high)) >= 0.8
        assert np.mean(high - low) < 0.42


def test_a_perfect_small_test_is_not_taken_for_certainty():
    few, many = (judged(*sample(np.random.default_rng(0), 50, threats)) for threats in (4, 400))
    assert few.auprc == many.auprc == 1
    assert few.intervals["auprc"][0] < 0.75 and many.intervals["auprc"][0] > 0.97


def test_the_figures_themselves_are_exact_with_ties_and_weights():
    truth, score = sample(np.random.default_rng(0), 1, threats=3_000)
    score, weight = score.round(1), np.where(truth, 1, 7.5)
    draws = Resamples(truth, weight).ranking(score)
    exact = average_precision_score(truth, score, sample_weight=weight), roc_auc_score(truth, score)
    for figure, expected in zip(draws.values(), exact, strict=True):
        assert figure[0] == pytest.approx(expected)
        assert np.median(figure) == pytest.approx(expected, abs=0.003)


def test_only_a_real_difference_is_a_win():
    random, wins = np.random.default_rng(0), {"equal": 0, "better": 0}
    for _ in range(40):
        truth, score = sample(random, 1, threats=60)
        rivals = {"equal": random.normal(truth), "better": random.normal(2.5 * truth)}
        others = {name: judged(truth, theirs) for name, theirs in rivals.items()}
        for name in judged(truth, score).beaten_by(others, "auprc"):
            wins[name] += 1
    assert wins["equal"] <= 3 and wins["better"] == 40
