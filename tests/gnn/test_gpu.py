"""What only a GPU can show. With `--noconftest`, these need neither a database nor Java."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from gnn.evaluation.metrics import auprc
from gnn.graph import adjacency
from gnn.learning import distributed
from gnn.learning.devices import choose_device
from gnn.nodes.network import fitting
from gnn.nodes.network.fitting import LabelledRows
from gnn.nodes.network.neighbourhoods import Neighbourhoods
from tests.graphs import community_graph, labelled_events
from tests.tasks import anomalies, events, links, nodes

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
GPU = torch.device("cuda")


@pytest.mark.parametrize("task", [nodes, events, links, anomalies])
@pytest.mark.parametrize("undirected", [False, True])
def test_a_model_from_the_gpu_gives_the_same_scores_on_the_cpu(task, undirected):
    graph = labelled_events(community_graph(600, 9000, undirected=undirected))
    stored = task.stored(task.train(graph, detector="network", device="cuda").model)
    on_gpu, on_cpu = (task.score(stored, graph, device=name).score for name in ("cuda", "cpu"))
    assert_allclose(on_gpu, on_cpu, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("task", [nodes, events, links])
def test_the_gpu_learns_as_well_as_the_cpu(task):
    graph = labelled_events(community_graph(900, 18000))
    on_gpu, on_cpu = (task.train(graph, device=name).metrics for name in ("cuda", "cpu"))
    assert on_gpu[on_gpu["headline"]] == pytest.approx(on_cpu[on_cpu["headline"]], abs=0.05)


def fitted_quality(size, device):
    """Fit GraphSAGE to labels that follow an entity's own inputs."""
    random = np.random.default_rng(0)
    x = random.standard_normal((size, 64), np.float32)
    graph = Neighbourhoods(x, [adjacency(*random.integers(size, size=(2, 5 * size)), size)], device)
    examples = LabelledRows(np.arange(size), (x[:, 0] + x[:, 1] > 1).astype(int))
    network = graph.new_network()
    fitting.fit(network, graph, examples, checks=10)
    return auprc(examples.truth, graph.logits(network, examples.rows))


@pytest.mark.parametrize("megabytes", [250, 500, 700])
def test_a_graph_larger_than_the_gpus_memory_trains_and_scores(megabytes):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(megabytes * 1e6 / torch.cuda.mem_get_info()[1])
    try:
        assert fitted_quality(500_000, GPU) > 0.95
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_more_processes_than_gpus_train_together():
    processes = str(torch.cuda.device_count() + 1)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node"]
    assert float(subprocess.check_output([*torchrun, processes, "-m", __name__])) > 0.95


if __name__ == "__main__":  # one of the processes of the test above
    import os

    device = choose_device(None)
    if os.environ["RANK"] == "0":
        distributed.join(device)
        print(fitted_quality(5_000, device))
        distributed.dismiss()
    else:
        fitting.work(device)
