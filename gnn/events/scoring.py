"""Scoring every event of a graph, each from what was known before it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from cypher.progress import tracked
from gnn.events.inputs import EventInputs
from gnn.events.labels import is_undecided
from gnn.events.model import EventModel
from gnn.events.predictions import EventScores
from gnn.events.preparation import in_reading_order, prepared
from gnn.events.queue import Scored
from gnn.events.reasons import EventReasons
from gnn.events.replay import Replay
from gnn.graph import Categorical, Graph
from gnn.learning.threat_types import BENIGN_CODE
from gnn.support.arrays import Array
from gnn.support.threads import openmp_limited_to

_EVENTS_PER_PASS = 8_192


@openmp_limited_to(1)
@torch.no_grad()
def score_events(
    model: EventModel, graph: Graph, budget: int | None, device: torch.device
) -> EventScores:
    graph, network = in_reading_order(prepared(graph)), model.network.to(device)
    events, inputs, size = graph.events, EventInputs(graph, model.encoding), len(graph.events)
    replay = Replay(inputs.messages(), inputs.entities, model.block_size, device)
    windows = replay.windows(_EVENTS_PER_PASS // model.block_size, size)
    features = _read_ahead(
        lambda bounds: inputs.read(np.arange(*bounds[[0, -1]]), model.context), windows
    )
    probability, codes, reasons = np.empty(size), np.empty(size, np.int64), np.full(size, None)
    threshold, is_open, wording = model.blend.threshold, is_undecided(graph), EventReasons(model)
    if events.time is not None:  # a standing fact, such as a client's phone, is nothing to review
        is_open &= ~np.isnan(events.time)
    for bounds, x in tracked(
        zip(windows, features, strict=True), "Scoring", len(windows), logged=False
    ):
        states = replay.through(network, bounds) if model.uses_network else None
        rows = np.arange(bounds[0], bounds[-1])
        probability[rows] = model.probability(x, states)
        # An event that leads its day also leads this part of it, so these include every alert.
        may_alert = Scored.of(graph, events[rows], probability[rows]).alerts(threshold, budget)
        codes[rows] = model.types.codes(model.encoding, x, may_alert)
        asked = np.flatnonzero(may_alert & is_open[rows])
        reasons[rows[asked]] = np.fromiter(wording.of(events[rows[asked]], x[asked]), object)

    scored = Scored.of(graph, events, probability)
    is_alert = scored.alerts(threshold, budget)
    is_queued = is_alert & is_open
    return EventScores(
        events=events,
        score=probability,
        predicted_type=Categorical(np.where(is_alert, codes, BENIGN_CODE), model.vocabulary),
        is_queued=is_queued,
        reasons=np.where(is_queued, reasons, np.array(None)),
        expected_loss=np.where(is_queued, scored.expected_loss, np.nan),
        alert_level=None if budget is None else scored.level(is_alert),
    )


def _read_ahead(read: Callable[[Array], Array], windows: list[Array]) -> Iterator[Array]:
    """The counters run on one core, so they read the next window while this one is judged."""
    with ThreadPoolExecutor(1) as pool:
        yield from pool.map(read, windows, buffersize=1)
