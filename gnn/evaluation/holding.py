"""Deciding whether a newly trained model is held back, instead of replacing the published one."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cypher.errors import UnsupportedTaskError
from gnn.evaluation.acceptance import CLEARLY, POSSIBLY, Figure
from gnn.evaluation.reports import Report
from gnn.graph import Graph
from gnn.support.arrays import Array
from gnn.support.records import Json

log = logging.getLogger("graphwarden")

_LEAST_PER_CLASS = 5  # of the new labels, for them to judge two models
_FEW_NEW_LABELS = 0.1  # of all labels


@dataclass(frozen=True)
class Rival[Model]:
    """The published model, and what it takes to compare a new one with it."""

    model: Model
    metrics: Json  # as its run stored them
    graph: Graph  # as it is now
    train_new: Callable[[Graph], Model]  # with the new run's options


@dataclass(frozen=True)
class NewLabels:
    """The labels that have come since a model was trained."""

    graph: Graph  # without them
    rows: Array
    truth: Array
    share: float  # of all labels


class Supervised[Model](Protocol):
    """A task that learns from labels."""

    def new_labels(self, model: Model, graph: Graph) -> NewLabels | None:
        """Return None if the model does not say which labels it learned from."""

    def probabilities(self, model: Model, graph: Graph) -> Array: ...


def reason_to_hold[Model](
    task: Supervised[Model], report: Report, rival: Rival[Model] | None
) -> str | None:
    """Say why a new model is no better than chance, or clearly worse than its rival, if it is.

    The published model has learned most of today's test labels, so they cannot judge it. A lower
    held-out figure is only a hint too: the threats may have become harder to find.
    """
    if not report.beats_chance:
        return "It is no better than chance on the held-out labels."
    if rival is None:
        return None
    metrics = report.to_json()
    new_figures, old_figures = _figures_by_kind(metrics), _figures_by_kind(rival.metrics)
    pairs = [(new, old_figures[kind]) for kind, new in new_figures.items() if kind in old_figures]
    if not any(new.is_worse_than(old, POSSIBLY) for new, old in pairs):
        return None
    if (labels := task.new_labels(rival.model, rival.graph)) is None:
        return None
    if np.bincount(labels.truth, minlength=2).min() >= _LEAST_PER_CLASS:
        return _lost_contest(task, rival, labels)
    if labels.share <= _FEW_NEW_LABELS and metrics["split"] == rival.metrics["split"]:
        for new, old in pairs:
            if new.is_worse_than(old, CLEARLY):
                return (
                    f"It is clearly worse than the published model: its held-out AUPRC is "
                    f"{new.auprc:.3f} against {old.auprc:.3f}, with hardly any new labels."
                )
    return None


def _lost_contest[Model](
    task: Supervised[Model], rival: Rival[Model], labels: NewLabels
) -> str | None:
    """Train once more without the labels that are new, and judge both models on them."""

    def figure(model: Model) -> Figure:
        scores = task.probabilities(model, labels.graph)[labels.rows]
        return Figure.of(labels.truth, np.nan_to_num(scores))

    log.info("Comparing with the published model, on labels that neither has seen ...")
    try:
        new, old = figure(rival.train_new(labels.graph)), figure(rival.model)
    except UnsupportedTaskError:  # the new model needs those labels, or the old cannot score
        return None
    if not new.is_worse_than(old, CLEARLY):
        return None
    return (
        f"It is clearly worse than the published model: on {new.items:,} labels that neither had "
        f"seen, its AUPRC is {new.auprc:.3f} against {old.auprc:.3f}."
    )


def _figures_by_kind(metrics: Json) -> dict[str | None, Figure]:
    """Read the held-out figures from the stored metrics of `train nodes` or `train events`."""
    figures = {}
    for report in (metrics, *metrics.get("otherKinds", [])):
        if classes := report.get("classes"):
            benign, threats = classes["benign"]["support"], classes["threat"]["support"]
        else:
            benign, *by_type = map(sum, report["confusion"]["counts"])
            threats = sum(by_type)
        if report["auprc"] is not None:
            figures[report.get("kind")] = Figure(report["auprc"], threats, benign + threats)
    return figures
