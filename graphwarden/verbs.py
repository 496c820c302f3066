"""What users can do with a dataset, written once for the commands, Python and the service.

A verb checks its input, takes the dataset's lock if it writes, and returns what `--json` prints.
What concerns the whole server, or is a single query, is a method of `Database`. Heavy imports wait
for the verb that needs them.
"""

import getpass
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cypher import cache
from cypher import dataset as datasets
from cypher.client import Row
from cypher.errors import InputError, require_choice
from cypher.moments import moment
from cypher.temporary import temporary_folder
from cypher.text import query
from gnn.anomalies.options import STATUSES
from gnn.learning import lightgbm_process
from gnn.learning.device_choice import device_name
from gnn.options import TASKS, TrainOptions
from graphwarden.allow_lists import with_files_read
from graphwarden.database import Database
from graphwarden.pipeline import writing
from loader.options import DEMOS, AttachOptions, LoadOptions

if TYPE_CHECKING:
    from torch_geometric.data import Data

    from gnn.live import Live
    from loader.verdicts import Verdict

type Result = dict[str, Any]


def demo(database: Database, scenario: str, options: TrainOptions) -> Result:
    from graphwarden.demo import demo

    require_choice("demo", scenario, DEMOS)
    _check_training(options)
    return demo(database, scenario, options)


def load(
    database: Database,
    dataset: str,
    files: list[Path],
    nodes: list[Path],
    options: LoadOptions,
    *,
    dry_run: bool = False,
) -> Result:
    if dry_run:
        from loader.load import load

        return load(database.client, dataset, files, nodes, options, dry_run=True)
    with writing(database, dataset) as pipeline, pipeline.keeping_cache():
        return pipeline.load(files, nodes, options)


def run(
    database: Database,
    dataset: str,
    files: list[Path],
    nodes: list[Path],
    loading: LoadOptions,
    training: TrainOptions,
) -> Result:
    _check_training(training)
    training = with_files_read(training)
    with writing(database, dataset) as pipeline:
        with pipeline.keeping_cache():
            loaded = pipeline.load(files, nodes, loading)
        with pipeline.keeping_cache(may_copy=True):
            tasks = pipeline.train_all(training)
        return {
            "dataset": dataset,
            "load": loaded,
            "tasks": tasks,
            "server": database.landing(dataset),
        }


def intel(
    database: Database, dataset: str, files: list[Path], forget: str | None, encoding: str | None
) -> Result:
    """Store the files' indicators, and match all of the dataset's against its traffic."""
    from loader import sources
    from loader.intel import feeds

    datasets.require(database.client, dataset)
    with temporary_folder() as folder:
        found = [source for path in files for source in sources.expand(path, folder)]
        read = feeds.read_all(found, encoding)
    with writing(database, dataset) as pipeline, pipeline.keeping_cache():
        return pipeline.intel(read, forget)


def attach(
    database: Database, dataset: str | None, options: AttachOptions, *, dry_run: bool = False
) -> Result:
    """Attach a graph or, with no options, list what there is to attach."""
    from loader.attach.membership import attach
    from loader.attach.survey import survey

    if options == AttachOptions():
        return survey(database.client)
    if dataset is None:
        raise InputError("Name the attached graph with --dataset NAME.")
    if dry_run:
        return attach(database.client, dataset, options, dry_run=True)
    with writing(database, dataset) as pipeline:
        return attach(pipeline.client, dataset, options)


def features(
    database: Database, dataset: str, algorithms: list[str] | None, concurrency: int | None
) -> Result:
    with writing(database, dataset) as pipeline, pipeline.keeping_cache():
        return pipeline.features(algorithms, concurrency)


def train(database: Database, dataset: str, task: str, options: TrainOptions) -> Result:
    if task not in TASKS:
        raise InputError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
    _check_training(options)
    with writing(database, dataset) as pipeline, pipeline.keeping_cache(may_copy=True):
        return pipeline.train([task], with_files_read(options))[0]


def predict(
    database: Database,
    dataset: str,
    origin: str | None,
    run_id: str | None,
    device: str | None,
    budget: int | None,
) -> Result:
    """Score the graph with the models in use here or on `origin`, or with one run's."""
    _check_device(device)
    with writing(database, dataset) as pipeline, pipeline.keeping_cache(may_copy=True):
        return {"dataset": dataset, "tasks": pipeline.predict(origin, run_id, device, budget)}


def explain(
    database: Database, dataset: str, entity: str | None, target: str | None, event: str | None
) -> Result:
    """Explain an entity, the link or event from it to a target, or an event by its id."""
    from graphwarden import explaining

    current = datasets.require(database.client, dataset)
    if event is not None and entity is None:
        return explaining.of_event(database.client, current, event)
    if event is not None or entity is None:
        raise InputError("Name either an entity, or an event with --event ID.")
    return explaining.explain(database.client, current, entity, target)


def explain_live(live: Live, entity: str) -> Result:
    """Like `explain`, from a graph that is in memory already."""
    from graphwarden.explaining import of_entity

    return of_entity(live, entity)


def follow(
    database: Database, dataset: str, last_rows: dict[str, int] | None = None
) -> tuple[Live, dict[str, str]]:
    """Return the graph with its published models, ready for new events, and the models' runs."""
    from graphwarden.explaining import read_live

    current = datasets.require(database.client, dataset)
    if not current.attached:
        return read_live(database.client, current, ("nodes", "events"), last_rows=last_rows)
    with writing(database, dataset) as pipeline:
        current = pipeline.current()
    return read_live(database.client, current, ("nodes", "events"))


