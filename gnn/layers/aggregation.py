"""Weighted sums over neighbours, as one fused gather over compressed sparse rows."""

import warnings
from functools import cached_property
from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag


class Gather:
    """A sparse matrix on a device. Its product never builds a tensor with a row per edge."""

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self._matrix = matrix
        self.bounds = torch.as_tensor(matrix.indptr, dtype=torch.int32, device=device)
        self.columns = torch.as_tensor(matrix.indices, dtype=torch.int32, device=device)
        self.weights = torch.as_tensor(matrix.data, dtype=torch.float32, device=device)

    @cached_property
    def sparse(self) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            return torch.sparse_csr_tensor(
                self.bounds, self.columns, self.weights, self._matrix.shape
            )

    @cached_property
    def transposed(self) -> Gather:
        """The gradient is a gather too, so it needs no atomic additions."""
        return Gather(self._matrix.T.tocsr(), self.weights.device)

    def __call__(self, x: Tensor) -> Tensor:
        """x: [columns, channels]. Returns [rows, channels], with 0 for an empty row."""
        product: Tensor = _Product.apply(x, self)
        return product

    def times(self, x: Tensor) -> Tensor:
        # cuSPARSE spreads a hub's row over the GPU, where a bag would give it one thread block.
        if x.is_cuda:
            return self.sparse @ x.detach()
        return embedding_bag(
            self.columns,
            x.detach().contiguous(),
            self.bounds[:-1],
            mode="sum",
            per_sample_weights=self.weights,
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gather: Gather) -> Tensor:
        ctx.gather = gather
        return gather.times(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.gather.transposed.times(gradients[0]), None
