"""Azure's NSG and virtual network flow logs, whose tuples are joined into flows.

A flow's first tuple says that it began or was denied. Each later one counts what has passed since
the one before.
"""

from duckdb import DuckDBPyConnection

from loader.formats import flow_logs
from loader.raw import BadRows, Layout, RawTable
from loader.staging import StagedFile

_FIELDS_BY_VERSION = (8, 13)


def recognises(file: StagedFile) -> bool:
    return '"flowTuples"' in "".join(file.head)


def read(db: DuckDBPyConnection, file: StagedFile, table: str, bad_rows: BadRows) -> RawTable:
    """`table` has a JSON object in each row. The tuples lie at several depths, and are numbered."""
    db.execute(
        rf"""CREATE OR REPLACE TABLE {table} AS
        SELECT row_number() OVER () AS row, string_split(tuple, ',') AS part FROM (
            SELECT unnest(regexp_extract_all(c0, '"(\d{{10,13}},[^"]*)"', 1)) AS tuple
            FROM {table})"""
    )
    bad_rows.take_out(
        *(db, table, f"len(part) NOT IN {_FIELDS_BY_VERSION}", "NULL"),
        lambda row, _: f"{file.name}, flow tuple {row}: has too few or too many fields.",
    )
    # NSG logs have the decision and then the state. The others have the state, which may be D.
    counters = ", ".join(f"sum(TRY_CAST(part[{n}] AS BIGINT)) AS c{n - 2}" for n in range(10, 14))
    db.execute(
        f"""CREATE OR REPLACE TABLE {table} AS
        WITH tuples AS (
            SELECT row, part, part[2:7] AS flow, part[8] = 'D' AS is_denied,
                   part[1]::DOUBLE / if(length(part[1]) > 10, 1e3, 1) AS second,
                   len(part) = 8 OR part[8] IN ('B', 'D') OR part[9] = 'B' AS begins
            FROM {table}
        ), numbered AS (
            SELECT *, count_if(begins) OVER (
                PARTITION BY flow ORDER BY second, begins DESC, row) AS use
            FROM tuples
        )
        SELECT min(row) AS row, min(second) AS c0, flow[1] AS c1, flow[2] AS c2, flow[3] AS c3,
               flow[4] AS c4, flow[5] AS c5, if(bool_or(is_denied), 'deny', 'allow') AS c6,
               round(max(second) - min(second), 3) AS c7, {counters}
        FROM numbered GROUP BY flow, use ORDER BY row"""
    )
    cells = {name: f"c{n}::VARCHAR" for n, name in enumerate(flow_logs.AZURE_FIELDS)}
    return flow_logs.AZURE.apply(
        RawTable(db, file.name, table, cells, Layout(""), bad_rows=bad_rows)
    )
