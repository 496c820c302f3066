"""A feature of entities, declared once with its plain wording."""

from typing import NamedTuple

LARGEST = 1e30  # so that sums of features stay finite in single precision


class Feature(NamedTuple):
    """`unit` says how a value is shown, and whether it adds up over events."""

    name: str  # by which a stored model finds it
    words: str  # in reasons
    family: str  # features that say much the same, and are weighed together
    unit: str = "number"  # or "count", "sum", "duration", "share", "yes or no"
    column: str | None = None  # the input column that it comes from
