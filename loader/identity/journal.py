"""What each import said of things that it did not create, so that any import can be taken back.

A *statement* is one row of a node table, or one row that met a stored event. Before an event first
changes, a *snapshot* keeps what its own import had said. Both are stored as Parquet, in parts on
`:GraphwardenJournal` nodes.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from cypher.client import Client, Row
from cypher.dataset import Column, Dataset
from cypher.paging import entity_ids, in_parallel, pages
from cypher.text import query
from loader.identity.states import Shape, fetch, insert
from loader.raw import Holds, literal

# Beside those of a `Shape`. Of a session's records the longest counts, and not the last loaded.
STATEMENT_COLUMNS = "session_length DOUBLE, is_snapshot BOOLEAN"

_CELLS_PER_PART = 1_000_000


def write(
    client: Client, db: DuckDBPyConnection, dataset: str, shape: Shape, table: str, writer: str
) -> None:
    """Store a table of statements. `writer` is the import whose load or removal stores them."""
    groups = db.execute(f"SELECT DISTINCT import_id, is_snapshot FROM {table}").fetchall()
    for import_id, is_snapshot in groups:
        common = {"dataset": dataset, "importId": import_id, "writtenBy": writer}
        common |= {"holds": shape.holds, "timeKind": shape.time_kind}
        common["columns"] = json.dumps([asdict(column) for column in shape.columns])
        rows = db.sql(
            f"""SELECT * EXCLUDE (import_id) FROM {table}
            WHERE import_id = {literal(import_id)} AND is_snapshot = {is_snapshot} ORDER BY time"""
        )
        for batch in rows.to_arrow_reader(_CELLS_PER_PART // len(shape.fields)):
            part = common | _contents(pa.table(batch), shape.holds)
            client.write(query("journal/add"), part=part)


def _contents(statements: pa.Table, holds: Holds) -> dict[str, Any]:
    content = pa.BufferOutputStream()
    pq.write_table(statements, content, compression="zstd")
    properties: dict[str, Any] = {"content": content.getvalue().to_pybytes()}
    if holds == "events":
        creators = pc.list_element(pc.split_pattern(statements["origin"], ":", max_splits=1), 0)
        span = pc.min_max(statements["time"])
        properties["creators"] = pc.unique(creators).to_pylist()
        properties |= {"earliest": span["min"].as_py(), "latest": span["max"].as_py()}
    return properties


def parts(client: Client, dataset: str, holds: Holds) -> list[Row]:
    """Describe the parts, the oldest first. `creators` are the imports in their origins."""
    return client.read(query("journal/parts"), dataset=dataset, holds=holds)


def widened(shape: Shape, described: list[Row]) -> Shape:
    """Add the columns of these parts. An unfinished load has not given its own to the dataset."""
    columns = {column.name: column for column in shape.columns}
    for part in described:
        for column in _columns(part):
            columns.setdefault(column.name, column)
    time_kind = shape.time_kind or next(filter(None, (p["timeKind"] for p in described)), None)
    return replace(shape, columns=list(columns.values()), time_kind=time_kind)


def read(
    client: Client, db: DuckDBPyConnection, shape: Shape, described: list[Row], where: str = "true"
) -> None:
    """Add these parts' rows to the table `statements`, with the time when each was written."""
    names = {column.name for column in shape.columns}
    for part, statements in zip(described, _tables(client, described), strict=True):
        own = _columns(part)
        select = [name for name in statements.column_names if not name[1:].isdecimal()]
        select += [f"c{n} AS {shape.name_of(c.name)}" for n, c in enumerate(own) if c.name in names]
        select += [
            f"{literal(part['importId'])} AS import_id",
            f"{part['writtenAt']} AS written_at",
        ]
        insert(db, "statements", statements, ", ".join(select), where)


def expire(client: Client, dataset: str, before: float) -> None:
    """Keep no copy of the events from before this time, in epoch microseconds or steps."""
    for part in parts(client, dataset, "events"):
        if part["latest"] < before:
            client.write(query("journal/delete"), id=part["id"], dataset=dataset)
        elif part["earliest"] < before:
            (statements,) = _tables(client, [part])
            kept = _contents(statements.filter(pc.field("time") >= before), "events")
            client.write(query("journal/replace"), id=part["id"], dataset=dataset, part=kept)


def cover_older_tables(
    client: Client, db: DuckDBPyConnection, dataset: Dataset, imports: list[Row]
) -> None:
    """Node tables that an earlier version loaded left no statements: take them from the graph."""
    older = [i["importId"] for i in imports if i["holds"] == "entities" and i["updated"] is None]
    if not older:
        return
    shape = Shape.of(dataset, "entities")
    shape.create(db, "described", STATEMENT_COLUMNS)
    is_listed = "label_source = 'table'"
    select = f"""* REPLACE (if({is_listed}, label, NULL) AS label,
        if({is_listed}, label_source, NULL) AS label_source),
        {literal(older[-1])} AS import_id, false AS is_snapshot"""
    keys = (
        client.read(query("load/keys_of"), ids=page)[0]["keys"]
        for page in pages(entity_ids(client, dataset.name), shape.page_size(client))
    )
    for page in fetch(client, dataset, "entities", shape.in_graph(dataset), keys):
        insert(db, "described", page, select)
    db.execute(f"DELETE FROM described WHERE {' AND '.join(f'{n} IS NULL' for n in shape.names)}")
    write(client, db, dataset.name, shape, "described", older[-1])
    client.write(query("journal/cover"), importIds=older)


def _columns(part: Row) -> list[Column]:
    return [Column(**column) for column in json.loads(part["columns"])]


def _tables(client: Client, described: list[Row]) -> Iterator[pa.Table]:
    def content(part: Row) -> pa.Table:
        (row,) = client.read(query("journal/content"), id=part["id"])
        return pq.ParquetFile(pa.BufferReader(row["content"])).read()

    return in_parallel(content, described)
