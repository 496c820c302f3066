"""`train events`: a score and a type for each event."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from gnn.evaluation import holding
from gnn.evaluation.holding import NewLabels, Rival
from gnn.evaluation.reports import Curve, Report
from gnn.events import training
from gnn.events.evaluation import EventReport, judge
from gnn.events.experiment import Experiment
from gnn.events.labels import ripe_labels, with_presumed_benign
from gnn.events.model import EventModel
from gnn.events.network import ReplayedNetwork
from gnn.events.options import EventOptions
from gnn.events.predictions import EventScores
from gnn.events.preparation import prepared
from gnn.events.scoring import score_events
from gnn.events.thresholds import choose_blend, recalibrated
from gnn.graph import UNKNOWN, Graph
from gnn.learning.blend import Logits
from gnn.support.arrays import Array


@dataclass(frozen=True)
class EventCandidate:
    experiment: Experiment
    model: EventModel
    replayed: ReplayedNetwork
    curve: Curve
    test_scores: Array
    report: EventReport


@dataclass(frozen=True)
class EventTask:
    options: EventOptions
    device: torch.device
    model_type = EventModel

    def evaluate(self, graph: Graph) -> EventCandidate:
        experiment = Experiment.of(graph, self.options)
        context, trees = training.choose_context(experiment)
        experiment = experiment.in_context(context)
        validation, test = experiment.validation, experiment.test

        torch.manual_seed(self.options.seed)
        replayed = ReplayedNetwork.untrained(experiment, self.device)
        passes, shares = training.network_effort(experiment, context)
        curve = replayed.fit(experiment.training, passes, validation)
        on_validation = Logits(replayed.outputs(validation)[0], trees.logits(validation.x))
        typed = training.rows_for_types(experiment)
        model = EventModel(
            encoding=experiment.inputs.encoding,
            context=list(context),
            block_size=replayed.block_size,
            network=replayed.network,
            trees=trees,
            blend=choose_blend(on_validation, validation.truth, shares),
            types=training.fit_types(experiment, typed, np.union1d(experiment.split.train, typed)),
        )

        by_network, embedding = replayed.outputs(test)
        on_test = Logits(by_network, trees.logits(test.x))
        budget = self.options.budget
        report = judge(experiment, model, on_validation, on_test, embedding, curve, budget)
        test_scores = model.blend.probability(on_test)
        return EventCandidate(experiment, model, replayed, curve, test_scores, report)

    def refit(self, candidate: EventCandidate) -> EventModel:
        """Learn from every period. The network continues from its evaluated weights."""
        experiment, model, replayed = candidate.experiment, candidate.model, candidate.replayed
        labelled, known = experiment.labelled_rows, experiment.events.known
        rows = np.setdiff1d(experiment.refit_rows, experiment.calibration_rows)
        examples = experiment.examples.only(rows).weighted_as(experiment.types[labelled])
        if model.uses_network:
            replayed.fit(examples, candidate.curve.refit_checks)
        trees = training.fit_trees(experiment, model.context, examples, rounds=model.trees.rounds)

        unseen = experiment.examples.only(experiment.calibration_rows)
        by_network = replayed.outputs(unseen)[0] if model.uses_network else np.zeros(len(unseen.x))
        logits = Logits(by_network, trees.logits(unseen.x))
        before = candidate.test_scores[experiment.sample.test.searchsorted(unseen.rows)]
        return model.replace(
            trees=trees,
            blend=recalibrated(model.blend, before, logits, unseen.truth),
            types=training.fit_types(experiment, experiment.refit_rows, labelled),
            labelled_until=None if known is None else float(known[labelled[-1]]),
        )

    def score(self, model: EventModel, graph: Graph) -> EventScores:
        return score_events(model, graph, self.options.budget, self.device)

    def reason_to_hold(self, report: Report, rival: Rival[EventModel] | None) -> str | None:
        return holding.reason_to_hold(self, report, rival)

    def probabilities(self, model: EventModel, graph: Graph) -> Array:
        return self.score(model, graph).score

    def new_labels(self, model: EventModel, graph: Graph) -> NewLabels | None:
        """Return the labels of the events after the last that the model learned from."""
        graph = with_presumed_benign(prepared(graph))
        label, known = ripe_labels(graph), graph.events.known
        if model.labelled_until is None or label is None or known is None:
            return None
        is_labelled = label != UNKNOWN
        is_new = is_labelled & (known > model.labelled_until)
        blinded = replace(
            graph.with_events(label=np.where(is_new, UNKNOWN, label)),
            label_timing=graph.label_timing._replace(benign_after=None),
        )
        share = float(is_new.sum() / is_labelled.sum())
        return NewLabels(blinded, np.flatnonzero(is_new), label[is_new], share)
