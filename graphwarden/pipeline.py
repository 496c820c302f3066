"""The steps that change one dataset, under its lock. Heavy imports wait for their step."""

import getpass
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neo4j.exceptions import Neo4jError

from cypher import cache
from cypher import dataset as datasets
from cypher.client import Client
from cypher.errors import InputError, UnsupportedTaskError
from cypher.hosting import is_full
from cypher.ids import new_id
from cypher.lock import dataset_lock, holding
from cypher.moments import moment
from cypher.text import query
from gds_pipelines import features, plugin
from gds_pipelines.features import Computation
from gds_pipelines.plugin import NoPlugin, Plugin
from gds_pipelines.session_request import SessionRequest
from gnn.options import TASKS, TrainOptions
from graphwarden import interrupts
from graphwarden.database import Database
from graphwarden.grading import grade
from loader import event_labels, removal
from loader.intel import indicators
from loader.intel.matching import match
from loader.options import LoadOptions

if TYPE_CHECKING:
    from gnn.outcome import Outcome
    from gnn.store.store import Store
    from gnn.workflow import Workflow
    from loader.intel.feeds import Feed
    from loader.verdicts import Verdict

log = logging.getLogger("graphwarden")

_LONGEST_NAME = 100
_LARGE_GRAPH, _LITTLE = 1_000_000, 0.1
_SESSION_END_SECONDS = 30


