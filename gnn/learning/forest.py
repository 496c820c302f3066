"""Decision trees as flat arrays, applied by a compiled loop.

It gives LightGBM's own scores several times sooner, as `docs/benchmarks.md` records.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gnn.support.arrays import Array
from gnn.support.compiling import compiled, in_threads

_TILE = 64  # rows that descend a tree together
_FIELD = re.compile(r"^(\w+)=(.*)$", re.MULTILINE)


class Nodes(NamedTuple):
    """A tree's splits and leaves, from its root on. A leaf leads to itself."""

    column: Array
    threshold: Array
    children: Array  # four a node: if at most the threshold, if above, if missing, and a filler
    value: Array  # of a split too: the mean of its leaves


class Forest(NamedTuple):
    roots: Array
    depths: Array
    nodes: Nodes
    outputs: int  # the trees take turns at these
    last_column: int

    @staticmethod
    def of(trees: Iterable[tuple[int, Nodes]], outputs: int = 1) -> Forest:
        """Join trees, each given with its depth."""
        depths, parts = zip(*trees, strict=True)
        sizes = np.array([len(tree.value) for tree in parts])
        roots = sizes.cumsum() - sizes
        nodes = Nodes(*map(np.concatenate, zip(*parts, strict=True)))
        nodes = nodes._replace(children=(nodes.children + roots.repeat(4 * sizes)).astype("u4"))
        return Forest(roots, np.array(depths), nodes, outputs, int(nodes.column.max()))

    @staticmethod
    def parse(text: str) -> Forest:
        """Read LightGBM's text."""
        header, *texts = text.partition("end of trees")[0].split("\nTree=")
        return Forest.of(map(_parse_tree, texts), int(dict(_FIELD.findall(header))["num_class"]))

    def raw_scores(self, x: Array) -> Array:
        """Return [rows, outputs]."""
        x, out = np.ascontiguousarray(x, np.float32), np.zeros((len(x), self.outputs))
        if x.shape[1] <= self.last_column:
            raise ValueError("The trees read more columns than they were given.")
        arrays = self.roots, self.depths, *self.nodes
        in_threads(lambda rows: _descend(arrays, x[rows], out[rows]), len(x))
        return out

    def contributions(self, x: Array) -> Array:
        """Return [rows, columns]: how far the splits on each column moved the score (Saabas)."""
        out = np.zeros(x.shape, np.float32)
        _credit((self.roots, *self.nodes), np.ascontiguousarray(x, np.float32), out)
        return out


def _parse_tree(text: str) -> tuple[int, Nodes]:
    """Return a tree's depth and its nodes."""
    fields = dict(_FIELD.findall(text))

    def numbers(name: str, kind: type = int) -> Array:
        return np.array(fields[name].split(), kind)

    values, thresholds = numbers("leaf_value", float), numbers("threshold", float)
    splits, leaves = len(thresholds), len(values)
    left, right = (  # LightGBM writes leaf n as ~n
        np.where(child < 0, splits + ~child, child)
        for child in (numbers("left_child"), numbers("right_child"))
    )
    # Where training saw no missing value, one counts as 0.
    flags = numbers("decision_type")
    has_seen_missing, default_is_left = flags >> 2, flags & 2
    missing = np.where(np.where(has_seen_missing, default_is_left, thresholds >= 0), left, right)
    depth = np.zeros(splits + leaves, int)
    for split in range(splits):
        depth[left[split]] = depth[right[split]] = depth[split] + 1
    of_splits = np.stack([left, right, missing, missing], axis=1).ravel()
    of_leaves = np.arange(splits, splits + leaves).repeat(4)
    return depth.max(), Nodes(
        column=np.pad(numbers("split_feature"), (0, leaves)).astype("u4"),
        threshold=np.pad(thresholds, (0, leaves)),
        children=np.concatenate([of_splits, of_leaves]),
        value=np.r_[numbers("internal_value", float)[:splits], values],
    )


@compiled
def _descend(forest: tuple[Array, ...], x: Array, out: Array) -> None:
    """Add each row's leaves to `out`. No branch depends on the data, so rows' steps overlap."""
    roots, depths, column, threshold, children, value = forest
    at = np.empty(_TILE, np.uint32)
    for start in range(0, len(x), _TILE):
        tile = x[start : start + _TILE]
        for tree in range(len(roots)):
            at[: len(tile)] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(tile)):
                    node = at[row]
                    cell = tile[row, column[node]]
                    way = np.uint32(cell > threshold[node]) + np.uint32(2) * np.uint32(cell != cell)
                    at[row] = children[np.uint32(4) * node + way]
            output = tree % out.shape[1]
            for row in range(len(tile)):
                out[start + row, output] += value[at[row]]


@compiled
def _credit(forest: tuple[Array, ...], x: Array, out: Array) -> None:
    roots, column, threshold, children, value = forest
    for row in range(len(x)):
        for root in roots:
            node = np.int64(root)
            while children[4 * node] != node:
                cell = x[row, column[node]]
                child = np.int64(children[4 * node + (cell > threshold[node]) + 2 * (cell != cell)])
                out[row, column[node]] += value[child] - value[node]
                node = child
