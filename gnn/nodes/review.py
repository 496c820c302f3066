"""Whose verdict would teach the next model most: active learning, for `report to_review`.

The top of the queue only confirms what the model knows, and a random entity is nearly always
plainly benign. The ones that teach are those in doubt, and each should be unlike the others.
"""

import numpy as np

from gnn.graph import UNKNOWN
from gnn.nodes import tuning
from gnn.nodes.inputs import EntityInputs
from gnn.nodes.labels import is_of_a_labelled_kind
from gnn.support.arrays import Array

_LEAST_DOUBT = 1e-9


def most_telling(inputs: EntityInputs, score: Array, queue: Array, seed: int) -> Array:
    """Return undecided entities in the order in which to review them.

    Each is drawn by its doubt, and by its distance from the nearest entity that is labelled or
    drawn before it, as k-means++ seeds clusters (compare BADGE; Ash and others, 2020). `queue`
    has those that may be flagged.
    """
    entities, random = inputs.graph.entities, np.random.default_rng(seed)
    undecided = np.flatnonzero(is_of_a_labelled_kind(entities) & (entities.label == UNKNOWN))
    if not len(undecided):
        return undecided
    doubt = np.maximum(score * (1 - score), _LEAST_DOUBT)[undecided]
    doubt += tuning.EVEN_DOUBT * doubt.mean()
    doubt[~np.isin(undecided, queue)] *= tuning.KEPT_OUT_DOUBT
    # Gumbel's trick draws the candidates by their doubt, without replacement.
    drawn = np.argsort(-np.log(doubt) - random.gumbel(size=len(doubt)))[: tuning.REVIEW_CANDIDATES]
    candidates, doubt = undecided[drawn], doubt[drawn]
    x = _description(inputs, candidates)
    squares = np.square(x).sum(1)

    def distance_to_nearest(others: Array) -> Array:
        between = squares[:, None] + np.square(others).sum(1) - 2 * x @ others.T
        return np.asarray(between.min(1).clip(min=1e-6))

    labelled = random.permutation(np.flatnonzero(entities.label != UNKNOWN))
    distance = np.ones(len(x))
    if len(labelled):
        distance = distance_to_nearest(_description(inputs, labelled[: tuning.REVIEW_LANDMARKS]))
    chosen = []
    for _ in range(min(tuning.REVIEWED, len(candidates))):
        claim = doubt * distance
        chosen.append(place := random.choice(len(claim), p=claim / claim.sum()))
        distance = np.minimum(distance, distance_to_nearest(x[[place]]))
        doubt[place] = 0
    return candidates[chosen]


def _description(inputs: EntityInputs, rows: Array) -> Array:
    """An entity's own profile and, at half the weight, its partners'."""
    return np.hstack([inputs.normalised[rows], inputs.means["any"][rows] / 2]).astype(np.float64)
