"""The one write path from a checked spool into Neo4j."""

from math import ceil
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cypher.client import Client, Statement
from cypher.dataset import BENIGN, Column, TimeKind
from cypher.errors import GraphwardenError
from cypher.paging import in_parallel, pages
from cypher.progress import tracked
from cypher.text import query, quote
from loader.spool import Import, Spool

_CELLS_PER_BATCH = 60_000
_UPDATES_PER_TRANSACTION = 50_000


class Writer:
    """Adds first, which an interrupted load can undo, and changes existing entities last."""

    def __init__(self, client: Client, spool: Spool) -> None:
        self._client = client
        self._spool = spool
        self._dataset = spool.dataset
        self.entities, self._entity_columns = spool.gather_entities()
        self.new_entities = 0
        # By position in the spool.
        self._ids = np.empty(self.entities, np.int64)
        self._keys = np.empty(self.entities, object)
        self._existed = np.zeros(self.entities, bool)
        self._threats: list[str] = []

    def write(self) -> None:
        dataset = self._dataset
        records = [file.record() for file in self._spool.imports]
        self._client.write(query("load/begin"), dataset=dataset.name, imports=records)
        size = _batch_size(self._entity_columns)
        self.new_entities = sum(in_parallel(self._add_entities, self._spool.entity_batches(size)))
        for file in self._spool.imports:
            if file.holds == "events":
                self._add_events(file)
        for keys in pages(self._threats, size):
            self._client.write(query("load/classify"), dataset=dataset.name, keys=keys)
        last_updates = self._update_entities(size) if self._existed.any() else []
        dataset.revision += 1
        complete = (query("load/complete"), {"dataset": dataset.name})
        self._client.write_together([*last_updates, dataset.save(), complete])

    def _add_entities(self, batch: pa.RecordBatch) -> int:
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
        (created,) = self._client.write(
            query("load/create_entities", labels=_node_labels(new), properties=properties),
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
        for batch in self._spool.entity_batches(size):
            old = batch.filter(self._existed[batch["position"].to_numpy()])
            if not len(old):
                continue
            if count > _UPDATES_PER_TRANSACTION:
                self._client.write_together(waiting)
                waiting, count = [], 0
            values, parameters = self._entity_values(old)
            kept = {name: f"coalesce({value}, e.{quote(name)})" for name, value in values.items()}
            labelled = old["id"].filter(old["label_source"].is_valid()).to_pylist()
            waiting += [
                (
                    query("load/update_entities", labels=_node_labels(old), properties=kept),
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
        size = _batch_size(file.checked.properties)
        written = in_parallel(
            lambda batch: self._add_event_batch(file, batch), self._spool.event_batches(file, size)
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
            query("load/create_events", type=file.checked.event_type, properties=properties),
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


def _batch_size(columns: list[Column]) -> int:
    return _CELLS_PER_BATCH // (len(columns) + 6)


def _node_labels(batch: pa.RecordBatch) -> list[str]:
    roles = {"Sender": "sends", "Receiver": "receives"}
    held = [role for role, column in roles.items() if batch[column][0].as_py()]
    return [batch["kind"][0].as_py(), *held]


def _values(
    batch: pa.RecordBatch, columns: list[Column], time_kind: TimeKind | None
) -> tuple[dict[str, str], dict[str, Any]]:
    """Return each property's Cypher expression, and the lists that the expressions read."""
    properties = {column.name: f"$p{n}[i]" for n, column in enumerate(columns)}
    parameters = {f"p{n}": batch[f"p{n}"].to_pylist() for n in range(len(columns))}
    if time_kind:
        parameters["times"] = batch["time"].to_pylist()
        properties["time"] = _FROM_MICROSECONDS if time_kind == "datetime" else "$times[i]"
    return properties, parameters


# Python datetimes would make the load several times slower. The offset keeps the division
# positive for dates before 1970, back to the year 1.
_FROM_MICROSECONDS = """CASE WHEN $times[i] IS NOT NULL THEN datetime.fromepoch(
    ($times[i] + 100000000000000000) / 1000000 - 100000000000,
    ($times[i] + 100000000000000000) % 1000000 * 1000) END"""
