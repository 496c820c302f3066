"""Graphwarden's GraphSAGE rebuilt from PyG's `SAGEConv`, with the same weights."""

import copy

import torch
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv

from gnn.layers.sage import GraphSAGE, SAGELayer


def convolutions(layer: SAGELayer) -> nn.ModuleList:
    """Return one `SAGEConv` per direction. The first carries the root weight and the bias."""
    convs = nn.ModuleList()
    for index, neighbours in enumerate(layer.neighbours):
        first = index == 0
        conv = SAGEConv(
            layer.root.in_features, layer.root.out_features, root_weight=first, bias=first
        )
        conv.lin_l.weight = copy.deepcopy(neighbours.weight)
        if first:
            conv.lin_l.bias = copy.deepcopy(layer.root.bias)
            conv.lin_r.weight = copy.deepcopy(layer.root.weight)
        convs.append(conv)
    return convs


class PygSAGE(nn.Module):
    def __init__(self, ours: GraphSAGE) -> None:
        super().__init__()
        self.first, self.second = convolutions(ours.first), convolutions(ours.second)
        self.first_norm, self.second_norm, self.head, self.skip = copy.deepcopy(
            (ours.first_norm, ours.second_norm, ours.head, ours.skip)
        )
        self.dropout = nn.Dropout(ours.dropout)

    def forward(self, x: Tensor, edges: list[Tensor]) -> Tensor:
        """`edges` holds, for each direction, an `edge_index` or a sparse matrix."""
        hidden = self._layer(self.first, self.first_norm, x, edges)
        out = self._layer(self.second, self.second_norm, hidden, edges)
        return (self.head(out) + self.skip(hidden)).squeeze(1)

    def _layer(
        self, convs: nn.ModuleList, norm: nn.Module, x: Tensor, edges: list[Tensor]
    ) -> Tensor:
        first, *others = (conv(x, edge) for conv, edge in zip(convs, edges, strict=True))
        return self.dropout(torch.relu(norm(sum(others, first))))


def edge_index(neighbours, device: torch.device) -> Tensor:
    """PyG's messages flow from the first row to the second."""
    owner, partner = neighbours.nonzero()
    return torch.stack([torch.as_tensor(partner), torch.as_tensor(owner)]).long().to(device)
