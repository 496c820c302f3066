"""Logistic regression on an entity's profile, for those of whom the graph says too little."""

import numpy as np

from gnn.learning.blend import simplest_good
from gnn.learning.calibration import Unlabelled, calibrate
from gnn.learning.trees import Examples
from gnn.nodes import tuning
from gnn.support.arrays import Array
from gnn.support.records import Record

_MOST_EXAMPLES = 100_000


class ColdStart(Record):
    young: float  # entities are young below this age, in seconds or steps
    groups: list[str] = []  # those that validation gave to the regression
    weights: list[float] = []
    intercept: float = 0

    def fitted(
        self,
        training: Examples,
        validation: Examples,
        groups: dict[str, Array],
        blend_chance: Array,
        unlabelled: Unlabelled | None,
    ) -> ColdStart:
        """Fit the regression, and give it the `groups` of validation examples where it is better.

        `blend_chance` is the blend's chance that each of them is labelled as a threat.
        """
        truth = validation.truth
        judged = {
            name: is_member
            for name, is_member in groups.items()
            if np.bincount(truth[is_member], minlength=2).min() >= tuning.LEAST_TO_VALIDATE
        }
        drawn = np.random.default_rng(0).permutation(len(training.truth))[:_MOST_EXAMPLES]
        if not judged or len(np.unique(training.truth[drawn])) < 2:
            return self
        from sklearn.linear_model import LogisticRegression  # slow to import

        regression = LogisticRegression(alpha=tuning.COLD_START_PENALTY, solver="newton-cholesky")
        regression.fit(training.x[drawn], training.truth[drawn])
        logits = regression.decision_function(validation.x)
        calibration, _ = calibrate(logits, truth, unlabelled)
        weight, labelled_share = unlabelled or (1, 1)
        chances = np.stack([blend_chance, labelled_share * calibration.probability(logits)])
        losses = -np.log(np.where(truth, chances, 1 - chances).clip(min=1e-9))
        losses *= np.where(truth, 1, weight)
        return self.replace(
            groups=[name for name, rows in judged.items() if simplest_good(list(losses[:, rows]))],
            weights=(calibration.slope * regression.coef_[0]).tolist(),
            intercept=float(calibration.logits(regression.intercept_)[0]),
        )

    def candidate_groups(self, partners: Array, age: Array) -> dict[str, Array]:
        return {"no neighbours": partners == 0, "young": (age < self.young) & (partners > 0)}

    def takes(self, partners: Array, age: Array) -> Array:
        """Return whether the regression scores each entity."""
        is_taken = np.zeros(len(age), bool)
        for name in self.groups:
            is_taken |= self.candidate_groups(partners, age)[name]
        return is_taken

    def logits(self, normalised_profile: Array) -> Array:
        return np.asarray(normalised_profile @ np.array(self.weights) + self.intercept)
