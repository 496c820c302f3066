"""A dataset's events as an Arrow file, of which only the changed rows are read again."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cypher.cache import Cache, Copy
from gnn.support.arrays import Array

log = logging.getLogger("graphwarden")

# It takes the columns' Cypher, and the internal ids of the events to read, or None for all.
type Fetch = Callable[[dict[str, Any], list[int] | None], pa.Table]


def read_through(cache: Cache, dataset: str, reading: dict[str, Any], fetch: Fetch) -> pa.Table:
    """Return what `fetch` gives for all events. `reading` is all that its result depends on."""
    wanted = list(reading["columns"])
    if found := _opened(cache, dataset, reading):
        table, changed, columns = found
        if not len(changed):
            return table.select(wanted)
        reading = reading | {"columns": columns}
        table = table.filter(pc.invert(pc.is_in(table["id"], pa.array(changed))))
        table = pa.concat_tables([table, fetch(columns, changed.tolist())])
    else:
        table = fetch(reading["columns"], None)
    if cache.changes:
        _keep(cache, dataset, table, reading)
    return table.select(wanted)


def _opened(
    cache: Cache, dataset: str, reading: dict[str, Any]
) -> tuple[pa.Table, Array, dict[str, Any]] | None:
    """Return the copy's rows, the ids of those that have changed, and its columns' Cypher."""
    with suppress(OSError, pa.ArrowInvalid):  # another command may have removed the files
        if (copy := cache.up_to_date(dataset)) and _covers(copy.reading, reading):
            table = pa.ipc.open_file(pa.memory_map(str(cache.folder / copy.file))).read_all()
            parts = [np.fromfile(cache.folder / name, np.int64) for name in copy.changed_files]
            changed = np.unique(np.concatenate([np.zeros(0, np.int64), *parts]))
            if len(table) == copy.rows and sum(map(len, parts)) == copy.changed_rows:
                return table, changed, copy.reading["columns"]
    return None


def _covers(kept: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """An event's `arrival` counts the imports before its own, so later ones do no harm."""
    return bool(
        all(kept["columns"].get(key) == column for key, column in wanted["columns"].items())
        and all(kept[key] == wanted[key] for key in ("types", "login"))
        and kept["imports"] == wanted["imports"][: len(kept["imports"])]
    )


def _keep(cache: Cache, dataset: str, table: pa.Table, reading: dict[str, Any]) -> None:
    cache.copies.pop(dataset, None)
    try:
        path = cache.new_file(".arrow")
        with pa.ipc.new_file(str(path), table.schema) as file:
            file.write_table(table)
    except OSError as error:
        log.warning("The cache of events cannot be written: %s.", error)
    else:
        cache.copies[dataset] = Copy(path.name, len(table), reading)
