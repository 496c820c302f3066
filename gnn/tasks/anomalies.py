"""Attacks without labels: defenders' evidence, or a temporal network, in windows of time."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from cypher.errors import InputError, UnsupportedTaskError
from gnn import baselines, charts, metrics
from gnn.anomalies import evidence, flows, money
from gnn.anomalies.activity import activity
from gnn.anomalies.findings import (
    Detection,
    Windows,
    history_times,
    usual_window,
    with_stated_times,
)
from gnn.anomalies.scope import Scope
from gnn.contraction import contracted
from gnn.graph import UNKNOWN, Array, Graph
from gnn.model import Model, Trained
from gnn.options import TrainOptions
from gnn.predictions import Anomalies
from gnn.wording import duration, parse_duration

LEAST_EVENTS = 100
_MOST_JUDGED = 500_000  # windows
_EVIDENCE_NEEDS = (
    "evidence needs event times, and ports, bytes or amounts. Name their columns with --role."
)


def prepared(graph: Graph) -> Graph:
    return with_stated_times(contracted(graph, keep_scored=False))


def train(graph: Graph, options: TrainOptions, device: torch.device) -> Trained:
    """Evidence has nothing to learn, so `score` finds the figures for both detectors."""
    graph = prepared(graph)
    if len(graph.events) < LEAST_EVENTS:
        raise UnsupportedTaskError(
            f"Too few events: anomalies need {LEAST_EVENTS}, and there are {len(graph.events)}."
        )
    detector = options.detector or ("evidence" if _evidence_detectors(graph) else "network")
    if detector != "network" and not _evidence_detectors(graph):
        raise InputError(f"--detector {detector}: {_EVIDENCE_NEEDS}")
    length = usual_window(graph)
    if options.window:
        length = parse_duration("--window", options.window, graph.dated)
    settings: dict[str, Any] = {"detector": detector, "window": length}
    arrays: dict[str, Array] = {}
    report: dict[str, Any] = {"detector": detector, "headline": "rocAuc", "curves": {}}
    if detector != "evidence":
        from gnn.anomalies import network  # PyG takes seconds to import

        torch.manual_seed(options.seed)
        settings["network"], arrays, curve = network.fit(graph, Windows.of(graph, length), device)
        report["curves"]["GConvGRU"] = asdict(curve)
    return Trained(Model("anomalies", settings, arrays), report)


def score(model: Model, graph: Graph, options: TrainOptions, device: torch.device) -> Anomalies:
    graph, length = prepared(graph), model.settings["window"]
    scope = Scope.of(graph, options.internal or [], options.allow or [])
    has_times = graph.events.time is not None or graph.entities.time is not None
    nothing = Anomalies(
        score=np.full(len(graph.entities), np.nan),
        findings=[],
        is_internal=scope.is_internal,
        window=length,
        until=0,
        choices={
            "internal": scope.wording,
            "window": duration(length, graph.dated) if has_times else "the whole graph",
        },
        evaluate=dict,
    )
    if not len(graph.events):
        return nothing
    windows = Windows.of(graph, length)
    found = detect(model, graph, windows, scope, device)
    best = np.full(len(graph.entities), np.nan, found.score.dtype)
    np.fmax.at(best, windows.entity, found.score)
    is_network = model.settings["detector"] == "network"
    is_by_default = is_network and options.detector is None
    return replace(
        nothing,
        score=best.astype(float),
        findings=found.findings,
        until=float(history_times(graph).max()),
        evaluate=lambda: _evaluate(graph, windows, scope, found.score, options.seed),
        reasons=found.reasons,
        lacking_roles={} if options.detector == "network" else flows.lacking_roles(graph),
        has_unused_evidence=is_by_default and bool(_evidence_detectors(graph)),
    )


def detect(
    model: Model, graph: Graph, windows: Windows, scope: Scope, device: torch.device
) -> Detection:
    parts = []
    if model.settings["detector"] != "network":
        parts = [detector(graph, windows, scope) for detector in _evidence_detectors(graph)]
        if not parts:
            raise UnsupportedTaskError(f"The anomalies model cannot score: {_EVIDENCE_NEEDS}")
    if model.settings["detector"] != "evidence":
        from gnn.anomalies import network

        found = network.detect(graph, windows, model.settings["network"], model.arrays, device)
        kept = [finding for finding in found.findings if not scope.is_allowed[finding.entity]]
        allowed = scope.is_allowed[windows.entity]
        parts.append(replace(found, score=found.score * ~allowed, findings=kept))
    return sum(parts[1:], parts[0])


def _evidence_detectors(graph: Graph) -> Sequence[Callable[[Graph, Windows, Scope], Detection]]:
    return [evidence.detect] * flows.has_flows(graph) + [money.detect] * flows.has_money(graph)


def window_labels(graph: Graph, windows: Windows, scope: Scope) -> Array:
    """A window takes the worst label of the events that its entity starts in it."""
    label = np.full(len(windows.entity), UNKNOWN)
    if graph.events.label is not None:
        for rows in windows.ends.T[: 1 + graph.undirected]:
            np.maximum.at(label, rows, graph.events.label)
    return np.where(scope.is_group[windows.entity], UNKNOWN, label)  # a broadcast starts nothing


def _evaluate(
    graph: Graph, windows: Windows, scope: Scope, score: Array, seed: int
) -> dict[str, Any]:
    """Judge windows where events have labels of both classes, else entities by their highest."""
    judged = np.ones(len(graph.entities), bool)
    if len(score) > _MOST_JUDGED:
        graph, windows, score, judged = _labelled_part(graph, windows, score, seed)
    choices = {
        "windows": (window_labels(graph, windows, scope), np.arange(len(score))),
        "entities": (graph.entities.label, windows.entity),
    }
    for unit, (label, owner) in choices.items():
        known = np.intersect1d(np.flatnonzero(label != UNKNOWN), owner[judged[windows.entity]])
        if len(np.unique(label[known])) < 2:
            continue
        scores = []
        for own in (score, baselines.isolation(activity(graph, windows, {})[0], seed)):
            highest = np.full(len(label), -np.inf)
            np.maximum.at(highest, owner, own)
            scores.append(highest[known])
        figures = [metrics.ranking(label[known], own) for own in scores]
        return {
            "judged": {unit: len(known)},
            **figures[0],
            "charts": charts.curves(label[known], scores[0], is_probability=False),
            "baselines": {"Isolation Forest": figures[1]},
        }
    return {"judged": {}, "rocAuc": None, "baselines": {}}


def _labelled_part(
    graph: Graph, windows: Windows, score: Array, seed: int
) -> tuple[Graph, Windows, Array, Array]:
    """Keep the events of the entities that have or start a label, or of a random share of them."""
    events, judged = graph.events, graph.entities.label != UNKNOWN
    if events.label is not None:
        for ends in (events.source, events.target)[: 1 + graph.undirected]:
            judged[ends[events.label != UNKNOWN]] = True
    share = _MOST_JUDGED / max(judged[windows.entity].sum(), 1)
    judged &= np.random.default_rng(seed).random(len(judged)) < share
    kept = np.flatnonzero(judged[events.source] | judged[events.target])
    rows, ends = np.unique(windows.ends[kept], return_inverse=True)
    own = replace(windows, entity=windows.entity[rows], index=windows.index[rows], ends=ends)
    return replace(graph, events=events[kept]), own, score[rows], judged
