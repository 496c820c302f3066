"""Plain tables: finding the header, past any title, or that there is none."""

import csv
from collections import Counter
from dataclasses import replace

import duckdb

from cypher.errors import InputError
from loader.formats.delimited import Dialect, spool_rows
from loader.numbers import looks_numeric
from loader.raw import Layout, RawTable, find_column, fold
from loader.staging import MAX_LINE_CHARACTERS, StagedFile

_COMMENTS = ("#", "%", "sep=", "```")
_KEY_WORDS = {"source", "target", "src", "dst", "from", "to", "sender", "receiver", "id", "node"}


def read(
    db: duckdb.DuckDBPyConnection, file: StagedFile, keys: list[str], header: bool | None
) -> RawTable:
    """`keys` are the id columns that the table must have, by name or number."""
    dialect = Dialect(_separator(db, file))
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_CHARACTERS))
    records = [
        [cell.strip() for cell in record]
        for record in csv.reader(file.head, delimiter=dialect.separator)
    ]
    named = [key for key in keys if not key.isdecimal()]
    naming = (
        index
        for index, record in enumerate(records)
        if named and all(find_column(record, key) for key in named)
    )
    start = next(naming, None)
    if start is None:
        start = _first_full_record(records)
        # Lacking the named columns is reported later, with the columns that there are.
        if header is None:
            header = bool(named) or _has_header(file, records[start:], keys)
    else:
        header = True
    names = _column_names(records[start] if header else [""] * len(records[start]))
    if not header:
        dialect = replace(dialect, comment="#" if file.head[0].startswith("#") else None)
    table, cells = spool_rows(db, file, dialect, len(names), skip=start + header)
    # A nameless first column under a header is the row index that pandas and R write.
    index = {names[0]: "it numbers the rows"} if header and not records[start][0] else {}
    layout = Layout("table" if header else "table without a header", left_out=index)
    return RawTable(db, file.name, table, dict(zip(names, cells, strict=True)), layout)


def _separator(db: duckdb.DuckDBPyConnection, file: StagedFile) -> str:
    sample = file.path.with_suffix(".sample")
    lines = [line for line in file.head if line.strip() and not line.startswith(_COMMENTS)]
    # Titles mislead the sniffer, and they are in the first half.
    sample.write_text("".join(lines[len(lines) // 2 :] or file.head), "utf-8", newline="\n")
    try:
        ((separator, width),) = db.execute(
            """SELECT Delimiter, len(Columns)
            FROM sniff_csv(?, all_varchar = true, header = false, ignore_errors = true)""",
            [str(sample)],
        ).fetchall()
    except duckdb.InvalidInputException:
        return ","  # reading then names the row at fault
    if width > 1:
        return str(separator)
    # DuckDB does not try the space, which edge lists use.
    return " " if all(" " in line.strip() for line in lines) else ","


def _first_full_record(records: list[list[str]]) -> int:
    """Titles and comments have fewer filled cells than the table below them."""
    tabular = [
        (index, record)
        for index, record in enumerate(records)
        if any(record) and not record[0].startswith(_COMMENTS)
    ]
    if not tabular:
        return 0
    ((width, _),) = Counter(len(record) for _, record in reversed(tabular)).most_common(1)
    # A misshapen record with numbers in it is a bad row, not a title: it must be reported.
    return next(
        index
        for index, record in tabular
        if len(record) == width or (len(record) > 1 and looks_numeric(record[0]))
    )


def _has_header(file: StagedFile, records: list[list[str]], keys: list[str]) -> bool:
    """Judge the first record when the columns were given by number."""
    first, *rest = records
    body = [record for record in rest if len(record) == len(first)]
    if any(cell[:1].isdigit() or looks_numeric(cell) for cell in first):
        return False
    for column, name in enumerate(first):
        if name and body and all(record[column][:1].isdigit() for record in body):
            return True
    columns = [int(key) - 1 for key in keys if 0 < int(key) <= len(first)]
    ids = {first[column] for column in columns}
    if {fold(name) for name in ids} <= _KEY_WORDS:
        return True
    if any(record[column] in ids for record in body for column in columns):
        return False
    raise InputError(
        f"{file.name}: the first row, {', '.join(first)[:80]!r}, could be column names or data. "
        "Say which with --header or --no-header."
    )


def _column_names(header: list[str]) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = cell.replace("\0", "") or f"column{number}"
        while name in names:
            name = f"{name}_{number}"
        names.append(name)
    return names
