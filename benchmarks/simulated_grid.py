"""A grid on which a label follows from the neighbours' counts and labels, as in Minesweeper."""

import numpy as np

from gnn.graph import Columns, Entities, Events, Graph


def mine_field(side: int, seed: int) -> Graph:
    """A fifth of the cells are threats. Half show how many of their eight neighbours are."""
    random, size = np.random.default_rng(seed), side * side
    cell = np.arange(size).reshape(side, side)
    across, down = (cell[:, :-1], cell[:, 1:]), (cell[:-1], cell[1:])
    diagonals = (cell[:-1, :-1], cell[1:, 1:]), (cell[:-1, 1:], cell[1:, :-1])
    source, target = (
        np.concatenate([cells.ravel() for cells in ends])
        for ends in zip(across, down, *diagonals, strict=True)
    )
    label = (random.random(size) < 0.2).astype(int)
    count = np.bincount(source, label[target], size) + np.bincount(target, label[source], size)
    shown = Columns({"count": np.where(random.random(size) < 0.5, np.nan, count)})
    keys = np.array([f"c{index:06}" for index in range(size)], object)
    return Graph(Entities(keys, label, columns=shown), Events(source, target), undirected=True)
