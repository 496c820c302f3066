"""Reading the subgraph that GDS projects, one list per column, in bounded pages."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cypher import labels
from cypher.client import Client, Row
from cypher.dataset import Column, Dataset, TimeKind
from cypher.errors import InputError
from cypher.paging import entity_ids, pages
from cypher.text import query, quote
from gnn.graph import (
    BENIGN,
    KIND,
    THREAT,
    TYPE,
    UNKNOWN,
    Array,
    Categorical,
    Columns,
    Entities,
    Events,
    Graph,
    category_name,
)
from gnn.selection import CELLS_PER_PAGE, Selection
from gnn.stray_times import StrayTimes

# Not `community` or `component`: even their sizes are as good as ids.
_GDS_NUMBERS = ("pageRank", "betweenness", "coreNumber", "triangles")
ROWS_PER_IMPORT = 2**32  # `Events.arrival` is the import's place times this, plus the row


@dataclass(frozen=True)
class StoredEvents:
    """Each event's internal id and published type, by `Events.position`."""

    ids: Array
    predicted_type: Categorical


@dataclass(frozen=True)
class Pulled:
    graph: Graph
    node_ids: Array  # each entity's internal id, for writing back
    prefix: str
    attached: bool
    stored_events: StoredEvents | None = None
    imports: list[Row] = field(default_factory=list)  # of events, the oldest first


def pull(
    client: Client,
    dataset: Dataset,
    *,
    with_columns: bool = True,
    with_event_labels: bool = False,
    with_event_ids: bool = False,
    with_event_scores: bool = False,
    with_stale_features: bool = False,
    with_arrivals: bool = False,
    last_rows: dict[str, int] | None = None,
) -> Pulled:
    """The arrays' order depends on the data alone, never on where Neo4j stored it.

    Of the imports in `last_rows`, later rows are left out.
    """
    is_recent = with_stale_features and dataset.features_revision is not None
    with_gds = with_columns and (dataset.has_fresh_features or is_recent)
    entities, node_ids = _entities(client, dataset, with_columns, with_gds)
    with_labels = with_event_labels or (with_columns and dataset.events_have_labels)
    imports = [] if dataset.attached else client.read(query("runs/imports"), dataset=dataset.name)
    events, stored, strays = _events(
        client,
        dataset,
        entities,
        node_ids,
        with_columns,
        with_labels,
        with_event_ids or with_event_scores,
        with_event_scores,
        last_rows,
        imports if with_arrivals and not dataset.attached else None,
    )
    if entities.time is not None:
        entities = replace(entities, time=strays.as_placed(entities.time))
    graph = Graph(entities, events, dataset.undirected, dataset.is_dated, dataset.roles, strays)
    # Loading has derived labels already. An attached graph is never written to for that.
    graph = graph.with_labels_from_events() if dataset.attached else graph
    return Pulled(graph, node_ids, dataset.prefix, dataset.attached, stored, imports)


def models_in_use(client: Client, dataset: str) -> dict[str, str]:
    """Return the run of each task that has a published model."""
    return {
        row["task"]: row["runId"] for row in client.read(query("runs/current"), dataset=dataset)
    }


def saved_model(client: Client, run_id: str) -> Row:
    for row in client.read(query("runs/model"), runId=run_id):
        return dict(row["run"])
    raise InputError(f"--run {run_id}: there is no such run. `graphwarden runs` lists them.")


