"""The blend of a network and trees, its calibration and the alert threshold."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import entr, expit, log_expit

from gnn.graph import Array
from gnn.metrics import steady_threshold

# Blends come first, so that they win near ties.
NETWORK_SHARES = (0.5, 0.25, 0.75, 0.0, 1.0)
# How far the slope and the intercept usually move. Dividing out the labelled share takes more.
_USUAL_CHANGE, _CHANGE_WITH_UNLABELLED = 0.3, 3
_CHANGE_IN_REFIT = 0.5  # of the intercept
_SLACK = 0.01  # of the labels' entropy: a smaller gain is no reason to leave an even blend
_LEAST_SLOPE = 1e-3  # models that found nothing keep their order, at the base rate


class Unlabelled(NamedTuple):
    """Says that the benign examples are really unlabelled entities, among which threats hide."""

    weight: float  # how many entities each stands for
    labelled_share: float  # of all threats


@dataclass(frozen=True)
class Blend:
    """Turns the network's and the trees' logits into one calibrated probability."""

    network_share: float
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    labelled_share: float = 1.0  # of all threats, where the others pass for benign

    @staticmethod
    def choose(
        network: Array,
        trees: Array,
        truth: Array,
        unlabelled: Unlabelled | None = None,
        shares: Iterable[float] = NETWORK_SHARES,
    ) -> Blend:
        """Pick the share, with Platt's scaling, that makes the validation labels likeliest.

        Among `unlabelled` entities, even a sure threat is labelled only with some chance. That is
        divided out (Elkan and Noto, 2008).
        """
        benign_weight = unlabelled.weight if unlabelled else 1
        weight = np.where(truth, 1, benign_weight)
        shift = -float(np.log(benign_weight))  # the models saw too few of the unlabelled
        fits = [
            _calibrated(mix, mix.logits(network, trees), truth, weight, shift, unlabelled)
            for mix in map(Blend, shares)
        ]
        slack = _SLACK * entr([truth.mean(), 1 - truth.mean()]).sum()
        blend = fits[simplest_good([costs for costs, _ in fits], slack)][1]
        probability = blend.probability(network, trees)
        threshold = steady_threshold(truth, probability, benign_weight, blend.labelled_share)
        return replace(blend, threshold=threshold)

    def recalibrated(self, network: Array, trees: Array, truth: Array) -> Blend:
        """Adjust the level to refitted models, on examples that they did not learn from.

        The slope stays: it allows for the time that passes after training, which they cannot show.
        """
        logits = self.logits(network, trees)

        def gradient(shift: float) -> float:
            return float((expit(logits + shift) - truth).sum() + shift / _CHANGE_IN_REFIT**2)

        reach = len(truth) * _CHANGE_IN_REFIT**2 + 1
        return replace(self, intercept=self.intercept + float(brentq(gradient, -reach, reach)))

    def for_refit(self, calibrated_at: float, refitted_at: float) -> Blend:
        """Undo a change in the odds of a threat between the training examples and the refit's.

        The refitted models have learned the new odds, and the scaling would add them again.
        """
        shift = self.slope * float(np.log(refitted_at / calibrated_at))
        return replace(self, intercept=self.intercept - shift)

    def logits(self, network: Array, trees: Array) -> Array:
        mixed = self.network_share * network.astype(np.float64) + (1 - self.network_share) * trees
        return self.slope * mixed + self.intercept

    def probability(self, network: Array, trees: Array) -> Array:
        return np.asarray(expit(self.logits(network, trees)))


def platt(logits: Array, truth: Array, weight: Array | None = None, shift: float = 0) -> Blend:
    """Calibrate one model, whose logits are probably about right after adding `shift`."""
    weight = np.ones(len(truth)) if weight is None else weight
    return _calibrated(Blend(0), logits, truth, weight, shift, None)[1]


def threat_odds(truth: Array) -> float:
    benign, threats = np.bincount(truth, minlength=2)
    return float(threats / benign)


def simplest_good(costs: list[Array], slack: float = 0) -> int:
    """Return the first candidate whose examples cost no more than the best's, give or take a
    standard error and `slack`.
    """
    excesses = (each - min(costs, key=np.sum) for each in costs)
    return next(n for n, x in enumerate(excesses) if x.mean() - slack <= x.std() / len(x) ** 0.5)


def _calibrated(
    blend: Blend,
    logits: Array,
    truth: Array,
    weight: Array,
    shift: float,
    unlabelled: Unlabelled | None,
) -> tuple[Array, Blend]:
    """Return each example's cost too."""
    mixed, is_threat = logits + shift, truth == 1
    share = unlabelled.labelled_share if unlabelled else 1.0
    usual = _CHANGE_WITH_UNLABELLED if unlabelled else _USUAL_CHANGE

    def costs(values: Array) -> tuple[Array, Array]:
        slope, intercept = values
        z = slope * mixed + intercept
        chance, log_other = expit(z), log_expit(-z)
        log_unmarked = np.logaddexp(log_other, np.log(max(1 - share, 1e-300)) + log_expit(z))
        likelihood = np.where(is_threat, np.log(share) + log_expit(z), log_unmarked)
        by_z = np.where(is_threat, 1 - chance, -share * chance * np.exp(log_other - log_unmarked))
        return -weight * likelihood, -np.array([weight @ (by_z * mixed), weight @ by_z])

    def total(values: Array) -> tuple[float, Array]:
        # Both models are nearly calibrated, so a few validation labels should move them little.
        each, gradient = costs(values)
        change = (values - [1, 0]) / usual
        return each.sum() + change @ change / 2, gradient + change / usual

    bounds = [(_LEAST_SLOPE, None), (None, None)]
    best = minimize(total, [1, 0], jac=True, bounds=bounds, method="L-BFGS-B")
    slope, intercept = best.x.tolist()
    intercept += float(slope * shift)
    return costs(best.x)[0], replace(blend, slope=slope, intercept=intercept, labelled_share=share)
