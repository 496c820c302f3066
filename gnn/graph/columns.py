"""The input's columns, as numbers and categories."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gnn.support.arrays import Array

# Category columns that hold an entity's kind and an event's type, where a dataset has several.
KIND, TYPE = "(kind)", "(type)"


@dataclass(frozen=True)
class Categorical:
    """`codes` index `values`. The empty string stands for a missing value."""

    codes: Array
    values: tuple[str, ...]

    def __getitem__(self, rows: Array | slice) -> Categorical:
        return Categorical(self.codes[rows], self.values)

    @staticmethod
    def of(texts: Iterable[str]) -> Categorical:
        values: dict[str, int] = {}
        codes = [values.setdefault(text, len(values)) for text in texts]
        return Categorical(np.array(codes, np.int64), tuple(values))

    @staticmethod
    def repeated(value: str, size: int) -> Categorical:
        return Categorical(np.zeros(size, np.int8), (value,))

    def compacted(self) -> Categorical:
        """Drop unused values where they outnumber the rows."""
        if len(self.values) <= len(self.codes):
            return self
        used, codes = np.unique(self.codes, return_inverse=True)
        return Categorical(codes, tuple(self.values[code] for code in used))

    def sorted_codes(self) -> Array:
        """Return codes that follow the values' names, and not the order in which they were met."""
        return np.asarray(np.unique(self.values, return_inverse=True)[1][self.codes])

    def isin(self, wanted: list[str]) -> Array:
        return np.array([value in wanted for value in self.values], bool)[self.codes]

    def is_present(self) -> Array:
        return ~self.isin([""])

    def text(self) -> Array:
        return np.array(self.values, object)[self.codes]

    def where(self, kept: Array, other: Categorical) -> Categorical:
        """Keep the values in the `kept` rows, and take the rest from `other`."""
        values, code = np.unique([*self.values, *other.values], return_inverse=True)
        codes = np.where(kept, self.codes, len(self.values) + other.codes.astype(np.int64))
        return Categorical(code[codes], tuple(values.tolist()))


@dataclass(frozen=True)
class Columns:
    """The input's own columns. A missing number is NaN."""

    numbers: Mapping[str, Array] = field(default_factory=dict)
    categories: Mapping[str, Categorical] = field(default_factory=dict)

    def __getitem__(self, rows: Array) -> Columns:
        return Columns(
            {name: values[rows] for name, values in self.numbers.items()},
            {name: values[rows] for name, values in self.categories.items()},
        )

    def first_number(self, names: Sequence[str]) -> Array:
        """Return each row's value in the first of these columns that has one.

        Without any such column it is one NaN, which broadcasts.
        """
        first, *others = [self.numbers[n] for n in names if n in self.numbers] or [np.array(np.nan)]
        for other in others:
            first = np.where(np.isnan(first), other, first)
        return first


def category_name(value: str | float | None) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else f"{value:.15g}"
