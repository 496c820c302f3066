"""Graphwarden's networks rebuilt from PyG's `SAGEConv`, and weights moved between the two."""

import copy

import torch
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv

from gnn.layers.deep_sage import DeepSAGE
from gnn.layers.sage import GraphSAGE

SHARED = ("first_norm", "second_norm", "head", "skip")


def convolutions(layer: nn.Linear, relations: int) -> nn.ModuleList:
    """Return one `SAGEConv` per relation. The first carries the root weight and the bias."""
    root, *others = layer.weight.detach().chunk(1 + relations, dim=1)
    convs = nn.ModuleList()
    for weight in others:
        conv = SAGEConv(*weight.shape[::-1], root_weight=not convs, bias=not convs)
        conv.lin_l.weight = nn.Parameter(weight.clone())
        if not convs:
            conv.lin_l.bias = copy.deepcopy(layer.bias)
            conv.lin_r.weight = nn.Parameter(root.clone())
        convs.append(conv)
    return convs


def summed(convs: nn.ModuleList, x: Tensor, edges: list[Tensor]) -> Tensor:
    first, *others = (conv(x, edge) for conv, edge in zip(convs, edges, strict=True))
    return sum(others, first)


class PygSAGE(nn.Module):
    def __init__(self, ours: GraphSAGE) -> None:
        super().__init__()
        relations = ours.second.in_features // ours.second.out_features - 1
        self.first = convolutions(ours.first, relations)
        self.second = convolutions(ours.second, relations)
        for name in SHARED:
            setattr(self, name, copy.deepcopy(getattr(ours, name)))
        self.dropout = nn.Dropout(ours.dropout)
        self.log_class_weight = float(ours.log_class_weight)

    def forward(self, x: Tensor, edges: list[Tensor]) -> Tensor:
        """`edges` holds, for each relation, an `edge_index` or a sparse matrix."""
        hidden = self._layer(self.first, self.first_norm, x, edges)
        out = self._layer(self.second, self.second_norm, hidden, edges)
        return (self.head(out) + self.skip(hidden)).squeeze(1) + self.log_class_weight

    def as_ours(self, part=lambda weight: weight) -> dict[str, Tensor]:
        """Return the weights, or another `part` of each, in the layout of `GraphSAGE`."""
        named = {k: part(v) for k, v in self.named_parameters() if k.startswith(SHARED)}
        for name, convs in (("first", self.first), ("second", self.second)):
            weights = [convs[0].lin_r.weight, *(conv.lin_l.weight for conv in convs)]
            named[f"{name}.weight"] = torch.cat([part(weight) for weight in weights], dim=1)
            named[f"{name}.bias"] = part(convs[0].lin_l.bias)
        return named

    def _layer(
        self, convs: nn.ModuleList, norm: nn.Module, x: Tensor, edges: list[Tensor]
    ) -> Tensor:
        return self.dropout(torch.relu(norm(summed(convs, x, edges))))


class PygDeepSAGE(nn.Module):
    def __init__(self, ours: DeepSAGE) -> None:
        super().__init__()
        relations = ours.convolutions[0].in_features // ours.first.out_features - 1
        self.first = convolutions(ours.first, relations)
        self.layers = nn.ModuleList(convolutions(layer, relations) for layer in ours.convolutions)
        for name in ("missing", "labels", "norms", "outputs", "head"):
            setattr(self, name, copy.deepcopy(getattr(ours, name)))

    def forward(self, x: Tensor, label: Tensor, edges: list[Tensor]) -> Tensor:
        hidden = summed(self.first, x.nan_to_num(), edges) + self.missing(x.isnan().float())
        hidden = hidden + self.labels(label + 1)
        for norm, convs, output in zip(self.norms, self.layers, self.outputs, strict=True):
            hidden = hidden + output(nn.functional.gelu(summed(convs, norm(hidden), edges)))
        return self.head(hidden).squeeze(1)


def edge_index(neighbours, device: torch.device) -> Tensor:
    """PyG's messages flow from the first row to the second."""
    owner, partner = neighbours.nonzero()
    return torch.stack([torch.as_tensor(partner), torch.as_tensor(owner)]).long().to(device)
