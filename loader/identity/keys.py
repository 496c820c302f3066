"""The column that identifies each event: named by a flag, declared by the format, or guessed."""

import re
from dataclasses import dataclass
from typing import Literal

from cypher.errors import InputError
from loader.ids import without_float_suffix
from loader.numbers import MISSING
from loader.raw import RawTable, find_column, fold

# A sensor uses an id again sooner or later, so its key holds only near the flow's start.
SAME_START_MICROSECONDS = 5_000_000

# Not an order's id or a blockchain transaction's hash, which several events may share.
_EVENT_WORDS = "transaction|trans|txn|trx|tx|transfer|payment|event|message|msg|record"
_ID_WORDS = "id|uid|uuid|guid|key|number|num|no|ref|reference"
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


def guessed_key(
    raw: RawTable, candidates: list[str], earlier_keys: list[str], ends: list[str]
) -> Key | None:
    """Return the first column that is named like an event's id, and is unique in its file.

    One that was a key before stays one where a row is merely repeated, with the same `ends`.
    """
    for pattern in _KEY_NAMES:
        for column in candidates:
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", column.casefold())):
                key = Key(column, "guessed")
                sql = key.sql(raw)
                was_key = fold(column) in map(fold, earlier_keys)
                each = f"DISTINCT ({sql}, {', '.join(ends)})" if was_key else "*"
                ((events, keys),) = raw.fetch(
                    f"count({each}), count(DISTINCT {sql})", f"WHERE {sql} NOTNULL"
                )
                if events == keys > 0:
                    return key
    return None


def keep_last_states(raw: RawTable, table: str, key: Key, length: str) -> int:
    """Leave one row for each key in a checked table, and return how many have gone."""
    repeated = f"""(FROM {table} WHERE key IN (
        SELECT key FROM {table} GROUP BY key HAVING count(*) > 1))"""
    if not raw.db.execute(f"FROM {repeated} LIMIT 1").fetchall():
        return 0
    if key.origin != "session":
        _require_one_event_each(raw, repeated, key)
        order, starts_event = "time DESC, line DESC", "false"
    else:
        order = f"{length} DESC, line DESC"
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
