"""Fitting the trees and the types of events."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gnn.evaluation import metrics
from gnn.evaluation.splits import RandomSplit
from gnn.events import tuning
from gnn.events.experiment import EventExamples, Experiment
from gnn.events.types import EventTypes, FamiliarRegion
from gnn.graph import THREAT
from gnn.learning.blend import NETWORK_SHARES, simplest_good
from gnn.learning.threat_types import ThreatTypes
from gnn.learning.trees import Examples, Trees
from gnn.support.arrays import Array


def choose_context(experiment: Experiment) -> tuple[Sequence[str], Trees]:
    """Return the first context whose trees validate about as well as any, with those trees."""
    candidates = []
    errors: list[Array] = []
    for context in experiment.inputs.encoding.contexts:
        if errors and errors[0].sum() <= 1:
            break  # nothing can do enough better
        if not len(places := experiment.inputs.places_of(context)):
            continue
        x, truth = validation = Examples(
            experiment.validation.x[:, places], experiment.validation.truth
        )
        trees = fit_trees(experiment, context, experiment.training.with_columns(places), validation)
        logits = trees.logits(x)
        is_alarm = logits >= metrics.best_threshold(truth, logits, macro=True)
        candidates.append((context, trees))
        errors.append(np.abs(is_alarm - truth))
    return candidates[simplest_good(errors)]


def network_effort(experiment: Experiment, context: Sequence[str]) -> tuple[int, Sequence[float]]:
    """Return the network's passes at most, and the shares of the blend that it may get."""
    if tuning.HISTORY not in context:
        return tuning.PASSES, NETWORK_SHARES
    affordable = tuning.EVENTS_BESIDE_HISTORY // int(experiment.split.train[-1] + 1)
    return min(max(affordable, 1), tuning.PASSES), tuning.SHARES_BESIDE_HISTORY


def fit_trees(
    experiment: Experiment,
    context: Sequence[str],
    examples: EventExamples,
    validation: Examples | None = None,
    rounds: int = tuning.TREES.rounds,
) -> Trees:
    boosting = replace(tuning.TREES, rounds=rounds)
    if tuning.HISTORY in context:
        size = len(experiment.sample.train) / tuning.MOST_PER_TYPE
        slowing = float(np.clip(size, tuning.SLOWEST_TREES, 1))
        boosting = replace(boosting, learning_rate=slowing * boosting.learning_rate)
    seed = experiment.seed
    return Trees.fit(
        examples.x, examples.truth, seed, boosting, validation=validation, weight=examples.weight
    )


def fit_types(experiment: Experiment, rows: Array, population: Array) -> EventTypes:
    """Learn the types of the threats among `rows`, which were drawn from those in `population`."""
    examples, seed = experiment.examples, experiment.seed
    threats = examples.only(np.intersect1d(rows, examples.rows[examples.truth == THREAT]))
    columns = experiment.inputs.encoding.standardised(threats.x)
    return EventTypes(
        known=ThreatTypes.fit(threats.x, threats.types, seed, experiment.types[population]),
        familiar=FamiliarRegion.fit(columns, threats.types, seed),
    )


def rows_for_types(experiment: Experiment) -> Array:
    """Types need no validation, so a random split gives them all that is not tested."""
    if isinstance(experiment.sample, RandomSplit):
        return np.setdiff1d(experiment.examples.rows, experiment.sample.test)
    return experiment.sample.train
