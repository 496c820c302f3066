"""The mean over neighbours as one fused gather over compressed sparse rows."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag


class _WeightedRows:
    """A sparse matrix on a device. Its product never builds a tensor with a row per edge."""

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self.bounds = torch.as_tensor(matrix.indptr, dtype=torch.int32, device=device)
        self.starts = self.bounds[:-1]
        self.columns = torch.as_tensor(matrix.indices, dtype=torch.int32, device=device)
        self.weights = torch.as_tensor(matrix.data, dtype=torch.float32, device=device)
        self._shape = matrix.shape

    @cached_property
    def sparse(self) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            return torch.sparse_csr_tensor(self.bounds, self.columns, self.weights, self._shape)

    def times(self, x: Tensor) -> Tensor:
        # cuSPARSE spreads a hub's row over the GPU, where a bag would give it one thread block.
        if x.is_cuda:
            return self.sparse @ x.detach()
        return embedding_bag(
            self.columns,
            x.detach().contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.weights,
        )


class NeighbourMean:
    """Maps x [columns, channels] to each row's mean over its neighbours, or 0 without any."""

    def __init__(self, neighbours: csr_array, device: torch.device) -> None:
        degree = np.diff(neighbours.indptr)
        self._matrix = csr_array(
            ((1 / np.maximum(degree, 1)).repeat(degree), neighbours.indices, neighbours.indptr),
            neighbours.shape,
        )
        self._device = device
        self.rows = _WeightedRows(self._matrix, device)

    @cached_property
    def transposed(self) -> _WeightedRows:
        """The gradient is a gather too, so it needs no atomic additions."""
        return _WeightedRows(self._matrix.T.tocsr(), self._device)

    def __call__(self, x: Tensor) -> Tensor:
        mean: Tensor = _Product.apply(x, self)
        return mean

    def greatest(self, x: Tensor) -> Tensor:
        """Return each row's maximum over its neighbours, without a gradient."""
        return embedding_bag(self.rows.columns, x.detach(), self.rows.starts, mode="max")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, mean: NeighbourMean) -> Tensor:
        ctx.mean = mean
        return mean.rows.times(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.mean.transposed.times(gradients[0]), None
