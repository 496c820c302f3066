"""Learning from known threats alone: finding the threats that hide among the stand-ins."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from gnn.graph import BENIGN, THREAT, Array
from gnn.node_model import View
from gnn.splits import Split
from gnn.trees import Trees

_MOST_PER_CLASS = 10_000
_ROWS_PER_PASS = 20_000
_NEEDED_GAIN = 0.05  # in ROC-AUC
_ROUNDS, _FOLDS = 2, 3
_QUANTILES = np.array([0.6, 0.7, 0.8])  # of the known threats' scores
_LABELLED_SHARES = (0.01, 0.99)  # the least and the most


def needs_nearby_labels(view: View, label: Array, parts: Split, seed: int) -> bool:
    """Whether the known threats nearby say much that an entity's behaviour does not.

    Investigators follow links, so known threats have known neighbours and hidden ones often have
    none. A model that leans on those labels then validates well, and finds no new ring.
    """
    train, validation = (_sample(rows, label, seed) for rows in (parts.train, parts.validation))
    x, check_x = view.for_trees(train), view.for_trees(validation)

    def figure(columns: slice) -> float:
        logits = _quick_trees(x[:, columns], label[train], seed).logits(check_x[:, columns])
        return float(roc_auc_score(label[validation], logits))

    return figure(slice(None)) - figure(slice(view.inputs.layout.labels)) > _NEEDED_GAIN


class Suspects(NamedTuple):
    rows: Array  # as many stand-ins as there are known threats
    labelled_share: float  # of all threats


def suspects(view: View, label: Array, rows: Array, weight: float, seed: int) -> Suspects:
    """Find the stand-ins among `rows` that score most like known threats, each out of fold.

    Taught as benign, they would make the models seek what tells hidden threats from known ones.
    This is the two-step method (Liu and others, 2002). Each stand-in stands for `weight` entities.
    """
    is_known, suspected = label[rows] == THREAT, rows[:0]
    for _ in range(_ROUNDS):
        logits = _out_of_fold(view, label, rows, suspected, seed)
        ranked = rows[~is_known][np.argsort(-logits[~is_known], kind="stable")]
        suspected = ranked[: min(int(is_known.sum() / weight), len(ranked) // 2)]
    # As large a share of the hidden threats as of the known should pass any one score. High
    # scores are used, as few benign entities pass them.
    passing = (logits[~is_known, None] > np.quantile(logits[is_known], _QUANTILES)).sum(0)
    hidden = weight * np.mean(passing / (1 - _QUANTILES))
    share = is_known.sum() / (is_known.sum() + hidden)
    return Suspects(suspected, float(np.clip(share, *_LABELLED_SHARES)))


def _out_of_fold(view: View, label: Array, rows: Array, left_out: Array, seed: int) -> Array:
    fold, logits = np.empty(len(rows), int), np.empty(len(rows))
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), label[rows]))
    fold[order] = np.arange(len(rows)) % _FOLDS
    for index in range(_FOLDS):
        taught = _sample(np.setdiff1d(rows[fold != index], left_out), label, seed)
        trees = _quick_trees(view.for_trees(taught), label[taught], seed)
        own = np.flatnonzero(fold == index)
        for places in np.array_split(own, 1 + len(own) // _ROWS_PER_PASS):
            logits[places] = trees.logits(view.for_trees(rows[places]))
    return logits


def _sample(rows: Array, label: Array, seed: int) -> Array:
    random = np.random.default_rng(seed)
    classes = (rows[label[rows] == value] for value in (BENIGN, THREAT))
    return np.concatenate([random.permutation(own)[:_MOST_PER_CLASS] for own in classes])


def _quick_trees(x: Array, y: Array, seed: int) -> Trees:
    return Trees.fit(x, y, seed, rounds=60, num_leaves=8, learning_rate=0.12, max_delta_step=2)
