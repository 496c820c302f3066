"""A feature of entities, declared once with its plain wording."""

from typing import NamedTuple

LARGEST = 1e30  # so that sums of features stay finite in single precision


class Feature(NamedTuple):
    name: str
    words: str
    family: str  # features that say much the same, and are weighed together
    unit: str = "number"  # or "count", "sum", "duration", "share", "yes or no"
    column: str | None = None  # the input column that it comes from
