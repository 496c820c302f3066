"""Scores for entities that have only received, where every known threat has also sent."""

import math

import numpy as np
from scipy.special import logit

from gnn.learning.calibration import Calibration, Unlabelled, calibrate
from gnn.learning.trees import Examples, Trees
from gnn.nodes import tuning
from gnn.support.arrays import Array
from gnn.support.records import Record

SENT_EVENTS, RECEIVED_EVENTS = "out: events", "in: events"

_MOST_EXAMPLES = 50_000


class Receivers(Record):
    """Trees that judge an entity by its own columns and by what it received, and nothing else.

    The main models can only guess about an entity that has sent nothing. They may take a victim
    for an attacker, or clear a mule that has yet to pay out.
    """

    columns: list[int]  # of the profile
    trees: Trees | None = None  # none if too few labelled entities have received anything
    calibration: Calibration = Calibration()
    usual_logit: float  # of an entity about which these columns say nothing
    gives_score: bool  # or else it only decides about the queue

    @staticmethod
    def fit(
        names: list[str],
        training: Examples,
        validation: Examples,
        unlabelled: Unlabelled | None,
        seed: int,
    ) -> Receivers | None:
        """Learn from profiles with these features. None where the main models need no help."""
        if SENT_EVENTS not in names:  # events have no direction
            return None
        is_silent, is_threat = training.x[:, names.index(SENT_EVENTS)] == 0, training.truth == 1
        if is_silent[is_threat].mean() >= tuning.RARE_SILENT_THREATS:
            return None
        columns = [n for n, name in enumerate(names) if name.startswith(("in: ", "own "))]
        untrained = Receivers(
            columns=columns,
            # Laplace's rule: the chance that a threat is of a sort that none has been so far.
            usual_logit=logit(1 / (is_threat.sum() + 2)),
            gives_score=bool(unlabelled or is_silent[~is_threat].sum() < tuning.ENOUGH_BENIGN),
        )

        def that_received(examples: Examples) -> Examples:
            rows = np.flatnonzero(examples.x[:, names.index(RECEIVED_EVENTS)] > 0)
            rows = np.random.default_rng(seed).permutation(rows)[:_MOST_EXAMPLES]
            return Examples(examples.x[rows][:, columns], examples.truth[rows])

        training, validation = that_received(training), that_received(validation)
        are_few = np.bincount(training.truth, minlength=2).min() < tuning.LEAST_TO_VALIDATE
        if are_few or len(set(validation.truth)) < 2:
            return untrained
        trees = Trees.fit(*training, seed, tuning.RECEIVER_TREES, validation=validation)
        logits = trees.logits(validation.x)
        calibration, _ = calibrate(logits, validation.truth, unlabelled)
        usual = float(logit(calibration.probability(logits).mean().clip(1e-9, 0.5)))
        return untrained.replace(trees=trees, calibration=calibration, usual_logit=usual)

    def logits(self, profiles: Array) -> Array:
        if self.trees is None:
            return np.full(len(profiles), self.usual_logit)
        return self.calibration.logits(self.trees.logits(profiles[:, self.columns]))

    def resemble_threats(self, profiles: Array) -> Array:
        """Whether each receives as the known threats do, and unlike the benign entities."""
        return self.logits(profiles) >= self.usual_logit + math.log(tuning.RECEIVER_ODDS_RISE)
