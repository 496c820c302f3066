"""Neighbour sampling: at most `FAN_OUT` entries from each wanted row of a sparse matrix.

A longer row gives evenly spaced entries from a random start. Each entry is then equally likely
and none repeats, at the cost of one random number a row.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnn.layers.aggregation import Gather
from gnn.support.arrays import Array
from gnn.support.compiling import compiled

FAN_OUT = 10


class Sample(NamedTuple):
    """One value for each picked entry."""

    place: Tensor  # among the wanted rows
    column: Tensor
    weight: Tensor  # scaled to sum to 1 within a row


def sample(matrix: Gather, rows: Tensor) -> Sample:
    phase = torch.rand(len(rows), device=rows.device)
    if rows.is_cuda:
        return in_fixed_shapes(matrix, rows, phase)
    arrays = (matrix.bounds, matrix.columns, matrix.weights, rows, phase)
    return Sample(*map(torch.from_numpy, _ragged(*(array.numpy() for array in arrays))))


def in_fixed_shapes(matrix: Gather, rows: Tensor, phase: Tensor) -> Sample:
    """Pad short rows with weights of 0, so that the host never waits to learn a size."""
    start = matrix.bounds[rows, None]
    length = matrix.bounds[rows + 1, None] - start
    steps = torch.arange(FAN_OUT, device=rows.device)
    spaced = ((steps + phase[:, None].double()) * length / FAN_OUT).long()
    entry = (start + torch.where(length > FAN_OUT, spaced, steps)) * (steps < length)
    weight = matrix.weights[entry] * (steps < length)
    return Sample(
        torch.arange(len(rows), device=rows.device)[:, None].expand(-1, FAN_OUT).ravel(),
        matrix.columns[entry].ravel().long(),
        (weight / weight.sum(1, keepdim=True).clamp(min=1e-30)).ravel(),
    )


@compiled
def _ragged(
    bounds: Array, columns: Array, weights: Array, rows: Array, phase: Array
) -> tuple[Array, Array, Array]:
    most, size = len(rows) * FAN_OUT, 0
    place, column = np.empty(most, np.int64), np.empty(most, np.int64)
    weight = np.empty(most, np.float32)
    for index in range(len(rows)):
        start, first, total = bounds[rows[index]], size, 0.0
        length = bounds[rows[index] + 1] - start
        for step in range(min(length, FAN_OUT)):
            offset = int((step + phase[index]) * length / FAN_OUT) if length > FAN_OUT else step
            place[size], column[size] = index, columns[start + offset]
            weight[size] = weights[start + offset]
            total, size = total + weight[size], size + 1
        for picked in range(first, size):
            weight[picked] /= max(total, 1e-30)
    return place[:size], column[:size], weight[:size]
