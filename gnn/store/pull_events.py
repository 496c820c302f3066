"""Reading a dataset's events, and putting them in an order that depends on the data alone."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cypher.cache import Cache
from cypher.client import Client
from cypher.dataset import Dataset
from cypher.paging import pages
from cypher.text import query, quote
from gnn.graph import TYPE, Categorical, Columns, Entities, Events
from gnn.graph.stray_times import StrayTimes
from gnn.store.cached_events import read_through
from gnn.store.decoding import (
    as_categorical,
    columns_of,
    identifiers_of,
    labels_of,
    times_of,
    used_columns,
)
from gnn.store.pulled import ROWS_PER_IMPORT, Import, StoredEvents, Wanted
from gnn.store.selection import CELLS_PER_PAGE, Selection
from gnn.support.arrays import Array

_SOURCE_PORTS = ("orig_p", "src_port", "Sport", "sport", "sp", "Src Port", "Source Port")


class EventReader:
    def __init__(self, dataset: Dataset, wanted: Wanted, cache: Cache | None) -> None:
        self._dataset, self._wanted = dataset, wanted
        self._cache = None if dataset.attached or wanted.last_rows else cache
        self._with_labels = wanted.event_labels or (wanted.columns and dataset.events_have_labels)
        self._with_ids = wanted.event_ids or wanted.event_scores
        self._with_arrivals = wanted.arrivals and not dataset.attached
        self._source_ports = [
            column.name
            for column in dataset.event_columns
            if wanted.network and not dataset.attached and column.name in _SOURCE_PORTS
        ]
        self._durations = dataset.roles.get("duration", [])
        self._columns = [
            column
            for column in used_columns(dataset.event_columns)
            if wanted.columns or column.name in self._durations
        ]

    def read(
        self, client: Client, entities: Entities, node_ids: Array, imports: list[Import]
    ) -> tuple[Events, StoredEvents | None, StrayTimes]:
        table = self._fetch(client, node_ids, imports)
        source, target = (_places(node_ids, table[end]) for end in ("source", "target"))
        is_usable = (source >= 0) & (target >= 0)  # some lead out of the dataset
        if self._wanted.last_rows:
            is_usable &= ~(table["excess"].to_numpy() > 0)
        events = Events(
            source, target, columns=self._input_columns(table), identifiers=identifiers_of(table)
        )
        events, strays = self._with_times(events, table, entities)
        if self._with_labels:
            label, label_name = labels_of(table, self._dataset)
            events = replace(events, label=label, label_name=label_name)
            if self._dataset.attached:
                events = replace(events, is_judged=table["judged"].to_numpy() > 0)
            times = times_of(table, "label time", self._dataset.time_kind)
            if times is not None and not np.isnan(times).all():
                events = replace(events, label_time=times)
                if not self._dataset.attached:
                    since = times_of(table, "was threat from", self._dataset.time_kind)
                    events = replace(events, was_threat_from=since)
        if self._with_arrivals:
            events = replace(events, arrival=table["arrival"].to_numpy())
        if self._source_ports:
            port = np.nan_to_num(table["source port"].to_numpy()).clip(0, 65_535).astype(np.int32)
            file = np.nan_to_num(table["arrival"].to_numpy()) // ROWS_PER_IMPORT
            events = replace(events, source_port=port, file=file.astype(np.int32))
        stored = None
        if self._with_ids:
            events, stored = self._with_published(events, table)
        order = self._order(events, table, len(node_ids))
        del table
        return events[order[is_usable[order]]], stored, strays

    def _order(self, events: Events, table: pa.Table, entities: int) -> Array:
        """By time and then by ends. Only ties are sorted by more, as that is slow."""

        def pairs(rows: Array | slice) -> Array:
            return events.source[rows].astype(np.int64) * entities + events.target[rows]

        first_key = pairs(slice(None)) if events.known is None else events.known
        order = np.argsort(first_key)
        ranked = first_key[order]
        same = ranked[1:] == ranked[:-1]
        tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same]) if len(order) else order
        rows = np.sort(order[tied])
        keys = [pairs(rows), first_key[rows]]
        if self._with_ids:  # each is an example, so the order of twins matters
            keys.insert(0, _digest(events[rows]))
        if not self._dataset.attached:  # so that it is the same with and without the cache
            keys[:0] = [table[name].take(rows).to_numpy() for name in ("id", "arrival")]
        order[tied] = rows[np.lexsort(keys)]
        return order

    def _fetch(self, client: Client, node_ids: Array, imports: list[Import]) -> pa.Table:
        dataset, import_ids = self._dataset, [load.import_id for load in imports]
        offsets = {import_id: n * ROWS_PER_IMPORT for n, import_id in enumerate(import_ids)}

        def fetch(columns: dict[str, Any], event_ids: list[int] | None) -> pa.Table:
            selection = Selection.of(dataset, columns)
            size = selection.page_size(client)
            if event_ids is None:
                sources = np.sort(node_ids).tolist() if dataset.event_types else []
                requests = event_pages(client, dataset, sources, size)
            else:
                requests = (("pull/events_by_id", page) for page in pages(event_ids, size))
            return selection.fetch(
                client, requests, lastRows=self._wanted.last_rows, offsets=offsets
            )

        columns = self._selection().columns
        if self._cache is None:
            return fetch(columns, None)
        reading = {"columns": columns, "types": dataset.event_types, "imports": import_ids}
        reading["login"] = client.address.username  # as another may see other events
        return read_through(self._cache, dataset.name, reading, fetch)

    def _selection(self) -> Selection:
        dataset, wanted = self._dataset, self._wanted
        selection = Selection(dataset)
        selection.identifier("source", "source")
        selection.identifier("target", "target")
        selection.features(self._columns)
        selection.identifiers(dataset.event_columns if wanted.columns else [])
        if len(dataset.event_types) > 1:
            selection.text(TYPE, "type(event)")
        if dataset.time_kind:
            selection.time("time", dataset.time_property, dataset.time_kind)
        if self._with_labels:
            selection.label(of_entities=False)
            if dataset.attached:
                selection.number(
                    "judged", f"toInteger({selection.ours('eventVerdict')} IS NOT NULL)"
                )
            if dataset.time_kind:
                selection.label_time(dataset.time_kind)
        if self._with_ids or not dataset.attached:
            selection.identifier("id", "event")
        if wanted.event_scores:
            selection.number("score", selection.ours("threatScore"))
            selection.text("predicted", selection.ours("predictedType"))
            selection.number("alert", _alert_cypher(dataset, selection))
        if wanted.last_rows:
            selection.number("excess", "e.row - $lastRows[e.importId]")
        if not dataset.attached:
            selection.number("arrival", "$offsets[e.importId] + e.row")
        if self._source_ports:
            ports = ", ".join(f"e.{quote(name)}" for name in self._source_ports)
            selection.number("source port", f"toFloatOrNull(coalesce({ports}))")
        return selection

    def _input_columns(self, table: pa.Table) -> Columns:
        columns, type_names = columns_of(table, self._columns), self._dataset.event_types
        if not (types := columns.categories.get(TYPE)):
            return columns
        codes = np.array([type_names.index(name) for name in types.values], int)
        in_dataset_order = Categorical(codes[types.codes], tuple(type_names))
        return replace(columns, categories={**columns.categories, TYPE: in_dataset_order})

    def _with_times(
        self, events: Events, table: pa.Table, entities: Entities
    ) -> tuple[Events, StrayTimes]:
        dataset = self._dataset
        time = times_of(table, "time", dataset.time_kind)
        if time is not None and dataset.attached and entities.time is not None:
            of_ends = np.fmax(entities.time[events.source], entities.time[events.target])
            time = np.where(np.isnan(time), of_ends, time)  # a transaction node holds the time
        strays = _stray_times(dataset, time, entities.time)
        if time is None:
            return events, strays
        time = known = strays.as_placed(time)
        durations = events.columns.first_number(self._durations)
        if np.any(durations > 0) or np.isnan(time).any():
            known = strays.capped(np.where(np.isnan(time), -np.inf, time + np.fmax(durations, 0)))
        return replace(events, time=time, known=known), strays

    def _with_published(self, events: Events, table: pa.Table) -> tuple[Events, StoredEvents]:
        if self._wanted.event_scores:
            score, types = table["score"].to_numpy(), as_categorical(table["predicted"])
            alert = table["alert"].to_numpy()
        else:
            score, types = np.full(len(events), np.nan), Categorical.repeated("", len(events))
            alert = score
        position = np.arange(len(events), dtype=np.int32)
        stored = StoredEvents(table["id"].to_numpy(), types, alert)
        return replace(events, score=score, position=position), stored


def _alert_cypher(dataset: Dataset, selection: Selection) -> str:
    """Return Cypher for `StoredEvents.alert`."""
    ours = selection.ours
    label = (
        f"toStringOrNull(e.{quote(dataset.label_property)})" if dataset.label_property else "null"
    )
    return f"""CASE WHEN {ours("reasons")} IS NULL OR {ours("predictedType")} = 'benign' THEN null
        WHEN coalesce({label}, '') <> coalesce({ours("provisionalLabel")}, '') THEN -1
        ELSE coalesce(toFloatOrNull({ours("expectedLoss")}), 0) END"""


def _stray_times(
    dataset: Dataset, of_events: Array | None, of_entities: Array | None
) -> StrayTimes:
    if of_events is not None:
        is_comparable = dataset.entity_time_kind == dataset.time_kind
        return StrayTimes.among(of_events, dataset.is_dated, of_entities if is_comparable else None)
    return StrayTimes() if of_entities is None else StrayTimes.among(of_entities, dataset.is_dated)


def _places(node_ids: Array, ends: pa.ChunkedArray) -> Array:
    return np.asarray(pc.index_in(ends, pa.array(node_ids)).fill_null(-1).to_numpy())


def _digest(events: Events) -> Array:
    """Return a number for each event that depends on its columns alone."""
    parts = [values.view(np.uint64) for values in events.columns.numbers.values()]
    for column in events.columns.categories.values():
        checksums = [zlib.crc32(value.encode()) for value in column.values]
        parts.append(np.array(checksums, np.uint64)[column.codes])
    digest = np.zeros(len(events), np.uint64)
    for part in parts:
        digest = (digest ^ part ^ (part >> 32)) * 0x9E3779B97F4A7C15
    return digest


def event_pages(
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
