"""Teaching GraphSAGE the graph before it sees any label."""

import torch
from torch import Tensor, nn

from gnn.layers.sage import HIDDEN_CHANNELS, GraphSAGE
from gnn.learning import distributed, loop
from gnn.nodes import tuning
from gnn.nodes.network.neighbourhoods import Neighbourhoods


def pretrained(graph: Neighbourhoods) -> GraphSAGE:
    """Return a network whose embeddings restore an entity's masked features and its neighbours'.

    This is a masked autoencoder, as in GraphMAE (Hou and others, 2022).
    """
    network, features, rows = graph.new_network(), graph.x.shape[1], tuning.PRETRAINING_ROWS
    decoder = nn.Linear(HIDDEN_CHANNELS, network.first.in_features).to(graph.device)

    def loss() -> Tensor:
        batch = graph.sampled(torch.randint(len(graph.x), (rows,), device=graph.home))
        wanted = batch.inputs[:rows].float().clone()  # the batch's own rows come first
        is_kept = torch.rand(rows, features, device=graph.device) >= tuning.MASKED_FEATURES
        batch.inputs[:rows, :features] *= is_kept
        _, embedding = network.second_layer(batch.pool(network.first_layer(batch.inputs)))
        return nn.functional.mse_loss(decoder(embedding.relu()), wanted)

    with distributed.alone():
        loop.fit(nn.ModuleList([network, decoder]), loss, tuning.PRETRAINING_SCHEDULE)
    return network
