"""Writing the checked records of names, logons and leases, each once however often it is loaded.

A record is known by its hash. Each import keeps the hashes of all its records, also of those that
another import stored first, so that it can inherit them when that one is taken back.
"""

import json
from collections import Counter
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from cypher import context
from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.errors import GraphwardenError
from cypher.paging import in_parallel, pages
from cypher.progress import tracked
from cypher.text import query
from loader.context.hashes import stored_parts
from loader.context.records import PROPERTIES, ContextLog

MOST_NAMES = 20  # a content network's address may serve thousands

_RECORDS_PER_BATCH, _HASHES_PER_PART = 4_000, 100_000
_DAY = 86_400_000_000


class ContextWriter:
    def __init__(
        self, client: Client, db: DuckDBPyConnection, dataset: Dataset, logs: list[ContextLog]
    ) -> None:
        self._client, self._db, self._dataset, self._logs = client, db, dataset, logs
        self._scope: Row = {"dataset": dataset.name}

    def compare(self) -> None:
        """Find out which records are new, and set each log's count of them."""
        self._add_derived_records()
        self._read_stored_hashes()
        # To the millisecond, as shippers round there. Equal records of one file are repeats.
        self._db.execute(
            """CREATE TABLE hashed AS WITH keyed AS (
                SELECT *, rowid AS place, concat_ws('|', type, start_id, end_id, time // 1000, name,
                    server, sourcePort, queryType, source, success, protocol) AS identity
                FROM records
            ), numbered AS (
                SELECT * EXCLUDE (identity), (md5_number_upper(identity || '|' || row_number()
                    OVER (PARTITION BY import_id, identity ORDER BY place)) >> 1)::BIGINT AS hash
                FROM keyed
            )
            SELECT *, place = min(place) OVER (PARTITION BY hash)
                      AND hash NOT IN (FROM stored_hashes) AS is_new FROM numbered"""
        )
        counts = "SELECT (import_id, type), count(*) FROM hashed WHERE is_new GROUP BY ALL"
        new = Counter(dict(self._db.execute(counts).fetchall()))
        for log in self._logs:
            log.new = new[log.import_id, log.stored_as]

    def write(self, earlier: list[Row]) -> int:
        """Store the new records, and return the number of new entities."""
        client, dataset = self._client, self._dataset
        with_news = "SELECT DISTINCT import_id FROM hashed WHERE is_new"
        changing = {import_id for (import_id,) in self._db.execute(with_news).fetchall()}
        loaded = {(record["contentHash"], record["reading"]) for record in earlier}
        imports = [
            record
            for record in map(_as_import, self._logs)
            if record["importId"] in changing
            or (record["contentHash"], record["reading"]) not in loaded
        ]
        if not imports:
            return 0
        client.write(query("load/begin"), imports=imports, **self._scope)
        new_entities = self._add_entities()
        for record in imports:
            self._add_hashes(record["importId"])
        self._add_relationships()
        dataset.time_kind, dataset.has_context = "datetime", True
        dataset.entity_kinds = dataset.entity_kinds or [context.HOST]
        client.write_together([dataset.save(), (query("load/complete"), self._scope)])
        return new_entities

    def name_hosts(self) -> int:
        """Add the names to hosts that the dataset has. Doing so twice changes nothing."""
        batches = self._db.sql(
            f"""SELECT id, list_sort(list(DISTINCT name))[:{MOST_NAMES}] AS names,
                list_sort(list(DISTINCT name) FILTER (is_resolved))[:{MOST_NAMES}] AS resolved
            FROM (
                SELECT end_id AS id, name, true AS is_resolved FROM records
                WHERE type = '{context.RESOLVED_TO}'
                UNION SELECT server, name, false FROM records
                WHERE type = '{context.REQUESTED}' AND server NOT IN (
                    SELECT server FROM records WHERE viaProxy AND server NOTNULL)
            ) GROUP BY id"""
        ).to_arrow_reader(self._client.batch_size(_RECORDS_PER_BATCH))
        return sum(
            self._client.write(
                query("load/names"),
                keys=batch["id"].to_pylist(),
                names=batch["names"].to_pylist(),
                resolved=batch["resolved"].to_pylist(),
                most=MOST_NAMES,
                **self._scope,
            )[0]["hosts"]
            for batch in batches
        )

    def _add_derived_records(self) -> None:
        """Once a day: what a name resolved to, of the hosts that we have, and where a user sat."""
        db, day = self._db, f"time // {_DAY} * {_DAY} AS time"
        answers = [
            a for (a,) in db.execute("SELECT DISTINCT unnest(answers) FROM records").fetchall()
        ]
        hosts = [
            row["key"]
            for keys in pages(answers, self._client.batch_size())
            for row in self._client.read(query("label/find"), keys=keys, **self._scope)
        ]
        db.from_arrow(pa.table({"id": pa.array(hosts, pa.string())})).create("answered_hosts")
        common = f"import_id, {day}, '{context.HOST}' AS end_kind"
        db.execute(
            f"""INSERT INTO records BY NAME SELECT * FROM (
                SELECT DISTINCT {common}, '{context.RESOLVED_TO}' AS type, end_kind AS start_kind,
                    end_id AS start_id, address AS end_id, name
                FROM (SELECT *, unnest(answers) AS address FROM records)
                WHERE address IN (FROM answered_hosts)
                UNION BY NAME
                SELECT DISTINCT {common}, '{context.CAME_FROM}' AS type, start_kind, start_id,
                    source AS end_id
                FROM records WHERE start_kind = '{context.USER}'
            ) ORDER BY ALL"""
        )

    def _read_stored_hashes(self) -> None:
        ((first, last),) = self._db.execute("SELECT min(time), max(time) FROM records").fetchall()
        self._db.execute("CREATE TABLE stored_hashes (hash BIGINT)")
        for part in stored_parts(self._client, self._dataset.name, first, last):
            self._db.from_arrow(pa.table({"hash": part.hashes})).insert_into("stored_hashes")

    def _add_entities(self) -> int:
        """Hosts come first, so that a domain or a user with a host's id gives way."""
        self._db.execute("CREATE TABLE entity_ids (kind VARCHAR, id VARCHAR, key VARCHAR)")
        created = 0
        for kind in (context.HOST, *context.CONTEXT_KINDS):
            mentions = self._db.execute(
                """SELECT id, arg_min(import_id, place) FROM (
                    SELECT start_kind AS kind, start_id AS id, import_id, place, is_new FROM hashed
                    UNION ALL SELECT end_kind, end_id, import_id, place, is_new FROM hashed
                ) WHERE is_new AND kind = ? GROUP BY id ORDER BY id""",
                [kind],
            ).fetchall()
            text = query("context/entities", kind=kind)
            for page in pages(mentions, self._client.batch_size(_RECORDS_PER_BATCH)):
                (found,) = self._client.write(text, mentions=page, kind=kind, **self._scope)
                created += found["created"]
                ids = {"kind": [kind] * len(page), "id": found["ids"], "key": found["keys"]}
                self._db.from_arrow(pa.table(ids)).insert_into("entity_ids")
        return created

    def _add_hashes(self, import_id: str) -> None:
        for part in self._db.sql(
            "SELECT time, hash FROM hashed WHERE import_id = ? ORDER BY time", params=[import_id]
        ).to_arrow_reader(_HASHES_PER_PART):
            self._client.write(
                query("context/add_hashes"),
                importId=import_id,
                first=part["time"][0].as_py(),
                last=part["time"][-1].as_py(),
                hashes=part["hash"].to_numpy().astype("<i8").tobytes(),
                **self._scope,
            )

    def _add_relationships(self) -> None:
        size = self._client.batch_size(_RECORDS_PER_BATCH)
        counts = "SELECT type, count(*) FROM hashed WHERE is_new GROUP BY type ORDER BY type"
        for stored_as, count in self._db.execute(counts).fetchall():
            batches = self._db.sql(
                """SELECT hashed.*, s.key AS start_key, e.key AS end_key FROM hashed
                JOIN entity_ids s ON (s.kind, s.id) = (start_kind, start_id)
                JOIN entity_ids e ON (e.kind, e.id) = (end_kind, end_id)
                WHERE is_new AND type = ? ORDER BY start_key, end_key""",
                params=[stored_as],
            ).to_arrow_reader(size)
            written = in_parallel(partial(self._add_batch, stored_as), batches)
            for _ in tracked(written, f"Writing {count:,} {stored_as}", ceil(count / size)):
                pass

    def _add_batch(self, stored_as: str, batch: pa.RecordBatch) -> None:
        both_ends = pa.concat_arrays([batch["start_key"], batch["end_key"]]).dictionary_encode()
        ends = both_ends.indices.to_pylist()
        seconds, microseconds = np.divmod(batch["time"].to_numpy(), 1_000_000)
        values = {name: batch[name] for name in PROPERTIES if batch[name].null_count < len(batch)}
        values |= {"importId": batch["import_id"], "recordHash": batch["hash"]}
        properties = {name: f"${name}[i]" for name in values}
        properties["time"] = "datetime.fromepoch($seconds[i], $nanos[i])"
        (row,) = self._client.write(
            query("context/create", type=stored_as, properties=properties),
            keys=both_ends.dictionary.to_pylist(),
            starts=ends[: len(batch)],
            ends=ends[len(batch) :],
            seconds=seconds.tolist(),
            nanos=(microseconds * 1000).tolist(),
            **{name: column.to_pylist() for name, column in values.items()},
            **self._scope,
        )
        if row["created"] != len(batch):
            raise GraphwardenError(
                f"Entities of dataset {self._dataset.name!r} were deleted during the load. "
                "Run it again."
            )


def _as_import(log: ContextLog) -> Row:
    return {
        "importId": log.import_id,
        "file": Path(log.staged.name).name,
        "holds": "context",
        "contentHash": log.staged.sha256,
        "rows": log.new,
        "updated": 0,
        "alreadyStored": log.rows - log.new,
        "reading": json.dumps({"format": log.format}),
    }
