"""JSON: an object on each line, or an array of them. Nested keys become dotted column names."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any

import duckdb

from cypher.errors import InputError
from loader.formats import delimited
from loader.formats.delimited import MAX_COLUMNS
from loader.raw import BadRows, Layout, RawTable, literal
from loader.staging import StagedFile

MAX_NESTING = 32
MAX_OBJECT_BYTES = 100_000_000

# Each column's JSON pointers. It has several where some rows nest it, and others write dots.
Pointers = dict[str, list[str]]

_STRINGS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_BRACKETS = re.compile(r"[\[\]{}]")


def recognises(file: StagedFile) -> bool:
    starts = (re.match(r'\s*\{\s*"', line) for line in file.head[:2])  # the first may be torn
    return file.is_document or any(starts)


def spool_objects(db: duckdb.DuckDBPyConnection, file: StagedFile) -> tuple[str, BadRows]:
    """Return a table of the sound objects, as `row` and `c0`."""
    if file.is_document:
        table, bad_rows = _spool_document(db, file), BadRows()
    else:
        if file.open_line.strip() and len(file.head) > 1:
            ((is_whole,),) = db.execute("SELECT json_valid(?)", [file.open_line]).fetchall()
            if not is_whole:
                file.leave_open_line()
        table, bad_rows = delimited.spool_lines(db, file)
    brackets = "strlen(c0) - strlen(replace(replace(c0, '{', ''), '[', ''))"
    suspects = db.execute(f"SELECT row, c0 FROM {table} WHERE {brackets} > {MAX_NESTING}")
    while found := suspects.fetchone():
        require_shallow(found[1], f"{file.name}, data row {found[0]}")
    bad_rows.take_out(
        *(db, table, "NOT (starts_with(c0, '{') AND json_valid(c0))", "NULL"),
        lambda row, _: f"{file.name}, data row {row}: is not a whole JSON object.",
    )
    return table, bad_rows


def _spool_document(db: duckdb.DuckDBPyConnection, file: StagedFile) -> str:
    table, is_array = file.path.stem, "".join(file.head).lstrip().startswith("[")
    largest = 2**24 if is_array else min(max(file.size, 2**20), MAX_OBJECT_BYTES)
    objects = "SELECT json AS found FROM read_json_objects(?, format = ?, maximum_object_size = ?)"
    if re.match(r'\s*\{\s*"took"', "".join(file.head[:2])):  # an answer of Elasticsearch
        objects = f"SELECT unnest(json_extract(found, '$.hits.hits[*]')) AS found FROM ({objects})"
    try:
        db.execute(
            f"CREATE TABLE {table} AS "
            f"SELECT row_number() OVER () AS row, found::VARCHAR AS c0 FROM ({objects})",
            [str(file.path), "array" if is_array else "unstructured", largest],
        )
    except duckdb.InvalidInputException as error:
        raise InputError(
            f"{file.name}: is not whole JSON, or has an object of over {largest:,} bytes. Mend it, "
            "or write one object on each line."
        ) from error
    return table


def require_shallow(text: str, place: str) -> None:
    steps = (1 if mark in "[{" else -1 for mark in _BRACKETS.findall(_STRINGS.sub("", text)))
    if any(depth > MAX_NESTING for depth in accumulate(steps)):
        raise InputError(f"{place}: is nested deeper than the limit of {MAX_NESTING} levels.")


def shapes(db: duckdb.DuckDBPyConnection, table: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each distinct structure of the objects, with the pointer to each of its columns."""
    found = db.execute(f"SELECT json_structure(c0) FROM {table} GROUP BY 1 ORDER BY min(row)")
    while shape := found.fetchone():
        yield shape[0], dict(_leaves(json.loads(shape[0]), "", ""))


def merged(leaves: Iterable[Mapping[str, str]]) -> Pointers:
    pointers: Pointers = {}
    for own in leaves:
        for name, pointer in own.items():
            if pointer not in pointers.setdefault(name, []):
                pointers[name].append(pointer)
    return pointers


def extract(
    db: duckdb.DuckDBPyConnection, file: StagedFile, table: str, pointers: Pointers
) -> RawTable:
    """Replace the objects by the values at these JSON pointers, parsing each object once."""
    if len(pointers) > MAX_COLUMNS:
        raise InputError(f"{file.name}: has too many keys; the limit is {MAX_COLUMNS:,}.")
    paths = [pointer for own in pointers.values() for pointer in own]
    found = {pointer: f"found[{place}]" for place, pointer in enumerate(paths, 1)}
    cells = {name: f"c{index}" for index, name in enumerate(pointers)}
    values = "".join(
        f", nullif(trim(coalesce({', '.join(found[p] for p in own)})), '') AS {cells[name]}"
        for name, own in pointers.items()
    )
    db.execute(
        f"""CREATE OR REPLACE TABLE {table} AS SELECT row {values} FROM (
            SELECT row, json_extract_string(c0, [{", ".join(map(literal, paths))}]::VARCHAR[])
                AS found
            FROM {table})"""
    )
    return RawTable(db, file.name, table, cells, Layout("JSON Lines"))


def _leaves(structure: dict[str, Any], name: str, pointer: str) -> Iterator[tuple[str, str]]:
    for key, value in structure.items():
        below = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
        if isinstance(value, dict):
            yield from _leaves(value, f"{name}{key}.", below)
        elif key and value != "NULL":
            yield name + key, below
