"""The temporary database in which files are read and checked whole, before any is written."""

import copy
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import duckdb

from cypher.client import Row
from cypher.dataset import Dataset, new_id
from cypher.errors import InputError, NothingToLoadError, OtherLogError
from cypher.scratch import scratch
from loader import sources
from loader.checking import CheckedTable, Checker
from loader.formats import reading
from loader.options import LoadOptions
from loader.raw import Holds, RawTable, literal
from loader.staging import StagedFile, stage

FACT_ID = "factId"
_TELLING_EVENTS = 5  # two logs that start with the same ones are versions of one


@dataclass(frozen=True)
class Stored:
    """What the dataset holds already."""

    imports: list[Row]
    fact_ids: list[str]


@dataclass
class Import:
    """One checked table, without the rows that the dataset holds already."""

    import_id: str
    staged: StagedFile
    checked: CheckedTable
    last_row: int
    open_hash: str | None  # of the content without its end, if the last line had no line end
    start_hash: str | None  # of the first events' ends and times
    rows: int = 0
    skipped: int = 0
    completes: Row | None = None  # an earlier import whose last row has grown since

    @property
    def holds(self) -> Holds:
        return self.checked.layout.holds

    def record(self) -> Row:
        return {
            "importId": self.import_id,
            "file": Path(self.staged.name).name,
            "holds": self.holds,
            "contentHash": self.staged.sha256,
            "contentBytes": self.staged.size,
            "openHash": self.open_hash,
            "startHash": self.start_hash,
            "rows": self.rows,
            "lastRow": self.last_row,
            "reading": json.dumps(self.checked.reading(), sort_keys=True),
        }


