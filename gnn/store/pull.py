"""Reading the subgraph that GDS projects, one list per column, in bounded pages."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cypher.cache import Cache
from cypher.client import Client, Row
from cypher.context import CONTEXT_KINDS
from cypher.dataset import Dataset
from cypher.paging import entity_ids, pages
from cypher.text import query, quote
from gnn.graph import KIND, Entities, Graph, LabelTiming
from gnn.graph.identifiers import with_identifier_kinds
from gnn.store.decoding import (
    as_categorical,
    columns_of,
    identifiers_of,
    labels_of,
    times_of,
    used_columns,
)
from gnn.store.pull_context import ContextReader
from gnn.store.pull_events import EventReader
from gnn.store.pulled import CENTRALITIES, USUAL, Import, Pulled, Wanted, as_centralities
from gnn.store.selection import Selection
from gnn.support.arrays import Array
from gnn.support.records import Record


def pull(
    client: Client, dataset: Dataset, wanted: Wanted = USUAL, cache: Cache | None = None
) -> Pulled:
    """Read the dataset. The arrays' order depends on the data, never on where Neo4j stored it."""
    entities, node_ids, identifier_nodes, others = _entities(client, dataset, wanted)
    rows = [] if dataset.attached else client.read(query("runs/imports"), dataset=dataset.name)
    imports = [as_record(Import, row) for row in rows]
    reader = EventReader(dataset, wanted, cache)
    events, stored, strays = reader.read(client, entities, node_ids, imports)
    if entities.time is not None:
        entities = replace(entities, time=strays.as_placed(entities.time))
    graph = Graph(entities, events, dataset.undirected, dataset.is_dated, dataset.roles, strays)
    timing = LabelTiming(dataset.label_delay, dataset.benign_after)
    graph = replace(graph, label_timing=timing, identifier_nodes=identifier_nodes)
    if dataset.attached:  # which is never written to in order to derive labels, as loading does
        graph = with_identifier_kinds(graph.with_labels_from_events())
    pulled = Pulled(graph, node_ids, dataset.attached, stored, imports)
    if not (dataset.has_context and wanted.network):
        return pulled
    other_keys, other_ids = others["key"].to_numpy(), others["id"].to_numpy()
    keys, ids = np.r_[entities.keys, other_keys], np.r_[node_ids, other_ids]
    context = ContextReader(client, dataset, keys, ids, len(entities)).read()
    return replace(pulled, graph=replace(graph, context=context), context_ids=other_ids)


def as_record[Kind: Record](kind: type[Kind], row: Row) -> Kind:
    """Read a row, with the driver's times as Python's."""
    times = {key: value.to_native() for key, value in row.items() if hasattr(value, "to_native")}
    return kind.model_validate(row | times)


def _entities(
    client: Client, dataset: Dataset, wanted: Wanted
) -> tuple[Entities, Array, dict[str, str], pa.Table]:
    """Return the entities and their internal ids, and the nodes that no model reads.

    Those are the loaded identifiers, with their kinds, and the `id` and `key` of the context's.
    """
    is_recent = wanted.stale_features and dataset.features_revision is not None
    with_gds = wanted.columns and (dataset.has_fresh_features or is_recent)
    columns = used_columns(dataset.entity_columns) if wanted.columns else []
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
    for key in ("names", "resolvedNames"):
        joined = f"reduce(text = '', name IN e.{key} | text + ' ' + name)"
        selection.text(key, "null" if dataset.attached else joined)
    selection.features(columns)
    selection.identifiers(dataset.entity_columns if wanted.columns else [])
    if dataset.transaction_kinds:
        selection.number("judged", f"toInteger({selection.ours('verdict')} IS NOT NULL)")
        selection.number("verdict time", f"toFloatOrNull({selection.ours('verdictTime')})")
    if len(dataset.all_kinds) > 1:
        selection.text(KIND, "[kind IN $kinds WHERE kind IN labels(e)][0]")
    if dataset.entity_time_kind:
        selection.time("time", dataset.time_property, dataset.entity_time_kind)
    label_time_kind = dataset.time_kind if dataset.label_time_property else None
    if label_time_kind:
        selection.time("label time", dataset.label_time_property, label_time_kind)
    for name in CENTRALITIES if with_gds else ():
        selection.number(name, selection.ours(name))
    if dataset.has_context:
        kinds = "|".join(CONTEXT_KINDS)
        selection.number("is context", f"toInteger(e:{kinds} AND NOT e:Sender|Receiver)")
    id_pages = pages(entity_ids(client, dataset.name, dataset.prefix), selection.page_size(client))
    table = selection.fetch(client, (("pull/entities", ids) for ids in id_pages))
    table, identifier_nodes = _without_identifiers(table.sort_by("key"), dataset)
    is_context = pc.field("is context") > 0 if dataset.has_context else pc.scalar(False)
    others, table = table.filter(is_context), table.filter(~is_context)
    stored = {name: table[name].to_numpy() for name in CENTRALITIES if with_gds}
    label, label_name = labels_of(table, dataset)
    label_time = times_of(table, "label time", label_time_kind)
    if dataset.attached and label_time is not None and np.isnan(label_time).all():
        label_time = None  # the property is on relationships
    entities = Entities(
        keys=table["key"].to_numpy(),
        label=label.astype(np.int64),
        label_name=label_name,
        names=table["names"].to_numpy(),
        resolved_names=table["resolvedNames"].to_numpy(),
        score=table["score"].to_numpy(),
        is_flagged=table["flagged"].to_numpy() > 0,
        label_time=label_time,
        time=times_of(table, "time", dataset.entity_time_kind),
        columns=columns_of(table, columns),
        centralities=as_centralities(stored),
        transaction_kinds=tuple(dataset.transaction_kinds),
        scored_kinds=tuple(dataset.scored_kinds),
        labelled_kinds=tuple(dataset.labelled_kinds),
        label_from_events=as_categorical(table["origin"]).isin(["events"]),
        identifiers=identifiers_of(table),
        is_judged=table["judged"].to_numpy() > 0 if dataset.transaction_kinds else None,
        identifier_kinds=tuple(dataset.identifier_kinds),
        verdict_time=times_of(
            table, "verdict time", dataset.time_kind if dataset.transaction_kinds else None
        ),
    )
    return entities, table["id"].to_numpy(), identifier_nodes, others


def _without_identifiers(table: pa.Table, dataset: Dataset) -> tuple[pa.Table, dict[str, str]]:
    """Models read loaded identifiers from their columns, and not from their nodes."""
    if not dataset.identifier_labels:
        return table, {}
    is_identifier = pc.field(KIND).isin(dataset.identifier_labels)
    nodes, table = table.filter(is_identifier), table.filter(~is_identifier)
    kinds = dict(zip(nodes["key"].to_pylist(), nodes[KIND].to_pylist(), strict=True))
    return table if len(dataset.entity_kinds) > 1 else table.drop_columns(KIND), kinds
