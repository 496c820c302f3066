"""The one write path from a checked spool into Neo4j."""

import json
from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from neo4j.exceptions import ConstraintError

from cypher.client import Client, Row, Statement
from cypher.dataset import Column, TimeKind
from cypher.errors import GraphwardenError
from cypher.labels import BENIGN
from cypher.paging import in_parallel, pages
from cypher.progress import tracked
from cypher.text import query, quote
from loader import event_labels, identifiers
from loader.batches import Batches
from loader.identity import journal, updates
from loader.identity.index import part_properties
from loader.identity.matching import Matching
from loader.identity.states import Shape
from loader.imports import Import
from loader.raw import literal
from loader.spool import Spool

_ATTEMPTS = 20
_CELLS_PER_BATCH = 40_000


class Writer:
    """The journal is written before anything changes, so an interrupted load can be taken back."""

    def __init__(self, client: Client, spool: Spool, batches: Batches, matching: Matching) -> None:
        self._client = client
        self._spool = spool
        self._dataset = spool.dataset
        self._batches = batches
        self._matching = matching
        self._entity_columns = batches.entity_columns
        # By position in the spool.
        self._ids = np.empty(batches.entity_count, np.int64)
        self._keys = np.empty(batches.entity_count, object)
        self._needs_update = np.zeros(batches.entity_count, bool)
        self._threats: list[str] = []
        self._of_two_threats: list[str] = []  # whose commonest type must be counted anew

    def write(self) -> int:
        """Return the number of new entities."""
        dataset, spool = self._dataset, self._spool
        flags = {"earlierFlags": json.dumps(spool.earlier_flags)}
        flags["flags"] = json.dumps(dataset.settings["load"])
        records = [file.record() | flags for file in spool.imports]
        client = self._client = self._client.with_tags(importId=records[0]["importId"])
        self._matching.index.save()
        if any(file.holds == "entities" for file in spool.imports):
            journal.cover_older_tables(client, spool.db, dataset, spool.earlier)
        client.write(query("load/begin"), dataset=dataset.name, imports=records)
        self._write_journal()
        size = _batch_size(client, self._entity_columns)
        new_entities = sum(in_parallel(self._add_entities, self._batches.entities(size)))
        for file in spool.imports:
            if file.holds == "events" and file.new:
                self._add_events(file)
        for keys in pages(self._threats, size):
            client.write(query("load/classify"), dataset=dataset.name, keys=keys)
        self._update_events()
        self._update_entities(size)
        updates.settle_entities(client, dataset)
        self._link_identifiers(records[0]["importId"])
        complete = (query("load/complete"), {"dataset": dataset.name})
        client.write_together([*(mends := self._mends()), dataset.save(), complete])
        if mends:  # which came last, as they cannot be taken back
            client.note_changed(None)
            updates.settle_entities(client, dataset)
        return new_entities

    def _write_journal(self) -> None:
        client, db, name = self._client, self._spool.db, self._dataset.name
        imports, shape = self._spool.imports, Shape.of(self._dataset, "entities")
        journal.write(client, db, name, self._matching.shape, "statements", imports[0].import_id)
        for file in (file for file in imports if file.holds == "entities"):
            shape.create(db, "described", journal.STATEMENT_COLUMNS)
            db.execute(
                f"""INSERT INTO described BY NAME SELECT {shape.in_file(file.checked)},
                {literal(file.import_id)} AS import_id, false AS is_snapshot
                FROM {file.checked.table}"""
            )
            journal.write(client, db, name, shape, "described", file.import_id)

    def _update_events(self) -> None:
        if any(file.updated for file in self._spool.imports if file.holds == "events"):
            self._matching.locate_written()
            db, shape = self._spool.db, self._matching.shape
            arrival = event_labels.arrival_time(self._client, self._dataset)
            updates.update_events(
                self._client, db, self._dataset, shape, "before", "known", arrival
            )

    def _link_identifiers(self, import_id: str) -> None:
        """An update may concern any entity, and new events only those that the files name."""
        spool = self._spool
        if self._dataset.identifiers:
            is_wider = spool.has_new_identifier or any(file.updated for file in spool.imports)
            ids = None if is_wider else self._ids.tolist()
            identifiers.follow_columns(self._client, self._dataset, import_id, ids)

    def _mends(self) -> list[Statement]:
        return [
            (
                query("load/remove_unfinished_row"),
                {"dataset": self._dataset.name, "importId": old["importId"], "row": old["lastRow"]},
            )
            for file in self._spool.imports
            if file.holds == "events" and (old := file.completes)
        ]

    def _add_entities(self, batch: pa.RecordBatch) -> int:
        for _ in range(_ATTEMPTS):
            with suppress(ConstraintError):  # the service has just created one of them
                return self._add_missing(batch)
        return self._add_missing(batch)

    def _add_missing(self, batch: pa.RecordBatch) -> int:
        name, keys = self._dataset.name, batch["id"].to_pylist()
        first = batch["position"][0].as_py()
        span = slice(first, first + len(batch))
        self._keys[span], self._ids[span] = keys, -1
        if self._dataset.revision:
            (found,) = self._client.read(query("load/find_entities"), dataset=name, keys=keys)
            self._ids[span] = found["ids"]
            self._needs_update[span] = (self._ids[span] >= 0) & self._brings_news(batch, found)
        missing = self._ids[span] < 0
        if not missing.any():
            return 0
        new = batch.filter(missing)
        properties, parameters = self._entity_values(new)
        properties |= {
            "dataset": "$dataset",
            "entityId": "$keys[i]",
            "importId": "$importIds[i]",
        }
        if new["label_source"].null_count < len(new):
            properties |= dict.fromkeys(["label", "loadedLabel"], "$labels[i]")
            properties["labelSource"] = "$labelSources[i]"
        labels = [new["kind"][0].as_py(), *_roles(new)]
        (created,) = self._client.write(
            query("load/create_entities", labels=labels, properties=properties),
            importIds=new["import_id"].to_pylist(),
            **parameters,
        )
        self._ids[span][missing] = created["ids"]
        self._threats.extend(new["id"].filter(pc.not_equal(new["label"], BENIGN)).to_pylist())
        return len(new)

    def _brings_news(self, batch: pa.RecordBatch, stored: Row) -> Any:
        """Most of a night's entities are stored as they should be, and are not written to."""
        own = {
            name: batch[name].to_numpy(zero_copy_only=False)
            for name in ("described", "sends", "receives", "id")
        }
        label = batch["event_label"].fill_null("").to_numpy(zero_copy_only=False)
        loaded = np.array(stored["labels"], object)
        is_other_threat = (label != "") & (label != BENIGN) & (label != loaded)
        self._of_two_threats.extend(
            own["id"][is_other_threat & (loaded != "") & (loaded != BENIGN)]
        )
        gains_label = is_other_threat | ((label == BENIGN) & (loaded == ""))
        gains_role = (own["sends"] > stored["sends"]) | (own["receives"] > stored["receives"])
        return own["described"] | gains_label | gains_role

    def _update_entities(self, size: int) -> None:
        scope = {"dataset": self._dataset.name}
        for batch in self._batches.entities(size) if self._needs_update.any() else ():
            old = batch.filter(self._needs_update[batch["position"].to_numpy()])
            if not len(old):
                continue
            values, parameters = self._entity_values(old)
            kept = {name: f"coalesce({value}, e.{quote(name)})" for name, value in values.items()}
            update = query("load/update_entities", labels=["Entity", *_roles(old)], properties=kept)
            labelled = old["id"].filter(old["label_source"].is_valid()).to_pylist()
            classify = query("load/classify"), scope | {"keys": labelled}
            self._client.write_together([(update, parameters), classify])
        for keys in pages(self._of_two_threats, size):
            self._client.write(query("load/mark_relabel"), keys=keys, **scope)

    def _entity_values(self, batch: pa.RecordBatch) -> tuple[dict[str, str], dict[str, Any]]:
        properties, parameters = _values(
            batch, self._entity_columns, self._dataset.entity_time_kind
        )
        return properties, parameters | {
            "dataset": self._dataset.name,
            "keys": batch["id"].to_pylist(),
            "labels": batch["label"].to_pylist(),
            "labelSources": batch["label_source"].to_pylist(),
        }

    def _add_events(self, file: Import) -> None:
        size = _batch_size(self._client, file.checked.properties)
        written = in_parallel(
            lambda batch: self._add_event_batch(file, batch), self._batches.events(file, size)
        )
        for _ in tracked(written, f"Writing {file.new:,} events", ceil(file.new / size)):
            pass

    def _add_event_batch(self, file: Import, batch: pa.RecordBatch) -> None:
        both_ends = np.concatenate([batch[f"{end}_position"] for end in ("source", "target")])
        positions, ends = np.unique(both_ends, return_inverse=True)
        properties, parameters = _values(batch, file.checked.properties, self._dataset.time_kind)
        properties |= {"importId": "$importId", "row": "$rows[i]"}
        if "label" in file.checked.roles or file.checked.labels:
            properties["label"], parameters["labels"] = "$labels[i]", batch["label"].to_pylist()
        if key := file.checked.key:
            name = file.checked.stored_names.get(key.column)
            if (place := file.checked.place_of(name)) is not None and batch[f"p{place}"].equals(
                batch["key"]
            ):
                properties["eventId"] = f"$p{place}[i]"
            else:
                properties["eventId"], parameters["ownKeys"] = (
                    "$ownKeys[i]",
                    batch["key"].to_pylist(),
                )
        (row,) = self._client.write(
            query("load/create_events", type=batch["grp"][0].as_py(), properties=properties),
            dataset=self._dataset.name,
            importId=file.import_id,
            ids=self._ids[positions].tolist(),
            keys=self._keys[positions].tolist(),
            sources=ends[: len(batch)].tolist(),
            targets=ends[len(batch) :].tolist(),
            rows=batch["row"].to_pylist(),
            part=part_properties(batch),
            returnsIds=self._client.changes is not None,
            **parameters,
        )
        self._client.note_changed(row["ids"])
        if row["created"] != len(batch):
            raise GraphwardenError(
                f"Entities of dataset {self._dataset.name!r} were deleted during the load. "
                "Run it again."
            )


