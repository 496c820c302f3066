"""Standardising a linear layer's inputs by statistics that are stored with the weights."""

import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    """Applies a linear layer to (x - mean) / deviation, for x: [..., channels]."""

    centre: Tensor
    scale: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))

    def fit(self, x: Tensor) -> None:
        self.centre, self.scale = x.mean(0), 1 / x.std(0, correction=0).clamp(min=0.25)

    def forward(self, x: Tensor, layer: nn.Linear) -> Tensor:
        return nn.functional.linear(x, *self.folded_into(layer))

    def folded_into(self, layer: nn.Linear) -> tuple[Tensor, Tensor]:
        """Return a weight and a bias that standardise too, which spares two passes over x."""
        weight = layer.weight * self.scale
        return weight, layer.bias - weight @ self.centre
