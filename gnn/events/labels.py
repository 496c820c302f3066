"""When each event's label became known, and which labels are ripe enough to learn from.

The present is the time of the dataset's latest event, so that an old export reads as it did then.
"""

from dataclasses import replace

import numpy as np

from gnn.events import tuning
from gnn.graph import BENIGN, BENIGN_TYPE, THREAT, UNKNOWN, Categorical, Events, Graph
from gnn.support.arrays import Array


def label_times(graph: Graph, events: Events) -> Array:
    """Return when the label of each of these events became known, or NaN if nothing says."""
    if events.known is None or events.time is None:
        return np.full(len(events), np.nan)
    delay = graph.label_timing.delay
    times = events.time + (np.nan if delay is None else delay)
    if events.label_time is not None:
        times = np.where(np.isnan(events.label_time), times, events.label_time)
    return np.asarray(np.maximum(times, events.known))


def threat_times(graph: Graph, events: Events) -> Array:
    """Return when each event became known as a threat, or NaN."""
    return np.where(events.label == THREAT, label_times(graph, events), np.nan)


def retracted_threats(graph: Graph) -> tuple[Array, Array, Array]:
    """Return the events that a verdict has cleared, and from and until when they were threats."""
    events = graph.events
    if events.was_threat_from is None or events.known is None:
        return np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
    since, until = np.maximum(events.was_threat_from, events.known), label_times(graph, events)
    rows = np.flatnonzero((since < until) & (events.label != THREAT))
    return rows, since[rows], until[rows]


def usual_wait(graph: Graph, share: float) -> float | None:
    """Return the time in which this share of the threats became known, if most of them say.

    Labels that all came after the last event, as in one late file, say nothing of that.
    """
    events = graph.events
    if events.label is None or events.known is None:
        return None
    times = threat_times(graph, events)
    waits = (times - events.known)[times < events.known.max(initial=-np.inf)]
    if 2 * len(waits) > (events.label == THREAT).sum():
        return float(np.quantile(waits, share))
    return graph.label_timing.delay


def with_presumed_benign(graph: Graph) -> Graph:
    """Label as benign the events that have gone without a label for `--benign-after`."""
    events, age = graph.events, graph.label_timing.benign_after
    if age is None or events.known is None or events.label is None or events.label_name is None:
        return graph
    is_presumed = (events.label == UNKNOWN) & ~_is_younger(events, age)
    names = events.label_name.where(~is_presumed, Categorical.repeated(BENIGN_TYPE, len(events)))
    label = np.where(is_presumed, np.int8(BENIGN), events.label)
    return replace(graph, events=replace(events, label=label, label_name=names))


def is_undecided(graph: Graph) -> Array:
    """Return whether each event has no label, or is called benign only for lack of news so far."""
    events = with_presumed_benign(graph).events
    if events.label is None:
        return np.ones(len(events), bool)
    is_provisional = (events.label == BENIGN) & _is_too_young(graph)
    if events.label_time is not None:
        is_provisional &= np.isnan(events.label_time)
    return np.asarray((events.label == UNKNOWN) | is_provisional)


def ripe_labels(graph: Graph) -> Array | None:
    """Return the labels to learn from: none of the events whose threats are still to come out.

    The few that are known among them stay out too, or the latest period would hold only threats.
    """
    label, is_young = graph.events.label, _is_too_young(graph)
    if label is None or not is_young.any():
        return label
    # An export that was made long after its last event has these labels as often as the others.
    have_come = not is_young.all() and all(
        np.mean(label[is_young] == value) > tuning.RIPE_SHARE * np.mean(label[~is_young] == value)
        for value in (BENIGN, THREAT)
    )
    return label if have_come else np.where(is_young, np.int8(UNKNOWN), label)


def _is_too_young(graph: Graph) -> Array:
    delay, benign_after = graph.label_timing
    wait = benign_after or delay or usual_wait(graph, tuning.RIPE_THREATS)
    return _is_younger(graph.events, wait) if wait else np.zeros(len(graph.events), bool)


def _is_younger(events: Events, age: float) -> Array:
    if events.known is None:
        return np.zeros(len(events), bool)
    return np.asarray(events.known + age > events.known.max(initial=-np.inf))
