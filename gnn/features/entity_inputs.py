"""What the network and the trees see of each entity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse

from gnn.compiling import compiled, in_threads, together
from gnn.features import encoding
from gnn.features.event_statistics import EventStatistics
from gnn.features.feature import Feature
from gnn.features.neighbours import known_threats
from gnn.features.profile import profile
from gnn.features.screening import with_columns
from gnn.features.ties import Ties
from gnn.graph import Array, Graph
from gnn.neighbourhoods import Neighbourhoods

_ROWS_IN_CACHE = 4_096


@dataclass(frozen=True)
class Layout:
    """Where `for_trees` puts what: the profile, blocks as wide as it, then the known threats."""

    features: int
    directions: int

    @property
    def names(self) -> tuple[str, ...]:
        return ("any",) if self.directions == 1 else ("out", "in")

    @property
    def own(self) -> slice:
        return self._block(0)

    @property
    def means(self) -> list[slice]:
        """The means over the network's relations: each direction, then the close partners.

        A direction's mean is followed by its greatest and its least, and the last by two hops.
        """
        return [self._block(1 + 3 * relation) for relation in range(self.directions + 1)]

    @property
    def labels(self) -> int:
        return (3 + 3 * self.directions) * self.features

    def threats(self, direction: int) -> int:
        """Return the column that weighs the known threats among partners. Their rate follows.

        The close partners count as the direction after the last.
        """
        return self.labels + 2 * direction * (1 + self.directions)

    def _block(self, index: int) -> slice:
        return slice(index * self.features, (index + 1) * self.features)


class EntityInputs:
    """A graph's features, encoded as the model's settings say. Empty settings are fitted.

    With `room` for more entities, the running statistics are kept.
    """

    def __init__(
        self,
        graph: Graph,
        settings: dict[str, Any],
        arrays: dict[str, Array],
        device: torch.device,
        room: int = 0,
    ) -> None:
        entities = graph.entities
        described = with_columns(graph, settings.get("eventColumns"))
        if "features" not in settings:
            settings["entityVocabulary"] = encoding.fit_vocabulary(entities.columns)
            settings["eventVocabulary"] = encoding.fit_vocabulary(described.events.columns)
        statistics, ties = together(
            lambda: EventStatistics(described, settings["eventVocabulary"], len(entities) + room),
            lambda: Ties.of(graph),
        )
        found = dict(profile(graph, ties, statistics, settings["entityVocabulary"]))
        self.features = [Feature(*own) for own in settings.setdefault("features", list(found))]
        self.layout = Layout(len(self.features), len(graph.neighbours))
        self.graph, self.close, self._device = graph, ties.close, device
        self.running = (statistics, ties.shared) if room else None
        self.first_time = statistics.first_time[: len(entities)]
        if entities.time is not None:
            np.fmin(self.first_time, entities.time, out=self.first_time)
        self.raw = np.empty((len(entities), len(self.features)), np.float32)
        by_name = {feature.name: values for feature, values in found.items()}
        # A graph with one kind or event type has no column for it.
        absent = np.full(len(entities), np.nan, np.float32)
        columns = [by_name.get(feature.name, absent) for feature in self.features]
        for start in range(0, len(entities), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            for index, values in enumerate(columns):
                self.raw[rows, index] = values[rows]
        if "quantiles" not in arrays:
            # Transaction nodes that became events are still in the arrays, but count for nothing.
            present = entities.is_scored.copy()
            present[graph.events.source] = present[graph.events.target] = True
            arrays["quantiles"] = encoding.fit_quantiles(self.raw[present])
        self.normal_scores = encoding.NormalScores(arrays["quantiles"])

    @cached_property
    def x(self) -> Array:
        return self.normal_scores(self.raw)

    @cached_property
    def now(self) -> float:
        times = (t for t in (self.graph.events.time, self.first_time) if t is not None)
        return float(max(np.fmax.reduce(own, initial=-np.inf) for own in times))

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.x, [*self.graph.neighbours.values(), self.close], self._device)

    def threats_nearby(self, label: Array) -> Array:
        return known_threats(self.graph, self.close, label)

    def for_trees(self, rows: Array, threats_nearby: Array) -> Array:
        """`threats_nearby` has one row for each of `rows`."""
        layout = self.layout
        out = np.zeros((len(rows), layout.labels + 2 * threats_nearby.shape[1]), np.float32)
        out[:, layout.own] = self.raw[rows]
        out[:, layout.labels :] = threats_nearby.reshape(len(rows), out.shape[1] - layout.labels)
        for direction, matrix in enumerate(self.graph.neighbours.values()):
            _pooled(matrix, rows, self.x, out, layout.means[direction].start, extremes=True)
        _pooled(self.close, rows, self.x, out, layout.means[-1].start)
        _pooled(self.graph.partners, rows, self._partners_mean, out, layout.means[-1].stop)
        return out

    @cached_property
    def _partners_mean(self) -> Array:
        means = np.zeros_like(self.x)
        _pooled(self.graph.partners, np.arange(len(means)), self.x, means, 0)
        return means


def _pooled(
    matrix: sparse.csr_array, rows: Array, x: Array, out: Array, first: int, extremes: bool = False
) -> None:
    """From column `first` on, write each row's weighted mean, and perhaps its extremes."""
    parts = (own.astype(np.int32, copy=False) for own in (matrix.indptr, matrix.indices))
    arrays = *parts, matrix.data
    in_threads(
        lambda own: _pool(arrays, rows[own].astype(np.int64), x, out[own], first, extremes),
        len(rows),
    )


@compiled
def _pool(
    matrix: tuple[Array, ...], rows: Array, x: Array, out: Array, first: int, extremes: bool
) -> None:
    (starts, partners, weights), width = matrix, x.shape[1]
    total, most, least = np.empty(width), np.empty(width, np.float32), np.empty(width, np.float32)
    for place in range(len(rows)):
        start, stop, weight = starts[rows[place]], starts[rows[place] + 1], 0.0
        if start == stop:
            continue
        for column in range(width):
            total[column], most[column], least[column] = 0, -np.inf, np.inf
        for entry in range(start, stop):
            partner, own = partners[entry], weights[entry]
            weight += own
            for column in range(width):
                value = x[partner, column]
                total[column] += own * value
                most[column], least[column] = max(most[column], value), min(least[column], value)
        for column in range(width):
            out[place, first + column] = total[column] / weight
            if extremes:
                out[place, first + width + column] = most[column]
                out[place, first + 2 * width + column] = least[column]
