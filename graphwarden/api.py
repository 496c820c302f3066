"""The Python interface: the commands' verbs, with DataFrames in and out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from cypher import dataset as datasets
from cypher import reporting
from cypher.client import Address, Client, Limits, Row
from cypher.errors import GraphwardenError, InputError
from cypher.temporary import remove_abandoned, temporary_folder
from cypher.text import query
from gnn.options import TASKS, TrainOptions
from graphwarden.connection import named_server
from graphwarden.database import Database
from graphwarden.failures import translated
from graphwarden.pipeline import Pipeline, writing
from loader.options import AttachOptions, LoadOptions

if TYPE_CHECKING:
    from graphdatascience import GraphDataScience
    from torch_geometric.data import Data

__all__ = ["Graphwarden", "GraphwardenError", "InputError", "connect", "simulated_office"]

type Table = pd.DataFrame | str | os.PathLike[str]
Tables = Table | list[Table] | None
Result = dict[str, Any]
_ENTITIES_PER_PAGE = 20_000


def connect(
    uri: str | None = None,
    username: str = "neo4j",
    password: str = "",
    database: str | None = None,
    *,
    env_file: str | os.PathLike[str] | None = None,
    batch_size: int | None = None,
    timeout: float | None = None,
) -> Graphwarden:
    """Use this server, else that of `env_file` or NEO4J_URI, else the embedded one."""
    address = named_server(Path(env_file) if env_file else None)
    address = Address(uri, username, password, database) if uri else address
    remove_abandoned()
    with translated():
        return Graphwarden(Database(address, Limits(batch_size, timeout)), bool(uri or env_file))


def simulated_office(workstations: int = 700, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the demo's flows, and a table that labels most of its workstations."""
    from loader.simulator import FIELDS, simulate

    with temporary_folder() as folder:
        files = simulate(folder, seed, workstations)
        flows = pd.read_csv(files.log, sep="\t", comment="#", names=FIELDS)
        return flows, pd.read_csv(files.hosts)


