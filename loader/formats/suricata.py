"""Suricata's EVE log: flow records become events, and carry their alerts as evidence."""

import re
from dataclasses import replace

from duckdb import DuckDBPyConnection

from loader.formats import json_lines
from loader.formats.declared import roles
from loader.formats.flows import FLOWS, flow_roles
from loader.raw import RawTable
from loader.staging import StagedFile

_LAYOUT = replace(
    FLOWS,
    format="Suricata EVE",
    # A flow record's `timestamp` is when it was logged, which can be long after it ended.
    roles=roles("src_ip", "dest_ip", "start"),
    column_roles=flow_roles("dest_port", "bytes_toserver", "bytes_toclient", "duration"),
    key="flow_id",
    not_features=("src_port", "flow_id"),
    categories=("dest_port",),
    lists=("alerts",),
)
_FIELDS = (
    *("event_type", "flow_id", "src_ip", "src_port", "dest_ip", "dest_port", "proto", "app_proto"),
    *("flow/start", "flow/end", "flow/state", "flow/reason", "tcp/tcp_flags", "alert/signature"),
    *(f"flow/{unit}_to{end}" for unit in ("pkts", "bytes") for end in ("server", "client")),
)


def recognises(file: StagedFile) -> bool:
    first = file.head[0]
    has_keys = '"event_type"' in first and '"timestamp"' in first
    return has_keys and bool(re.search(r'"(flow_id|stats)"\s*:', "".join(file.head)))


def read(db: DuckDBPyConnection, file: StagedFile) -> RawTable:
    pointers = {field.rpartition("/")[2]: [f"/{field}"] for field in _FIELDS}
    objects, bad_rows = json_lines.spool_objects(db, file)
    raw = json_lines.extract(db, file, objects, pointers)
    cells, table = dict(raw.cells), raw.table
    kind, signature, end = (cells.pop(name) for name in ("event_type", "signature", "end"))
    flow = cells["flow_id"]
    others = raw.fetch(
        f"coalesce({kind}, 'untyped'), count(*)",
        f"""WHERE {kind} IS DISTINCT FROM 'flow' AND NOT coalesce(
            {kind} = 'alert' AND {flow} IN (SELECT {flow} FROM {table} WHERE {kind} = 'flow'), false
        ) GROUP BY 1 ORDER BY 1""",
    )
    db.execute(
        f"""CREATE OR REPLACE TABLE {table} AS
        FROM (FROM {table} WHERE {kind} = 'flow') LEFT JOIN (
            SELECT {flow}, to_json(list_sort(list(DISTINCT {signature})))::VARCHAR AS alerts
            FROM {table} WHERE {kind} = 'alert' AND {signature} NOTNULL GROUP BY 1
        ) USING ({flow}) ORDER BY row"""
    )
    start, stop = (f"epoch_us(TRY_CAST({cell} AS TIMESTAMPTZ))" for cell in (cells["start"], end))
    cells |= {"duration": f"(({stop} - {start}) / 1e6)::VARCHAR", "alerts": "alerts"}
    dropped = {
        "alerts whose flow record is not in this file" if name == "alert" else f"{name} records": n
        for name, n in others
    }
    return replace(raw, cells=cells, layout=_LAYOUT, dropped=dropped, bad_rows=bad_rows)
