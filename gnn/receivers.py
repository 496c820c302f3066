"""Scores for entities that have only received, where every known threat has also sent."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from gnn.ensemble import Blend, Unlabelled
from gnn.features.feature import Feature
from gnn.graph import Array
from gnn.trees import Trees

SENT, RECEIVED = "out: events", "in: events"

_RARE_SHARE = 0.01  # of the known threats
_LEAST_BENIGN = 20  # that have only received, for the main models to have learned from them
_LEAST_PER_CLASS = 5
_MOST_EXAMPLES = 50_000
_TELLING = float(np.log(3))  # a rise in the log odds that counts as evidence

Examples = tuple[Array, Array]  # profiles, and whether each is a threat's


@dataclass(frozen=True)
class Receivers:
    """Trees that judge an entity by its own columns and by what it received, and nothing else.

    The main models can only guess about an entity that has sent nothing. They may take a victim
    for an attacker, or clear a mule that has yet to pay out.
    """

    columns: list[int]  # of the profile
    trees: Trees | None  # none if too few labelled entities have received anything
    scaling: Blend
    usual_logit: float  # of an entity about which these columns say nothing
    gives_score: bool  # or else it only decides about the queue

    @staticmethod
    def fit(
        features: list[Feature],
        training: Examples,
        validation: Examples,
        unlabelled: Unlabelled | None,
        seed: int,
    ) -> Receivers | None:
        """Return None where known threats that have sent nothing can teach the main models."""
        names = [feature.name for feature in features]
        if SENT not in names:  # events have no direction
            return None
        profiles, truth = training
        is_silent = profiles[:, names.index(SENT)] == 0
        if is_silent[truth == 1].mean() >= _RARE_SHARE:
            return None
        gives_score = bool(unlabelled or is_silent[truth == 0].sum() < _LEAST_BENIGN)
        columns = [n for n, name in enumerate(names) if name.startswith(("in: ", "own "))]

        def that_received(examples: Examples) -> Examples:
            rows = np.flatnonzero(examples[0][:, names.index(RECEIVED)] > 0)
            rows = np.random.default_rng(seed).permutation(rows)[:_MOST_EXAMPLES]
            return examples[0][rows][:, columns], examples[1][rows]

        (x, y), (check_x, check_y) = that_received(training), that_received(validation)
        if np.bincount(y, minlength=2).min() < _LEAST_PER_CLASS or len(set(check_y)) < 2:
            # Laplace's rule: the chance that a threat is of a sort that none has been so far.
            usual = float(logit(1 / (truth.sum() + 2)))
            return Receivers(columns, None, Blend(0), usual, gives_score)
        trees = Trees.fit(x, y, seed, rounds=150, validation=(check_x, check_y), num_leaves=8)
        logits = trees.logits(check_x)
        scaling = Blend.choose(logits, logits, check_y, unlabelled, [0])
        usual = float(logit(scaling.probability(logits, logits).mean().clip(1e-9, 0.5)))
        return Receivers(columns, trees, scaling, usual, gives_score)

    @staticmethod
    def from_settings(settings: dict[str, Any]) -> Receivers:
        parts: dict[str, Any] = {
            "trees": settings["trees"] and Trees(**settings["trees"]),
            "scaling": Blend(**settings["scaling"]),
        }
        return Receivers(**settings | parts)

    def to_settings(self) -> dict[str, Any]:
        return asdict(self)

    def logits(self, profiles: Array) -> Array:
        if self.trees is None:
            return np.full(len(profiles), self.usual_logit)
        logits = self.trees.logits(profiles[:, self.columns])
        return self.scaling.logits(logits, logits)

    def resemble_threats(self, profiles: Array) -> Array:
        """Whether each receives as the known threats do, and unlike the benign entities."""
        return self.logits(profiles) >= self.usual_logit + _TELLING