def label(
    database: Database,
    dataset: str,
    subject: str | Path | None,
    verdict: str | None,
    *,
    event: str | None = None,
    by: str | None = None,
    note: str | None = None,
    encoding: str | None = None,
) -> Result:
    """Record a verdict on an entity or an event, or those of the file that `subject` names."""
    from loader.verdict_files import read
    from loader.verdicts import Verdict

    is_table = isinstance(subject, Path) or subject == "-"
    is_table |= subject is not None and _names_a_table(str(subject), verdict)
    if event is not None and verdict is not None and subject is None:
        verdicts = [Verdict(event, verdict, is_event=True)]
    elif event is not None or subject is None:
        raise InputError("Give ID VERDICT for an entity, --event ID VERDICT for an event, or FILE.")
    elif is_table:
        verdicts = read(
            Path(subject), datasets.require(database.client, dataset), encoding, verdict
        )
    elif verdict is not None:
        verdicts = [Verdict(str(subject), verdict)]
    else:
        raise InputError(f"{subject}: no such file. After an entityId, give its verdict.")
    return record(database, dataset, [v._replace(note=v.note or note) for v in verdicts], by)


def record(database: Database, dataset: str, verdicts: list[Verdict], by: str | None) -> Result:
    with writing(database, dataset) as pipeline, pipeline.keeping_cache():
        return pipeline.label(verdicts, by)


def _names_a_table(subject: str, verdict: str | None) -> bool:
    """Before a verdict, only a table's name is taken for a file: an entity may be called `7`."""
    is_named_so = bool(
        {*Path(subject.lower()).suffixes} & {".csv", ".tsv", ".xlsx", ".parquet", ".txt"}
    )
    return (verdict is None or is_named_so) and Path(subject).exists()


def incident(
    database: Database,
    incident_id: str,
    status: str,
    *,
    dataset: str | None = None,
    by: str | None = None,
    note: str | None = None,
    all_hosts: bool = False,
    until: str | None = None,
) -> Result:
    """Set an incident's status. No run changes that, so this needs no lock."""
    require_choice("--status", status := status.lower(), STATUSES)
    if (all_hosts or until is not None) and status != "dismissed":
        raise InputError("--all-hosts and --until go with --status dismissed.")
    client = database.client
    owners = [
        row["dataset"] for row in client.read(query("incidents/dataset"), incidentId=incident_id)
    ]
    if not (owners and dataset in (None, *owners)):
        raise InputError(f"There is no incident {incident_id!r}. `report incidents` lists them.")
    scope = {"incidentId": incident_id, "dataset": dataset or owners[0], "forAllHosts": all_hosts}
    decision: Row = {"status": status, "by": by or getpass.getuser(), "note": note}
    current = datasets.require(client, dataset or owners[0])
    decision["until"] = None if until is None else moment(current, "--until", until)
    decision["dated"] = current.is_dated
    with cache.following(client, current.name) as (counted, _):
        return counted.write(query("incidents/decide"), **scope, **decision)[0]


def alerts(
    database: Database,
    dataset: str,
    notify: list[str] | None,
    write_out: Callable[[Result], None] = lambda result: None,
    *,
    dry_run: bool = False,
) -> Result:
    """Return what is new since the last call. It counts as sent once `write_out` has returned."""
    from graphwarden.alerts.sending import send_new

    urls = os.environ.get("GRAPHWARDEN_NOTIFY", "").split() if notify is None else notify
    return send_new(database, dataset, urls, write_out, dry_run=dry_run)


def drop(
    database: Database,
    dataset: str,
    before: str | None,
    import_id: str | None,
    confirm: Callable[[str], None] = lambda question: None,
) -> Result:
    """Delete the dataset, or only its events before a time, or only one import."""
    datasets.require(database.client, dataset)
    if before is not None:
        confirm(f"Delete the events of dataset {dataset!r} from before {before}?")
    elif import_id is not None:
        confirm(f"Take import {import_id} back from dataset {dataset!r}?")
    else:
        confirm(f"Delete dataset {dataset!r}, with its runs and predictions?")
    with writing(database, dataset, recover=(before, import_id) != (None, None)) as pipeline:
        result = pipeline.drop(before, import_id)
    if database.embedded and (before, import_id) == (None, None):
        from graphwarden.analysts import browser

        browser.forget(database.embedded.pages, dataset)
    return result


def html(database: Database, dataset: str, path: Path, limit: int) -> Result:
    from graphwarden.analysts.page import write_page

    return write_page(database, dataset, path, limit)


def export(database: Database, dataset: str, folder: Path) -> Result:
    from graphwarden.analysts.export import export

    return export(database.client, dataset, folder)


def entities(database: Database, dataset: str) -> tuple[list[Row], str]:
    """Return every entity's properties and predictions, and the name of the one that is its id."""
    from graphwarden import tables

    current = datasets.require(database.client, dataset)
    return tables.entities(database.client, current), f"{current.prefix}entityId"


def events(database: Database, dataset: str) -> list[Row]:
    """Return every event's id, ends, properties and predictions."""
    from graphwarden import tables

    return tables.events(database.client, datasets.require(database.client, dataset))


def to_pyg(database: Database, dataset: str) -> Data:
    from gnn.pyg import as_data
    from gnn.store.pulled import Wanted
    from gnn.store.store import Store

    store = Store(database.client, datasets.require(database.client, dataset))
    return as_data(store.pull(Wanted(event_labels=True)).graph)


def _check_training(options: TrainOptions) -> None:
    lightgbm_process.require()
    _check_device(options.device)


def _check_device(name: str | None) -> None:
    """Refuse a wrong one before anything is written."""
    if name is not None:
        device_name(name)
