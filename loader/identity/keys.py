"""The column that identifies each event: named by a flag, declared by the format, or guessed."""

import re
from dataclasses import dataclass
from typing import Literal

from cypher.errors import InputError
from loader.ids import without_float_suffix
from loader.numbers import MISSING
from loader.raw import RawTable, find_column

# A sensor uses an id again sooner or later, so its key holds only near the flow's start.
SAME_START_MICROSECONDS = 2_000_000

# Not an order's or a session's id, which several events may share.
_EVENT_WORDS = "transaction|trans|txn|trx|tx|transfer|payment|event|message|msg|record"
_ID_WORDS = "id|uid|uuid|guid|key|number|num|no|ref|reference|hash"
_KEY_NAMES = (f"({_EVENT_WORDS})({_ID_WORDS})", "id|uuid|guid")


@dataclass(frozen=True)
class Key:
    column: str
    # A `session` is logged again as it grows, and its longest record counts.
    origin: Literal["given", "guessed", "session"]

    def sql(self, raw: RawTable) -> str:
        cell = raw.cells[self.column]
        text = f"nfc_normalize({without_float_suffix(raw, cell)})"
        return f"CASE WHEN lower({cell}) NOT IN {MISSING} THEN {text} END"


def named_key(raw: RawTable, said: str | None, remembered: str | None) -> Key | None:
    """Return the key that a flag or the format names."""
    names = list(raw.cells)
    if said and not find_column(names, said):
        raise InputError(
            f"{raw.file}: has no column {said!r}. Its columns are "
            f"{', '.join(map(repr, names[:30]))}. Give the right name with --event-id."
        )
    column = find_column(names, said or remembered or "")
    if raw.layout.key in raw.cells and column in (None, raw.layout.key):
        return Key(raw.layout.key, "session" if raw.layout.is_sensor_log else "given")
    return Key(column, "given") if column else None


def guessed_key(raw: RawTable, candidates: list[str]) -> Key | None:
    """Return the first column that is named like an event's id, and is unique in its file."""
    for pattern in _KEY_NAMES:
        for column in candidates:
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", column.casefold())):
                key = Key(column, "guessed")
                ((values, distinct),) = raw.fetch(
                    f"count({key.sql(raw)}), count(DISTINCT {key.sql(raw)})"
                )
                if values == distinct > 0:
                    return key
    return None


def keep_last_states(raw: RawTable, table: str, key: Key, duration: str) -> int:
    """Leave one row for each key in a checked table, and return how many have gone."""
    if key.origin == "guessed":
        return 0
    repeated = f"""(FROM {table} WHERE key IN (
        SELECT key FROM {table} GROUP BY key HAVING count(*) > 1))"""
    if key.origin == "given":
        _require_one_event_each(raw, repeated, key)
        order, starts_event = "time DESC, line DESC", "false"
    else:
        order = f"{duration} DESC NULLS LAST, line DESC"
        starts_event = f"time - lag(time) OVER by_time > {SAME_START_MICROSECONDS}"
    ((removed,),) = raw.db.execute(
        f"""DELETE FROM {table} WHERE line IN (
            WITH marked AS (
                SELECT *, coalesce({starts_event}, false) AS starts_event FROM {repeated}
                WINDOW by_time AS (PARTITION BY key ORDER BY time, line)
            ), numbered AS (
                SELECT *, count_if(starts_event) OVER (PARTITION BY key ORDER BY time, line) AS use
                FROM marked
            )
            SELECT line FROM numbered
            QUALIFY row_number() OVER (PARTITION BY key, use ORDER BY {order}) > 1
        )"""
    ).fetchall()
    return int(removed)


def _require_one_event_each(raw: RawTable, repeated: str, key: Key) -> None:
    """A column such as the customer's id would silently merge different events."""
    for first, row, value in raw.db.execute(
        f"""SELECT min(row), max(row), key FROM {repeated} GROUP BY key
        HAVING count(DISTINCT (source, target)) > 1 ORDER BY 2 LIMIT 1"""
    ).fetchall():
        cause = (
            f"which data row {first} gives to an event with other ends. --event-id needs a column "
            "with one value for each event."
        )
        raise raw.error(key.column, row, value, cause)
