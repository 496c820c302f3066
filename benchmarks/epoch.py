"""Seconds per full-batch training epoch, beside the same network in PyG. Needs no database."""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as loss_of
from torch_geometric.utils import to_torch_csr_tensor

from benchmarks.pyg_peer import PygSAGE, edge_index
from gnn.graph import adjacency
from gnn.layers.sage import GraphSAGE, Neighbourhoods
from gnn.training import Optimiser, Schedule, choose_device

FEATURES = 64


def seconds_per_epoch(epoch: Callable[[], None], device: torch.device) -> float:
    timings = []
    for _ in range(30 if device.type == "cuda" else 7):
        start = time.perf_counter()
        epoch()
        if device.type == "cuda":
            torch.cuda.synchronize()
        timings.append(time.perf_counter() - start)
    return statistics.median(timings[2:])


def compare(nodes: int, edges: int, skew: float, device: torch.device) -> None:
    random = np.random.default_rng(0)
    ends = (
        random.permutation(nodes)[(nodes * random.random(edges) ** skew).astype(int)] for _ in "st"
    )
    outgoing = adjacency(*ends, nodes)
    neighbours = [outgoing, outgoing.T.tocsr()]
    x = torch.randn(nodes, FEATURES, device=device)
    rows = np.flatnonzero(random.random(nodes) < 0.6)
    truth = (torch.rand(len(rows), device=device) < 0.1).float()
    network = GraphSAGE(FEATURES, len(neighbours)).to(device)
    peer = PygSAGE(network).to(device)

    batch = Neighbourhoods(x, neighbours).batch(rows)
    optimiser = Optimiser(network, Schedule(1, 0.01))
    ours = seconds_per_epoch(lambda: optimiser.step(loss_of(network(batch), truth)), device)
    print(f"{nodes:,} nodes, {outgoing.nnz:,} edges, largest degree {outgoing.sum(1).max():,.0f}")
    print(f"  Graphwarden             {ours:.4f} s")

    peer_optimiser = torch.optim.AdamW(peer.parameters(), 0.01, fused=True)
    indices = [edge_index(matrix, device) for matrix in neighbours]
    matrices = [to_torch_csr_tensor(index.flip(0), size=nodes) for index in indices]
    batch_rows = torch.as_tensor(rows, device=device)
    for name, form in {"edge_index": indices, "CSR": matrices}.items():

        def epoch(form: list[torch.Tensor] = form) -> None:
            peer_optimiser.zero_grad()
            loss_of(peer(x, form)[batch_rows], truth).backward()
            peer_optimiser.step()

        theirs = seconds_per_epoch(epoch, device)
        print(f"  SAGEConv on {name:<11} {theirs:.4f} s  {theirs / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[200_000])
    parser.add_argument("--device")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    chosen = choose_device(arguments.device)
    print(torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "CPU", torch.__version__)
    for size in arguments.nodes:
        for power in (1, 3):  # even degrees, then a few large hubs
            compare(size, 10 * size, power, chosen)
