"""Reading an event's time as a load reads it, and refusing one that cannot be right."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from pydantic import TypeAdapter

from gnn.graph.growing import GrowingGraph
from loader.times import EPOCH_SECONDS

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_ISO_8601 = TypeAdapter(datetime)
_SLASHED = re.compile(r"^(\d{4})/(\d\d)/")
_COMPACT = re.compile(r"(19|20)\d{6}(T?\d{6}(Z|[+-]\d{4})?)?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_FORMS = "write it as 2024-01-31T14:05:00Z, or in epoch seconds"

_TICKS_PER_SECOND = (1, 10**3, 10**6, 10**9)
_USUAL_START, _USUAL_END = EPOCH_SECONDS
_DAY = 86_400
_DAYS_AHEAD, _DAYS_BEFORE = 30, 365
_STEP_FACTOR = 1_000


class EventTimes:
    """A history may be replayed, so the dataset's times count as well as the clock."""

    def __init__(self, growing: GrowingGraph, zone: tzinfo) -> None:
        self._growing, self._zone = growing, zone
        self._earliest = _USUAL_START
        known = growing.graph.events.known
        # Some captures count from 0. A few stray rows of 1970 do not make such a dataset.
        if known is not None and len(known) and known[len(known) // 10] < _USUAL_START:
            self._earliest = known[0] - _DAYS_BEFORE * _DAY

    def event_time(self, value: Any) -> int:
        """Return epoch microseconds."""
        microseconds = self._microseconds(value)
        if microseconds < self._earliest * 1e6:
            raise ValueError(
                f"{value} is long before this dataset's events, as from a clock that was not set"
            )
        if microseconds > (max(time.time(), self._growing.latest) + _DAYS_AHEAD * _DAY) * 1e6:
            raise ValueError(
                f"{value} is over {_DAYS_AHEAD} days in the future: check its year, its unit and "
                "the sender's clock"
            )
        return microseconds

    def step(self, step: int | float) -> int | float:
        """One step far ahead would become the present, and fade every count for good."""
        latest = max(self._growing.latest, _STEP_FACTOR)
        if len(self._growing.graph.events) and step > _STEP_FACTOR * latest:
            raise ValueError(
                f"this dataset's times are step numbers up to {self._growing.latest:g}, and "
                f"{step} is far beyond them: check its unit"
            )
        return step

    def _microseconds(self, value: Any) -> int:
        """Read a date, or an epoch time in any unit."""
        if type(value) not in (str, int, float):
            raise ValueError(_FORMS)
        text = str(value).strip()
        if is_number := _NUMBER.fullmatch(text):
            text = text.removesuffix(".0")
        if is_number and not _COMPACT.fullmatch(text):
            return self._from_epoch(int(text) if text.isdecimal() else float(text))
        try:
            if _COMPACT.fullmatch(text):
                moment = datetime.fromisoformat(f"{text[:8]}T{text[8:].lstrip('T') or '00'}")
            else:
                moment = _ISO_8601.validate_python(_SLASHED.sub(r"\1-\2-", text))
            if moment.tzinfo:
                return (moment - _EPOCH) // _MICROSECOND
            # As in a load, the hour that repeats when clocks go back is taken as the later one.
            readings = (moment.replace(tzinfo=self._zone, fold=fold) - _EPOCH for fold in (0, 1))
            return max(readings) // _MICROSECOND
        except ValueError, OverflowError:
            raise ValueError(_FORMS) from None

    def _from_epoch(self, number: int | float) -> int:
        for ticks in _TICKS_PER_SECOND:
            start = self._earliest if ticks == 1 else _USUAL_START
            if start * ticks <= number < _USUAL_END * ticks:
                if isinstance(number, int):
                    return number * 10**6 // ticks
                return round(number * (10**6 / ticks))
        raise ValueError(
            f"{number} is no epoch time from 1985 to 2100, in seconds, milliseconds, microseconds "
            f"or nanoseconds: {_FORMS}"
        )
