"""Telling which rows are new events, which update one, and which are stored already.

Files are taken in turn, so a file also meets the events of those before it in the same command.
"""

from duckdb import DuckDBPyConnection

from cypher.client import Client
from cypher.dataset import LABEL_TIME
from cypher.paging import pages
from loader.identity.index import HASH_COLUMNS, EventIndex, hashes_sql
from loader.identity.journal import STATEMENT_COLUMNS
from loader.identity.pairing import PAIRED, Pairing, count, differs
from loader.identity.states import Shape, fetch, insert
from loader.imports import Import
from loader.spool import Spool


class Matching:
    """Leaves only new events in the checked tables, and makes three tables of its own.

    `known` has the events that rows may be, as they will be. `before` has those that change, as
    they were. `statements` has the rows that met an event, for the journal.
    """

    def __init__(self, client: Client, spool: Spool) -> None:
        self._client, self._spool, self._dataset = client, spool, spool.dataset
        self._db: DuckDBPyConnection = spool.db
        self.shape = Shape.of(spool.dataset, "events")
        self._files = [file for file in spool.imports if file.holds == "events"]
        self._hashes = hashes_sql(spool.dataset.undirected)
        self.index = EventIndex(client, spool.db, spool.dataset, spool.has_new_key)
        self._db.execute("CREATE SEQUENCE numbers")
        self.shape.create(self._db, "known", "id BIGINT, n BIGINT DEFAULT nextval('numbers')")
        self.shape.create(self._db, "before", "id BIGINT, n BIGINT")
        self.shape.create(self._db, "statements", STATEMENT_COLUMNS)

    def match(self) -> None:
        has_rivals = self._dataset.revision or len(self._files) > 1
        if not self._files or not has_rivals or self._spool.appends:
            return
        self._find_suspects()
        for number, file in enumerate(self._files):
            lines = f"SELECT line FROM suspects WHERE file = {number}"
            if count(self._db, lines):
                self._match_file(file, lines)

    def locate_written(self) -> None:
        """Find the ids of events that one file of this command added, and another changes."""
        written = f"SELECT time, {self._hashes} FROM before WHERE id IS NULL"
        if count(self._db, written):
            self.shape.create(self._db, "written", "id BIGINT")
            self.index.read(self.shape, self.index.candidates(written, any_time=False), "written")
            self._db.execute(
                "UPDATE before SET id = new.id FROM written new WHERE before.origin = new.origin"
            )

    def _find_suspects(self) -> None:
        """Most rows share no hash with any other event, and need no closer look."""
        db = self._db
        db.execute(f"CREATE TABLE hashed (file INT, line BIGINT, time DOUBLE, {HASH_COLUMNS})")
        for number, file in enumerate(self._files):
            db.execute(
                f"INSERT INTO hashed SELECT {number}, line, time, {self._hashes} "
                f"FROM {file.checked.table}"
            )
        if self._dataset.revision:
            keys = [file.checked.key for file in self._files if file.checked.key]
            any_time = any(key.origin != "session" for key in keys)
            ids = self.index.candidates("FROM hashed", any_time=any_time)
            self.index.read(self.shape, ids, "known")

        def is_shared(column: str) -> str:
            rivals = f"SELECT {column} FROM (SELECT {self._hashes} FROM known)"
            if len(self._files) > 1:
                in_two_files = "GROUP BY 1 HAVING min(file) < max(file)"
                rivals += f" UNION ALL SELECT {column} FROM hashed {in_two_files}"
            return f"SELECT file, line FROM hashed WHERE {column} IN ({rivals})"

        db.execute(
            f"CREATE TABLE suspects AS {is_shared('place_hash')} UNION {is_shared('key_hash')}"
        )
        db.execute("DROP TABLE hashed")

    def _match_file(self, file: Import, lines: str) -> None:
        db, checked = self._db, file.checked
        if cut := file.completes:  # that event is about to be replaced
            db.execute(
                "DELETE FROM known WHERE import_id = ? AND row = ?",
                [cut["importId"], cut["lastRow"]],
            )
        self.shape.create(db, "mentions", "line BIGINT")
        db.execute(
            f"""INSERT INTO mentions BY NAME SELECT line, {self.shape.in_file(checked)}
            FROM {checked.table} WHERE line IN ({lines})"""
        )
        records = [*self._spool.earlier, *(other.record() for other in self._files)]
        Pairing(db, self.shape, self._dataset.undirected, file, records).pair()
        self._apply_pairs(file)
        db.execute(
            """INSERT INTO known BY NAME
            SELECT * EXCLUDE (line) REPLACE (
                concat_ws(':', $import, row, target) AS origin, $import AS import_id)
            FROM mentions WHERE line NOT IN (SELECT line FROM pairs)""",
            {"import": file.import_id},
        )

    def _apply_pairs(self, file: Import) -> None:
        db, names = self._db, self.shape.names
        values = self._updated_values(file)
        db.execute(
            f"""CREATE OR REPLACE TABLE changed AS
            SELECT n, {", ".join(f"{values[name]} AS {name}" for name in names)},
                   {self._session_length(file, "event")} AS session_length
            FROM {PAIRED}
            WHERE {" OR ".join(f"{values[n]} IS DISTINCT FROM event.{n}" for n in names)}"""
        )
        db.execute(
            f"""INSERT INTO statements BY NAME
            SELECT own.* EXCLUDE (line) REPLACE (event.origin AS origin, ? AS import_id),
                   {self._session_length(file, "own")} AS session_length, false AS is_snapshot
            FROM {PAIRED}""",
            [file.import_id],
        )
        first_changed = "known JOIN changed USING (n) WHERE n NOT IN (SELECT n FROM before)"
        db.execute(
            f"""INSERT INTO statements BY NAME
            SELECT known.* EXCLUDE (id, n), session_length, true AS is_snapshot
            FROM {first_changed};
            INSERT INTO before BY NAME SELECT known.* FROM {first_changed};
            UPDATE known SET {", ".join(f"{name} = changed.{name}" for name in names)}
            FROM changed WHERE known.n = changed.n;
            DELETE FROM {file.checked.table} WHERE line IN (SELECT line FROM pairs)"""
        )
        paired, file.updated = count(self._db, "FROM pairs"), count(self._db, "FROM changed")
        file.new -= paired
        file.already_stored += paired - file.updated

    def _updated_values(self, file: Import) -> dict[str, str]:
        """Return SQL for each field of a paired event. An empty cell erases nothing."""
        # A row that was paired by its values differs only in spelling, or in what was missing.
        applies = {name: f"(by_key OR event.{name} IS NULL)" for name in self.shape.names}
        applies |= {"label": "true", "key": differs("key")}
        applies |= {f.name: "true" for f in self.shape.fields if f.property == LABEL_TIME}
        applies["source"] = applies["target"] = f"({differs('source')} OR {differs('target')})"
        if self._dataset.undirected:
            for end in ("source", "target"):
                applies[end] += " AND (own.source, own.target) <> (event.target, event.source)"
        if _is_session(file):
            # An earlier record of a session must not replace a later one, but may bring a label.
            own, stored = (self._session_length(file, side) for side in ("own", "event"))
            applies = {name: f"{sql} AND {own} >= {stored}" for name, sql in applies.items()}
            applies |= {"label": "true", "time": "false"}  # which varies with the log's precision
        return {
            name: f"coalesce(if({condition}, own.{name}, NULL), event.{name})"
            for name, condition in applies.items()
        }

    def _session_length(self, file: Import, side: str) -> str:
        if not _is_session(file):
            return "NULL"
        names = [self.shape.name_of(name) for name in file.checked.growing_columns()]
        return " + ".join(["0", *(f"coalesce({side}.{name}, 0)" for name in names)])


