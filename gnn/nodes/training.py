"""Fitting the parts of one kind's model: to the training labels, and later to all."""

from dataclasses import replace
from functools import partial

import numpy as np

from gnn.evaluation.reports import Curve
from gnn.evaluation.splits import checksums
from gnn.graph import BENIGN, THREAT, UNKNOWN
from gnn.layers.sage import GraphSAGE
from gnn.learning.blend import Blend, Logits
from gnn.learning.threat_types import ThreatTypes
from gnn.learning.trees import Boosting, Examples, Trees
from gnn.nodes import tuning
from gnn.nodes.cold_start import ColdStart
from gnn.nodes.coverage import Coverage
from gnn.nodes.experiment import Experiment
from gnn.nodes.hidden_threats import find_suspects
from gnn.nodes.inputs import Featuriser
from gnn.nodes.model import KindModel, Member
from gnn.nodes.network import fitting
from gnn.nodes.network.fitting import LabelledRows
from gnn.nodes.queue import ELIGIBLE
from gnn.nodes.receivers import Receivers
from gnn.support.arrays import Array, thinned

_TYPICAL_ROWS = 5_000


def fit_members(experiment: Experiment) -> tuple[list[Member], list[Curve]]:
    """Fit the networks and the trees, each until validation stops improving."""
    featuriser, split = experiment.training, experiment.split
    neighbourhoods = featuriser.inputs.neighbourhoods
    validation, members, curves = experiment.labelled(split.validation), [], []
    for examples in experiment.by_member(np.setdiff1d(split.train, experiment.suspects)):
        network = neighbourhoods.new_network()
        curves.append(fitting.fit(network, neighbourhoods, examples, validation))
        held_out = Examples(featuriser.table(validation.rows), validation.truth)
        members.append(
            _with_trees(network, experiment, featuriser, examples, tuning.TREES, held_out)
        )
    return members, curves


def tune(
    experiment: Experiment, members: list[Member], kind: str | None, young: float
) -> tuple[KindModel, Logits]:
    """Choose the blend, and the models for entities that it judges badly.

    Returns the members' logits on the validation part too.
    """
    inputs, split, unlabelled = experiment.training.inputs, experiment.split, experiment.unlabelled
    model = KindModel(
        kind=kind,
        encoding=inputs.encoding,
        centralities=list(inputs.graph.entities.centralities),
        sees_labels=experiment.sees_labels,
        members=members,
        blend=Blend(network_share=0.5),
        cold_start=ColdStart(young=young),
    )
    features = experiment.training.features(model.networks, split.validation)
    logits = model.logits(features)
    blend = Blend.choose(logits, experiment.label[split.validation], unlabelled)
    cold_start = model.cold_start.fitted(
        Examples(inputs.normalised[split.train], experiment.label[split.train]),
        Examples(inputs.normalised[split.validation], experiment.label[split.validation]),
        model.cold_start.candidate_groups(model.partners(features.table), features.age),
        blend.labelled_share * blend.probability(logits),
        unlabelled,
    )
    receivers = Receivers.fit(
        [feature.name for feature in inputs.encoding.features],
        experiment.profiles(split.train),
        experiment.profiles(split.validation),
        unlabelled,
        experiment.seed,
    )
    model = model.replace(blend=blend, cold_start=cold_start, receivers=receivers)
    if unlabelled is None:  # pseudo-negatives are a fair sample already
        model = model.replace(coverage=_fit_coverage(experiment, model))
    return model, logits


