"""How far new data and its scores lie from those of training, by the population stability index."""

import numpy as np

from gnn.graph import KIND, TYPE, Categorical, Columns, Graph
from gnn.support.arrays import Array, thinned
from gnn.support.records import Record, optional

NOTABLE = 0.25  # the usual reading of the index: above it, the population has changed
LEAST_ITEMS = 30

_SCORE_EDGES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 1)
_DECILES = np.linspace(0.1, 0.9, 9)
_COMMON_VALUES, _COMMON_SHARE = 8, 0.02
_MOST_ROWS = 200_000


class Histogram(Record):
    """A column's bins: ranges of numbers or common values, then the rest, then the missing."""

    edges: list[float] | None = optional()
    values: list[str] | None = optional()
    shares: list[float] = []
    typical: float | str | None = None  # the median, or the commonest value

    @staticmethod
    def of(column: Array | Categorical) -> Histogram:
        if isinstance(column, Categorical):
            counts = np.bincount(column.codes, minlength=len(column.values))
            commonest = np.argsort(-counts, kind="stable")[:_COMMON_VALUES]
            common = commonest[counts[commonest] > _COMMON_SHARE * counts.sum()]
            bins = Histogram(values=[value for code in common if (value := column.values[code])])
        else:
            present = column[np.isfinite(column)]
            edges = np.quantile(present, _DECILES, method="lower") if len(present) else present
            bins = Histogram(edges=np.unique(edges).tolist())
        return bins.replace(shares=_shares(bins.count(column)), typical=_typical(column))

    def count(self, column: Array | Categorical) -> Array:
        """Return how many of the column's values fall into each bin."""
        values, edges = self.values or [], self.edges or []
        rest = len(values or edges)
        if isinstance(column, Categorical):
            bin_of = {value: place for place, value in enumerate(values)} | {"": rest + 1}
            bins = np.array([bin_of.get(value, rest) for value in column.values], int)[column.codes]
        else:
            bins = np.where(np.isnan(column), rest + 1, np.searchsorted(edges, column))
        return np.bincount(bins, minlength=rest + 2)


class Reference(Record):
    """The input columns as training saw them."""

    events: dict[str, Histogram]
    entities: dict[str, Histogram]

    @staticmethod
    def of(graph: Graph, among_events: Array | None = None) -> Reference:
        rows = np.arange(len(graph.events)) if among_events is None else among_events.nonzero()[0]
        return Reference(
            events=_histograms(graph.events.columns, rows),
            entities=_histograms(graph.entities.columns, np.arange(len(graph.entities))),
        )


class Drift(Record):
    psi: float
    column: str | None = None  # or None for the scores
    was: float | str | None = None  # what was typical
    now: float | str | None = None


def of_columns(reference: Reference, graph: Graph, is_new: Array) -> list[Drift]:
    """Judge the new events, and all entities: a later node table may have changed any of them."""
    events, entities = graph.events, graph.entities
    found = _compared(reference.events, events.columns, np.flatnonzero(is_new))
    found += _compared(reference.entities, entities.columns, np.arange(len(entities)))
    if entities.time is not None:  # they are transactions, which come as events do
        newcomers = np.flatnonzero(graph.is_end_of(is_new) & ~graph.is_end_of(~is_new))
        found += _compared(reference.entities, entities.columns, newcomers, with_missing=False)
    return found


def score_shares(scores: Array) -> list[float]:
    """Return the share of these probabilities in each range, as a reference for `of_scores`."""
    return _shares(_score_counts(scores))


def of_scores(reference: list[float], scores: Array) -> list[Drift]:
    """Return the scores' drift, or nothing if they are too few to judge."""
    counts = _score_counts(scores)
    if counts.sum() < LEAST_ITEMS:
        return []
    return [Drift(psi=stability_index(np.array(reference), counts))]


def stability_index(expected: Array, counts: Array) -> float:
    """Return the index, less what a sample of this size shows by chance."""
    size = counts.sum()
    before, after = np.array(_shares(expected * size)), np.array(_shares(counts))
    index = (after - before) @ np.log(after / before)
    # By chance, the index times the size is chi-squared. Take off its mean, and two deviations.
    freedom = max(int((expected * size + counts >= 1).sum()) - 1, 0)
    by_chance = (freedom + 2 * (2 * freedom) ** 0.5) / size
    return max(float(index - by_chance), 0)


def _histograms(columns: Columns, rows: Array) -> dict[str, Histogram]:
    if len(rows) < LEAST_ITEMS:
        return {}
    sample = _sample(columns, rows)
    return {name: Histogram.of(sample[name]) for name in sample if name not in (KIND, TYPE)}


def _compared(
    reference: dict[str, Histogram], columns: Columns, rows: Array, with_missing: bool = True
) -> list[Drift]:
    found, bins = [], slice(None if with_missing else -1)
    for name, column in _sample(columns, rows).items():
        if (histogram := reference.get(name)) is None:
            continue
        counts, expected = histogram.count(column)[bins], np.array(histogram.shares)[bins]
        if counts.sum() >= LEAST_ITEMS:
            psi = stability_index(expected / expected.sum(), counts)
            found.append(Drift(psi=psi, column=name, was=histogram.typical, now=_typical(column)))
    return found


def _sample(columns: Columns, rows: Array) -> dict[str, Array | Categorical]:
    sample = columns[thinned(rows, _MOST_ROWS)]
    return {**sample.numbers, **sample.categories}


def _typical(column: Array | Categorical) -> float | str | None:
    if isinstance(column, Categorical):
        return column.values[np.bincount(column.codes).argmax()] or None
    present = column[np.isfinite(column)]
    return float(np.median(present)) if 2 * len(present) > len(column) else None


def _score_counts(scores: Array) -> Array:
    return np.histogram(scores[~np.isnan(scores)], _SCORE_EDGES)[0]


def _shares(counts: Array) -> list[float]:
    """Half an item in each bin keeps an empty one from counting for much."""
    return [float(share) for share in (counts + 0.5) / (counts + 0.5).sum()]
