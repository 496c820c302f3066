"""The labels, the splits and the features on which one kind's model is trained and judged."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from cypher.errors import UnsupportedTaskError
from gnn.evaluation.splits import BackTest, Fold, Split, TimeSplit, by_time_or_at_random
from gnn.graph import UNKNOWN, Entities, Graph
from gnn.learning.trees import Examples
from gnn.nodes import tuning
from gnn.nodes.features.screening import telling_columns
from gnn.nodes.hidden_threats import Suspects, find_suspects, needs_nearby_labels
from gnn.nodes.inputs import EntityInputs, Featuriser
from gnn.nodes.labels import TrainingLabels
from gnn.nodes.network.fitting import LabelledRows
from gnn.support.arrays import Array

log = logging.getLogger("graphwarden")


@dataclass(frozen=True)
class Experiment:
    graph: Graph
    labels: TrainingLabels
    splits: list[Split]  # one, or the folds of a cross-validation
    seed: int
    inputs: EntityInputs  # for training and validation
    test_inputs: EntityInputs
    sees_labels: bool = True

    @staticmethod
    def of(graph: Graph, seed: int, device: torch.device) -> Experiment:
        labels = TrainingLabels.of(graph.entities, seed)
        first, *_ = splits = _splits(graph, labels, seed)
        inputs = _fitted_inputs(first.training_graph(graph), first.train, labels.label, device)
        test_inputs = inputs
        if (test_graph := first.test_graph(graph)) is not inputs.graph:
            test_inputs = EntityInputs.of(test_graph, inputs.encoding, device)
        experiment = Experiment(graph, labels, splits, seed, inputs, test_inputs)
        if labels.negative_weight is None:
            return experiment
        turns = ((split, experiment.for_training(split)) for split in splits[: tuning.FOLDS])
        most = tuning.BENIGN_WITH_FEW[0] if len(splits) > 1 else tuning.MOST_QUICK_EXAMPLES
        return replace(experiment, sees_labels=needs_nearby_labels(turns, labels.label, most, seed))

    @property
    def label(self) -> Array:
        return self.labels.label

    @property
    def has_few_labels(self) -> bool:
        return self.labels.rarer_class < tuning.FEW_LABELS

    @property
    def is_cross_validated(self) -> bool:
        return len(self.splits) > 1

    @cached_property
    def suspects(self) -> Suspects | None:
        """The pseudo-negatives that training leaves out, where there are enough threats to tell."""
        if self.labels.negative_weight is None or self.is_cross_validated:
            return None
        (split,) = self.splits
        rows, weight = np.union1d(split.train, split.validation), self.labels.negative_weight
        return find_suspects(self.for_training(split), self.label, rows, weight, self.seed)

    def visible(self, split: Split) -> Array | None:
        """Return the labels that entities see of their neighbours: those of the training part."""
        if not self.sees_labels:
            return None
        visible = self.labels.visible.copy()
        visible[split.validation] = visible[split.test] = UNKNOWN
        return visible

    def for_training(self, split: Split) -> Featuriser:
        return self.inputs.with_labels(self.visible(split))

    def for_refit(self) -> Featuriser:
        """Return the graph that will be scored, with every label that may be learned from.

        Counts and totals grow with the history, so a model must be fitted to those it will read.
        """
        inputs, whole = self.inputs, self.graph.uncut or self.graph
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
        return Examples(self.inputs.profile[rows], self.label[rows])


def _splits(graph: Graph, labels: TrainingLabels, seed: int) -> list[Split]:
    """Hold out a part of the labels where they can spare it, and otherwise each fold in turn."""
    label = labels.label
    if labels.rarer_class >= tuning.LEAST_FOR_TIME_SPLIT:
        split = _split(graph, label, seed)
        if isinstance(split, TimeSplit) or labels.rarer_class >= tuning.FEW_LABELS:
            return [split]
    # A second round steadies the figures of few labels, and tries a pretrained network.
    is_wanted = (label != UNKNOWN).sum() <= tuning.MOST_TO_REPEAT
    is_wanted |= len(label) >= tuning.LEAST_TO_PRETRAIN
    rounds = 2 if is_wanted and graph.partners.nnz <= tuning.MOST_LINKS_TO_REPEAT else 1
    return [*Fold.of_labels(label, tuning.FOLDS, rounds, seed)]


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
