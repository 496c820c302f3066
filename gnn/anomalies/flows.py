"""What the evidence needs to know of each event, read from the columns that have a role."""

import re

import numpy as np
import pyarrow as pa

from gnn.anomalies import tuning
from gnn.anomalies.scope import Scope
from gnn.graph import Graph
from gnn.support.arrays import Array

_ZEEK_FAILURES = ["S0", "REJ", "RSTOS0", "SH"]
_ARGUS_FAILURE = re.compile("S_RA?")

# The signals that find less or nothing without a role.
_NEEDED_BY_FLOW_SIGNALS = {
    "port": ["probe", "scan"],
    "sent": ["upload"],
    "received": ["probe", "scan", "unanswered", "upload"],
}
_NEEDED_BY_MONEY_SIGNALS = {"amount": ["burst", "passing"]}


def has_flows(graph: Graph) -> bool:
    roles = ("sent", "received", "connState")
    if len(graph.context):
        return True
    return graph.events.time is not None and (any(map(graph.has_role, roles)) or _has_ports(graph))


def has_money(graph: Graph) -> bool:
    return graph.events.time is not None and graph.has_role("amount")


def lacking_roles(graph: Graph) -> dict[str, list[str]]:
    """Return the roles that no column has, each with the signals that need it."""
    if graph.events.time is None or not len(graph.events):
        return {}
    needs = _NEEDED_BY_FLOW_SIGNALS if has_flows(graph) else {}
    if not (needs or has_money(graph)):
        needs = _NEEDED_BY_MONEY_SIGNALS | _NEEDED_BY_FLOW_SIGNALS
    present = {role for role in needs if graph.has_role(role)}
    if graph.has_role("sent") and graph.has_role("totalBytes"):
        present.add("received")
    elif graph.has_role("connState"):  # it tells which flows failed
        needs = needs | {"received": ["upload"]}
    return {role: signals for role, signals in needs.items() if role not in present}


def numbers(graph: Graph, role: str) -> Array:
    """Return each event's value from the first of the role's columns that it has, or NaN."""
    values = graph.events.columns.first_number(graph.roles.get(role, []))
    return np.broadcast_to(values, len(graph.events))


def is_evidence(source: Array, target: Array, time: Array, scope: Scope) -> Array:
    is_excused = (scope.is_allowed | scope.is_group)[source] | scope.is_allowed_target[target]
    return np.asarray(~np.isnan(time) & (source != target) & ~is_excused)


def table(graph: Graph) -> pa.Table:
    """Return a row for each end that may have started a flow."""
    events = graph.events
    time = np.full(len(events), np.nan) if events.time is None else events.time
    port, sent, received = _ports(graph), numbers(graph, "sent"), numbers(graph, "received")
    if graph.has_role("totalBytes"):
        received = np.where(np.isnan(received), numbers(graph, "totalBytes") - sent, received)
    is_flow = ~np.isnan(time) & (events.source != events.target)
    if has_money(graph):  # transfers may share the dataset
        is_flow &= (port >= 0) | ~np.isnan(sent) | np.isnan(numbers(graph, "amount"))
    sent, received = np.nan_to_num(sent), np.nan_to_num(received)
    sides = [(events.source, events.target, sent, received, "targetResets")]
    if graph.undirected:
        sides.append((events.target, events.source, received, sent, "sourceResets"))
    unknown, parts = np.zeros(len(events), np.int32), []
    for source, target, out, back, resets in sides:
        # Where flows have no direction, an end that sent nothing started nothing.
        kept = is_flow & ((out > 0) | (back == 0)) if graph.undirected else is_flow
        columns = {
            "source": source.astype(np.int32, copy=False),
            "target": target.astype(np.int32, copy=False),
            "time": time,
            "duration": np.nan_to_num(numbers(graph, "duration")).astype(np.float32),
            "port": port,
            "source_port": unknown if events.source_port is None else events.source_port,
            "file": unknown if events.file is None else events.file,
            "sent": out,
            "received": back,
            "failed": _failed(graph, back) | (numbers(graph, resets) >= 0.5),
        }
        parts.append(pa.table({name: values[kept] for name, values in columns.items()}))
    return pa.concat_tables(parts)


def _has_ports(graph: Graph) -> bool:
    return graph.has_role("port") and bool((_ports(graph) >= 0).any())


def _ports(graph: Graph) -> Array:
    """Return each event's port, or -1."""
    columns, ports = graph.events.columns, np.full(len(graph.events), -1, np.int32)
    for name in reversed(graph.roles.get("port", [])):
        if column := columns.categories.get(name):
            values = [int(v) if v.isdecimal() and len(v) < 6 else -1 for v in column.values]
            found = np.array(values, np.int32)[column.codes]
        elif name in columns.numbers:
            found = np.nan_to_num(columns.numbers[name], nan=-1).clip(-1, 65_535).astype(np.int32)
        else:
            continue
        np.copyto(ports, found, where=found >= 0)
    return ports


def _failed(graph: Graph, received: Array) -> Array:
    """Return whether each flow went unanswered or was refused, by what its own sensor logs."""
    failed, undecided = np.zeros(len(received), bool), np.ones(len(received), bool)
    for state in graph.role_categories("connState"):
        failed |= state.isin(_ZEEK_FAILURES)
        undecided &= state.isin([""])
    if not undecided.any():
        return failed
    # Some sensors count payload alone, so packets say more than bytes.
    packets = numbers(graph, "replyPackets")
    is_answered = np.where(np.isnan(packets), received > 0, packets > 0)
    for role in ("sent", "received", "replyPackets"):
        for column in graph.role_numbers(role):
            of_sensor = undecided & ~np.isnan(column)
            if (is_answered & of_sensor).sum() > tuning.LEAST_ANSWERED * of_sensor.sum():
                failed |= of_sensor & ~is_answered
            undecided &= ~of_sensor
    for state in graph.role_categories("tcpState"):
        failed |= state.isin([value for value in state.values if _ARGUS_FAILURE.fullmatch(value)])
    return failed
