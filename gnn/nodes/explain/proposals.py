"""Which partners the network listens to, by PyG's GNNExplainer (Ying et al., 2019)."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn

from gnn.layers.sage import HIDDEN_CHANNELS, GraphSAGE
from gnn.nodes.explain.ego import Ego
from gnn.nodes.online.entities import LiveEntities
from gnn.support.arrays import Array

with warnings.catch_warnings(action="ignore"):  # about torch.jit, which we do not use
    from torch_geometric.explain import Explainer, GNNExplainer
    from torch_geometric.nn import SimpleConv

_EPOCHS = 30


class _Star(nn.Module):
    """GraphSAGE for one entity, in plain layers. The first nodes each collect one direction."""

    def __init__(self, network: GraphSAGE, root: Tensor, ties: Tensor, directions: int) -> None:
        super().__init__()
        self._mean = SimpleConv("mean")
        self._layers = network.first_layer, network.second_layer
        self._root, self._ties, self._directions = root, ties, directions

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """x: [nodes, features + channels], each partner's inputs beside its first layer."""
        (first_layer, second_layer), width = self._layers, len(self._root)
        means = torch.cat([self._mean(x, edge_index)[: self._directions], self._ties])
        hidden = first_layer(torch.cat([self._root, means[:, :width].ravel()])[None])
        return second_layer(torch.cat([hidden, means[:, width:].reshape(1, -1)], 1))[0]


def importance(scorer: LiveEntities, ego: Ego) -> Array:
    """Return a weight for each of the ego's partners. The same graph gives the same weights."""
    model, centre = scorer.model, scorer.features(np.array([ego.entity]))
    encoding, network = model.encoding, model.networks[centre.member[0]]
    directions, theirs = encoding.layout.directions, scorer.features(ego.partners).table
    x = np.hstack([encoding.normalised_profile(theirs), model.first_layer(network, theirs).numpy()])
    means = [centre.table[0, block] for block in encoding.layout.means]
    ties = np.hstack([means, centre.neighbour_hidden.reshape(-1, HIDDEN_CHANNELS)])[directions:]
    direction = (ego.events.source != ego.entity) * (directions - 1)
    edges = np.unique([directions + ego.partners.searchsorted(ego.partner), direction], axis=1)
    root = torch.tensor(encoding.normalised_profile(centre.table)[0])
    explainer = Explainer(
        _Star(network, root, torch.tensor(ties), directions),
        GNNExplainer(_EPOCHS, lr=0.1),
        "phenomenon",
        {"mode": "binary_classification", "task_level": "graph", "return_type": "raw"},
        edge_mask_type="object",
    )
    nodes = torch.tensor(np.pad(x, [(directions, 0), (0, 0)]))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        mask = explainer(nodes, torch.tensor(edges), target=torch.ones(1)).edge_mask.numpy()
    return np.bincount(edges[0] - directions, mask, len(ego.partners))
