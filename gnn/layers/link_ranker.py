"""The link network: will a source gain a partner, and which candidate will it be?"""

import torch
from torch import Tensor, nn


class LinkRanker(nn.Module):
    """P(s links to t next) = P(s gains a link) * softmax over s's candidates and "another".

    A candidate's logit comes from both ends' embeddings, their product and the pair's walks.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, in_channels: int, pair_channels: int, hidden_channels: int = 32) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(in_channels))
        self.register_buffer("scale", torch.ones(in_channels))
        self.source = nn.Sequential(
            nn.Linear(in_channels, hidden_channels),
            nn.ReLU(),
            nn.Linear(hidden_channels, 2 * hidden_channels + 1),
        )
        self.target = nn.Linear(in_channels, hidden_channels)
        self.pair = nn.Linear(pair_channels, hidden_channels, bias=False)
        self.activity = nn.Sequential(
            nn.Linear(in_channels, hidden_channels), nn.ReLU(), nn.Linear(hidden_channels, 1)
        )
        self.out = nn.Parameter(torch.randn(hidden_channels) / hidden_channels)

    def standardise_by(self, x: Tensor) -> None:
        self.centre, self.scale = x.mean(0), 1 / x.std(0, correction=0).clamp(min=0.1)

    def gains_link(self, x: Tensor) -> Tensor:
        """x: [entities, in_channels]. Returns a logit per entity."""
        logits: Tensor = self.activity((x - self.centre) * self.scale)
        return logits.squeeze(-1)

    def embed_targets(self, x: Tensor) -> Tensor:
        # Standardising the weights instead of x spares two passes over every candidate.
        weight = self.target.weight * self.scale
        return nn.functional.linear(x, weight, self.target.bias - weight @ self.centre)

    def forward(self, source_x: Tensor, targets: Tensor, pair_x: Tensor, used: Tensor) -> Tensor:
        """Returns [sources, candidates + 1] log shares. The last is for any other entity.

        source_x: [sources, in_channels]. targets, from `embed_targets`, and pair_x:
        [sources, candidates, channels]. used: [sources, candidates].
        """
        source = self.source((source_x - self.centre) * self.scale)
        shift, taste = source[:, None, :-1].chunk(2, dim=-1)
        hidden = (self.pair(pair_x) + targets).add_(shift).relu_()
        logits = (hidden @ (self.out + 0.1 * taste).mT).squeeze(-1).masked_fill(~used, -1e4)
        return torch.cat([logits, source[:, -1:]], dim=1).log_softmax(1)
