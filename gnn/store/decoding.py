"""Turning the Arrow columns of a pull into the graph's labels, times and categories."""

import numpy as np
import pyarrow as pa

from cypher import labels
from cypher.dataset import Column, Dataset, TimeKind
from gnn.graph import BENIGN, KIND, THREAT, TYPE, UNKNOWN, Categorical, Columns, category_name
from gnn.graph.identifiers import as_identifiers
from gnn.support.arrays import Array


def used_columns(columns: list[Column]) -> list[Column]:
    return sorted((column for column in columns if column.use != "none"), key=lambda c: c.name)


def labels_of(table: pa.Table, dataset: Dataset) -> tuple[Array, Categorical]:
    """Return the classes, and their names. A threat type keeps its first spelling."""
    written = as_categorical(table["label"])
    spellings = {labels.spelling(name): name for name in dataset.threat_types}
    meanings = [labels.stored_meaning(value, spellings) for value in written.values]
    spellings[labels.UNKNOWN] = ""
    meant = Categorical(written.codes, tuple(meanings))
    known = np.where(meant.isin([labels.BENIGN]), np.int8(BENIGN), np.int8(THREAT))
    # Several words may mean one thing, which then has one code.
    names = Categorical.of(spellings.get(word, word) for word in meant.values)
    codes = names.codes.astype(written.codes.dtype)[written.codes]
    classes = np.where(meant.isin([labels.UNKNOWN]), np.int8(UNKNOWN), known)
    return classes, Categorical(codes, names.values)


def times_of(table: pa.Table, key: str, kind: TimeKind | None) -> Array | None:
    if kind is None:
        return None
    times: Array = table[key].to_numpy()
    return times / 1000 if kind == "datetime" else times


def columns_of(table: pa.Table, columns: list[Column]) -> Columns:
    values = {column: table[f"column {column.name}"] for column in columns}
    numbers = {c.name: values[c].to_numpy() for c in columns if c.use == "number"}
    categories = {c.name: values[c] for c in columns if c.use == "category"}
    categories |= {name: table[name] for name in (KIND, TYPE) if name in table.column_names}
    return Columns(numbers, {name: as_categorical(found) for name, found in categories.items()})


def identifier_columns(dataset: Dataset, columns: list[Column]) -> dict[str, list[str]]:
    """Return those of the columns that hold each kind of identifier."""
    by_kind: dict[str, list[str]] = {}
    for name in (column.name for column in columns if column.name in dataset.identifiers):
        by_kind.setdefault(dataset.identifiers[name], []).append(name)
    return by_kind


def identifiers_of(table: pa.Table) -> Columns:
    names = (name for name in table.column_names if name.startswith("identifier "))
    found = {name.removeprefix("identifier "): as_categorical(table[name]) for name in names}
    return Columns({}, {kind: as_identifiers(values) for kind, values in found.items()})


def as_categorical(values: pa.ChunkedArray) -> Categorical:
    encoded = values.combine_chunks().dictionary_encode()
    names = map(category_name, encoded.dictionary.to_pylist())
    return Categorical(encoded.indices.to_numpy(), tuple(names))
