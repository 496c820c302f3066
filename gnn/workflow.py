"""The life of a run: evaluate, refit, compare with the model in use, score, store and publish."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from cypher.errors import InputError
from cypher.ids import new_id
from cypher.moments import moment
from gnn import background
from gnn.anomalies.model import AnomalyModel
from gnn.evaluation.drift import Reference
from gnn.evaluation.holding import Rival
from gnn.evaluation.reports import Report
from gnn.graph import Graph
from gnn.options import TrainOptions
from gnn.outcome import Outcome
from gnn.store import novelty
from gnn.store.compatibility import can_read, inputs_of, require_readable
from gnn.store.model import FORMAT_VERSION, StoredModel
from gnn.store.predictions import Predictions
from gnn.store.pulled import Pulled
from gnn.store.runs import Run, figures_of
from gnn.store.store import Store
from gnn.support.arrays import Array, release_memory
from gnn.support.records import Record
from gnn.task import AnyTask, create_task, train

log = logging.getLogger("graphwarden")

_MANY_EVENTS = 1_000_000  # from here on, handing back memory between stages is worth its time


@dataclass(frozen=True)
class Saved:
    """A stored run, with its model and the options to score with."""

    run: Run
    model: StoredModel
    options: TrainOptions

    @staticmethod
    def of(run: Run) -> Saved:
        # A span of time was for learning. Predictions are for the graph as it is now.
        options = {"min_score": 0} | json.loads(run.options)  # which older runs lack
        options |= {"since": None, "until": None, "publish": True}
        return Saved(run, StoredModel.from_bytes(run.model), TrainOptions(**options))


def load(store: Store, run_id: str) -> Saved:
    """Fetch a run's model, and refuse it if it cannot read the store's dataset."""
    saved = Saved.of(store.run(run_id))
    require_readable(saved.model, store.dataset, saved.run.dataset)
    return saved


def _dismiss_workers() -> int:
    """Let torchrun's other processes go, and return how many have trained."""
    from gnn.learning import distributed  # imports torch

    processes = distributed.processes()
    distributed.dismiss()
    return processes


