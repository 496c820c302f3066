"""What a host did in an incident's period, counted from its logs and put in words."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from duckdb import DuckDBPyConnection

from cypher.leases import Leases
from gnn.anomalies import tuning
from gnn.anomalies.findings import Finding, Interval, RowsByEntity
from gnn.graph import Graph
from gnn.support.arrays import Array
from gnn.support.wording import duration

type _Columns = dict[str, Array]

_COLUMNS = {
    "flows": "target, coalesce(domain, -1) AS domain, coalesce(name, '') AS name, port, sent, "
    "duration, failed, from_us, to_us, to_group",
    "lookups": "domain, name, coalesce(is_unknown, false) AS is_unknown",
    "logons": "target, coalesce(account, -1) AS account, coalesce(success::INT, -1) AS success",
}
_EXAMPLES = 3


class _Log:
    """The rows of one table whose source has a finding."""

    def __init__(self, db: DuckDBPyConnection, table: str, findings: list[Finding]) -> None:
        found = db.sql(
            f"SELECT source, time, {_COLUMNS[table]} FROM {table} WHERE source IN (FROM blamed)"
        ).fetchnumpy()
        columns = {name: np.asarray(values) for name, values in found.items()}
        self._rows = RowsByEntity(columns["source"], columns["time"], findings)
        self._columns = _rows(columns, self._rows.kept)

    def during(self, entity: int, period: Interval) -> _Columns:
        return _rows(self._columns, self._rows.during(entity, period))

    def before(self, entity: int, period: Interval) -> _Columns:
        return _rows(self._columns, self._rows.before(entity, period))


def _rows(columns: _Columns, kept: Array | slice) -> _Columns:
    return {name: values[kept] for name, values in columns.items()}


@dataclass(frozen=True)
class _Subject:
    """One signal's findings about one partner or port, and the records that they concern."""

    findings: list[Finding]
    flows: _Columns
    lookups: _Columns
    logons: _Columns
    earlier_targets: Array  # the entity's, before the period
    name: str  # of the partner
    on_port: str
    keys: Array
    dated: bool


class FlowReasons:
    def __init__(
        self, db: DuckDBPyConnection, graph: Graph, leases: Leases[int], findings: list[Finding]
    ) -> None:
        self._keys, self._names, self._dated = graph.all_keys, graph.entities.names, graph.dated
        self._leases = leases
        self._flows, self._lookups, self._logons = (_Log(db, name, findings) for name in _COLUMNS)

    def __call__(self, findings: list[Finding], period: Interval) -> str:
        leading = findings[0]
        entity, partner = leading.entity, leading.partner
        flows = self._flows.during(entity, period)
        kept = ~flows["to_group"]
        if partner is not None:
            kept = (flows["target"] == partner) | (flows["domain"] == partner)
        ports = {finding.port for finding in findings}
        if leading.signal in ("upload", "long-connection"):  # which are judged on all ports
            ports = set(flows["port"][kept].tolist())
        port = ports.pop() if len(ports) == 1 else -1
        flows = _rows(flows, kept & (flows["port"] == port) if port >= 0 else kept)
        subject = _Subject(
            findings,
            flows,
            self._lookups.during(entity, period),
            self._logons.during(entity, period),
            self._flows.before(entity, period)["target"],
            "" if partner is None else self._name(partner, leading.start, flows),
            f" on port {port}" if port >= 0 else "",
            self._keys,
            self._dated,
        )
        return REASONS[leading.signal](subject)

    def _name(self, partner: int, time: float, flows: _Columns) -> str:
        """Of a host's many names, only the one that these flows asked for says anything."""
        key = str(self._keys[self._leases.address(partner, time)])
        names = [name for name, _ in Counter(filter(None, flows["name"])).most_common(1)]
        if not names and self._names is not None and partner < len(self._names):
            names = self._names[partner].split()
        if len(names) != 1 or names[0] == key:
            return key
        return names[0] if names[0].endswith(f".{key}") else f"{names[0]} ({key})"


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
    usually = _usually(subject) and f"{_usually(subject)}, on all ports"
    return f"contacted {count:,} {hosts}{subject.on_port}, {unanswered}{usually}"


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
    flows, leading = subject.flows, subject.findings[0]
    by_port = np.argsort(flows["port"], kind="stable")  # each port has its own timer
    gaps = np.diff(flows["time"][by_port])[np.diff(flows["port"][by_port]) == 0]
    calls = f"called {subject.name}{subject.on_port} {len(by_port):,} times"
    rarity = "; it was not in common use" if flows["from_us"].all() else ", from outside"
    if leading.usual is None:  # too fast for a timer
        busy = gaps[gaps <= tuning.FLOW_SETTINGS["fastPauseSeconds"]].sum()
        return f"{calls} in {duration(float(busy), subject.dated)}{rarity}"
    gaps = gaps[gaps >= tuning.FLOW_SETTINGS["sameCallSeconds"]]
    every = float(np.median(gaps))
    jitter = np.median(abs(gaps / every - 1))
    return f"{calls}, about every {duration(every, subject.dated)} (±{jitter:.0%}){rarity}"


