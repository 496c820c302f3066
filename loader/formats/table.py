"""Plain tables: finding the header, past any title, or that there is none."""

import csv
from collections import Counter
from dataclasses import replace

import duckdb

from cypher.errors import InputError, NothingToLoadError
from loader.columns import LOOKS_LIKE_A_TIME
from loader.formats import known
from loader.formats.delimited import Dialect, spool_rows
from loader.formats.transactions import ELLIPTIC_FEATURES
from loader.numbers import looks_numeric
from loader.raw import Holds, Layout, RawTable, fold
from loader.staging import MAX_LINE_CHARACTERS, StagedFile

Records = list[list[str]]

_SEPARATORS = ",;\t| "
_COMMENTS = ("#", "%", "sep=", "```")
_KEY_WORDS = {"source", "target", "src", "dst", "from", "to", "sender", "receiver", "id", "node"}
_ELLIPTIC_WIDTH = 167
_LEAST_STEPS = 5
_MOST_WORDS = 5  # in a row of an edge list
_NFDUMP_FOOTERS = ("Summary", "No matching flows")


def read(
    db: duckdb.DuckDBPyConnection,
    file: StagedFile,
    wanted: dict[Holds, list[str]],
    signatures: list[tuple[str, ...]],
    header: bool | None,
    *,
    may_guess: bool,
) -> RawTable:
    """`wanted` gives the id columns, by name or number, of each kind of table that it may be."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_CHARACTERS))
    named = [tuple(key for key in keys if not key.isdecimal()) for keys in wanted.values()]
    signatures = [keys for keys in named if keys] + signatures
    # The separator is the one that makes a header of known columns appear, or else DuckDB's guess.
    for dialect in map(Dialect, _SEPARATORS):
        records = _records(file.head, dialect)
        # Split at its spaces, any prose has "from" and "to" in some line.
        widths = {len(record) for record in records[:5] if record}
        has_numbers = any(cell[:1].isdigit() for cell in records[0])
        is_prose = file.head[0].startswith(_COMMENTS) or len(widths) > 1 or has_numbers
        first_line = [] if is_prose and not known.match(records[0], known.FORMATS) else records[:1]
        start = _find_header(first_line if dialect.separator == " " else records, signatures)
        if start is not None:
            break
    else:
        dialect = Dialect(_separator(db, file))
        records = _records(file.head, dialect)
    layout = Layout("table")
    if start is None:
        start = _first_full_record(records)
        if may_guess and not any(key.isdecimal() for keys in wanted.values() for key in keys):
            _refuse_free_text(file, dialect, records[start])
        layout, header = _by_shape(file, records[start:], wanted, header, may_guess)
    else:
        header = True
    names = _column_names(records[start] if header else [""] * len(records[start]))
    if header and not records[start][0]:  # the row index that pandas and R write
        layout = replace(layout, left_out={names[0]: "it numbers the rows"})
    if not header and file.head[0].startswith("#"):
        dialect = replace(dialect, comment="#")
    if (form := known.match(names, known.FORMATS)) and form.layout.is_sensor_log:
        footers = _NFDUMP_FOOTERS if form.layout.format.startswith("nfdump") else ()
        dialect = replace(dialect, footers=footers, is_lenient=True)
    # With an odd number of quotes, the last line may be the end of a value that has line breaks.
    if file.open_line.strip() and not file.open_line.count('"') % 2:
        (last,) = _records([file.open_line], dialect)
        if len(last) < len(names):
            file.leave_open_line()
    table, cells, bad_rows = spool_rows(db, file, dialect, len(names), skip=start + header)
    raw = RawTable(db, file.name, table, dict(zip(names, cells, strict=True)), layout)
    raw.points_may_group, raw.bad_rows = dialect.separator == ";", bad_rows
    return raw


def _refuse_free_text(file: StagedFile, dialect: Dialect, first: list[str]) -> None:
    """Many programs' logs fall into cells at their spaces or commas, and are no tables."""
    words = sum(len(cell.split()) for cell in first if not looks_numeric(cell))
    widths = {len(record) for record in _records(file.head[:-1], dialect) if len(record) > 1}
    is_data = any(cell[:1].isdigit() or cell[:1] == "<" for cell in first)
    is_loose = dialect.separator == " " or len(widths) > 2
    if is_data and is_loose and words > _MOST_WORDS:
        shown = dialect.separator.join(first)[:120]
        raise InputError(
            f"{file.name}: is in no known format. Its first row reads as {len(first)} cells: "
            f"{shown!r}. If it is a table, name its columns by number, with --source, --target "
            "and --time."
        )


