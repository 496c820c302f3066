"""Choosing among the events' columns where there are too many to describe each entity by all.

Each column becomes over a hundred inputs of the trees, whose memory and time grow with that.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from gnn.features.encoding import fit_vocabulary
from gnn.graph import KIND, TYPE, Columns, Graph
from gnn.nodes import tuning
from gnn.support.arrays import Array


def telling_columns(graph: Graph, rows: Array, truth: Array) -> list[str] | None:
    """Return the columns whose means best separate these entities' classes, or None for all."""
    columns = graph.events.columns
    names = [*columns.numbers, *columns.categories]
    if len(names) <= tuning.MOST_EVENT_COLUMNS:
        return None
    strength = dict.fromkeys(names, 0.0)
    for name, values in _as_numbers(columns):
        for ends in (graph.events.source, graph.events.target):
            means = _means(ends, values, len(graph.entities))[rows]
            strength[name] = max(strength[name], _separation(means, truth))
    needed = {KIND, TYPE, *(name for of_role in graph.roles.values() for name in of_role)}
    return sorted(names, key=lambda name: (name not in needed, -strength[name]))[
        : tuning.MOST_EVENT_COLUMNS
    ]


def with_columns(graph: Graph, names: Collection[str] | None) -> Graph:
    if names is None:
        return graph
    columns = graph.events.columns
    kept = Columns(
        {name: values for name, values in columns.numbers.items() if name in names},
        {name: values for name, values in columns.categories.items() if name in names},
    )
    return replace(graph, events=replace(graph.events, columns=kept))


def _as_numbers(columns: Columns) -> Iterator[tuple[str, Array]]:
    for name, values in columns.numbers.items():
        yield name, np.arcsinh(values)
    for name, common in fit_vocabulary(columns).items():
        for value in common:
            yield name, columns.categories[name].isin([value]).astype(float)


def _means(ends: Array, values: Array, entities: int) -> Array:
    is_present = ~np.isnan(values)
    totals = np.bincount(ends[is_present], values[is_present], entities)
    counts = np.bincount(ends[is_present], minlength=entities)
    return np.asarray(np.divide(totals, counts, out=np.full(entities, np.nan), where=counts > 0))


def _separation(values: Array, truth: Array) -> float:
    """Return the Mann-Whitney statistic in standard errors, among the values that are there."""
    from scipy.stats import rankdata  # slow to import, and needed for wide tables only

    is_threat = truth[~np.isnan(values)] == 1
    threats, others = int(is_threat.sum()), int((~is_threat).sum())
    if not (threats and others):
        return 0.0
    rank_sum = rankdata(values[~np.isnan(values)])[is_threat].sum()
    excess = rank_sum - threats * (threats + others + 1) / 2
    return float(abs(excess) / np.sqrt(threats * others * (threats + others + 1) / 12))
