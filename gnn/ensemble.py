"""Boosted trees, their blend with a network, calibration and the alert threshold."""

from dataclasses import dataclass

import numpy as np
import torch  # before LightGBM, which needs the OpenMP runtime that torch ships

# isort: split
import lightgbm
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gnn.graph import Array
from gnn.metrics import auprc, best_threshold

_MOST_ROUNDS = 600
_PATIENCE = 30
# An even blend comes first, so that it wins ties.
_NETWORK_SHARES = (0.5, 0.25, 0.75, 0.0, 1.0)


@dataclass(frozen=True)
class Trees:
    booster: lightgbm.Booster

    @staticmethod
    def fit(
        x: Array,
        y: Array,
        seed: int,
        *,
        rounds: int = _MOST_ROUNDS,
        validation: tuple[Array, Array] | None = None,
    ) -> "Trees":
        settings = {
            "objective": "binary",
            "learning_rate": 0.06,
            "num_leaves": 24,
            "min_data_in_leaf": min(max(len(y) // 50, 2), 20),
            "feature_fraction": 0.25,
            "lambda_l2": 5,
            "max_bin": 63,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": torch.get_num_threads(),
            "verbosity": -1,
        }
        return Trees(
            lightgbm.train(
                settings,
                lightgbm.Dataset(x, y),
                rounds,
                valid_sets=[lightgbm.Dataset(*validation)] if validation else None,
                callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)] if validation else [],
            )
        )

    @staticmethod
    def from_text(text: str) -> "Trees":
        return Trees(lightgbm.Booster(model_str=text))

    def to_text(self) -> str:
        return str(self.booster.model_to_string())

    @property
    def rounds(self) -> int:
        return int(self.booster.best_iteration or self.booster.current_iteration())

    def logits(self, x: Array) -> Array:
        return np.asarray(self.booster.predict(x, raw_score=True))


@dataclass(frozen=True)
class Blend:
    """Turns the network's and the trees' logits into one calibrated probability."""

    network_share: float
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5

    @staticmethod
    def choose(network: Array, trees: Array, truth: Array) -> "Blend":
        """Pick the share with the best AUPRC on validation data."""
        share = max(_NETWORK_SHARES, key=lambda s: auprc(truth, Blend(s).logits(network, trees)))
        return Blend.calibrated(share, network, trees, truth)

    @staticmethod
    def calibrated(share: float, network: Array, trees: Array, truth: Array) -> "Blend":
        logits = Blend(share).logits(network, trees)
        platt = LogisticRegression().fit(logits[:, None], truth)
        slope, intercept = float(platt.coef_[0, 0]), float(platt.intercept_[0])
        if slope <= 0:  # the models found nothing: keep their order, at the base rate
            slope = 1e-3
            intercept = float(np.log(truth.mean() / (1 - truth.mean())) - slope * logits.mean())
        threshold = best_threshold(truth, expit(slope * logits + intercept))
        return Blend(share, slope, intercept, threshold)

    def logits(self, network: Array, trees: Array) -> Array:
        mixed = self.network_share * network.astype(np.float64) + (1 - self.network_share) * trees
        return self.slope * mixed + self.intercept

    def probability(self, network: Array, trees: Array) -> Array:
        return np.asarray(expit(self.logits(network, trees)))
