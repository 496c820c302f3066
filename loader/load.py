"""Loading files into a dataset, and saying what was understood."""

from copy import deepcopy
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any

from cypher import dataset as datasets
from cypher.client import Client
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.text import query
from loader.options import LoadOptions
from loader.spool import FACT_ID, Import, Stored, spooled


def load(
    client: Client,
    name: str,
    files: list[Path],
    nodes: list[Path],
    options: LoadOptions,
    *,
    simulated: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Check every file, then write them all. Unless a dry run, call it under the lock."""
    if not (files or nodes or options.role):
        raise InputError("Name a file of events, or a node table with --nodes.")
    if not (files or nodes):  # only the roles are to change
        datasets.require(client, name)
    dataset = _destination(client, name, simulated)
    roles_before = deepcopy((dataset.roles, dataset.given_roles))
    # Arrow and NumPy are imported on another core while DuckDB checks the files.
    Thread(target=import_module, args=["loader.writer"]).start()
    with spooled(dataset, files, nodes, options, _stored(client, dataset)) as spool:
        from loader.batches import Batches
        from loader.writer import Writer, write_names

        summary = {
            "dataset": name,
            "simulated": simulated,
            "dryRun": dry_run,
            "files": [_describe(spool.dataset, file) for file in spool.files],
            "nameLogs": spool.name_logs,
            "roles": spool.dataset.roles,
            "skipped": spool.skipped,
            "damaged": spool.damaged,
            "events": sum(file.rows for file in spool.imports if file.holds == "events"),
            "entities": 0,
            "newEntities": None if dry_run else 0,
        }
        if spool.imports:
            batches = Batches(spool)
            summary["entities"] = batches.entity_count
            if not dry_run:
                summary["newEntities"] = Writer(client, spool, batches).write()
        elif (spool.dataset.roles, spool.dataset.given_roles) != roles_before and not dry_run:
            client.write_together([spool.dataset.save()])
        if spool.name_logs and not dry_run:
            summary["namedHosts"] = write_names(client, spool)
    return summary


def _destination(client: Client, name: str, simulated: bool) -> Dataset:
    dataset = datasets.find(client, name)
    if dataset is None:
        datasets.require_unused(client, name)
        return Dataset(name, simulated=simulated)
    if dataset.attached:
        raise InputError(f"Dataset {name!r} is your own attached graph. Load into another.")
    if dataset.simulated != simulated:
        held = "simulated" if dataset.simulated else "your own"
        raise InputError(
            f"Dataset {name!r} holds {held} data, and simulated and real data are never mixed. "
            "Use another name, or drop it first."
        )
    return dataset


def _stored(client: Client, dataset: Dataset) -> Stored:
    if not dataset.revision:
        return Stored([], [])
    imports = client.read(query("load/imports"), dataset=dataset.name)
    has_facts = any(column.name == FACT_ID for column in dataset.event_columns)
    facts = client.read(query("load/fact_ids"), dataset=dataset.name) if has_facts else []
    return Stored(
        [record for record in imports if record["status"] == "complete"],
        [row["factId"] for row in facts],
    )


def _describe(dataset: Dataset, file: Import) -> dict[str, Any]:
    checked = file.checked
    time_kind = dataset.time_kind if file.holds == "events" else dataset.entity_time_kind
    times = [time for time in checked.time_range if time is not None]
    if time_kind == "datetime":
        epoch = datetime.fromtimestamp(0, UTC)
        times = [(epoch + timedelta(microseconds=time)).isoformat() for time in times]
    return {
        "file": file.staged.name,
        "format": checked.layout.format,
        "holds": file.holds,
        "storedAs": checked.groups,
        "rows": file.rows,
        "records": checked.records,
        "rowsAlreadyLoaded": file.skipped,
        "lastLineWaits": file.staged.line_waits,
        "roles": checked.roles,
        "numbers": [column.name for column in checked.properties if column.use == "number"],
        "categories": [column.name for column in checked.properties if column.use == "category"],
        "storedOnly": [column.name for column in checked.properties if column.use == "none"],
        "leftOut": checked.left_out,
        "rowsLeftOut": checked.dropped,
        "labels": checked.labels,
        "timeRange": times or None,
    }
