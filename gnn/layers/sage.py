"""GraphSAGE, with a separate mean for each relation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from gnn.layers.network import Network, Weights

HIDDEN_CHANNELS = 64  # also the size of the vector index on `threatEmbedding`
_DROPOUT_MASKS = 256  # rows share so many, as one a row costs more on a CPU than the layer does


@dataclass(frozen=True)
class Batch:
    """All that two layers need in order to score some rows."""

    inputs: Tensor  # [entities, (1 + relations) * in_channels], of the rows and their neighbours
    pool: Callable[[Tensor], Tensor]  # [entities, channels] to [rows, (1 + relations) * channels]


class GraphSAGE(Network):
    """Classifies entities by two layers with LayerNorm, and a head that sees both.

    From "Inductive Representation Learning on Large Graphs" (Hamilton, Ying and Leskovec, 2017).
    A layer computes

        b + W x_i + the sum over relations r of W_r mean(x_j for j in N_r(i))

    which equals one of PyG's `SAGEConv` per relation, with a single root weight and bias. Here x_i
    and its means lie side by side, so a layer is one gather and one matrix product.
    """

    log_class_weight: Tensor

    def __init__(
        self,
        in_channels: int,
        relations: int,
        hidden_channels: int = HIDDEN_CHANNELS,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        self.first = nn.Linear((1 + relations) * in_channels, hidden_channels)
        self.second = nn.Linear((1 + relations) * hidden_channels, hidden_channels)
        self.first_norm = nn.LayerNorm(hidden_channels)
        self.second_norm = nn.LayerNorm(hidden_channels)
        self.head = nn.Linear(hidden_channels, 1)
        self.skip = nn.Linear(hidden_channels, 1, bias=False)
        self.dropout = dropout
        self.register_buffer("log_class_weight", torch.zeros(()))

    @classmethod
    def shaped_like(cls, weights: Weights) -> Self:
        hidden_channels, pooled_channels = weights["second.weight"].shape
        blocks = pooled_channels // hidden_channels
        return cls(weights["first.weight"].shape[1] // blocks, blocks - 1, hidden_channels)

    @torch.no_grad()
    def set_class_weight(self, threat_weight: float) -> None:
        """Say how much training favours threats. `forward` has that bias; `second_layer` not."""
        log_weight = float(np.log(threat_weight))
        self.head.bias.add_(self.log_class_weight - log_weight)
        self.log_class_weight.fill_(log_weight)

    def forward(self, batch: Batch) -> Tensor:
        """Return the logits [rows] to train on."""
        logits, _ = self.second_layer(batch.pool(self.first_layer(batch.inputs)))
        return logits + self.log_class_weight

    def first_layer(self, inputs: Tensor) -> Tensor:
        """Return [entities, channels]. The product takes the precision of `inputs`."""
        weight, bias = self.first.weight.to(inputs.dtype), self.first.bias.to(inputs.dtype)
        return self._activate(self.first_norm(nn.functional.linear(inputs, weight, bias).float()))

    def second_layer(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits [rows] and embeddings [rows, channels], from what `Batch.pool` returns."""
        embedding = self.second_norm(self.second(pooled))
        root = pooled[:, : self.skip.in_features]
        return (self.head(self._activate(embedding)) + self.skip(root)).squeeze(1), embedding

    def _activate(self, x: Tensor) -> Tensor:
        if not (self.training and self.dropout):
            return x.relu()
        masks = nn.functional.dropout(x.new_ones(_DROPOUT_MASKS, x.shape[1]), self.dropout)
        drawn = torch.randint(_DROPOUT_MASKS, (len(x),), device=x.device)
        return x.relu_() * masks.index_select(0, drawn)
