"""Naming an event's type, or saying that it is a threat of no known type."""

import numpy as np
import torch

from gnn.events import tuning
from gnn.events.inputs import EventEncoding
from gnn.graph import Categorical
from gnn.learning.threat_types import BENIGN_CODE, UNKNOWN_CODE, ThreatTypes, examples_by_type
from gnn.support.arrays import Array
from gnn.support.records import Record


class FamiliarRegion(Record):
    """Balls around exemplars that cover each learned type, with a margin."""

    exemplars: Array
    radii: Array

    @staticmethod
    def fit(x: Array, types: Categorical, seed: int) -> FamiliarRegion:
        exemplars, radii = [x[:0]], [np.zeros(0)]
        for rows in examples_by_type(types, seed).values():
            points, chosen, distance = x[rows], [0], np.full(len(rows), np.inf)
            # Each exemplar is the point farthest from those before.
            for _ in range(min(tuning.EXEMPLARS, len(rows) // 3)):
                distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
                chosen.append(int(distance.argmax()))
            exemplars.append(points[chosen])
            radius = tuning.RADIUS_MARGIN * distance.max() + tuning.LEAST_RADIUS
            radii.append(np.full(len(chosen), radius))
        return FamiliarRegion(exemplars=np.concatenate(exemplars), radii=np.concatenate(radii))

    def contains(self, x: Array) -> Array:
        squares = (x**2).sum(1)[:, None] + (self.exemplars**2).sum(1)
        products = torch.from_numpy(x) @ torch.tensor(self.exemplars).T  # on torch's threads
        return np.asarray((squares - 2 * products.numpy() <= self.radii**2).any(1))


class EventTypes(Record):
    known: ThreatTypes
    familiar: FamiliarRegion  # of the standardised columns

    def codes(self, encoding: EventEncoding, x: Array, is_threat: Array) -> Array:
        """Return each event's type, as its place in `known.vocabulary`."""
        codes = np.full(len(x), BENIGN_CODE)
        if len(threats := x[is_threat]):
            is_familiar = self.familiar.contains(encoding.standardised(threats))
            codes[is_threat] = np.where(is_familiar, self.known.codes(threats), UNKNOWN_CODE)
        return codes
