"""The verbs that change one dataset. Heavy imports wait for the verb that needs them."""

import getpass
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cypher import dataset as datasets
from cypher.client import Client
from cypher.errors import InputError, UnsupportedTaskError
from cypher.lock import dataset_lock, holding
from cypher.moments import moment
from cypher.text import query
from gds_pipelines import features
from gnn.options import TASKS, TrainOptions
from graphwarden.database import Database
from graphwarden.grading import grade
from loader import removal
from loader.options import AttachOptions, LoadOptions

if TYPE_CHECKING:
    from gnn.pull import Pulled
    from loader.verdicts import Verdict

log = logging.getLogger("graphwarden")

_Work = Callable[[datasets.Dataset, "Pulled", str], dict[str, Any]]

_LONGEST_NAME = 100
_LARGE_GRAPH, _LITTLE = 1_000_000, 0.1
_NO_GDS = "This server has no Graph Data Science plugin, so there are no centralities."


class Pipeline:
    """Made by `writing`, so every verb runs under the dataset's lock."""

    def __init__(self, database: Database, locked: Client, name: str) -> None:
        self._database = database
        self._client = locked
        self.name = name

    def load(
        self, files: list[Path], nodes: list[Path], options: LoadOptions, *, simulated: bool = False
    ) -> dict[str, Any]:
        from loader.load import load

        loaded = load(self._client, self.name, files, nodes, options, simulated=simulated)
        if loaded["events"] or loaded["updated"]:
            loaded["forecast"] = grade(self._client, datasets.require(self._client, self.name))
        return loaded

    def run(
        self, files: list[Path], nodes: list[Path], said: LoadOptions, options: TrainOptions
    ) -> dict[str, Any]:
        return {
            "dataset": self.name,
            "load": self.load(files, nodes, said),
            "tasks": self.train_all(options),
            "server": self._database.landing(self.name),
        }

    def attach(self, options: AttachOptions) -> dict[str, Any]:
        from loader.attach.membership import attach

        return attach(self._client, self.name, options)

    def features(
        self, algorithms: list[str] | None = None, concurrency: int | None = None
    ) -> dict[str, Any]:
        dataset = self.current()
        result: dict[str, Any] = {"dataset": self.name, "simulated": dataset.simulated}
        if not self._database.has_gds():
            log.warning(_NO_GDS)
            return result | {"features": []}
        chosen = features.choose(self._client, self.name, algorithms, concurrency)
        result["memory"] = features.compute(self._client, self.name)
        return result | {"features": [dataset.prefix + own for own in (*datasets.DEGREES, *chosen)]}

    def label(self, verdicts: list[Verdict], by: str | None, note: str | None) -> dict[str, Any]:
        from loader.attach.membership import follow_keys
        from loader.verdicts import record

        dataset = datasets.require(self._client, self.name)
        follow_keys(self._client, dataset)
        noted = [own._replace(note=own.note or note) for own in verdicts]
        return record(self._client, dataset, noted, by or getpass.getuser())

    def train(self, task: str, options: TrainOptions) -> dict[str, Any]:
        return self._train([task], options)[0]

    def train_all(self, options: TrainOptions) -> list[dict[str, Any]]:
        """Train every task that the data supports, and say why any other is skipped.

        Where a new model is held back, the published one scores what has been loaded since.
        """
        results = self._train(list(TASKS), options)
        for held in (result for result in results if result.get("inUse")):
            with suppress(InputError):  # it cannot read the dataset any more
                (held["rescored"],) = self.predict(None, held["inUse"], options.device, None)[
                    "tasks"
                ]
        return results

    def predict(
        self, origin: str | None, run_id: str | None, device: str | None, budget: int | None
    ) -> dict[str, Any]:
        """Score the graph with the models in use here or on `origin`, or with one run's."""
        from gnn import workflow

        dataset, run_ids = (
            self.current(),
            [run_id] if run_id else self._in_use(origin or self.name),
        )
        models = [workflow.load(self._client, each, dataset) for each in run_ids]
        if (owner := models[0].run["dataset"]) != (origin or self.name):
            raise InputError(f"Run {run_id} belongs to dataset {owner!r}. Name that with --from.")
        overrides: dict[str, Any] = {"device": device} | (
            {} if budget is None else {"budget": budget}
        )
        models = [replace(m, options=replace(m.options, **overrides)) for m in models]
        by_task = {saved.model.task: saved for saved in models}
        tasks = self._each(
            {task: saved.run["runId"] for task, saved in by_task.items()},
            TrainOptions(),
            lambda dataset, pulled, task: workflow.predict(
                self._client, dataset, pulled, by_task[task]
            ),
            for_scoring=True,
        )
        return {"dataset": self.name, "tasks": tasks}

    def drop(self, before: str | None = None, import_id: str | None = None) -> dict[str, Any]:
        """Delete the dataset, or only its events before a time, or only one import."""
        dataset = datasets.require(self._client, self.name)
        if before is None and import_id is None:
            return {"dataset": self.name, **removal.drop(self._client, self.name)}
        if dataset.attached:
            flag = "--import" if before is None else "--before"
            raise InputError(
                f"{flag}: an attached graph's events are yours. Delete them in Cypher."
            )
        if before is not None and import_id is not None:
            raise InputError("Give either a time or an import to drop, not both.")
        if before is not None:
            expired = removal.expire(self._client, dataset, moment(dataset, "--before", before))
            return {"dataset": self.name, "before": before, "expired": expired}
        from loader.take_back import drop_import

        dropped = drop_import(self._client, dataset, str(import_id))
        grade(self._client, dataset)
        return dropped

    def _in_use(self, name: str) -> list[str]:
        from gnn.pull import models_in_use

        datasets.require(self._client, name)
        if not (runs := models_in_use(self._client, name)):
            raise InputError(
                f"Dataset {name!r} has no published model. Train one, or name a saved one with "
                "--run ID or --from NAME."
            )
        return [runs[task] for task in TASKS if task in runs]

    def _train(self, tasks: list[str], options: TrainOptions) -> list[dict[str, Any]]:
        from gnn.pull import models_in_use

        def train(dataset: datasets.Dataset, pulled: Pulled, task: str) -> dict[str, Any]:
            from gnn import workflow

            return workflow.train(self._client, dataset, pulled, task, options, runs[task])

        self.current()
        runs = {task: datasets.new_id() for task in tasks}
        results = self._each(runs, options, train)
        for held in (result for result in results if result["status"] == "held"):
            held["inUse"] = models_in_use(self._client, self.name).get(held["task"])
        return results

    def _each(
        self, runs: dict[str, str], options: TrainOptions, work: _Work, *, for_scoring: bool = False
    ) -> list[dict[str, Any]]:
        """Among several tasks, one that the data cannot support is skipped."""
        tasks, has_gds = list(runs), self._database.has_gds()
        self._client = self._client.with_tags(runId=runs[tasks[0]])
        # The tasks over time read no GDS feature.
        if "nodes" in tasks and not (for_scoring and self._has_recent_features()):
            self._refresh_features(has_gds)
        from gnn import workflow

        dataset, results = datasets.require(self._client, self.name), []
        # Importing torch takes seconds, and this process mostly waits while it reads.
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(import_module, f"gnn.tasks.{tasks[0]}")
            pulled = workflow.read(
                self._client, dataset, tasks, options, has_gds=has_gds, for_scoring=for_scoring
            )
        for task in tasks:
            self._client = self._client.with_tags(runId=runs[task])
            try:
                results.append(work(dataset, pulled, task))
            except UnsupportedTaskError as error:
                if len(tasks) == 1:
                    raise
                results.append({"task": task, "status": "skipped", "reason": str(error)})
        return results

    def _has_recent_features(self) -> bool:
        """On a large graph, a few more events move the centralities little, and take minutes."""
        for row in self._client.read(query("dataset/growth"), dataset=self.name):
            return bool(row["seen"] >= _LARGE_GRAPH and row["changed"] <= _LITTLE * row["seen"])
        return False

    def current(self) -> datasets.Dataset:
        """Return the dataset, after taking in what the user has added to an attached graph."""
        dataset = datasets.require(self._client, self.name)
        if not dataset.attached:
            return dataset
        from loader.attach.membership import catch_up

        catch_up(self._client, dataset)
        grade(self._client, dataset)
        return datasets.require(self._client, self.name)

    def _refresh_features(self, has_gds: bool) -> None:
        if datasets.require(self._client, self.name).has_fresh_features:
            return
        if not has_gds:
            log.warning(_NO_GDS)
            return
        # Importing torch takes seconds, and this process only waits while GDS works.
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(import_module, "gnn.tasks.nodes")
            features.compute(self._client, self.name)


@contextmanager
def writing(database: Database, name: str, *, recover: bool = True) -> Iterator[Pipeline]:
    """Take the dataset's lock, and clear away what an interrupted writer left."""
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise InputError(
            f"--dataset {name!r}: a name has 1 to {_LONGEST_NAME} printable characters, "
            "and no space at either end."
        )
    database.require_schema()
    client = database.client.with_tags(dataset=name)
    with database.watched(), holding(client, dataset_lock(name)) as locked:
        if database.has_gds():
            features.release(locked, name)
        if recover:
            removal.recover(locked, name)
        yield Pipeline(database, locked, name)
