"""The hashes by which the stored records of names, logons and leases are known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cypher.client import Client
from cypher.text import query

_MILLISECOND = 1_000  # to which a record's hash rounds its time


class Part(NamedTuple):
    import_id: str
    hashes: NDArray[np.int64]


def stored_parts(client: Client, dataset: str, first: int, last: int) -> Iterator[Part]:
    """Yield the parts that may have records between these epoch microseconds."""
    span = {"first": first - _MILLISECOND, "last": last + _MILLISECOND}
    for part in client.read(query("context/hash_parts"), dataset=dataset, **span):
        (row,) = client.read(query("context/hashes"), id=part["id"])
        yield Part(part["importId"], np.frombuffer(row["hashes"], "<i8"))
