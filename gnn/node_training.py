"""Training one model of entities: GraphSAGE and boosted trees, blended as validation decides."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from cypher.errors import UnsupportedTaskError
from gnn import (
    acceptance,
    baselines,
    charts,
    hidden_threats,
    metrics,
    sage_fitting,
    splits,
    training,
)
from gnn.cold_start import ColdStart, groups
from gnn.coverage import SAMPLE, SUSPECT_SHARE, Coverage
from gnn.ensemble import Blend, Unlabelled, threat_odds
from gnn.features.entity_inputs import EntityInputs
from gnn.features.screening import telling_columns
from gnn.graph import BENIGN, THREAT, UNKNOWN, Array, Categorical, Graph
from gnn.leaks import giveaway_columns
from gnn.model import HeldOut, Model, Trained
from gnn.node_model import Member, NodeModel, View
from gnn.node_trees import NodeTrees, is_isolated
from gnn.options import TrainOptions
from gnn.queue import ELIGIBLE
from gnn.receivers import Receivers
from gnn.sage_fitting import Examples
from gnn.splits import Split
from gnn.teaching import Teaching
from gnn.threat_types import ThreatTypes
from gnn.training import Curve
from gnn.wording import parse_duration

log = logging.getLogger("graphwarden")

_MORE_ISOLATED = 0.1  # of the held-out entities than of the taught, which calls for unaided trees
_LATEST_WEIGHT = 4.0  # of an example, against the earliest, as threats change over time
_TYPICAL_ROWS, _MOST_PER_CLASS = 5_000, 100_000
_YOUNG = {True: "7d", False: "7"}  # by whether the times are dates
_PARTS = {"GraphSAGE": 1.0, "boosted trees": 0.0}


class _Stages:
    """The labels, their split, and the graph as each stage may see it.

    A back-test learns from the graph as it stood at the first cut (`early`), and is tested at the
    second (`late`). In other splits both are the whole graph.
    """

    def __init__(self, graph: Graph, seed: int, device: torch.device) -> None:
        self.graph, self.seed, self._device = graph, seed, device
        self.teaching = Teaching.of(graph.entities, seed)
        self.label = self.teaching.label
        self.parts = parts = _split(graph, self.label, seed)
        self.settings: dict[str, Any] = {}  # of the stored model, as is `arrays`
        self.arrays: dict[str, Array] = {}
        self._inputs: dict[float | None, EntityInputs] = {}
        visible = self.teaching.visible.copy()
        visible[parts.validation] = visible[parts.test] = UNKNOWN
        first, second = parts.cuts if parts.kind == "label time" else (None, None)
        self._screen_columns(first)
        self.early = self.view(first, visible)
        self.sees_labels = not self.has_stand_ins or hidden_threats.needs_nearby_labels(
            self.early, self.label, parts, seed
        )
        if not self.sees_labels:
            self.early = self.view(first, None)
        self.late = self.early if second is None else self.view(second, self.shown(visible))
        alone = is_isolated(self.early.nearby.reshape(len(visible), -1))
        excess = alone[parts.validation].mean() - alone[parts.train].mean()
        self.with_unaided = bool(excess > _MORE_ISOLATED)
        self.suspects, self.unlabelled = parts.train[:0], None
        if weight := self.teaching.stand_in_weight:
            rows = np.union1d(parts.train, parts.validation)
            found = hidden_threats.suspects(self.early, self.label, rows, weight, seed)
            self.suspects, self.unlabelled = found.rows, Unlabelled(weight, found.labelled_share)

    def _screen_columns(self, until: float | None) -> None:
        known = self.graph if until is None else self.graph.between(-np.inf, until)
        rows = self.parts.train
        if columns := telling_columns(known, rows, self.label[rows]):
            self.settings["eventColumns"] = columns
            log.info("Of the events' columns, using the %d most telling.", len(columns))

    def suspects_in(self, view: View, rows: Array) -> Array:
        if self.unlabelled is None:
            return rows[:0]
        weight = self.unlabelled.weight
        return hidden_threats.suspects(view, self.label, rows, weight, self.seed).rows

    @property
    def has_stand_ins(self) -> bool:
        return self.teaching.stand_in_weight is not None

    def shown(self, label: Array) -> Array | None:
        return label if self.sees_labels else None

    def view(self, until: float | None, label: Array | None) -> View:
        if until not in self._inputs:
            known = self.graph if until is None else self.graph.between(-np.inf, until)
            self._inputs[until] = self._inputs_of(known)
        inputs = self._inputs[until]
        shown = np.full(len(self.label), UNKNOWN) if label is None else label
        return View(inputs, inputs.threats_nearby(shown))

    def final_view(self) -> View:
        """Return the graph that will be scored, with every label that may be learned from.

        Counts and totals grow with the history, so a model must be fitted to those it will read.
        """
        if self.graph.uncut:
            self._inputs[None] = self._inputs_of(self.graph.uncut)
        return self.view(None, self.shown(self.teaching.visible))

    def _inputs_of(self, graph: Graph) -> EntityInputs:
        return EntityInputs(graph, self.settings, self.arrays, self._device)

    def examples(self, rows: Array) -> list[Examples]:
        """Return what each member of the model learns from, among these labelled rows."""
        keys, teaching = self.graph.entities.keys, self.teaching
        by_member = (teaching.rows_for(index, rows, keys) for index in range(teaching.members))
        return [Examples(own, self.label[own]) for own in by_member]

    def profiles(self, rows: Array) -> tuple[Array, Array]:
        return self.early.inputs.raw[rows], self.label[rows]


@dataclass(frozen=True)
class _Candidate:
    """The model as it is evaluated: fitted to the training part, and tuned on validation."""

    model: NodeModel
    curves: list[Curve]
    validation_logits: tuple[Array, Array]  # the network's and the trees'


def train_model(graph: Graph, options: TrainOptions, device: torch.device) -> Trained:
    """Evaluate a model, then refit it on every label. `graph` has been through `prepared`."""
    young = parse_duration("--young", options.young or _YOUNG[graph.dated], graph.dated)
    stages = _Stages(graph, options.seed, device)
    torch.manual_seed(options.seed)
    candidate = _tuned(stages, *_fit_members(stages), young)
    report, held_out = _evaluate(stages, candidate)
    return Trained(_refit(stages, candidate), report, acceptance.beats_chance(held_out))


def _fit_members(stages: _Stages) -> tuple[list[Member], list[Curve]]:
    early, rows = stages.early, stages.parts.validation
    held_out, members, curves = Examples(rows, stages.label[rows]), [], []
    for examples in stages.examples(np.setdiff1d(stages.parts.train, stages.suspects)):
        network = early.inputs.neighbourhoods.new_network()
        curves.append(sage_fitting.fit(network, early.inputs.neighbourhoods, examples, held_out))
        trees = _grown(stages, early, examples, validation=(early.for_trees(rows), held_out.truth))
        members.append(Member(network, trees))
    return members, curves


def _tuned(stages: _Stages, members: list[Member], curves: list[Curve], young: float) -> _Candidate:
    """Choose the blend, the calibration, and the models for entities that it judges badly."""
    inputs, parts, label = stages.early.inputs, stages.parts, stages.label
    truth, unlabelled = label[parts.validation], stages.unlabelled
    unfitted = Blend(0.5), ColdStart(young, [], [], 0)
    model = NodeModel(inputs.features, inputs.layout, inputs.normal_scores, members, *unfitted)
    checked = stages.early.all_sights(members, parts.validation)
    logits = model.parts(checked)
    blend = Blend.choose(*logits, truth, unlabelled)
    cold_start = ColdStart.fit(
        young,
        (inputs.x[parts.train], label[parts.train]),
        (inputs.x[parts.validation], truth),
        groups(model.partners(checked), checked.age, young),
        blend.labelled_share * blend.probability(*logits),
        unlabelled,
    )
    profiles = stages.profiles(parts.train), stages.profiles(parts.validation)
    receivers = Receivers.fit(inputs.features, *profiles, unlabelled, stages.seed)
    model = replace(model, blend=blend, cold_start=cold_start, receivers=receivers)
    if not stages.has_stand_ins:  # stand-ins are a fair sample already
        model = replace(model, coverage=_coverage(stages, model))
    return _Candidate(model, curves, logits)


def _evaluate(stages: _Stages, candidate: _Candidate) -> tuple[dict[str, Any], HeldOut]:
    model, logits = candidate.model, candidate.validation_logits
    parts, label = stages.parts, stages.label
    blend, weight = model.blend, stages.teaching.stand_in_weight
    checked, truth = label[parts.validation], label[parts.test]
    unmixed = replace(model, cold_start=replace(model.cold_start, groups=[]))
    compared = [model] + [
        replace(unmixed, blend=Blend.choose(*logits, checked, stages.unlabelled, [share]))
        for share in _PARTS.values()
    ]
    scores = np.empty((len(compared), len(parts.test)))
    for places, sights in stages.late.sights(model.members, parts.test):
        scores[:, places] = [each.probability(sights) for each in compared]
    weights = np.where(truth, 1, weight or 1)
    figures = [
        metrics.classification(truth, score, each.blend.threshold, weights)
        for score, each in zip(scores, compared, strict=True)
    ]
    probability, drawn = scores[0], parts.test[charts.sample(truth)]
    network, inputs = model.members[0].network, stages.early.inputs
    embedding = stages.late.inputs.neighbourhoods.outputs(network, drawn, embeddings=True)
    columns = [feature.column for feature in inputs.features]
    report = {
        "split": parts.kind,
        "examples": parts.sizes(),
        "networkShare": blend.network_share,
        "threshold": blend.threshold,
        "labelledShare": blend.labelled_share if weight else None,
        "coldStart": model.cold_start.groups,
        "headline": "auprc",
        **figures[0],
        "meanScore": float(np.average(probability, weights=weights)),
        "threatShare": float(np.average(truth, weights=weights)) / blend.labelled_share,
        "calibrationError": metrics.calibration_error(
            truth, blend.labelled_share * probability, weight or 1
        ),
        "precisionAt": metrics.precision_at(truth, probability),
        "typeAccuracy": _type_accuracy(stages),
        "parts": dict(zip(_PARTS, figures[1:], strict=True)),
        "curves": {"GraphSAGE": asdict(candidate.curves[0])},
        "charts": charts.curves(truth, probability) | charts.embedding_map(embedding, label[drawn]),
        "giveaways": giveaway_columns(inputs.raw, columns, label, parts),
        "baselines": _baselines(stages, weights),
    }
    return report, HeldOut(truth, probability, checked, blend.probability(*logits))


def _refit(stages: _Stages, candidate: _Candidate) -> Model:
    """Learn from every label. The network continues from its evaluated weights."""
    model, label, settings, arrays = candidate.model, stages.label, stages.settings, stages.arrays
    final = stages.final_view()
    known = np.flatnonzero(label != UNKNOWN)
    settings["trees"] = []
    taught = np.setdiff1d(known, stages.suspects_in(final, known))
    for index, examples in enumerate(stages.examples(taught)):
        member, checks = model.members[index], max(candidate.curves[index].best // 3, 1)
        sage_fitting.fit(member.network, final.inputs.neighbourhoods, examples, checks=checks)
        arrays |= training.weights_of(member.network, f"network {index}")
        trees = _grown(stages, final, examples, rounds=member.trees.aided.rounds)
        settings["trees"].append(trees.to_settings())
    arrays["typical"] = _typical(final, np.flatnonzero(label == BENIGN))
    odds = (threat_odds(label[rows]) for rows in (stages.parts.train, known))
    settings |= {
        "blend": asdict(model.blend.for_refit(*odds)),
        "seesLabels": stages.sees_labels,
        "types": _threat_types(stages, final, known).to_settings(),
        "coldStart": asdict(model.cold_start),
        "receivers": model.receivers and model.receivers.to_settings(),
        "coverage": model.coverage and [model.coverage.trees.text, model.coverage.floor],
        "centralities": list(stages.early.inputs.graph.entities.centralities),
    }
    return Model("nodes", settings, arrays)


def _typical(view: View, benign: Array) -> Array:
    x = view.for_trees(benign[:: 1 + len(benign) // _TYPICAL_ROWS])
    x.sort(axis=0)  # missing values last, so that they are typical only where they are the most
    present = (~np.isnan(x)).sum(0)
    return np.asarray(x[np.where(2 * present > len(x), present // 2, -1), np.arange(x.shape[1])])


def _split(graph: Graph, label: Array, seed: int) -> Split:
    entities, time = graph.entities, graph.events.time
    if entities.label_time is None or time is None:
        return splits.split(label, entities.time, seed)
    start = float(np.fmin.reduce(time, initial=np.inf))
    if parts := splits.by_label_time(label, entities.label_time, start, seed):
        return parts
    raise UnsupportedTaskError(
        "The back-test needs threats that became known in each of three periods after the first "
        "event, and the label times do not spread that far. Load the labels without --label-time."
    )


def _grown(stages: _Stages, view: View, examples: Examples, **stop: Any) -> NodeTrees:
    # A very large class is sampled, and its examples weigh that much more.
    thinning = (np.bincount(examples.truth) / _MOST_PER_CLASS).clip(min=1)[examples.truth]
    kept = np.random.default_rng([stages.seed, 1]).random(len(examples.rows)) * thinning < 1
    rows, weight = examples.rows[kept], thinning[kept]
    if stages.parts.kind == "time" and (time := view.inputs.graph.entities.time) is not None:
        recency = _LATEST_WEIGHT ** (np.sort(time[rows]).searchsorted(time[rows]) / len(rows))
        weight *= recency / recency.mean()
    x, y, labels = view.for_trees(rows), examples.truth[kept], view.inputs.layout.labels
    return NodeTrees.fit(x, y, stages.seed, labels, stages.with_unaided, weight=weight, **stop)


def _threat_types(stages: _Stages, view: View, rows: Array) -> ThreatTypes:
    entities = stages.graph.entities
    names, threats = entities.label_name, rows[entities.label[rows] == THREAT]
    if names is None or not np.ptp(names.codes[threats]):
        return ThreatTypes([], None)
    return ThreatTypes.fit(view.for_trees(threats), names[threats], stages.seed, names[threats])


def _type_accuracy(stages: _Stages) -> float | None:
    entities, parts = stages.graph.entities, stages.parts
    types, names = _threat_types(stages, stages.early, parts.train), entities.label_name
    if types.trees is None or names is None:
        return None
    threats = parts.test[entities.label[parts.test] == THREAT]
    predicted = Categorical(types.codes(stages.late.for_trees(threats)), types.vocabulary)
    return float(np.mean(predicted.text() == names[threats].text()))


def _coverage(stages: _Stages, model: NodeModel) -> Coverage | None:
    """Learn whom the labels cover, if the model would flag a suspiciously large share."""
    view, parts = stages.early, stages.parts
    undecided = np.flatnonzero(stages.graph.entities.is_scored & (stages.label == UNKNOWN))
    if len(undecided) < len(parts.train):
        return None
    taught, held_out, drawn = (
        np.random.default_rng(stages.seed).permutation(rows)[:SAMPLE]
        for rows in (parts.train, parts.validation, undecided)
    )
    others = view.all_sights(model.members, drawn)
    is_alarming = model.probability(others) >= model.blend.threshold
    if np.mean(is_alarming & (model.exclusions(others) == ELIGIBLE)) < SUSPECT_SHARE:
        return None
    unaided = slice(model.layout.labels)  # the known threats nearby change with the refit
    labelled = (view.for_trees(rows)[:, unaided] for rows in (taught, held_out))
    return Coverage.fit(next(labelled), next(labelled), others.x[:, unaided], stages.seed)


def _baselines(stages: _Stages, weights: Array) -> dict[str, Any]:
    early, late, parts, label = stages.early.inputs, stages.late.inputs, stages.parts, stages.label
    forest = baselines.random_forest(*stages.profiles(parts.train), stages.seed)
    scorers: dict[str, Callable[[EntityInputs, Array], Array]] = {
        "random forest": lambda inputs, rows: forest.predict_proba(inputs.raw[rows])[:, 1],
        "degree alone": lambda inputs, rows: inputs.graph.degree[rows],
    }
    return {
        name: metrics.classification(
            label[parts.test],
            scorer(late, parts.test),
            metrics.best_threshold(label[parts.validation], scorer(early, parts.validation)),
            weights,
        )
        for name, scorer in scorers.items()
    }
