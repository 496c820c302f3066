"""What a network's logs say beside its flows: names, logons and leases."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from gnn.support.arrays import Array

# Entities are numbered as in the graph, and those of the context follow. Times are epoch seconds.
_ENTITY, _TEXT = pa.int32(), pa.large_string()
_RECORD = {"source": _ENTITY, "time": pa.float64()}
LOOKUPS = pa.schema(
    _RECORD
    | {"domain": _ENTITY, "name": _TEXT, "server": _ENTITY, "is_unknown": pa.bool_()}
    | {"answers": _TEXT}  # addresses, joined by spaces
)
REQUESTS = pa.schema(
    _RECORD
    | {"target": _ENTITY, "name": _TEXT, "server": _ENTITY, "via_proxy": pa.bool_()}
    | dict.fromkeys(("port", "source_port", "requested_port"), pa.int32())
)
LOGONS = pa.schema(
    _RECORD
    | {"target": _ENTITY, "account": _ENTITY, "success": pa.bool_(), "protocol": _TEXT}
    | {"logon_type": pa.int32()}
)
LEASES = pa.schema({"time": pa.float64(), "machine": _ENTITY, "address": _ENTITY, "name": _TEXT})


@dataclass(frozen=True)
class Context:
    keys: Array = field(default_factory=lambda: np.zeros(0, object))  # domains, users and machines
    lookups: pa.Table = field(default_factory=LOOKUPS.empty_table)
    requests: pa.Table = field(default_factory=REQUESTS.empty_table)
    logons: pa.Table = field(default_factory=LOGONS.empty_table)
    leases: pa.Table = field(default_factory=LEASES.empty_table)

    def __len__(self) -> int:
        return len(self.lookups) + len(self.requests) + len(self.logons)

    def lease_rows(self) -> Iterator[tuple[float, int, int]]:
        time, machine, address = (
            self.leases[name].to_pylist() for name in ("time", "machine", "address")
        )
        return zip(time, machine, address, strict=True)

    def activity(self) -> tuple[Array, Array]:
        """Return the host and the time of each lookup, request and logon."""
        tables = self.lookups, self.requests, self.logons
        source, time = (
            np.concatenate([table[column].to_numpy() for table in tables])
            for column in ("source", "time")
        )
        return source, time
