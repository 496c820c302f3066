"""Judging a model of events on the test labels, beside its parts and the baselines."""

import numpy as np
from scipy import sparse

from gnn.evaluation import charts
from gnn.evaluation.acceptance import HeldOut, beats_chance
from gnn.evaluation.baselines import random_forest
from gnn.evaluation.intervals import Figures, Resamples, f1_by_type, share
from gnn.evaluation.leaks import giveaway_columns
from gnn.evaluation.reports import Curve, Report
from gnn.evaluation.splits import Split
from gnn.events.experiment import Experiment
from gnn.events.model import EventModel
from gnn.events.queue import AlertFigures, judge_alerts
from gnn.events.thresholds import choose_blend
from gnn.graph import BENIGN_TYPE, Categorical
from gnn.learning.blend import Blend, Logits
from gnn.support.arrays import Array
from gnn.support.records import Record

_PARTS = {"gated network": 1.0, "boosted trees": 0.0}  # and the network's share in each


class Confusion(Record):
    types: list[str]
    counts: list[list[int]]  # by true type, then by predicted type


class Verdicts(Figures):
    """Predicted types, judged as threat or benign and as types. An undefined figure is None."""

    accuracy: float
    precision: float | None
    recall: float | None
    f1: float | None
    macro_f1: float
    auprc: float | None
    false_alarm_rate: float | None
    type_macro_f1: float
    type_weighted_f1: float
    confusion: Confusion

    @staticmethod
    def of(types: Array, score: Array, predicted: Array) -> Verdicts:
        names = sorted({*types, *predicted}, key=lambda name: (name != BENIGN_TYPE, name))
        code = {name: index for index, name in enumerate(names)}
        true, guess = (np.array([code[name] for name in given]) for given in (types, predicted))
        truth, is_alarm = types != BENIGN_TYPE, predicted != BENIGN_TYPE
        resamples = Resamples(truth)
        by_type = resamples.confusion(true, guess, len(names))
        binary = resamples.confusion(truth.astype(int), is_alarm.astype(int), 2)
        (cleared, false), (missed, found) = binary.transpose(1, 2, 0)
        type_f1, support = f1_by_type(by_type), by_type.sum(2)
        has_class = binary[0].sum(1) > 0
        figures = {
            "accuracy": share(cleared + found, false + missed),
            "precision": share(found, false),
            "recall": share(found, missed),
            "f1": share(2 * found, false + missed),
            "macro_f1": f1_by_type(binary)[:, has_class].mean(1),
            "auprc": resamples.ranking(score)["auprc"] if has_class.all() else np.full(1, np.nan),
            "false_alarm_rate": share(false, cleared),
            "type_macro_f1": type_f1[:, support[0] > 0].mean(1),
            "type_weighted_f1": np.average(type_f1, 1, support),
        }
        counts = by_type[0].round().astype(int).tolist()
        return Verdicts.estimated(figures, confusion=Confusion(types=names, counts=counts))


class EventReport(Report, Verdicts):
    split: str
    examples: dict[str, int]
    notes: list[str]
    context: list[str]
    network_share: float
    threshold: float
    alerts: AlertFigures
    mean_score: float
    threat_share: float
    giveaways: list[str]
    parts: dict[str, Verdicts]
    baselines: dict[str, Verdicts]


def judge(
    experiment: Experiment,
    model: EventModel,
    validation: Logits,
    test: Logits,
    embedding: Array,
    curve: Curve,
    budget: int | None,
) -> EventReport:
    """`embedding` is the network's, of the test examples."""
    examples, validation_truth = experiment.test, experiment.validation.truth

    def verdicts(blend: Blend) -> Verdicts:
        probability = blend.probability(test)
        codes = model.types.codes(model.encoding, examples.x, probability >= blend.threshold)
        predicted = Categorical(codes, model.vocabulary).text()
        return Verdicts.of(examples.types.text(), probability, predicted)

    truth, score = held_out = HeldOut(examples.truth, model.blend.probability(test))
    drawn = charts.rows_for_map(truth)
    points = charts.embedding_map(embedding[drawn], truth[drawn])
    whole, baselines = verdicts(model.blend), _baselines(experiment)
    return EventReport(
        **dict(whole),
        headline="macroF1",
        winning_baselines=whole.beaten_by(baselines, "macroF1"),
        split=experiment.sample.name,
        examples=experiment.sample.sizes(),
        notes=experiment.notes,
        context=model.context[1:],
        network_share=model.blend.network_share,
        threshold=model.blend.threshold,
        alerts=judge_alerts(
            experiment.graph, examples.rows, truth, score, model.blend.threshold, budget
        ),
        mean_score=score.mean(),
        threat_share=truth.mean(),
        giveaways=_giveaways(experiment),
        parts={
            name: verdicts(choose_blend(validation, validation_truth, [share]))
            for name, share in _PARTS.items()
        },
        baselines=baselines,
        curves={"gated network": curve},
        charts=charts.curves(truth, score).replace(map=points),
        beats_chance=beats_chance(
            held_out, HeldOut(validation_truth, model.blend.probability(validation))
        ),
    )


def _giveaways(experiment: Experiment) -> list[str]:
    examples, sample, names = (
        experiment.examples,
        experiment.sample,
        experiment.inputs.columns.names,
    )
    places = Split(*map(examples.rows.searchsorted, (sample.train, sample.validation, sample.test)))
    return giveaway_columns(examples.x[:, : len(names)], names, examples.truth, [places])


def _baselines(experiment: Experiment) -> dict[str, Verdicts]:
    """Judge three guesses: the majority, each source's earlier labels, and a forest on columns."""
    training, test, source = experiment.training, experiment.test, experiment.events.source
    names, code = np.unique(training.types.text().astype(str), return_inverse=True)
    prior, shape = np.bincount(code) / len(code), (experiment.inputs.entities, len(names))
    by_source = sparse.csr_array((np.ones(len(code)), (source[training.rows], code)), shape)
    seen = by_source[source[test.rows]] + prior
    chances = {
        "majority class": np.tile(prior, (len(test.rows), 1)),
        "each source's label": seen / seen.sum(1, keepdims=True),
    }
    if width := len(experiment.inputs.columns.names):
        forest = random_forest(training.x[:, :width], code, experiment.seed)
        chances["random forest"] = forest.predict_proba(test.x[:, :width])
    verdicts = {}
    for method, chance in chances.items():
        of_threats = chance * (names != BENIGN_TYPE)
        predicted = np.where(of_threats.sum(1) > 0.5, names[of_threats.argmax(1)], BENIGN_TYPE)
        verdicts[method] = Verdicts.of(
            test.types.text(), of_threats.sum(1), predicted.astype(object)
        )
    return verdicts