class Pipeline:
    """Made by `writing`, so every step runs under the dataset's lock."""

    def __init__(self, locked: Client, name: str, gds: Plugin | SessionRequest | NoPlugin) -> None:
        self._gds = gds
        self.client = self._uncounted = locked
        self.name = name
        self._cache: cache.Cache | None = None

    @contextmanager
    def keeping_cache(self, *, may_copy: bool = False) -> Iterator[None]:
        """For steps that name every event that they change. Any other empties the cache."""
        locked, dataset = self._uncounted, datasets.find(self.client, self.name)
        if dataset and dataset.attached:
            yield
            return
        try:
            with cache.following(locked, self.name, may_copy=may_copy) as (
                self.client,
                self._cache,
            ):
                yield
        finally:
            self.client, self._cache = locked, None

    def load(
        self, files: list[Path], nodes: list[Path], options: LoadOptions, *, simulated: bool = False
    ) -> dict[str, Any]:
        from loader.load import load

        if earlier := datasets.find(self.client, self.name):  # so that the new events see them
            event_labels.date_new_threats(self.client, earlier)
        try:
            loaded = load(self.client, self.name, files, nodes, options, simulated=simulated)
        except Neo4jError as error:
            if is_full(error):  # its remains would keep everyone else from writing
                removal.recover(self._uncounted, self.name)  # as counting adds nodes
            raise
        if loaded["events"] or loaded["updated"]:
            loaded["forecast"] = grade(self.client, datasets.require(self.client, self.name))
        if earlier and (matches := match(self.client, datasets.require(self.client, self.name))):
            loaded["intel"] = matches
        return loaded

    def intel(self, feeds: list[Feed], forget: str | None) -> dict[str, Any]:
        dataset = datasets.require(self.client, self.name)
        if dataset.attached:
            raise InputError(f"Dataset {self.name!r} is attached, and `intel` needs loaded logs.")
        forgotten = 0 if forget is None else indicators.forget(self.client, dataset, forget)
        added = indicators.add(self.client, dataset, feeds)
        matches = match(self.client, dataset) or {"newIncidents": 0, "earlierIncidents": 0}
        return {"dataset": self.name, "feeds": added, "forgotten": forgotten, "top": []} | matches

    def features(
        self, algorithms: list[str] | None = None, concurrency: int | None = None
    ) -> dict[str, Any]:
        dataset = self.current()
        result: dict[str, Any] = {"dataset": self.name, "simulated": dataset.simulated}
        if isinstance(self._gds, NoPlugin):
            self._gds.go_without(self.client, is_asked_for=True)
            return result | {"features": []}
        chosen = features.choose(self.client, self.name, algorithms, concurrency).algorithms
        result["memory"] = self._compute_features(self._gds)
        return result | {"features": [dataset.prefix + own for own in (*datasets.DEGREES, *chosen)]}

    def label(self, verdicts: list[Verdict], by: str | None) -> dict[str, Any]:
        from loader.attach.membership import follow_keys
        from loader.verdicts import record

        dataset = datasets.require(self.client, self.name)
        follow_keys(self.client, dataset)
        return record(self.client, dataset, verdicts, by or getpass.getuser())

    def train(self, tasks: list[str], options: TrainOptions) -> list[dict[str, Any]]:
        self.current()
        runs = {task: new_id() for task in tasks}
        results = self._each(
            runs, lambda workflow, task: workflow.train(task, options, runs[task]), options
        )
        for held in (result for result in results if result["status"] == "held"):
            held["inUse"] = self._store(self.name).runs_in_use().get(held["task"])
        return results

    def train_all(self, options: TrainOptions) -> list[dict[str, Any]]:
        """Train every task that the data supports, and say why any other is skipped.

        Where a new model is held back, the published one scores what has been loaded since.
        """
        results = self.train(list(TASKS), options)
        for held in (result for result in results if result.get("inUse")):
            with suppress(InputError):  # it cannot read the dataset any more
                (held["rescored"],) = self.predict(None, held["inUse"], options.device, None)
        return results

    def predict(
        self, origin: str | None, run_id: str | None, device: str | None, budget: int | None
    ) -> list[dict[str, Any]]:
        from gnn.workflow import load

        self.current()
        store, by_task = self._store(self.name), {}
        for each in [run_id] if run_id else self._in_use(origin or self.name):
            saved = load(store, each)
            if (owner := saved.run.dataset) != (origin or self.name):
                raise InputError(f"Run {each} belongs to dataset {owner!r}. Name that with --from.")
            own_budget = saved.options.budget if budget is None else budget
            options = replace(saved.options, device=device, budget=own_budget)
            by_task[saved.run.task] = replace(saved, options=options)
        runs = {task: saved.run.run_id for task, saved in by_task.items()}
        return self._each(runs, lambda workflow, task: workflow.predict(by_task[task]))

    def drop(self, before: str | None = None, import_id: str | None = None) -> dict[str, Any]:
        """Delete the dataset, or only its events before a time, or only one import."""
        dataset = datasets.require(self.client, self.name)
        cache.clear(self.client)
        if before is None and import_id is None:
            return {"dataset": self.name, **removal.drop(self.client, self.name)}
        if dataset.attached:
            flag = "--import" if before is None else "--before"
            raise InputError(
                f"{flag}: an attached graph's events are yours. Delete them in Cypher."
            )
        if before is not None and import_id is not None:
            raise InputError("Give either a time or an import to drop, not both.")
        if before is not None:
            expired = removal.expire(self.client, dataset, moment(dataset, "--before", before))
            return {"dataset": self.name, "before": before, "expired": expired}
        from loader.take_back import drop_import

        dropped = drop_import(self.client, dataset, str(import_id))
        grade(self.client, dataset)
        return dropped

    def _store(self, name: str) -> Store:
        from gnn.store.store import Store

        return Store(self.client, datasets.require(self.client, name), self._cache)

    def _in_use(self, name: str) -> list[str]:
        if not (runs := self._store(name).runs_in_use()):
            raise InputError(
                f"Dataset {name!r} has no published model. Train one, or name a saved one with "
                "--run ID or --from NAME."
            )
        return [runs[task] for task in TASKS if task in runs]

    def _each(
        self,
        runs: dict[str, str],
        work: Callable[[Workflow, str], Outcome],
        training: TrainOptions | None = None,
    ) -> list[dict[str, Any]]:
        """Read the graph once for all tasks. Among several, skip those that it cannot support."""
        tasks = list(runs)
        self.client = self.client.with_tags(runId=runs[tasks[0]])
        # The tasks over time read no GDS feature.
        is_recent = "nodes" in tasks and not training and self._has_recent_features()
        store, has_span = self._store(self.name), bool(training and training.has_span)
        with ExitStack() as unfinished:
            with _importing(tasks[0], training=bool(training)):
                self._follow_labels(store.dataset)
                if "anomalies" in tasks:  # for what the service has added
                    match(self.client, store.dataset)
                computation = None
                if "nodes" in tasks and not is_recent:
                    computation = unfinished.enter_context(self._refreshing_features())
                if computation is None:
                    store = self._store(self.name)  # a session may have computed the features
                has_gds = is_recent or not (computation or isinstance(self._gds, NoPlugin))
                pulled = store.pull_for(
                    tasks, has_gds=has_gds, has_span=has_span, scoring=not training
                )
            from gnn.workflow import Workflow

            workflow = Workflow(store, pulled, computation.wait if computation else None)
            node_ids = pulled.node_ids
            del pulled  # the workflow replaces its parts
            if training and "links" in tasks[1:]:
                unfinished.enter_context(workflow.training_ahead("links", training))
            if computation:
                found = computation.centralities().reindex(node_ids)
                workflow.add_centralities({name: found[name].to_numpy() for name in found})
            return self._outcomes(tasks, partial(work, workflow))

    def _outcomes(self, tasks: list[str], work: Callable[[str], Outcome]) -> list[dict[str, Any]]:
        from gnn.outcome import Outcome

        outcomes = []
        for task in tasks:
            try:
                outcomes.append(work(task))
            except UnsupportedTaskError as error:
                if len(tasks) == 1:
                    raise
                outcomes.append(Outcome(task=task, status="skipped", reason=str(error)))
            self._note_if_skipped(outcomes[-1])
        return [outcome.to_json() for outcome in outcomes]

    def _note_if_skipped(self, outcome: Outcome) -> None:
        """Keep why a task was skipped, for the HTML report, until that task next runs."""
        reason = outcome.reason if outcome.status == "skipped" else None
        text = query("page/note_skipped")
        self.client.write(text, dataset=self.name, task=outcome.task, reason=reason)

    def _has_recent_features(self) -> bool:
        """On a large graph, a few more events move the centralities little, and take minutes."""
        for row in self.client.read(query("dataset/growth"), dataset=self.name):
            return bool(row["seen"] >= _LARGE_GRAPH and row["changed"] <= _LITTLE * row["seen"])
        return False

    def current(self) -> datasets.Dataset:
        """Return the dataset, after taking in what the user has added to an attached graph."""
        dataset = datasets.require(self.client, self.name)
        if not dataset.attached:
            return dataset
        from loader.attach.membership import catch_up

        catch_up(self.client, dataset)
        grade(self.client, dataset)
        return datasets.require(self.client, self.name)

    def _follow_labels(self, dataset: datasets.Dataset) -> None:
        """Take in the events' labels that were set in Cypher."""
        if dataset.attached:
            return
        event_labels.date_new_threats(self.client, dataset)
        if not (self._cache and self.name in self._cache.copies):  # else nobody has set any
            event_labels.relabel_entities(self.client, dataset)

    @contextmanager
    def _refreshing_features(self) -> Iterator[Computation | None]:
        """Yield the computation that goes on beside the block, if there is one."""
        dataset = datasets.require(self.client, self.name)
        if dataset.has_fresh_features:
            yield None
        elif isinstance(self._gds, Plugin):
            with features.computing(self.client, dataset, self._gds) as computation:
                yield computation
        elif isinstance(self._gds, NoPlugin):
            self._gds.go_without(self.client)
            yield None
        else:
            self._compute_features(self._gds)
            yield None

    def _compute_features(self, gds: Plugin | SessionRequest) -> dict[str, int]:
        # After Ctrl-C, a session must still be deleted.
        is_session = isinstance(gds, SessionRequest)
        with interrupts.grace(_SESSION_END_SECONDS) if is_session else nullcontext():
            return features.compute(self.client, datasets.require(self.client, self.name), gds)


@contextmanager
def _importing(task: str, *, training: bool) -> Iterator[None]:
    """Import a task, which takes seconds, while this process mostly waits for the database."""
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(import_module, f"gnn.{task}.task")
        if training and task != "anomalies":  # which needs it only where there are labels
            meanwhile.submit(import_module, "sklearn.metrics")
        yield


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
        found = plugin.find(locked)
        # A session costs money, and a plugin does not.
        gds = found if isinstance(found, Plugin) else database.gds_session or found
        if not isinstance(gds, NoPlugin):
            features.clear_up(locked, name, gds)
        if recover:
            removal.recover(locked, name)
        yield Pipeline(locked, name, gds)