def refit(experiment: Experiment, model: KindModel, curves: list[Curve]) -> KindModel:
    """Learn from every label. The networks continue from their evaluated weights."""
    featuriser, label, entities = (
        experiment.for_refit(),
        experiment.label,
        experiment.graph.entities,
    )
    known = rows = np.flatnonzero(label != UNKNOWN)
    if unlabelled := experiment.unlabelled:
        suspects = find_suspects(featuriser, label, known, unlabelled.weight, experiment.seed)
        rows = np.setdiff1d(known, suspects.rows)
    members, neighbourhoods = [], featuriser.inputs.neighbourhoods
    for member, curve, examples in zip(
        model.members, curves, experiment.by_member(rows), strict=True
    ):
        fitting.fit(member.network, neighbourhoods, examples, checks=curve.refit_checks)
        boosting = replace(tuning.TREES, rounds=member.trees.rounds)
        members.append(_with_trees(member.network, experiment, featuriser, examples, boosting))
    calibration = model.blend.calibration.for_refit(label[experiment.split.train], label[known])
    return model.replace(
        members=members,
        blend=model.blend.replace(calibration=calibration),
        types=fit_types(experiment, featuriser, known),
        typical=_median_row(featuriser, np.flatnonzero(label == BENIGN)),
        labelled=checksums(entities.keys[entities.label != UNKNOWN]),
    )


def fit_types(experiment: Experiment, featuriser: Featuriser, rows: Array) -> ThreatTypes:
    """Learn to name the types of the threats among these rows, if they have several."""
    entities = experiment.graph.entities
    names, threats = entities.label_name, rows[entities.label[rows] == THREAT]
    if names is None or not np.ptp(names.codes[threats]):
        return ThreatTypes()
    types = names[threats]
    return ThreatTypes.fit(featuriser.table(threats), types, experiment.seed, population=types)


def _with_trees(
    network: GraphSAGE,
    experiment: Experiment,
    featuriser: Featuriser,
    examples: LabelledRows,
    boosting: Boosting,
    validation: Examples | None = None,
) -> Member:
    """Grow the trees that go with a network."""
    # A very large class is sampled, and its examples weigh that much more.
    thinning = (np.bincount(examples.truth) / tuning.MOST_PER_CLASS).clip(min=1)[examples.truth]
    is_kept = np.random.default_rng([experiment.seed, 1]).random(len(thinning)) * thinning < 1
    x = featuriser.table(examples.rows[is_kept])
    grow = partial(
        Trees.fit, y=examples.truth[is_kept], seed=experiment.seed, weight=thinning[is_kept]
    )
    if not experiment.has_isolated_validation():
        return Member(network=network, trees=grow(x, boosting=boosting, validation=validation))
    # Validation cannot say when the trees that read labels should stop, so the others decide.
    columns = slice(featuriser.inputs.encoding.layout.first_label)
    validation = validation and Examples(validation.x[:, columns], validation.truth)
    isolated = grow(x[:, columns], boosting=boosting, validation=validation)
    trees = grow(x, boosting=replace(boosting, rounds=isolated.rounds))
    return Member(network=network, trees=trees, isolated_trees=isolated)


def _fit_coverage(experiment: Experiment, model: KindModel) -> Coverage | None:
    """Learn whom the labels cover, if the model would flag a suspiciously large share."""
    featuriser, split = experiment.training, experiment.split
    undecided = np.flatnonzero(experiment.graph.entities.is_scored & (experiment.label == UNKNOWN))
    if len(undecided) < len(split.train):
        return None

    def sample(rows: Array) -> Array:
        return np.random.default_rng(experiment.seed).permutation(rows)[: tuning.COVERAGE_SAMPLE]

    others = featuriser.features(model.networks, sample(undecided))
    is_high = model.probability(others) >= model.blend.threshold
    if np.mean(is_high & (model.exclusions(others.table) == ELIGIBLE)) < tuning.SUSPECT_QUEUE_SHARE:
        return None
    tables = featuriser.table(sample(split.train)), featuriser.table(sample(split.validation))
    # Without the known threats nearby, which change with the refit.
    training, validation, rest = (
        table[:, : model.encoding.layout.first_label] for table in (*tables, others.table)
    )
    return Coverage.fit(training, validation, rest, experiment.seed)


def _median_row(featuriser: Featuriser, rows: Array) -> Array:
    """Return each column's median, or NaN where most of its values are missing."""
    table = featuriser.table(thinned(rows, _TYPICAL_ROWS))
    table.sort(axis=0)  # missing values last
    present = (~np.isnan(table)).sum(0)
    middle = np.where(2 * present > len(table), present // 2, -1)
    return np.asarray(table[middle, np.arange(table.shape[1])])
