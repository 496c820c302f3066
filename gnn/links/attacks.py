"""Which events are attacks, by their labels and scores."""

from typing import NamedTuple

import numpy as np

from gnn.graph import THREAT, UNKNOWN, Entities, Events, Graph
from gnn.links import tuning
from gnn.support.arrays import Array, ranks


class AttackChances(NamedTuple):
    of_events: Array
    of_next_event: Array  # of each entity

    @staticmethod
    def of(graph: Graph, events: Events) -> AttackChances | None:
        """Return None if nothing is known to be an attack.

        An event's label decides, else its score, else its source's label, else that one's score.
        """
        entities = graph.entities
        of_source = _label_or_score(_given_labels(entities), entities.score, len(entities))
        chance = _label_or_score(events.label, events.score, len(events))
        chance = np.where(np.isnan(chance), of_source[events.source], chance)
        if not (chance > 0).any():
            return None
        assert events.known is not None
        chance = np.nan_to_num(chance) * np.isfinite(events.known)
        age = ranks(events.known[::-1])[::-1] / len(events)
        weight = tuning.LEAST_EVENT_WEIGHT + 0.5 ** (age / tuning.ATTACK_HALF_LIFE)
        attacks = np.bincount(events.source, weight * chance, len(entities))
        total = np.bincount(events.source, weight, len(entities))
        usual = np.mean(attacks[total > 0] / total[total > 0])
        prior = tuning.PRIOR_WEIGHT * np.where(np.isnan(of_source), usual, of_source)
        return AttackChances(chance, (attacks + prior) / (total + tuning.PRIOR_WEIGHT))


class LabelledAttacks(NamedTuple):
    """The attacks by labels alone, for a back-test. A score has learned from every period."""

    known_at: Array  # when each event was labelled an attack: -inf for no date, and inf for never
    end: int  # the events from here on have no labels yet
    has_undated_entities: bool

    @staticmethod
    def of(graph: Graph, events: Events) -> LabelledAttacks:
        entities, of_source = graph.entities, _given_labels(graph.entities)
        label = np.full(len(events), UNKNOWN) if events.label is None else events.label
        dates = (
            np.full(len(entities), np.nan) if entities.label_time is None else entities.label_time
        )
        by_source = (label == UNKNOWN) & (of_source == THREAT)[events.source]
        known_at = np.where(label == THREAT, -np.inf, np.inf)
        known_at[by_source] = np.nan_to_num(dates, nan=-np.inf)[events.source[by_source]]
        assert events.known is not None
        known_at[np.isinf(events.known)] = np.inf  # a standing fact is no attack
        labelled = np.flatnonzero((label != UNKNOWN) | by_source)
        end = labelled[-1] + 1 if (label != UNKNOWN).any() else len(events)
        is_undated = np.isnan(dates[events.source[by_source]]).any()
        return LabelledAttacks(known_at, int(end), bool(is_undated))

    @property
    def exist(self) -> bool:
        return bool((self.known_at < np.inf).any())


def _given_labels(entities: Entities) -> Array:
    """Leave out the labels that were derived from events, as later events went into them too."""
    if entities.label_from_events is None:
        return entities.label
    return np.where(entities.label_from_events, UNKNOWN, entities.label)


def _label_or_score(label: Array | None, score: Array | None, size: int) -> Array:
    score = np.full(size, np.nan) if score is None else score
    return score if label is None else np.where(label == UNKNOWN, score, label)
