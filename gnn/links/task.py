"""`train links`: the links, and the attacks, of the next period."""

from dataclasses import dataclass

import numpy as np
import torch

from gnn.evaluation.holding import Rival
from gnn.evaluation.reports import Report
from gnn.graph import Graph
from gnn.links import training, tuning
from gnn.links.attacks import LabelledAttacks
from gnn.links.evaluation import BackTestFigures, LinkReport, calibrate_and_judge
from gnn.links.model import LinkModel
from gnn.links.options import LinkOptions
from gnn.links.periods import Role
from gnn.links.predictions import Links
from gnn.links.ranking import RankingExamples, fit_ranking
from gnn.links.risk import RiskCandidate, of_labelled_history
from gnn.links.scoring import forecast_links
from gnn.links.timeline import Timeline
from gnn.support.wording import duration


@dataclass(frozen=True)
class LinkCandidate:
    model: LinkModel
    refit_examples: list[RankingExamples]
    risk: RiskCandidate | None
    report: LinkReport


@dataclass(frozen=True)
class LinkTask:
    options: LinkOptions
    device: torch.device
    model_type = LinkModel

    def evaluate(self, graph: Graph) -> LinkCandidate:
        timeline, seed = Timeline.of(graph, self.options), self.options.seed
        torch.manual_seed(seed)
        random = np.random.default_rng(seed)
        attacks = LabelledAttacks.of(timeline.graph, timeline.events)
        examples, with_newcomers, observed = training.collect(timeline, attacks, random)
        network, curves, next_event = training.fit_network(
            timeline, RankingExamples.joined(examples[Role.TRAIN], self.device), random
        )
        for_refit = training.refit_examples(examples)
        del examples
        calibration, figures = calibrate_and_judge(network, timeline, with_newcomers, random)
        observed = observed and of_labelled_history(observed, timeline, attacks, random)
        risk = RiskCandidate.evaluate(observed, seed) if observed else None

        horizon = timeline.horizon
        report = LinkReport(
            **dict(figures),
            headline="recallAt10",
            winning_baselines=figures.beaten_by(figures.baselines, "recallAt10"),
            curves=curves,
            split="time" if timeline.spans else "random",
            with_newcomers=with_newcomers,
            horizon=None if horizon is None else duration(horizon, graph.dated),
            next_event=next_event,
            risk=risk.figures if risk else None,
            winning_risk_baselines=risk.winning_baselines if risk else None,
            risk_has_undated_labels=attacks.has_undated_entities if risk else None,
        )
        model = LinkModel(
            encoding=timeline.encoding, network=network, calibration=calibration, horizon=horizon
        )
        return LinkCandidate(model, for_refit, risk, report)

    def refit(self, candidate: LinkCandidate) -> LinkModel:
        """Continue on the later periods, which are the most like the future."""
        examples = RankingExamples.joined(candidate.refit_examples, self.device)
        fit_ranking(candidate.model.network, examples, tuning.REFIT_SCHEDULE)
        return candidate.model.replace(
            risk=candidate.risk and candidate.risk.refit(self.options.seed)
        )

    def score(self, model: LinkModel, graph: Graph) -> Links:
        return forecast_links(model, graph, self.options, self.device)

    def reason_to_hold(self, report: Report, rival: Rival[LinkModel] | None) -> str | None:
        """Hold only a forecast at chance, and only for one that is not.

        Where every source soon meets everyone, no forecast can beat chance.
        """
        assert isinstance(report, LinkReport)
        if rival is None or report.is_above_chance():
            return None
        if not BackTestFigures.model_validate(rival.metrics).is_above_chance():
            return None
        return (
            f"It is no better than chance: its recall@10 is {report.recall_at_10:.3f}, and "
            f"a random choice would have {report.chance:.3f}."
        )
