"""Numbers in plain words, and durations as users write them."""

import re

from cypher.errors import InputError

_UNITS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400}
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_NUMBER = r"\d+(?:\.\d+)?"
_DURATION = re.compile(
    rf"({_NUMBER}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)"
)


def counted(template: str, count: float) -> str:
    """Turn "{host} up" into "1 host up" or "1,200 hosts up"."""
    return re.sub(r"\{(.+?)\}", lambda noun: f"{count:,} {noun[1]}{'s' * (count != 1)}", template)


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def duration(length: float, dated: bool) -> str:
    units = [unit for unit, size in _UNITS.items() if size <= length or size == 1]
    unit = units[-1] if dated else "step"
    count = length / _UNITS.get(unit, 1)
    rounded = float(f"{count:.2g}") if count < 10 else round(count)
    return counted(f"{{{unit}}}", int(rounded) if rounded % 1 == 0 else rounded)


def parse_duration(flag: str, text: str, dated: bool) -> float:
    """Return seconds, or steps where the dataset's times are no dates."""
    written = _DURATION.fullmatch(text.strip().lower())
    if dated and written and float(written[1]):
        return float(written[1]) * _SECONDS[written[2][0]]
    if not dated and re.fullmatch(_NUMBER, text) and float(text):
        return float(text)
    form = "a duration, such as 30m, 12h or 7d" if dated else "a number of steps"
    raise InputError(f"{flag} {text}: this dataset's times need {form}.")