class Graphwarden:
    """Options are the commands' flags, with underscores. Summaries are what `--json` prints."""

    def __init__(self, database: Database, is_named: bool) -> None:
        self._connected, self._is_named = database, is_named

    @property
    def _database(self) -> Database:
        """A notebook's connection outlives `db stop`, `db dump` and `db restore`."""
        self._connected.follow_restart()
        return self._connected

    @property
    def _client(self) -> Client:
        return self._database.client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connected.close()

    @translated()
    def demo(self, **options: Any) -> Result:
        from graphwarden.demo import demo

        if not (self._is_named or self._database.embedded):
            raise InputError("The demo goes to your server only if connect() is given its address.")
        return demo(self._database, _options(TrainOptions, options))

    def load(
        self, events: Tables = None, *, dataset: str, nodes: Tables = None, **options: Any
    ) -> Result:
        said = _options(LoadOptions, options)
        with _as_files(events, nodes) as (files, tables), self._writing(dataset) as pipeline:
            return pipeline.load(files, tables, said)

    def run(
        self, events: Tables = None, *, dataset: str, nodes: Tables = None, **options: Any
    ) -> Result:
        reading = {
            own.name: options.pop(own.name) for own in fields(LoadOptions) if own.name in options
        }
        said, training = _options(LoadOptions, reading), _options(TrainOptions, options)
        with _as_files(events, nodes) as (files, tables), self._writing(dataset) as pipeline:
            return pipeline.run(files, tables, said, training)

    def attach(self, dataset: str, **options: Any) -> Result:
        with self._writing(dataset) as pipeline:
            return pipeline.attach(_options(AttachOptions, options))

    def features(
        self, dataset: str, algorithms: list[str] | None = None, concurrency: int | None = None
    ) -> Result:
        with self._writing(dataset) as pipeline:
            return pipeline.features(algorithms, concurrency)

    def train(self, task: str, dataset: str, **options: Any) -> Result:
        if task not in TASKS:
            raise InputError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
        with self._writing(dataset) as pipeline:
            return pipeline.train(task, _options(TrainOptions, options))

    def predict(
        self,
        dataset: str,
        *,
        origin: str | None = None,
        run: str | None = None,
        device: str | None = None,
        budget: int | None = None,
    ) -> Result:
        """`origin` is the command's --from."""
        with self._writing(dataset) as pipeline:
            return pipeline.predict(origin, run, device, budget)

    @translated()
    def explain(
        self, entity: str | int, target: str | int | None = None, *, dataset: str
    ) -> Result:
        from graphwarden.explaining import explain

        own = datasets.require(self._client, dataset)
        return explain(self._client, own, str(entity), None if target is None else str(target))

    def label(
        self,
        entity: Table | int,
        verdict: str | None = None,
        *,
        dataset: str,
        by: str | None = None,
        note: str | None = None,
    ) -> Result:
        """Record one verdict, or a table with the columns entityId and verdict."""
        from loader.verdicts import Verdict, read

        if verdict is None:
            with _as_files(entity) as ((path,),):
                verdicts = read(path, None)
        else:
            verdicts = [Verdict(str(entity), verdict)]
        with self._writing(dataset) as pipeline:
            return pipeline.label(verdicts, by, note)

    @translated()
    def report(
        self,
        name: str,
        dataset: str,
        *,
        id: str | int | None = None,
        limit: int = reporting.USUAL_LIMIT,
    ) -> pd.DataFrame:
        return _frame(self._database.report(name, dataset, None if id is None else str(id), limit))

    @translated()
    def html(self, path: str | os.PathLike[str], dataset: str) -> Result:
        from graphwarden.analysts.page import write_page

        return write_page(self._database, dataset, Path(path))

    @translated()
    def export(self, folder: str | os.PathLike[str], dataset: str) -> Result:
        from graphwarden.analysts.export import export

        return export(self._client, dataset, Path(folder))

    @translated()
    def query(self, cypher: str, /, *, write: bool = False, **parameters: Any) -> pd.DataFrame:
        return _frame(self._database.query(cypher, parameters, write=write))

    @translated()
    def runs(self, dataset: str | None = None) -> pd.DataFrame:
        return _frame(self._database.runs(dataset))

    @translated()
    def status(self) -> Result:
        return self._database.status()

    @translated()
    def migrate(self) -> Result:
        return self._database.migrate()

    @translated()
    def imports(self, dataset: str) -> pd.DataFrame:
        return _frame(self._database.imports(dataset))

    def drop(self, dataset: str, *, before: object = None, import_id: str | None = None) -> Result:
        """It does not ask first. `import_id` is the command's --import."""
        with self._writing(dataset, recover=(before, import_id) != (None, None)) as pipeline:
            return pipeline.drop(None if before is None else str(before), import_id)

    @translated()
    def entities(self, dataset: str) -> pd.DataFrame:
        """Return every entity's properties and predictions, by entityId."""
        from cypher.paging import entity_ids, in_parallel, pages

        prefix = datasets.require(self._client, dataset).prefix
        text, ids = query("pull/properties", prefix), entity_ids(self._client, dataset, prefix)
        found = in_parallel(
            lambda page: self._client.read(text, ids=page, dataset=dataset)[0]["rows"],
            pages(ids, self._client.batch_size(_ENTITIES_PER_PAGE)),
        )
        frame = _frame([row for page in found for row in page])
        return frame.set_index(f"{prefix}entityId").sort_index() if ids else frame

    @translated()
    def to_pyg(self, dataset: str) -> Data:
        from gnn.pull import pull
        from gnn.pyg import as_data

        own = datasets.require(self._client, dataset)
        return as_data(pull(self._client, own, with_event_labels=True).graph)

    def gds(self) -> GraphDataScience:
        """Return Neo4j's own GDS client on this connection, for algorithms of your choice."""
        from graphdatascience import GraphDataScience

        client = self._client
        return GraphDataScience(
            client.driver, aura_ds=False, arrow=False, database=client.address.database
        )

    @contextmanager
    def _writing(self, dataset: str, *, recover: bool = True) -> Iterator[Pipeline]:
        with translated(), writing(self._database, dataset, recover=recover) as pipeline:
            yield pipeline


def _options[Options: (AttachOptions, LoadOptions, TrainOptions)](
    kind: type[Options], given: dict[str, Any]
) -> Options:
    types = {field.name: str(field.type) for field in fields(kind)}
    if unknown := sorted(given.keys() - types.keys()):
        raise InputError(f"There is no option {unknown[0]!r}. Choose from {', '.join(types)}.")

    def as_flag(name: str, value: Any) -> Any:
        if value is not None and types[name].startswith("list"):
            return [str(own) for own in (value if isinstance(value, list | tuple) else [value])]
        return value if value is None or not types[name].startswith("str") else str(value)

    return kind(**{name: as_flag(name, value) for name, value in given.items()})


@contextmanager
def _as_files(*groups: Any) -> Iterator[list[list[Path]]]:
    """A DataFrame goes through the same checks as a file."""
    with temporary_folder() as folder:
        paths: list[Path] = []

        def as_file(table: Table) -> Path:
            if not isinstance(table, pd.DataFrame):
                return Path(table)
            paths.append(Path(folder, f"DataFrame {len(paths) + 1}.parquet"))
            frame = table.reset_index() if any(table.index.names) else table
            frame = frame.rename(columns=str)
            if frame.columns.has_duplicates:
                raise InputError("The DataFrame has two columns of one name. Rename one.")
            mixed = frame.columns[frame.dtypes == "object"]
            frame.astype(dict.fromkeys(mixed, "string")).to_parquet(paths[-1], index=False)
            return paths[-1]

        listed = (own if isinstance(own, list) else [] if own is None else [own] for own in groups)
        yield [[as_file(table) for table in group] for group in listed]


def _frame(rows: list[Row]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(
            lambda own: own.to_native() if hasattr(own, "to_native") else own
        )
    return frame
