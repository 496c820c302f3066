"""What a host did in an incident's period, counted from its flows and put in words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gnn.anomalies import tuning
from gnn.anomalies.findings import Finding, Interval, RowsByEntity
from gnn.graph import Graph
from gnn.support.arrays import Array
from gnn.support.wording import duration


@dataclass(frozen=True)
class _Subject:
    """One signal's findings about one partner or port, and the flows that they concern."""

    findings: list[Finding]
    flows: dict[str, Array]
    earlier_targets: Array  # the entity's, before the period
    name: str  # of the partner
    on_port: str
    dated: bool


class FlowReasons:
    """Keeps only the flows of the entities that have findings."""

    def __init__(self, graph: Graph, table: pa.Table, findings: list[Finding]) -> None:
        self._entities, self._dated = graph.entities, graph.dated
        self._rows = RowsByEntity(table["source"].to_numpy(), table["time"].to_numpy(), findings)
        names = ("target", "time", "port", "sent", "failed", "to_us", "to_group")
        blamed = table.select(names).take(self._rows.kept)
        self._flows = {name: blamed[name].to_numpy() for name in names}

    def __call__(self, findings: list[Finding], period: Interval) -> str:
        leading = findings[0]
        span = self._rows.during(leading.entity, period)
        flows = {name: values[span] for name, values in self._flows.items()}
        partner = leading.partner
        kept = ~flows["to_group"] if partner is None else flows["target"] == partner
        # An upload is judged on all ports together.
        ports = {finding.port for finding in findings}
        if leading.signal == "upload":
            ports = set(flows["port"][kept].tolist())
        port = ports.pop() if len(ports) == 1 else -1
        if port >= 0:
            kept &= flows["port"] == port
        subject = _Subject(
            findings,
            {name: values[kept] for name, values in flows.items()},
            self._flows["target"][self._rows.before(leading.entity, period)],
            "" if partner is None else self._name(partner),
            f" on port {port}" if port >= 0 else "",
            self._dated,
        )
        return REASONS[leading.signal](subject)

    def _name(self, entity: int) -> str:
        key, names = self._entities.keys[entity], self._entities.names
        if names is None or not names[entity].strip():
            return str(key)
        return f"{names[entity].split()[0]} ({key})"


def _tried(values: Array, failed: Array) -> tuple[int, str]:
    """Return the number of distinct values, and in words the share of them that failed."""
    count = len(np.unique(values))
    return count, f"{len(np.unique(values[failed])) / count:.0%} unanswered"


def _usually(subject: _Subject) -> str:
    usual = next((found.usual for found in subject.findings if found.usual is not None), None)
    return "" if usual is None else f"; usually {usual:,.0f} a window"


def _scan(subject: _Subject) -> str:
    flows = subject.flows
    only_ours = all(finding.among_ours for finding in subject.findings)
    kept = flows["to_us"] | (not only_ours)
    count, unanswered = _tried(flows["target"][kept], flows["failed"][kept])
    hosts = "internal hosts" if only_ours else "hosts"
    return f"contacted {count:,} {hosts}{subject.on_port}, {unanswered}{_usually(subject)}"


def _probe(subject: _Subject) -> str:
    count, unanswered = _tried(subject.flows["port"], subject.flows["failed"])
    return f"tried {count:,} ports of {subject.name}, {unanswered}"


def _connections(subject: _Subject) -> str:
    ports, counts = np.unique(subject.flows["port"], return_counts=True)
    port, on_port = ports[counts.argmax()], subject.on_port
    if not on_port and port >= 0 and 2 * counts.max() > counts.sum():
        on_port = f", mostly on port {port}"
    return f"made {counts.sum():,} connections to {subject.name}{on_port}"


def _unanswered(subject: _Subject) -> str:
    return f"{_connections(subject)}, {subject.flows['failed'].mean():.0%} unanswered"


def _hammering(subject: _Subject) -> str:
    return _connections(subject) + _usually(subject)


def _beacon(subject: _Subject) -> str:
    flows = subject.flows
    by_port = np.argsort(flows["port"], kind="stable")  # each port has its own timer
    gaps = np.diff(flows["time"][by_port])[np.diff(flows["port"][by_port]) == 0]
    gaps = gaps[gaps >= tuning.FLOW_SETTINGS["sameCallSeconds"]]
    every = float(np.median(gaps))
    return (
        f"called {subject.name}{subject.on_port} {len(by_port):,} times, about every "
        f"{duration(every, subject.dated)} (±{np.median(abs(gaps / every - 1)):.0%}); "
        "it was not in common use"
    )


def _lateral(subject: _Subject) -> str:
    flows = subject.flows
    new = np.setdiff1d(flows["target"][flows["to_us"] & ~flows["failed"]], subject.earlier_targets)
    reached = f"reached {len(new):,} internal hosts{subject.on_port} for the first time"
    return reached + _usually(subject)


def _upload(subject: _Subject) -> str:
    return (
        f"sent {subject.flows['sent'].sum() / 1e6:,.0f} MB to {subject.name}{subject.on_port}; "
        f"usually {subject.findings[0].usual:,.1f} MB a window, to all"
    )


REASONS: dict[str, Callable[[_Subject], str]] = {
    "scan": _scan,
    "probe": _probe,
    "unanswered": _unanswered,
    "hammering": _hammering,
    "beacon": _beacon,
    "lateral": _lateral,
    "upload": _upload,
}
