"""Each entity's profile: its own columns, GDS centralities and statistics of its events."""

from collections.abc import Iterator

import numpy as np

from gnn.features.encoding import Vocabulary
from gnn.graph import Array, Categorical, Events, Graph

Feature = tuple[str, Array]

_LARGEST = 1e30  # so that sums of features stay finite in single precision


def profile(
    graph: Graph, entity_vocabulary: Vocabulary, event_vocabulary: Vocabulary
) -> dict[str, Array]:
    """Return a float32 array per feature, NaN where an entity has no such value."""
    return {
        name: np.clip(values.astype(np.float64), -_LARGEST, _LARGEST).astype(np.float32)
        for name, values in _features(graph, entity_vocabulary, event_vocabulary)
    }


def _features(
    graph: Graph, entity_vocabulary: Vocabulary, event_vocabulary: Vocabulary
) -> Iterator[Feature]:
    entities = graph.entities
    yield from entities.centralities.items()
    for name, values in entities.columns.numbers.items():
        yield f"own {name}", values
    for name, column in entities.columns.categories.items():
        for value in entity_vocabulary.get(name, []):
            yield f"own {name} is {value!r}", column.isin([value])
    for direction, events in graph.directions.items():
        partners = np.diff(graph.neighbours[direction].indptr)
        for name, values in _event_features(events, partners, event_vocabulary):
            yield f"{direction}: {name}", values
    if not graph.undirected:
        yield "two-way partners", graph.neighbours["out"].multiply(graph.neighbours["in"]).sum(1)


def _event_features(events: Events, partners: Array, vocabulary: Vocabulary) -> Iterator[Feature]:
    size, owner = len(partners), events.source
    count = np.bincount(owner, minlength=size)
    yield "events", count
    yield "partners", partners
    yield "events per partner", _ratio(count, partners)
    if events.time is not None:
        order = np.lexsort((events.time, owner))
        owners, gaps = owner[order], np.diff(events.time[order])
        within = owners[1:] == owners[:-1]
        yield from _statistics("gap", owners[1:][within], gaps[within], size)
    for name, values in events.columns.numbers.items():
        present = ~np.isnan(values)
        bounded = np.clip(values[present], -_LARGEST, _LARGEST)
        yield from _statistics(f"column {name}", owner[present], bounded, size)
    for name, column in events.columns.categories.items():
        yield f"distinct {name}", _distinct(owner, column, size)
        for value in vocabulary.get(name, []):
            matching = np.bincount(owner[column.isin([value])], minlength=size)
            yield f"share with {name} {value!r}", _ratio(matching, count)


def _statistics(name: str, owner: Array, values: Array, size: int) -> Iterator[Feature]:
    count, total = np.bincount(owner, minlength=size), np.bincount(owner, values, size)
    mean = _ratio(total, count)
    spread = np.sqrt(_ratio(np.bincount(owner, (values - mean[owner]) ** 2, size), count))
    least, greatest = np.full(size, np.inf), np.full(size, -np.inf)
    np.minimum.at(least, owner, values)
    np.maximum.at(greatest, owner, values)
    yield f"total {name}", total
    yield f"mean {name}", mean
    # The geometric mean, which one outlier cannot move far.
    yield f"typical {name}", np.sinh(_ratio(np.bincount(owner, np.arcsinh(values), size), count))
    yield f"spread of {name}", np.where(least == greatest, 0, spread)
    yield f"least {name}", np.where(count, least, np.nan)
    yield f"greatest {name}", np.where(count, greatest, np.nan)


def _distinct(owner: Array, column: Categorical, size: int) -> Array:
    kinds = max(len(column.values), 1)
    return np.bincount(
        np.unique(owner.astype(np.int64) * kinds + column.codes) // kinds, None, size
    )


def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.where(denominator > 0, numerator / np.maximum(denominator, 1), np.nan)
