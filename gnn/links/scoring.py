"""Forecasting the links of a graph as it is now."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from gnn.graph import Graph
from gnn.learning.calibration import Calibration
from gnn.links import tuning
from gnn.links.attacks import AttackChances
from gnn.links.forecaster import SOURCES_PER_PASS, Forecaster
from gnn.links.model import LinkModel
from gnn.links.options import MOST_LINKS_PER_SOURCE, LinkOptions
from gnn.links.predictions import Links
from gnn.links.reasons import likeliest_types, link_reasons
from gnn.links.risk_inputs import AttackHistory
from gnn.links.timeline import link_events
from gnn.support.arrays import Array


def forecast_links(
    model: LinkModel, graph: Graph, options: LinkOptions, device: torch.device
) -> Links:
    """Return each source's `top` new links, and of those the best `limit` (0 for all)."""
    if not len(graph.events):  # which clears the earlier forecast
        none = np.zeros(0, np.int64)
        return Links(none, none, np.zeros(0), np.zeros(0, object))
    graph, events, _ = link_events(graph)
    assert events.known is not None
    forecaster, chances = model.forecaster(graph, events, device), AttackChances.of(graph, events)
    now, latest = forecaster.period, float(events.known[-1])
    urgency = np.ones(len(graph.entities))
    if chances:
        urgency = chances.of_next_event + tuning.HARMLESS_WEIGHT
    # The limit must not crowd out where an attack may go next.
    is_suspect = np.isin(graph.entities.keys, list(graph.suspects))
    source, target, score = _search(
        forecaster, model.calibration, urgency + is_suspect, is_suspect, options, graph.undirected
    )
    links = Links(
        source,
        target,
        score,
        # On a copy, so that the matrices which the graph caches are freed afterwards.
        reasons=link_reasons(replace(graph), now, source, target, model.horizon),
        threat=chances.of_next_event[source] if chances else None,
        type=likeliest_types(now.history, source, target),
        period=(latest, latest + model.horizon) if model.horizon else None,
    )
    if not (model.risk and chances and (is_attack := chances.of_events >= 0.5).any()):
        return links
    known_at = np.where(is_attack, -np.inf, np.inf)  # every score is known by now
    risk, role = model.risk.forecast(AttackHistory(events, known_at).at(now))
    return replace(links, risk=risk, role=None if graph.undirected else role)


class _Found(NamedTuple):
    source: Array
    target: Array
    score: Array

    def take(self, rows: Array) -> _Found:
        return _Found(*(column[rows] for column in self))


def _search(
    forecaster: Forecaster,
    calibration: Calibration,
    urgency: Array,
    is_suspect: Array,
    options: LinkOptions,
    undirected: bool,
) -> _Found:
    """Return the links whose score times their source's urgency is within the limit.

    No link scores above its source's gain. So sources are taken from the most promising, until the
    rest cannot matter, or have ceased to. The result is by source, and then by score.
    """
    highest_score = calibration.probability(forecaster.log_gain)
    ceiling = urgency * highest_score
    queue = np.lexsort((-ceiling, ~is_suspect))
    queue = queue[
        (forecaster.period.snapshot.is_source & (highest_score >= options.min_score))[queue]
    ]
    parts, limit = [_Found(queue[:0], queue[:0], ceiling[:0])], options.limit

    def best_so_far() -> _Found:
        found = _Found(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(-found.score * urgency[found.source], kind="stable")
        if undirected:  # a pair is forecast once, from its likelier end
            pairs = np.sort([found.source[order], found.target[order]], axis=0)
            order = order[np.sort(np.unique(pairs, axis=1, return_index=True)[1])]
        return found.take(order[: limit or None])

    totals: list[float] = []  # of the links within the limit, before each pass
    for start in range(0, len(queue), SOURCES_PER_PASS):
        sources = queue[start : start + SOURCES_PER_PASS]
        if limit and not is_suspect[sources[0]]:
            parts = [best := best_so_far()]
            worth = best.score * urgency[best.source]
            totals.append(worth.sum())
            if len(worth) == limit and (worth[-1] >= ceiling[sources[0]] or _has_levelled(totals)):
                break
        targets, logits = forecaster.best(sources, options.top)
        if (suspects := np.flatnonzero(is_suspect[sources])).size:
            targets[suspects], logits[suspects] = _next_victims(
                forecaster, sources[suspects], targets.shape[1]
            )
        is_used = targets >= 0
        score = calibration.probability(logits[is_used])
        found = _Found(sources[np.nonzero(is_used)[0]], targets[is_used], score)
        parts.append(found.take(np.flatnonzero(score >= options.min_score)))
    best = best_so_far()
    return best.take(np.lexsort((-best.score, best.source)))


def _has_levelled(totals: list[float]) -> bool:
    """Where all sources gain about as many links, the ceiling would have every one searched."""
    passes = tuning.IDLE_SOURCES // SOURCES_PER_PASS
    return len(totals) > passes and totals[-1] < (1 + tuning.IDLE_RISE) * totals[-1 - passes]


def _next_victims(forecaster: Forecaster, sources: Array, top: int) -> tuple[Array, Array]:
    """Like `best`, but hosts that start events come first: the web sites that a breached
    workstation will visit say nothing of where its intruder goes."""
    targets, logits = forecaster.best(sources, MOST_LINKS_PER_SOURCE)
    is_host = (targets >= 0) & forecaster.period.snapshot.is_source[targets]
    order = np.argsort(~is_host, axis=1, kind="stable")[:, :top]
    return np.take_along_axis(targets, order, 1), np.take_along_axis(logits, order, 1)
