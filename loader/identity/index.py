"""Finding the stored events that rows may be, without scanning the dataset.

A Neo4j index on events would slow every load. Instead, each batch of events leaves one
`:GraphwardenIndex` node, with their internal ids and two arrays of hashes: of their places (ends
and time) and of their keys. It only proposes candidates, which are then read and compared, so an
entry that has become wrong does no harm.

Writers that do not hash, such as the service, leave ids on `:GraphwardenArrivals` nodes, which the
next load takes in.
"""

import logging
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from cypher.client import Client
from cypher.dataset import Dataset
from cypher.paging import entity_ids, in_parallel, pages
from cypher.scratch import scratch
from cypher.text import query
from loader.identity.keys import SAME_START_MICROSECONDS
from loader.identity.states import Shape, fetch, insert, plain

log = logging.getLogger("graphwarden")

Hashes = NDArray[np.uint64]

HASH_COLUMNS = "place_hash UBIGINT, key_hash UBIGINT, serial BIGINT"

_EVENTS_PER_PART, _PARTS_PER_PAGE = 10_000, 100
_FILTER_SIZE = 2**24


def place_sql(undirected: bool) -> str:
    """Return SQL for an event's ends and time, as one text."""
    ends = f"{plain('source')}, {plain('target')}"
    ends = f"least({ends}), greatest({ends})" if undirected else ends
    return f"concat_ws(chr(1), {ends}, TRY_CAST(time::DOUBLE AS BIGINT))"


def hashes_sql(undirected: bool) -> str:
    """The hashes are stored, so they must be ones that no new version of DuckDB changes.

    Many keys count upwards. The number at their end then tells which parts cannot hold them.
    """
    digits = rf"regexp_extract({plain('key')}, '\d{{1,15}}$')"
    return (
        f"md5_number_lower({place_sql(undirected)}) AS place_hash, "
        f"md5_number_lower({plain('key')}) AS key_hash, ('0' || {digits})::BIGINT AS serial"
    )


def part_properties(events: pa.RecordBatch) -> dict[str, Any]:
    """Return what a part holds beside the ids, for a batch with the columns of `hashes_sql`."""

    def packed(hashes: pa.Array) -> bytes:
        return bytes(hashes.fill_null(0).to_numpy().astype("<u8").tobytes())

    times, serials = (pc.min_max(events[name]).as_py() for name in ("time", "serial"))
    return {
        "places": packed(events["place_hash"]),
        "keys": None if serials["min"] is None else packed(events["key_hash"]),
        **{"earliest": times["min"], "latest": times["max"]},
        **{"firstSerial": serials["min"], "lastSerial": serials["max"]},
    }


