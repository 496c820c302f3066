"""Loading files into a dataset, and saying what was understood."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from cypher import dataset as datasets
from cypher.client import Client
from cypher.errors import InputError
from cypher.text import query
from loader.options import LoadOptions
from loader.spool import Import, Spool, spooled
from loader.writer import Writer


def load(
    client: Client,
    name: str,
    files: list[Path],
    nodes: list[Path],
    options: LoadOptions,
    *,
    simulated: bool = False,
) -> dict[str, Any]:
    """Check every file, then write them all. Call it under the dataset's lock."""
    if not files and not nodes:
        raise InputError("Name a file of events, or a node table with --nodes.")
    dataset = datasets.find(client, name) or datasets.Dataset(name, simulated=simulated)
    if dataset.simulated != simulated:
        held = "simulated" if dataset.simulated else "your own"
        raise InputError(
            f"Dataset {name!r} holds {held} data, and simulated and real data are never mixed. "
            "Use another name, or drop it first."
        )
    earlier = client.read(query("load/imports"), dataset=name)
    with spooled(dataset, files, nodes, options, earlier) as spool:
        summary = {
            "dataset": name,
            "simulated": simulated,
            "files": [_describe(spool, file) for file in spool.files],
            "events": sum(file.rows for file in spool.imports if file.holds == "events"),
            "entities": 0,
            "newEntities": 0,
        }
        if spool.imports:
            writer = Writer(client, spool)
            writer.write()
            summary |= {"entities": writer.entities, "newEntities": writer.new_entities}
    return summary


def _describe(spool: Spool, file: Import) -> dict[str, Any]:
    checked, dataset = file.checked, spool.dataset
    time_kind = dataset.time_kind if file.holds == "events" else dataset.entity_time_kind
    times = [time for time in checked.time_range if time is not None]
    if time_kind == "datetime":
        epoch = datetime.fromtimestamp(0, UTC)
        times = [(epoch + timedelta(microseconds=time)).isoformat() for time in times]
    return {
        "file": checked.file,
        "importId": file.import_id if file.rows else None,
        "format": checked.format,
        "holds": file.holds,
        "kind": checked.kind,
        "eventType": checked.event_type or None,
        "rows": file.rows,
        "rowsAlreadyLoaded": file.skipped,
        "roles": checked.roles,
        "numbers": [column.name for column in checked.properties if column.use == "number"],
        "categories": [column.name for column in checked.properties if column.use == "category"],
        "storedOnly": [column.name for column in checked.properties if column.use == "none"],
        "leftOut": checked.left_out,
        "labels": checked.labels,
        "timeRange": times or None,
    }
