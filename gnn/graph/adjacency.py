"""Sparse matrices of who is linked to whom."""

import numpy as np
from scipy import sparse

from gnn.support.arrays import Array


def adjacency(rows: Array, columns: Array, size: int) -> sparse.csr_array:
    """Return a square matrix with a 1 for each distinct pair of a row and a column."""
    cells = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), cells), (size, size))
    matrix.data[:] = 1
    return matrix


def row_normalised(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to sum to 1, so that a product takes the mean over its neighbours."""
    scale = 1 / np.maximum(matrix.sum(1), 1e-30, dtype=np.float32)
    weights = scale.repeat(np.diff(matrix.indptr)) * matrix.data
    return sparse.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape)
