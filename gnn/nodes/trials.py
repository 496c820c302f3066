"""Fitting a model to the training part of each split, and noting what it says of the rest."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cypher.progress import tracked
from gnn.evaluation import metrics
from gnn.evaluation.reports import Curve
from gnn.evaluation.splits import Fold, Split, TimeSplit
from gnn.graph import THREAT, UNKNOWN
from gnn.layers.sage import GraphSAGE
from gnn.learning.threat_types import ThreatTypes
from gnn.nodes import tuning
from gnn.nodes.blend import Blend
from gnn.nodes.experiment import Experiment
from gnn.nodes.fitting import MemberFitter
from gnn.nodes.inputs import EntityFeatures, EntityInputs, Featuriser
from gnn.nodes.model import KindModel
from gnn.nodes.network import deep, pretraining
from gnn.nodes.parts import GRAPHSAGE, LINEAR, PartLogits
from gnn.support.arrays import Array

log = logging.getLogger("graphwarden")


@dataclass(frozen=True)
class Trial:
    """A model of one split's training labels, whose blend is yet to be chosen."""

    split: Split
    model: KindModel
    curves: list[Curve]  # of each member's network, and then of the deep one
    validation: EntityFeatures
    test: EntityFeatures


class Trials(NamedTuple):
    each: list[Trial]
    pretrained: GraphSAGE | None  # where it validated as the networks' start


def run_trials(experiment: Experiment, untrained: KindModel) -> Trials:
    """Run a trial for each split. `untrained` has all of a model that does not rest on labels."""
    splits, pretrained = experiment.splits, None
    if len(splits) > tuning.FOLDS and len(experiment.label) >= tuning.LEAST_TO_PRETRAIN:
        pretrained = pretraining.pretrained(experiment.inputs.neighbourhoods)
    # The first round of folds starts its networks at random, and the second from the pretrained.
    trials = [
        _trial(experiment, untrained, split, None if turn < tuning.FOLDS else pretrained)
        for turn, split in enumerate(tracked(splits, "Validating", len(splits), logged=False))
    ]
    if pretrained is None:
        return Trials(trials, None)
    truth = experiment.label[experiment.label != UNKNOWN]
    from_random, from_pretrained = (
        metrics.roc_auc(truth, validation_logits(one_round, [GRAPHSAGE])[GRAPHSAGE])
        for one_round in (trials[: tuning.FOLDS], trials[tuning.FOLDS :])
    )
    return Trials(trials, pretrained if from_pretrained > from_random else None)


def mean_by_entity(rows: list[Array], values: list[Array]) -> Array:
    """Average what the trials say of the rows that each held out, in the order of the rows."""
    _, place = np.unique(np.concatenate(rows), return_inverse=True)
    return np.asarray(np.bincount(place, np.concatenate(values)) / np.bincount(place))


def validation_logits(trials: list[Trial], parts: list[str] | None = None) -> PartLogits:
    rows = [trial.split.validation for trial in trials]
    logits = [trial.model.logits(trial.validation, parts or trial.model.parts) for trial in trials]
    return {part: mean_by_entity(rows, [own[part] for own in logits]) for part in logits[0]}


def fit_types(experiment: Experiment, featuriser: Featuriser, rows: Array) -> ThreatTypes:
    """Learn to name the types of the threats among these rows, if they have several."""
    entities = experiment.graph.entities
    names, threats = entities.label_name, rows[entities.label[rows] == THREAT]
    if names is None or not np.ptp(names.codes[threats]):
        return ThreatTypes()
    types = names[threats]
    return ThreatTypes.fit(featuriser.table(threats), types, experiment.seed, population=types)


