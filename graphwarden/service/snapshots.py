"""Reading the graph and models that the service holds, and telling when they have changed."""

from dataclasses import dataclass
from typing import NamedTuple

from cypher import dataset as datasets
from cypher.errors import GraphwardenError
from cypher.text import query
from gnn.live import Live
from graphwarden import verbs
from graphwarden.database import Database
from graphwarden.service.bodies import EventBodies
from graphwarden.service.repeats import EventKeys


class State(NamedTuple):
    revision: int  # or, as an attached graph does not say when it changes, its relationships
    models: list[str]
    first_import: str | None  # none on an attached graph
    last_import: str | None  # other than the service's
    served: int  # events stored under the service's import

    def continues(self, earlier: State) -> bool:
        """Whether the dataset has at most grown since, and was not replaced or restored."""
        has_grown = self.first_import is None or self.revision >= earlier.revision
        is_same = (self.first_import, self.served) == (earlier.first_import, earlier.served)
        return has_grown and is_same


@dataclass(frozen=True)
class Snapshot:
    live: Live
    runs: dict[str, str]
    bodies: EventBodies
    state: State
    keys: EventKeys


class Snapshots:
    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._dataset = datasets.require(database.client, name)
        self._rehearsed: dict[str, str] = {}

    def state(self, import_id: str) -> State:
        """Never retried, so that an outage shows at once. `import_id` is the service's."""
        dataset, client = self._dataset, self._database.client
        scope = {"dataset": dataset.name, "importId": import_id}
        for row in client.run_once(query("stream/state"), scope, write=True):
            revision = row["revision"]
            if row["attached"] and dataset.attached:
                revision = datasets.count_attached_events(client, dataset)
            imports = row["firstImport"], row["lastImport"]
            return State(revision, row["models"], *imports, row["served"])
        raise GraphwardenError(f"Dataset {dataset.name!r} has been dropped.")

    def read(self, import_id: str, served: int | None = None) -> Snapshot:
        """While the service stores events, `served` says how many of its import to read."""
        name, client = self._dataset.name, self._database.client
        self._dataset = datasets.require(client, name)
        state = self.state(import_id)
        last_rows = None if served is None else {import_id: served}
        live, runs = verbs.follow(self._database, name, last_rows)
        if runs and runs != self._rehearsed and len(live.growing.graph.events):
            live.rehearse()
            self._rehearsed = runs
        return Snapshot(live, runs, EventBodies(live), state, EventKeys(client, live.dataset))
