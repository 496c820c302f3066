"""Signals in network flows. Each is a query in `signals/`, worded in `flow_reasons.py`.

A signal's rows name an `entity`, perhaps a `partner` and `port`, the `windows` and entities
`involved`, and a `weight` that is roughly a count of events beyond the expected. From the `needed`
weight, a row is worth an incident. No number here was fitted to labels.
"""

import re
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from cypher.scratch import scratch
from gnn.anomalies import flows
from gnn.anomalies.findings import FARTHEST_WINDOW, Detection, Finding, Windows
from gnn.anomalies.flow_reasons import REASONS, FlowReasons
from gnn.anomalies.scope import Scope
from gnn.graph import Graph

_SQL = Path(__file__).with_name("signals")
_SURPRISE = "CREATE MACRO surprise(x, m) AS if(x > m, x * ln(greatest(x, m) / m) - (x - m), 0)"

# `surge` only adds to the score.
_SIGNALS = ("scan", "probe", "unanswered", "hammering", "surge", "beacon", "lateral", "upload")


def detect(graph: Graph, windows: Windows, scope: Scope) -> Detection:
    """A window's score is the sum over signals of log(1 + the greatest weight)."""
    score, findings = np.zeros(len(windows.entity)), []
    # One thread adds in one order, so that the same events give the same scores.
    with scratch("Looking for signals", "3GB", threads=1) as (db, _):
        db.execute(_SURPRISE)
        db.register("events", events := flows.table(graph, scope))
        starters = np.unique(events["source"].to_numpy())
        settings = {
            "origin": windows.origin,
            "window": windows.length,
            "windows": windows.count,
            "farthest": FARTHEST_WINDOW,
            "hosts": int(scope.is_internal[starters].sum()),
            "allInternal": bool(scope.is_internal.all()),
        }

        def run(name: str, before: str = "") -> None:
            text = (_SQL / f"{name}.sql").read_text("utf-8")
            db.execute(
                before + text,
                {k: v for k, v in settings.items() if k in re.findall(r"\$(\w+)", text)},
            )

        run("_flows")
        for signal in _SIGNALS:
            run(signal, "CREATE OR REPLACE TABLE found AS ")
            weights = db.execute(
                """SELECT entity, w, ln(1 + max(weight)) AS strength
                FROM (SELECT entity, unnest(windows) AS w, weight FROM found) GROUP BY ALL"""
            ).fetchnumpy()
            entity, index, strength = map(np.asarray, weights.values())
            if signal != "hammering":  # `surge` has counted the same flows
                score[windows.rows(entity, index)] += strength
            rows = db.sql("FROM found WHERE weight >= needed").to_arrow_table().to_pylist()
            usual = _usual_partners(db) if signal == "scan" and rows else {}
            findings += [_finding(graph, signal, row, usual) for row in rows]
    return Detection(score, findings, dict.fromkeys(REASONS, FlowReasons(graph, events, findings)))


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
