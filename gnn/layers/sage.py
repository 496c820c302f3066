"""GraphSAGE (Hamilton, Ying and Leskovec, 2017), with a separate mean for each direction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from gnn.graph import Array
from gnn.layers.aggregation import NeighbourMean


class SAGELayer(nn.Module):
    """out_i = b + W x_i + the sum over directions d of W_d mean(x_j for j in N_d(i)).

    It equals one of PyG's `SAGEConv` per direction, with a single root weight and bias.
    """

    def __init__(self, in_channels: int, out_channels: int, directions: int) -> None:
        super().__init__()
        self.root = nn.Linear(in_channels, out_channels)
        self.neighbours = nn.ModuleList(
            nn.Linear(in_channels, out_channels, bias=False) for _ in range(directions)
        )

    def forward(self, x: Tensor, means: Sequence[Tensor]) -> Tensor:
        """x and each mean: [rows, in_channels]. Returns [rows, out_channels]."""
        out: Tensor = self.root(x)
        for weight, mean in zip(self.neighbours.parameters(), means, strict=True):
            out = out.addmm_(mean, weight.T)
        return out


@dataclass(frozen=True)
class Batch:
    """All that two layers need in order to score `rows`, which index `x`."""

    x: Tensor
    first_means: list[Tensor]
    rows: Tensor
    second_means: list[NeighbourMean]


class Neighbourhoods:
    """A graph on a device. The first layer's means have no parameters, so they are made once."""

    def __init__(self, x: Tensor, neighbours: Sequence[sparse.csr_array]) -> None:
        self._x = x
        self._neighbours = neighbours
        self._first_means = [NeighbourMean(matrix, x.device)(x) for matrix in neighbours]

    def batch(self, rows: Array) -> Batch:
        """Keep only `rows` and their neighbours: no other entity's first layer is needed."""
        parts = [matrix[rows] for matrix in self._neighbours]
        needed = np.zeros(len(self._x), bool)
        for positions in (rows, *(part.indices for part in parts)):
            needed[positions] = True
        kept, device = needed.nonzero()[0], self._x.device
        # Indexing copies, which a batch of nearly every entity does not repay.
        if len(kept) > 0.9 * len(needed):
            x, first_means = self._x, self._first_means
        else:
            index = torch.as_tensor(kept, device=device)
            x, first_means = self._x[index], [mean[index] for mean in self._first_means]
            rows, parts = (needed.cumsum() - 1)[rows], [part[:, kept] for part in parts]
        second_means = [NeighbourMean(part, device) for part in parts]
        return Batch(x, first_means, torch.as_tensor(rows, device=device), second_means)


class GraphSAGE(nn.Module):
    """Two layers with LayerNorm, and a head that also sees the first layer's output."""

    def __init__(
        self, in_channels: int, directions: int, hidden_channels: int = 64, dropout: float = 0.2
    ) -> None:
        super().__init__()
        self.first = SAGELayer(in_channels, hidden_channels, directions)
        self.second = SAGELayer(hidden_channels, hidden_channels, directions)
        self.first_norm = nn.LayerNorm(hidden_channels)
        self.second_norm = nn.LayerNorm(hidden_channels)
        self.head = nn.Linear(hidden_channels, 1)
        self.skip = nn.Linear(hidden_channels, 1, bias=False)
        self.dropout = dropout

    def forward(self, batch: Batch) -> Tensor:
        """Returns one logit for each of `batch.rows`."""
        hidden = self._activate(self.first_norm(self.first(batch.x, batch.first_means)))
        own = hidden.index_select(0, batch.rows)
        out = self.second(own, [mean(hidden) for mean in batch.second_means])
        logits: Tensor = self.head(self._activate(self.second_norm(out))) + self.skip(own)
        return logits.squeeze(1)

    def _activate(self, x: Tensor) -> Tensor:
        x = x.relu_()
        if not (self.training and self.dropout):
            return x
        # Drawing a mask per row costs more on a CPU than the layer does, so rows share 1,024.
        masks = nn.functional.dropout(x.new_ones(1024, x.shape[1]), self.dropout)
        return x * masks.index_select(0, torch.randint(1024, (len(x),), device=x.device))
