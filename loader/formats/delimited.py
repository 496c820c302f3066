"""The shared table reader: delimited text into the spool, with every row's width checked."""

import re
from dataclasses import dataclass

import duckdb

from cypher.errors import InputError
from loader.raw import BadRows
from loader.staging import MAX_LINE_CHARACTERS, StagedFile

MAX_COLUMNS = 500
# DuckDB silently stops at a quote that never closes. This last line proves that it did not.
_END_MARK = "\x01end"
_PADDING = " \t\u00a0"
_WIDTH_REMEDY = "Mend or remove the row, and put quotes around any value that holds the separator."
_QUOTE_CAUSE = 'a quote is not closed. Close it, and write a quote inside a value as "".'


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    comment: str | None = None
    footers: tuple[str, ...] = ()  # first cells of the first row that is no longer data
    is_lenient: bool = False  # any row that is too long is a bad row, and ends no reading


def spool_rows(
    db: duckdb.DuckDBPyConnection, file: StagedFile, dialect: Dialect, width: int, skip: int
) -> tuple[str, list[str], BadRows]:
    """Spool the rows after the first `skip` records.

    Return the table, its cells' names, and the rows of another width, which the caller must judge.
    """
    if width > MAX_COLUMNS:
        raise InputError(f"{file.name}: has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    table, cells = file.path.stem, [f"c{index}" for index in range(width)]
    _read_rows(db, file, dialect, table, cells, skip)
    ((end,),) = db.execute(
        f"SELECT min(row) FROM {table} WHERE list_contains(?, c0)", [[_END_MARK, *dialect.footers]]
    ).fetchall()
    db.execute(f"DELETE FROM {table} WHERE row >= ?", [end])
    ((rows, misfit),) = db.execute(
        f"SELECT count(*), min(row) FILTER (short OR long) FROM {table}"
    ).fetchall()
    if end is None:
        raise InputError(f"{file.name}, data row {misfit or rows + 1}: {_QUOTE_CAUSE}")

    def message(row: int, is_short: bool) -> str:
        cause = f"has {'fewer' if is_short else 'more'} cells than the table's {width} columns."
        return f"{file.name}, data row {row}: {cause}" + f" {_WIDTH_REMEDY}" * (
            not dialect.is_lenient
        )

    bad_rows = BadRows()
    if misfit:
        bad_rows.take_out(db, table, "short OR long", "short", message)
    return table, cells, bad_rows


def spool_lines(db: duckdb.DuckDBPyConnection, file: StagedFile) -> tuple[str, BadRows]:
    """Spool each line whole, as `c0`."""
    table, _, bad_rows = spool_rows(db, file, Dialect("\x02", quote="", is_lenient=True), 1, skip=0)
    return table, bad_rows


def _read_rows(
    db: duckdb.DuckDBPyConnection,
    file: StagedFile,
    dialect: Dialect,
    table: str,
    cells: list[str],
    skip: int,
) -> None:
    with file.path.open("a", encoding="utf-8", newline="\n") as text:
        text.write(_END_MARK + "\n")
    try:
        # `read_csv` gives an empty cell as '', and a cell that a short row lacks as NULL.
        db.execute(
            f"""CREATE TABLE {table} AS
            SELECT row_number() OVER () AS row, * FROM (
                SELECT {", ".join(map(_trimmed, cells))},
                       {cells[-1]} IS NULL AS short, trim(surplus) <> '' AS long
                FROM read_csv(
                    $path, columns = $columns, delim = $separator, quote = $quote, escape = $quote,
                    skip = $skip, max_line_size = $longest, auto_detect = false, header = false,
                    null_padding = true, nullstr = chr(1), parallel = false, buffer_size = $longest,
                    strict_mode = $strict)
            )
            WHERE (coalesce({", ".join(cells)}) IS NOT NULL OR long)
              AND NOT coalesce(starts_with(c0, $comment), false)""",
            {
                "path": str(file.path),
                "columns": dict.fromkeys([*cells, "surplus"], "VARCHAR"),
                "separator": dialect.separator,
                "quote": dialect.quote,
                "comment": dialect.comment,
                "skip": skip,
                "strict": not dialect.is_lenient,
                "longest": 8 * MAX_LINE_CHARACTERS,
            },
        )
    except duckdb.InvalidInputException as error:
        line = re.search(r"CSV Error on Line: (\d+)", str(error))
        place = f"{file.name}, line {line[1]}" if line else file.name
        if "Expected Number of Columns" in str(error):
            cause = f"has more cells than the table's {len(cells)} columns. {_WIDTH_REMEDY}"
        else:
            cause = _QUOTE_CAUSE
        raise InputError(f"{place}: {cause}") from error


def _trimmed(cell: str) -> str:
    # Trimming a set of characters is slow, so only cells that need it get it.
    padded = " OR ".join(
        f"{end}({cell}, '{space}')" for end in ("prefix", "suffix") for space in _PADDING
    )
    return f"nullif(if({padded}, trim({cell}, '{_PADDING}'), {cell}), '') AS {cell}"
