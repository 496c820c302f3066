"""How far new data and its scores lie from those of training, by the population stability index."""

from typing import Any, NamedTuple

import numpy as np

from gnn.graph import KIND, TYPE, Array, Categorical, Columns, Graph
from gnn.predictions import EntityScores, EventScores, Predictions

NOTABLE = 0.25
LEAST_ITEMS = 30

_SCORE_EDGES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 1)
_DECILES = np.linspace(0.1, 0.9, 9)
_COMMON_VALUES, _COMMON_SHARE = 8, 0.02
_MOST_ROWS = 200_000

# For each column: the `edges` of its ranges or its common `values`, their `shares`, and what is
# `typical`. The last two shares are those of other values and of missing ones.
Reference = dict[str, dict[str, Any]]


class Drift(NamedTuple):
    psi: float
    column: str | None  # or None for the scores
    was: float | str | None = None  # the median, or the commonest value
    now: float | str | None = None


def score_shares(predictions: Predictions) -> list[float] | None:
    """Return the share of the scores in each range, where they are probabilities."""
    if not isinstance(predictions, EntityScores | EventScores):
        return None
    return _shares(_score_counts(predictions.score))


def column_shares(graph: Graph, events: Array | None = None) -> dict[str, Reference]:
    """Describe the input columns of the entities, and of these events or all."""
    rows = np.arange(len(graph.events)) if events is None else np.flatnonzero(events)
    return {
        "events": _reference(graph.events.columns[_thinned(rows)]),
        "entities": _reference(graph.entities.columns[_thinned(np.arange(len(graph.entities)))]),
    }


def of_columns(reference: dict[str, Reference], graph: Graph, is_new: Array) -> list[Drift]:
    """Judge the new events, and all entities: a later node table may have changed any of them."""
    events, entities = graph.events, graph.entities
    found = _compared(reference["events"], events.columns[_thinned(np.flatnonzero(is_new))])
    found += _compared(reference["entities"], entities.columns[_thinned(np.arange(len(entities)))])
    if entities.time is not None:  # they are transactions, which come as events do
        newcomers = np.flatnonzero(_ends(graph, is_new) & ~_ends(graph, ~is_new))
        own = entities.columns[_thinned(newcomers)]
        found += _compared(reference["entities"], own, with_missing=False)
    return found


def of_scores(
    reference: list[float], predictions: Predictions, graph: Graph, is_new: Array
) -> list[Drift]:
    if isinstance(predictions, EventScores):
        assert graph.events.position is not None and predictions.events.position is not None
        own = np.isin(predictions.events.position, graph.events.position[is_new])
        return _judged(np.array(reference), _score_counts(predictions.score[own]))
    if not isinstance(predictions, EntityScores) or graph.entities.score is None:
        return []
    # The entities that are active are no fair sample, so each is compared with its earlier self.
    is_active = _ends(graph, is_new) & ~np.isnan(predictions.score)
    before, now = graph.entities.score[is_active], predictions.score[is_active]
    had_score = ~np.isnan(before)
    return [
        *_judged(np.array(reference), _score_counts(predictions.score)),
        *_judged(np.array(_shares(_score_counts(before))), _score_counts(now[had_score])),
    ]


def _judged(expected: Array, counts: Array) -> list[Drift]:
    return [] if counts.sum() < LEAST_ITEMS else [Drift(_stability_index(expected, counts), None)]


def _stability_index(expected: Array, counts: Array) -> float:
    """Take off what a sample of this size shows by chance: its mean, and two deviations."""
    size = counts.sum()
    # Half an item in each range on both sides keeps an empty range from counting for much.
    before, after = (np.array(_shares(own)) for own in (expected * size, counts))
    freedom = max(int((expected * size + counts >= 1).sum()) - 1, 0)
    by_chance = (freedom + 2 * (2 * freedom) ** 0.5) / size
    return max(float((after - before) @ np.log(after / before) - by_chance), 0)


def _compared(reference: Reference, columns: Columns, with_missing: bool = True) -> list[Drift]:
    found = []
    for name, column in _by_name(columns).items():
        if (known := reference.get(name)) is None:
            continue
        kept = slice(None if with_missing else -1)
        counts, expected = _counts(column, known)[kept], np.array(known["shares"])[kept]
        if counts.sum() >= LEAST_ITEMS:
            psi = _stability_index(expected / expected.sum(), counts)
            found.append(Drift(psi, name, known["typical"], _typical(column)))
    return found


def _reference(columns: Columns) -> Reference:
    reference: Reference = {}
    for name, column in _by_name(columns).items():
        if isinstance(column, Categorical):
            counts = np.bincount(column.codes, minlength=len(column.values))
            commonest = np.argsort(-counts, kind="stable")[:_COMMON_VALUES]
            common = commonest[counts[commonest] > _COMMON_SHARE * counts.sum()]
            known: dict[str, Any] = {"values": [v for c in common if (v := column.values[c])]}
        else:
            present = column[np.isfinite(column)]
            edges = np.quantile(present, _DECILES, method="lower") if len(present) else present
            known = {"edges": np.unique(edges).tolist()}
        counts = _counts(column, known)
        if name not in (KIND, TYPE) and counts.sum() >= LEAST_ITEMS:
            reference[name] = known | {"shares": _shares(counts), "typical": _typical(column)}
    return reference


def _by_name(columns: Columns) -> dict[str, Array | Categorical]:
    return {**columns.numbers, **columns.categories}


def _counts(column: Array | Categorical, known: dict[str, Any]) -> Array:
    if isinstance(column, Categorical):
        other = len(known["values"])
        place = {value: n for n, value in enumerate(known["values"])} | {"": other + 1}
        places = np.array([place.get(value, other) for value in column.values], int)[column.codes]
    else:
        other = len(known["edges"])
        places = np.where(np.isnan(column), other + 1, np.searchsorted(known["edges"], column))
    return np.bincount(places, minlength=other + 2)


def _typical(column: Array | Categorical) -> float | str | None:
    if isinstance(column, Categorical):
        return column.values[np.bincount(column.codes).argmax()] or None
    present = column[np.isfinite(column)]
    return float(np.median(present)) if 2 * len(present) > len(column) else None


def _ends(graph: Graph, events: Array) -> Array:
    is_end = np.zeros(len(graph.entities), bool)
    is_end[graph.events.source[events]] = is_end[graph.events.target[events]] = True
    return is_end


def _thinned(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // _MOST_ROWS]


def _score_counts(scores: Array) -> Array:
    return np.histogram(scores[~np.isnan(scores)], _SCORE_EDGES)[0]


def _shares(counts: Array) -> list[float]:
    return [float(share) for share in (counts + 0.5) / (counts + 0.5).sum()]
