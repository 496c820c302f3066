"""The temporary database in which files are read and checked whole, before any is written."""

import copy
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import duckdb

from cypher.client import Row
from cypher.dataset import Dataset
from cypher.errors import InputError, NothingToLoadError, OtherLogError
from cypher.ids import new_id
from cypher.scratch import scratch
from loader import sources
from loader.checking import Checker
from loader.context import records
from loader.formats import reading
from loader.identity.kinds import Kinds
from loader.imports import Import
from loader.options import LoadOptions
from loader.raw import Holds, RawTable, find_column, literal
from loader.sources import Source
from loader.staging import StagedFile, stage


class Spool:
    """`earlier` are the dataset's imports, the oldest first."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, folder: Path, checker: Checker, earlier: list[Row]
    ) -> None:
        self.db, self._folder, self._checker = db, folder, checker
        self.earlier = earlier
        self._earlier_files = [record for record in earlier if record["contentHash"]]
        self.earlier_flags = checker.dataset.settings.get("load", {})
        self._stored_columns = {column.name for column in checker.dataset.event_columns}
        self._stored_keys = set(checker.dataset.key_columns)
        self._stored_identifiers = set(checker.dataset.identifiers)
        self._numbers = count()
        self._postponed: list[tuple[Source, StagedFile, RawTable]] = []
        self.files: list[Import] = []
        self.context_logs: list[records.ContextLog] = []
        self.skipped: list[str] = []
        self.damaged: list[str] = []
        records.create_table(db)

    @property
    def dataset(self) -> Dataset:
        return self._checker.dataset

    @property
    def imports(self) -> list[Import]:
        return [file for file in self.files if not file.is_loaded]

    @property
    def appends(self) -> bool:
        return bool(self._checker.said.append)

    @property
    def has_new_key(self) -> bool:
        """Whether stored events have a column that is taken as their key for the first time."""
        return bool((set(self.dataset.key_columns) - self._stored_keys) & self._stored_columns)

    @property
    def has_new_identifier(self) -> bool:
        return set(self.dataset.identifiers) != self._stored_identifiers

    def add_all(self, files: list[Path], nodes: list[Path]) -> None:
        """A named file must load. Of those found in a folder, the sound ones load."""
        named: list[tuple[list[Path], Holds]] = [(files, "events"), (nodes, "entities")]
        for paths, holds in named:
            found = [source for path in paths for source in sources.expand(path, self._folder)]
            self._add_in_turn(found, holds)
        for source, staged, raw in self._postponed:
            with self._passing_over(source):
                self._require_known_entity(raw)
                self._add_table(staged, raw, is_alone=False)
        if (files or nodes) and not (self.files or self.context_logs):
            raise InputError("\n".join((self.damaged or self.skipped)[:10]))
        for file in self.imports:
            if file.loaded_rows:
                self._skip_loaded_rows(file)
        kinds = Kinds(self.db, self.dataset, self._checker.said, self._earlier_files)
        kinds.assign([file.checked for file in self.imports])
        self._checker.finish(self._event_tables())
        dataset = self.dataset
        if self.context_logs and dataset.event_types and dataset.time_kind != "datetime":
            raise InputError(
                f"{self.context_logs[0].staged.name}: has dates, and the events of dataset "
                f"{dataset.name!r} have none. Load it into another dataset."
            )

    def _add_in_turn(self, found: list[Source], holds: Holds) -> None:
        """A folder's lists of threats come last, as they label the events of its other files."""
        lists_of_threats = []
        for source in found:
            checker, files = copy.deepcopy(self._checker), len(self.files)
            with self._passing_over(source):
                self._add(source, holds, is_alone=len(found) == 1)
            if source.found and any(file.lists_only_threats for file in self.files[files:]):
                self._checker, self.files = checker, self.files[:files]
                lists_of_threats.append(source)
        for source in lists_of_threats:
            with self._passing_over(source):
                self._add(source, holds, is_alone=False)

    @contextmanager
    def _passing_over(self, source: Source) -> Iterator[None]:
        """Note why a file in a folder does not load, and leave no trace of it in the mapping."""
        checker, files = copy.deepcopy(self._checker), len(self.files)
        try:
            yield
        except InputError as error:
            if not (source.found or isinstance(error, OtherLogError)):
                raise
            self._checker, self.files = checker, self.files[:files]
            is_damage = not isinstance(error, NothingToLoadError)
            (self.damaged if is_damage else self.skipped).append(str(error))

    def _event_tables(self) -> list[list[str]]:
        """Return the folded property names of each file of events, stored or new."""
        records = self._earlier_files + [file.record() for file in self.files]
        readings = {record["reading"] for record in records if record["holds"] == "events"}
        return [[name for name, _ in json.loads(reading)["properties"]] for reading in readings]

    def _add(self, source: Source, holds: Holds, *, is_alone: bool) -> None:
        options, is_unnamed = self._checker.options, source.found and holds == "events"
        path = self._folder / f"file{next(self._numbers)}.txt"
        try:
            staged = stage(source, path, options)
            tables = reading.read(self.db, staged, options, None if is_unnamed else holds)
            if not tables:
                raise NothingToLoadError(f"{source.name}: holds no entities.")
            for raw in tables:
                if raw.layout.holds == "context":
                    self._add_context(staged, raw, is_alone=len(tables) == 1)
                elif is_unnamed and raw.layout.holds == "entities" and raw.layout.is_plain:
                    self._postponed.append((source, staged, raw))
                else:
                    self._add_table(staged, raw, is_alone=is_alone)
        finally:
            for leftover in self._folder.glob(f"{path.stem}.*"):
                leftover.unlink()

    def _require_known_entity(self, raw: RawTable) -> None:
        """Many a stray file has a column `id`. A node table lists some of the events' ends."""
        column = find_column(list(raw.cells), self._checker.options.node_id or "id") or ""
        ids = rf"SELECT regexp_replace({raw.cells[column]}, '\.0$', '') FROM {raw.table}"
        checks = [
            f"FROM {file.checked.table} WHERE source IN ({ids}) OR target IN ({ids}) LIMIT 1"
            for file in self.files
            if file.holds == "events"
        ]
        if checks and not any(self.db.execute(check).fetchall() for check in checks):
            raise NothingToLoadError(
                f"{raw.file}: none of its ids is in the events. If it is a node table, name it "
                "with --nodes."
            )

    def _add_context(self, staged: StagedFile, raw: RawTable, *, is_alone: bool) -> None:
        """A log with nothing to store is passed over, even if it was named, and its file is not."""
        try:
            self.context_logs.append(records.add(raw, staged, self._checker.options))
        except NothingToLoadError as error:
            if is_alone:
                raise OtherLogError(str(error)) from error

    def _add_table(self, staged: StagedFile, raw: RawTable, *, is_alone: bool) -> None:
        checked = self._checker.check(raw)
        size = f"SELECT count(*), max(row) FROM {checked.table}"
        ((rows, last_row),) = self.db.execute(size).fetchall()
        file = Import(new_id(), staged, checked, last_row, new=rows)
        earlier = self._earlier_files + [other.record() for other in self.imports]
        earlier = [record for record in earlier if record["holds"] == file.holds]
        if file.holds == "entities":
            # Named on its own, an earlier table is meant to restore its values.
            file.is_loaded = bool(file.copies(earlier[-1:] if is_alone else earlier))
        elif not self.appends:
            file.recognise_beginning(earlier)
            file.is_loaded = file.loaded_rows >= last_row
        if file.is_loaded:
            self._require_same_reading(file, earlier)
            file.new, file.already_stored = 0, rows
        self.files.append(file)

    def _require_same_reading(self, file: Import, earlier: list[Row]) -> None:
        said, copies = self._checker.said.remembered(), file.copies(earlier)
        has_other_flags = any(self.earlier_flags.get(key) != said[key] for key in said)
        readings = [record["reading"] for record in copies]
        if copies and has_other_flags and file.record()["reading"] not in readings:
            raise InputError(
                f"{file.staged.name}: is in dataset {self.dataset.name!r} already, read with other "
                f"options. To read it this way, first run `graphwarden drop --import "
                f"{copies[-1]['importId']}`."
            )

    def _skip_loaded_rows(self, file: Import) -> None:
        """A loaded row stays where a new row could be its twin, so that each finds its event."""
        table, is_loaded = file.checked.table, f"row <= {file.loaded_rows}"
        has_twin = f"""key IS NULL AND time NOTNULL AND (source, target, time) IN (
            SELECT (source, target, time) FROM {table} WHERE NOT {is_loaded})"""
        ((file.already_stored,),) = self.db.execute(
            f"DELETE FROM {table} WHERE {is_loaded} AND NOT ({has_twin})"
        ).fetchall()
        self.db.execute(f"UPDATE {table} SET label = NULL WHERE {is_loaded}")
        file.new -= file.already_stored


@contextmanager
def spooled(
    dataset: Dataset, files: list[Path], nodes: list[Path], said: LoadOptions, earlier: list[Row]
) -> Iterator[Spool]:
    """Read and check every file. The spool's `dataset` is this one, extended by what they hold."""
    checker = Checker(dataset, said, earlier)
    with scratch("Checking the files") as (db, folder):
        if zone := checker.options.timezone:
            try:
                db.execute(f"SET TimeZone = {literal(zone)}")
            except duckdb.Error as error:
                remedy = "Use a name such as Europe/Paris."
                raise InputError(f"--timezone {zone}: unknown. {remedy}") from error
        spool = Spool(db, folder, checker, earlier)
        spool.add_all(files, nodes)
        yield spool
