"""Fitting the deep network to labels that it predicts from the other labels, and applying it."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from gnn.evaluation import metrics
from gnn.evaluation.reports import Curve
from gnn.evaluation.splits import folds
from gnn.graph import UNKNOWN
from gnn.layers.deep_sage import DeepSAGE
from gnn.learning import distributed, loop
from gnn.nodes import tuning
from gnn.nodes.features.known_threats import FOLDS
from gnn.nodes.network.fitting import LabelledRows
from gnn.nodes.network.neighbourhoods import Neighbourhoods, Subgraph
from gnn.support.arrays import Array


def fit(
    graph: Neighbourhoods, label: Array, validation: LabelledRows, to_beat: float
) -> tuple[DeepSAGE, Curve] | None:
    """Learn from every entity that has a `label`. Give up if validation's AUPRC stays too low."""
    network = DeepSAGE(graph.x.shape[1], len(graph.relations), tuning.DEEP_LAYERS).to(graph.device)
    figures: list[float] = []

    def figure() -> float:
        scores = graph.deep_logits(network, label)[validation.rows]
        figures.append(metrics.auprc(validation.truth, scores))
        earlier = max(figures[: -tuning.DEEP_TRIAL_CHECKS], default=-np.inf)
        if max(figures) < min(to_beat, earlier + tuning.DEEP_PROGRESS):
            raise _FallsBehindError
        return figures[-1]

    with suppress(_FallsBehindError):
        curve = _train(network, graph, label, tuning.DEEP_SCHEDULE, figure)
        return (network, curve) if max(figures) > to_beat else None
    return None


def refit(network: DeepSAGE, graph: Neighbourhoods, label: Array) -> None:
    _train(network, graph, label, tuning.DEEP_REFIT_SCHEDULE)


def out_of_fold_logits(
    network: DeepSAGE, graph: Neighbourhoods, label: Array, keys: Array
) -> Array:
    """Score every entity. One with a label is scored with the labels of its fold hidden."""
    logits, known = graph.deep_logits(network, label), np.flatnonzero(label != UNKNOWN)
    fold = folds(keys[known], FOLDS)
    for index in np.unique(fold):
        hidden, visible = known[fold == index], label.copy()
        visible[hidden] = UNKNOWN
        logits[hidden] = graph.deep_logits(network, visible)[hidden]
    return logits


class _FallsBehindError(Exception):
    pass


class _MaskedLoss:
    """Hides some of the labels anew in each step, and judges how well they are predicted."""

    def __init__(self, network: DeepSAGE, graph: Neighbourhoods, label: Array) -> None:
        self._network, self._graph = network, graph
        self._known = torch.as_tensor(np.flatnonzero(label != UNKNOWN))
        self._label = torch.as_tensor(label, device=graph.device)
        self._size = tuning.MOST_IN_DEEP_BATCH[graph.device.type]
        self._whole: Subgraph | None = None

    def __call__(self) -> Tensor:
        batch = self._batch()
        label = self._label[batch.entities]
        least, most = tuning.HIDDEN_LABELS
        draw = torch.rand(1 + len(label), device=label.device)
        is_hidden = draw[1:] < least + (most - least) * draw[0]
        logits = batch.logits(self._network, label.masked_fill(is_hidden, UNKNOWN))
        is_target = (is_hidden & batch.is_inner & (label != UNKNOWN)).float()
        total = binary_cross_entropy_with_logits(logits, label.float(), is_target, reduction="sum")
        return total / is_target.sum().clamp(min=1)

    def shrink(self) -> bool:
        self._size, self._whole = min(self._size, len(self._label)) // 2, None
        return self._size > tuning.DEEP_BATCH_SEEDS

    def _batch(self) -> Subgraph:
        if len(self._label) > self._size:
            seeds = self._known[torch.randint(len(self._known), (tuning.DEEP_BATCH_SEEDS,))]
            return self._graph.around(seeds.numpy(), self._size)
        self._whole = self._whole or self._graph.subgraph(np.arange(len(self._label)))
        return self._whole


def _train(
    network: DeepSAGE,
    graph: Neighbourhoods,
    label: Array,
    schedule: loop.Schedule,
    validate: Callable[[], float] | None = None,
) -> Curve:
    loss = _MaskedLoss(network, graph, label)
    with distributed.alone():
        return loop.fit(network, loss, schedule, validate, loss.shrink)
