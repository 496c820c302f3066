"""The tuned GraphSAGE path computes what PyG's `SAGEConv` on `edge_index` computes."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from benchmarks.pyg_peer import PygSAGE, edge_index
from gnn.graph import adjacency
from gnn.layers.aggregation import NeighbourMean
from gnn.layers.sage import GraphSAGE, Neighbourhoods
from gnn.training import Optimiser, Schedule, choose_device

DEVICE = choose_device(None)


def test_means_follow_the_rows_direction():
    outgoing = adjacency(np.array([0, 0, 0, 1]), np.array([1, 2, 2, 2]), 4)
    x = torch.tensor([[1.0], [10.0], [-100.0], [1000.0]], device=DEVICE)
    mean = NeighbourMean(outgoing, DEVICE)
    assert mean(x).ravel().tolist() == [-45, -100, 0, 0]
    assert mean.greatest(x).ravel().tolist() == [10, -100, 0, 0]


@pytest.mark.parametrize("rows", [np.arange(200), np.array([3, 17, 150, 199])])
@pytest.mark.parametrize("directions", [1, 2])
def test_outputs_and_gradients_equal_sageconv(rows, directions):
    torch.manual_seed(0)
    # The last entities are isolated, and the first is a hub with a self-loop.
    source, target = (190 * np.random.default_rng(0).random((2, 900)) ** 3).astype(int)
    neighbours = [adjacency(source, target, 200), adjacency(target, source, 200)][:directions]
    x = torch.randn(200, 7, device=DEVICE)
    ours = GraphSAGE(7, directions, hidden_channels=16, dropout=0).to(DEVICE)
    peer = PygSAGE(ours).to(DEVICE)
    output = ours(Neighbourhoods(x, neighbours).batch(rows))
    expected = peer(x, [edge_index(matrix, DEVICE) for matrix in neighbours])[rows]
    assert_close(output, expected, atol=1e-5, rtol=1e-4)

    (output.square().mean() + expected.square().mean()).backward()
    pairs = []
    for layer, convs in ((ours.first, peer.first), (ours.second, peer.second)):
        pairs += [
            (layer.root.weight, convs[0].lin_r.weight),
            (layer.root.bias, convs[0].lin_l.bias),
        ]
        pairs += [
            (own.weight, c.lin_l.weight) for own, c in zip(layer.neighbours, convs, strict=True)
        ]
    for part in ("first_norm", "second_norm", "head", "skip"):
        pairs += zip(
            getattr(ours, part).parameters(), getattr(peer, part).parameters(), strict=True
        )
    assert len(pairs) == len(list(ours.parameters()))
    for own, theirs in pairs:
        assert_close(own.grad, theirs.grad, atol=1e-5, rtol=1e-4)


def test_the_product_that_gpus_use_equals_the_gather():
    source, target = np.random.default_rng(0).integers(40, size=(2, 200))
    rows = NeighbourMean(adjacency(source, target, 50)[:45], torch.device("cpu")).rows
    x = torch.randn(50, 3)
    assert_close(rows.sparse @ x, rows.times(x))


def test_the_optimiser_is_adamw():
    ours, theirs = torch.nn.Linear(3, 1), torch.nn.Linear(3, 1)
    theirs.load_state_dict(ours.state_dict())
    optimiser = Optimiser(ours, Schedule(1, learning_rate=0.1, weight_decay=0.2))
    reference = torch.optim.AdamW(theirs.parameters(), 0.1, weight_decay=0.2)
    for x in torch.randn(5, 4, 3):
        optimiser.step(ours(x).square().mean())
        reference.zero_grad()
        theirs(x).square().mean().backward()
        reference.step()
    assert_close(ours.state_dict(), theirs.state_dict())
