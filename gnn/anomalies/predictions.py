"""Anomaly scores and findings, and how they become the incidents that are written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cypher.ids import new_id
from cypher.leases import Leases
from gnn.anomalies.findings import Finding, Hop, Reason
from gnn.anomalies.incidents import Incident, Lifetimes, Triage, grouped, unsettled, within_budget
from gnn.anomalies.scope import Scope
from gnn.anomalies.story import Trail, steps
from gnn.anomalies.techniques import techniques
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
    allowed_incidents: int  # earlier ones that the allow-list has now settled
    chained: int  # incidents that led to another, or that another led to
    budget_for_all: int
    lacking_roles: dict[str, list[str]]
    unused_evidence: bool
    top: list[TopIncident]


@dataclass(frozen=True)
class Anomalies(Predictions):
    score: Array  # NaN for an entity without events
    keys: Array  # of the entities, and then of the context's
    findings: list[Finding]
    hops: list[Hop]
    allowed_pairs: Array
    leases: Leases[int]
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
        stored = store.incidents()
        earlier = self._as_incidents(stored)
        triage = self._after_last_run(stored)
        for incident in triage.chosen:
            incident.planned_id = incident.id or new_id()
        node_ids = np.r_[pulled.node_ids, pulled.context_ids]
        rows = [self._row(incident, node_ids) for incident in triage.chosen]
        incident_ids = [incident.planned_id for incident in triage.chosen]
        led_to = [
            [each.id or each.planned_id for each in step]
            for step in steps([*triage.chosen, *_open_matches(earlier)])
        ]
        allowed = self._allowed_away(earlier, triage)

        def writes(span: slice) -> list[Write | Lock]:
            scores = Write("anomalies", pulled.entity_columns(span) | {"scores": self.score[span]})
            if span.stop < len(self.score):
                return [scores]
            incidents = [
                Write("incidents", {"incidents": rows, "dated": pulled.graph.dated}),
                Write("steps", {"incidentIds": incident_ids, "steps": led_to}),
                Write("allowed", {"incidentIds": allowed}),
            ]
            seen = Write("seen", {"until": self.until})
            if not pulled.attached:
                return [scores, *incidents, seen]
            involved = Lock([node_id for row in rows for node_id in row["ids"]])
            return [involved, scores, *incidents, Write("subjects", {}), seen]

        over_budget = [incident.fingerprint(self.keys) for incident in triage.over_budget]
        work = np.ones(len(self.score), np.int64)
        chained = len({incident for step in led_to for incident in step})
        summary = self._summary(triage, rows, len(allowed), chained)
        return Publication(summary, work, writes, {"overBudget": over_budget}, is_parallel=True)

    def triage(
        self, stored: list[Incident], was_over_budget: Callable[[Incident], bool] = lambda _: False
    ) -> Triage:
        """Group the findings into incidents, and choose those that the budget allows."""
        own = [incident for incident in stored if not incident.is_match]
        trail = Trail(unsettled(self.findings, own, self.lifetimes), _open_matches(stored))
        findings = trail.findings(self.hops, lambda hop: self._key(hop.target, hop.start))
        incidents = grouped(unsettled(findings, own, self.lifetimes), own, self.window)
        return within_budget(incidents, self.scope.is_internal, self.budget, was_over_budget)

    def _after_last_run(self, stored: StoredIncidents) -> Triage:
        """Like `triage`, but what the last run left out does not move up unless it has changed."""
        if stored.over_budget is not None:
            left_out = set(stored.over_budget)
            return self.triage(
                self._as_incidents(stored), lambda new: new.fingerprint(self.keys) in left_out
            )
        # Older runs stored only the latest time that they saw. A stray time made that useless.
        # If it hides anything although all would fit the budget, that came from a late log.
        triage, seen_until = self.triage(self._as_incidents(stored)), stored.seen_until
        if seen_until is None or seen_until > self.until:
            return triage
        if stored.has_changed and not triage.over_budget:
            return triage
        return self.triage(self._as_incidents(stored), lambda new: new.end <= seen_until)

    def _as_incidents(self, stored: StoredIncidents) -> list[Incident]:
        row_of = {key: row for row, key in enumerate(self.keys)} if stored.incidents else {}
        return [
            Incident(
                self.leases.holder(row_of[old.entity_id], old.end),
                *(old.start, old.end, set(old.signals), old.incident_id, old.status),
                *(bool(old.for_all_hosts), old.dismissed_until, old.is_match),
            )
            for old in stored.incidents
            if old.entity_id in row_of
        ]

    def _allowed_away(self, stored: list[Incident], triage: Triage) -> list[str | None]:
        """Return the open incidents that have no finding left, as the allow-list covers them."""
        remaining = {incident.id for incident in triage.chosen}
        ports = {f"port {port}" for port in self.scope.allowed.ports}

        def is_covered(incident: Incident) -> bool:
            host = self.leases.address(incident.entity, incident.end)
            partners = self.allowed_pairs[self.allowed_pairs[:, 0] == host, 1]
            subjects = {key.partition(" ")[2] for key in incident.keys}
            return bool(self.scope.is_allowed[host] or subjects & {*self.keys[partners], *ports})

        return [
            incident.id
            for incident in stored
            if not (incident.is_settled or incident.is_match or incident.id in remaining)
            and is_covered(incident)
        ]

    def _key(self, entity: int, time: float) -> str:
        return str(self.keys[self.leases.address(entity, time)])

    def _row(self, incident: Incident, node_ids: Array) -> Json:
        """Return an incident as `publish/incidents` reads it."""
        # A machine that has moved is involved beside the address that it last had.
        parties = incident.involved()
        addresses = [self.leases.address(entity, incident.end) for entity in parties]
        involved = list(dict.fromkeys([*addresses, *parties]))
        is_internal = bool(self.scope.is_internal[addresses[0]])
        return {
            "incidentId": incident.planned_id,
            "isNew": incident.id is None,
            "start": float(incident.start),
            "end": float(incident.end),
            "ids": node_ids[involved].tolist(),
            "keys": self.keys[involved].tolist(),
            "properties": {
                "entityId": self.keys[addresses[0]],
                "scope": "internal" if is_internal else "external",
                "score": incident.score,
                "signals": sorted(incident.keys),
                "title": ", ".join(sorted({key.split()[0] for key in incident.keys})),
                "techniques": techniques(incident.findings, is_internal),
                "reasons": incident.reasons(self.reasons),
            },
        }

    def _summary(
        self, triage: Triage, rows: list[Json], allowed: int, chained: int
    ) -> AnomalySummary:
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
            allowed_incidents=allowed,
            chained=chained,
            budget_for_all=triage.budget_for_all,
            lacking_roles=self.lacking_roles,
            unused_evidence=self.has_unused_evidence,
            top=new,
        )


def _open_matches(stored: list[Incident]) -> list[Incident]:
    return [incident for incident in stored if incident.is_match and not incident.is_settled]
