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
_REMEDY = "Write times as 2024-01-31 14:05:00, as epoch seconds, or as step numbers."


def time_sql(
    raw: RawTable, column: str, options: LoadOptions, known: TimeKind | None
) -> tuple[TimeKind, str]:
    """Return the kind of time, and SQL for epoch microseconds or for the step numbers.

    An empty cell gives NULL.
    """
    present, sample = f"{raw.cells[column]} NOTNULL", raw.sample(column)
    if 2 * sum(map(looks_numeric, sample)) <= len(sample):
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
    microseconds = f"{number} * {1e6 if raw.layout.epoch_seconds else units[0]:e}"
    raw.refuse_any(
        column,
        f"{microseconds} < {_DATE_MICROSECONDS[0]} OR {microseconds} >= {_DATE_MICROSECONDS[1]}",
        "which is not an epoch time in the unit of the other rows.",
    )
    return "datetime", f"CAST({microseconds} AS BIGINT)"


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
    iso = rf"CASE WHEN regexp_matches({cell}, '^\d{{4}}') THEN TRY_CAST({cell} AS TIMESTAMPTZ) END"
    if not raw.first(column, f"{iso} IS NULL AND {cell} NOTNULL"):
        return f"epoch_us({iso})"
    slashed = rf"regexp_replace({cell}, '^(\d\d?)[.-](\d\d?)[.-]', '\1/\2/')"
    readings = [
        f"epoch_us(coalesce({iso}, {_parsed(slashed, [f'{order}%y', f'{order}%Y'])}, "
        f"{_parsed(cell, list(_CLEAR_DATES))}))"
        for name, order in _ORDERED_DATES.items()
        if date_order in (None, name)
    ]
    return raw.only_reading(
        column,
        readings,
        among=f"{cell} NOTNULL",
        unreadable=f"which is not a time. {_REMEDY}",
        ambiguous="where the day or the month could come first. Say which with --date-order dmy "
        "or mdy.",
    )


def _parsed(cell: str, dates: list[str]) -> str:
    formats = ", ".join(literal(date + clock) for date in dates for clock in _CLOCKS)
    return f"try_strptime({cell}, [{formats}])"
