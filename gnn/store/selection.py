"""The columns of one pull query: their Cypher, and the arrays that they become."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from cypher.client import Client
from cypher.dataset import LABEL_TIME, Column, Dataset, TimeKind
from cypher.moments import time_as_number
from cypher.paging import in_parallel
from cypher.progress import tracked
from cypher.text import properties_read, query, quote
from gnn.store.decoding import identifier_columns

CELLS_PER_PAGE = 200_000

_ATTACHED_LABEL = """coalesce(
    toStringOrNull(e.{verdict}),
    CASE WHEN $threatLabel IN labels(e) THEN 'threat' END,
    {label})"""


class Selection:
    """Each column is one list. `collect` drops nulls, so NaN or "" takes their place."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._expressions: dict[str, str] = {}
        self._types: dict[str, pa.DataType] = {}

    @staticmethod
    def of(dataset: Dataset, columns: dict[str, Any]) -> Selection:
        """Return the selection that has these `columns`."""
        selection = Selection(dataset)
        for key, (expression, kind) in columns.items():
            selection._expressions[key], selection._types[key] = expression, pa.type_for_alias(kind)
        return selection

    @property
    def columns(self) -> dict[str, Any]:
        """Each column's Cypher and type, as JSON can hold them."""
        return {key: [text, str(self._types[key])] for key, text in self._expressions.items()}

    def page_size(self, client: Client) -> int:
        return client.batch_size(max(CELLS_PER_PAGE // len(self._expressions), 1))

    def ours(self, name: str) -> str:
        return f"e.{quote(self._dataset.prefix + name)}"

    def identifier(self, key: str, variable: str) -> None:
        self._expressions[key], self._types[key] = f"collect(id({variable}))", pa.int64()

    def number(self, key: str, value: str) -> None:
        self._expressions[key], self._types[key] = f"collect(coalesce({value}, NaN))", pa.float64()

    def text(self, key: str, value: str) -> None:
        self._expressions[key] = f"collect(coalesce({value}, ''))"
        self._types[key] = pa.large_string()

    def label(self, *, of_entities: bool) -> None:
        dataset = self._dataset
        value = f"toStringOrNull({self._property(dataset.label_property)})"
        if dataset.attached:
            value = f"$labelValues[{value}]"
            if of_entities:
                value = _ATTACHED_LABEL.format(
                    verdict=quote(f"{dataset.prefix}verdict"), label=value
                )
            else:
                value = f"coalesce(toStringOrNull({self.ours('eventVerdict')}), {value})"
        self.text("label", value)

    def time(self, key: str, name: str | None, kind: TimeKind) -> None:
        self.number(key, time_as_number(self._dataset, self._property(name), kind))

    def label_time(self, kind: TimeKind) -> None:
        """Of a relationship. An analyst may have written it in any form."""
        dataset = self._dataset
        name = dataset.label_time_property if dataset.attached else LABEL_TIME
        value = (
            time_as_number(dataset, self._property(name), kind, any_type=True) if name else "null"
        )
        if dataset.attached:
            value = f"coalesce(toFloatOrNull({self.ours('verdictTime')}), {value})"
        else:  # few have one
            value = f"CASE WHEN {self._property(name)} IS NOT NULL THEN {value} END"
        self.number("label time", value)
        if not dataset.attached:
            self.number("was threat from", "e.wasThreatFrom")

    def identifiers(self, columns: list[Column]) -> None:
        for kind, names in identifier_columns(self._dataset, columns).items():
            values = ", ".join(map(self._property, names))
            self.text(f"identifier {kind}", f"toStringOrNull(coalesce({values}))")

    def features(self, columns: list[Column]) -> None:
        for column in columns:
            add, cast = (self.text, "String") if column.type == "text" else (self.number, "Float")
            value = self._property(column.name)
            # Only loading guarantees that a property has one type.
            add(
                f"column {column.name}",
                f"to{cast}OrNull({value})" if self._dataset.attached else value,
            )

    def fetch(
        self, client: Client, requests: Iterable[tuple[str, list[int]]], **more: Any
    ) -> pa.Table:
        """Run each request: a query's name, and the ids of its page."""
        dataset = self._dataset
        parameters = more | {
            "dataset": dataset.name,
            "kinds": dataset.all_kinds,
            "labelValues": dataset.label_values,
            "threatLabel": dataset.threat_label,
        }

        def page(request: tuple[str, list[int]]) -> pa.RecordBatch:
            name, ids = request
            text = query(
                name,
                dataset.prefix,
                columns=self._expressions,
                properties=properties_read(self._expressions.values()),
                types=dataset.event_types,
            )
            (row,) = client.read(text, ids=ids, **parameters)
            return pa.record_batch(
                {key: _array(row["columns"][key], kind) for key, kind in self._types.items()}
            )

        batches = tracked(in_parallel(page, requests), "Reading", None, logged=False)
        return pa.Table.from_batches(batches, pa.schema(self._types))

    @staticmethod
    def _property(name: str | None) -> str:
        return "null" if name is None else f"e.{quote(name)}"


def _array(values: list[Any], kind: pa.DataType) -> pa.Array:
    # NumPy rounds the integers that a float cannot hold, where Arrow would refuse them.
    return pa.array(np.array(values, np.float64) if kind == pa.float64() else values, kind)