def _is_session(file: Import) -> bool:
    return file.checked.key is not None and file.checked.key.origin == "session"


def count_entities(client: Client, spool: Spool, file: Import) -> None:
    """Say how many rows of a node table are new entities, and how many change a stored one."""
    db, dataset, checked = spool.db, spool.dataset, file.checked
    if not dataset.revision:
        return
    shape = Shape.of(dataset, "entities")
    shape.create(db, "stored_entities")
    keys = [key for (key,) in db.execute(f"SELECT DISTINCT id FROM {checked.table}").fetchall()]
    id_pages = pages(keys, shape.page_size(client))
    for page in fetch(client, dataset, "entities", shape.in_graph(dataset), id_pages):
        insert(db, "stored_entities", page)
    names = ["time", "label", *(shape.name_of(column.name) for column in checked.properties)]
    changes = " OR ".join(f"own.{n} NOTNULL AND own.{n} IS DISTINCT FROM stored.{n}" for n in names)
    ((stored, file.updated),) = db.execute(
        f"""SELECT count(*), count(*) FILTER ({changes})
        FROM (SELECT {shape.in_file(checked)} FROM {checked.table}) own
        JOIN stored_entities stored USING (origin)"""
    ).fetchall()
    file.new -= stored
    file.already_stored += stored - file.updated
