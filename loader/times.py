"""Reading a time column: dates, epoch times, or counted steps."""

from cypher.dataset import TimeKind
from loader.numbers import looks_numeric, number_sql, stored_sql
from loader.options import LoadOptions
from loader.raw import RawTable, literal

# Microseconds per unit, for seconds down to nanoseconds.
_EPOCH_UNITS = (1e6, 1e3, 1.0, 1e-3)
# Numbers are epoch times when they fall in the years 1985 to 2100, which none does in two units.
EPOCH_SECONDS = (0.47e9, 4.1e9)
_SPREADSHEET_DAYS = (36_526, 54_789)  # 2000 to 2050, in a column that lost its date format
_LAST_SPREADSHEET_DAY = 2_958_465  # of the year 9999
_COMPACT_DATES = (1985_00_00, 2100_00_00)
_DATE_MICROSECONDS = (-62_135_596_800e6, 253_402_300_800e6)  # the years 1 to 9999
_STRAY_SHARE = 0.01  # of the rows, which do not decide how a column reads

_CLOCKS = [
    f"{clock}{zone}"
    for clock in (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "")
    for zone in ("", " %z", "%z")
]
_CLEAR_DATES = ("%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y")
_ORDERED_DATES = {"dmy": "%d/%m/", "mdy": "%m/%d/"}
_AMBIGUOUS = "where the day or the month could come first. Say which with --date-order dmy or mdy."
_REMEDY = "Write times as 2024-01-31 14:05:00, as epoch seconds, or as step numbers."


def time_sql(
    raw: RawTable, column: str, options: LoadOptions, known: TimeKind | None
) -> tuple[TimeKind, str]:
    """Return the kind of time, and SQL for epoch microseconds or for the step numbers.

    An empty cell gives NULL.
    """
    present, sample = f"{raw.cells[column]} NOTNULL", raw.sample(column)
    is_numeric = 2 * sum(map(looks_numeric, sample)) > len(sample)
    if raw.layout.epoch_seconds and (mixed := _epochs_and_dates(raw, column)):
        return "datetime", mixed
    if not is_numeric:
        return "datetime", _from_text(raw, column, options.date_order)
    number = number_sql(raw, column, options.decimal, _REMEDY)
    raw.refuse_any(column, f"{number} IS NULL AND {present}", f"which is not a time. {_REMEDY}")
    ((typical, fractional),) = raw.fetch(f"median({number}), bool_or({number} % 1 <> 0)")
    may_be_days = known != "number" and not raw.layout.epoch_seconds
    if may_be_days and (local := _as_days(raw, column, number, typical, fractional)):
        return "datetime", f"epoch_us(({local})::TIMESTAMPTZ)"
    earliest, latest = (seconds * 1e6 for seconds in EPOCH_SECONDS)
    units = [unit for unit in _EPOCH_UNITS if earliest < typical * unit < latest]
    if not raw.layout.epoch_seconds and (known == "number" or not units):
        return "number", stored_sql(raw, column, number)
    microseconds = _in_any_unit(number) if raw.layout.epoch_seconds else f"{number} * {units[0]:e}"
    raw.refuse_any(
        column,
        f"{microseconds} < {_DATE_MICROSECONDS[0]} OR {microseconds} >= {_DATE_MICROSECONDS[1]}",
        "which is not an epoch time in the unit of the other rows.",
    )
    return "datetime", f"CAST({microseconds} AS BIGINT)"


def _in_any_unit(number: str) -> str:
    """Return SQL for microseconds. Sensors that write to one stream may each use their own unit."""
    cases = " ".join(f"WHEN {number} < {1e17 / unit:e} THEN {unit:e}" for unit in _EPOCH_UNITS)
    return f"{number} * CASE {cases} ELSE 1 END"


def _epochs_and_dates(raw: RawTable, column: str) -> str | None:
    """Return SQL for a log's times, if some are numbers and some are ISO dates."""
    cell = raw.cells[column]
    number = f"TRY_CAST({cell} AS DOUBLE)"
    if not all(
        raw.fetch("1", f"WHERE {sql} LIMIT 1") for sql in (f"{cell}[5] = '-'", f"{number} > 0")
    ):
        return None
    sql = f"coalesce(TRY_CAST({_in_any_unit(number)} AS BIGINT), epoch_us({_iso(cell)}))"
    is_time = f"{sql} BETWEEN {_DATE_MICROSECONDS[0]} AND {_DATE_MICROSECONDS[1] - 1e6}"
    raw.refuse_any(column, f"NOT coalesce({is_time}, false)", f"which is not a time. {_REMEDY}")
    return sql


def _iso(cell: str) -> str:
    return rf"CASE WHEN regexp_matches({cell}, '^\d{{4}}') THEN TRY_CAST({cell} AS TIMESTAMPTZ) END"


def _as_days(
    raw: RawTable, column: str, number: str, typical: float, fractional: bool
) -> str | None:
    """Return SQL for local times, if the numbers are dates such as 20240131 or a spreadsheet's."""
    if _COMPACT_DATES[0] < typical < _COMPACT_DATES[1] and not fractional:
        local = f"try_strptime(TRY_CAST({number} AS BIGINT)::VARCHAR, '%Y%m%d')"
        return None if raw.first(column, f"{local} IS NULL AND {number} NOTNULL") else local
    first, last = _SPREADSHEET_DAYS
    if not (first < typical < last and (fractional or "date" in column.lower())):
        return None
    ((rows, strays),) = raw.fetch(
        f"count({number}), count_if({number} NOT BETWEEN {first} AND {last})"
    )
    if strays > max(_STRAY_SHARE * rows, 1):
        return None
    raw.refuse_any(
        column,
        f"{number} NOT BETWEEN 0 AND {_LAST_SPREADSHEET_DAY}",
        "which is not a day number, unlike the other rows.",
    )
    return f"TIMESTAMP '1899-12-30' + to_milliseconds(round({number} * 86400000))"


def _from_text(raw: RawTable, column: str, date_order: str | None) -> str:
    cell = raw.cells[column]
    iso = _iso(cell)
    if not raw.first(column, f"{iso} IS NULL AND {cell} NOTNULL"):
        return f"epoch_us({iso})"
    usual_order = raw.layout.date_order
    slashed = rf"regexp_replace({cell}, '^(\d\d?)[.-](\d\d?)[.-]', '\1/\2/')"
    readings = [
        f"epoch_us(coalesce({iso}, {_parsed(slashed, [f'{order}%y', f'{order}%Y'])}, "
        f"{_parsed(cell, list(_CLEAR_DATES))}))"
        for name, order in sorted(_ORDERED_DATES.items(), key=lambda own: own[0] != usual_order)
        if date_order in (None, name)
    ]
    return raw.only_reading(
        column,
        readings,
        among=f"{cell} NOTNULL",
        unreadable=f"which is not a time. {_REMEDY}",
        ambiguous=None if usual_order else _AMBIGUOUS,
    )


def _parsed(cell: str, dates: list[str]) -> str:
    formats = ", ".join(literal(date + clock) for date in dates for clock in _CLOCKS)
    return f"try_strptime({cell}, [{formats}])"
