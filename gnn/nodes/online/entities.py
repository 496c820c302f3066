"""Entities' scores, kept up to date as events arrive."""

import math
from typing import TypedDict

import numpy as np

from gnn.evaluation.splits import folds
from gnn.graph import KIND, UNKNOWN, Entities, Events, Graph
from gnn.layers.sage import HIDDEN_CHANNELS
from gnn.learning.devices import CPU
from gnn.nodes.explain.features import FeatureEvidence
from gnn.nodes.features.profile import Profiles, category_feature
from gnn.nodes.inputs import EntityFeatures, Featuriser
from gnn.nodes.kinds import graph_for_kind
from gnn.nodes.model import KindModel
from gnn.nodes.online.neighbours import LiveNeighbours
from gnn.nodes.online.rows import LiveRows
from gnn.nodes.online.sharing import LiveSharing
from gnn.nodes.online.surroundings import LiveSurroundings
from gnn.nodes.parts import LINEAR
from gnn.nodes.queue import ELIGIBLE
from gnn.support.arrays import Array, with_spare_rows

_BLEND, _WITH_DEEP = "GraphSAGE and trees", "deep GraphSAGE and trees"


class EntityAnswer(TypedDict):
    """An entity as the service answers. A plain dict, as one is made for each event's ends."""

    entityId: str
    threatScore: float | None
    model: str | None


class LiveEntities:
    """Holds the features of every entity, and renews those that an event bears on most.

    An event updates its ends' statistics, and `LiveNeighbours` their view of their partners. All
    else stays as it was when the graph was read, so an event costs the same anywhere.
    """

    def __init__(self, model: KindModel, graph: Graph, spare: int) -> None:
        self.model, self.graph = model, graph_for_kind(graph, model.kind)
        entities, column = self.graph.entities, model.encoding.column
        profiles = Profiles.of(self.graph, model.encoding, spare)
        featuriser = model.featuriser(self.graph, CPU, profiles)
        self._statistics, shared = profiles.statistics, profiles.ties.shared
        del profiles
        self._now = featuriser.inputs.now
        names = [feature.name for feature in self._statistics.features]
        self._used_statistics = np.flatnonzero([name in column for name in names])
        self._statistic_columns = np.array([column[name] for name in names if name in column])
        self._blank, self._kind_columns = _blank_row(featuriser), _kind_columns(model, entities)

        size, hidden = len(entities) + spare, len(model.encoding.layout.means) * HIDDEN_CHANNELS
        self._rows = LiveRows(
            table=np.zeros((size, len(self._blank)), np.float32),
            neighbour_hidden=np.zeros((size, hidden), np.float32),
            member=np.zeros(size, np.int64),
            deep_gain=np.zeros(size),
            visible=np.r_[model.visible_labels(entities), np.full(spare, model.newcomers_label)],
        )
        self.score, self.exclusion = np.full(size, np.nan), np.full(size, ELIGIBLE, np.int8)
        self.is_scored = with_spare_rows(entities.is_scored, spare)
        self.label = np.r_[entities.label, np.full(spare, UNKNOWN)]
        for rows, features in model.batches(featuriser, np.arange(len(entities))):
            self._rows.store(rows, features)
            self._score(rows, features)
        self._neighbours = LiveNeighbours(model, featuriser.inputs, shared, self._rows)
        self.sharing = LiveSharing(model, self.graph, self._rows)
        profiles_now = self._rows.table[:, model.encoding.layout.profile]
        self._surroundings = LiveSurroundings(self.graph, profiles_now, self.label, self.sharing)
        self.evidence = FeatureEvidence(model, self._surroundings)

    @property
    def visible(self) -> Array:
        return self._rows.visible

    def features(self, rows: Array) -> EntityFeatures:
        table, hidden, member, deep_gain, _ = self._rows
        age = self._now - self._statistics.first_time[rows]
        return EntityFeatures(table[rows], hidden[rows], member[rows], age, deep_gain[rows])

    def eligible_scores(self) -> Array:
        """Return the scores of the entities that may be flagged."""
        is_eligible = (self.label == UNKNOWN) & (self.exclusion == ELIGIBLE)
        return np.asarray(self.score[is_eligible & ~np.isnan(self.score)])

    def admit(self, first_row: int, keys: list[str], kinds: list[str]) -> None:
        """Set up the rows of new entities."""
        rows = slice(first_row, first_row + len(keys))
        self.is_scored[rows] = [self.model.kind in (None, kind) for kind in kinds]
        self._rows.table[rows] = self._blank
        self._surroundings.admit(keys)
        for wanted, column in self._kind_columns.items():
            self._rows.table[rows, column] = [kind == wanted for kind in kinds]
        self._rows.member[rows] = folds(np.array(keys, object), len(self.model.members))

    def add(self, events: Events, rows: Array) -> EntityFeatures:
        """Take in the events, score `rows`, which are their ends, and return these features."""
        partner_numbers = self._statistics.add(events)
        if events.time is not None and events.known is not None:
            self._now = max(self._now, np.minimum(events.time, events.known).max())
        statistics = self._statistics.read(rows)[:, self._used_statistics]
        self._rows.table[rows[:, None], self._statistic_columns] = statistics
        self._neighbours.add(events, partner_numbers, rows, self.label[rows] == UNKNOWN)
        self.sharing.add(events)
        if partner_numbers.any():
            self._surroundings.add(events)
        features = self.features(rows)
        self._score(rows, features)
        return features

    def _score(self, rows: Array, features: EntityFeatures) -> None:
        self.score[rows] = np.where(self.is_scored[rows], self.model.probability(features), np.nan)
        self.exclusion[rows] = self.model.exclusions(features.table)


def describe(
    scorers: list[LiveEntities],
    keys: list[str],
    rows: Array,
    features: list[EntityFeatures] | None = None,
) -> list[EntityAnswer]:
    """Return each entity's score, from whichever scorer has one."""
    answers = [EntityAnswer(entityId=key, threatScore=None, model=None) for key in keys]
    for index, scorer in enumerate(scorers):
        is_cold = scorer.model.is_cold(features[index] if features else scorer.features(rows))
        blend = _BLEND if scorer.model.deep is None else _WITH_DEEP
        for answer, score, cold in zip(answers, scorer.score[rows].tolist(), is_cold, strict=True):
            if not math.isnan(score):
                answer["threatScore"], answer["model"] = score, LINEAR if cold else blend
    return answers


def _blank_row(featuriser: Featuriser) -> Array:
    """Return what `predict` would see of an entity without events or columns."""
    inputs, layout = featuriser.inputs, featuriser.inputs.encoding.layout
    row = np.zeros(layout.first_label + 2 * featuriser.threats_nearby.shape[1], np.float32)
    for index, feature in enumerate(inputs.encoding.features):
        if feature.name in inputs.graph.entities.centralities:
            row[index] = inputs.profile[:, index].min()
        elif feature.column and feature.unit == "number":
            row[index] = np.nan
    row[layout.threat_rates] = np.nan
    return row


def _kind_columns(model: KindModel, entities: Entities) -> dict[str, int]:
    """Return the column that marks each kind, where the model has one."""
    kinds, column = entities.columns.categories.get(KIND), model.encoding.column
    names = {kind: category_feature(KIND, kind).name for kind in kinds.values} if kinds else {}
    return {kind: column[name] for kind, name in names.items() if name in column}
