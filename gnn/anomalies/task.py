"""`train anomalies`: scores and incidents, for which labels only evaluate."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module

from cypher.durations import parse_duration
from cypher.errors import InputError, UnsupportedTaskError
from gnn.anomalies import tuning
from gnn.anomalies.evaluation import AnomalyReport, judge
from gnn.anomalies.model import AnomalyModel
from gnn.anomalies.options import AnomalyOptions
from gnn.anomalies.predictions import Anomalies
from gnn.anomalies.scoring import EVIDENCE_NEEDS, Detected, as_detectors_read, has_evidence
from gnn.anomalies.windows import Windows, usual_window
from gnn.evaluation.holding import Rival
from gnn.evaluation.reports import Curve, Report
from gnn.graph import UNKNOWN, Graph


@dataclass(frozen=True)
class AnomalyCandidate:
    model: AnomalyModel
    report: AnomalyReport


@dataclass
class AnomalyTask:
    """Nothing is held out: the figures are those of the scores that will be published."""

    options: AnomalyOptions
    device: str
    model_type = AnomalyModel
    # Detection is nearly the whole cost, so `score` takes over what `evaluate` found.
    _detected: tuple[AnomalyModel, Graph, Anomalies] | None = None

    def evaluate(self, graph: Graph) -> AnomalyCandidate:
        with ThreadPoolExecutor(1) as meanwhile:
            if (graph.entities.label != UNKNOWN).any():  # then the baseline needs it
                meanwhile.submit(import_module, "sklearn.ensemble")
            model, curves = self._fit(as_detectors_read(graph))
            whole = graph.uncut or graph
            detected = Detected.of(model, whole, self.options, self.device)
        self._detected = model, whole, detected.as_predictions()
        return AnomalyCandidate(model, judge(detected, curves, self.options.seed))

    def refit(self, candidate: AnomalyCandidate) -> AnomalyModel:
        return candidate.model

    def score(self, model: AnomalyModel, graph: Graph) -> Anomalies:
        if self._detected and self._detected[0] is model and self._detected[1] is graph:
            return self._detected[2]
        return Detected.of(model, graph, self.options, self.device).as_predictions()

    def reason_to_hold(self, report: Report, rival: Rival[AnomalyModel] | None) -> None:
        """Never: labels must not decide about a detector that is meant to do without them."""

    def _fit(self, graph: Graph) -> tuple[AnomalyModel, dict[str, Curve]]:
        count = len(graph.events)
        if count < tuning.LEAST_EVENTS and len(graph.context) < tuning.LEAST_RECORDS:
            raise UnsupportedTaskError(
                f"Too few events: anomalies need {tuning.LEAST_EVENTS}, and there are {count}."
            )
        detector = self.options.detector or ("evidence" if has_evidence(graph) else "network")
        if detector != "network" and not has_evidence(graph):
            raise InputError(f"--detector {detector}: {EVIDENCE_NEEDS}")
        asked = self.options.window
        window = parse_duration("--window", asked, graph.dated) if asked else usual_window(graph)
        model = AnomalyModel(detector=detector, window=window, scored=tuning.SCORED_QUERIES)
        if detector == "evidence":
            return model, {}
        from gnn.anomalies import network  # and with it torch

        fitted, curve = network.fit(
            graph, Windows.of(graph, window), self.device, self.options.seed
        )
        return model.replace(network=fitted), {"GConvGRU": curve}
