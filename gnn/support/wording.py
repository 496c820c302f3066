"""Numbers and durations in plain words."""

import re
from decimal import Decimal

_UNITS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400}


def counted(template: str, count: float) -> str:
    """Turn "{host} up" into "1 host up" or "1,200 hosts up"."""
    return re.sub(r"\{(.+?)\}", lambda noun: f"{count:,} {noun[1]}{'s' * (count != 1)}", template)


def number(value: float) -> str:
    """Give three digits or all before the point, and an exponent only for the astronomical."""
    if 100 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{Decimal(f'{value:.3g}'):f}" if 1e-12 < abs(value) < 100 else f"{value:.3g}"


def byte_size(count: float) -> str:
    thousands = sum(abs(count) >= 999.5 * 1000**power for power in range(4))
    if not thousands:
        return counted("{byte}", round(count))
    return f"{number(count / 1000**thousands)} {'kMGT'[thousands - 1]}B"


def duration(length: float, dated: bool) -> str:
    units = [unit for unit, size in _UNITS.items() if size <= length or size == 1]
    unit = units[-1] if dated else "step"
    count = length / _UNITS.get(unit, 1)
    rounded = float(f"{count:.2g}") if count < 10 else round(count)
    return counted(f"{{{unit}}}", int(rounded) if rounded % 1 == 0 else rounded)
