"""The one write path from a checked spool into Neo4j."""

from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from neo4j.exceptions import ConstraintError

from cypher.client import Client, Statement
from cypher.dataset import Column, TimeKind
from cypher.errors import GraphwardenError
from cypher.labels import BENIGN
from cypher.paging import in_parallel, pages
from cypher.progress import tracked
from cypher.text import query, quote
from loader.batches import Batches
from loader.spool import Import, Spool

MOST_NAMES = 20  # a content network's address may serve thousands

_ATTEMPTS = 20
_CELLS_PER_BATCH = 40_000
_UPDATES_PER_TRANSACTION = 50_000


class Writer:
    """Adds first, which an interrupted load can undo, and changes existing entities last."""

    def __init__(self, client: Client, spool: Spool, batches: Batches) -> None:
        self._client = client
        self._spool = spool
        self._dataset = spool.dataset
        self._batches = batches
        self._entity_columns = batches.entity_columns
        # By position in the spool.
        self._ids = np.empty(batches.entity_count, np.int64)
        self._keys = np.empty(batches.entity_count, object)
        self._existed = np.zeros(batches.entity_count, bool)
        self._threats: list[str] = []

    def write(self) -> int:
        """Return the number of new entities."""
        dataset = self._dataset
        records = [file.record() for file in self._spool.imports]
        self._client = self._client.with_tags(importId=records[0]["importId"])
        self._client.write(query("load/begin"), dataset=dataset.name, imports=records)
        size = _batch_size(self._client, self._entity_columns)
        new_entities = sum(in_parallel(self._add_entities, self._batches.entities(size)))
        for file in self._spool.imports:
            if file.holds == "events":
                self._add_events(file)
        for keys in pages(self._threats, size):
            self._client.write(query("load/classify"), dataset=dataset.name, keys=keys)
        last_updates = self._update_entities(size) if self._existed.any() else []
        complete = (query("load/complete"), {"dataset": dataset.name})
        self._client.write_together([*self._mends(), *last_updates, dataset.save(), complete])
        return new_entities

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
        self._existed[span] = self._ids[span] >= 0
        missing = ~self._existed[span]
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

    def _update_entities(self, size: int) -> list[Statement]:
        """Return the last updates unwritten, so that a small load completes in one step."""
        waiting: list[Statement] = []
        count = 0
        for batch in self._batches.entities(size):
            old = batch.filter(self._existed[batch["position"].to_numpy()])
            if not len(old):
                continue
            if count + len(old) > self._client.batch_size(_UPDATES_PER_TRANSACTION):
                self._client.write_together(waiting)
                waiting, count = [], 0
            values, parameters = self._entity_values(old)
            kept = {name: f"coalesce({value}, e.{quote(name)})" for name, value in values.items()}
            labelled = old["id"].filter(old["label_source"].is_valid()).to_pylist()
            waiting += [
                (
                    query("load/update_entities", labels=["Entity", *_roles(old)], properties=kept),
                    parameters,
                ),
                (query("load/classify"), {"dataset": self._dataset.name, "keys": labelled}),
            ]
            count += len(old)
        return waiting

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
        for _ in tracked(written, f"Writing {file.rows:,} events", ceil(file.rows / size)):
            pass

    def _add_event_batch(self, file: Import, batch: pa.RecordBatch) -> None:
        both_ends = np.concatenate([batch["source"].to_numpy(), batch["target"].to_numpy()])
        positions, ends = np.unique(both_ends, return_inverse=True)
        properties, parameters = _values(batch, file.checked.properties, self._dataset.time_kind)
        properties |= {"importId": "$importId", "row": "$rows[i]"}
        if "label" in file.checked.roles:
            properties["label"], parameters["labels"] = "$labels[i]", batch["label"].to_pylist()
        (row,) = self._client.write(
            query("load/create_events", type=batch["grp"][0].as_py(), properties=properties),
            dataset=self._dataset.name,
            importId=file.import_id,
            ids=self._ids[positions].tolist(),
            keys=self._keys[positions].tolist(),
            sources=ends[: len(batch)].tolist(),
            targets=ends[len(batch) :].tolist(),
            rows=batch["row"].to_pylist(),
            **parameters,
        )
        if row["created"] != len(batch):
            raise GraphwardenError(
                f"Entities of dataset {self._dataset.name!r} were deleted during the load. "
                "Run it again."
            )


def write_names(client: Client, spool: Spool) -> int:
    """Add the names to hosts that the dataset has. Doing so twice changes nothing."""
    batches = spool.db.sql(
        f"SELECT id, list_sort(list(DISTINCT name))[:{MOST_NAMES}] AS names FROM names GROUP BY id"
    ).to_arrow_reader(_batch_size(client, []))
    return sum(
        client.write(
            query("load/names"),
            dataset=spool.dataset.name,
            keys=batch["id"].to_pylist(),
            names=batch["names"].to_pylist(),
            most=MOST_NAMES,
        )[0]["hosts"]
        for batch in batches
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
