"""The blend of a network and trees, with its calibration and alert threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

from gnn.evaluation import metrics
from gnn.learning.calibration import Calibration, Unlabelled, calibrate
from gnn.support.arrays import Array
from gnn.support.records import Record

# The network's share. Blends come first, so that they win near ties.
NETWORK_SHARES = (0.5, 0.25, 0.75, 0.0, 1.0)
_SLACK = 0.01  # of the labels' entropy: a smaller gain is no reason to leave an even blend


class Logits(NamedTuple):
    """What each part of a blend says of the same items."""

    network: Array
    trees: Array

    def mixed(self, network_share: float) -> Array:
        return network_share * self.network.astype(np.float64) + (1 - network_share) * self.trees


class Blend(Record):
    """Turns the network's and the trees' logits into one calibrated probability."""

    network_share: float
    calibration: Calibration = Calibration()
    threshold: float = 0.5
    labelled_share: float = 1.0  # of all threats, where the others pass for benign

    @staticmethod
    def choose(
        logits: Logits,
        truth: Array,
        unlabelled: Unlabelled | None = None,
        shares: Sequence[float] = NETWORK_SHARES,
    ) -> Blend:
        """Pick the share that, once calibrated, makes the validation labels likeliest."""
        fits = [calibrate(logits.mixed(share), truth, unlabelled) for share in shares]
        entropy = entr([truth.mean(), 1 - truth.mean()]).sum()
        chosen = simplest_good([losses for _, losses in fits], _SLACK * entropy)
        share, calibration = shares[chosen], fits[chosen][0]
        weight, labelled_share = unlabelled or (1, 1)
        probability = calibration.probability(logits.mixed(share))
        return Blend(
            network_share=share,
            calibration=calibration,
            threshold=metrics.steady_threshold(truth, probability, weight, labelled_share),
            labelled_share=labelled_share,
        )

    def logits(self, parts: Logits) -> Array:
        return self.calibration.logits(parts.mixed(self.network_share))

    def probability(self, parts: Logits) -> Array:
        return np.asarray(expit(self.logits(parts)))


def simplest_good(losses: list[Array], slack: float = 0) -> int:
    """Return the first candidate whose mean loss is within a standard error of the best's.

    Each candidate has a loss for each example. `slack` widens the margin.
    """
    best = min(losses, key=np.sum)
    excesses = (candidate - best for candidate in losses)
    return next(
        place
        for place, excess in enumerate(excesses)
        if excess.mean() - slack <= excess.std() / len(excess) ** 0.5
    )
