"""Each entity's profile: its columns, GDS centralities, ties, and statistics of its events."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gnn.features.encoding import Vocabulary, fit_vocabulary
from gnn.graph import Graph
from gnn.graph.identifiers import shared_uses
from gnn.nodes.features.event_statistics import PARTNERS, EventStatistics
from gnn.nodes.features.feature import LARGEST, Feature
from gnn.nodes.features.screening import with_columns
from gnn.nodes.features.sharing import Uses, sharing_features
from gnn.nodes.features.ties import Ties
from gnn.support.arrays import Array
from gnn.support.compiling import together
from gnn.support.records import Record

_CENTRALITIES = {
    "pageRank": "PageRank",
    "betweenness": "betweenness",
    "coreNumber": "core number",
    "triangles": "triangles of partners",
}
_ROWS_IN_CACHE = 4_096


class ProfileColumns(Record):
    """Which of the input's columns, and which of their values, the profile describes."""

    event_columns: list[str] | None = None  # or all
    entity_vocabulary: Vocabulary
    event_vocabulary: Vocabulary

    @staticmethod
    def fit(graph: Graph, event_columns: list[str] | None = None) -> ProfileColumns:
        return ProfileColumns(
            event_columns=event_columns,
            entity_vocabulary=fit_vocabulary(graph.entities.columns),
            event_vocabulary=fit_vocabulary(with_columns(graph, event_columns).events.columns),
        )


@dataclass(frozen=True)
class Profiles:
    values: dict[Feature, Array]  # one for each entity, or NaN
    ties: Ties
    statistics: EventStatistics
    uses: Uses

    @staticmethod
    def of(graph: Graph, columns: ProfileColumns, spare_entities: int = 0) -> Profiles:
        entities, described = graph.entities, with_columns(graph, columns.event_columns)
        size = len(entities) + spare_entities
        statistics, ties = together(
            lambda: EventStatistics(described, columns.event_vocabulary, size),
            lambda: Ties.of(graph),
        )
        if entities.time is not None:
            first_time = statistics.first_time[: len(entities)]
            np.fmin(first_time, entities.time, out=first_time)
        uses = shared_uses(graph)
        values = dict(_features(graph, ties, statistics, uses, columns.entity_vocabulary))
        return Profiles(values, ties, statistics, uses)

    def table(self, features: list[Feature]) -> Array:
        """Return [entities, features], with NaN for a feature that this graph lacks."""
        size = len(self.values[PARTNERS])
        by_name = {feature.name: values for feature, values in self.values.items()}
        absent = np.full(size, np.nan, np.float32)
        columns = [by_name.get(feature.name, absent) for feature in features]
        table = np.empty((size, len(features)), np.float32)
        for start in range(0, size, _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            for index, values in enumerate(columns):
                table[rows, index] = values[rows]
        return table


def category_feature(column: str, value: str) -> Feature:
    key, words = f"own {column}", f"{column} is {value or 'missing'}"
    return Feature(f"{key} is {value!r}", words, key, "yes or no", column)


def _features(
    graph: Graph, ties: Ties, statistics: EventStatistics, uses: Uses, vocabulary: Vocabulary
) -> Iterator[tuple[Feature, Array]]:
    entities = graph.entities
    running = statistics.read(np.arange(len(entities))).T
    partners, *of_events = zip(statistics.features, running, strict=True)
    for name, values in entities.centralities.items():
        yield Feature(name, _CENTRALITIES[name], name), values
    yield partners
    yield from ties.features.items()
    yield from sharing_features(graph, uses).items()
    for name, values in entities.columns.numbers.items():
        key = f"own {name}"
        yield Feature(key, name, key, column=name), values.clip(-LARGEST, LARGEST)
    for name, column in entities.columns.categories.items():
        for value in vocabulary.get(name, []):
            yield category_feature(name, value), column.isin([value])
    yield from of_events
