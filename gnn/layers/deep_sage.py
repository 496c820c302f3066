"""A deep residual GraphSAGE that reads its neighbours' labels."""

from collections.abc import Callable
from typing import Self

from torch import Tensor, nn

from gnn.layers.network import Network, Weights

_LABELS = 3  # unknown, benign, threat


class DeepSAGE(Network):
    """Classifies entities by what lies several hops away, the known labels included.

    Labels are inputs as in "Masked Label Prediction" (Shi and others, 2021): the caller hides those
    of the entities that it wants scores for. Each layer computes

        h_i + W GELU(SAGE(LayerNorm(h))_i)

    where SAGE is a layer of `GraphSAGE`, and so one of PyG's `SAGEConv` per relation.
    """

    def __init__(self, in_channels: int, relations: int, layers: int, channels: int = 32) -> None:
        super().__init__()
        blocks = 1 + relations
        self.first = nn.Linear(blocks * in_channels, channels)
        self.missing = nn.Linear(in_channels, channels, bias=False)
        self.labels = nn.Embedding(_LABELS, channels)
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(layers))
        self.convolutions = nn.ModuleList(
            nn.Linear(blocks * channels, channels) for _ in self.norms
        )
        self.outputs = nn.ModuleList(nn.Linear(channels, channels) for _ in self.norms)
        self.head = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 1))

    @classmethod
    def shaped_like(cls, weights: Weights) -> Self:
        channels, pooled_channels = weights["convolutions.0.weight"].shape
        blocks = pooled_channels // channels
        layers = sum(name.startswith("norms.") for name in weights) // 2
        return cls(weights["first.weight"].shape[1] // blocks, blocks - 1, layers, channels)

    def forward(
        self,
        inputs: Tensor,
        is_missing: Tensor,
        label: Tensor,
        convolve: Callable[[Tensor, nn.Module], Tensor],
    ) -> Tensor:
        """Return the logits [entities].

        inputs: [entities, (1 + relations) * in_channels], each row beside its neighbours' means.
        is_missing: [entities, in_channels], since a missing value's input is that of the median.
        label: [entities], with -1 where it is unknown or hidden.
        convolve: applies a linear layer to each row of its argument beside its neighbours' means.
        """
        hidden = self.first(inputs) + self.missing(is_missing.float()) + self.labels(label + 1)
        layers = zip(self.norms, self.convolutions, self.outputs, strict=True)
        for norm, convolution, output in layers:
            hidden = hidden + output(nn.functional.gelu(convolve(norm(hidden), convolution)))
        logits: Tensor = self.head(hidden).squeeze(1)
        return logits
