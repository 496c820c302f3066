"""What every reader yields: a spooled table of text cells, and what its columns mean."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from cypher.errors import InputError

Holds = Literal["events", "entities", "names"]

_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Layout:
    """A format's declared meaning. Columns that it does not mention are judged by content."""

    format: str
    holds: Holds = "events"
    roles: Mapping[str, str] = field(default_factory=dict)  # option, such as "source": column
    kind: str | None = None
    event_type: str | None = None
    epoch_seconds: bool = False
    undirected: bool = False
    column_roles: Mapping[str, str] = field(default_factory=dict)  # role, such as "port": column
    left_out: Mapping[str, str] = field(default_factory=dict)  # column: why
    not_features: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()  # as JSON arrays of strings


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

    def refuse_any(self, column: str, condition: str, cause: str) -> None:
        if found := self.first(column, condition):
            raise self.error(column, *found, cause)

    def only_reading(
        self, column: str, readings: list[str], *, among: str, unreadable: str, ambiguous: str
    ) -> str:
        """Return the SQL that reads every row `among` these. Refuse if none does or two differ."""
        failures = {sql: self.first(column, f"{sql} IS NULL AND {among}") for sql in readings}
        fitting = [sql for sql, failure in failures.items() if failure is None]
        if not fitting:  # the reading that gets furthest is the likeliest
            raise self.error(column, *max(filter(None, failures.values())), unreadable)
        self.refuse_any(column, f"{fitting[0]} <> {fitting[-1]}", ambiguous)
        return fitting[0]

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
