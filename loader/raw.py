"""What every reader yields: a spooled table of text cells, and what its columns mean."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from cypher.errors import InputError, NothingToLoadError

Holds = Literal["events", "entities", "context"]

_SHOWN_CHARACTERS, _SHOWN_ROWS = 60, 5
# A sensor's log may have this share of bad lines, or this many, but never more bad than good.
BAD_SHARE, BAD_LINES = 0.01, 10


@dataclass(frozen=True)
class Layout:
    """A format's declared meaning. Columns that it does not mention are judged by content."""

    format: str
    holds: Holds = "events"
    roles: Mapping[str, str] = field(default_factory=dict)  # option, such as "source": column
    kind: str | None = None
    event_type: str | None = None
    key: str | None = None  # the column that identifies an event
    is_sensor_log: bool = False  # whose bad lines are passed over
    epoch_seconds: bool = False  # a small number is no step
    date_order: str | None = None  # where the dates leave it open
    undirected: bool = False
    column_roles: Mapping[str, str] = field(default_factory=dict)  # role, such as "port": column
    left_out: Mapping[str, str] = field(default_factory=dict)  # column: why
    not_features: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()  # as JSON arrays of strings

    @property
    def is_plain(self) -> bool:
        """Whether it is a table of no known format."""
        return self.format.startswith(("table", "JSON"))


@dataclass
class BadRows:
    """Rows that were taken out of a table, with a message for each of the first."""

    count: int = 0
    messages: list[str] = field(default_factory=list)

    def take_out(
        self,
        db: DuckDBPyConnection,
        table: str,
        condition: str,
        shown: str,
        message: Callable[[int, Any], str],
    ) -> None:
        """`message` is given a row's number, and its value of the SQL `shown`."""
        rows = f"FROM {table} WHERE {condition}"
        found = db.execute(
            f"SELECT row, {shown} {rows} ORDER BY row LIMIT {_SHOWN_ROWS}"
        ).fetchall()
        if found:
            self.messages += list(starmap(message, found))[: _SHOWN_ROWS - len(self.messages)]
            self.count += db.execute(f"DELETE {rows}").fetchall()[0][0]

    def refuse(self) -> None:
        if self.count:
            raise InputError(self.messages[0])

    def refuse_many(self, good_rows: int) -> None:
        rows = self.count + good_rows
        if self.count > min(max(BAD_SHARE * rows, BAD_LINES), good_rows):
            raise InputError(
                f"{self.messages[0]} {self.count:,} of its {rows:,} rows are bad, which is too "
                "many to pass over."
            )


@dataclass
class RawTable:
    """`table` has a `row` from 1. `cells` gives each column's SQL: trimmed text, or NULL."""

    db: DuckDBPyConnection
    file: str
    table: str
    cells: dict[str, str]
    layout: Layout
    group: str | None = None  # SQL for each row's own kind or event type
    dropped: dict[str, int] = field(default_factory=dict)  # what the reader left out: how many
    points_may_group: bool = False  # as where decimal commas make semicolons the separator
    records: int | None = None  # in the file, where they are not the table's rows
    bad_rows: BadRows = field(default_factory=BadRows)

    def holding(self, holds: Holds) -> RawTable:
        return replace(self, layout=replace(self.layout, holds=holds))

    def fetch(self, select: str, clauses: str = "") -> list[tuple[Any, ...]]:
        return self.db.execute(f"SELECT {select} FROM {self.table} {clauses}").fetchall()

    def sample(self, column: str) -> list[str]:
        cell = self.cells[column]
        return [value for (value,) in self.fetch(cell, f"WHERE {cell} IS NOT NULL LIMIT 500")]

    def first(self, column: str, condition: str) -> tuple[int, str | None] | None:
        """Return the first row that meets the condition, and the column's value there."""
        found = self.fetch(f"row, {self.cells[column]}", f"WHERE {condition} ORDER BY row LIMIT 1")
        return (found[0][0], found[0][1]) if found else None

    def leave_out(self, condition: str, what: str) -> None:
        """Delete rows that are sound, but are no events."""
        if count := self.db.execute(f"DELETE FROM {self.table} WHERE {condition}").fetchall()[0][0]:
            self.dropped[what] = self.dropped.get(what, 0) + count

    def refuse_any(self, column: str, condition: str, cause: str) -> None:
        """Refuse the table for the first such row or, in a sensor's log, pass these rows over."""
        if self.layout.is_sensor_log:
            self.bad_rows.take_out(
                *(self.db, self.table, condition, self.cells[column]),
                lambda row, value: str(self.error(column, row, value, cause)),
            )
            self.require_mostly_sound()
            self.require_rows()
        elif found := self.first(column, condition):
            raise self.error(column, *found, cause)

    def require_rows(self) -> None:
        if not self.fetch("1", "LIMIT 1"):
            if self.bad_rows.count > sum(self.dropped.values()):
                self.bad_rows.refuse()
            what = "".join(f" It holds {count:,} {name}." for name, count in self.dropped.items())
            raise NothingToLoadError(f"{self.file}: has no data rows.{what}")

    def require_mostly_sound(self) -> None:
        if not self.layout.is_sensor_log:
            self.bad_rows.refuse()
        elif self.bad_rows.count:
            self.bad_rows.refuse_many(self.fetch("count(*)")[0][0] + sum(self.dropped.values()))

    def only_reading(
        self,
        column: str,
        readings: list[str],
        *,
        among: str,
        unreadable: str,
        ambiguous: str | None,
    ) -> str:
        """Return the SQL that reads every row `among` these. Refuse if none does or two differ.

        With `ambiguous` None, the earlier of two readings is right.
        """
        (failures,) = self.fetch(
            ", ".join(f"count(*) FILTER ({sql} IS NULL AND {among})" for sql in readings)
        )
        best = [
            sql for sql, count in zip(readings, failures, strict=True) if count == min(failures)
        ]
        if min(failures):
            self.refuse_any(column, f"{best[0]} IS NULL AND {among}", unreadable)
        if (
            ambiguous
            and len(best) > 1
            and (found := self.first(column, f"{best[0]} <> {best[-1]}"))
        ):
            raise self.error(column, *found, ambiguous)
        return best[0]

    def error(self, column: str, row: int, value: str | None, cause: str) -> InputError:
        shown = "is empty" if value is None else f"holds {value[:_SHOWN_CHARACTERS]!r}"
        return InputError(f"{self.file}, data row {row}: column {column!r} {shown}, {cause}")


def fold(name: str) -> str:
    """Return the form in which column names are compared: letter case and spacing set aside."""
    return re.sub(r"[\s_]+", "", name.casefold())


def find_column(names: list[str], wanted: str) -> str | None:
    """Find a column by its exact name, else by its folded name, else by its number from 1."""
    matches = [name for name in names if name == wanted]
    matches += [name for name in names if fold(name) == fold(wanted)]
    if wanted.isdecimal() and 0 < int(wanted) <= len(names):
        matches.append(names[int(wanted) - 1])
    return matches[0] if matches else None


def literal(text: str) -> str:
    """Return text as an SQL string, for the places where a parameter cannot go."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
