"""Reading a column of numbers as people write them."""

import re

from loader.raw import RawTable, literal

MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "-", "?")

_GROUPING = " \u00a0\u202f'"
_CURRENCY = "[$€£¥₹]"
_NUMBER = re.compile(
    rf"(?P<before>{_CURRENCY} ?)?[+-]?(\d[\d.,{_GROUPING}]*?|[.,]\d+)(e[+-]?\d+)?"
    rf"(?P<after> ?%| ?{_CURRENCY}| [a-z]{{1,7}})?",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"\d+\.\d{1,2}\.[\d.]+|\d+(\.\d+){3}")  # versions, dates and addresses


def looks_numeric(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value)) and not _DOTTED.fullmatch(value)


def number_sql(raw: RawTable, column: str, decimal: str | None, remedy: str) -> str:
    """Return SQL for the column as finite doubles, or refuse the first value that is none."""
    cell = raw.cells[column]
    present = f"lower({cell}) NOT IN {MISSING}"
    plain = f"TRY_CAST({cell} AS DOUBLE)"
    is_plain = decimal == "." or not (decimal or raw.points_may_group)
    if is_plain and not raw.first(column, f"{plain} IS NULL AND {present}"):
        return _finite(plain)
    bare = _without_unit(raw, column)
    readings = [_reading(bare, mark) for mark in ([decimal] if decimal else [".", ","])]
    number = raw.only_reading(
        column,
        readings,
        among=present,
        unreadable=f"which is not a number. {remedy}",
        ambiguous="where the mark could set off thousands or decimals. Say which is the decimal "
        "mark, with --decimal . or --decimal ,",
    )
    return _finite(number)


def _without_unit(raw: RawTable, column: str) -> str:
    """Drop the first value's unit. A value in another unit then fails to read, as it should."""
    cell = raw.cells[column]
    match = next(filter(None, map(_NUMBER.fullmatch, raw.sample(column))), None)
    for unit in filter(None, match.group("before", "after") if match else ()):
        cell = f"replace({cell}, {literal(unit)}, '')"
    return cell


def _reading(cell: str, decimal: str) -> str:
    grouping = f"[{_GROUPING}{',' if decimal == '.' else '.'}]"
    shape = rf"(?i)[+-]?([1-9]\d{{0,2}}({grouping}\d{{3}})+|\d*)([{decimal}]\d*)?(e[+-]?\d+)?"
    plain = f"replace(regexp_replace({cell}, {literal(grouping)}, '', 'g'), ',', '.')"
    fits = f"regexp_full_match({cell}, {literal(shape + '|[+-]?inf(inity)?')})"
    return f"CASE WHEN {fits} THEN TRY_CAST({plain} AS DOUBLE) END"


def _finite(number: str) -> str:
    return f"CASE WHEN isfinite({number}) THEN {number} END"


def stored_sql(raw: RawTable, column: str, number: str) -> str:
    """Store whole numbers as integers, with every digit, where the whole column is whole."""
    ((whole, largest),) = raw.fetch(f"bool_and({number} = floor({number})), max(abs({number}))")
    if not whole or largest >= 2**63:
        return number
    if largest < 2**53:
        return f"CAST({number} AS BIGINT)"
    return f"coalesce(TRY_CAST({raw.cells[column]} AS BIGINT), CAST({number} AS BIGINT))"
