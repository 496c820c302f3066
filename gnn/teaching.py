"""Which entities teach the threat scores, and as what."""

from dataclasses import dataclass

import numpy as np

from cypher.errors import UnsupportedTaskError
from gnn.graph import BENIGN, THREAT, UNKNOWN, Array, Entities
from gnn.splits import folds

LEAST_PER_CLASS = 20

# A few cleared alerts beside many threats are no sample of the benign entities.
_LEAST_BENIGN_PER_THREAT = 0.25
_MOST_STAND_INS = 100_000


@dataclass(frozen=True)
class Teaching:
    """Without enough benign labels, a sample of the other entities stands in for them."""

    label: Array  # of the examples
    visible: Array  # to their neighbours
    stand_in_weight: float | None = None  # how many entities each stand-in stands for

    @staticmethod
    def of(entities: Entities, seed: int) -> Teaching:
        label = entities.label
        threats, benign = int((label == THREAT).sum()), int((label == BENIGN).sum())
        others = np.flatnonzero(entities.is_scored & (label != THREAT))
        if needs_stand_ins(entities):
            chosen = np.random.default_rng(seed).permutation(others)[:_MOST_STAND_INS]
            label = np.where(label == THREAT, THREAT, UNKNOWN)
            label[chosen] = BENIGN
            return Teaching(label, with_stand_ins(entities), len(others) / len(chosen))
        if threats < LEAST_PER_CLASS:
            cause = "Too few threats are labelled" if threats + benign else "No entity is labelled"
            need = f"{LEAST_PER_CLASS} known threats, and there are {threats}"
        elif benign < LEAST_PER_CLASS:
            cause = "Too few benign entities are labelled"
            need = (
                f"{LEAST_PER_CLASS} of them, or more unlabelled entities than known threats. "
                f"There are {benign} benign, {len(others) - benign:,} unlabelled and "
                f"{threats:,} threats"
            )
        else:
            return Teaching(label, label)
        raise UnsupportedTaskError(
            f"{cause}: threat scores need {need}. Label more entities, or run "
            "`graphwarden train anomalies`, which needs no labels."
        )

    @property
    def members(self) -> int:
        """A hidden threat must not be scored by a model that was taught that it is benign."""
        return 1 if self.stand_in_weight is None else 2

    def rows_for(self, member: int, rows: Array, keys: Array) -> Array:
        if self.members == 1:
            return rows
        return np.extract((self.label[rows] == THREAT) | (folds(keys[rows], 2) != member), rows)


def needs_stand_ins(entities: Entities) -> bool:
    label = entities.label[entities.is_scored]
    unlabelled, benign, threats = ((label == value).sum() for value in (UNKNOWN, BENIGN, THREAT))
    are_few = benign < max(LEAST_PER_CLASS, _LEAST_BENIGN_PER_THREAT * threats)
    return bool(threats >= LEAST_PER_CLASS and are_few and unlabelled > threats)


def with_stand_ins(entities: Entities) -> Array:
    return np.where(entities.is_scored & (entities.label == UNKNOWN), BENIGN, entities.label)
