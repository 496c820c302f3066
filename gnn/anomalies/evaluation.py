"""Judging anomaly scores by whatever labels there are, beside Isolation Forest."""

from dataclasses import replace

import numpy as np

from gnn.anomalies.inputs import activity, activity_columns
from gnn.anomalies.scope import Scope
from gnn.anomalies.scoring import Detected
from gnn.anomalies.windows import Windows
from gnn.evaluation import charts
from gnn.evaluation.baselines import isolation_forest
from gnn.evaluation.intervals import Figures, Resamples
from gnn.evaluation.reports import Curve, Report
from gnn.graph import UNKNOWN, Graph
from gnn.support.arrays import Array
from gnn.support.records import optional

_MOST_JUDGED = 500_000  # windows
_ROC_POINTS = (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)  # false alarm rates


class Ranking(Figures):
    roc_auc: float | None = None
    auprc: float | None = optional()
    roc: dict[str, float] | None = optional()  # the recall at each false alarm rate

    @staticmethod
    def of(truth: Array, score: Array) -> Ranking:
        resamples = Resamples(truth)
        roc = dict(zip(map(str, _ROC_POINTS), resamples.recall_at(score, _ROC_POINTS), strict=True))
        return Ranking.estimated({**resamples.ranking(score), "roc": roc})


class AnomalyReport(Report, Ranking):
    detector: str
    judged: dict[str, int] = {}  # how many windows or entities have a label
    baselines: dict[str, Ranking] = {}


def judge(detected: Detected, curves: dict[str, Curve], seed: int) -> AnomalyReport:
    """Judge windows where events have labels of both classes, else entities by their highest."""
    report = AnomalyReport(headline="rocAuc", curves=curves, detector=detected.model.detector)
    graph, windows, score = detected.graph, detected.windows, detected.detection.score
    assert windows is not None
    is_judged = np.ones(len(graph.entities), bool)
    if len(score) > _MOST_JUDGED:
        graph, windows, score, is_judged = _labelled_part(graph, windows, score, seed)
    units = {  # their labels, and which of them each window belongs to
        "windows": (window_labels(graph, windows, detected.scope), np.arange(len(score))),
        "entities": (graph.entities.label, windows.entity),
    }
    for unit, (label, owner) in units.items():
        known = np.intersect1d(np.flatnonzero(label != UNKNOWN), owner[is_judged[windows.entity]])
        if len(np.unique(truth := label[known])) < 2:
            continue
        x = activity(graph, windows, activity_columns(graph))
        rows = np.flatnonzero(np.isin(owner, known))
        ours, theirs = (
            _highest(scores, owner[rows], len(label))[known]
            for scores in (score[rows], isolation_forest(x, seed, rows))
        )
        figures = Ranking.of(truth, ours)
        baselines = {"Isolation Forest": Ranking.of(truth, theirs)}
        return report.replace(
            **dict(figures),
            judged={unit: len(known)},
            baselines=baselines,
            winning_baselines=figures.beaten_by(baselines, "rocAuc"),
            charts=charts.curves(truth, ours, is_probability=False),
        )
    return report


def window_labels(graph: Graph, windows: Windows, scope: Scope) -> Array:
    """Give each window the worst label of the events that its entity starts in it."""
    label = np.full(len(windows.entity), UNKNOWN)
    if graph.events.label is not None:
        for rows in windows.ends.T[: 1 + graph.undirected]:
            np.maximum.at(label, rows, graph.events.label)
    return np.where(scope.is_group[windows.entity], UNKNOWN, label)  # a broadcast starts nothing


def _highest(scores: Array, owner: Array, owners: int) -> Array:
    highest = np.full(owners, -np.inf)
    np.maximum.at(highest, owner, scores)
    return highest


def _labelled_part(
    graph: Graph, windows: Windows, score: Array, seed: int
) -> tuple[Graph, Windows, Array, Array]:
    """Keep the events of the entities that have or start a label, or of a random share of them."""
    events, is_judged = graph.events, graph.entities.label != UNKNOWN
    if events.label is not None:
        for ends in (events.source, events.target)[: 1 + graph.undirected]:
            is_judged[ends[events.label != UNKNOWN]] = True
    share = _MOST_JUDGED / max(is_judged[windows.entity].sum(), 1)
    is_judged &= np.random.default_rng(seed).random(len(is_judged)) < share
    kept = np.flatnonzero(is_judged[events.source] | is_judged[events.target])
    rows, ends = np.unique(windows.ends[kept], return_inverse=True)
    windows = replace(windows, entity=windows.entity[rows], index=windows.index[rows], ends=ends)
    return replace(graph, events=events[kept]), windows, score[rows], is_judged
