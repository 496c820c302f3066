"""One dataset in the database, as the rest of `gnn` sees it."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from cypher.cache import Cache, for_reading
from cypher.client import Client
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.text import query
from gnn.graph import UNKNOWN
from gnn.store.predictions import Publication
from gnn.store.publish import keep, keeping_on_failure, publish
from gnn.store.pull import as_record, pull
from gnn.store.pulled import USUAL, Pulled, StoredIncidents, Wanted
from gnn.store.runs import Run

log = logging.getLogger("graphwarden")


@dataclass(frozen=True)
class Store:
    client: Client
    dataset: Dataset
    cache: Cache | None = None  # of a command that may add to it

    def for_run(self, run_id: str) -> Store:
        """Return a store whose transactions are tagged with the run, for an admin to see."""
        return replace(self, client=self.client.with_tags(runId=run_id))

    def pull(self, wanted: Wanted = USUAL) -> Pulled:
        pulled = pull(self.client, self.dataset, wanted, self.cache or for_reading(self.client))
        kinds = {*self.dataset.transaction_kinds} & {*self.dataset.labelled_kinds}
        if not (kinds and "events" in self.runs_in_use()):
            return pulled
        return replace(pulled, graph=pulled.graph.with_entities(transactions_are_events=True))

    def pull_for(
        self, tasks: Sequence[str], *, has_gds: bool, has_span: bool = False, scoring: bool = False
    ) -> Pulled:
        """Pull the whole graph, with what these tasks need in order to train or only to score."""
        log.info("Reading the graph ...")
        has_scores = bool(self.client.read(query("runs/of_events"), dataset=self.dataset.name))
        wanted = Wanted(
            columns={*tasks} != {"links"},
            stale_features=has_gds,  # the service may have added events since their refresh
            event_labels=has_span or {*tasks} != {"nodes"},
            event_ids="events" in tasks,
            event_scores=has_scores and bool({"events", "links"} & {*tasks}),
            arrivals=scoring,
            network="anomalies" in tasks,
        )
        pulled = self.pull(wanted)
        if "anomalies" in tasks:
            closed = self.incidents().closed_pairs()
            pulled = replace(pulled, graph=replace(pulled.graph, closed_pairs=closed))
        if self.dataset.transaction_kinds:
            return pulled
        label = pulled.graph.events.label
        if label is None or scoring or has_scores or (label != UNKNOWN).any():
            return pulled
        # No event will be scored, so these would only take memory.
        graph = pulled.graph.with_events(label=None, label_name=None, score=None, position=None)
        return replace(pulled, graph=graph, stored_events=None)

    def runs_in_use(self) -> dict[str, str]:
        """Return the id of the published run of each task that has one."""
        rows = self.client.read(query("runs/current"), dataset=self.dataset.name)
        return {row["task"]: row["runId"] for row in rows}

    def run(self, run_id: str) -> Run:
        """Return a run of any dataset."""
        for row in self.client.read(query("runs/model"), runId=run_id):
            return as_record(Run, row["run"])
        raise InputError(f"--run {run_id}: there is no such run. `graphwarden runs` lists them.")

    def incidents(self) -> StoredIncidents:
        (row,) = self.client.read(query("pull/incidents"), dataset=self.dataset.name)
        return as_record(StoredIncidents, row)

    def suspects(self) -> frozenset[str]:
        """Return the keys of the hosts that are blamed in an attack that is still to do."""
        rows = self.client.read(query("pull/suspects"), dataset=self.dataset.name)
        return frozenset(row["entityId"] for row in rows)

    def keep(self, run: Run, status: str) -> None:
        keep(self.client, run, status)

    def keeping_on_failure(self, run: Run) -> AbstractContextManager[None]:
        return keeping_on_failure(self.client, run)

    def publish(self, publication: Publication, run: Run, stored: Run | None = None) -> None:
        publish(self.client, self.dataset, publication, run, stored)
