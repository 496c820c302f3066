"""The tables that the signals read: who really did what, without repeats and without the allowed.

The steps are the scripts in `traffic/`. They change `events`, `lookups`, `requests` and `logons`,
and look entities up in `parties`.
"""

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from cypher.domains import is_on_the_internet
from cypher.leases import Leases
from gnn.anomalies import flows, tuning
from gnn.anomalies.known_services import KNOWN_DOMAINS, PUBLIC_RESOLVERS
from gnn.anomalies.scope import Scope
from gnn.anomalies.scripts import run_script
from gnn.graph import Graph


def prepare(db: DuckDBPyConnection, graph: Graph, scope: Scope, leases: Leases[int]) -> None:
    context = graph.context
    for name, table in {
        "parties": _parties(graph, scope),
        "events": flows.table(graph),
        "lookups": context.lookups,
        "requests": context.requests,
        "logons": context.logons,
        "leases": context.leases,
        "holders": _holders(leases),
        "allowed_services": scope.allowed.as_table(),
        "closed": _closed(graph, leases),
    }.items():
        db.from_arrow(table).create(name)
    steps = {
        "1_columns": True,
        "2_twins": graph.events.source_port is not None,
        "3_names": len(context.lookups) + len(context.requests),
        "4_logons": len(context.logons),
        "5_allowed": True,
        "6_leases": leases,
        "7_closed": graph.closed_pairs,
    }
    for step in (step for step, is_needed in steps.items() if is_needed):
        run_script(db, f"traffic/{step}", tuning.TRAFFIC_SETTINGS)


def _parties(graph: Graph, scope: Scope) -> pa.Table:
    keys, is_public = graph.all_keys, np.zeros(len(graph.all_keys), bool)
    names = [key.removeprefix("Domain:") for key in graph.context.keys]
    is_public[len(graph.entities) :] = [is_on_the_internet(name) for name in names]
    is_known = np.zeros(len(keys), bool)
    is_known[len(graph.entities) :] = [name in KNOWN_DOMAINS for name in names]
    return pa.table(
        {
            "id": np.arange(len(keys), dtype=np.int32),
            "key": pa.array(keys, pa.string()),
            "is_internal": scope.is_internal,
            "is_group": scope.is_group,
            "is_allowed": scope.is_allowed,
            "is_allowed_target": scope.is_allowed_target,
            "is_public_domain": is_public,
            "is_known_domain": is_known,
            "is_public_resolver": np.isin(keys, PUBLIC_RESOLVERS),
        }
    )


def _holders(leases: Leases[int]) -> pa.Table:
    types = {"address": pa.int32(), "since": pa.float64(), "machine": pa.int32()}
    return pa.Table.from_pylist([own._asdict() for own in leases.tenancies()], pa.schema(types))


def _closed(graph: Graph, leases: Leases[int]) -> pa.Table:
    """Return what closed incidents dealt with: a `partner`, or else a `signal` without one."""
    row_of = {key: row for row, key in enumerate(graph.all_keys)} if graph.closed_pairs else {}
    rows = [
        {
            "source": leases.holder(row_of[blamed], until),
            "partner": leases.holder(row_of[about], until) if about in row_of else None,
            "signal": about,
            "until": until,
        }
        for (blamed, about), until in graph.closed_pairs.items()
        if blamed in row_of
    ]
    types = {"source": pa.int32(), "partner": pa.int32(), "signal": pa.string()}
    return pa.Table.from_pylist(rows, pa.schema(types | {"until": pa.float64()}))
