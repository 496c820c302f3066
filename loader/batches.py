"""The spool's checked tables, merged and handed on as Arrow batches of entities and events."""

from collections.abc import Iterator

import pyarrow as pa

from cypher.labels import BENIGN
from loader.identity.index import hashes_sql
from loader.imports import Import
from loader.raw import literal
from loader.spool import Spool

# Gives the union of mentions every column, whichever kinds of file there are.
_NO_MENTION = """SELECT true AS sends, true AS receives, true AS listed, 0 AS events,
    '' AS table_label, '' AS event_label, 0 AS time WHERE false"""


class Batches:
    """Each entity appears once, with all that the files say of it, at a `position` from 0."""

    def __init__(self, spool: Spool) -> None:
        self._db = spool.db
        self._undirected = spool.dataset.undirected
        tables = [file.checked for file in spool.imports if file.holds == "entities"]
        self.entity_columns = list(dict.fromkeys(c for table in tables for c in table.properties))
        mentions = " UNION ALL BY NAME ".join(
            f"SELECT {order} AS file, {literal(file.import_id)} AS import_id, * FROM ({sql})"
            for order, file in enumerate(spool.imports)
            for sql in self._mentions(file)
        )
        latest = "".join(f", arg_max(p{n}, file) AS p{n}" for n in range(len(self.entity_columns)))
        self._db.execute(
            f"""CREATE TABLE entities AS
            SELECT row_number() OVER (ORDER BY kind, sends, receives, id) - 1 AS position, *,
                   if(listed, table_label, event_label) AS label,
                   CASE WHEN listed THEN 'table' WHEN event_label NOTNULL THEN 'events' END
                       AS label_source
            FROM (
                SELECT id, arg_min(import_id, file) AS import_id, arg_min(kind, file) AS kind,
                       coalesce(bool_or(sends), false) AS sends,
                       coalesce(bool_or(receives), false) AS receives,
                       bool_or(listed NOTNULL) AS described, bool_or(listed) AS listed,
                       arg_max(table_label, file) AS table_label,
                       -- any threat outranks benign, and the most frequent type wins
                       arg_max(event_label, (event_label <> '{BENIGN}', events, event_label))
                           FILTER (event_label NOTNULL) AS event_label,
                       arg_max(time, file) AS time {latest}
                FROM ({mentions} UNION ALL BY NAME {_NO_MENTION}) GROUP BY id
            ) ORDER BY position"""
        )
        ((self.entity_count,),) = self._db.execute("SELECT count(*) FROM entities").fetchall()

    def _mentions(self, file: Import) -> list[str]:
        checked = file.checked
        if file.holds == "entities":
            values = "".join(
                f", p{own} AS p{self.entity_columns.index(column)}"
                for own, column in enumerate(checked.properties)
            )
            return [
                f"SELECT id, grp AS kind, time, label AS table_label, "
                f"{'label' in checked.roles} AS listed {values} FROM {checked.table}"
            ]
        # Without a direction, no entity starts an event, so none takes its label.
        label = "NULL::VARCHAR" if self._undirected else "label"
        # A table of facts comes with its own table of their ends.
        source, target = map(literal, checked.end_kinds) if checked.end_kinds else ("NULL", "NULL")
        return [
            f"SELECT source AS id, {source} AS kind, true AS sends, {label} AS event_label, "
            f"count(*) AS events FROM {checked.table} GROUP BY ALL",
            f"SELECT DISTINCT target AS id, {target} AS kind, true AS receives "
            f"FROM {checked.table}",
        ]

    def entities(self, size: int) -> Iterator[pa.RecordBatch]:
        """Yield the entities in order of `position`. Those of a batch share kind and roles."""
        groups = self._db.execute(
            "SELECT min(position), max(position) FROM entities GROUP BY kind, sends, receives "
            "ORDER BY 1"
        ).fetchall()
        for first, last in groups:
            yield from self._db.sql(
                f"FROM entities WHERE position BETWEEN {first} AND {last} ORDER BY position"
            ).to_arrow_reader(size)

    def events(self, file: Import, size: int) -> Iterator[pa.RecordBatch]:
        """Yield the events with their ends' positions, by type, then by source for locality."""
        for event_type in file.checked.groups:
            yield from self._db.sql(
                f"""SELECT * EXCLUDE (source, target), {hashes_sql(self._undirected)} FROM (
                SELECT s.position AS source_position, t.position AS target_position, e.*
                FROM {file.checked.table} e
                JOIN entities s ON s.id = e.source JOIN entities t ON t.id = e.target
                WHERE grp = {literal(event_type)} ORDER BY 1, 2)"""
            ).to_arrow_reader(size)
