"""Signals in a network's logs. Each is a query in `signals/`, worded in `flow_reasons.py`.

A query reads the tables of `preparation.py` and those that the files `_N_*.sql` make, with
`tuning`'s settings as parameters. It returns:

    entity              who is blamed
    partner, port       what it concerns, or NULL and -1
    first, last         the times of its events
    windows, involved   lists of their windows, and of the other entities
    weight              roughly, the events beyond the expected
    needed              the weight from which the row is worth an incident, usually $needed
    usual               optionally, what the entity does in a window
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from cypher.leases import Leases
from cypher.scratch import scratch
from gnn.anomalies import preparation, tuning
from gnn.anomalies.findings import Detection, Finding, Hop, Reason
from gnn.anomalies.flow_reasons import REASONS, FlowReasons
from gnn.anomalies.scope import Scope
from gnn.anomalies.scripts import run_script
from gnn.anomalies.windows import FARTHEST_WINDOW, Windows, history_times
from gnn.graph import Graph
from gnn.support.arrays import Array

_TABLES = ("flows", "rhythms", "hops", "first_contacts")
_DATED_FROM_FIRST_CONTACT = ("beacon", "unanswered", "long-connection")

# A window of a machine is one of the address that it then had.
_STRENGTHS = """SELECT coalesce(address, entity), w, ln(1 + max(weight))
    FROM (SELECT entity, unnest(windows) AS w, weight FROM {table} WHERE weight >= {least})
    LEFT JOIN holders ON machine = entity GROUP BY ALL"""
_HOSTS = """SELECT count(*) FROM parties WHERE is_internal
    AND id IN (SELECT source FROM events UNION SELECT source FROM lookups
               UNION SELECT source FROM logons)"""


def detect(
    graph: Graph, windows: Windows, scope: Scope, leases: Leases[int], scored: Collection[str]
) -> Detection:
    """Run each query. A window's score sums log(1 + the greatest weight) over the `scored`."""
    score, findings = np.zeros(len(windows.entity)), []
    # One thread adds in one order, so that the same events give the same scores.
    with scratch("Looking for signals", "3GB", threads=1) as (db, _):
        preparation.prepare(db, graph, scope, leases)
        settings = _settings(db, graph, windows, scope)
        for name, value in settings.items():  # for the functions, which take no parameters
            db.execute(f'SET VARIABLE "{name}" = ?', [value])
        run_script(db, "signals/_0_functions", settings)
        for place, table in enumerate(_TABLES, 1):
            run_script(db, f"signals/_{place}_{table}", settings, into=table)
        for name, query in tuning.QUERIES.items():
            if graph.undirected and name in tuning.NEEDING_DIRECTION:
                continue
            table = f"found_{name}"
            run_script(db, f"signals/{name}", {**settings, "needed": query.needed}, table)
            if name in scored:
                _add_strengths(db, table, query, windows, score)
            findings += _findings(db, table, query, graph.all_keys, leases)
        db.execute(
            "CREATE TABLE blamed AS SELECT unnest(?::INT[]) AS id",
            [sorted({finding.entity for finding in findings})],
        )
        reasons: dict[str, Reason] = dict.fromkeys(
            REASONS, FlowReasons(db, graph, leases, findings)
        )
        allowed = db.sql("FROM allowed_pairs").fetchnumpy()
        pairs = np.stack([allowed["source"], allowed["partner"]], axis=1)
        return Detection(score, _from_first_contact(db, findings), reasons, _hops(db), pairs)


def _settings(
    db: DuckDBPyConnection, graph: Graph, windows: Windows, scope: Scope
) -> Mapping[str, float]:
    times = history_times(graph)
    return tuning.FLOW_SETTINGS | {
        "origin": windows.origin,
        "start": float(times.min()),
        "span": float(np.ptp(times)),
        "window": windows.length,
        "windows": windows.count,
        "farthest": FARTHEST_WINDOW,
        "hosts": db.execute(_HOSTS).fetchall()[0][0],
        "allInternal": bool(scope.is_internal.all()),
        "hasBytes": graph.has_role("sent"),
        "hasLookups": bool(len(graph.context.lookups)),
    }