class EventIndex:
    """Reading writes nothing. `save` stores what had to be hashed anew."""

    def __init__(
        self, client: Client, db: DuckDBPyConnection, dataset: Dataset, has_new_key: bool = False
    ) -> None:
        """`has_new_key` says that a column of stored events is a key from now on."""
        self._client, self._db, self._dataset = client, db, dataset
        self._is_void = False
        self._arrivals: list[int] = []
        db.execute(f"CREATE TABLE unindexed (id BIGINT, time DOUBLE, {HASH_COLUMNS})")
        if not dataset.revision:
            return
        (state,) = client.read(query("index/state"), dataset=dataset.name)
        self._is_void = has_new_key or not state["isValid"]
        self._arrivals = state["arrivals"]
        if self._is_void:
            log.info("Indexing the stored events, once ...")
        self._hash(event_ids(client, dataset.name) if self._is_void else self._arrived_ids())

    def candidates(self, wanted: str, *, any_time: bool) -> list[int]:
        """Return the events that have a hash of the query `wanted`, which also gives `time`.

        With `any_time`, a key is looked for outside the span of these times too.
        """
        db = self._db
        ((earliest, latest, *serials),) = db.execute(
            f"SELECT min(time), max(time), min(serial), max(serial) FROM ({wanted})"
        ).fetchall()
        found = db.execute(
            f"""SELECT id FROM unindexed WHERE place_hash IN (SELECT place_hash FROM ({wanted}))
            UNION SELECT id FROM unindexed WHERE key_hash IN (SELECT key_hash FROM ({wanted}))"""
        ).fetchall()
        ids = {own for (own,) in found}
        if self._is_void:
            return sorted(ids)
        slack = SAME_START_MICROSECONDS if self._dataset.time_kind == "datetime" else 0
        times = None if earliest is None else [earliest - slack, latest + slack]
        ids.update(self._search("places", f"SELECT place_hash FROM ({wanted})", times, None))
        if serials[0] is not None:
            keys = f"SELECT key_hash FROM ({wanted}) WHERE key_hash NOTNULL"
            ids.update(self._search("keys", keys, None if any_time else times, serials))
        return sorted(ids)

    def read(self, shape: Shape, ids: list[int], table: str) -> None:
        """Add these events to a table of their shape."""
        id_pages = pages(ids, shape.page_size(self._client))
        columns = shape.in_graph(self._dataset)
        for page in fetch(self._client, self._dataset, "events", columns, id_pages):
            insert(self._db, table, page)

    def save(self) -> None:
        client, scope = self._client, {"dataset": self._dataset.name}
        if self._is_void:
            client.write(query("index/set_valid"), isValid=False, **scope)
            client.run_once(query("index/clear"), scope, write=True)

        def save_part(events: pa.RecordBatch) -> None:
            part = part_properties(events) | {"ids": events["id"].to_pylist()}
            client.write(query("index/add"), part=part, **scope)

        parts = self._db.sql("FROM unindexed ORDER BY time").to_arrow_reader(_EVENTS_PER_PART)
        for _ in in_parallel(save_part, parts):
            pass
        for page in pages(self._arrivals, client.batch_size()):
            client.write(query("index/forget_arrivals"), ids=page, **scope)
        if self._is_void:
            client.write(query("index/set_valid"), isValid=True, **scope)
        self._is_void, self._arrivals = False, []
        self._db.execute("DELETE FROM unindexed")

    def _arrived_ids(self) -> Iterator[int]:
        for page in pages(self._arrivals, _EVENTS_PER_PART):
            yield from self._client.read(query("index/arrived_ids"), ids=page)[0]["ids"]

    def _hash(self, ids: Iterable[int]) -> None:
        dataset = self._dataset
        shape = Shape("events", [], dataset.time_kind)
        columns = shape.in_graph(dataset)
        columns = {name: columns[name] for name in ("id", "source", "target", "time", "key")}
        id_pages = map(list, batched(ids, shape.page_size(self._client), strict=False))
        for page in fetch(self._client, dataset, "events", columns, id_pages):
            insert(self._db, "unindexed", page, f"id, time, {hashes_sql(dataset.undirected)}")

    def _search(
        self, array: str, hashes: str, times: list[float] | None, serials: list[int] | None
    ) -> Iterator[int]:
        """Look for the hashes in one array of each part that reaches into both spans."""
        client = self._client
        scope = {"dataset": self._dataset.name, "times": times, "serials": serials}
        (parts,) = client.read(query("index/parts"), **scope)
        if not parts["ids"]:
            return iter(())
        wanted = _HashSet(*self._db.execute(hashes).fetchnumpy().values())

        def search(part_ids: list[int]) -> list[int]:
            hits = [
                {"part": row["part"], "positions": positions}
                for row in client.read(query("index/hashes", array=array), ids=part_ids)
                if (positions := wanted.positions_in(np.frombuffer(row["hashes"], "<u8")))
            ]
            return client.read(query("index/ids_at"), hits=hits)[0]["ids"] if hits else []

        return chain.from_iterable(in_parallel(search, pages(parts["ids"], _PARTS_PER_PAGE)))


class _HashSet:
    def __init__(self, hashes: Any) -> None:
        self._sorted: Hashes = np.sort(hashes)
        # One look into this table rules out nearly every hash, far faster than a search.
        self._filter = np.zeros(_FILTER_SIZE, bool)
        self._filter[hashes & (_FILTER_SIZE - 1)] = True

    def positions_in(self, hashes: Hashes) -> list[int]:
        likely = np.flatnonzero(self._filter[hashes & (_FILTER_SIZE - 1)])
        nearest = self._sorted.take(self._sorted.searchsorted(hashes[likely]), mode="clip")
        return list(likely[nearest == hashes[likely]].tolist())


def expire(client: Client, dataset: Dataset, before: float) -> None:
    """Forget the events from before this time, in epoch microseconds or steps."""
    scope = {"dataset": dataset.name}
    client.run_once(query("index/expire"), scope | {"before": before}, write=True)
    # A dataset that is only ever served has no load that would take its arrivals in.
    if client.read(query("index/state"), **scope)[0]["arrivals"]:
        with scratch("Indexing the service's events") as (db, _):
            EventIndex(client, db, dataset).save()


def event_ids(client: Client, dataset: str, import_ids: list[str] | None = None) -> Iterator[int]:
    """Scan the dataset for its relationships, or for the events of these imports."""
    for page in pages(entity_ids(client, dataset), client.batch_size()):
        scope = {"dataset": dataset, "importIds": import_ids}
        yield from sorted(
            client.read(query("remove/relationship_ids"), ids=page, **scope)[0]["ids"]
        )
