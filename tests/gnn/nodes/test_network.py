"""The tuned GraphSAGE paths compute what PyG's `SAGEConv` on `edge_index` computes."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from benchmarks.pyg_peer import PygSAGE, edge_index
from gnn.evaluation.metrics import auprc
from gnn.graph import adjacency, row_normalised
from gnn.layers.aggregation import Gather
from gnn.layers.sage import GraphSAGE
from gnn.learning.devices import CPU, choose_device
from gnn.nodes import tuning
from gnn.nodes.network import fitting, neighbourhoods, sampler
from gnn.nodes.network.fitting import LabelledRows
from gnn.nodes.network.neighbourhoods import Neighbourhoods

DEVICE = choose_device(None)
X = np.random.default_rng(0).standard_normal((200, 7), np.float32)


def relations(edges=900, skew=3):
    """The last entities are isolated. With skew, the first is a hub with a self-loop."""
    source, target = (190 * np.random.default_rng(0).random((2, edges)) ** skew).astype(int)
    return [adjacency(source, target, 200), adjacency(target, source, 200)]


def test_means_follow_the_rows_direction():
    outgoing = adjacency(np.array([0, 0, 0, 1]), np.array([1, 2, 2, 2]), 4)
    x = torch.tensor([[1.0], [10.0], [-100.0], [1000.0]], device=DEVICE)
    mean = Gather(row_normalised(outgoing), DEVICE)
    assert mean(x).ravel().tolist() == [-45, -100, 0, 0]
    assert_close(mean.sparse @ x, mean(x))  # the product that GPUs use


@pytest.mark.parametrize("rows", [np.arange(200), np.array([3, 17, 150, 199])])
@pytest.mark.parametrize("count", [1, 2])
def test_outputs_and_gradients_equal_sageconv(rows, count):
    torch.manual_seed(0)
    ours = GraphSAGE(7, count, hidden_channels=16, dropout=0).to(DEVICE)
    peer, graph = PygSAGE(ours).to(DEVICE), Neighbourhoods(X, relations()[:count], DEVICE)
    edges = [edge_index(matrix, DEVICE) for matrix in graph.relations]
    expected = peer(torch.as_tensor(X, device=DEVICE), edges)[rows]
    output = ours(graph.whole(rows))
    assert_close(output, expected, atol=1e-5, rtol=1e-4)
    assert_close(graph.logits(ours, rows), expected.detach().cpu().numpy(), atol=1e-5, rtol=1e-4)
    (output.square().mean() + expected.square().mean()).backward()
    own = {name: weight.grad for name, weight in ours.named_parameters()}
    assert_close(own, peer.as_ours(lambda weight: weight.grad), atol=1e-5, rtol=1e-4)


@pytest.fixture(autouse=True)
def single_precision(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "training_precision", lambda device: torch.float32)


def fixed_shapes(matrix, rows):
    return sampler.in_fixed_shapes(matrix, rows, torch.rand(len(rows), device=rows.device))


@pytest.mark.parametrize("draw", [sampler.sample, fixed_shapes])
def test_a_sampled_batch_is_exact_where_no_row_is_too_long(draw, monkeypatch):
    monkeypatch.setattr(neighbourhoods, "sample", draw)
    graph = Neighbourhoods(X, relations(400, skew=1), DEVICE)
    network, rows = graph.new_network().eval(), np.array([199, 3, 17, 3, 150])
    assert_close(
        network(graph.sampled(torch.tensor(rows, device=DEVICE))), network(graph.whole(rows))
    )


@pytest.mark.parametrize("draw", [sampler.sample, fixed_shapes])
def test_a_hubs_neighbours_are_equally_likely_and_never_repeat(draw):
    torch.manual_seed(0)
    star = Gather(row_normalised(adjacency(np.zeros(37, int), np.arange(3, 40), 40)), CPU)
    picks = draw(star, torch.zeros(4000, dtype=torch.long))
    assert (picks.column.view(4000, sampler.FAN_OUT).diff() > 0).all()
    shares = torch.bincount(picks.column, picks.weight) / 4000
    assert_close(shares, (torch.arange(40) >= 3) / 37, atol=0.003, rtol=0)


def fitted_quality(graph):
    truth = (row_normalised(graph.relations[0]) @ X[:, 0] + X[:, 1] > 0.5).astype(int)
    examples, network = LabelledRows(np.arange(200), truth), graph.new_network()
    fitting.fit(network, graph, examples, checks=6)
    return auprc(truth, graph.logits(network, examples.rows))


def test_bfloat16_batches_train(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "training_precision", lambda device: torch.bfloat16)
    assert fitted_quality(Neighbourhoods(X, relations(), CPU)) > 0.95


def test_running_out_of_memory_leads_to_smaller_batches(monkeypatch):
    first_layer, sizes = GraphSAGE.first_layer, []

    def with_little_memory(network, inputs):
        if network.training and len(inputs) >= 200:
            raise torch.OutOfMemoryError
        sizes.append(len(inputs))
        return first_layer(network, inputs)

    monkeypatch.setattr(GraphSAGE, "first_layer", with_little_memory)
    assert fitted_quality(Neighbourhoods(X, relations(400, skew=1), CPU)) > 0.9
    assert len(sizes) > 6 * tuning.SAMPLED_SCHEDULE.steps


def test_a_batch_that_would_not_fit_is_sampled(monkeypatch):
    graph = Neighbourhoods(X, relations(), DEVICE)
    assert fitting.fits_whole(graph, np.arange(200))
    monkeypatch.setattr(fitting, "free_bytes", lambda device: 100_000)
    assert not fitting.fits_whole(graph, np.arange(200))