def _trial(
    experiment: Experiment, untrained: KindModel, split: Split, start: GraphSAGE | None
) -> Trial:
    training = test = experiment.for_training(split)
    if experiment.test_inputs is not experiment.inputs:
        test = experiment.test_inputs.with_labels(experiment.visible(split))
    fitter = MemberFitter(experiment, training, _has_isolated_validation(training, split))
    rows = np.setdiff1d(split.train, experiment.suspects.rows if experiment.suspects else [])
    by_member = experiment.by_member(rows)
    if experiment.is_cross_validated:  # a fold's one member has seen none of its held-out rows
        by_member = by_member[:1]
    fits = [
        fitter.briefly(examples, start)
        if experiment.has_few_labels
        else fitter.until_best(examples, experiment.labelled(split.validation))
        for examples in by_member
    ]
    model = untrained.replace(
        members=[member for member, _ in fits], types=fit_types(experiment, training, split.train)
    )
    on_validation = on_test = training.features(model.networks, split.validation)
    if not experiment.is_cross_validated:
        on_test = test.features(model.networks, split.test)
    trial = Trial(split, model, [curve for _, curve in fits], on_validation, on_test)
    if experiment.has_few_labels or experiment.labels.negative_weight:
        return trial
    return _with_deep_network(experiment, trial)


def _has_isolated_validation(featuriser: Featuriser, split: Split) -> bool:
    """Whether validation has no label in reach more often than training, as in a new period."""
    is_isolated = np.isnan(featuriser.threats_nearby[:, :, 1]).all(1)
    excess = is_isolated[split.validation].mean() - is_isolated[split.train].mean()
    return not isinstance(split, Fold) and bool(excess > tuning.MORE_ISOLATED)


def _depth_may_pay(
    experiment: Experiment, trial: Trial, logits: PartLogits, blended: Array
) -> bool:
    """Whether an entity's own profile leaves much unsaid, in a graph with long paths."""
    if trial.model.members[0].isolated_trees:  # the entities to come have no labels in reach
        return False
    partners, label = experiment.inputs.graph.partners, experiment.label
    of_labelled = partners[trial.split.train]
    if not 0 < of_labelled.nnz <= tuning.MOST_PARTNERS_FOR_DEPTH * of_labelled.shape[0]:
        return False
    if np.mean(label[of_labelled.indices] != UNKNOWN) < tuning.LEAST_LABELLED_PARTNERS:
        return False
    truth = label[trial.split.validation]
    by_profile, by_all = (metrics.roc_auc(truth, own) for own in (logits[LINEAR], blended))
    return by_profile + tuning.DEEP_PROMISE <= by_all < tuning.DEEP_NEEDLESS


def _with_deep_network(experiment: Experiment, trial: Trial) -> Trial:
    """Add the deep network, if it may pay and soon does better than all the other parts."""
    split, validation = trial.split, experiment.labelled(trial.split.validation)
    logits = validation_logits([trial])
    blended = Blend.choose(logits, validation.truth, None).probability(logits)
    if not _depth_may_pay(experiment, trial, logits, blended):
        return trial
    log.info("Neighbours say much here, so a deep network is tried too ...")
    visible, to_beat = experiment.visible(split), metrics.auprc(validation.truth, blended)
    assert visible is not None
    if not (fitted := deep.fit(experiment.inputs.neighbourhoods, visible, validation, to_beat)):
        return trial
    network, curve = fitted
    model, keys = trial.model.replace(deep=network), experiment.graph.entities.keys

    def with_gain(
        features: EntityFeatures, inputs: EntityInputs, rows: Array, unseen: Array
    ) -> EntityFeatures:
        label = experiment.label.copy()
        label[unseen] = UNKNOWN
        logits = deep.out_of_fold_logits(network, inputs.neighbourhoods, label, keys)
        return model.with_deep_gain(features, logits[rows])

    # It gains from every label that it sees, so it sees those that the published model would have.
    later = split.test if isinstance(split, TimeSplit) else split.test[:0]
    return Trial(
        split,
        model,
        [*trial.curves, curve],
        with_gain(trial.validation, experiment.inputs, split.validation, unseen=split.test),
        with_gain(trial.test, experiment.test_inputs, split.test, unseen=later),
    )
