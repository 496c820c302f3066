"""Pairing one file's rows with the events that they are, and refusing where that is in doubt.

It reads the tables `mentions` (rows, by `line`) and `known` (events, by `n`), and makes `pairs`.
"""

import json
from collections.abc import Iterable
from itertools import compress

from duckdb import DuckDBPyConnection

from cypher.client import Row
from cypher.dataset import LABEL_TIME
from cypher.errors import InputError
from loader.identity.index import place_sql
from loader.identity.keys import SAME_START_MICROSECONDS, Key
from loader.identity.states import Shape, plain
from loader.imports import Import
from loader.raw import fold, literal

PAIRED = "pairs JOIN mentions own USING (line) JOIN known event USING (n)"

_UNPAIRED_ROWS = "FROM mentions WHERE line NOT IN (SELECT line FROM pairs)"
_UNPAIRED_EVENTS = "FROM known WHERE n NOT IN (SELECT n FROM pairs)"
_FEW, _MANY = 5, 20  # rows: fewer may agree by chance
_NEARLY_ALL = 0.9


def differs(name: str) -> str:
    return f"{plain(f'own.{name}')} IS DISTINCT FROM {plain(f'event.{name}')}"


def count(db: DuckDBPyConnection, sql: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM ({sql})").fetchall()[0][0])


class Pairing:
    """`records` are those of the dataset's imports, stored or under way."""

    def __init__(
        self,
        db: DuckDBPyConnection,
        shape: Shape,
        undirected: bool,
        file: Import,
        records: list[Row],
    ) -> None:
        self._db, self._shape, self._file = db, shape, file
        self._place = place_sql(undirected)
        self._records = {record["importId"]: record for record in records}
        # By their names in SQL. A list, such as a flow's alerts, depends on where its file was cut.
        # A label's time comes later, as the label does.
        compared = (c for c in shape.columns if c.type != "list" and c.name != LABEL_TIME)
        self._columns = {shape.name_of(column.name): column for column in compared}
        own = file.checked.properties
        self._own = [name for name, column in self._columns.items() if column in own]

    def pair(self) -> None:
        self._db.execute("CREATE OR REPLACE TABLE pairs (line BIGINT, n BIGINT, by_key BOOLEAN)")
        key = self._file.checked.key
        if key:
            self._by_key(key)
            self._by_content(rows="key NOTNULL", events="key IS NULL")
        self._by_content(rows="key IS NULL", events="true")
        if self._shape.time_kind is None:
            self._forget_untimed_pairs()
        elif self._file.checked.layout.is_plain and (not key or key.origin == "guessed"):
            self._refuse_near_repeats()

    def _by_key(self, key: Key) -> None:
        slack = SAME_START_MICROSECONDS if key.origin == "session" else "'inf'::DOUBLE"
        # Events that were stored before the column was a key may share it. The likest counts.
        unlikeness = "".join(f" + (own.{n} IS DISTINCT FROM event.{n})::INT" for n in self._own)
        self._db.execute(
            f"""INSERT INTO pairs SELECT line, n, true
            FROM (SELECT *, {self._place} AS place FROM mentions) own
            JOIN (SELECT *, {self._place} AS place FROM known) event
              ON {plain("own.key")} = {plain("event.key")}
            WHERE coalesce(abs(own.time - event.time) <= {slack}, true)
            QUALIFY 1 = row_number() OVER (
                PARTITION BY line ORDER BY (own.place <> event.place)::INT {unlikeness}, n)"""
        )
        if key.origin == "guessed":
            self._require_real_key(key.column)

    def _require_real_key(self, column: str) -> None:
        """Row numbers start again in each export, and must not overwrite other events."""
        other_ends = f"({differs('source')} OR {differs('target')})"
        ((returning, moved, others, row, value),) = self._db.execute(
            f"""SELECT count(*), count(*) FILTER (is_moved), count(*) FILTER (is_other),
                       min(row) FILTER (is_moved), arg_min(key, row) FILTER (is_moved)
            FROM (
                SELECT own.row, own.key, {other_ends} OR own.time <> event.time AS is_moved,
                       {other_ends} AND coalesce(own.time <> event.time, true) AS is_other
                FROM {PAIRED})"""
        ).fetchall()
        if others or (moved >= _FEW and 2 * moved > returning):
            raise InputError(
                f"{self._file.staged.name}, data row {row}: column {column!r} holds {value!r}, "
                f"the id of a stored event with other ends or another time, as do {moved:,} of "
                f"the {returning:,} ids that return. If these rows correct their events, add "
                f"--event-id {column}. If the column only numbers the rows, add --ignore "
                f"{column}, or --append if every row is new."
            )

    def _by_content(self, rows: str, events: str) -> None:
        """Pair equal rows and events one to one, so that repeats beyond those stored are new."""
        rows, events = f"{_UNPAIRED_ROWS} AND {rows}", f"{_UNPAIRED_EVENTS} AND {events}"
        if not (count(self._db, rows) and count(self._db, events)):
            return
        has_labels = "label" in self._file.checked.roles
        for columns, import_ids in self._comparable(events).items():
            theirs = f"{events} AND import_id IN ({', '.join(map(literal, import_ids))})"
            # Of twins, those with the same label pair first, so sorting a file changes nothing.
            if has_labels:
                self._pair_alike(self._content([*columns, "label"]), rows, theirs)
                self._refuse_ambiguous_labels(columns, rows, theirs)
            self._pair_alike(self._content(columns), rows, theirs)

    def _pair_alike(self, content: str, rows: str, events: str) -> None:
        self._db.execute(
            f"""INSERT INTO pairs SELECT line, n, false FROM (
                SELECT line, {content} AS content,
                       row_number() OVER (PARTITION BY content ORDER BY line) AS repeat
                {rows}
            ) JOIN (
                SELECT n, {content} AS content, row_number() OVER (
                    PARTITION BY content ORDER BY label NULLS FIRST, n) AS repeat
                {events}
            ) USING (content, repeat)"""
        )

    def _comparable(self, events: str) -> dict[tuple[str, ...], list[str]]:
        """Return the columns by which to compare the file with each import of these events.

        An export may have fewer or more columns than an earlier one. With other columns on both
        sides, it tells of other events.
        """
        filled = "".join(f", count({name}) > 0" for name in self._columns)
        own = set(self._own)
        groups: dict[tuple[str, ...], list[str]] = {}
        for import_id, *has in self._db.execute(
            f"SELECT import_id {filled} {events} GROUP BY 1 ORDER BY 1"
        ).fetchall():
            if reading := self._records.get(import_id, {}).get("reading"):
                names = {name for name, _ in json.loads(reading)["properties"]}
                has = [fold(column.name) in names for column in self._columns.values()]
            # The service's events have no reading, and whichever columns were sent.
            theirs = set(compress(self._columns, has))
            if own <= theirs or theirs <= own:
                groups.setdefault(tuple(sorted(own & theirs)), []).append(import_id)
        return dict(sorted(groups.items(), key=lambda group: -len(group[0])))

    def _content(self, columns: Iterable[str]) -> str:
        values = "".join(f", coalesce({self._as_compared(name)}, chr(2))" for name in columns)
        return f"md5_number(concat_ws(chr(1), {self._place}, time {values}))"

    def _as_compared(self, name: str, table: str = "") -> str:
        """Return SQL for a value without what a spreadsheet or pandas changes in saving it."""
        value = table + name
        if name in self._columns and self._columns[name].type == "number":
            return f"printf('%.12g', round({value}, 9) + 0)"
        whole = rf"regexp_replace(lower({value}), '^0*(\d+)([.,]0)?$', '\1')"
        return rf"regexp_replace({whole}, '^([\d-]{{10}})t', '\1 ')"

    def _refuse_ambiguous_labels(self, columns: tuple[str, ...], rows: str, events: str) -> None:
        """A list of chargebacks without amounts may fit two payments of one day."""
        if len(columns) == len(self._columns) or self._shape.time_kind is None:
            return
        content = self._content(columns)
        for row, fitting in self._db.execute(
            f"""SELECT row, events FROM (
                SELECT {content} AS content, min(row) FILTER (label NOTNULL) AS row,
                       count(*) AS rows, count(DISTINCT coalesce(label, '')) AS labels
                {rows} GROUP BY 1
            ) JOIN (
                SELECT {content} AS content, count(*) AS events,
                       count(DISTINCT {self._content(self._columns)}) AS different
                {events} GROUP BY 1
            ) USING (content)
            WHERE row NOTNULL AND different > 1 AND (events > rows OR labels > 1)
            ORDER BY row LIMIT 1"""
        ).fetchall():
            raise InputError(
                f"{self._file.staged.name}, data row {row}: its label could be that of {fitting} "
                "different stored events. Add the column that tells them apart, such as the id or "
                "the amount."
            )

    def _refuse_near_repeats(self) -> None:
        """A row number, or the date of the export, would make every repeated event a new one."""
        if len(self._own) < 2 or count(self._db, _UNPAIRED_ROWS) < _MANY:
            return

        def numbered(rows: str, order: str) -> str:
            return f"""(SELECT *, {self._place} AS place,
                row_number() OVER (PARTITION BY place ORDER BY {order}) AS repeat {rows})"""

        figures = ", ".join(
            f"avg(({self._as_compared(n, 'own.')} = {self._as_compared(n, 'event.')})::INT), "
            f"count(DISTINCT own.{n})"
            for n in self._own
        )
        ((rows, *found),) = self._db.execute(
            f"""SELECT count(*), {figures} FROM {numbered(_UNPAIRED_ROWS, "line")} own
            JOIN {numbered(_UNPAIRED_EVENTS, "n")} event USING (place, repeat)"""
        ).fetchall()
        columns = [
            (self._columns[name].name, agreement, values)
            for name, agreement, values in zip(self._own, found[::2], found[1::2], strict=True)
            if agreement is not None
        ]
        changing = [name for name, agreement, _ in columns if agreement < 1 - _NEARLY_ALL]
        is_telling = any(own >= _NEARLY_ALL and 2 * values > rows for _, own, values in columns)
        if rows >= _MANY and changing and is_telling:
            raise InputError(
                f"{self._file.staged.name}: {rows:,} rows repeat stored events but for "
                f"{', '.join(map(repr, changing))}. If that changes with each export, leave it out "
                "with --ignore. If every row is a new event, add --append."
            )

    def _forget_untimed_pairs(self) -> None:
        """Without a key or a time, an equal row may well be another event. Many are not."""
        file, keyless = self._file, "line IN (SELECT line FROM mentions WHERE key IS NULL)"
        repeats = self._db.execute(
            f"SELECT import_id, count(*) FROM pairs JOIN known USING (n) WHERE {keyless} GROUP BY 1"
        ).fetchall()
        total = sum(rows for _, rows in repeats)
        is_most = total == file.new or (total >= _FEW and 2 * total > file.new)
        holds_a_file = any(
            rows >= max(_NEARLY_ALL * self._records.get(import_id, {}).get("rows", 0), _MANY)
            for import_id, rows in repeats
        )
        if (is_most or holds_a_file) and not file.grew_from:
            raise InputError(
                f"{file.staged.name}: {total:,} of its {file.new:,} rows repeat stored events, and "
                "with neither a time nor an id nothing tells whether they are the same. Name the "
                "column with --time or --event-id, or add --append if every row is a new event."
            )
        self._db.execute(f"DELETE FROM pairs WHERE {keyless}")
