"""Which partners raise the network's score, by its gradient along each link."""

import numpy as np
import torch

from gnn.layers.sage import HIDDEN_CHANNELS
from gnn.nodes.explain.ego import Ego
from gnn.nodes.online.entities import LiveEntities
from gnn.support.arrays import Array


def importance(scorer: LiveEntities, ego: Ego) -> Array:
    """Return, for each of the ego's partners, about how far its links raise GraphSAGE's logit.

    This finds more of the partners whose removal matters than GNNExplainer's learned mask does.
    """
    model, centre = scorer.model, scorer.features(np.array([ego.entity]))
    encoding, network = model.encoding, model.networks[centre.member[0]]
    directions, theirs = encoding.layout.directions, scorer.features(ego.partners).table
    # Each partner's inputs stand beside its first layer, as do the means over other ties.
    x = np.hstack([encoding.normalised_profile(theirs), model.first_layer(network, theirs).numpy()])
    means = [centre.table[0, block] for block in encoding.layout.means]
    ties = np.hstack([means, centre.neighbour_hidden.reshape(-1, HIDDEN_CHANNELS)])[directions:]
    is_linked = np.zeros((directions, len(ego.partners)), np.float32)
    direction = (ego.events.source != ego.entity) * (directions - 1)
    is_linked[direction, ego.partners.searchsorted(ego.partner)] = 1
    shares = torch.tensor(is_linked / is_linked.sum(1, keepdims=True).clip(min=1))

    strength = torch.ones(len(ego.partners), requires_grad=True)
    pooled = torch.cat([(shares * strength) @ torch.tensor(x), torch.tensor(ties)])
    root = torch.tensor(encoding.normalised_profile(centre.table)[0])
    hidden = network.first_layer(torch.cat([root, pooled[:, : len(root)].ravel()])[None])
    logit, _ = network.second_layer(torch.cat([hidden, pooled[:, len(root) :].reshape(1, -1)], 1))
    return np.asarray(torch.autograd.grad(logit.sum(), strength)[0].numpy())
