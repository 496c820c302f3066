"""The blend of the events' network and trees, with its calibration and alert threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

from gnn.learning.calibration import Calibration, calibrate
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

    @staticmethod
    def choose(logits: Logits, truth: Array, shares: Sequence[float]) -> Blend:
        """Pick the share that, once calibrated, makes the validation labels likeliest."""
        fits = [calibrate(logits.mixed(share), truth, None) for share in shares]
        entropy = entr([truth.mean(), 1 - truth.mean()]).sum()
        chosen = simplest_good([losses for _, losses in fits], _SLACK * entropy)
        return Blend(network_share=shares[chosen], calibration=fits[chosen][0])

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
