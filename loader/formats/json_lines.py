"""JSON Lines: one object per line. Nested objects become columns with dotted names."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from duckdb import DuckDBPyConnection

from cypher.errors import InputError
from loader.formats.delimited import MAX_COLUMNS, Dialect, spool_rows
from loader.raw import Layout, RawTable, literal
from loader.staging import StagedFile

MAX_NESTING = 32

_STRINGS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_BRACKETS = re.compile(r"[\[\]{}]")


def recognises(file: StagedFile) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', "".join(file.head[:5])))


def read(db: DuckDBPyConnection, file: StagedFile) -> RawTable:
    table = spool_lines(db, file)
    shapes = db.execute(f"SELECT json_structure(c0) FROM {table} GROUP BY 1 ORDER BY min(row)")
    pointers: dict[str, str] = {}
    while shape := shapes.fetchone():
        pointers |= _leaves(json.loads(shape[0]), "", "")
        if len(pointers) > MAX_COLUMNS:
            raise InputError(f"{file.name}: has too many keys; the limit is {MAX_COLUMNS:,}.")
    return extract(db, file, table, pointers)


def spool_lines(db: DuckDBPyConnection, file: StagedFile) -> str:
    """Return a table of the checked lines, as `row` and `c0`."""
    if file.open_line.strip() and len(file.head) > 1:
        ((is_whole,),) = db.execute("SELECT json_valid(?)", [file.open_line]).fetchall()
        if not is_whole:
            file.leave_open_line()
    table, _ = spool_rows(db, file, Dialect("\x02", quote=""), 1, skip=0)
    brackets = "strlen(c0) - strlen(replace(replace(c0, '{', ''), '[', ''))"
    suspects = db.execute(f"SELECT row, c0 FROM {table} WHERE {brackets} > {MAX_NESTING}")
    while found := suspects.fetchone():
        require_shallow(found[1], f"{file.name}, data row {found[0]}")
    ((row,),) = db.execute(
        f"SELECT min(row) FROM {table} WHERE NOT (starts_with(c0, '{{') AND json_valid(c0))"
    ).fetchall()
    if row:
        raise InputError(
            f"{file.name}, data row {row}: is not a whole JSON object. Graphwarden reads JSON "
            "with one object on each line, and STIX bundles."
        )
    return table


def require_shallow(text: str, place: str) -> None:
    steps = (1 if mark in "[{" else -1 for mark in _BRACKETS.findall(_STRINGS.sub("", text)))
    if any(depth > MAX_NESTING for depth in accumulate(steps)):
        raise InputError(f"{place}: is nested deeper than the limit of {MAX_NESTING} levels.")


def extract(
    db: DuckDBPyConnection, file: StagedFile, table: str, pointers: Mapping[str, str]
) -> RawTable:
    """Replace the lines by the values at these JSON pointers, parsing each line once."""
    paths = ", ".join(map(literal, pointers.values()))
    cells = {name: f"c{index}" for index, name in enumerate(pointers)}
    values = "".join(f", nullif(trim(found[{n + 1}]), '') AS c{n}" for n in range(len(cells)))
    db.execute(
        f"""CREATE OR REPLACE TABLE {table} AS SELECT row {values}
        FROM (SELECT row, json_extract_string(c0, [{paths}]::VARCHAR[]) AS found FROM {table})"""
    )
    return RawTable(db, file.name, table, cells, Layout("JSON Lines"))


def _leaves(structure: dict[str, Any], name: str, pointer: str) -> Iterator[tuple[str, str]]:
    for key, value in structure.items():
        below = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
        if isinstance(value, dict):
            yield from _leaves(value, f"{name}{key}.", below)
        elif key and value != "NULL":
            yield name + key, below
