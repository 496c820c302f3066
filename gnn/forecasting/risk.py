"""Which events are attacks, and who will be involved in the next ones."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from gnn import metrics
from gnn.arrays import ranks
from gnn.ensemble import Blend, platt, threat_odds
from gnn.features.counters import RECEIVED, ROLES, SENT, Counters
from gnn.forecasting.periods import Period
from gnn.graph import THREAT, UNKNOWN, Array, Categorical, Entities, Events, Graph
from gnn.trees import Trees

_LEAST_TAUGHT, _LEAST_JUDGED = 10, 2
_MOST_PER_CLASS = 10_000  # entities of a period
_SCORED_PER_PASS = 100_000
_MEMORY = 0.1  # of the events, after which an event says half as much about its source


def attack_chances(graph: Graph, events: Events) -> tuple[Array, Array] | None:
    """Return how surely each event is an attack, and each entity's next one. None if unknowable.

    An event's label decides, else its score, else its source's own label, else that one's score.
    """
    entities = graph.entities
    hostile = _label_or_score(_own_labels(entities), entities.score, len(entities))
    chance = _label_or_score(events.label, events.score, len(events))
    chance = np.where(np.isnan(chance), hostile[events.source], chance)
    if not (chance > 0).any():
        return None
    assert events.known is not None
    chance = np.nan_to_num(chance) * np.isfinite(events.known)
    age = ranks(events.known[::-1])[::-1] / len(events)
    weight = 0.05 + 0.5 ** (age / _MEMORY)
    attacks, total = (
        np.bincount(events.source, w, len(entities)) for w in (weight * chance, weight)
    )
    prior = np.where(np.isnan(hostile), np.mean(attacks[total > 0] / total[total > 0]), hostile)
    return chance, (attacks + 0.01 * prior) / (total + 0.01)


class LabelledAttacks(NamedTuple):
    """The attacks by labels alone. A score has learned from labels of every period."""

    known_at: Array  # when each event was labelled an attack: -inf for no date, and inf for never
    end: int  # the events from here on have no labels yet
    has_undated_entities: bool

    @staticmethod
    def of(graph: Graph, events: Events) -> LabelledAttacks:
        entities, label = graph.entities, _own_labels(graph.entities)
        own = np.full(len(events), UNKNOWN) if events.label is None else events.label
        dates = np.full(len(label), np.nan) if entities.label_time is None else entities.label_time
        by_source = (own == UNKNOWN) & (label == THREAT)[events.source]
        known_at = np.where(own == THREAT, -np.inf, np.inf)
        known_at[by_source] = np.nan_to_num(dates, nan=-np.inf)[events.source[by_source]]
        assert events.known is not None
        known_at[np.isinf(events.known)] = np.inf  # a standing fact is no attack
        labelled = np.flatnonzero((own != UNKNOWN) | by_source)
        end = labelled[-1] + 1 if (own != UNKNOWN).any() else len(events)
        is_undated = np.isnan(dates[events.source[by_source]]).any()
        return LabelledAttacks(known_at, int(end), bool(is_undated))


def _own_labels(entities: Entities) -> Array:
    """Labels that were derived from events come from later events too."""
    if entities.label_from_events is None:
        return entities.label
    return np.where(entities.label_from_events, UNKNOWN, entities.label)


def _label_or_score(label: Array | None, score: Array | None, size: int) -> Array:
    score = np.full(size, np.nan) if score is None else score
    return score if label is None else np.where(label == UNKNOWN, score, label)


class _Examples(NamedTuple):
    x: Array
    involved: Array
    as_source: Array
    weight: Array
    recency: Array  # of the entity's last attack
    degree: Array


class _Attacks(NamedTuple):
    own: Array  # each entity's counters of attacks
    around: Array  # and its partners' means


class Risk:
    """Learns from each period's attacks, given those that were known to be attacks at its start."""

    def __init__(self, graph: Graph, events: Events, known_at: Array, rates: Array) -> None:
        self._events, self._size, self._rates = events, len(graph.entities), rates[:1]
        self._known_at, self._is_attack = known_at, known_at < np.inf
        self._counters: tuple[int, Counters] | None = None  # and how many attacks they hold
        self._seen: list[tuple[str, _Examples]] = []

    def observe(self, period: Period, random: np.random.Generator) -> None:
        start, known = period.history.counters.position, np.flatnonzero(period.snapshot.is_known)
        attacks = period.later[np.flatnonzero(self._is_attack[start:][: len(period.later)])]
        as_source, as_target = (np.isin(known, end) for end in (attacks.source, attacks.target))
        involved = as_source | as_target
        classes = [np.flatnonzero(involved == value) for value in (False, True)]
        rows = np.concatenate([random.permutation(own)[:_MOST_PER_CLASS] for own in classes])
        weight = np.array([max(len(own) / _MOST_PER_CLASS, 1) for own in classes])
        x, recency = _features(period, self._attacks(period), known[rows])
        linked = period.snapshot.linked
        degree = (linked.sum(0) + linked.sum(1))[known[rows]]
        truth = involved[rows].astype(int)
        self._seen.append(
            (period.role, _Examples(x, truth, as_source[rows], weight[truth], recency, degree))
        )

    def finish(self) -> None:
        """Free the counters once all periods have been observed."""
        self._counters = None

    def fit(self, seed: int) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """Return the model's settings and its back-test, or None if attacks are too few."""
        taught, checked, tested = map(self._joined, (["train"], ["validation"], ["test"]))
        least = (_LEAST_TAUGHT, _LEAST_JUDGED, _LEAST_JUDGED)
        for part, count in zip((taught, checked, tested), least, strict=True):
            if np.bincount(part.involved, minlength=2).min() < count:
                return None
        tuning: dict[str, Any] = {"num_leaves": 8, "feature_fraction": 0.3, "max_delta_step": 2}
        validation = checked.x, checked.involved
        trees = Trees.fit(
            taught.x, taught.involved, seed, rounds=200, validation=validation, **tuning
        )
        # Platt's scaling also undoes the sampling of the classes.
        shift = float(
            np.log(
                taught.weight[taught.involved == 1].mean()
                / taught.weight[taught.involved == 0].mean()
            )
        )
        scaling = platt(trees.logits(checked.x), checked.involved, checked.weight, shift)
        scores = {
            "Graphwarden": trees.logits(tested.x),
            "in an attack recently": tested.recency,
            "degree": tested.degree,
        }
        figures = {
            name: {"auprc": metrics.auprc(tested.involved, score, tested.weight)}
            for name, score in scores.items()
        }
        chance = scaling.probability(scores["Graphwarden"], scores["Graphwarden"])
        figures["Graphwarden"] |= {
            "expected": float(chance @ tested.weight),
            "found": float(tested.involved @ tested.weight),
        }
        whole = self._joined(["train", "refit", "validation", "test"])
        scaling = scaling.for_refit(threat_odds(taught.involved), threat_odds(whole.involved))
        trees = Trees.fit(whole.x, whole.involved, seed, rounds=trees.rounds, **tuning)
        involved = whole.involved == 1
        roles = Trees.fit(whole.x[involved], whole.as_source[involved], seed, rounds=40, **tuning)
        return {"trees": trees.text, "roles": roles.text, "scaling": asdict(scaling)}, figures

    def forecast(self, settings: dict[str, Any], now: Period) -> tuple[Array, Categorical]:
        trees, own = [Trees(settings[name]) for name in ("trees", "roles")], self._attacks(now)
        logits, by_role = np.empty((2, self._size))
        for rows in np.array_split(np.arange(self._size), 1 + self._size // _SCORED_PER_PASS):
            x = _features(now, own, rows)[0]
            logits[rows], by_role[rows] = (each.logits(x) for each in trees)
        risk = Blend(**settings["scaling"]).probability(logits, logits)
        roles = Categorical((by_role > 0).astype(int), ("target", "source"))
        return np.where(now.snapshot.is_known, risk, np.nan), roles

    def _attacks(self, period: Period) -> _Attacks:
        assert self._events.known is not None
        now = np.nextafter(self._events.known[period.history.counters.position - 1], np.inf)
        attacks = np.flatnonzero(self._known_at < now)
        if self._counters is None or self._counters[0] != len(attacks):
            self._counters = len(attacks), Counters(self._events[attacks], self._size, self._rates)
        counters = self._counters[1]
        rows = counters.entity_rows(np.arange(self._size)[:, None], np.arange(ROLES))
        own = counters.before(rows, np.full(self._size, now))[0][:, :, 0]
        del rows
        lately, linked = (
            own[:, [SENT, RECEIVED], -3:-1].reshape(self._size, -1),
            period.snapshot.linked,
        )
        around = [
            matrix @ lately / matrix.sum(1).clip(min=1)[:, None] for matrix in (linked, linked.T)
        ]
        return _Attacks(own, np.hstack(around))

    def _joined(self, roles: list[str]) -> _Examples:
        parts = [examples for role, examples in self._seen if role in roles]
        return _Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _features(period: Period, attacks: _Attacks, entities: Array) -> tuple[Array, Array]:
    """Return the trees' inputs, and how recent each entity's last attack is."""
    own = attacks.own[entities]
    age = own[:, [SENT, RECEIVED], -1].min(1)
    parts = [age[:, None], own.reshape(len(own), attacks.own[0].size), attacks.around[entities]]
    return np.hstack([*parts, period.snapshot.x[entities]]), -age
