"""From the trials to one kind's model: choosing its blend, and then learning from every label."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gnn.evaluation.splits import RandomSplit, checksums
from gnn.graph import BENIGN, UNKNOWN
from gnn.learning.calibration import Unlabelled
from gnn.learning.trees import Examples
from gnn.nodes import tuning
from gnn.nodes.blend import Blend
from gnn.nodes.cold_start import ColdStart
from gnn.nodes.coverage import Coverage
from gnn.nodes.experiment import Experiment
from gnn.nodes.fitting import MemberFitter
from gnn.nodes.hidden_threats import find_suspects, labelled_share
from gnn.nodes.inputs import Featuriser
from gnn.nodes.model import KindModel
from gnn.nodes.network import deep
from gnn.nodes.parts import DEEP, PartLogits
from gnn.nodes.queue import ELIGIBLE
from gnn.nodes.receivers import Receivers
from gnn.nodes.trials import Trial, Trials, fit_types, validation_logits
from gnn.support.arrays import Array, thinned

_TYPICAL_ROWS = 5_000


@dataclass(frozen=True)
class Validation:
    """What each part said of labelled entities that it had not learned from."""

    rows: Array
    truth: Array
    logits: PartLogits
    unlabelled: Unlabelled | None  # in positive-unlabelled learning

    @staticmethod
    def of(experiment: Experiment, trials: list[Trial]) -> Validation:
        rows = np.unique(np.concatenate([trial.split.validation for trial in trials]))
        truth, logits = experiment.label[rows], validation_logits(trials)
        if (weight := experiment.labels.negative_weight) is None:
            return Validation(rows, truth, logits, None)
        if experiment.suspects:
            share = experiment.suspects.labelled_share
        else:
            share = labelled_share(Blend.usual(logits).mixed(logits), truth == 1, weight)
        return Validation(rows, truth, logits, Unlabelled(weight, share))

    def blend(self, parts: Collection[str], without: Array | None = None) -> Blend:
        """Choose a blend of these parts, blind to the rows that it will be tested on."""
        is_kept = ~np.isin(self.rows, [] if without is None else without)
        logits = {part: self.logits[part][is_kept] for part in parts}
        return Blend.choose(logits, self.truth[is_kept], self.unlabelled)


def untrained_model(experiment: Experiment, kind: str | None, young: float) -> KindModel:
    return KindModel(
        kind=kind,
        encoding=experiment.inputs.encoding,
        centralities=list(experiment.inputs.graph.entities.centralities),
        sees_labels=experiment.sees_labels,
        members=[],
        blend=Blend(shares={}),
        cold_start=ColdStart(young=young),
    )


def tuned(experiment: Experiment, trial: Trial, validation: Validation) -> KindModel:
    """Give a trial's model its blend, and the models for entities that the blend judges badly."""
    model, split = trial.model, trial.split
    model = model.replace(blend=validation.blend(model.parts, without=split.test))
    if experiment.is_cross_validated:
        return model.replace(receivers=_fit_receivers(experiment, validation, split.train))
    assert model.members[0].regression is not None
    cold_start = model.cold_start.chosen(
        model.members[0].regression,
        Examples(experiment.inputs.normalised[split.validation], validation.truth),
        model.cold_start.candidate_groups(
            model.partners(trial.validation.table), trial.validation.age
        ),
        model.blend.labelled_share * model.blend.probability(validation.logits),
        validation.unlabelled,
    )
    receivers = _fit_receivers(experiment, validation, split.train, split.validation)
    return model.replace(cold_start=cold_start, receivers=receivers)


def refit(
    experiment: Experiment, trials: Trials, evaluated: KindModel, validation: Validation
) -> KindModel:
    """Learn from every label. `evaluated` is the first trial's model, once it is `tuned`."""
    label, entities, first = experiment.label, experiment.graph.entities, trials.each[0]
    known = rows = np.flatnonzero(label != UNKNOWN)
    # Pseudo-negatives are a fair sample already.
    coverage = None if validation.unlabelled else _fit_coverage(experiment, first, evaluated)
    model = evaluated.replace(blend=validation.blend(evaluated.parts), coverage=coverage)
    if experiment.is_cross_validated:
        model = model.replace(receivers=_fit_receivers(experiment, validation, known))

    featuriser = experiment.for_refit()
    if experiment.suspects and (unlabelled := validation.unlabelled):
        suspects = find_suspects(featuriser, label, known, unlabelled.weight, experiment.seed)
        rows = np.setdiff1d(known, suspects.rows)
    is_isolated = model.members[0].isolated_trees is not None
    bagged = tuning.FEW_LABEL_BAGGED_TREES if experiment.has_few_labels else tuning.BAGGED_TREES
    fitter = MemberFitter(experiment, featuriser, is_isolated, model.blend.parts, bagged)
    members = [
        fitter.briefly(examples, trials.pretrained)[0]
        if experiment.has_few_labels
        else fitter.again(examples, model.members[index], first.curves[index])
        for index, examples in enumerate(experiment.by_member(rows))
    ]
    if network := model.deep if DEEP in model.blend.parts else None:
        deep.refit(network, featuriser.inputs.neighbourhoods, experiment.labels.visible)
    calibration = model.blend.calibration.for_refit(label[first.split.train], label[known])
    return model.replace(
        members=members,
        deep=network,
        blend=model.blend.replace(calibration=calibration),
        types=fit_types(experiment, featuriser, known),
        typical=_median_row(featuriser, np.flatnonzero(label == BENIGN)),
        labelled=checksums(entities.keys[entities.label != UNKNOWN]),
    )


def _fit_receivers(
    experiment: Experiment, validation: Validation, rows: Array, held_out: Array | None = None
) -> Receivers | None:
    if held_out is None:  # a fold's held-out rows are its test
        inner = RandomSplit.of(rows, experiment.label, experiment.seed, shares=(0.75, 1))
        rows, held_out = inner.train, inner.validation
    return Receivers.fit(
        [feature.name for feature in experiment.inputs.encoding.features],
        experiment.profiles(rows),
        experiment.profiles(held_out),
        validation.unlabelled,
        experiment.seed,
    )


def _fit_coverage(experiment: Experiment, trial: Trial, model: KindModel) -> Coverage | None:
    """Learn whom the labels cover, if the model would flag a suspiciously large share."""
    split = trial.split
    undecided = np.flatnonzero(experiment.graph.entities.is_scored & (experiment.label == UNKNOWN))
    if len(undecided) < len(split.train):
        return None
    featuriser = experiment.for_training(split)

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
