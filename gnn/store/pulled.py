"""What is asked of the database, and what has been read from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from gnn.graph import Categorical, Graph
from gnn.support.arrays import Array
from gnn.support.records import Record

ROWS_PER_IMPORT = 2**32  # `Events.arrival` is the import's place times this, plus the row
# Not `community` or `component`: even their sizes are as good as ids.
CENTRALITIES = ("pageRank", "betweenness", "coreNumber", "triangles")


@dataclass(frozen=True)
class Wanted:
    """What to read beside the entities, their labels, and the events' ends and times."""

    columns: bool = True  # and the GDS features
    stale_features: bool = False  # GDS features from before the latest events
    event_labels: bool = False
    event_ids: bool = False
    event_scores: bool = False
    arrivals: bool = False
    network: bool = False  # source ports, and the context of names, logons and leases
    last_rows: Mapping[str, int] | None = None  # of these imports, later rows are left out


USUAL = Wanted()


@dataclass(frozen=True)
class StoredEvents:
    """Each event's internal id and what is published of it, by `Events.position`."""

    ids: Array
    predicted_type: Categorical
    alert: Array  # in the queue: its expected loss, or 0. Taken out by a label: -1. Otherwise NaN


class Import(Record):
    import_id: str
    started_at: datetime
    rows: int | None  # so far, if it is the service's, which grows


@dataclass(frozen=True)
class Pulled:
    graph: Graph
    node_ids: Array  # each entity's internal id
    attached: bool
    stored_events: StoredEvents | None = None
    imports: Sequence[Import] = ()  # of events, the oldest first
    context_ids: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # of its entities

    def entity_columns(self, rows: Array | slice) -> dict[str, Array]:
        """Return the parameters by which a query finds these entities, and checks their keys."""
        return {"ids": self.node_ids[rows], "keys": self.graph.entities.keys[rows]}

    def with_centralities(self, features: Mapping[str, Array]) -> Pulled:
        return replace(self, graph=self.graph.with_entities(centralities=as_centralities(features)))


def as_centralities(features: Mapping[str, Array]) -> dict[str, Array]:
    """Return those that models read. An entity that came after them counts as the least central."""
    return {
        name: np.nan_to_num(values, nan=np.nanmin(values))
        for name in CENTRALITIES
        if name in features and not np.isnan(values := features[name].astype(float)).all()
    }


class StoredIncident(Record):
    incident_id: str
    entity_id: str
    signals: list[str]
    status: str
    for_all_hosts: bool | None = None  # of a dismissal
    dismissed_until: float | None = None
    is_match: bool = False  # of an indicator, which no run changes
    start: float
    end: float


class StoredIncidents(Record):
    incidents: list[StoredIncident]
    over_budget: list[int] | None  # a fingerprint of each that the last run left out
    # Older runs stored these in place of `over_budget`.
    seen_until: float | None
    has_changed: bool

    def closed_pairs(self) -> dict[tuple[str, str], float]:
        """Return `Graph.closed_pairs`. A signal's partner follows its name."""
        closed = (each for each in self.incidents if each.status == "closed" and not each.is_match)
        return {
            (incident.entity_id, signal.partition(" ")[2] or signal): incident.end
            for incident in sorted(closed, key=lambda incident: incident.end)
            for signal in incident.signals
        }
