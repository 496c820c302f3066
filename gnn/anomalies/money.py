"""The signals of money. They rest on sums per window, so they are array passes, not queries."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gnn.anomalies import flows, tuning
from gnn.anomalies.findings import Detection, Finding, Interval, RowsByEntity
from gnn.anomalies.scope import Scope
from gnn.anomalies.windows import Windows
from gnn.graph import Graph
from gnn.support.arrays import Array


def detect(graph: Graph, windows: Windows, scope: Scope) -> Detection:
    """A window's score is the sum over signals of log(1 + the greatest weight)."""
    transfers = _Transfers(graph, windows, scope)
    score, findings = np.zeros(len(windows.entity), np.float32), []
    for signal in (_bursts, _passing, _surges, _rare_amounts):
        strongest = np.zeros_like(score)
        for rows, weight, found in signal(transfers):
            strongest[rows] = np.maximum(strongest[rows], np.log1p(weight))
            findings += found
        score += strongest
    blamed = _BlamedTransfers(transfers, findings)
    return Detection(score, findings, {"burst": blamed.burst, "passing": blamed.passing})


class _Transfers:
    """Side 0 pays, and side 1 is paid. `rows` are each side's windows."""

    def __init__(self, graph: Graph, windows: Windows, scope: Scope) -> None:
        events, self.windows = graph.events, windows
        assert events.time is not None
        ends, self.rows = np.stack([events.source, events.target]), windows.ends.T
        amount = flows.numbers(graph, "amount")
        # Flows may share the dataset.
        is_transfer = ~np.isnan(amount) | (not flows.has_flows(graph))
        self.time, self.amount = events.time, np.abs(np.nan_to_num(amount)).clip(max=1e100)
        if graph.undirected:
            ends, self.rows = (np.hstack([of_side, of_side[::-1]]) for of_side in (ends, self.rows))
            self.time, self.amount = np.tile(self.time, 2), np.tile(self.amount, 2)
            is_transfer = np.tile(is_transfer, 2)
        if not (kept := flows.is_evidence(ends[0], ends[1], self.time, scope) & is_transfer).all():
            ends, self.rows = ends[:, kept], self.rows[:, kept]
            self.time, self.amount = self.time[kept], self.amount[kept]
        self.partners = ends[::-1]

    def usual(self, values: Array, active: Array, rows: Array) -> Array:
        """Return the mean of `values`, which are those of the `active`, in each row's others."""
        owners, entity = self.windows.entity[active], self.windows.entity[rows]
        others = np.bincount(owners)[entity] - 1
        rest = np.bincount(owners, values)[entity] - values[active.searchsorted(rows)]
        return np.asarray(np.where(others > 0, rest / others.clip(min=1), 0))

    def findings(
        self, signal: str, sides: slice, rows: Array, weight: Array, usual: Array
    ) -> list[Finding]:
        side, event = np.nonzero(
            np.isin(self.rows[sides], rows, kind="table" if len(rows) else None)
        )
        of_side = self.rows[sides][side, event]
        order = of_side.argsort(kind="stable")
        groups = np.split(order, of_side[order].searchsorted(rows[1:]))
        found = []
        for row, strength, habit, group in zip(rows, weight, usual.tolist(), groups, strict=False):
            times, partners = (
                self.time[event[group]],
                self.partners[sides][side[group], event[group]],
            )
            span = float(times.min()), float(times.max())
            entity, involved = int(self.windows.entity[row]), np.unique(partners).tolist()
            found.append(Finding(entity, signal, "", *span, float(strength), involved, usual=habit))
        return found