def _records(lines: list[str], dialect: Dialect) -> Records:
    rows = csv.reader(lines, delimiter=dialect.separator)
    return [[cell.strip() for cell in record] for record in rows]


def _separator(db: duckdb.DuckDBPyConnection, file: StagedFile) -> str:
    sample = file.path.with_suffix(".sample")
    lines = [line for line in file.head if line.strip() and not line.startswith(_COMMENTS)]
    # Titles and a broken last line mislead the sniffer, so it gets the lines between.
    middle = lines[(len(lines) - 1) // 2 : -1] or lines
    sample.write_text("".join(middle), "utf-8", newline="\n")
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
    return " " if all(" " in line.strip() for line in middle + lines[:1]) else ","


def _find_header(records: Records, signatures: list[tuple[str, ...]]) -> int | None:
    wanted = [set(map(fold, signature)) for signature in signatures]
    for index, record in enumerate(records):
        names = set(map(fold, record))
        if any(names >= signature for signature in wanted):
            return index
    return None


def _first_full_record(records: Records) -> int:
    """Titles and comments have fewer cells than the table below them."""
    tabular = [
        (index, record)
        for index, record in enumerate(records)
        if any(record) and not record[0].startswith(_COMMENTS)
    ]
    if not tabular:
        return 0
    widths = Counter(len(record) for _, record in tabular)
    width = max(widths, key=lambda width: (widths[width], width))
    # A misshapen record with numbers in it is a bad row, not a title: it must be reported.
    return next(
        index
        for index, record in tabular
        if len(record) == width or (len(record) > 1 and looks_numeric(record[0]))
    )


def _by_shape(
    file: StagedFile,
    records: Records,
    wanted: dict[Holds, list[str]],
    header: bool | None,
    may_guess: bool,
) -> tuple[Layout, bool]:
    """Judge a table in which no row names the columns that we look for."""
    first = records[0]
    if len(first) == _ELLIPTIC_WIDTH and all(map(looks_numeric, first)):
        return ELLIPTIC_FEATURES, False
    holds, keys = next(iter(wanted.items()))
    numbers = [int(key) - 1 for key in keys if key.isdecimal() and 0 < int(key) <= len(first)]
    if not numbers and not may_guess:
        raise NothingToLoadError(f"{file.name}: is in no known format.")
    if header is None:
        header = _has_header(file, records, numbers)
    if header:
        return Layout("table"), True
    return Layout("table without a header", holds, _roles_by_position(records, holds)), False


def _roles_by_position(records: Records, holds: Holds) -> dict[str, str]:
    width = len(records[0])
    if holds == "entities":
        return {"node_id": "column1"} | ({"node_label": "column2"} if width == 2 else {})
    roles = {"source": "column1", "target": "column2"}
    rows = [record for record in records if len(record) == width]
    for column in range(2, width):
        if _are_times([record[column] for record in rows]):
            roles["time"] = f"column{column + 1}"
    return roles


def _are_times(values: list[str]) -> bool:
    """Dates and epoch times are times. Other numbers are if they rise, as weights would not."""
    if all(LOOKS_LIKE_A_TIME.fullmatch(value) for value in values):
        return True
    if not all(value.replace(".", "", 1).isdecimal() for value in values):
        return False
    steps = list(map(float, values))
    return len(set(steps)) >= _LEAST_STEPS and steps == sorted(steps)


def _has_header(file: StagedFile, records: Records, id_columns: list[int]) -> bool:
    first, *rest = records
    body = [record for record in rest if len(record) == len(first)]
    if any(cell[:1].isdigit() or looks_numeric(cell) for cell in first):
        return False
    if 2 * sum("=" in cell for cell in first) > len(first):  # a log of key=value pairs
        return False
    for column, name in enumerate(first):
        if name and body and all(record[column][:1].isdigit() for record in body):
            return True
    ids = set(first[:2]) if not id_columns else {first[column] for column in id_columns}
    if any(record[column] in ids for record in body for column in id_columns or [0]):
        return False
    # Without column numbers, the error to come lists the first row as the columns that there are.
    if not id_columns or set(map(fold, ids)) <= _KEY_WORDS:
        return True
    raise InputError(
        f"{file.name}: the first row, {', '.join(first)[:80]!r}, could be column names or data. "
        "Say which with --header or --no-header."
    )


def _column_names(header: list[str]) -> list[str]:
    """Name a nameless column by its number, and a repeated one as pandas does."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for number, cell in enumerate(header, 1):
        name = own = cell.replace("\0", "") or f"column{number}"
        while name in names:
            repeats[own] += 1
            name = f"{own}.{repeats[own]}"
        names[name] = None
    return list(names)
