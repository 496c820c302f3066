"""A time that a user gives in a flag, in a dataset's terms."""

from datetime import UTC, datetime
from math import isfinite

from cypher.dataset import Dataset, TimeKind
from cypher.errors import InputError

# A user's own times may be dates or text. Those without a zone are taken as UTC.
_ANY_DATE = """CASE
    WHEN {0} IS :: STRING NOT NULL THEN datetime(replace({0}, ' ', 'T'))
    WHEN {0} IS :: DATE NOT NULL THEN datetime({{date: {0}, timezone: 'Z'}})
    WHEN {0} IS :: LOCAL DATETIME NOT NULL THEN datetime({{datetime: {0}, timezone: 'Z'}})
    WHEN {0} IS :: ZONED DATETIME THEN {0} END"""


def time_as_number(dataset: Dataset, value: str, kind: TimeKind, *, any_type: bool = False) -> str:
    """Return Cypher that reads the stored time `value` as epoch milliseconds, or as a step.

    With `any_type`, and on an attached graph, it may be in any form that a user has written.
    """
    if any_type or dataset.attached:
        value = _ANY_DATE.format(value) if kind == "datetime" else f"toFloatOrNull({value})"
    return f"({value}).epochMillis" if kind == "datetime" else value


def moment(dataset: Dataset, flag: str, text: str) -> float:
    """Return epoch seconds, or a step."""
    if dataset.time_kind is None:
        raise InputError(f"{flag}: the events of dataset {dataset.name!r} have no time.")
    try:
        if dataset.time_kind == "number":
            if not isfinite(float(text)):
                raise ValueError(text)
            return float(text)
        written = datetime.fromisoformat(text)
    except ValueError as error:
        form = "a step number" if dataset.time_kind == "number" else "2024-01-31T14:05:00Z"
        raise InputError(f"{flag} {text}: write this dataset's times as {form}.") from error
    return written.replace(tzinfo=written.tzinfo or UTC).timestamp()