class Spool:
    def __init__(
        self, db: duckdb.DuckDBPyConnection, folder: Path, checker: Checker, stored: Stored
    ) -> None:
        self.db = db
        self._folder = folder
        self._checker = checker
        self._earlier = stored.imports
        self._numbers = count()
        self.files: list[Import] = []
        self.name_logs: list[str] = []
        self.skipped: list[str] = []
        self.damaged: list[str] = []
        db.execute("CREATE TABLE names (id VARCHAR, name VARCHAR)")
        db.execute("CREATE TABLE facts AS SELECT unnest(?::VARCHAR[]) AS id", [stored.fact_ids])

    @property
    def dataset(self) -> Dataset:
        return self._checker.dataset

    @property
    def imports(self) -> list[Import]:
        return [file for file in self.files if file.rows]

    def add_all(self, files: list[Path], nodes: list[Path]) -> None:
        """A named file must load. Of those found in a folder, the sound ones load."""
        named: list[tuple[list[Path], Holds]] = [(files, "events"), (nodes, "entities")]
        for paths, holds in named:
            for source in [s for path in paths for s in sources.expand(path, self._folder)]:
                before = copy.deepcopy(self._checker)
                try:
                    self._add(source, None if source.found and holds == "events" else holds)
                except InputError as error:
                    if not (source.found or isinstance(error, OtherLogError)):
                        raise
                    self._checker = before
                    is_damage = not isinstance(error, NothingToLoadError)
                    (self.damaged if is_damage else self.skipped).append(str(error))
        if (files or nodes) and not (self.files or self.name_logs):
            raise InputError("\n".join((self.damaged or self.skipped)[:10]))
        self._checker.finish(self._event_tables())

    def _event_tables(self) -> list[list[str]]:
        """Return the folded property names of each file of events, stored or new."""
        records = self._earlier + [file.record() for file in self.files]
        readings = {record["reading"] for record in records if record["holds"] == "events"}
        return [[name for name, _ in json.loads(reading)["properties"]] for reading in readings]

    def _add(self, source: sources.Source, holds: Holds | None) -> None:
        options = self._checker.options
        path = self._folder / f"file{next(self._numbers)}.txt"
        try:
            staged = stage(source, path, options)
            files = []
            for raw in reading.read(self.db, staged, options, holds):
                if raw.layout.holds == "names":
                    return self._add_names(raw)
                files.append(self._new_rows(staged, self._checker.check(raw)))
        finally:
            for leftover in self._folder.glob(f"{path.stem}.*"):
                leftover.unlink()
        if not files:
            raise NothingToLoadError(f"{source.name}: holds no entities.")
        self.files += files

    def _add_names(self, raw: RawTable) -> None:
        host, name = (raw.cells[raw.layout.roles[role]] for role in ("id", "name"))
        self.db.execute(
            rf"""INSERT INTO names
            SELECT DISTINCT {host}, regexp_replace(lower({name}), '(\.|:\d+)$', '') AS usual
            FROM {raw.table} WHERE {host} NOTNULL AND usual <> {host} AND strlen(usual) < 254"""
        )
        self.db.execute(f"DROP TABLE {raw.table}")
        self.name_logs.append(raw.file)

    def _new_rows(self, staged: StagedFile, checked: CheckedTable) -> Import:
        size = f"SELECT count(*), max(row) FROM {checked.table}"
        ((all_rows, last_row),) = self.db.execute(size).fetchall()
        open_hash = staged.hash_of_first(staged.size - 1) if staged.open_line else None
        file = Import(new_id(), staged, checked, last_row, open_hash, self._start_hash(checked))
        earlier = self._earlier + [other.record() for other in self.imports]
        earlier = [record for record in earlier if record["holds"] == file.holds]
        seen = [r for r in earlier if staged.starts_with(r["contentBytes"], r["contentHash"])]
        done = max((record["lastRow"] for record in seen), default=0)
        for record in earlier:
            is_later = record["openHash"] and record["lastRow"] > done
            if is_later and staged.starts_with(record["contentBytes"] - 1, record["openHash"]):
                done, file.completes = record["lastRow"] - 1, record
        is_reread = file.record()["reading"] not in [record["reading"] for record in seen]
        if is_reread and done == last_row and self._checker.said.said():
            raise InputError(
                f"{staged.name}: is in dataset {self.dataset.name!r} already, read with other "
                "options. To read it this way, drop the dataset first or use another name."
            )
        if done < last_row and file.start_hash:
            _refuse_other_version(file, earlier, done + bool(file.completes))
        if done:
            self.db.execute(f"DELETE FROM {checked.table} WHERE row <= ?", [done])
        names = [column.name for column in checked.properties]
        if FACT_ID in checked.layout.texts and FACT_ID in names:
            fact = f"p{names.index(FACT_ID)}"
            self.db.execute(f"DELETE FROM {checked.table} WHERE {fact} IN (FROM facts)")
            self.db.execute(f"INSERT INTO facts SELECT {fact} FROM {checked.table}")
        ((file.rows, _),) = self.db.execute(size).fetchall()
        file.skipped = all_rows - file.rows
        return file

    def _start_hash(self, checked: CheckedTable) -> str | None:
        """Without times, the same pairs may well be new events."""
        if checked.layout.holds != "events" or "time" not in checked.roles:
            return None
        first = self.db.execute(
            f"SELECT source, target, time::DOUBLE FROM {checked.table} ORDER BY row LIMIT ?",
            [_TELLING_EVENTS],
        ).fetchall()
        digest = hashlib.sha256(json.dumps(first).encode()).hexdigest()
        return digest if len(first) == _TELLING_EVENTS else None


def _refuse_other_version(file: Import, earlier: list[Row], recognised_rows: int) -> None:
    for record in earlier:
        if record["startHash"] == file.start_hash and record["lastRow"] > recognised_rows:
            raise InputError(
                f"{file.staged.name}: starts with the same events as {record['file']}, but has not "
                "grown from it. As an older, edited or converted copy, it would store them twice. "
                "Load only its new rows, or drop the dataset and load this version."
            )


@contextmanager
def spooled(
    dataset: Dataset, files: list[Path], nodes: list[Path], said: LoadOptions, stored: Stored
) -> Iterator[Spool]:
    """Read and check every file. The spool's `dataset` is this one, extended by what they hold."""
    checker = Checker(dataset, said)
    with scratch("Checking the files") as (db, folder):
        if zone := checker.options.timezone:
            try:
                db.execute(f"SET TimeZone = {literal(zone)}")
            except duckdb.Error as error:
                remedy = "Use a name such as Europe/Paris."
                raise InputError(f"--timezone {zone}: unknown. {remedy}") from error
        spool = Spool(db, folder, checker, stored)
        spool.add_all(files, nodes)
        yield spool
