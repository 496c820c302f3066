"""Counts, chances, amounts and times, as the page writes them."""

from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from gnn.support.wording import number

MODEL_NAMES = {
    "nodes": "Threat scores for entities",
    "events": "Threat scores for events",
    "anomalies": "Anomalies and incidents",
    "links": "Link forecasts",
}


def noun_for(total: int, noun: str) -> str:
    if total == 1:
        return noun
    return noun.removesuffix("y") + "ies" if noun.endswith("y") else noun + "s"


def count(total: int, noun: str) -> str:
    return f"{total:,} {noun_for(total, noun)}"


def percent(chance: float) -> str:
    """Round to whole percents, but never to a certainty."""
    if chance > 0.99:
        return "over 99%"
    return "under 1%" if chance < 0.01 else f"{chance:.0%}"


def amount(value: object) -> str:
    """Keep the cents. On an attached graph, an amount may be anything."""
    if not isinstance(value, int | float):
        return str(value)
    return number(value) if 0 < abs(value) < 0.01 else f"{value:,.2f}"


def native_time(stored: Any) -> Any:
    """Return a datetime in UTC for any stored form of one, and other values as they are."""
    value = stored.to_native() if hasattr(stored, "to_native") else stored
    if isinstance(value, str) and not value.isdecimal():
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)
    return value


def time(stored: object) -> str:
    match native_time(stored):
        case datetime() as moment:
            return f"{moment:%Y-%m-%d %H:%M:%S}"
        case date() as day:
            return day.isoformat()
        case int() | float() as step:
            return f"step {step:,.15g}"
        case other:
            return str(other)


def epoch_time(value: float, is_dated: bool) -> str:
    """Write epoch seconds, or a step."""
    return time(datetime.fromtimestamp(value, UTC) if is_dated else value)


def shortened(text: str, length: int) -> str:
    """Cut the middle out, as long ids tend to differ at one of their ends."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"
