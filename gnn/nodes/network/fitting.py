"""Fitting GraphSAGE to labelled rows: whole or sampled, alone or under torchrun."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from gnn.evaluation import metrics
from gnn.evaluation.reports import Curve
from gnn.layers.sage import HIDDEN_CHANNELS, GraphSAGE
from gnn.learning import distributed, loop
from gnn.learning.devices import free_bytes
from gnn.learning.loop import Schedule
from gnn.nodes import tuning
from gnn.nodes.network.neighbourhoods import Neighbourhoods
from gnn.support.arrays import Array

_LEAST_BATCH_ROWS = 16
_VALIDATED_ROWS = 10_000  # at most, where batches are sampled
_CSR_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class LabelledRows:
    rows: Array
    truth: Array

    @property
    def threat_weight(self) -> float:
        """Full class weights overshoot on rare threats; their square root does not."""
        return float(np.sqrt((self.truth == 0).sum() / self.truth.sum()))


def fit(
    network: GraphSAGE,
    graph: Neighbourhoods,
    examples: LabelledRows,
    validation: LabelledRows | None = None,
    checks: int | None = None,
) -> Curve:
    """Train until `validation` stops improving, or for this many checks."""
    network.set_class_weight(examples.threat_weight)
    if distributed.processes() > 1:
        _hand_out(network, graph, examples, validation, checks)
    elif fits_whole(graph, examples.rows):
        with suppress(torch.OutOfMemoryError):
            return _fit_whole(network, graph, examples, validation, checks)
    return _fit_sampled(network, graph, examples, validation, checks)


def fit_briefly(network: GraphSAGE, graph: Neighbourhoods, examples: LabelledRows) -> Curve:
    """Train on few labels, for a fixed time. That is too short to share among processes."""
    network.set_class_weight(examples.threat_weight)
    is_wide = graph.x.shape[1] > tuning.WIDE_PROFILE
    schedule = tuning.WIDE_SCHEDULE if is_wide else tuning.FEW_LABEL_SCHEDULE

    def train(loss: Callable[[], Tensor], shrink: Callable[[], bool] = lambda: False) -> Curve:
        def with_lasso() -> Tensor:
            return loss() + tuning.WIDE_LASSO * network.first.weight.abs().sum()

        with distributed.alone():
            return loop.fit(network, with_lasso if is_wide else loss, schedule, shrink=shrink)

    if fits_whole(graph, examples.rows):
        with suppress(torch.OutOfMemoryError):
            return train(whole_loss(network, graph, examples))
    sampled = SampledLoss(network, graph, examples)
    return train(sampled, sampled.shrink)


def fits_whole(graph: Neighbourhoods, rows: Array) -> bool:
    entities = len(graph.reach(rows))
    floats = (1 + len(graph.relations)) * (2 * graph.x.shape[1] + 4 * HIDDEN_CHANNELS)
    has_memory = 2 * entities * 4 * floats < free_bytes(graph.device)
    return has_memory and entities <= tuning.MOST_IN_WHOLE_BATCH[graph.device.type]


def whole_loss(
    network: GraphSAGE, graph: Neighbourhoods, examples: LabelledRows
) -> Callable[[], Tensor]:
    batch = graph.whole(examples.rows)
    truth = torch.as_tensor(examples.truth, dtype=torch.float32, device=graph.device)
    weight = truth.new_tensor(examples.threat_weight)
    return lambda: binary_cross_entropy_with_logits(network(batch), truth, pos_weight=weight)


class SampledLoss:
    """Draws threats more often instead of weighting them, so that every batch holds some."""

    def __init__(self, network: GraphSAGE, graph: Neighbourhoods, examples: LabelledRows) -> None:
        self._network, self._graph = network, graph
        self._benign, self._threats = (
            torch.as_tensor(examples.rows[examples.truth == value], device=graph.home)
            for value in (0, 1)
        )
        self._threat_share = 1 / (1 + examples.threat_weight)
        self.size = tuning.SAMPLED_BATCH_ROWS

    def __call__(self) -> Tensor:
        threats = min(max(round(self.size * self._threat_share), 1), self.size - 1)
        drawn = [
            rows[torch.randint(len(rows), (count,), device=rows.device)]
            for rows, count in ((self._threats, threats), (self._benign, self.size - threats))
        ]
        logits = self._network(self._graph.sampled(torch.cat(drawn)))
        truth = torch.arange(self.size, device=logits.device) < threats
        return binary_cross_entropy_with_logits(logits, truth.float())

    def shrink(self) -> bool:
        self.size //= 2
        return self.size >= _LEAST_BATCH_ROWS


def _fit_whole(
    network: GraphSAGE,
    graph: Neighbourhoods,
    examples: LabelledRows,
    validation: LabelledRows | None,
    checks: int | None,
) -> Curve:
    loss, schedule = whole_loss(network, graph, examples), _limited(tuning.WHOLE_SCHEDULE, checks)
    if validation is None:
        return loop.fit(network, loss, schedule)
    batch = graph.whole(validation.rows)

    def figure() -> float:
        return metrics.auprc(validation.truth, network(batch).cpu().numpy())

    return loop.fit(network, loss, schedule, figure)


def _fit_sampled(
    network: GraphSAGE,
    graph: Neighbourhoods,
    examples: LabelledRows,
    validation: LabelledRows | None,
    checks: int | None,
) -> Curve:
    loss, schedule = (
        SampledLoss(network, graph, examples),
        _limited(tuning.SAMPLED_SCHEDULE, checks),
    )
    if validation is None:
        return loop.fit(network, loss, schedule, shrink=loss.shrink)
    classes = (np.flatnonzero(validation.truth == value) for value in (0, 1))
    sample = np.concatenate([part[:: 1 + 2 * len(part) // _VALIDATED_ROWS] for part in classes])
    rows = torch.as_tensor(validation.rows[sample], device=graph.home)

    def figure() -> float:
        logits = torch.cat([network(graph.sampled(part)) for part in torch.split(rows, loss.size)])
        return metrics.auprc(validation.truth[sample], logits.cpu().numpy())

    return loop.fit(network, loss, schedule, figure, loss.shrink)


def _limited(schedule: Schedule, checks: int | None) -> Schedule:
    return replace(schedule, checks=checks or schedule.checks)


def _hand_out(
    network: GraphSAGE,
    graph: Neighbourhoods,
    examples: LabelledRows,
    validation: LabelledRows | None,
    checks: int | None,
) -> None:
    arrays = {"x": graph.x, **network.weights(), **vars(examples)}
    arrays |= (
        {f"held-out {name}": part for name, part in vars(validation).items()} if validation else {}
    )
    for index, matrix in enumerate(graph.relations):
        arrays |= {f"{part} {index}": getattr(matrix, part) for part in _CSR_PARTS}
    seed = int(torch.randint(2**31, ()))
    settings = {"relations": len(graph.relations), "checks": checks or 0, "seed": seed}
    distributed.hand_out((settings, arrays))


def work(device: torch.device) -> None:
    """On a rank other than 0: draw batches of its own for each fit that rank 0 hands out."""
    distributed.join(device)
    for settings, arrays in distributed.jobs():
        torch.manual_seed(settings["seed"] + distributed.rank())
        shape = (len(arrays["x"]),) * 2
        relations = [
            sparse.csr_array(tuple(arrays[f"{part} {index}"] for part in _CSR_PARTS), shape)
            for index in range(settings["relations"])
        ]
        graph = Neighbourhoods(arrays["x"], relations, device)
        network = graph.new_network()
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        validation = None
        if "held-out rows" in arrays:
            validation = LabelledRows(arrays["held-out rows"], arrays["held-out truth"])
        examples = LabelledRows(arrays["rows"], arrays["truth"])
        _fit_sampled(network, graph, examples, validation, settings["checks"])
