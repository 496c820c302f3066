"""Reading the subgraph that GDS projects, one list per column, in bounded pages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cypher import dataset as datasets
from cypher.client import Client
from cypher.dataset import Column, Dataset, TimeKind
from cypher.paging import entity_ids, in_parallel, pages
from cypher.text import query, quote
from gnn.graph import BENIGN, THREAT, UNKNOWN, Array, Categorical, Columns, Entities, Events, Graph

CELLS_PER_PAGE = 200_000

_GDS_NUMBERS = ("pageRank", "betweenness", "coreNumber", "triangles")
_GDS_GROUPS = ("community", "component")


@dataclass(frozen=True)
class Pulled:
    graph: Graph
    node_ids: Array  # each entity's internal id, for writing back


class _Selection:
    """The columns of one query. `collect` drops nulls, so each has a stand-in for them."""

    def __init__(self) -> None:
        self.expressions: dict[str, str] = {}
        self._types: dict[str, pa.DataType] = {}

    def identifier(self, key: str, variable: str) -> None:
        self.expressions[key], self._types[key] = f"collect(id({variable}))", pa.int64()

    def number(self, key: str, value: str) -> None:
        self.expressions[key], self._types[key] = f"collect(coalesce({value}, NaN))", pa.float64()

    def text(self, key: str, value: str) -> None:
        self.expressions[key] = f"collect(coalesce({value}, ''))"
        self._types[key] = pa.large_string()

    def label(self, name: str) -> None:
        self.text("label", f"toLower(toStringOrNull(e.{quote(name)}))")

    def time(self, name: str, kind: TimeKind) -> None:
        value = f"e.{quote(name)}"
        self.number("time", f"{value}.epochMillis" if kind == "datetime" else value)

    def features(self, columns: list[Column]) -> None:
        for column in columns:
            add = self.text if column.type == "text" else self.number
            add(f"column {column.name}", f"e.{quote(column.name)}")

    def fetch(
        self, client: Client, requests: Iterable[tuple[str, list[int]]], dataset: Dataset
    ) -> pa.Table:
        def page(request: tuple[str, list[int]]) -> pa.RecordBatch:
            text = query(request[0], columns=self.expressions, types=dataset.event_types)
            (row,) = client.read(text, ids=request[1], dataset=dataset.name)
            return pa.record_batch(
                {key: _array(row["columns"][key], kind) for key, kind in self._types.items()}
            )

        return pa.Table.from_batches(in_parallel(page, requests), pa.schema(self._types))

    @property
    def page_size(self) -> int:
        return max(CELLS_PER_PAGE // len(self.expressions), 1)


def _array(values: list[Any], kind: pa.DataType) -> pa.Array:
    # NumPy rounds the integers that a float cannot hold, where Arrow would refuse them.
    return pa.array(np.array(values, np.float64) if kind == pa.float64() else values, kind)


def pull(
    client: Client, dataset: Dataset, *, with_columns: bool = True, with_event_labels: bool = False
) -> Pulled:
    """The arrays' order depends on the data alone, never on where Neo4j stored it."""
    entities, node_ids = _entities(client, dataset, with_columns)
    events = _events(client, dataset, node_ids, with_columns, with_event_labels)
    return Pulled(Graph(entities, events, dataset.undirected), node_ids)


def _entities(client: Client, dataset: Dataset, with_columns: bool) -> tuple[Entities, Array]:
    columns = _used(dataset.entity_columns) if with_columns else []
    with_gds = with_columns and dataset.has_fresh_features
    selection = _Selection()
    selection.identifier("id", "e")
    selection.text("key", "e.entityId")
    selection.label(dataset.label_property)
    selection.text("origin", "CASE WHEN e.label = e.loadedLabel THEN e.labelSource END")
    selection.features(columns)
    if dataset.entity_time_kind:
        selection.time(dataset.time_property, dataset.entity_time_kind)
    for name in (*_GDS_NUMBERS, *_GDS_GROUPS) if with_gds else ():
        selection.number(name, f"e.{name}")
    id_pages = pages(entity_ids(client, dataset.name), selection.page_size)
    table = selection.fetch(client, (("pull/entities", ids) for ids in id_pages), dataset)
    table = table.sort_by("key")
    centralities = {name: table[name].to_numpy() for name in _GDS_NUMBERS if with_gds}
    for name in _GDS_GROUPS if with_gds else ():
        # A group's number is an id. Its size is a feature.
        _, group, sizes = np.unique(table[name].to_numpy(), return_inverse=True, return_counts=True)
        centralities[f"{name} size"] = sizes[group]
    entities = Entities(
        keys=table["key"].to_numpy(),
        label=_label(table),
        time=_time(table, dataset.entity_time_kind),
        columns=_columns(table, columns),
        centralities=centralities,
        label_from_events=_categorical(table["origin"]).isin(["events"]),
    )
    return entities, table["id"].to_numpy()


