"""The temporal network as a detector: what it cannot reconstruct is unusual."""

from collections.abc import Iterator
from itertools import cycle, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, softplus

from gnn.anomalies import tuning
from gnn.anomalies.findings import Detection, Finding, Interval, RowsByEntity
from gnn.anomalies.inputs import COUNTS, activity, activity_columns
from gnn.anomalies.model import NetworkDetector
from gnn.anomalies.windows import Windows, event_times
from gnn.evaluation.reports import Curve
from gnn.graph import Graph, adjacency
from gnn.layers.gconv_gru import CHANNELS, GConvGRU
from gnn.learning import loop
from gnn.learning.loop import Schedule
from gnn.support.arrays import Array
from gnn.support.wording import counted

_ROWS_PER_CHECK, _LEAST_STEPS = 60_000, 4  # large windows get fewer steps
_MOST_INVOLVED = 50


class _Sequence:
    """The windows in order. Each step touches only the entities that are active in it."""

    def __init__(self, windows: Windows, x: Array, device: str) -> None:
        self.links = adjacency(windows.ends.ravel(), windows.ends[:, ::-1].ravel(), len(x))
        self.x, self._entity = (torch.as_tensor(a, device=device) for a in (x, windows.entity))
        bounds = np.r_[0, np.flatnonzero(np.diff(windows.index)) + 1, len(windows.index)]
        self.spans = [slice(*pair) for pair in pairwise(bounds.tolist())]
        self._state = self.x.new_zeros(windows.entities, CHANNELS)

    def step(self, network: GConvGRU, span: slice) -> tuple[Tensor, Tensor]:
        """Return the active entities' new states, and their edges."""
        if span.start == 0:
            self._state.zero_()
        owner, partner = self.links[span].nonzero()
        edges = torch.as_tensor(np.stack([partner - span.start, owner])).to(self._entity)
        x = dropout(self.x[span], tuning.INPUT_DROPOUT, network.training)
        state: Tensor = network(x, edges, self._state[self._entity[span]])
        self._state[self._entity[span]] = state.detach()
        return state, edges

    @torch.no_grad()
    def errors(self, network: GConvGRU) -> Iterator[tuple[Array, Array]]:
        """Yield each window's errors, and the input that each row recalls worst."""
        for span in self.spans:
            state, _ = self.step(network, span)
            of_inputs, of_states = network.reconstruction_errors(self.x[span], state)
            yield (of_inputs.mean(1) + of_states).cpu().numpy(), of_inputs.argmax(1).cpu().numpy()


def fit(graph: Graph, windows: Windows, device: str, seed: int) -> tuple[NetworkDetector, Curve]:
    """Train the network to reconstruct each window's activity, a window a step."""
    columns = activity_columns(graph)
    x = activity(graph, windows, columns)
    centre, scale = x.mean(0), 1 / (x.std(0) + 0.1)
    torch.manual_seed(seed)
    sequence = _Sequence(windows, (x - centre) * scale, device)
    network, upcoming = GConvGRU(x.shape[1]).to(device), cycle(sequence.spans)

    def loss() -> Tensor:
        state, edges = sequence.step(network, span := next(upcoming))
        of_inputs, of_states = network.reconstruction_errors(sequence.x[span], state)
        entity, partner = (state.index_select(0, end) for end in edges)
        stranger = state.index_select(0, torch.randint_like(edges[0], len(state)))
        of_links = softplus((entity * (stranger - partner)).sum(1)).mean()
        return of_inputs.mean() + of_states.mean() + tuning.LINK_LOSS_WEIGHT * of_links

    steps = _ROWS_PER_CHECK * len(sequence.spans) // len(x)
    steps = min(max(steps, _LEAST_STEPS), tuning.SCHEDULE_STEPS)
    schedule = Schedule(tuning.SCHEDULE_CHECKS, steps, tuning.LEARNING_RATE, decays=True)
    curve = loop.fit(network, loss, schedule)
    errors = np.concatenate([error for error, _ in sequence.errors(network)])
    usual = max(float(np.quantile(errors, tuning.USUAL_ERROR_QUANTILE)), 1e-3)
    return NetworkDetector(
        columns=columns, centre=centre, scale=scale, weights=network.weights(), usual_error=usual
    ), curve


def detect(model: NetworkDetector, graph: Graph, windows: Windows, device: str) -> Detection:
    """Score each window by its reconstruction error, as a multiple of the usual one."""
    x = activity(graph, windows, model.columns)
    names = [*COUNTS, *model.columns.event_columns, *model.columns.entity_columns]
    sequence = _Sequence(windows, (x - model.centre) * model.scale, device)
    network = GConvGRU.from_weights(model.weights).to(device)
    errors, worst = map(np.concatenate, zip(*sequence.errors(network), strict=True))
    times = errors / model.usual_error
    rows = np.flatnonzero(times >= tuning.TIMES_USUAL)
    findings = [
        Finding(
            int(windows.entity[row]),
            "unusual",
            "",
            *period,
            float(times[row]),
            windows.entity[sequence.links[[row]].indices[:_MOST_INVOLVED]].tolist(),
            feature=int(worst[row]),
        )
        for row, period in zip(rows.tolist(), _periods(graph, windows, rows), strict=True)
    ]
    reason = _Reason(graph, findings, names, np.median(x, axis=0))
    return Detection(np.log1p(times), findings, {"unusual": reason})


def _periods(graph: Graph, windows: Windows, rows: Array) -> list[Interval]:
    """Return the times of the first and the last event in each of these rows of the windows."""
    is_wanted = np.zeros(len(windows.entity), bool)
    is_wanted[rows] = True
    event, side = np.nonzero(is_wanted[windows.ends])
    place, time = rows.searchsorted(windows.ends[event, side]), event_times(graph)[event]
    start, end = np.full(len(rows), np.inf), np.full(len(rows), -np.inf)
    np.minimum.at(start, place, time)
    np.maximum.at(end, place, time)
    return list(map(Interval, start.tolist(), end.tolist(), strict=True))


class _Reason:
    """Words for the input that the network recalled worst, with a period's count."""

    def __init__(
        self, graph: Graph, findings: list[Finding], names: list[str], typical: Array
    ) -> None:
        self._names, self._typical = names, typical
        source, target, time = graph.events.source, graph.events.target, event_times(graph)
        self._started, self._received = (RowsByEntity(e, time, findings) for e in (source, target))
        self._targets, self._sources = target[self._started.kept], source[self._received.kept]

    def __call__(self, findings: list[Finding], period: Interval) -> str:
        entity, feature = findings[0].entity, findings[0].feature
        name = self._names[feature]
        if feature >= len(COUNTS):
            return f"had an unusual {name!r} for its history and its partners"
        targets = self._targets[self._started.during(entity, period)]
        sources = self._sources[self._received.during(entity, period)]
        new = np.setdiff1d(targets, self._targets[self._started.before(entity, period)])
        in_order_of_counts = targets, sources, np.unique(targets), np.unique(sources), new
        count, usual = len(in_order_of_counts[feature]), round(np.expm1(self._typical[feature]))
        return f"had {counted(name, count)}; a typical entity has {usual:,} a window"