def _entities(
    client: Client, dataset: Dataset, with_columns: bool, with_gds: bool
) -> tuple[Entities, Array]:
    columns = _used(dataset.entity_columns) if with_columns else []
    selection = Selection(dataset)
    selection.identifier("id", "e")
    selection.text("key", selection.ours("entityId"))
    selection.label(of_entities=True)
    origin = (
        "null" if dataset.attached else "CASE WHEN e.label = e.loadedLabel THEN e.labelSource END"
    )
    selection.text("origin", origin)
    is_queued = f"{selection.ours('unflaggedBecause')} IS NULL"
    selection.number("score", f"CASE WHEN {is_queued} THEN {selection.ours('threatScore')} END")
    selection.number("flagged", f"toInteger(e:{quote(dataset.prefix + 'Flagged')})")
    names = "null" if dataset.attached else "reduce(text = '', name IN e.names | text + ' ' + name)"
    selection.text("names", names)
    selection.features(columns)
    if len(dataset.entity_kinds) > 1:
        selection.text(KIND, "[kind IN $kinds WHERE kind IN labels(e)][0]")
    if dataset.entity_time_kind:
        selection.time("time", dataset.time_property, dataset.entity_time_kind)
    label_time_kind = dataset.time_kind if dataset.label_time_property else None
    if label_time_kind:
        selection.time("label time", dataset.label_time_property, label_time_kind)
    for name in _GDS_NUMBERS if with_gds else ():
        selection.number(name, selection.ours(name))
    id_pages = pages(entity_ids(client, dataset.name, dataset.prefix), selection.page_size(client))
    table = selection.fetch(client, (("pull/entities", ids) for ids in id_pages))
    table = table.sort_by("key")
    centralities = {  # an entity that came after the features counts as the least central
        name: np.nan_to_num(values, nan=np.nanmin(values))
        for name in _GDS_NUMBERS
        if with_gds and not np.isnan(values := table[name].to_numpy()).all()
    }
    label, label_name = _labels(table, dataset)
    entities = Entities(
        keys=table["key"].to_numpy(),
        label=label.astype(np.int64),
        label_name=label_name,
        names=table["names"].to_numpy(),
        score=table["score"].to_numpy().copy(),
        is_flagged=table["flagged"].to_numpy() > 0,
        label_time=_time(table, "label time", label_time_kind),
        time=_time(table, "time", dataset.entity_time_kind),
        columns=_columns(table, columns),
        centralities=centralities,
        transaction_kinds=tuple(dataset.transaction_kinds),
        scored_kinds=tuple(dataset.scored_kinds),
        labelled_kinds=tuple(dataset.labelled_kinds),
        label_from_events=_categorical(table["origin"]).isin(["events"]),
    )
    return entities, table["id"].to_numpy()


def _events(
    client: Client,
    dataset: Dataset,
    entities: Entities,
    node_ids: Array,
    with_columns: bool,
    with_labels: bool,
    with_ids: bool,
    with_scores: bool,
    last_rows: dict[str, int] | None,
    imports: list[Row] | None,
) -> tuple[Events, StoredEvents | None, StrayTimes]:
    columns = [
        column
        for column in _used(dataset.event_columns)
        if with_columns or column.name in dataset.roles.get("duration", [])
    ]
    selection = Selection(dataset)
    selection.identifier("source", "source")
    selection.identifier("target", "target")
    selection.features(columns)
    if len(dataset.event_types) > 1:
        selection.text(TYPE, "type(e)")
    if dataset.time_kind:
        selection.time("time", dataset.time_property, dataset.time_kind)
    if with_labels:
        selection.label(of_entities=False)
    if with_ids:
        selection.identifier("id", "e")
    if with_scores:
        selection.number("score", selection.ours("threatScore"))
        selection.text("predicted", selection.ours("predictedType"))
    if last_rows:
        selection.number("excess", "e.row - $lastRows[e.importId]")
    if imports is not None:
        selection.number("arrival", "$offsets[e.importId] + e.row")
    offsets = {own["importId"]: n * ROWS_PER_IMPORT for n, own in enumerate(imports or [])}
    requests = _event_pages(
        client, dataset, np.sort(node_ids).tolist(), selection.page_size(client)
    )
    wanted = requests if dataset.event_types else []
    table = selection.fetch(client, wanted, lastRows=last_rows, offsets=offsets)

    source, target = (_places(node_ids, table[end]) for end in ("source", "target"))
    usable = target >= 0  # some lead out of the dataset
    if last_rows:
        usable &= ~(table["excess"].to_numpy() > 0)
    own = _columns(table, columns)
    if types := own.categories.get(TYPE):  # number them in the dataset's order
        codes = np.array([dataset.event_types.index(name) for name in types.values], int)
        ordered = Categorical(codes[types.codes], tuple(dataset.event_types))
        own = replace(own, categories={**own.categories, TYPE: ordered})
    time = known = _time(table, "time", dataset.time_kind)
    if time is not None and dataset.attached and entities.time is not None:
        # A transaction node holds the time.
        time = np.where(np.isnan(time), np.fmax(entities.time[source], entities.time[target]), time)
    strays = _stray_times(dataset, time, entities.time)
    if time is not None:
        time = known = strays.as_placed(time)
        durations = own.first_number(dataset.roles.get("duration", []))
        if np.any(durations > 0) or np.isnan(time).any():
            known = strays.capped(np.where(np.isnan(time), -np.inf, time + np.fmax(durations, 0)))
        del durations
    label, label_name = _labels(table, dataset) if with_labels else (None, None)
    events, stored, keys = Events(source, target, time, known, own, label, label_name), None, []
    if imports is not None:
        events = replace(events, arrival=table["arrival"].to_numpy())
    # Where each event is an example, the order of twins matters too.
    if with_ids:
        unscored = Categorical(np.zeros(len(source), np.int8), ("",))
        types = _categorical(table["predicted"]) if with_scores else unscored
        score = table["score"].to_numpy() if with_scores else np.full(len(source), np.nan)
        stored, keys = StoredEvents(table["id"].to_numpy(), types), [_digest(events)]
        events = replace(events, score=score, position=np.arange(len(source), dtype=np.int32))
    del table
    keys.append(source.astype(np.int64) * len(node_ids) + target)
    order = _order([*keys, *([] if known is None else [known])])
    return events[order[usable[order]]], stored, strays


