"""The verbs that change one dataset. Heavy imports wait for the verb that needs them."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from cypher import dataset as datasets
from cypher.errors import InputError, UnsupportedTaskError
from cypher.lock import dataset_lock, holding
from gnn.options import TASKS, TrainOptions
from graphwarden.database import Database
from loader import removal
from loader.options import AttachOptions, LoadOptions

log = logging.getLogger("graphwarden")

_LONGEST_NAME = 100
_NO_GDS = "This server has no Graph Data Science plugin, so there are no centralities."


class Pipeline:
    """Made by `writing`, so every verb runs under the dataset's lock."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._client = database.client
        self.name = name

    def load(
        self, files: list[Path], nodes: list[Path], options: LoadOptions, *, simulated: bool = False
    ) -> dict[str, Any]:
        from loader.load import load

        return load(self._client, self.name, files, nodes, options, simulated=simulated)

    def attach(self, options: AttachOptions) -> dict[str, Any]:
        from loader.attach.membership import attach

        return attach(self._client, self.name, options)

    def features(self) -> dict[str, Any]:
        dataset = self._current()
        if not self._database.has_gds():
            log.warning(_NO_GDS)
            return {"dataset": self.name, "simulated": dataset.simulated, "features": []}
        from gds_pipelines.features import compute

        compute(self._client, self.name)
        names = [dataset.prefix + name for name in datasets.FEATURES]
        return {"dataset": self.name, "simulated": dataset.simulated, "features": names}

    def train(self, task: str, options: TrainOptions) -> dict[str, Any]:
        return self._train([task], options, skip_unsupported=False)[0]

    def train_all(self, options: TrainOptions) -> list[dict[str, Any]]:
        """Train every task that the data supports, and say why any other is skipped."""
        return self._train(list(TASKS), options, skip_unsupported=True)

    def drop(self) -> dict[str, Any]:
        datasets.require(self._client, self.name)
        return {"dataset": self.name, **removal.drop(self._client, self.name)}

    def _train(
        self, tasks: list[str], options: TrainOptions, *, skip_unsupported: bool
    ) -> list[dict[str, Any]]:
        self._refresh_features(tasks[0])
        from gnn import workflow

        dataset = datasets.require(self._client, self.name)
        pulled = workflow.read(self._client, dataset, tasks, options)
        results = []
        for task in tasks:
            try:
                results.append(workflow.train(self._client, dataset, pulled, task, options))
            except UnsupportedTaskError as error:
                if not skip_unsupported:
                    raise
                results.append({"task": task, "status": "skipped", "reason": str(error)})
        return results

    def _current(self) -> datasets.Dataset:
        """Return the dataset, after taking in what the user has added to an attached graph."""
        dataset = datasets.require(self._client, self.name)
        if not dataset.attached:
            return dataset
        from loader.attach.membership import catch_up

        catch_up(self._client, dataset)
        return datasets.require(self._client, self.name)

    def _refresh_features(self, first_task: str) -> None:
        if self._current().has_fresh_features:
            return
        if not self._database.has_gds():
            log.warning(_NO_GDS)
            return
        from gds_pipelines.features import compute

        # Importing torch takes seconds, and this process only waits while GDS works.
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(import_module, f"gnn.tasks.{first_task}")
            compute(self._client, self.name)


@contextmanager
def writing(database: Database, name: str, *, recover: bool = True) -> Iterator[Pipeline]:
    """Take the dataset's lock, and clear away what an interrupted writer left."""
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise InputError(
            f"--dataset {name!r}: a name has 1 to {_LONGEST_NAME} printable characters, "
            "and no space at either end."
        )
    database.require_schema()
    with holding(database.client, dataset_lock(name)):
        if recover:
            removal.recover(database.client, name)
        yield Pipeline(database, name)
