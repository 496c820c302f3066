"""The link network: how many partners will a source gain, and which candidates will they be?"""

from typing import Self

import torch
from torch import Tensor, nn

from gnn.layers.network import Network, Weights
from gnn.layers.standardise import Standardise

_CHANNELS, _MIXED_CHANNELS = 48, 24
_QUERY_SCALE = 0.1  # so that all sources start with nearly the same preferences
_MOST_LOG_GAIN = 6


class _Embedding(nn.Module):
    """One GraphSAGE layer over an entity's running features and, if given, its snapshot's.

    The snapshot's part, which holds the partners' mean, starts at 0. So the network can learn from
    single events first, where there is no snapshot.
    """

    def __init__(self, running: int, snapshot: int) -> None:
        super().__init__()
        self.running, self.snapshot = nn.Linear(running, _CHANNELS), nn.Linear(snapshot, _CHANNELS)
        self.running_scale, self.snapshot_scale = Standardise(running), Standardise(snapshot)
        for weight in self.snapshot.parameters():
            nn.init.zeros_(weight)

    def forward(self, x: Tensor) -> Tensor:
        """x: [..., running] or [..., running + snapshot]. Returns [..., channels]."""
        weight, bias = self.running_scale.folded_into(self.running)
        if x.shape[-1] > self.running.in_features:  # as one product, which is faster than two
            later_weight, later_bias = self.snapshot_scale.folded_into(self.snapshot)
            weight, bias = torch.cat([weight, later_weight], dim=1), bias + later_bias
        return nn.functional.linear(x, weight, bias)


class LinkRanker(Network):
    """Ranks a source's candidate targets, and predicts how many new links the source gains.

    The ends are embedded as in GraphSAGE (Hamilton, Ying and Leskovec, 2017), and the source
    shifts and weighs the hidden layer, as in FiLM (Perez and others, 2018). For source s, target t:

        shift_s, query_s, bias_s = W relu(source(x_s))
        h = relu(W_pair x_st + target(x_t) + shift_s)
        logit_st = h . (w + 0.1 query_s) + MLP(h) + bias_s

    The logit is against "any other entity". The expected links from s to t are gain_s times the
    softmax of its logits.
    """

    def __init__(self, running: int, snapshot: int, pair_channels: int) -> None:
        super().__init__()
        self.source, self.target, self.activity = (_Embedding(running, snapshot) for _ in range(3))
        self.pair, self.pair_scale = nn.Linear(pair_channels, _CHANNELS), Standardise(pair_channels)
        self.mix = nn.Linear(_CHANNELS, _MIXED_CHANNELS)
        self.modulation = nn.Linear(_CHANNELS, 2 * _CHANNELS + 1)
        self.mixed_out = nn.Linear(_MIXED_CHANNELS, 1, bias=False)
        self.rate = nn.Linear(_CHANNELS, 1)
        self.out = nn.Parameter(torch.randn(_CHANNELS) / _CHANNELS)

    @classmethod
    def shaped_like(cls, weights: Weights) -> Self:
        layers = ("source.running", "source.snapshot", "pair")
        return cls(*(weights[f"{layer}.weight"].shape[1] for layer in layers))

    def standardise_by(self, x: Tensor) -> None:
        """Fit the scaling of the entities' features to x: [entities, running + snapshot]."""
        running, snapshot = torch.tensor_split(x, [self.source.running.in_features], dim=1)
        for embedding in (self.source, self.target, self.activity):
            embedding.running_scale.fit(running)
            embedding.snapshot_scale.fit(snapshot)

    def log_gain(self, x: Tensor) -> Tensor:
        """x: [entities, features]. Returns the logarithm of each one's expected new links."""
        rate: Tensor = self.rate(self.activity(x).relu())
        return rate.squeeze(-1).clamp(max=_MOST_LOG_GAIN)

    def forward(self, source_x: Tensor, targets: Tensor, pair_x: Tensor) -> Tensor:
        """Return [sources, candidates] logits.

        source_x: [sources, features].
        targets, from `self.target`, and pair_x: [sources, candidates, channels].
        """
        modulation = self.modulation(self.source(source_x).relu())[:, None]
        shift, query = modulation[..., :-1].chunk(2, dim=-1)
        hidden = self.pair_scale(pair_x, self.pair).add_(targets).add_(shift).relu_()
        mixed = self.mixed_out(self.mix(hidden).relu_())
        matched = hidden @ (self.out + _QUERY_SCALE * query).mT
        logits: Tensor = (matched + mixed)[..., 0] + modulation[..., -1]
        return logits


def log_shares(logits: Tensor, is_used: Tensor) -> Tensor:
    """Return the log softmax [sources, candidates + 1]. The last share is any other entity's."""
    return nn.functional.pad(logits.masked_fill(~is_used, -1e4), (0, 1)).log_softmax(1)
