"""`train nodes`: a model for each labelled kind of entity."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cypher.durations import parse_duration
from cypher.errors import UnsupportedTaskError
from gnn.evaluation import holding
from gnn.evaluation.holding import NewLabels, Rival
from gnn.evaluation.reports import Report
from gnn.evaluation.splits import Fold, checksums
from gnn.graph import BENIGN, UNKNOWN, Graph
from gnn.nodes import training, tuning
from gnn.nodes.evaluation import NodeReport, judge
from gnn.nodes.experiment import Experiment
from gnn.nodes.kinds import graph_for_kind, separate_kinds, without_event_transactions
from gnn.nodes.labels import is_positive_unlabelled
from gnn.nodes.model import KindModel, NodeModel
from gnn.nodes.options import NodeOptions
from gnn.nodes.predictions import EntityScores
from gnn.nodes.scoring import score_entities
from gnn.nodes.training import Validation
from gnn.nodes.trials import Trials, run_trials
from gnn.support.arrays import Array
from gnn.support.records import Json


@dataclass(frozen=True)
class KindCandidate:
    experiment: Experiment
    trials: Trials
    validation: Validation
    model: KindModel  # the first trial's
    report: NodeReport
    random_state: Tensor  # torch's, so that no kind's refit depends on the other kinds


@dataclass(frozen=True)
class NodeCandidate:
    kinds: list[KindCandidate]
    report: NodeReport


@dataclass(frozen=True)
class NodeTask:
    options: NodeOptions
    device: torch.device
    model_type = NodeModel

    def evaluate(self, graph: Graph) -> NodeCandidate:
        graph = without_event_transactions(graph)
        if not (kinds := separate_kinds(graph.entities)):
            only = self._evaluate_kind(graph, None)
            return NodeCandidate([only], only.report)
        candidates, unscored = {}, {}
        for kind in kinds:
            try:
                candidates[kind] = self._evaluate_kind(graph, kind)
            except UnsupportedTaskError as error:
                unscored[kind] = str(error)
        if not candidates:
            raise UnsupportedTaskError(" ".join(f"{kind}: {why}" for kind, why in unscored.items()))
        useless = [kind for kind, found in candidates.items() if not found.report.beats_chance]
        is_any_useful = len(useless) < len(candidates)
        if is_any_useful and not self.options.force:
            unscored |= dict.fromkeys(useless, "Its model is no better than chance.")
        kept = [candidate for kind, candidate in candidates.items() if kind not in unscored]
        first, *others = (candidate.report for candidate in kept)
        report = first.replace(
            other_kinds=others, unscored_kinds=unscored, beats_chance=is_any_useful
        )
        return NodeCandidate(kept, report)

    def refit(self, candidate: NodeCandidate) -> NodeModel:
        models = []
        for kind in candidate.kinds:
            torch.set_rng_state(kind.random_state)
            models.append(training.refit(kind.experiment, kind.trials, kind.model, kind.validation))
        return NodeModel(kinds=models)

    def score(self, model: NodeModel, graph: Graph) -> EntityScores:
        return score_entities(model, graph, self.options, self.device)

    def reason_to_hold(self, report: Report, rival: Rival[NodeModel] | None) -> str | None:
        # A model of a handful of threats is a start, unless it would replace one of many.
        runs = [report.to_json(), *([rival.metrics] if rival else [])]
        if all(_has_few_threats(metrics) for metrics in runs):
            return None
        return holding.reason_to_hold(self, report, rival)

    def probabilities(self, model: NodeModel, graph: Graph) -> Array:
        return self.score(model, graph).score

    def new_labels(self, model: NodeModel, graph: Graph) -> NewLabels | None:
        """Return the labels of the entities that had none when the model was trained."""
        label = graph.entities.label.copy()
        is_new, is_pseudo_negative = np.zeros((2, len(label)), bool)
        for kind in model.kinds:
            if kind.labelled is None:
                return None
            entities = graph_for_kind(graph, kind.kind).entities
            label[entities.is_scored] = entities.label[entities.is_scored]
            was_unlabelled = entities.is_scored & ~np.isin(checksums(entities.keys), kind.labelled)
            is_new |= was_unlabelled & (entities.label != UNKNOWN)
            if is_positive_unlabelled(entities):
                is_pseudo_negative |= was_unlabelled & (entities.label == UNKNOWN)
        blinded = graph.with_entities(
            label=np.where(is_new, UNKNOWN, label),
            # The hidden labels must not come back from the entities' events.
            label_from_events=None,
            labelled_kinds=(*graph.entities.labelled_kinds, *graph.entities.scored_kinds),
        )
        rows = np.flatnonzero(is_new | is_pseudo_negative)
        truth = np.where(is_pseudo_negative, BENIGN, label)[rows]
        return NewLabels(blinded, rows, truth, float(is_new.sum() / (label != UNKNOWN).sum()))

    def _evaluate_kind(self, graph: Graph, kind: str | None) -> KindCandidate:
        usual_age = f"{tuning.YOUNG_DAYS_OR_STEPS}{'d' if graph.dated else ''}"
        young = parse_duration("--young", self.options.young or usual_age, graph.dated)
        experiment = Experiment.of(graph_for_kind(graph, kind), self.options.seed, self.device)
        torch.manual_seed(self.options.seed)
        trials = run_trials(experiment, training.untrained_model(experiment, kind, young))
        validation = Validation.of(experiment, trials.each)
        models = [training.tuned(experiment, trial, validation) for trial in trials.each]
        report = judge(experiment, trials, models, validation)
        random_state = torch.get_rng_state()
        return KindCandidate(experiment, trials, validation, models[0], report, random_state)


def _has_few_threats(metrics: Json) -> bool:
    tested: int = metrics["classes"]["threat"]["support"]
    return metrics["split"] == Fold.name and tested < tuning.LEAST_TO_HOLD
