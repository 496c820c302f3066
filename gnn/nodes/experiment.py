"""The labels, their split, and the graph as each stage of training may see it."""

import logging
from dataclasses import dataclass

import numpy as np
import torch

from cypher.errors import UnsupportedTaskError
from gnn.evaluation.splits import BackTest, Split, by_time_or_at_random
from gnn.graph import UNKNOWN, Entities, Graph
from gnn.learning.calibration import Unlabelled
from gnn.learning.trees import Examples
from gnn.nodes import tuning
from gnn.nodes.features.screening import telling_columns
from gnn.nodes.hidden_threats import find_suspects, needs_nearby_labels
from gnn.nodes.inputs import EntityInputs, Featuriser
from gnn.nodes.labels import TrainingLabels
from gnn.nodes.network.fitting import LabelledRows
from gnn.support.arrays import Array

log = logging.getLogger("graphwarden")


@dataclass(frozen=True)
class Experiment:
    graph: Graph
    labels: TrainingLabels
    split: Split
    seed: int
    training: Featuriser  # for validation too. Both see the training labels only
    test: Featuriser
    sees_labels: bool
    unlabelled: Unlabelled | None  # in positive-unlabelled learning
    suspects: Array  # pseudo-negatives that training leaves out

    @staticmethod
    def of(graph: Graph, seed: int, device: torch.device) -> Experiment:
        labels = TrainingLabels.of(graph.entities, seed)
        label, weight = labels.label, labels.negative_weight
        split = _split(graph, label, seed)
        visible = labels.visible.copy()
        visible[split.validation] = visible[split.test] = UNKNOWN

        inputs = _fitted_inputs(split.training_graph(graph), split.train, label, device)
        training = inputs.with_labels(visible)
        sees_labels = weight is None or needs_nearby_labels(training, label, split, seed)
        if not sees_labels:
            training = inputs.with_labels(None)
        test = training
        if (test_graph := split.test_graph(graph)) is not inputs.graph:
            test_inputs = EntityInputs.of(test_graph, inputs.encoding, device)
            test = test_inputs.with_labels(visible if sees_labels else None)

        unlabelled, suspects = None, split.train[:0]
        if weight:
            rows = np.union1d(split.train, split.validation)
            suspects, labelled_share = find_suspects(training, label, rows, weight, seed)
            unlabelled = Unlabelled(weight, labelled_share)
        return Experiment(
            graph, labels, split, seed, training, test, sees_labels, unlabelled, suspects
        )

    @property
    def label(self) -> Array:
        return self.labels.label

    def has_isolated_validation(self) -> bool:
        """Whether validation has no label in reach more often than training, as in a new period."""
        is_isolated = np.isnan(self.training.threats_nearby[:, :, 1]).all(1)
        excess = is_isolated[self.split.validation].mean() - is_isolated[self.split.train].mean()
        return bool(excess > tuning.MORE_ISOLATED)

    def for_refit(self) -> Featuriser:
        """Return the graph that will be scored, with every label that may be learned from.

        Counts and totals grow with the history, so a model must be fitted to those it will read.
        """
        inputs, whole = self.training.inputs, self.graph.uncut or self.graph
        if whole is not inputs.graph:
            inputs = EntityInputs.of(whole, inputs.encoding, inputs.device)
        return inputs.with_labels(self.labels.visible if self.sees_labels else None)

    def by_member(self, rows: Array) -> list[LabelledRows]:
        """Return what each member of the model learns from, among these rows."""
        shares = self.labels.rows_by_member(rows, self.graph.entities.keys)
        return [self.labelled(share) for share in shares]

    def labelled(self, rows: Array) -> LabelledRows:
        return LabelledRows(rows, self.label[rows])

    def profiles(self, rows: Array) -> Examples:
        return Examples(self.training.inputs.profile[rows], self.label[rows])


def _split(graph: Graph, label: Array, seed: int) -> Split:
    entities, time = graph.entities, graph.events.time
    if entities.label_time is None or time is None or _only_on_transactions(entities):
        return by_time_or_at_random(label, entities.time, seed)
    start = float(np.fmin.reduce(time, initial=np.inf))
    if split := BackTest.of_labels(label, entities.label_time, start, seed):
        return split
    raise UnsupportedTaskError(
        "The back-test needs threats that became known in each of three periods after the first "
        "event, and the label times do not spread that far. Load the labels without --label-time."
    )


def _only_on_transactions(entities: Entities) -> bool:
    """Whether the label times are those of transaction nodes, and not of what is scored."""
    assert entities.label_time is not None
    is_dated = ~np.isnan(entities.label_time)
    return bool(is_dated.any() and not is_dated[entities.is_scored].any())


def _fitted_inputs(graph: Graph, rows: Array, label: Array, device: torch.device) -> EntityInputs:
    if columns := telling_columns(graph, rows, label[rows]):
        log.info("Of the events' columns, using the %d most telling.", len(columns))
    return EntityInputs.fit(graph, device, columns)
