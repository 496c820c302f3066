"""Logistic regression on an entity's profile, for those of whom the graph says too little."""

import numpy as np

from gnn.learning.blend import simplest_good
from gnn.learning.calibration import Unlabelled, calibrate
from gnn.learning.linear import Regression
from gnn.learning.trees import Examples
from gnn.nodes import tuning
from gnn.support.arrays import Array


class ColdStart(Regression):
    young: float  # entities are young below this age, in seconds or steps
    groups: list[str] = []  # those that validation gave to the regression

    def chosen(
        self,
        regression: Regression,
        validation: Examples,
        groups: dict[str, Array],
        blend_chance: Array,
        unlabelled: Unlabelled | None,
    ) -> ColdStart:
        """Calibrate the regression, and give it the `groups` of examples where it is better.

        `blend_chance` is the blend's chance that each of them is labelled as a threat.
        """
        truth = validation.truth
        judged = {
            name: is_member
            for name, is_member in groups.items()
            if np.bincount(truth[is_member], minlength=2).min() >= tuning.LEAST_TO_VALIDATE
        }
        if not judged:
            return self
        logits = regression.logits(validation.x)
        calibration, _ = calibrate(logits, truth, unlabelled)
        weight, labelled_share = unlabelled or (1, 1)
        chances = np.stack([blend_chance, labelled_share * calibration.probability(logits)])
        losses = -np.log(np.where(truth, chances, 1 - chances).clip(min=1e-9))
        losses *= np.where(truth, 1, weight)
        return self.replace(
            groups=[name for name, rows in judged.items() if simplest_good(list(losses[:, rows]))],
            weights=[calibration.slope * own for own in regression.weights],
            intercept=calibration.slope * regression.intercept + calibration.intercept,
        )

    def candidate_groups(self, partners: Array, age: Array) -> dict[str, Array]:
        return {"no neighbours": partners == 0, "young": (age < self.young) & (partners > 0)}

    def takes(self, partners: Array, age: Array) -> Array:
        """Return whether the regression scores each entity."""
        is_taken = np.zeros(len(age), bool)
        for name in self.groups:
            is_taken |= self.candidate_groups(partners, age)[name]
        return is_taken