def _events(
    client: Client, dataset: Dataset, node_ids: Array, with_columns: bool, with_labels: bool
) -> Events:
    columns = [
        column
        for column in _used(dataset.event_columns)
        if with_columns or column.name == dataset.duration_property
    ]
    selection = _Selection()
    selection.identifier("source", "source")
    selection.identifier("target", "target")
    selection.features(columns)
    if dataset.time_kind:
        selection.time(dataset.time_property, dataset.time_kind)
    if with_labels:
        selection.label(dataset.label_property)
    by_id = np.argsort(node_ids)
    sorted_ids = node_ids[by_id]
    requests = _event_pages(client, dataset, sorted_ids.tolist(), selection.page_size)
    table = selection.fetch(client, requests if dataset.event_types else [], dataset)
    source, target = (
        by_id[np.searchsorted(sorted_ids, table[end].to_numpy()).clip(max=len(by_id) - 1)]
        for end in ("source", "target")
    )
    # Users may add relationships of their own: to other nodes, or without a time.
    usable = node_ids[target] == table["target"].to_numpy()
    own = _columns(table, columns)
    time = known = _time(table, dataset.time_kind)
    if time is not None:
        usable &= ~np.isnan(time)
        if dataset.duration_property and dataset.duration_property in own.numbers:
            known = time + np.fmax(own.numbers[dataset.duration_property], 0)
    pair = source * len(node_ids) + target
    order = np.argsort(pair) if known is None else np.lexsort((pair, known))
    label = _label(table) if with_labels else None
    events = Events(source.astype(np.int32), target.astype(np.int32), time, known, own, label)
    return events[order[usable[order]]]


def _event_pages(
    client: Client, dataset: Dataset, node_ids: list[int], size: int
) -> Iterator[tuple[str, list[int]]]:
    """Group sources into pages of about `size` events. A hub is paged by relationship id."""
    types = dataset.event_types
    for page in pages(node_ids, CELLS_PER_PAGE):
        (row,) = client.read(query("pull/event_counts", types=types), ids=page)
        ids, counts = np.array(row["ids"], np.int64), np.array(row["counts"], np.int64)
        is_hub = counts > size
        for hub in ids[is_hub].tolist():
            (events,) = client.read(query("pull/hub_event_ids", types=types), id=hub)
            yield from (("pull/events_by_id", part) for part in pages(sorted(events["ids"]), size))
        cuts = np.flatnonzero(np.diff(counts[~is_hub].cumsum() // size)) + 1
        yield from (("pull/events_from", part.tolist()) for part in np.split(ids[~is_hub], cuts))


def _used(columns: list[Column]) -> list[Column]:
    return sorted((column for column in columns if column.use != "none"), key=lambda c: c.name)


def _label(table: pa.Table) -> Array:
    label = _categorical(table["label"])
    known = np.where(label.isin([datasets.BENIGN]), BENIGN, THREAT)
    return np.where(label.isin(["", "unknown"]), UNKNOWN, known)


def _time(table: pa.Table, kind: TimeKind | None) -> Array | None:
    if kind is None:
        return None
    times: Array = table["time"].to_numpy()
    return times / 1000 if kind == "datetime" else times


def _columns(table: pa.Table, columns: list[Column]) -> Columns:
    values = {column: table[f"column {column.name}"] for column in columns}
    return Columns(
        {column.name: values[column].to_numpy() for column in columns if column.use == "number"},
        {column.name: _categorical(values[column]) for column in columns if column.use != "number"},
    )


def _categorical(values: pa.ChunkedArray) -> Categorical:
    encoded = values.combine_chunks().dictionary_encode()
    names = (
        value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.15g}"
        for value in encoded.dictionary.to_pylist()
    )
    return Categorical(encoded.indices.to_numpy(), tuple(names))
