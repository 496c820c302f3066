"""Positive-unlabelled learning: finding the threats that hide among the pseudo-negatives."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gnn.evaluation import metrics
from gnn.evaluation.splits import Split
from gnn.graph import BENIGN, THREAT
from gnn.graph.identifiers import MOST_IDENTIFIER_USERS
from gnn.learning.trees import Trees
from gnn.nodes import tuning
from gnn.nodes.inputs import Featuriser
from gnn.support.arrays import Array, in_pieces

_ROWS_PER_PASS = 20_000


def needs_nearby_labels(
    turns: Iterable[tuple[Split, Featuriser]], label: Array, most: int, seed: int
) -> bool:
    """Whether the known threats nearby say much that an entity's behaviour does not.

    Investigators follow links, so known threats have known neighbours and hidden ones often have
    none. A model that leans on those labels then validates well, and finds no new ring.
    """
    truths, with_labels, without = list[Array](), list[Array](), list[Array]()
    for split, featuriser in turns:
        train, held_out = (
            _sample(rows, label, seed, most) for rows in (split.train, split.validation)
        )
        train_x, held_out_x = featuriser.table(train), featuriser.table(held_out)
        label_free = slice(featuriser.inputs.encoding.layout.first_label)
        truths.append(label[held_out])
        for logits, columns in ((with_labels, slice(None)), (without, label_free)):
            trees = Trees.fit(train_x[:, columns], label[train], seed, tuning.QUICK_TREES)
            logits.append(trees.logits(held_out_x[:, columns]))
    truth = np.concatenate(truths)
    seeing, blind = (metrics.roc_auc(truth, np.concatenate(own)) for own in (with_labels, without))
    return seeing - blind > tuning.NEARBY_LABELS_GAIN


class Suspects(NamedTuple):
    rows: Array  # as many pseudo-negatives as there are known threats
    labelled_share: float  # of all threats


def find_suspects(
    featuriser: Featuriser, label: Array, rows: Array, negative_weight: float, seed: int
) -> Suspects:
    """Find the pseudo-negatives among `rows` that score most like known threats, out of fold.

    Learned as benign, they would make the models seek what tells hidden threats from known ones.
    This is the two-step method (Liu and others, 2002).
    """
    is_known, suspected = label[rows] == THREAT, rows[:0]
    for _ in range(tuning.SUSPECT_ROUNDS):
        logits = _out_of_fold(featuriser, label, rows, suspected, seed)
        ranked = rows[~is_known][np.argsort(-logits[~is_known], kind="stable")]
        suspected = ranked[: min(int(is_known.sum() / negative_weight), len(ranked) // 2)]
    return Suspects(suspected, labelled_share(logits, is_known, negative_weight))


def labelled_share(logits: Array, is_known: Array, negative_weight: float) -> float:
    """Estimate the known threats' share of all, from out-of-fold scores.

    As large a share of the hidden threats as of the known should pass any one score.
    """
    quantiles = np.array(tuning.SHARE_QUANTILES)
    passing = (logits[~is_known, None] > np.quantile(logits[is_known], quantiles)).sum(0)
    hidden = negative_weight * np.mean(passing / (1 - quantiles))
    share = is_known.sum() / (is_known.sum() + hidden)
    return float(np.clip(share, *tuning.LABELLED_SHARE_RANGE))


def _out_of_fold(
    featuriser: Featuriser, label: Array, rows: Array, left_out: Array, seed: int
) -> Array:
    fold, logits = np.empty(len(rows), int), np.empty(len(rows))
    shuffled_by_class = np.lexsort((np.random.default_rng(seed).random(len(rows)), label[rows]))
    fold[shuffled_by_class] = np.arange(len(rows)) % tuning.SUSPECT_FOLDS
    # Those who share an identifier look alike to the trees, which would recognise a known ring.
    group = featuriser.inputs.sharing_groups[rows]
    _, first, place = np.unique(group, return_index=True, return_inverse=True)
    is_small = np.bincount(place)[place] <= MOST_IDENTIFIER_USERS
    fold = np.where(is_small, fold[first][place], fold)
    for index in range(tuning.SUSPECT_FOLDS):
        train = _sample(np.setdiff1d(rows[fold != index], left_out), label, seed)
        trees = Trees.fit(featuriser.table(train), label[train], seed, tuning.QUICK_TREES)
        for places in in_pieces(np.flatnonzero(fold == index), _ROWS_PER_PASS):
            logits[places] = trees.logits(featuriser.table(rows[places]))
    return logits


def _sample(rows: Array, label: Array, seed: int, most: int = tuning.MOST_QUICK_EXAMPLES) -> Array:
    random = np.random.default_rng(seed)
    classes = (rows[label[rows] == value] for value in (BENIGN, THREAT))
    return np.concatenate([random.permutation(members)[:most] for members in classes])
