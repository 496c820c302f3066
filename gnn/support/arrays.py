"""Array operations in forms that stay lean at tens of millions of rows."""

import gc
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_MANY = 1_000


def numbered(keys: Array) -> tuple[Array, Array]:
    """Like `np.unique` with its inverse, in half the memory."""
    order = keys.argsort()
    keys = keys[order]
    is_first, number = np.ones(len(keys), bool), np.empty(len(keys), np.int32)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    number[order] = is_first.cumsum(dtype=np.int32) - 1
    return keys[is_first], number


def ranks(ascending: Array) -> Array:
    """Return each value's place. Equal values share that of the first."""
    places = np.arange(len(ascending), dtype=np.int32)
    places[1:][ascending[1:] == ascending[:-1]] = 0
    return np.maximum.accumulate(places, out=places)


def distinct(entities: Array) -> Array:
    """Like `np.unique`, without sorting."""
    return np.flatnonzero(np.bincount(entities))


def thinned(rows: Array, most: int) -> Array:
    """Return evenly spaced rows, no more than `most`."""
    return rows[:: 1 + len(rows) // most]


def in_pieces(rows: Array, most: int) -> list[Array]:
    """Split the rows into pieces of about equal size, to bound the memory of a pass."""
    return np.array_split(rows, 1 + len(rows) // most)


def log1p_in_place(counts: Array) -> Array:
    """Like `np.log1p`, several times sooner. Counts do not need its precision near 0."""
    counts += 1
    return np.asarray(np.log(counts, out=counts))


def with_spare_rows(array: Array, count: int) -> Array:
    """Append rows of zeros, which take no memory until they are written."""
    if not count:
        return array
    larger = np.zeros((len(array) + count, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def places_among(ascending: Array, values: Array) -> Array:
    """Like `searchsorted`. Many values are looked up in order, which spares cache misses."""
    if values.size < _MANY:
        return np.asarray(ascending.searchsorted(values))
    order, places = values.argsort(axis=None), np.empty(values.size, np.int64)
    places[order] = ascending.searchsorted(values.ravel()[order])
    return places.reshape(values.shape)


def release_memory() -> None:
    """Hand back to the system what a finished stage has left with the allocators."""
    import pyarrow as pa

    gc.collect()
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()
