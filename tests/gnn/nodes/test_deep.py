"""The deep network: equal to PyG's layers, learning when sampled, and blind to its own label."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from torch.testing import assert_close

from benchmarks.pyg_peer import PygDeepSAGE, edge_index
from benchmarks.simulated_grid import mine_field
from cypher.dataset import Arrival, Dataset
from gnn.graph import UNKNOWN, Spare
from gnn.layers.deep_sage import DeepSAGE
from gnn.learning.devices import CPU
from gnn.live import Live, LiveModels
from gnn.nodes import tuning
from gnn.nodes.network.neighbourhoods import Neighbourhoods
from tests.gnn.nodes.test_network import DEVICE, X, relations
from tests.graphs import relabelled
from tests.tasks import nodes

LABEL = np.arange(200) % 3 - 1


def test_outputs_and_gradients_equal_sageconv():
    torch.manual_seed(0)
    raw = np.where(X > 1, np.nan, X)
    ours = DeepSAGE(7, 2, layers=3, channels=16)
    graph = Neighbourhoods(np.nan_to_num(raw), relations(), DEVICE, raw)
    peer, label = PygDeepSAGE(ours.to(DEVICE)), torch.as_tensor(LABEL, device=DEVICE)
    edges = [edge_index(matrix, DEVICE) for matrix in graph.relations]
    expected = peer(torch.as_tensor(raw, device=DEVICE), label, edges)
    output = graph.subgraph(np.arange(200)).logits(ours, label)
    assert_close(output, expected, atol=1e-5, rtol=1e-4)
    assert_allclose(graph.deep_logits(ours, LABEL), expected.detach().cpu(), atol=1e-5)
    (output.square().mean() + expected.square().mean()).backward()
    assert_close(ours.labels.weight.grad, peer.labels.weight.grad, atol=1e-5, rtol=1e-4)


def test_a_sampled_subgraph_is_exact_far_from_its_rim():
    torch.manual_seed(0)
    field = mine_field(30, seed=0)
    x, label = np.random.default_rng(0).random((900, 3), np.float32), field.entities.label
    graph, network = Neighbourhoods(x, [field.partners], CPU), DeepSAGE(3, 1, layers=3)
    part = graph.around(np.array([465]), 200)
    assert 200 <= len(part.entities) < 220 and part.is_inner[:49].all() and not part.is_inner[-1]
    logits = part.logits(network, torch.as_tensor(label)[part.entities])
    assert logits[0].item() == pytest.approx(graph.deep_logits(network, label)[465], abs=1e-4)


@pytest.fixture(scope="module")
def field():
    """A small grid, whose network trains briefly on sampled subgraphs."""
    truth = (graph := mine_field(50, seed=0)).entities.label
    graph = relabelled(graph, np.where(np.random.default_rng(1).random(2500) < 0.9, truth, UNKNOWN))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "DEEP_LAYERS", 3)
        patch.setattr(tuning, "DEEP_SCHEDULE", replace(tuning.DEEP_SCHEDULE, checks=6))
        patch.setattr(tuning, "MOST_IN_DEEP_BATCH", {"cpu": 1_200})
        trained = nodes.train(graph)
    return graph, truth, nodes.stored(trained.model), trained.metrics


def test_validation_chooses_it_where_labels_follow_from_their_neighbours(field):
    graph, truth, model, metrics = field
    is_hidden, parts = graph.entities.label == UNKNOWN, metrics["parts"]
    assert metrics["shares"]["deep GraphSAGE"] > 0.3
    assert parts["deep GraphSAGE"]["auprc"] > parts["boosted trees"]["auprc"] + 0.1
    assert roc_auc_score(truth[is_hidden], nodes.score(model, graph).score[is_hidden]) > 0.97


def test_an_entitys_own_label_is_no_input_to_its_score(field):
    graph, _, model, _ = field
    entity, label = 1275, graph.entities.label.copy()
    label[entity] = 1 - label[entity]
    before, after = (nodes.score(model, own).score for own in (graph, relabelled(graph, label)))
    assert label[entity] in (0, 1) and before[entity] == pytest.approx(after[entity], abs=1e-7)
    assert np.abs(before - after).max() > 0.05


def test_the_service_starts_from_the_published_scores_and_names_the_model(field):
    graph, _, model, _ = field
    live = Live(Dataset("d", event_types=["T"]), graph, LiveModels(model), Spare(4, 4))
    assert_allclose(live.scorers[0].score[:2500], nodes.score(model, graph).score, atol=1e-5)
    (new, _) = live.add([Arrival("new", graph.entities.keys[0], None, "T", None, ())]).entities
    assert new["model"] == "deep GraphSAGE and trees" and 0 < new["threatScore"] < 1
