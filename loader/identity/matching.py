"""Telling which rows are new events, which update one, and which are stored already.

Files are taken in turn, so a file also meets the events of those before it in the same command.
"""

import json

from duckdb import DuckDBPyConnection

from cypher.client import Client
from cypher.errors import InputError
from cypher.paging import pages
from loader.identity.index import HASH_COLUMNS, EventIndex, hashes_sql, place_sql
from loader.identity.journal import STATEMENT_COLUMNS
from loader.identity.keys import SAME_START_MICROSECONDS
from loader.identity.states import Shape, fetch, insert, plain
from loader.imports import Import
from loader.raw import fold
from loader.spool import Spool

_TELLING_RETURNS = 5  # of keys or rows: fewer may return by chance
# Without keys or times: this share of an earlier import, of at least so many rows, is a repeat.
_REPEATED_SHARE, _TELLING_ROWS = 0.9, 20
_PAIRED = "pairs JOIN mentions own USING (line) JOIN known event USING (n)"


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
            if self._count(lines):
                self._match_file(file, lines)

    def locate_written(self) -> None:
        """Find the ids of events that one file of this command added, and another changes."""
        written = f"SELECT time, {self._hashes} FROM before WHERE id IS NULL"
        if self._count(written):
            self.shape.create(self._db, "written", "id BIGINT")
            self.index.read(self.shape, self.index.candidates(written, any_time=False), "written")
            self._db.execute(
                "UPDATE before SET id = new.id FROM written new WHERE before.origin = new.origin"
            )

    def _count(self, sql: str) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM ({sql})").fetchall()[0][0])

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
        db.execute("CREATE OR REPLACE TABLE pairs (line BIGINT, n BIGINT)")
        if checked.key:
            self._pair_by_key(file)
            self._pair_by_content(file, "key NOTNULL", "key IS NULL")
        self._pair_by_content(file, "key IS NULL", "true")
        if self._dataset.time_kind is None:
            self._forget_untimed_pairs(file)
        self._apply_pairs(file)
        db.execute(
            """INSERT INTO known BY NAME
            SELECT * EXCLUDE (line) REPLACE (
                concat_ws(':', $import, row, target) AS origin, $import AS import_id)
            FROM mentions WHERE line NOT IN (SELECT line FROM pairs)""",
            {"import": file.import_id},
        )

    def _pair_by_key(self, file: Import) -> None:
        key, place = file.checked.key, place_sql(self._dataset.undirected)
        assert key
        slack = SAME_START_MICROSECONDS if key.origin == "session" else "'inf'::DOUBLE"
        self._db.execute(
            f"""INSERT INTO pairs SELECT line, n
            FROM (SELECT *, {place} AS place FROM mentions) own
            JOIN (SELECT *, {place} AS place FROM known) event
              ON {plain("own.key")} = {plain("event.key")}
            WHERE coalesce(abs(own.time - event.time) <= {slack}, true)
            QUALIFY 1 = row_number() OVER (
                PARTITION BY line ORDER BY own.place <> event.place, n)"""
        )
        if key.origin == "guessed":
            self._require_real_key(file, key.column)

    def _require_real_key(self, file: Import, column: str) -> None:
        """Row numbers start again in each export, and must not overwrite other events."""
        other_ends = " OR ".join(map(_differs, ("source", "target")))
        other_time = "coalesce(own.time <> event.time, true)"
        ((returning, moved, row, value),) = self._db.execute(
            f"""SELECT count(*), count_if(is_moved), min(row) FILTER (is_moved),
                       arg_min(key, row) FILTER (is_moved)
            FROM (
                SELECT own.row, own.key, {other_ends} OR own.time <> event.time AS is_moved,
                       ({other_ends}) AND {other_time} AS is_other
                FROM {_PAIRED}
            ) HAVING bool_or(is_other) OR 2 * count_if(is_moved) > greatest(count(*), ?)""",
            [2 * _TELLING_RETURNS - 1],
        ).fetchall() or [(0, 0, None, None)]
        if moved:
            raise InputError(
                f"{file.staged.name}, data row {row}: column {column!r} holds {value!r}, which "
                f"is the id of a stored event with other ends or another time ({moved:,} of "
                f"{returning:,} such ids are). If the column only numbers the rows, add --ignore "
                f"{column}, or --append if every row is new. If these are corrections, add "
                f"--event-id {column}."
            )

    def _pair_by_content(self, file: Import, rows: str, events: str) -> None:
        """Pair equal rows and events one to one, so that repeats beyond those stored are new."""
        unpaired = f"FROM mentions WHERE {rows} AND line NOT IN (SELECT line FROM pairs)"
        free = f"FROM known WHERE {events} AND n NOT IN (SELECT n FROM pairs)"
        if not (self._count(unpaired) and self._count(free)):
            return
        # Of twins, those with the same label pair first, so that sorting a file changes nothing.
        with_labels = [["label"], []] if "label" in file.checked.roles else [[]]
        for columns, import_ids in self._comparable(file, free).items():
            for label in with_labels:
                content = self._content([*columns, *label])
                self._db.execute(
                    f"""INSERT INTO pairs SELECT line, n FROM (
                        SELECT line, {content} AS content,
                               row_number() OVER (PARTITION BY content ORDER BY line) AS repeat
                        {unpaired}
                    ) JOIN (
                        SELECT n, {content} AS content, row_number() OVER (
                            PARTITION BY content ORDER BY label NULLS FIRST, n) AS repeat
                        {free} AND import_id IN (SELECT unnest(?))
                    ) USING (content, repeat)""",
                    [import_ids],
                )

    def _comparable(self, file: Import, events: str) -> dict[tuple[str, ...], list[str]]:
        """Return the columns by which to compare the file with each import of these events.

        An export may have fewer or more columns than an earlier one. With other columns on both
        sides, it tells of other events.
        """
        shape = self.shape
        name_of = {fold(c.name): shape.name_of(c.name) for c in shape.columns if c.type != "list"}
        filled = "".join(f", count({name}) > 0" for name in name_of.values())
        records = [*self._spool.earlier, *(other.record() for other in self._files)]
        readings = {record["importId"]: record["reading"] for record in records}
        own = {name_of.get(fold(column.name)) for column in file.checked.properties}
        groups: dict[tuple[str, ...], list[str]] = {}
        for import_id, *has in self._db.execute(
            f"SELECT import_id {filled} {events} GROUP BY 1 ORDER BY 1"
        ).fetchall():
            if reading := readings.get(import_id):
                theirs = {name_of.get(name) for name, _ in json.loads(reading)["properties"]}
            else:  # the service's events have whichever columns were sent
                theirs = {
                    name for name, is_set in zip(name_of.values(), has, strict=True) if is_set
                }
            if own - {None} <= theirs or theirs - {None} <= own:
                shared = tuple(sorted(filter(None, own & theirs)))
                groups.setdefault(shared, []).append(import_id)
        return dict(sorted(groups.items(), key=lambda group: -len(group[0])))

    def _content(self, columns: list[str]) -> str:
        values = "".join(f", coalesce({plain(f'({c}::VARCHAR)')}, chr(2))" for c in columns)
        place = place_sql(self._dataset.undirected)
        return f"md5_number(concat_ws(chr(1), {place}, time {values}))"

    def _forget_untimed_pairs(self, file: Import) -> None:
        """Without a key or a time, an equal row may well be another event. Many are not."""
        keyless = "line IN (SELECT line FROM mentions WHERE key IS NULL)"
        repeats = self._db.execute(
            f"SELECT import_id, count(*) FROM pairs JOIN known USING (n) WHERE {keyless} GROUP BY 1"
        ).fetchall()
        records = [*self._spool.earlier, *(other.record() for other in self._files)]
        sizes = {record["importId"]: record["rows"] for record in records}
        total = sum(count for _, count in repeats)
        is_most = total == file.new or (total >= _TELLING_RETURNS and 2 * total > file.new)
        is_repeat = is_most or any(
            count >= max(_REPEATED_SHARE * sizes.get(import_id, 0), _TELLING_ROWS)
            for import_id, count in repeats
        )
        if is_repeat and not file.grew_from:
            raise InputError(
                f"{file.staged.name}: {total:,} of its {file.new:,} rows repeat stored events, and "
                "with neither a time nor an id nothing tells whether they are the same. Name the "
                "column with --time or --event-id, or add --append if every row is a new event."
            )
        self._db.execute(f"DELETE FROM pairs WHERE {keyless}")

    def _apply_pairs(self, file: Import) -> None:
        db, names = self._db, self.shape.names
        values = self._updated_values(file)
        db.execute(
            f"""CREATE OR REPLACE TABLE changed AS
            SELECT n, {", ".join(f"{values[name]} AS {name}" for name in names)},
                   {self._session_length(file, "event")} AS session_length
            FROM {_PAIRED}
            WHERE {" OR ".join(f"{values[n]} IS DISTINCT FROM event.{n}" for n in names)}"""
        )
        db.execute(
            f"""INSERT INTO statements BY NAME
            SELECT own.* EXCLUDE (line) REPLACE (event.origin AS origin, ? AS import_id),
                   {self._session_length(file, "own")} AS session_length, false AS is_snapshot
            FROM {_PAIRED}""",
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
        paired, file.updated = self._count("FROM pairs"), self._count("FROM changed")
        file.new -= paired
        file.already_stored += paired - file.updated

    def _updated_values(self, file: Import) -> dict[str, str]:
        """Return SQL for each field of a paired event. An empty cell erases nothing."""
        applies = dict.fromkeys(self.shape.names, "true")
        applies["key"] = _differs("key")
        applies["source"] = applies["target"] = f"({_differs('source')} OR {_differs('target')})"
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
        duration = file.checked.roles.get("duration")
        return f"coalesce({side}.{self.shape.name_of(duration)}, 0)" if duration else "0"


def _is_session(file: Import) -> bool:
    return file.checked.key is not None and file.checked.key.origin == "session"


def _differs(name: str) -> str:
    return f"{plain(f'own.{name}')} IS DISTINCT FROM {plain(f'event.{name}')}"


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
