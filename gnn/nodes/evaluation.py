"""Judging a model of entities on the test labels, beside its parts and the baselines."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from gnn.evaluation import charts, metrics
from gnn.evaluation.acceptance import HeldOut, beats_chance
from gnn.evaluation.baselines import random_forest
from gnn.evaluation.leaks import giveaway_columns
from gnn.evaluation.reports import Charts, Curve, Report
from gnn.graph import THREAT, Categorical
from gnn.learning.blend import Blend, Logits
from gnn.nodes.experiment import Experiment
from gnn.nodes.inputs import EntityInputs
from gnn.nodes.model import KindModel
from gnn.nodes.training import fit_types
from gnn.support.arrays import Array
from gnn.support.records import Record, optional

_PARTS = {"GraphSAGE": 1.0, "boosted trees": 0.0}  # and the network's share in each


class ClassFigures(Record):
    precision: float
    recall: float
    f1: float
    support: int


class Classification(Record):
    auprc: float
    roc_auc: float
    false_alarm_rate: float
    classes: dict[str, ClassFigures]

    @staticmethod
    def of(truth: Array, score: Array, threshold: float, weight: Array) -> Classification:
        """`weight` says how many entities each example was drawn from."""
        is_alarm = score >= threshold
        by_class = precision_recall_fscore_support(
            truth, is_alarm, labels=[0, 1], average=None, zero_division=0, sample_weight=weight
        )
        benign, threat = (
            ClassFigures(precision=precision, recall=recall, f1=f1, support=round(support))
            for precision, recall, f1, support in np.transpose(by_class).tolist()
        )
        return Classification(
            auprc=metrics.auprc(truth, score, weight),
            roc_auc=metrics.roc_auc(truth, score),
            false_alarm_rate=is_alarm[truth == 0].mean(),
            classes={"benign": benign, "threat": threat},
        )


class NodeReport(Report, Classification):
    kind: str | None
    split: str
    examples: dict[str, int]
    network_share: float
    threshold: float
    labelled_share: float | None  # in positive-unlabelled learning
    cold_start: list[str]
    mean_score: float
    threat_share: float
    calibration_error: float
    precision_at: dict[str, float]
    type_accuracy: float | None
    giveaways: list[str]
    parts: dict[str, Classification]
    baselines: dict[str, Classification]
    # Where each kind has a model, the first kind's report holds the rest.
    other_kinds: list[NodeReport] | None = optional()
    unscored_kinds: dict[str, str] | None = optional()


def judge(experiment: Experiment, model: KindModel, validation: Logits, curve: Curve) -> NodeReport:
    split, label, blend = experiment.split, experiment.label, model.blend
    truth, negative_weight = label[split.test], experiment.labels.negative_weight or 1
    weight = np.where(truth, 1, negative_weight)
    models = [model, *(_one_part(experiment, model, validation, s) for s in _PARTS.values())]
    scores = _test_scores(experiment, models)
    whole, *parts = (
        Classification.of(truth, score, scorer.blend.threshold, weight)
        for score, scorer in zip(scores, models, strict=True)
    )
    score = scores[0]
    on_validation = HeldOut(label[split.validation], blend.probability(validation))
    columns = [feature.column for feature in model.encoding.features]
    return NodeReport(
        **dict(whole),
        headline="auprc",
        kind=model.kind,
        split=split.name,
        examples=split.sizes(),
        network_share=blend.network_share,
        threshold=blend.threshold,
        labelled_share=blend.labelled_share if experiment.unlabelled else None,
        cold_start=model.cold_start.groups,
        mean_score=np.average(score, weights=weight),
        threat_share=np.average(truth, weights=weight) / blend.labelled_share,
        calibration_error=metrics.calibration_error(
            truth, blend.labelled_share * score, negative_weight
        ),
        precision_at=precision_at_top(truth, score),
        type_accuracy=_type_accuracy(experiment),
        giveaways=giveaway_columns(experiment.training.inputs.profile, columns, label, split),
        parts=dict(zip(_PARTS, parts, strict=True)),
        baselines=_baselines(experiment, weight),
        curves={"GraphSAGE": curve},
        charts=_charts(experiment, model, score),
        beats_chance=beats_chance(HeldOut(truth, score), on_validation),
    )


def precision_at_top(truth: Array, score: Array) -> dict[str, float]:
    ranked = truth[np.argsort(-score, kind="stable")]
    return {str(top): float(ranked[:top].mean()) for top in (10, 100, 1000) if top <= len(truth)}


def _one_part(
    experiment: Experiment, model: KindModel, validation: Logits, network_share: float
) -> KindModel:
    """Return the model with only its network or its trees, calibrated anew."""
    truth = experiment.label[experiment.split.validation]
    blend = Blend.choose(validation, truth, experiment.unlabelled, [network_share])
    return model.replace(blend=blend, cold_start=model.cold_start.replace(groups=[]))


def _test_scores(experiment: Experiment, models: list[KindModel]) -> Array:
    """Return [models, test entities]. The models have the same members, so share the features."""
    rows = experiment.split.test
    scores = np.empty((len(models), len(rows)))
    for places, features in experiment.test.batches(models[0].networks, rows):
        scores[:, places] = [model.probability(features) for model in models]
    return scores


def _charts(experiment: Experiment, model: KindModel, score: Array) -> Charts:
    truth = experiment.label[experiment.split.test]
    drawn = charts.rows_for_map(truth)
    neighbourhoods = experiment.test.inputs.neighbourhoods
    embedding = neighbourhoods.embeddings(model.networks[0], experiment.split.test[drawn])
    return charts.curves(truth, score).replace(map=charts.embedding_map(embedding, truth[drawn]))


def _type_accuracy(experiment: Experiment) -> float | None:
    entities, split = experiment.graph.entities, experiment.split
    types = fit_types(experiment, experiment.training, split.train)
    if types.trees is None or entities.label_name is None:
        return None
    threats = split.test[entities.label[split.test] == THREAT]
    predicted = Categorical(types.codes(experiment.test.table(threats)), types.vocabulary)
    return float(np.mean(predicted.text() == entities.label_name[threats].text()))


def _baselines(experiment: Experiment, weight: Array) -> dict[str, Classification]:
    split, label = experiment.split, experiment.label
    forest = random_forest(*experiment.profiles(split.train), experiment.seed)

    def judged(scorer: Callable[[EntityInputs, Array], Array]) -> Classification:
        on_validation = scorer(experiment.training.inputs, split.validation)
        threshold = metrics.best_threshold(label[split.validation], on_validation)
        score = scorer(experiment.test.inputs, split.test)
        return Classification.of(label[split.test], score, threshold, weight)

    return {
        "random forest": judged(
            lambda inputs, rows: forest.predict_proba(inputs.profile[rows])[:, 1]
        ),
        "degree alone": judged(lambda inputs, rows: inputs.graph.degree[rows]),
    }
