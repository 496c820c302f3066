"""A graph laid out for GraphSAGE: whole or sampled batches, and unsampled scoring."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from gnn.graph import row_normalised
from gnn.layers.aggregation import Gather
from gnn.layers.deep_sage import DeepSAGE
from gnn.layers.sage import Batch, GraphSAGE
from gnn.learning.devices import CPU, free_bytes, training_precision
from gnn.nodes.network.sampler import FAN_OUT, sample
from gnn.support.arrays import Array, in_pieces

_ROWS_PER_PASS = 50_000


class Subgraph(NamedTuple):
    """Some entities and the links among them, as a batch for `DeepSAGE`."""

    entities: Tensor
    is_inner: Tensor  # whether its neighbours, or a sample of them, are here too
    inputs: Tensor
    is_missing: Tensor
    pooling: Gather

    def logits(self, network: DeepSAGE, label: Tensor) -> Tensor:
        """`label` holds what is visible of these entities."""
        logits: Tensor = network(self.inputs, self.is_missing, label, self._convolve)
        return logits

    def _convolve(self, hidden: Tensor, layer: nn.Module) -> Tensor:
        output: Tensor = layer(self.pooling(hidden).reshape(len(hidden), -1))
        return output


class Neighbourhoods:
    """Makes batches for GraphSAGE. The first layer's means have no weights, so are made once.

    The graph's `home` is `device` if that leaves memory for training, and otherwise the CPU.
    """

    def __init__(
        self,
        x: Array,
        relations: Sequence[sparse.csr_array],
        device: torch.device,
        raw: Array | None = None,
    ) -> None:
        """`raw` is `x` before its missing values were filled in."""
        self.x, self.relations, self.device = x, relations, device
        self._raw = x if raw is None else raw
        itself = sparse.eye_array(len(x), dtype=np.float32, format="csr")
        self._means = sparse.vstack([itself, *map(row_normalised, relations)], format="csr")
        needed = x.nbytes * (2 + len(relations)) + 8 * self._means.nnz
        try:
            self._move_to(device if 2 * needed < free_bytes(device) else CPU)
        except torch.OutOfMemoryError:
            self._move_to(CPU)

    def _move_to(self, home: torch.device) -> None:
        self.home = home
        x = torch.as_tensor(self.x, device=home)
        self._sampled_from = Gather(self._means, home)
        self._inputs = x.new_empty(len(x), x.shape[1] * (1 + len(self.relations)))
        for start in range(0, len(x), _ROWS_PER_PASS):
            rows = np.arange(start, min(start + _ROWS_PER_PASS, len(x)))
            self._inputs[start : start + len(rows)] = self.pooled(x, rows)

    def new_network(self) -> GraphSAGE:
        return GraphSAGE(self.x.shape[1], len(self.relations)).to(self.device)

    def reach(self, rows: Array) -> Array:
        """Return the rows and their neighbours: no other entity's first layer is needed."""
        wanted = np.zeros(len(self.x), np.float32)
        wanted[rows] = 1
        return np.flatnonzero(np.tile(wanted, 1 + len(self.relations)) @ self._means)

    def whole(self, rows: Array) -> Batch:
        reached = self.reach(rows)
        gather = Gather(self._pooling(rows)[:, reached], self.device)
        inputs = self._batch_inputs(torch.as_tensor(reached, device=self.home))
        return Batch(inputs, lambda hidden: gather(hidden).reshape(len(rows), -1))

    def sampled(self, rows: Tensor) -> Batch:
        """Return a batch for `rows`, which are on `home`. The second layer's means are sampled."""
        blocks = 1 + len(self.relations)
        offsets = len(self.x) * torch.arange(1, blocks, device=self.home)
        picks = sample(self._sampled_from, (rows[:, None] + offsets).ravel())
        # Each row's own place comes before those of its means.
        roots = blocks * torch.arange(len(rows), device=self.home)
        place = torch.cat([roots, picks.place + picks.place // (blocks - 1) + 1]).to(self.device)
        weight = torch.cat([picks.weight.new_ones(len(rows)), picks.weight]).to(self.device)

        def pool(hidden: Tensor) -> Tensor:
            pooled = hidden.new_zeros(blocks * len(rows), hidden.shape[1])
            return pooled.index_add_(0, place, hidden * weight[:, None]).view(len(rows), -1)

        return Batch(self._batch_inputs(torch.cat([rows, picks.column])), pool)

    def subgraph(self, entities: Array, inner: int | None = None) -> Subgraph:
        """The first so many `entities` are `inner` ones, and by default all."""
        pooling = row_normalised(self._pooling(entities)[:, entities])
        rows = torch.as_tensor(entities, device=self.home)
        is_inner = torch.arange(len(rows), device=self.device) < (inner or len(rows))
        inputs = self._inputs[rows].to(self.device)
        is_missing = torch.as_tensor(np.isnan(self._raw[entities]), device=self.device)
        gather = Gather(pooling, self.device)
        return Subgraph(rows.to(self.device), is_inner, inputs, is_missing, gather)

    def around(self, seeds: Array, size: int) -> Subgraph:
        """Grow a subgraph of about this size from the seeds, along sampled links.

        Sampling anew for each layer would reach the whole graph in six of them.
        """
        offsets = len(self.x) * np.arange(1, 1 + len(self.relations))
        entities, inner = np.unique(seeds), 0
        is_taken = np.zeros(len(self.x), bool)
        is_taken[entities] = True
        while inner < len(entities) < size:
            room = max((size - len(entities)) // (FAN_OUT * len(offsets)), len(seeds))
            opened = entities[inner : inner + room]
            rows = torch.as_tensor((opened[:, None] + offsets).ravel(), device=self.home)
            picks = sample(self._sampled_from, rows)
            reached = np.unique(picks.column[picks.weight > 0].cpu().numpy())
            entities, inner = np.r_[entities, reached[~is_taken[reached]]], inner + len(opened)
            is_taken[reached] = True
        return self.subgraph(entities, inner)

    @torch.no_grad()
    def deep_logits(self, network: DeepSAGE, label: Array) -> Array:
        """Apply the network to every entity, without sampling, where the graph is at home."""
        pieces = in_pieces(np.arange(len(self.x)), _ROWS_PER_PASS)

        def convolve(hidden: Tensor, layer: nn.Module) -> Tensor:
            return torch.cat([layer(self.pooled(hidden, rows)) for rows in pieces])

        visible = torch.as_tensor(label, device=self.home)
        is_missing = torch.as_tensor(np.isnan(self._raw), device=self.home)
        logits = network.to(self.home)(self._inputs, is_missing, visible, convolve)
        network.to(self.device)
        return np.asarray(logits.cpu().numpy(), np.float64)

    @torch.no_grad()
    def first_layer(self, network: GraphSAGE, rows: Array) -> Tensor:
        """Return a row for each entity, exact for these rows and their neighbours."""
        hidden = self._inputs.new_empty(len(self.x), network.first.out_features)
        for reached in torch.split(
            torch.as_tensor(self.reach(rows), device=self.home), _ROWS_PER_PASS
        ):
            hidden[reached] = network.first_layer(self._inputs[reached].to(self.device)).to(
                self.home
            )
        return hidden

    def logits(self, network: GraphSAGE, rows: Array) -> Array:
        return np.concatenate([logits.cpu() for logits, _ in self._outputs(network, rows)])

    def embeddings(self, network: GraphSAGE, rows: Array) -> Array:
        return np.concatenate([embedding.cpu() for _, embedding in self._outputs(network, rows)])

    @torch.no_grad()
    def _outputs(self, network: GraphSAGE, rows: Array) -> Iterator[tuple[Tensor, Tensor]]:
        """Apply the network one layer at a time, without sampling."""
        hidden = self.first_layer(network, rows)
        for piece in in_pieces(rows, _ROWS_PER_PASS):
            yield network.second_layer(self.pooled(hidden, piece).to(self.device))

    def _batch_inputs(self, entities: Tensor) -> Tensor:
        taken = self._inputs.index_select(0, entities)
        return taken.to(self.device, training_precision(self.device))

    def _pooling(self, rows: Array) -> sparse.csr_array:
        return self._means[(rows[:, None] + np.arange(0, *self._means.shape)).ravel()]

    def pooled(self, x: Tensor, rows: Array) -> Tensor:
        """Return each row's x, followed by the mean of x over each relation."""
        width = x.shape[1] * (1 + len(self.relations))
        return Gather(self._pooling(rows), self.home).times(x).reshape(len(rows), width)
