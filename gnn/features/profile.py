"""Each entity's profile: its own columns, GDS centralities and statistics of its events."""

from collections.abc import Iterator

import numpy as np

from gnn.features.encoding import Vocabulary
from gnn.features.event_statistics import EventStatistics
from gnn.features.feature import LARGEST, Feature
from gnn.features.sharing import sharing
from gnn.features.ties import Ties
from gnn.graph import Array, Graph

_CENTRALITIES = {
    "pageRank": "PageRank",
    "betweenness": "betweenness",
    "coreNumber": "core number",
    "triangles": "triangles of partners",
}


def profile(
    graph: Graph, ties: Ties, statistics: EventStatistics, vocabulary: Vocabulary
) -> Iterator[tuple[Feature, Array]]:
    """Yield a value for each entity, NaN where it has none."""
    entities = graph.entities
    running = zip(statistics.features, statistics.read(np.arange(len(entities))).T, strict=True)
    for name, values in entities.centralities.items():
        yield Feature(name, _CENTRALITIES[name], name), values
    yield next(running)
    yield from ties.features.items()
    yield from sharing(graph).items()
    for name, values in entities.columns.numbers.items():
        key = f"own {name}"
        yield Feature(key, name, key, column=name), values.clip(-LARGEST, LARGEST)
    for name, column in entities.columns.categories.items():
        for value in vocabulary.get(name, []):
            yield category_feature(name, value), column.isin([value])
    yield from running


def category_feature(column: str, value: str) -> Feature:
    key, words = f"own {column}", f"{column} is {value or 'missing'}"
    return Feature(f"{key} is {value!r}", words, key, "yes or no", column)
