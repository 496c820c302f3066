"""Collecting the examples of every period, and fitting the link network to them."""

from typing import NamedTuple

import numpy as np

from cypher.errors import UnsupportedTaskError
from gnn.evaluation.reports import Curve
from gnn.layers.link_ranker import LinkRanker
from gnn.links import tuning
from gnn.links.attacks import LabelledAttacks
from gnn.links.inputs import PAIR_FEATURES, RUNNING_FEATURES
from gnn.links.next_event import pretrain
from gnn.links.next_event_evaluation import NextEventFigures, judge_next_events
from gnn.links.periods import Role
from gnn.links.ranking import RankingExamples, fit_ranking
from gnn.links.risk import RiskObserver
from gnn.links.timeline import Timeline


class Collected(NamedTuple):
    """What one pass through the history gave."""

    examples: dict[Role, list[RankingExamples]]
    with_newcomers: bool
    risk: RiskObserver | None


def collect(timeline: Timeline, attacks: LabelledAttacks, random: np.random.Generator) -> Collected:
    """Collect examples of known sources or, if they give too few, of first-time sources too.

    Around one server, nearly every new link starts at an entity never seen before. Those links
    still show who gets chosen.
    """
    most_sources = tuning.SOURCES_PER_PERIOD
    if timeline.spans:
        most_sources = max(most_sources, tuning.SOURCES_IN_ALL // len(timeline.spans))
    for with_newcomers in (False, True):
        examples: dict[Role, list[RankingExamples]] = {role: [] for role in Role}
        most_links = dict.fromkeys(Role, 0)
        risk = RiskObserver(timeline, attacks) if timeline.spans and attacks.exist else None
        for period in timeline.periods():
            new = period.new_links(with_newcomers)
            examples[period.role].append(RankingExamples.of(period, new, most_sources, random))
            most_links[period.role] = max(most_links[period.role], new.nnz)
            if risk:
                risk.observe(period, random)
            del period  # before the next snapshot is made
        train, validation, test = (most_links[r] for r in (Role.TRAIN, Role.VALIDATION, Role.TEST))
        if min(train, validation, test) >= tuning.LEAST_NEW_LINKS:
            return Collected(examples, with_newcomers, risk and risk.finished())
    raise UnsupportedTaskError(
        f"Too few new links: this needs {tuning.LEAST_NEW_LINKS} that end at a known entity in "
        f"each of a training, the validation and the test period, and they hold {train:,}, "
        f"{validation:,} and {test:,}. Load more events, or lengthen --horizon."
    )


class Fitted(NamedTuple):
    network: LinkRanker
    curves: dict[str, Curve]
    next_event: dict[str, NextEventFigures] | None  # of the pre-trained network


def fit_network(
    timeline: Timeline, examples: RankingExamples, random: np.random.Generator
) -> Fitted:
    """Pre-train on single events where they have times, and then train on the periods."""
    snapshot_features = examples.x.shape[1] - RUNNING_FEATURES
    network = LinkRanker(RUNNING_FEATURES, snapshot_features, PAIR_FEATURES).to(examples.x.device)
    network.standardise_by(examples.x[examples.targets[::10].clamp(min=0).ravel()])
    curves, figures = {}, None
    if timeline.spans:
        history = timeline.history()  # which goes on from training into the test
        curves["next event"] = pretrain(network, history, timeline.start(Role.VALIDATION), random)
        figures = judge_next_events(network, history, timeline.start(Role.TEST), random)
    else:
        network.pair_scale.fit(examples.pair_x[::10].flatten(0, 1).float())
    curves["new links"] = fit_ranking(network, examples, tuning.RANKING_SCHEDULE)
    return Fitted(network, curves, figures)


def refit_examples(examples: dict[Role, list[RankingExamples]]) -> list[RankingExamples]:
    """Return those of the last training periods, and of all later ones."""
    later = (part for role in Role if role != Role.TRAIN for part in examples[role])
    return [*examples[Role.TRAIN][-tuning.REFIT_TRAINING_PERIODS :], *later]
