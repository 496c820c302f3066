"""The temporary database in which files are checked whole, then handed on as Arrow batches."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import duckdb
import pyarrow as pa

from cypher.client import Row
from cypher.dataset import BENIGN, Column, Dataset, new_id
from cypher.errors import InputError
from loader import formats
from loader.checking import CheckedTable, Checker
from loader.options import LoadOptions
from loader.raw import literal
from loader.staging import StagedFile, stage

Holds = Literal["events", "entities"]

_MEMORY_LIMIT = "1GB"  # beyond it, DuckDB works from the spool's folder


@dataclass
class Import:
    """One checked file. Its first `skipped` rows are in the dataset already."""

    import_id: str
    holds: Holds
    staged: StagedFile
    checked: CheckedTable
    last_row: int
    skipped: int

    @property
    def rows(self) -> int:
        return self.last_row - self.skipped

    def record(self) -> Row:
        return {
            "importId": self.import_id,
            "file": Path(self.staged.name).name,
            "holds": self.holds,
            "contentHash": self.staged.sha256,
            "contentBytes": self.staged.size,
            "rows": self.rows,
            "lastRow": self.last_row,
            "reading": json.dumps(self.checked.reading(), sort_keys=True),
        }


class Spool:
    def __init__(
        self, db: duckdb.DuckDBPyConnection, folder: Path, checker: Checker, earlier: list[Row]
    ) -> None:
        self._db = db
        self._folder = folder
        self._checker = checker
        self._earlier = earlier
        self.dataset = checker.dataset
        self.files: list[Import] = []

    @property
    def imports(self) -> list[Import]:
        return [file for file in self.files if file.rows]

    def add(self, source: Path, holds: Holds) -> None:
        options = self._checker.options
        staged = stage(source, self._folder / f"file{len(self.files)}.txt", options.encoding)
        seen = [
            record
            for record in self._earlier + [file.record() for file in self.imports]
            if record["holds"] == holds
            and staged.starts_with(record["contentBytes"], record["contentHash"])
        ]
        if holds == "events":
            checked = self._checker.events(formats.read_events(self._db, staged, options))
        else:
            checked = self._checker.entities(formats.read_entities(self._db, staged, options))
        staged.path.unlink()
        ((last_row,),) = self._db.execute(f"SELECT count(*) FROM {checked.table}").fetchall()
        skipped = max((record["lastRow"] for record in seen), default=0)
        file = Import(new_id(), holds, staged, checked, last_row, skipped)
        is_reread = file.record()["reading"] not in [record["reading"] for record in seen]
        if is_reread and not file.rows and self._checker.said.said():
            raise InputError(
                f"{staged.name}: is in dataset {self.dataset.name!r} already, read with other "
                "options. To read it this way, drop the dataset first or use another name."
            )
        if skipped:
            self._db.execute(f"DELETE FROM {checked.table} WHERE row <= ?", [skipped])
        self.files.append(file)

    def gather_entities(self) -> tuple[int, list[Column]]:
        """Merge all that the files say of each entity. Return their number and properties."""
        properties = list(
            dict.fromkeys(
                column
                for file in self.imports
                if file.holds == "entities"
                for column in file.checked.properties
            )
        )
        mentions = " UNION ALL BY NAME ".join(
            f"SELECT {order} AS file, {literal(file.import_id)} AS import_id, "
            f"{literal(file.checked.kind)} AS kind, * FROM ({sql})"
            for order, file in enumerate(self.imports)
            for sql in self._mentions(file, properties)
        )
        latest = "".join(f", arg_max(p{n}, file) AS p{n}" for n in range(len(properties)))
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
                       bool_or(listed) AS listed, arg_max(table_label, file) AS table_label,
                       -- any threat outranks benign, and the most frequent type wins
                       arg_max(event_label, (event_label <> '{BENIGN}', events, event_label))
                           FILTER (event_label NOTNULL) AS event_label,
                       arg_max(time, file) AS time {latest}
                FROM ({mentions} UNION ALL BY NAME {_NO_MENTION}) GROUP BY id
            ) ORDER BY position"""
        )
        ((count,),) = self._db.execute("SELECT count(*) FROM entities").fetchall()
        return count, properties

    def _mentions(self, file: Import, properties: list[Column]) -> list[str]:
        table = file.checked.table
        if file.holds == "entities":
            values = "".join(
                f", p{own} AS p{properties.index(column)}"
                for own, column in enumerate(file.checked.properties)
            )
            listed = "label" in file.checked.roles
            return [
                f"SELECT id, time, label AS table_label, {listed} AS listed {values} FROM {table}"
            ]
        # Without a direction, no entity starts an event, so none takes its label.
        label = "NULL::VARCHAR" if self.dataset.undirected else "label"
        return [
            f"SELECT source AS id, true AS sends, {label} AS event_label, count(*) AS events "
            f"FROM {table} GROUP BY ALL",
            f"SELECT DISTINCT target AS id, true AS receives FROM {table}",
        ]

    def entity_batches(self, size: int) -> Iterator[pa.RecordBatch]:
        """Yield the entities in order of `position`. Those of a batch share kind and roles."""
        groups = self._db.execute(
            "SELECT min(position), max(position) FROM entities GROUP BY kind, sends, receives "
            "ORDER BY 1"
        ).fetchall()
        for first, last in groups:
            yield from self._db.sql(
                f"FROM entities WHERE position BETWEEN {first} AND {last} ORDER BY position"
            ).to_arrow_reader(size)

    def event_batches(self, file: Import, size: int) -> Iterator[pa.RecordBatch]:
        """Yield the events with their ends' positions, grouped by source for locality."""
        yield from self._db.sql(
            f"""SELECT s.position AS source, t.position AS target, e.* EXCLUDE (source, target)
            FROM {file.checked.table} e
            JOIN entities s ON s.id = e.source JOIN entities t ON t.id = e.target
            ORDER BY 1, 2"""
        ).to_arrow_reader(size)


# Gives the union every column, whichever kinds of file there are.
_NO_MENTION = """SELECT true AS sends, true AS receives, true AS listed, 0 AS events,
    '' AS table_label, '' AS event_label, 0 AS time WHERE false"""


@contextmanager
def spooled(
    dataset: Dataset, files: list[Path], nodes: list[Path], said: LoadOptions, earlier: list[Row]
) -> Iterator[Spool]:
    """Read and check every file, and extend `dataset` by what they hold."""
    checker = Checker(dataset, said)
    with tempfile.TemporaryDirectory(prefix="graphwarden-") as folder:
        config: dict[str, Any] = {
            "memory_limit": _MEMORY_LIMIT,
            "temp_directory": folder,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false")
            _set_timezone(db, checker.options.timezone or "UTC")
            spool = Spool(db, Path(folder), checker, earlier)
            for path in files:
                spool.add(path, "events")
            for path in nodes:
                spool.add(path, "entities")
            checker.finish()
            yield spool


def _set_timezone(db: duckdb.DuckDBPyConnection, name: str) -> None:
    try:
        db.execute(f"SET TimeZone = {literal(name)}")
    except duckdb.Error as error:
        raise InputError(f"--timezone {name}: unknown. Use a name such as Europe/Paris.") from error
