"""What users can do with a dataset, written once for the commands, Python and the service.

A verb checks its input, takes the dataset's lock if it writes, and returns what `--json` prints.
What concerns the whole server, or is a single query, is a method of `Database`. Heavy imports wait
for the verb that needs them.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cypher import dataset as datasets
from cypher.client import Row
from cypher.errors import InputError
from cypher.text import query
from gnn.options import TASKS, TrainOptions
from graphwarden.database import Database
from graphwarden.pipeline import writing
from loader.options import AttachOptions, LoadOptions

if TYPE_CHECKING:
    from torch_geometric.data import Data

    from gnn.live import Live

type Result = dict[str, Any]

_ENTITIES_PER_PAGE = 20_000


def demo(database: Database, options: TrainOptions) -> Result:
    from graphwarden.demo import demo

    _check_device(options.device)
    return demo(database, options)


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
    with writing(database, dataset) as pipeline:
        return pipeline.load(files, nodes, options)


def run(
    database: Database,
    dataset: str,
    files: list[Path],
    nodes: list[Path],
    loading: LoadOptions,
    training: TrainOptions,
) -> Result:
    _check_device(training.device)
    with writing(database, dataset) as pipeline:
        return {
            "dataset": dataset,
            "load": pipeline.load(files, nodes, loading),
            "tasks": pipeline.train_all(training),
            "server": database.landing(dataset),
        }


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
    with writing(database, dataset) as pipeline:
        return pipeline.features(algorithms, concurrency)


def train(database: Database, dataset: str, task: str, options: TrainOptions) -> Result:
    if task not in TASKS:
        raise InputError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
    _check_device(options.device)
    with writing(database, dataset) as pipeline:
        return pipeline.train([task], options)[0]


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
    with writing(database, dataset) as pipeline:
        return {"dataset": dataset, "tasks": pipeline.predict(origin, run_id, device, budget)}


def explain(database: Database, dataset: str, entity: str, target: str | None) -> Result:
    from graphwarden.explaining import explain

    return explain(database.client, datasets.require(database.client, dataset), entity, target)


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
    return read_live(database.client, current, ("nodes",))


def label(
    database: Database,
    dataset: str,
    subject: str | Path,
    verdict: str | None,
    *,
    by: str | None = None,
    note: str | None = None,
    encoding: str | None = None,
) -> Result:
    """Record a verdict on an entity or, without one, those in the file that `subject` names."""
    from loader.verdicts import Verdict, read

    if verdict is not None:
        verdicts = [Verdict(str(subject), verdict)]
    elif subject == "-" or Path(subject).exists():
        verdicts = read(Path(subject), encoding)
    else:
        raise InputError(f"{subject}: no such file. After an entityId, give its verdict.")
    with writing(database, dataset) as pipeline:
        return pipeline.label(verdicts, by, note)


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
        return pipeline.drop(before, import_id)


def html(database: Database, dataset: str, path: Path) -> Result:
    from graphwarden.analysts.page import write_page

    return write_page(database, dataset, path)


def export(database: Database, dataset: str, folder: Path) -> Result:
    from graphwarden.analysts.export import export

    return export(database.client, dataset, folder)


def entities(database: Database, dataset: str) -> tuple[list[Row], str]:
    """Return every entity's properties and predictions, and the name of the one that is its id."""
    from cypher.paging import entity_ids, in_parallel, pages

    client, prefix = database.client, datasets.require(database.client, dataset).prefix
    text, ids = query("pull/properties", prefix), entity_ids(client, dataset, prefix)
    found = in_parallel(
        lambda page: client.read(text, ids=page, dataset=dataset)[0]["rows"],
        pages(ids, client.batch_size(_ENTITIES_PER_PAGE)),
    )
    return [row for page in found for row in page], f"{prefix}entityId"


def to_pyg(database: Database, dataset: str) -> Data:
    from gnn.pyg import as_data
    from gnn.store.pulled import Wanted
    from gnn.store.store import Store

    store = Store(database.client, datasets.require(database.client, dataset))
    return as_data(store.pull(Wanted(event_labels=True)).graph)


def _check_device(name: str | None) -> None:
    """Refuse a wrong one before anything is written."""
    if name not in (None, "cpu"):
        from gnn.learning.devices import choose_device

        choose_device(name)