class Workflow:
    """Takes tasks in turn through one reading of the graph. Each sees what the last published."""

    def __init__(
        self, store: Store, pulled: Pulled, await_writes: Callable[[], None] | None = None
    ) -> None:
        """`await_writes` returns once the command's other writes to the entities are done."""
        self._store, self._dataset, self._pulled = store, store.dataset, pulled
        self._await_writes = await_writes
        self._ahead: dict[str, background.Background] = {}

    @contextmanager
    def training_ahead(self, name: str, options: TrainOptions) -> Iterator[None]:
        """Start on a task that learns nothing from GDS or from other tasks, where that pays."""
        if not background.pays(options, self._pulled.graph):
            yield
            return
        graph = self._within_span(self._pulled.graph, options)
        with background.training(name, options, graph) as self._ahead[name]:
            yield

    def add_centralities(self, features: Mapping[str, Array]) -> None:
        self._pulled = self._pulled.with_centralities(features)

    def train(self, name: str, options: TrainOptions, run_id: str) -> Outcome:
        """Train and store a model. Unless it is held back, publish its predictions."""
        store, started = self._store.for_run(run_id), datetime.now(UTC)
        # Nothing is read between training and storing the model, so no outage there can lose it.
        in_use, to_score = self._in_use(name), self._graph_to_score(name)
        if name == "anomalies" and in_use:
            options = self._with_remembered(options, in_use)
        task = create_task(name, options, len(to_score.events))
        log.info("Training %s on %s ...", name, task.device)

        model, report, reference = self._fit(task, options, self._ahead.pop(name, None))
        objection = None
        if options.publish and not options.force:
            objection = task.reason_to_hold(report, self._rival(task, in_use, options))
        processes = _dismiss_workers() if name == "nodes" else 1
        predictions = self._score(task, model, to_score)  # even if held, for `predict --run`

        stored = StoredModel(name, inputs_of(self._dataset, name), model.to_json())
        run = self._new_run(run_id, stored, report, options, started, str(task.device))
        run = novelty.with_reference(run, self._pulled, reference, predictions)
        run = run.replace(processes=processes, held_because=objection)
        if objection:
            store.keep(run, "held")
            outcome = Outcome.of(run, "held").replace(reason=objection)
        elif options.publish:
            with store.keeping_on_failure(run):
                outcome = self._publish(store, predictions, run)
        else:
            store.keep(run, "evaluated")
            summary = predictions.publication(self._pulled, store).summary
            outcome = Outcome.of(run, "evaluated").replace(summary=summary)
        return outcome.replace(seed=run.seed, processes=processes, metrics=report)

    def predict(self, saved: Saved) -> Outcome:
        """Score the graph with a saved model, measure drift, and publish."""
        task = create_task(saved.run.task, saved.options, len(self._pulled.graph.events))
        log.info("Scoring %s on %s ...", saved.run.task, task.device)
        model = saved.model.parse(task.model_type)
        predictions = self._score(task, model, self._graph_to_score(saved.run.task))
        is_foreign = saved.run.dataset != self._dataset.name
        run = self._copy_of(saved.run) if is_foreign else saved.run
        run = run.replace(options=json.dumps(asdict(saved.options)))
        run, news = novelty.measure(run, self._pulled, predictions, all_are_new=is_foreign)
        store = self._store.for_run(saved.run.run_id)
        outcome = self._publish(store, predictions, run, None if is_foreign else saved.run)
        trained_on = saved.run.copied_from or saved.run.dataset
        return outcome.replace(device=str(task.device), trained_on=trained_on, novelty=news)

    def _fit(
        self, task: AnyTask, options: TrainOptions, ahead: background.Background | None
    ) -> tuple[Record, Report, Reference]:
        self._release_memory()
        graph = self._within_span(self._pulled.graph, options)
        trained = ahead.result() if ahead else None
        model, report = trained or train(task, graph)
        return model, report, Reference.of(graph)

    def _graph_to_score(self, name: str) -> Graph:
        if name == "links":  # after the incidents, which a run publishes first
            return replace(self._pulled.graph, suspects=self._store.suspects())
        return self._pulled.graph

    def _score(self, task: AnyTask, model: Record, graph: Graph) -> Predictions:
        self._release_memory()
        return task.score(model, graph)

    def _publish(
        self, store: Store, predictions: Predictions, run: Run, stored: Run | None = None
    ) -> Outcome:
        publication = predictions.publication(self._pulled, store)
        if self._await_writes:
            self._await_writes()
        store.publish(publication, run, stored)
        self._pulled = replace(self._pulled, graph=predictions.applied_to(self._pulled.graph))
        return Outcome.of(run, "published").replace(summary=publication.summary)

    def _in_use(self, name: str) -> Saved | None:
        run_id = self._store.runs_in_use().get(name)
        return Saved.of(self._store.run(run_id)) if run_id else None

    def _rival(
        self, task: AnyTask, in_use: Saved | None, options: TrainOptions
    ) -> Rival[Record] | None:
        """Return the published model, unless there is none that can still read the dataset."""
        if in_use is None or not can_read(in_use.model, self._dataset):
            return None
        return Rival(
            in_use.model.parse(task.model_type),
            json.loads(in_use.run.metrics),
            self._pulled.graph,
            train_new=lambda graph: train(task, self._within_span(graph, options))[0],
        )

    def _with_remembered(self, options: TrainOptions, in_use: Saved) -> TrainOptions:
        """Fill in the anomaly options that were not given, as the last run had them."""
        window = in_use.model.parse(AnomalyModel).window
        earlier = replace(in_use.options, window=f"{window:f}{'s' * self._dataset.is_dated}")
        return options.or_else(earlier)

    def _within_span(self, graph: Graph, options: TrainOptions) -> Graph:
        """Return the part of the graph to learn from."""
        if not options.has_span:
            return graph
        dataset = self._dataset
        since = -np.inf if options.since is None else moment(dataset, "--since", options.since)
        until = np.inf if options.until is None else moment(dataset, "--until", options.until)
        if not len((cut := graph.between(since, until)).events):
            raise InputError(f"Dataset {dataset.name!r} has no event between --since and --until.")
        return replace(cut, uncut=graph)

    def _new_run(
        self,
        run_id: str,
        model: StoredModel,
        report: Report,
        options: TrainOptions,
        started: datetime,
        device: str,
    ) -> Run:
        versions = {name: version(name) for name in ("graphwarden", "torch", "lightgbm")}
        return Run(
            run_id=run_id,
            dataset=self._dataset.name,
            task=model.task,
            simulated=self._dataset.simulated,
            started_at=started,
            seed=options.seed,
            device=device,
            revision=self._dataset.revision,
            model=model.to_bytes(),
            options=json.dumps(asdict(options)),
            versions=json.dumps(versions | {"modelFormat": FORMAT_VERSION}),
            **figures_of(report),
        )

    def _copy_of(self, run: Run) -> Run:
        """Return a run for this dataset, so that dropping the other does not take it away."""
        return run.replace(
            run_id=new_id(),
            dataset=self._dataset.name,
            simulated=self._dataset.simulated or run.simulated,
            started_at=datetime.now(UTC),
            copied_from=run.dataset,
            **dict.fromkeys(("processes", "revision", "held_because", "drift", "drift_in")),
        )

    def _release_memory(self) -> None:
        if len(self._pulled.graph.events) > _MANY_EVENTS:
            release_memory()
