"""Storing the events that the service receives, each batch in one transaction."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from neo4j.exceptions import TransientError

from cypher.client import Client, Row, Statement
from cypher.dataset import Arrival, Dataset
from cypher.errors import GraphwardenError
from cypher.ids import new_id
from cypher.labels import BENIGN, words_for_reports
from cypher.text import query

Receipt = tuple[str, str, str]  # an Idempotency-Key, its request's digest and its answer
_ATTEMPTS = 5
_SLOTS, _KEYS_PER_PAGE = 2**24, 100_000


class Stream:
    """One run of the service is one `:Import`. It needs no lock, so training never stalls it."""

    def __init__(self, client: Client, name: str) -> None:
        self.client, self._name = client, name
        self.import_id, self.rows = new_id(), 0
        self._dataset: Dataset | None = None
        # Marks the keys that may have a receipt, so that a new key costs no look-up.
        self._marks, after = bytearray(_SLOTS), ""
        while True:
            (row,) = client.read(
                query("stream/keys"), dataset=name, after=after, size=_KEYS_PER_PAGE
            )
            if not row["keys"]:
                break
            self._mark(row["keys"])
            after = row["keys"][-1]

    def receipts(self, keys: Iterable[str]) -> dict[str, Row]:
        if not (marked := [key for key in keys if self._marks[_slot(key)]]):
            return {}
        parameters = {"dataset": self._name, "keys": marked}
        rows = self.client.run_once(query("stream/receipts"), parameters, write=True)
        return {row["key"]: row for row in rows}

    def commit(
        self,
        dataset: Dataset,
        first_import: str | None,
        arrivals: list[Arrival],
        predictions: dict[str, Any],
        receipts: list[Receipt],
        changes: list[Row],
    ) -> int:
        """Return the dataset's new revision. After an error, the outcome is unknown.

        `first_import` tells the dataset from a later one of the same name. `changes` are to
        events that were sent again.
        """
        scope = {"dataset": self._name, "importId": self.import_id}
        if not self.rows:
            origin = {"firstImport": first_import}
            self.client.run_once(query("stream/begin"), scope | origin, write=True)
        if dataset is not self._dataset:
            self._dataset, self._text = dataset, _statement(dataset)
        parameters = scope | predictions | _columns(dataset, arrivals)
        parameters |= {"firstRow": self.rows + 1, "receipts": receipts}
        self._mark(key for key, _, _ in receipts)
        batch = [(self._text, parameters), *self._labelling(dataset, arrivals)]
        rows = self._run(batch + self._updating(dataset, changes))
        if not rows:
            raise GraphwardenError(f"Dataset {self._name!r} has been dropped or replaced.")
        self.rows += len(arrivals)
        return int(rows[0]["revision"])

    def _run(self, batch: list[Statement]) -> list[Row]:
        for _ in range(_ATTEMPTS):
            with suppress(TransientError):  # such as a deadlock with a load, which undoes it all
                return self.client.attempt(batch)
        return self.client.attempt(batch)

    def _labelling(self, dataset: Dataset, arrivals: list[Arrival]) -> list[Statement]:
        """As in a load, an entity takes the worst label of the events that it starts."""
        labelled = sorted((a for a in arrivals if a.label), key=lambda a: a.label != BENIGN)
        if dataset.undirected or not (worst := {a.source: a.label for a in labelled}):
            return []
        parameters = {"dataset": self._name, "keys": list(worst), "labels": list(worst.values())}
        parameters["labelSources"] = ["events"] * len(worst)
        update = query("load/update_entities", labels=["Entity"], properties={})
        return [(update, parameters), (query("load/classify"), parameters)]

    def _updating(self, dataset: Dataset, changes: list[Row]) -> list[Statement]:
        if not changes:
            return []
        scope = {"dataset": self._name, "undirected": dataset.undirected, "events": changes}
        scope |= {"keys": list({change["source"] for change in changes}), **words_for_reports()}
        steps = ("stream/update", "update/relabel", "load/classify")
        return [(query(step), scope) for step in steps]

    def _mark(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._marks[_slot(key)] = 1


def _slot(key: str) -> int:
    return zlib.crc32(key.encode()) % _SLOTS


def _columns(dataset: Dataset, arrivals: list[Arrival]) -> dict[str, Any]:
    columns = {f"p{n}": [a.values[n] for a in arrivals] for n in range(len(dataset.event_columns))}
    return columns | {
        "times": [arrival.time for arrival in arrivals],
        "types": [arrival.type for arrival in arrivals],
        "labels": [arrival.label for arrival in arrivals],
        "eventIds": list(map(dataset.key_of, arrivals)),
    }


def _statement(dataset: Dataset) -> str:
    def typed(value: str, kind: str | None) -> str:
        if kind != "datetime":
            return value
        moment = f"datetime.fromepoch({value} / 1000000, {value} % 1000000 * 1000)"
        return f"CASE WHEN {value} IS NOT NULL THEN {moment} END"

    columns = enumerate(dataset.event_columns)
    properties = {column.name: typed(f"$p{n}[i]", column.type) for n, column in columns}
    properties |= {"importId": "$importId", "row": "$firstRow + i", "label": "$labels[i]"}
    properties |= {"threatScore": "$scores[i]", "predictedType": "$predictedTypes[i]"}
    properties |= {"eventId": "$eventIds[i]", "time": typed("$times[i]", dataset.time_kind)}
    return query("stream/commit", properties=properties)