def _add_strengths(
    db: DuckDBPyConnection, table: str, query: tuning.Query, windows: Windows, score: Array
) -> None:
    text = _STRENGTHS.format(table=table, least="needed" if query.has_weak_findings else 0)
    entity, index, strength = map(np.asarray, db.sql(text).fetchnumpy().values())
    rows = windows.rows(entity, index).clip(max=len(score) - 1)
    is_active = (windows.entity[rows] == entity) & (windows.index[rows] == index)
    score[rows[is_active]] += strength[is_active]


def _findings(
    db: DuckDBPyConnection, table: str, query: tuning.Query, keys: Array, leases: Leases[int]
) -> list[Finding]:
    least = tuning.FLOW_SETTINGS["weakShare"] if query.has_weak_findings else 1
    found = db.sql(f"FROM {table} WHERE weight >= needed * {least} ORDER BY ALL")
    rows = found.to_arrow_table().to_pylist()
    usual = _usual_partners(db, table) if query.signal == "scan" and rows else {}
    return [_finding(query.signal, row, usual, keys, leases) for row in rows]


def _usual_partners(db: DuckDBPyConnection, scans: str) -> dict[int, float]:
    """Return how many hosts answer each scanner in a typical window."""
    return dict(
        db.execute(
            f"""SELECT source, median(answered) FROM (
                SELECT source, count(DISTINCT target) FILTER (NOT failed) AS answered FROM flows
                WHERE source IN (SELECT entity FROM {scans} WHERE weight >= needed)
                GROUP BY source, w
            ) GROUP BY source"""
        ).fetchall()
    )


def _finding(
    signal: str, row: dict[str, Any], usual: dict[int, float], keys: Array, leases: Leases[int]
) -> Finding:
    partner, port = row["partner"], row["port"]
    about = f"port {port}" if signal == "scan" and port >= 0 else ""
    return Finding(
        entity=row["entity"],
        signal=signal,
        about=about if partner is None else keys[leases.address(partner, row["first"])],
        start=row["first"],
        end=row["last"],
        weight=float(row["weight"]),
        involved=sorted(row["involved"]),
        partner=partner,
        port=port,
        usual=usual.get(row["entity"], row.get("usual")),
        among_ours=row.get("slow", False),
        strength=float(row["weight"]) / float(row["needed"]),
    )


def _from_first_contact(db: DuckDBPyConnection, findings: list[Finding]) -> list[Finding]:
    """A signal needs many events to show, but the evidence begins with the first of them."""
    since = {
        (source, target, port): time
        for source, target, port, time in db.execute(
            """SELECT source, target, port, min(time) FROM flows
            WHERE source IN (FROM blamed) AND from_us AND NOT to_us AND NOT was_common
            GROUP BY ALL"""
        ).fetchall()
    }
    dated = list(findings)
    for place, found in sorted(enumerate(findings), key=lambda pair: pair[1].start):
        if found.signal in _DATED_FROM_FIRST_CONTACT and found.strength >= 1:
            first = since.pop((found.entity, found.partner, found.port), found.start)
            dated[place] = replace(found, start=min(first, found.start))
    return dated


def _hops(db: DuckDBPyConnection) -> list[Hop]:
    """Return the hops that may matter to hosts with a finding, in order of time."""
    rows = db.execute(
        """SELECT source, target, first, last, port, account, is_novel, usual_gap,
               is_first AND w > 0 AND (port NOT IN (135, 139, 445) OR pushed >= ?) AS is_telling
        FROM hops WHERE target IN (FROM blamed) OR is_telling AND source IN (FROM blamed)
        ORDER BY first, source, target""",
        [tuning.FLOW_SETTINGS["toolBytes"]],
    ).fetchall()
    return [Hop(*row) for row in rows]
