"""Judging each test event's target from the events strictly before it, as the literature does."""

from typing import NamedTuple

import numpy as np
import torch

from gnn.evaluation.intervals import Figures, Resamples
from gnn.layers.link_ranker import LinkRanker
from gnn.links.inputs import READINGS, History
from gnn.links.walks import WALK_FEATURES
from gnn.support.arrays import Array, distinct, thinned

_BATCH = 200  # events whose average precision is taken together, as in DyGLib
_MOST_EVENTS, _MOST_RANKED_PAIRS, _SAMPLED_TARGETS = 3_000, 250_000, 5_000

type _Scores = dict[str, Array]  # [queries, targets], of the network and of each heuristic


class _Queries(NamedTuple):
    """Sources with their possible targets, each to be scored just before an event."""

    rows: Array  # of those events, in order
    sources: Array
    targets: Array

    def part(self, span: slice) -> _Queries:
        return _Queries(*(column[span] for column in self))


class NextEventFigures(Figures):
    average_precision: float  # against a random target
    historical_precision: float  # against an earlier pair
    ranked_events: int
    mrr: float


@torch.no_grad()
def judge_next_events(
    network: LinkRanker,
    history: History,
    start: int,
    random: np.random.Generator,
    most_events: int = _MOST_EVENTS,
    most_pairs: int = _MOST_RANKED_PAIRS,
) -> dict[str, NextEventFigures]:
    """Judge the network and the heuristics on the events from `start` on.

    Ranks are taken among all targets, or a sample, for as many events as `most_pairs` allows.
    """
    events, everyone = history.events, distinct(history.events.target)
    assert events.known is not None
    rows = thinned(np.arange(start, len(events)), most_events)
    earlier = _historical_negatives(history.counters.event_pair_rows, rows, random)
    # For each event: itself, a random target, and an earlier pair.
    sources = np.stack([events.source[rows], events.source[rows], events.source[earlier]], axis=1)
    targets = [events.target[rows], random.choice(everyone, len(rows)), events.target[earlier]]
    paired = _Queries(rows.repeat(3), sources.ravel(), np.stack(targets, 1).reshape(-1, 1))

    rivals = everyone
    if len(everyone) > _SAMPLED_TARGETS and most_pairs < len(everyone) * len(rows):
        rivals = random.permutation(everyone)[:_SAMPLED_TARGETS]
    rows = rows[:: 1 + len(rows) * len(rivals) // most_pairs]
    ranked = np.hstack([events.target[rows, None], np.tile(rivals, (len(rows), 1))])
    triples, scores = _in_turns(
        network, history, paired, _Queries(rows, events.source[rows], ranked)
    )
    judged = {}
    for name, triple in triples.items():
        by_event = {
            "average_precision": _precisions(triple.reshape(-1, 3)[:, [0, 1]]),
            "historical_precision": _precisions(triple.reshape(-1, 3)[:, [0, 2]]),
            "mrr": _reciprocal_ranks(scores[name], is_rival=ranked[:, 1:] != ranked[:, :1]),
        }
        figures = {key: Resamples.alike(len(own)).mean(own) for key, own in by_event.items()}
        judged[name] = NextEventFigures.estimated(figures, ranked_events=len(rows))
    return judged


def paired_precision(scores: Array) -> float:
    """Return the average precision of [events, 2] true and false pairs, taken in batches."""
    return float(_precisions(scores).mean())


def _precisions(scores: Array) -> Array:
    """Return the precision at each true pair's score, within its batch."""
    precisions = []
    for batch in np.split(scores, np.arange(_BATCH, len(scores), _BATCH)):
        found, false = (len(batch) - np.sort(side).searchsorted(batch[:, 0]) for side in batch.T)
        precisions.append(found / (found + false))
    return np.concatenate(precisions)


def _reciprocal_ranks(scores: Array, is_rival: Array) -> Array:
    """The true target's score comes first in each row. Ties share their places."""
    true, rivals = scores[:, :1], scores[:, 1:]
    ahead = (rivals > true) + (rivals == true) / np.float32(2)
    return np.asarray(1 / (1 + (ahead * is_rival).sum(1)))


def _historical_negatives(pairs: Array, rows: Array, random: np.random.Generator) -> Array:
    """Return, for each row, the first event of an earlier pair that has none in the row's batch."""
    first = np.full(pairs.max() + 1, len(pairs), np.int32)
    np.minimum.at(first, pairs, np.arange(len(pairs), dtype=np.int32))
    first = np.sort(first[first < len(pairs)])
    chosen = []
    for batch in np.split(rows, np.arange(_BATCH, len(rows), _BATCH)):
        drawn = first[random.integers(max(first.searchsorted(batch[0]), 1), size=4 * _BATCH)]
        is_busy = np.isin(pairs[drawn], pairs[batch])
        chosen.append(drawn[np.argsort(is_busy, kind="stable")][: len(batch)])
    return np.concatenate(chosen)


def _in_turns(
    network: LinkRanker, history: History, paired: _Queries, ranked: _Queries
) -> tuple[_Scores, _Scores]:
    """Score both in one replay. A history only moves forward, so they take turns."""
    of_paired, of_ranked, done = [], [], 0
    for turn, row in enumerate(ranked.rows):
        due = int(paired.rows.searchsorted(row, "right"))
        of_paired.append(_scores(network, history, paired.part(slice(done, due))))
        of_ranked.append(_scores(network, history, ranked.part(slice(turn, turn + 1))))
        done = due
    if done < len(paired.rows):
        of_paired.append(_scores(network, history, paired.part(slice(done, None))))
    return _joined(of_paired), _joined(of_ranked)


def _joined(parts: list[_Scores]) -> _Scores:
    return {name: np.concatenate([part[name] for part in parts], dtype="f4") for name in parts[0]}


def _scores(network: LinkRanker, history: History, queries: _Queries) -> _Scores:
    assert history.events.known is not None
    known = history.events.known[queries.rows]
    features = _, of_targets, of_pairs = history.at_events(known, queries.sources, queries.targets)
    source_x, target_x, pair_x = (torch.as_tensor(x, device=network.device) for x in features)
    # The last readings of a counter are its slowest count and its age, on the event clock.
    both_ways = of_pairs[..., WALK_FEATURES:-1].reshape(*of_pairs.shape[:2], 2, READINGS)
    return {
        "Graphwarden": network(source_x, network.target(target_x), pair_x).cpu().numpy(),
        "EdgeBank": both_ways[..., 0, -2] > 0,
        "recency": -both_ways[..., -1].min(-1),
        "popularity": of_targets[..., 2 * READINGS - 2].copy(),
    }
