"""Signals in network flows. Each is a query in `signals/`, worded in `flow_reasons.py`.

A query reads the table that `_flows.sql` makes, and `tuning`'s settings as parameters. It returns:

    entity              who is blamed
    partner, port       what it concerns, or NULL and -1
    first, last         the times of its events
    windows, involved   lists of their windows, and of the other entities
    weight              roughly, the events beyond the expected
    needed              the weight from which the row is worth an incident, usually $needed
    usual               optionally, what the entity does in a window
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from cypher.scratch import scratch
from gnn.anomalies import flows, tuning
from gnn.anomalies.findings import Detection, Finding
from gnn.anomalies.flow_reasons import REASONS, FlowReasons
from gnn.anomalies.scope import Scope
from gnn.anomalies.windows import FARTHEST_WINDOW, Windows
from gnn.graph import Graph

_SQL = Path(__file__).with_name("signals")
_SURPRISE = "CREATE MACRO surprise(x, m) AS if(x > m, x * ln(greatest(x, m) / m) - (x - m), 0)"

_STRENGTHS = """SELECT entity, w, ln(1 + max(weight)) AS strength
    FROM (SELECT entity, unnest(windows) AS w, weight FROM found) GROUP BY ALL"""


def detect(graph: Graph, windows: Windows, scope: Scope) -> Detection:
    """Run each signal. A window's score is the sum over them of log(1 + the greatest weight)."""
    score, findings = np.zeros(len(windows.entity)), []
    # One thread adds in one order, so that the same events give the same scores.
    with scratch("Looking for signals", "3GB", threads=1) as (db, _):
        db.execute(_SURPRISE)
        db.register("events", events := flows.table(graph, scope))
        settings = tuning.FLOW_SETTINGS | {
            "origin": windows.origin,
            "window": windows.length,
            "windows": windows.count,
            "farthest": FARTHEST_WINDOW,
            "hosts": int(scope.is_internal[np.unique(events["source"].to_numpy())].sum()),
            "allInternal": bool(scope.is_internal.all()),
        }
        _create(db, "flows", "_flows", settings)
        for signal, needed in tuning.FLOW_SIGNALS.items():
            _create(db, "found", signal, settings | {"needed": needed})
            if signal != "hammering":  # `surge` has counted the same flows
                entity, index, strength = map(np.asarray, db.sql(_STRENGTHS).fetchnumpy().values())
                score[windows.rows(entity, index)] += strength
            rows = db.sql("FROM found WHERE weight >= needed").to_arrow_table().to_pylist()
            usual = _usual_partners(db) if signal == "scan" and rows else {}
            findings += [_finding(graph, signal, row, usual) for row in rows]
    return Detection(score, findings, dict.fromkeys(REASONS, FlowReasons(graph, events, findings)))


def _create(
    db: duckdb.DuckDBPyConnection, table: str, name: str, settings: Mapping[str, float]
) -> None:
    """Make a table of a query in `signals/`, with the settings that it names."""
    text = (_SQL / f"{name}.sql").read_text("utf-8")
    used = {key: settings[key] for key in re.findall(r"\$(\w+)", text)}
    db.execute(f"CREATE OR REPLACE TABLE {table} AS {text}", used)


def _usual_partners(db: duckdb.DuckDBPyConnection) -> dict[int, float]:
    """Return how many hosts answer each scanner in a typical window."""
    return dict(
        db.execute(
            """SELECT source, median(answered) FROM (
                SELECT source, count(DISTINCT target) FILTER (NOT failed) AS answered FROM flows
                WHERE source IN (SELECT entity FROM found WHERE weight >= needed) GROUP BY source, w
            ) GROUP BY source"""
        ).fetchall()
    )


def _finding(graph: Graph, signal: str, row: dict[str, Any], usual: dict[int, float]) -> Finding:
    partner, port = row["partner"], row["port"]
    about = f"port {port}" if signal == "scan" and port >= 0 else ""
    return Finding(
        entity=row["entity"],
        signal=signal,
        about=about if partner is None else graph.entities.keys[partner],
        start=row["first"],
        end=row["last"],
        weight=float(row["weight"]),
        involved=sorted(row["involved"]),
        partner=partner,
        port=port,
        usual=usual.get(row["entity"], row.get("usual")),
        among_ours=row.get("slow", False),
    )
