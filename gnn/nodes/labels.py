"""Which entities are the training examples, and with what label.

Without enough benign labels this is positive-unlabelled learning: a sample of the other entities
serves as pseudo-negatives.
"""

from dataclasses import dataclass

import numpy as np

from cypher.errors import UnsupportedTaskError
from gnn.evaluation.splits import folds
from gnn.graph import BENIGN, KIND, THREAT, UNKNOWN, Entities
from gnn.nodes import tuning
from gnn.support.arrays import Array


@dataclass(frozen=True)
class TrainingLabels:
    label: Array  # of the examples
    visible: Array  # to their neighbours
    negative_weight: float | None = None  # how many entities each pseudo-negative was drawn from

    @staticmethod
    def of(entities: Entities, seed: int) -> TrainingLabels:
        if not is_positive_unlabelled(entities):
            _require_both_classes(entities)
            return TrainingLabels(entities.label, entities.label)
        others = np.flatnonzero(entities.is_scored & (entities.label != THREAT))
        wanted = tuning.PSEUDO_NEGATIVES_PER_THREAT * (entities.label == THREAT).sum()
        drawn = np.random.default_rng(seed).permutation(others)
        drawn = drawn[: min(wanted, tuning.MOST_PSEUDO_NEGATIVES)]
        label = np.where(entities.label == THREAT, THREAT, UNKNOWN)
        label[drawn] = BENIGN
        return TrainingLabels(label, unlabelled_as_benign(entities), len(others) / len(drawn))

    @property
    def rarer_class(self) -> int:
        """The number of its examples."""
        return int(min((self.label == value).sum() for value in (BENIGN, THREAT)))

    def rows_by_member(self, rows: Array, keys: Array) -> list[Array]:
        """Return which of these rows each member of the model learns from.

        A hidden threat must not be scored by a model that learned it as benign. So with
        pseudo-negatives there are two members, and each leaves out the fold that it scores.
        """
        if self.negative_weight is None:
            return [rows]
        is_threat, fold = self.label[rows] == THREAT, folds(keys[rows], 2)
        return [rows[is_threat | (fold != member)] for member in range(2)]


def with_fewer_benign(rows: Array, label: Array, seed: int) -> Array:
    """Keep the threats among the rows, and as many benign examples as so few can use."""
    threats, benign = rows[label[rows] == THREAT], rows[label[rows] == BENIGN]
    most = np.clip(tuning.BENIGN_PER_FEW_THREATS * len(threats), *tuning.BENIGN_WITH_FEW)
    return np.union1d(threats, np.random.default_rng(seed).permutation(benign)[:most])


def is_positive_unlabelled(entities: Entities) -> bool:
    unlabelled, benign, threats = _counts(entities)
    needed = max(tuning.ENOUGH_BENIGN, tuning.LEAST_BENIGN_PER_THREAT * threats)
    return threats >= tuning.LEAST_PER_CLASS and benign < needed and unlabelled > threats


def is_of_a_labelled_kind(entities: Entities) -> Array:
    """Where only payers have labels, their shops are scored too, but are not their like."""
    kind, is_labelled = entities.columns.categories.get(KIND), entities.label != UNKNOWN
    if kind is None or not is_labelled.any():
        return entities.is_scored
    return np.asarray(entities.is_scored & np.isin(kind.codes, kind.codes[is_labelled]))


def unlabelled_as_benign(entities: Entities) -> Array:
    return np.where(entities.is_scored & (entities.label == UNKNOWN), BENIGN, entities.label)


def _counts(entities: Entities) -> list[int]:
    label = entities.label[entities.is_scored]
    return [int((label == value).sum()) for value in (UNKNOWN, BENIGN, THREAT)]


def _require_both_classes(entities: Entities) -> None:
    (unlabelled, benign, threats), least = _counts(entities), tuning.LEAST_PER_CLASS
    if threats < least:
        cause = "Too few threats are labelled" if threats + benign else "No entity is labelled"
        need = f"{least} known threats, and there are {threats}"
    elif benign < least:
        cause = "Too few benign entities are labelled"
        need = (
            f"{least} of them, or more unlabelled entities than known threats. "
            f"There are {benign} benign, {unlabelled:,} unlabelled and {threats:,} threats"
        )
    else:
        return
    raise UnsupportedTaskError(
        f"{cause}: threat scores need {need}. Label more entities, or run "
        "`graphwarden train anomalies`, which needs no labels."
    )