def _batch_size(client: Client, columns: list[Column]) -> int:
    return client.batch_size(_CELLS_PER_BATCH // (len(columns) + 6))


def _roles(batch: pa.RecordBatch) -> list[str]:
    roles = {"Sender": "sends", "Receiver": "receives"}
    return [role for role, column in roles.items() if batch[column][0].as_py()]


def _values(
    batch: pa.RecordBatch, columns: list[Column], time_kind: TimeKind | None
) -> tuple[dict[str, str], dict[str, Any]]:
    """Return each property's Cypher expression, and the lists that the expressions read."""
    properties = {column.name: f"$p{n}[i]" for n, column in enumerate(columns)}
    for name in (column.name for column in columns if column.type == "datetime"):
        value = properties[name]
        properties[name] = (
            f"CASE WHEN {value} IS NOT NULL THEN datetime({{epochMillis: {value} / 1000}}) END"
        )
    parameters = {f"p{n}": batch[f"p{n}"].to_pylist() for n in range(len(columns))}
    times = batch["time"]
    if time_kind == "number":
        properties["time"], parameters["times"] = "$times[i]", times.to_pylist()
    elif time_kind == "datetime":  # Python datetimes would make the load several times slower
        seconds, microseconds = np.divmod(times.fill_null(0).to_numpy(), 1_000_000)
        parameters |= {"seconds": seconds.tolist(), "nanos": (microseconds * 1000).tolist()}
        properties["time"] = "datetime.fromepoch($seconds[i], $nanos[i])"
        if times.null_count:
            parameters["timed"] = times.is_valid().to_pylist()
            properties["time"] = f"CASE WHEN $timed[i] THEN {properties['time']} END"
    return properties, parameters
