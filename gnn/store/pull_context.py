"""Reading a dataset's lookups, requests, logons and leases."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cypher.client import Client
from cypher.context import HOST, LEASED, LOGGED_ON, QUERIED, REQUESTED
from cypher.dataset import Dataset
from gnn.graph import context
from gnn.graph.context import Context
from gnn.store.pull_events import event_pages
from gnn.store.selection import Selection
from gnn.support.arrays import Array

_ANSWERS = "trim(reduce(text = '', address IN e.answers | text + ' ' + address))"


class ContextReader:
    """`keys` and `node_ids` are those of the graph's entities, and then of the context's."""

    def __init__(
        self, client: Client, dataset: Dataset, keys: Array, node_ids: Array, entities: int
    ) -> None:
        self._client, self._dataset, self._entities = client, dataset, entities
        self._keys, self._node_ids = keys, node_ids
        self._host_ids = pa.array(
            [key.removeprefix(f"{HOST}:") for key in keys[:entities]], pa.large_string()
        )

    def read(self) -> Context:
        return Context(
            self._keys[self._entities :],
            self._lookups(),
            self._requests(),
            self._logons(),
            self._leases(),
        )

    def _lookups(self) -> pa.Table:
        texts = {"name": "e.name", "server": "e.server", "answers": _ANSWERS}
        found = self._fetch(QUERIED, texts, {"is_unknown": "e.responseCode = 'NXDOMAIN'"})
        own = {"source": found["start"], "domain": found["end"]}
        return _table(context.LOOKUPS, found | own | {"server": self._hosts(found["server"])})

    def _requests(self) -> pa.Table:
        numbers = {"port": "e.port", "source_port": "e.sourcePort"}
        numbers |= {"requested_port": "e.requestedPort", "via_proxy": "coalesce(e.viaProxy, false)"}
        found = self._fetch(REQUESTED, {"name": "e.name", "server": "e.server"}, numbers)
        own = {"source": found["start"], "target": found["end"]}
        return _table(context.REQUESTS, found | own | {"server": self._hosts(found["server"])})

    def _logons(self) -> pa.Table:
        texts = {"source": "e.source", "protocol": "e.protocol"}
        found = self._fetch(LOGGED_ON, texts, {"success": "e.success", "logon_type": "e.logonType"})
        source = self._hosts(found["source"])
        account = pc.if_else(pc.equal(found["start"], source), None, found["start"])
        own = {"source": source, "target": found["end"], "account": account}
        return _table(context.LOGONS, found | own)

    def _leases(self) -> pa.Table:
        found = self._fetch(LEASED, {"name": "e.hostName"}, {})
        return _table(context.LEASES, found | {"machine": found["start"], "address": found["end"]})

    def _fetch(
        self, stored_as: str, texts: dict[str, str], numbers: dict[str, str]
    ) -> dict[str, pa.ChunkedArray]:
        dataset = replace(self._dataset, event_types=[stored_as])
        selection = Selection(dataset)
        selection.identifier("start", "source")
        selection.identifier("end", "target")
        selection.number("time", "e.time.epochMillis / 1e3")
        for name, value in texts.items():
            selection.text(name, value)
        for name, value in numbers.items():
            selection.number(name, f"toInteger({value})")
        sources, size = np.sort(self._node_ids).tolist(), selection.page_size(self._client)
        table = selection.fetch(self._client, event_pages(self._client, dataset, sources, size))
        found = {name: table[name] for name in ("time", *texts)}
        for end in ("start", "end"):
            found[end] = pc.index_in(table[end], pa.array(self._node_ids))
        return found | {
            name: pc.if_else(pc.is_nan(table[name]), None, table[name]) for name in numbers
        }

    def _hosts(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.index_in(ids, self._host_ids)


def _table(schema: pa.Schema, columns: dict[str, pa.ChunkedArray]) -> pa.Table:
    """Its order depends on the data, and not on where Neo4j stored it."""
    table = pa.table({name: columns[name] for name in schema.names}).cast(schema)
    is_whole = pc.is_valid(table["source" if "source" in schema.names else "machine"])
    order = dict.fromkeys(["time", *schema.names], "ascending")
    return table.filter(is_whole).sort_by(list(order.items()))
