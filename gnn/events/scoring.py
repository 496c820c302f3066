"""Scoring every event of a graph, each from what was known before it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from cypher.progress import tracked
from gnn.events.inputs import EventInputs, in_reading_order
from gnn.events.model import EventModel
from gnn.events.predictions import EventScores
from gnn.events.replay import Replay
from gnn.graph import Categorical, Graph
from gnn.learning.devices import on_one_thread
from gnn.support.arrays import Array

_EVENTS_PER_PASS = 8_192


@on_one_thread()
@torch.no_grad()
def score_events(model: EventModel, graph: Graph, device: torch.device) -> EventScores:
    graph, network = in_reading_order(graph), model.network.to(device)
    inputs, size = EventInputs(graph, model.encoding), len(graph.events)
    replay = Replay(inputs.messages(), inputs.entities, model.block_size, device)
    windows = replay.windows(_EVENTS_PER_PASS // model.block_size, size)
    features = _read_ahead(
        lambda bounds: inputs.read(np.arange(*bounds[[0, -1]]), model.context), windows
    )
    probability, codes = np.empty(size), np.empty(size, np.int64)
    for bounds, x in tracked(
        zip(windows, features, strict=True), "Scoring", len(windows), logged=False
    ):
        states = replay.through(network, bounds) if model.uses_network else None
        rows = slice(bounds[0], bounds[-1])
        probability[rows], codes[rows] = model.judge(x, states)
    return EventScores(graph.events, probability, Categorical(codes, model.vocabulary))


def _read_ahead(read: Callable[[Array], Array], windows: list[Array]) -> Iterator[Array]:
    """The counters run on one core, so they read the next window while this one is judged."""
    with ThreadPoolExecutor(1) as pool:
        yield from pool.map(read, windows, buffersize=1)
