"""Running a model's detectors over a graph."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cypher.errors import UnsupportedTaskError
from cypher.leases import Leases
from gnn.anomalies import evidence, flows, money, tuning
from gnn.anomalies.findings import Detection
from gnn.anomalies.incidents import Lifetimes
from gnn.anomalies.model import AnomalyModel
from gnn.anomalies.options import AnomalyOptions
from gnn.anomalies.predictions import Anomalies
from gnn.anomalies.scope import Scope
from gnn.anomalies.windows import Windows, history_times, with_stated_times
from gnn.graph import Graph
from gnn.graph.contraction import contracted
from gnn.support.wording import duration

EVIDENCE_NEEDS = (
    "evidence needs event times, and ports, bytes or amounts. Name their columns with --role."
)


def as_detectors_read(graph: Graph) -> Graph:
    return with_stated_times(contracted(graph, keep_scored=False))


def has_evidence(graph: Graph) -> bool:
    return flows.has_flows(graph) or flows.has_money(graph)


@dataclass(frozen=True)
class Detected:
    model: AnomalyModel
    options: AnomalyOptions
    graph: Graph
    scope: Scope
    leases: Leases[int]
    windows: Windows | None  # none without events
    detection: Detection

    @staticmethod
    def of(model: AnomalyModel, graph: Graph, options: AnomalyOptions, device: str) -> Detected:
        graph = as_detectors_read(graph)
        scope = Scope.of(graph, options.internal or [], options.allow or [])
        leases = Leases(graph.context.lease_rows())
        if not len(graph.events) + len(graph.context):
            nothing = Detection(np.zeros(0), [], {})
            return Detected(model, options, graph, scope, leases, None, nothing)
        windows = Windows.of(graph, model.window)
        first, *others = _detections(model, graph, windows, scope, leases, device)
        return Detected(model, options, graph, scope, leases, windows, sum(others, first))

    def as_predictions(self) -> Anomalies:
        graph, model, asked = self.graph, self.model, self.options.detector
        highest = np.full(len(graph.entities), np.nan, self.detection.score.dtype)
        if self.windows:
            np.fmax.at(highest, self.windows.entity, self.detection.score)
        has_times = graph.events.time is not None or graph.entities.time is not None
        has_times |= bool(len(graph.context))
        looks_for_evidence = self.windows is not None and asked != "network"
        is_network_by_default = model.detector == "network" and asked is None
        return Anomalies(
            score=highest.astype(float),
            keys=graph.all_keys,
            findings=self.detection.findings,
            hops=self.detection.hops,
            allowed_pairs=self.detection.allowed_pairs,
            leases=self.leases,
            reasons=self.detection.reasons,
            scope=self.scope,
            lifetimes=Lifetimes.of(graph),
            window=model.window,
            window_wording=duration(model.window, graph.dated) if has_times else "the whole graph",
            until=float(history_times(graph).max()) if self.windows else 0,
            budget=tuning.USUAL_BUDGET if self.options.budget is None else self.options.budget,
            lacking_roles=flows.lacking_roles(graph) if looks_for_evidence else {},
            has_unused_evidence=looks_for_evidence
            and is_network_by_default
            and has_evidence(graph),
        )


def _detections(
    model: AnomalyModel,
    graph: Graph,
    windows: Windows,
    scope: Scope,
    leases: Leases[int],
    device: str,
) -> Iterator[Detection]:
    if model.detector != "network":
        if not has_evidence(graph):
            raise UnsupportedTaskError(f"The anomalies model cannot score: {EVIDENCE_NEEDS}")
        if flows.has_flows(graph):
            yield evidence.detect(graph, windows, scope, leases, model.scored)
        if flows.has_money(graph):
            yield money.detect(graph, windows, scope)
    if model.network:
        from gnn.anomalies import network  # and with it torch

        found = network.detect(model.network, graph, windows, device)
        is_allowed = scope.is_allowed_target
        kept = [finding for finding in found.findings if not is_allowed[finding.entity]]
        yield replace(found, score=found.score * ~is_allowed[windows.entity], findings=kept)
