"""Lengths of time, as users write them in flags."""

import re

from cypher.errors import InputError

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_NUMBER = r"\d+(?:\.\d+)?"
_DURATION = re.compile(
    rf"({_NUMBER}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)"
)


def parse_duration(flag: str, text: str, dated: bool) -> float:
    """Return seconds, or steps where the dataset's times are no dates."""
    written = _DURATION.fullmatch(text.strip().lower())
    if dated and written and float(written[1]):
        return float(written[1]) * _SECONDS[written[2][0]]
    if not dated and re.fullmatch(_NUMBER, text) and float(text):
        return float(text)
    form = "a duration, such as 30m, 12h or 7d" if dated else "a number of steps"
    raise InputError(f"{flag} {text}: this dataset's times need {form}.")
