"""Numbers and durations in plain words."""

import re

_UNITS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400}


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
