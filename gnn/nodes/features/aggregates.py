"""The mean, greatest and least of neighbours' values. Batch and online scoring both use this."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gnn.support.arrays import Array
from gnn.support.compiling import compiled, in_threads


class NeighbourGroups(NamedTuple):
    """Each group is a run of `neighbour` and `weight`, such as one entity's receivers."""

    start: Array
    stop: Array
    neighbour: Array  # rows of the values
    weight: Array

    @staticmethod
    def rows_of(matrix: sparse.csr_array, rows: Array) -> NeighbourGroups:
        start, stop = (matrix.indptr[places].astype(np.int64) for places in (rows, rows + 1))
        return NeighbourGroups(start, stop, matrix.indices.astype("i4", copy=False), matrix.data)

    @staticmethod
    def consecutive(sizes: Array, weight: Array | None = None) -> NeighbourGroups:
        """For values that are listed one group after another."""
        stop = sizes.cumsum()
        neighbour = np.arange(stop[-1], dtype=np.int32)
        weight = np.ones(len(neighbour), np.float32) if weight is None else weight
        return NeighbourGroups(stop - sizes, stop, neighbour, weight)


class Cells(NamedTuple):
    """Where each group's aggregates go: a row of `table`, from a column on."""

    table: Array
    row: Array
    column: Array | int


def aggregate(
    groups: NeighbourGroups,
    values: Array,
    cells: Cells,
    *,
    extremes: bool = False,
    earlier: Array | None = None,
) -> None:
    """Write each group's weighted mean and, with `extremes`, its greatest and least after that.

    With `earlier`, the cells already sum up neighbours of this weight, whom the group joins.
    """
    count = len(groups.start)
    rows, columns = cells.row.astype(np.int64, copy=False), np.full(count, cells.column)
    joined = np.zeros(count) if earlier is None else earlier.astype(np.float64)

    def work(part: slice) -> None:
        bounds = groups.start[part], groups.stop[part], rows[part], columns[part]
        _aggregate(
            bounds, joined[part], groups.neighbour, groups.weight, values, cells.table, extremes
        )

    if earlier is None:
        in_threads(work, count)
    else:  # one cell may be joined several times, in order
        work(slice(None))


@compiled
def _aggregate(
    groups: tuple[Array, Array, Array, Array],
    earlier: Array,
    neighbours: Array,
    weights: Array,
    values: Array,
    table: Array,
    extremes: bool,
) -> None:
    (starts, stops, rows, columns), width = groups, values.shape[1]
    total, most, least = np.empty(width), np.empty(width, np.float32), np.empty(width, np.float32)
    for group in range(len(starts)):
        if starts[group] == stops[group]:
            continue
        cells, total_weight = table[rows[group], columns[group] :], earlier[group]
        for column in range(width):
            total[column], most[column], least[column] = 0, -np.inf, np.inf
            if total_weight:
                total[column] = total_weight * cells[column]
                if extremes:
                    most[column], least[column] = cells[width + column], cells[2 * width + column]
        for entry in range(starts[group], stops[group]):
            neighbour, weight = neighbours[entry], weights[entry]
            total_weight += weight
            for column in range(width):
                value = values[neighbour, column]
                total[column] += weight * value
                most[column], least[column] = max(most[column], value), min(least[column], value)
        for column in range(width):
            cells[column] = total[column] / total_weight
            if extremes:
                cells[width + column], cells[2 * width + column] = most[column], least[column]
