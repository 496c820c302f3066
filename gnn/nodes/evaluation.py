"""Judging a model of entities on the test labels, beside its parts and the baselines."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gnn.evaluation import charts, metrics
from gnn.evaluation.acceptance import HeldOut, beats_chance
from gnn.evaluation.baselines import random_forest
from gnn.evaluation.intervals import Draws, Figures, Resamples, f1_by_type, share
from gnn.evaluation.leaks import giveaway_columns
from gnn.evaluation.reports import Charts, Report
from gnn.evaluation.splits import Split
from gnn.graph import THREAT, Categorical
from gnn.nodes import tuning
from gnn.nodes.experiment import Experiment
from gnn.nodes.labels import with_fewer_benign
from gnn.nodes.model import KindModel
from gnn.nodes.parts import DEEP, GRAPHSAGE
from gnn.nodes.training import Validation
from gnn.nodes.trials import Trial, Trials, mean_by_entity
from gnn.support.arrays import Array
from gnn.support.records import optional

_NETWORKS = (GRAPHSAGE, DEEP)
_TOPS = (10, 100, 1000)


class Scored(NamedTuple):
    """What one model says of some test entities."""

    rows: Array
    score: Array
    threshold: float


class ClassFigures(Figures):
    precision: float
    recall: float
    f1: float
    support: int


class Classification(Figures):
    auprc: float
    roc_auc: float
    false_alarm_rate: float
    classes: dict[str, ClassFigures]


class NodeFigures(Classification):
    calibration_error: float
    precision_at: dict[str, float]
    type_accuracy: float | None


class NodeReport(Report, NodeFigures):
    beats_chance: bool  # in the JSON too, as a model of very few labels is published either way
    kind: str | None
    split: str
    examples: dict[str, int]
    shares: dict[str, float]  # of the parts in the blend
    network_share: float
    pretrained: bool
    threshold: float
    labelled_share: float | None  # in positive-unlabelled learning
    cold_start: list[str]
    mean_score: float
    threat_share: float
    giveaways: list[str]
    parts: dict[str, Classification]
    baselines: dict[str, Classification]
    # Where each kind has a model, the first kind's report holds the rest.
    other_kinds: list[NodeReport] | None = optional()
    unscored_kinds: dict[str, str] | None = optional()


class TestSet:
    """The entities that any split tests on. One that several test on gets their mean score."""

    def __init__(self, experiment: Experiment) -> None:
        self.rows = np.unique(np.concatenate([split.test for split in experiment.splits]))
        self.truth = experiment.label[self.rows]
        self.weight = np.where(self.truth, 1, experiment.labels.negative_weight or 1)
        self.resamples = Resamples(self.truth, self.weight)

    def pooled(self, scored: Iterable[Scored]) -> tuple[Array, Array]:
        """Return each entity's score, and whether it raises an alarm."""
        rows, scores, thresholds = map(list, zip(*scored, strict=True))
        margins = [score - level for score, level in zip(scores, thresholds, strict=True)]
        return mean_by_entity(rows, scores), mean_by_entity(rows, margins) >= 0

    def classification(self, score: Array, is_alarm: Array) -> Classification:
        figures, classes = self.figures(score, is_alarm)
        return Classification.estimated(figures, classes=classes)

    def figures(
        self, score: Array, is_alarm: Array
    ) -> tuple[dict[str, Draws], dict[str, ClassFigures]]:
        confusion = self.resamples.confusion(self.truth, is_alarm.astype(int), 2)
        classes = {}
        for value, name in enumerate(("benign", "threat")):
            right, other = confusion[:, value, value], 1 - value
            of_class = {
                "precision": np.nan_to_num(share(right, confusion[:, other, value])),
                "recall": share(right, confusion[:, value, other]),
                "f1": f1_by_type(confusion)[:, value],
            }
            support = round(confusion[0, value].sum())
            classes[name] = ClassFigures.estimated(of_class, support=support)
        false_alarms = {"false_alarm_rate": share(confusion[:, 0, 1], confusion[:, 0, 0])}
        return self.resamples.ranking(score) | false_alarms, classes