def _long_connection(subject: _Subject) -> str:
    longest = subject.flows["duration"].argmax()
    length = duration(float(subject.flows["duration"][longest]), True)
    port = subject.flows["port"][longest]
    on_port = f" on port {port}" if port >= 0 else ""
    return f"held a connection to {subject.name}{on_port} for {length}; it was not in common use"


def _tunnel(subject: _Subject) -> str:
    lookups, domain = subject.lookups, subject.findings[0].partner
    names = list(dict.fromkeys(lookups["name"][lookups["domain"] == domain]))
    return (
        f"looked up {len(names):,} different names under {subject.keys[domain]}, such as {names[0]}"
    )


def _dga(subject: _Subject) -> str:
    involved = [domain for finding in subject.findings for domain in finding.involved]
    domains = _examples(subject, np.array(involved))
    return f"looked up {len(set(involved)):,} domains that do not exist, such as {domains}"


def _examples(subject: _Subject, entities: Array) -> str:
    return ", ".join(subject.keys[np.unique(entities)[:_EXAMPLES]])


def _spraying(subject: _Subject) -> str:
    logons = subject.logons
    failed = np.unique(logons["account"][(logons["success"] == 0) & (logons["account"] >= 0)])
    involved = [entity for finding in subject.findings for entity in finding.involved]
    broken = np.intersect1d(involved, logons["account"][logons["success"] == 1])
    then = f", and then logged on as {_examples(subject, broken)}" if len(broken) else ""
    examples = _examples(subject, failed)
    return f"failed to log on as {len(failed):,} accounts, such as {examples}{then}"


def _sweep(subject: _Subject) -> str:
    involved = [entity for finding in subject.findings for entity in finding.involved]
    hosts, accounts = (np.intersect1d(involved, subject.logons[c]) for c in ("target", "account"))
    as_whom = f", as {_examples(subject, accounts)}" if len(accounts) else ""
    return f"logged on to {len(hosts):,} hosts for the first time{as_whom}"


def _guessing(subject: _Subject) -> str:
    logons = _rows(subject.logons, subject.logons["target"] == subject.findings[0].partner)
    failed = logons["success"] == 0
    as_whom = _examples(subject, logons["account"][failed & (logons["account"] >= 0)])
    failures = f"failed to log on to {subject.name} {failed.sum():,} times"
    return failures + (f", as {as_whom}" if as_whom else "")


def _hop(subject: _Subject) -> str:
    leading = subject.findings[0]
    accounts = np.array([each for each in leading.involved if each != leading.partner], int)
    reached = f"connected to {subject.name}{subject.on_port}"
    if len(accounts):
        reached = f"logged on to {subject.name}{subject.on_port} as {_examples(subject, accounts)}"
    if leading.is_followed:
        return f"{reached}, which then showed signs of its own"
    return f"{reached} for the first time"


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
    "long-connection": _long_connection,
    "tunnel": _tunnel,
    "dga": _dga,
    "spraying": _spraying,
    "guessing": _guessing,
    "sweep": _sweep,
    "hop": _hop,
}