class _BlamedTransfers:
    """The transfers of the accounts that have findings, from which a period's numbers come."""

    def __init__(self, transfers: _Transfers, findings: list[Finding]) -> None:
        self._sides = []
        for account, partner in zip(transfers.partners[::-1], transfers.partners, strict=True):
            rows = RowsByEntity(account, transfers.time, findings)
            self._sides.append((rows, partner[rows.kept], transfers.amount[rows.kept]))

    def burst(self, findings: list[Finding], period: Interval) -> str:
        leading = findings[0]
        partners = [
            partner[rows.during(leading.entity, period)] for rows, partner, _ in self._sides
        ]
        count = len(np.unique(np.concatenate(partners)))
        return f"dealt with {count:,} accounts; usually {leading.usual:,.0f} a window"

    def passing(self, findings: list[Finding], period: Interval) -> str:
        leading = findings[0]
        paid, received = (
            amount[rows.during(leading.entity, period)].sum() for rows, _, amount in self._sides
        )
        onward = f"passed on {paid / received:.0%} of it"
        if paid > tuning.PASSED_ON[1] * received:
            onward = f"paid out {paid:,.0f}"
        return f"received {received:,.0f} and {onward}; usually {leading.usual:,.0f} a window"


_Found = Iterator[tuple[Array, Array, list[Finding]]]


def _surprise(count: Array, expected: Array) -> Array:
    expected = np.minimum(expected, count)
    return np.asarray(count * np.log(count / expected) - (count - expected))


def _bursts(transfers: _Transfers) -> _Found:
    """An account pays, or is paid by, far more partners in a window than it usually is."""
    shape = len(transfers.windows.entity), transfers.windows.entities
    for side, cells in enumerate(zip(transfers.rows, transfers.partners, strict=True)):
        counts = np.diff(sparse.csr_array((np.ones(len(cells[0]), bool), cells), shape).indptr)
        active, rows = np.flatnonzero(counts), np.flatnonzero(counts > 1)
        count, usual = counts[rows], transfers.usual(counts[active], active, rows)
        weight = _surprise(count, 2 * usual + 1)
        due = np.flatnonzero(weight >= tuning.BURST_NEEDED)
        sides = slice(side, side + 1)
        yield rows, weight, transfers.findings("burst", sides, rows[due], weight[due], usual[due])


def _passing(transfers: _Transfers) -> _Found:
    """An account passes on nearly all of an unusually large sum within a window."""
    size, amount = len(transfers.windows.entity), transfers.amount
    paid, received = (np.bincount(of_side, amount, size) for of_side in transfers.rows)
    least, most = tuning.PASSED_ON
    rows = np.flatnonzero((paid > 0) & (paid >= least * received) & (paid <= most * received))
    if not len(rows):
        return
    passed, turnover = received[rows], np.add(paid, received, out=paid)
    del received
    is_active, first_time = np.zeros(size, bool), np.full((2, len(rows)), np.inf)
    for of_side, earliest in zip(transfers.rows, first_time, strict=True):
        is_active[of_side], among = True, np.isin(of_side, rows, kind="table")
        np.minimum.at(earliest, rows.searchsorted(of_side[among]), transfers.time[among])
    usual = transfers.usual(turnover[is_active] / 2, np.flatnonzero(is_active), rows)
    weight = passed / (usual + np.median(amount[amount > 0]))
    first_paid, first_received = first_time
    weight *= (first_received <= first_paid) & (weight > 1)
    due = np.flatnonzero(weight >= tuning.PASSING_NEEDED)
    yield rows, weight, transfers.findings("passing", slice(2), rows[due], weight[due], usual[due])


def _surges(transfers: _Transfers) -> _Found:
    """More transfers than usual, with whomever. Like a rare amount, it only adds to the score."""
    for of_side in transfers.rows:
        counts = np.bincount(of_side).astype(np.int32)
        active, rows = np.flatnonzero(counts), np.flatnonzero(counts > 1)
        yield rows, _surprise(counts[rows], transfers.usual(counts[active], active, rows) + 1), []


def _rare_amounts(transfers: _Transfers) -> _Found:
    """An amount is far larger or smaller than most in the dataset, on a logarithmic scale."""
    size = np.log1p(transfers.amount).astype(np.float32)
    if not (len(size) and np.ptp(size)):
        return
    weight = ((size - size.mean()) / size.std()) ** 2 / 2
    greatest = np.zeros(len(transfers.windows.entity), np.float32)
    for of_side in transfers.rows:
        np.maximum.at(greatest, of_side, weight)
    yield np.arange(len(greatest), dtype=np.int32), greatest, []
