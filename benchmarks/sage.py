"""Seconds until GraphSAGE reaches one validation quality, beside PyG. Needs no database.

Each method runs in a process of its own, from the same arrays and first weights. Its set-up counts,
and validation does not. `NeighborLoader` needs pyg-lib: name a Python that has it.
"""

import argparse
import copy
import itertools
import json
import resource
import subprocess
import sys
import time
import warnings

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from gnn.evaluation.metrics import auprc
from gnn.graph import adjacency, row_normalised
from gnn.layers.sage import GraphSAGE
from gnn.learning import loop
from gnn.learning.devices import choose_device
from gnn.nodes import tuning
from gnn.nodes.network import fitting
from gnn.nodes.network.fitting import LabelledRows
from gnn.nodes.network.neighbourhoods import Neighbourhoods

FEATURES, VALIDATION_ROWS, SHARE_OF_BEST = 64, 10_000, 0.97


class Problem:
    """Skewed degrees. A tenth are threats, by their own features and those up to two hops away."""

    def __init__(self, nodes: int) -> None:
        random = np.random.default_rng(0)
        ends = (
            random.permutation(nodes).astype("i4")[
                (nodes * random.random(10 * nodes) ** 3).astype("i4")
            ]
            for _ in "st"
        )
        outgoing = adjacency(*ends, nodes)
        self.relations = [outgoing, outgoing.T.tocsr()]
        self.x = random.standard_normal((nodes, FEATURES), np.float32)
        own, near, far = (self.x @ random.standard_normal((FEATURES, 3), np.float32)).T
        out, into = map(row_normalised, self.relations)
        parts = [own, np.abs(own), out @ near, into @ np.abs(far), into @ (out @ far)]
        risk = sum(part / part.std() for part in parts) + 0.5 * random.standard_normal(nodes)
        truth, order = (risk > np.quantile(risk, 0.9)).astype(int), random.permutation(nodes)
        self.train, self.validation = (
            LabelledRows(rows, truth[rows])
            for rows in map(np.sort, (order[: int(0.6 * nodes)], order[-VALIDATION_ROWS:]))
        )


def ours(problem, network, device):
    graph = Neighbourhoods(problem.x, problem.relations, device)
    if fitting.fits_whole(graph, problem.train.rows):
        loss, schedule = fitting.whole_loss(network, graph, problem.train), tuning.WHOLE_SCHEDULE
    else:
        loss, schedule = (
            fitting.SampledLoss(network, graph, problem.train),
            tuning.SAMPLED_SCHEDULE,
        )
    return loop.stepper(network, loss, schedule), network.state_dict, graph


def pyg(problem, network, device, sampled):
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader
    from torch_geometric.utils import to_torch_csr_tensor

    from benchmarks.pyg_peer import PygSAGE, edge_index

    peer, rows = PygSAGE(network).to(device), torch.as_tensor(problem.train.rows)
    x, truth = torch.as_tensor(problem.x), torch.zeros(len(problem.x))
    truth[rows] = torch.as_tensor(problem.train.truth).float()
    weight = torch.tensor(problem.train.threat_weight, device=device)
    indices = [edge_index(matrix, "cpu" if sampled else device) for matrix in problem.relations]
    if sampled:
        relation = torch.cat([torch.full((e.shape[1],), n) for n, e in enumerate(indices)])
        data = Data(x, torch.cat(indices, dim=1), relation, truth)
        loader = NeighborLoader(data, [20, 10], input_nodes=rows, batch_size=512, shuffle=True)
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
    else:
        matrices = [to_torch_csr_tensor(index.flip(0), size=len(x)) for index in indices]
        x, truth = x.to(device), truth.to(device)
    rate = (tuning.SAMPLED_SCHEDULE if sampled else tuning.WHOLE_SCHEDULE).learning_rate
    optimiser = torch.optim.AdamW(peer.parameters(), rate, fused=True)

    def step():
        if sampled:
            batch = next(batches).to(device)
            edges = [batch.edge_index[:, batch.edge_attr == n] for n in (0, 1)]
            logits, y = peer(batch.x, edges)[: batch.batch_size], batch.y[: batch.batch_size]
        else:
            logits, y = peer(x, matrices)[rows], truth[rows]
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(logits, y, pos_weight=weight).backward()
        optimiser.step()

    return step, peer.as_ours, None


METHODS = {
    "Graphwarden": ours,
    "PyG, full batch on CSR": lambda *given: pyg(*given, sampled=False),
    "PyG, NeighborLoader": lambda *given: pyg(*given, sampled=True),
}


def measure(method: str, nodes: int, target: float, limit: float, device: torch.device) -> dict:
    """Without a target, return the quality at which the product's early stopping ends."""
    problem = Problem(nodes)
    torch.manual_seed(0)
    network = GraphSAGE(FEATURES, 2).to(device)
    network.set_class_weight(problem.train.threat_weight)
    judge, held_out = copy.deepcopy(network).eval(), problem.validation
    if not target:
        graph = Neighbourhoods(problem.x, problem.relations, device)
        fitting.fit(network, graph, problem.train, held_out)
        quality = auprc(held_out.truth, graph.logits(network, held_out.rows))
        return {"quality": quality, "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}
    METHODS[method](Problem(1000), copy.deepcopy(network), device)[0]()  # imports and compilation

    def timed(work):
        start, result = time.perf_counter(), work()
        if device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start, result

    spent, (step, weights, graph) = timed(lambda: METHODS[method](problem, network, device))
    graph, quality = graph or Neighbourhoods(problem.x, problem.relations, device), 0.0
    steps = 0
    while quality < target and spent < limit:
        checked = spent
        while spent < 1.08 * checked:
            spent, steps = spent + timed(step)[0], steps + 1
        judge.load_state_dict(weights(), strict=False)
        quality = auprc(held_out.truth, graph.logits(judge, held_out.rows))
    return {"seconds": spent, "quality": quality, "steps": steps}


def compare(nodes: int, arguments: argparse.Namespace) -> None:
    def apart(method, target, limit):
        python = arguments.loader_python if "Loader" in method else sys.executable
        job = json.dumps([method, nodes, target, limit])
        command = [python, "-m", "benchmarks.sage", "--device", arguments.device, "--job", job]
        return json.loads(subprocess.check_output(command))

    best = apart("Graphwarden", 0, 0)
    target, own = SHARE_OF_BEST * best["quality"], None
    print(f"{nodes:,} nodes: AUPRC {best['quality']:.3f} in {best['GB']:.1f} GB; to {target:.3f}:")
    for method in METHODS:
        result = apart(method, target, arguments.most_times * own if own else float("inf"))
        own = own or result["seconds"]
        note = f" in {result['steps']} steps"
        note += "" if result["quality"] >= target else f", stopped at {result['quality']:.3f}"
        print(
            f"  {method:<24}{result['seconds']:7.2f} s {result['seconds'] / own:5.1f}x{note}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[200_000, 2_000_000])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--loader-python", default=sys.executable)
    parser.add_argument("--most-times", type=float, default=8, help="stop a peer this far behind")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.job:
        print(json.dumps(measure(*json.loads(given.job), choose_device(given.device))))
    else:
        for size in given.nodes:
            compare(size, given)
