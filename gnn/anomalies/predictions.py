"""Anomaly scores and findings, and how they become the incidents that are written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cypher.ids import new_id
from gnn.anomalies.findings import Finding, Reason
from gnn.anomalies.incidents import Incident, Lifetimes, Triage, grouped, unsettled, within_budget
from gnn.anomalies.scope import Scope
from gnn.store.predictions import Lock, Predictions, Publication, Write
from gnn.store.pulled import Pulled, StoredIncidents
from gnn.support.arrays import Array
from gnn.support.records import Json, Record

if TYPE_CHECKING:
    from gnn.store.store import Store


class TopIncident(Record):
    incident_id: str
    scope: str
    score: float
    entity_id: str
    reason: str


class AnomalySummary(Record):
    internal: str
    window: str
    scored: int
    new_incidents: int
    earlier_incidents: int
    over_budget: int
    budget_for_all: int
    lacking_roles: dict[str, list[str]]
    unused_evidence: bool
    top: list[TopIncident]


@dataclass(frozen=True)
class Anomalies(Predictions):
    score: Array  # NaN for an entity without events
    findings: list[Finding]
    reasons: Mapping[str, Reason]  # by signal
    scope: Scope
    lifetimes: Lifetimes
    window: float
    window_wording: str
    until: float  # the end of the history
    budget: int
    lacking_roles: dict[str, list[str]]  # role: the signals that need it
    has_unused_evidence: bool  # as a role was given after the network was trained

    def publication(self, pulled: Pulled, store: Store) -> Publication:
        """The items are the entities. The incidents are written with the last of them."""
        keys = pulled.graph.entities.keys
        triage = self._after_last_run(store.incidents(), keys)
        rows = [self._row(incident, pulled) for incident in triage.chosen]

        def writes(span: slice) -> list[Write | Lock]:
            scores = Write("anomalies", pulled.entity_columns(span) | {"scores": self.score[span]})
            if span.stop < len(self.score):
                return [scores]
            incidents = Write("incidents", {"incidents": rows, "dated": pulled.graph.dated})
            seen = Write("seen", {"until": self.until})
            if not pulled.attached:
                return [scores, incidents, seen]
            involved = Lock([node_id for row in rows for node_id in row["ids"]])
            return [involved, scores, incidents, Write("subjects", {}), seen]

        over_budget = [incident.fingerprint(keys) for incident in triage.over_budget]
        work = np.ones(len(self.score), np.int64)
        return Publication(self._summary(triage, rows), work, writes, {"overBudget": over_budget})

    def triage(
        self, stored: list[Incident], was_over_budget: Callable[[Incident], bool] = lambda _: False
    ) -> Triage:
        """Group the findings into incidents, and choose those that the budget allows."""
        incidents = grouped(unsettled(self.findings, stored, self.lifetimes), stored, self.window)
        return within_budget(incidents, self.scope.is_internal, self.budget, was_over_budget)

    def _after_last_run(self, stored: StoredIncidents, keys: Array) -> Triage:
        """Like `triage`, but what the last run left out does not move up unless it has changed."""
        if stored.over_budget is not None:
            left_out = set(stored.over_budget)
            return self.triage(
                _incidents(stored, keys), lambda new: new.fingerprint(keys) in left_out
            )
        # Older runs stored only the latest time that they saw. A stray time made that useless.
        # If it hides anything although all would fit the budget, that came from a late log.
        triage, seen_until = self.triage(_incidents(stored, keys)), stored.seen_until
        if seen_until is None or seen_until > self.until:
            return triage
        if stored.has_changed and not triage.over_budget:
            return triage
        return self.triage(_incidents(stored, keys), lambda new: new.end <= seen_until)

    def _row(self, incident: Incident, pulled: Pulled) -> Json:
        """Return an incident as `publish/incidents` reads it."""
        keys, involved = pulled.graph.entities.keys, incident.involved()
        return {
            "incidentId": incident.id or new_id(),
            "isNew": incident.id is None,
            "start": float(incident.start),
            "end": float(incident.end),
            "ids": pulled.node_ids[involved].tolist(),
            "keys": keys[involved].tolist(),
            "properties": {
                "entityId": keys[incident.entity],
                "scope": "internal" if self.scope.is_internal[incident.entity] else "external",
                "score": incident.score,
                "signals": sorted(incident.keys),
                "reasons": incident.reasons(self.reasons),
            },
        }

    def _summary(self, triage: Triage, rows: list[Json]) -> AnomalySummary:
        new = [
            TopIncident.model_validate(
                row | row["properties"] | {"reason": row["properties"]["reasons"][0]}
            )
            for row in rows
            if row["isNew"]
        ]
        return AnomalySummary(
            internal=self.scope.wording,
            window=self.window_wording,
            scored=(~np.isnan(self.score)).sum(),
            new_incidents=len(new),
            earlier_incidents=len(rows) - len(new),
            over_budget=len(triage.over_budget),
            budget_for_all=triage.budget_for_all,
            lacking_roles=self.lacking_roles,
            unused_evidence=self.has_unused_evidence,
            top=new,
        )


def _incidents(stored: StoredIncidents, keys: Array) -> list[Incident]:
    row_of = {key: row for row, key in enumerate(keys)} if stored.incidents else {}
    return [
        Incident(
            *(row_of[old.entity_id], old.start, old.end, set(old.signals), old.incident_id),
            *(old.status, bool(old.for_all_hosts)),
        )
        for old in stored.incidents
        if old.entity_id in row_of
    ]