def _stray_times(
    dataset: Dataset, of_events: Array | None, of_entities: Array | None
) -> StrayTimes:
    if of_events is not None:
        is_comparable = dataset.entity_time_kind == dataset.time_kind
        return StrayTimes.among(of_events, dataset.is_dated, of_entities if is_comparable else None)
    return StrayTimes() if of_entities is None else StrayTimes.among(of_entities, dataset.is_dated)


def _places(node_ids: Array, ends: pa.ChunkedArray) -> Array:
    return np.asarray(pc.index_in(ends, pa.array(node_ids)).fill_null(-1).to_numpy())


def _order(keys: list[Array]) -> Array:
    """Like `np.lexsort`, but it reads the lesser keys only where the last one has ties."""
    order = np.argsort(keys[-1])
    ranked = keys[-1][order]
    same = ranked[1:] == ranked[:-1]
    tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same]) if len(order) else order
    rows = np.sort(order[tied])
    order[tied] = rows[np.lexsort([key[rows] for key in keys])]
    return order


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


def _labels(table: pa.Table, dataset: Dataset) -> tuple[Array, Categorical]:
    """Return the classes, and their names. A threat type keeps its first spelling."""
    written = _categorical(table["label"])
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


def _time(table: pa.Table, key: str, kind: TimeKind | None) -> Array | None:
    if kind is None:
        return None
    times: Array = table[key].to_numpy()
    return times / 1000 if kind == "datetime" else times


def _columns(table: pa.Table, columns: list[Column]) -> Columns:
    values = {column: table[f"column {column.name}"] for column in columns}
    numbers = {c.name: values[c].to_numpy() for c in columns if c.use == "number"}
    categories = {c.name: values[c] for c in columns if c.use == "category"}
    categories |= {name: table[name] for name in (KIND, TYPE) if name in table.column_names}
    return Columns(numbers, {name: _categorical(found) for name, found in categories.items()})


def _categorical(values: pa.ChunkedArray) -> Categorical:
    encoded = values.combine_chunks().dictionary_encode()
    names = map(category_name, encoded.dictionary.to_pylist())
    return Categorical(encoded.indices.to_numpy(), tuple(names))
