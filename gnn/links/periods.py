"""The moments at which the graph is frozen, and the new links that follow each."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cypher.errors import InputError
from gnn.graph import Events, Graph, adjacency
from gnn.links import tuning
from gnn.links.inputs import History, HistoryEncoding, Snapshot
from gnn.support.arrays import Array

_APART = 0.01  # of the events: the least distance of a cut from the validation's or the test's


class Role(StrEnum):
    TRAIN = "train"
    REFIT = "refit"  # overlaps the validation or the test period, so only the refit learns from it
    VALIDATION = "validation"
    TEST = "test"
    LATEST = "latest"  # cut short by the end of the events, so only the refit learns from it
    NOW = "now"


class Span(NamedTuple):
    """The graph is frozen after `start` events, and those up to `stop` are to be forecast."""

    role: Role
    start: int
    stop: int


@dataclass(frozen=True)
class Period:
    """A frozen graph and the events after it. Valid until the next is drawn: `history` moves on."""

    role: Role
    history: History
    snapshot: Snapshot
    later: Events

    def may_link(self, source: int, targets: Array) -> Array:
        kinds_link = self.history.can_link(np.array(source), targets) > 0
        return np.asarray(kinds_link & self.snapshot.is_target[targets])

    def new_links(self, with_newcomers: bool) -> sparse.csr_array:
        """Return the pairs that first link in this period, of those that could be forecast."""
        snapshot, source, target = self.snapshot, self.later.source, self.later.target
        judged = (snapshot.is_source[source] | with_newcomers) & snapshot.is_target[target]
        judged &= source != target
        formed = adjacency(source[judged], target[judged], len(snapshot.x))
        return (formed > snapshot.linked).tocsr()


def cut_into_spans(known: Array, horizon: float | None) -> list[Span]:
    """Return the spans in order. Without a horizon, each holds the same share of the events."""
    timed = known[int(np.isinf(known).sum()) :]  # without the standing facts

    def boundary(share: float) -> int:
        return int(np.searchsorted(known, timed[max(round(share * len(timed)) - 1, 0)], "right"))

    def span_from(share: float) -> Span:
        if horizon is None:
            stop = boundary(min(share + tuning.USUAL_HORIZON, 1))
        else:
            stop = int(np.searchsorted(known, known[boundary(share) - 1] + horizon, "right"))
        return Span(
            Role.TRAIN if stop <= boundary(validation) else Role.REFIT, boundary(share), stop
        )

    validation, test = _held_out_shares(timed, horizon)
    # A long horizon leaves less to train on, which is then cut more finely.
    step = tuning.CUT_EVERY * min(validation / (1 - 2 * tuning.USUAL_HORIZON), 1)
    shares = np.arange(min(tuning.EARLIEST_CUT, validation / 4), test - _APART, step)
    skipped = min(len(known) // tuning.EVENTS_PER_SKIP, tuning.MOST_SKIPS)
    shares = shares[:: 1 + len(shares) // tuning.MOST_CUTS + skipped]
    spans = {
        *(span_from(share) for share in shares if abs(share - validation) > _APART),
        Span(Role.VALIDATION, boundary(validation), boundary(test)),
        Span(Role.TEST, boundary(test), len(known)),
        *(Span(Role.LATEST, boundary(1 - (1 - test) * p), len(known)) for p in tuning.LATEST_CUTS),
    }
    return sorted(spans, key=lambda span: (span.start, span.role == Role.TEST, span))


def _held_out_shares(timed: Array, horizon: float | None) -> tuple[float, float]:
    """Return the shares of the events before the validation and before the test period."""
    if horizon is None:
        return 1 - 2 * tuning.USUAL_HORIZON, 1 - tuning.USUAL_HORIZON
    if timed[-1] - timed[0] < 4 * horizon:
        raise InputError("--horizon: the history must be at least four times as long.")
    validation, test = np.searchsorted(timed, timed[-1] - [2 * horizon, horizon], "right")
    return validation / len(timed), test / len(timed)


def masked_periods(
    graph: Graph, events: Events, encoding: HistoryEncoding, roles: Collection[Role], seed: int
) -> Iterator[Period]:
    """Without times, hide random pairs instead. Training never sees the held-out ones."""
    random, size = np.random.default_rng(seed), len(graph.entities)
    ends = np.stack([events.source, events.target]).astype(np.int64)
    ends = np.sort(ends, axis=0) if graph.undirected else ends
    pair = np.unique(ends[0] * size + ends[1], return_inverse=True)[1]

    def drawn() -> Array:
        return np.asarray(random.random(len(events))[pair] < tuning.USUAL_HORIZON)

    test = drawn()
    validation, nothing = drawn() & ~test, np.zeros(len(events), bool)
    # Each plan has a role, the events to find, and those that it must not know of at all.
    plans = [(Role.TRAIN, drawn(), test | validation) for _ in range(tuning.MASKINGS)]
    plans += [(Role.REFIT, drawn(), nothing) for _ in range(tuning.MASKINGS // 2)]
    plans += [(Role.VALIDATION, validation, test), (Role.TEST, test, nothing)]
    for role, hidden, withheld in plans:
        if role in roles and len(visible := events[np.flatnonzero(~hidden & ~withheld)]):
            history = History(graph, visible, encoding)
            later = events[np.flatnonzero(hidden & ~withheld)]
            yield Period(role, history, history.freeze(len(visible)), later)