def judge(
    experiment: Experiment, trials: Trials, models: list[KindModel], validation: Validation
) -> NodeReport:
    """`models` are those of the trials, tuned."""
    test, first, split = TestSet(experiment), models[0], experiment.splits[0]
    blend = validation.blend(first.parts)
    score, is_alarm = test.pooled(map(_scored, trials.each, models, strict=True))
    figures, classes = test.figures(score, is_alarm)
    more = {
        "calibration_error": test.resamples.calibration_error(blend.labelled_share * score),
        "type_accuracy": _type_accuracy(experiment, trials.each),
    }
    tops = {"precision_at": precision_at_top(test.truth, score)}
    whole = NodeFigures.estimated({**figures, **more, **tops}, classes=classes)
    baselines = _baselines(experiment, test)
    on_validation = HeldOut(validation.truth, blend.probability(validation.logits))
    columns = [feature.column for feature in first.encoding.features]
    curves = trials.each[0].curves
    return NodeReport(
        **dict(whole),
        headline="auprc",
        kind=first.kind,
        split=split.name,
        examples=split.sizes() | {"validation": len(validation.rows), "test": len(test.rows)},
        shares=blend.shares,
        network_share=sum(blend.shares.get(part, 0) for part in _NETWORKS),
        pretrained=trials.pretrained is not None,
        threshold=blend.threshold,
        labelled_share=blend.labelled_share if validation.unlabelled else None,
        cold_start=first.cold_start.groups,
        mean_score=np.average(score, weights=test.weight),
        threat_share=np.average(test.truth, weights=test.weight) / blend.labelled_share,
        giveaways=giveaway_columns(
            experiment.inputs.profile, columns, experiment.label, experiment.splits[: tuning.FOLDS]
        ),
        parts={
            part: test.classification(*test.pooled(_by_part(part, trials.each, models, validation)))
            for part in first.parts
        },
        baselines=baselines,
        winning_baselines=whole.beaten_by(baselines, "auprc"),
        curves={GRAPHSAGE: curves[0]} | ({DEEP: curves[-1]} if first.deep else {}),
        charts=_charts(experiment, first, test, score),
        beats_chance=beats_chance(
            HeldOut(test.truth, score), None if experiment.is_cross_validated else on_validation
        ),
    )


def precision_at_top(truth: Array, score: Array) -> dict[str, Draws]:
    ranked = truth[np.argsort(-score, kind="stable")]
    return {
        str(top): Resamples(ranked[:top]).mean(ranked[:top]) for top in _TOPS if top <= len(truth)
    }


def _scored(trial: Trial, model: KindModel) -> Scored:
    return Scored(trial.split.test, model.probability(trial.test), model.blend.threshold)


def _by_part(
    part: str, trials: list[Trial], models: list[KindModel], validation: Validation
) -> Iterable[Scored]:
    """Score with one part alone, calibrated anew."""
    for trial, model in zip(trials, models, strict=True):
        blend = validation.blend([part], without=trial.split.test)
        cold_start = model.cold_start.replace(groups=[])
        yield _scored(trial, model.replace(blend=blend, cold_start=cold_start))


def _charts(experiment: Experiment, model: KindModel, test: TestSet, score: Array) -> Charts:
    rows = experiment.splits[0].test
    drawn = rows[charts.rows_for_map(experiment.label[rows])]
    embedding = experiment.test_inputs.neighbourhoods.embeddings(model.networks[0], drawn)
    points = charts.embedding_map(embedding, experiment.label[drawn])
    return charts.curves(test.truth, score).replace(map=points)


def _type_accuracy(experiment: Experiment, trials: list[Trial]) -> Draws:
    entities, is_right = experiment.graph.entities, []
    for trial in trials[: tuning.FOLDS]:
        types, is_threat = trial.model.types, entities.label[trial.split.test] == THREAT
        if types.trees is not None and entities.label_name is not None:
            predicted = Categorical(types.codes(trial.test.table[is_threat]), types.vocabulary)
            is_right += list(
                predicted.text() == entities.label_name[trial.split.test[is_threat]].text()
            )
    return Resamples(np.array(is_right)).mean(np.array(is_right))


def _baselines(experiment: Experiment, test: TestSet) -> dict[str, Classification]:
    """Each baseline's threshold is the best on validation, which in a fold flatters it a little."""
    label, splits = experiment.label, experiment.splits[: tuning.FOLDS]
    inputs, test_inputs = experiment.inputs, experiment.test_inputs

    def by_forest(split: Split) -> tuple[Array, Array]:
        rows = split.train
        if experiment.is_cross_validated:  # on as many benign examples as the model has
            rows = with_fewer_benign(rows, label, experiment.seed)
        forest = random_forest(*experiment.profiles(rows), experiment.seed)
        on_validation = forest.predict_proba(inputs.profile[split.validation])[:, 1]
        if experiment.is_cross_validated:
            return on_validation, on_validation
        return on_validation, forest.predict_proba(test_inputs.profile[split.test])[:, 1]

    def by_degree(split: Split) -> tuple[Array, Array]:
        return inputs.graph.degree[split.validation], test_inputs.graph.degree[split.test]

    judged, truth = {}, label[np.concatenate([split.validation for split in splits])]
    for name, scorer in {"random forest": by_forest, "degree alone": by_degree}.items():
        on_validation, on_test = zip(*map(scorer, splits), strict=True)
        level = metrics.best_threshold(truth, np.concatenate(on_validation))
        scored = (Scored(s.test, score, level) for s, score in zip(splits, on_test, strict=True))
        judged[name] = test.classification(*test.pooled(scored))
    return judged
