"""From findings to a short list of incidents that keep their identity from run to run."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import ceil, fsum
from typing import NamedTuple

import numpy as np

from gnn.anomalies import tuning
from gnn.anomalies.findings import Finding, Interval, Reason
from gnn.graph import Graph
from gnn.support.arrays import Array

CLOSED, DISMISSED = "closed", "dismissed"
_MOST_REASONS, _MOST_INVOLVED = 5, 50
_INVOLVED_PER_KEY = 20  # until every key has had its turn


@dataclass
class Incident:
    entity: int
    start: float
    end: float
    keys: set[str]
    id: str | None = None  # once it is stored
    status: str = "new"
    for_all_hosts: bool = False  # of a dismissal
    dismissed_until: float | None = None
    is_match: bool = False  # of an indicator
    planned_id: str = ""  # under which it is being published
    score: float = 0
    findings: list[Finding] = field(default_factory=list)  # the strongest first

    @property
    def is_settled(self) -> bool:
        return self.status in (CLOSED, DISMISSED)

    @property
    def signals(self) -> set[str]:
        return {key.partition(" ")[0] for key in self.keys}

    def add(self, finding: Finding) -> None:
        self.start, self.end = min(self.start, finding.start), max(self.end, finding.end)
        self.keys.add(finding.key)
        self.findings.append(finding)

    def fit_to_findings(self) -> None:
        """Forget what a stored incident said of events that have been dropped since."""
        self.start = min(finding.start for finding in self.findings)
        self.end = max(finding.end for finding in self.findings)
        self.keys = {finding.key for finding in self.findings}

    def by_key(self) -> list[list[Finding]]:
        """Return each key's findings: first the strongest key of each signal, then the others."""
        groups = defaultdict(list)
        for finding in self.findings:
            groups[finding.key].append(finding)
        first = {group[0].signal: key for key, group in reversed(groups.items())}
        return sorted(groups.values(), key=lambda group: first[group[0].signal] != group[0].key)

    def reasons(self, wording: Mapping[str, Reason]) -> list[str]:
        period = Interval(self.start, self.end)
        return [wording[group[0].signal](group, period) for group in self.by_key()[:_MOST_REASONS]]

    def involved(self) -> list[int]:
        """Return the blamed entity, then the partners in its findings."""
        partners = [
            list(dict.fromkeys(entity for finding in group for entity in finding.involved))
            for group in self.by_key()
        ]
        turns = (_INVOLVED_PER_KEY, _MOST_INVOLVED)
        others = (entity for most in turns for group in partners for entity in group[:most])
        return list(dict.fromkeys([self.entity, *others]))[: 1 + _MOST_INVOLVED]

    def fingerprint(self, keys: Array) -> int:
        """Return a number that changes when the incident gains a signal or its period changes."""
        facts = [keys[self.entity], sorted(self.keys), self.start, self.end]
        return int.from_bytes(hashlib.sha256(json.dumps(facts).encode()).digest()[:8], signed=True)


class Lifetimes(NamedTuple):
    """The times of the first and the last event that each entity has started, or NaN."""

    first: Array
    last: Array

    @staticmethod
    def of(graph: Graph) -> Lifetimes:
        first, last = np.full((2, len(graph.all_keys)), np.nan)
        if graph.events.time is not None:
            np.fmin.at(first, graph.events.source, graph.events.time)
            np.fmax.at(last, graph.events.source, graph.events.time)
        return Lifetimes(first, last)

    def follows(self, later: int, earlier: int) -> bool:
        return bool(self.first[later] > self.last[earlier])


class Triage(NamedTuple):
    chosen: list[Incident]  # the stored ones that have findings, and the new; the highest first
    over_budget: list[Incident]
    budget_for_all: int


def unsettled(findings: list[Finding], stored: list[Incident], active: Lifetimes) -> list[Finding]:
    """Leave out what a closed incident has dealt with, and what a dismissed one calls harmless."""
    by_key = defaultdict(list)
    for incident in (incident for incident in stored if incident.is_settled):
        for key in incident.keys:
            by_key[key].append(incident)

    def settles(incident: Incident, finding: Finding) -> bool:
        is_same_host = incident.entity == finding.entity
        if incident.status == CLOSED:
            return is_same_host and finding.start <= incident.end
        if incident.dismissed_until is not None and finding.end > incident.dismissed_until:
            return False
        # A host that appears after the dismissed one and calls its server has a new lease.
        is_heir = finding.signal == "beacon" and active.follows(finding.entity, incident.entity)
        return is_same_host or is_heir or (incident.for_all_hosts and finding.partner is not None)

    return [found for found in findings if not any(settles(i, found) for i in by_key[found.key])]


def grouped(findings: list[Finding], stored: list[Incident], window: float) -> list[Incident]:
    """Put each finding into its entity's incident with the same key, a near one, or a new one."""
    by_entity: dict[int, list[Incident]] = defaultdict(list)
    for incident in (incident for incident in stored if not incident.is_settled):
        by_entity[incident.entity].append(incident)
    findings = sorted(findings, key=lambda finding: (finding.start, finding.key, finding.end))
    for finding in findings:
        incidents = by_entity[finding.entity]
        same = (incident for incident in incidents if finding.key in incident.keys)
        # A weak finding counts because of an earlier one, and so belongs with that.
        reach = window if finding.strength >= 1 else max(window, tuning.SUPPORT_SECONDS)
        near = (
            incident
            for incident in incidents
            if incident.start - window <= finding.end and finding.start <= incident.end + reach
        )
        if not (home := next(same, None) or next(near, None)):
            incidents.append(home := Incident(finding.entity, finding.start, finding.end, set()))
        home.add(finding)
    blamed = dict.fromkeys(finding.entity for finding in findings)
    found = [incident for entity in blamed for incident in by_entity[entity] if incident.findings]
    for incident in found:
        incident.fit_to_findings()
    return found


@dataclass
class _Quota:
    """The places in a list of incidents, of which outsiders may take only a share."""

    size: int
    internal: int = 0
    external: int = 0

    def has_place(self, is_internal: bool) -> bool:
        is_in_share = is_internal or self.external < tuning.EXTERNAL_SHARE * self.size
        return is_in_share and self.internal + self.external < self.size

    def take(self, is_internal: bool) -> None:
        self.internal += is_internal
        self.external += not is_internal


def within_budget(
    incidents: list[Incident],
    is_internal: Array,
    budget: int,
    was_over_budget: Callable[[Incident], bool],
) -> Triage:
    """Rank the incidents, and choose the new ones that the budget allows.

    One that an earlier run left out, and that has not changed, must rank among the top of all.
    So scoring the same events again adds nothing, whatever times the events have.
    """
    chosen, over_budget, of_all, of_new = [], [], _Quota(budget), _Quota(budget)
    for incident in _ranked(incidents, is_internal):
        is_ours = bool(is_internal[incident.entity])
        if is_among_top := of_all.has_place(is_ours):
            of_all.take(is_ours)
        if incident.id is not None:
            chosen.append(incident)
        elif of_new.has_place(is_ours) and (is_among_top or not was_over_budget(incident)):
            of_new.take(is_ours)
            chosen.append(incident)
        else:
            over_budget.append(incident)
    external = sum(not is_internal[incident.entity] for incident in incidents)
    return Triage(chosen, over_budget, max(len(incidents), ceil(external / tuning.EXTERNAL_SHARE)))


def _ranked(incidents: list[Incident], is_internal: Array) -> list[Incident]:
    """Score the incidents, and return ours and then the outsiders', each from the highest.

    The tenth of a signal says less than the first, so one common signal cannot fill the list.
    """
    by_signal = defaultdict(list)
    for place, incident in enumerate(incidents):
        incident.findings.sort(key=lambda finding: -finding.weight)
        is_ours = bool(is_internal[incident.entity])
        for signal in {finding.signal for finding in incident.findings}:
            weight = sum(f.weight for f in incident.findings if f.signal == signal)
            by_signal[signal, is_ours].append((np.log1p(weight), place))
    parts = defaultdict(list)
    for (signal, is_ours), strengths in by_signal.items():
        factor = 1 if is_ours else tuning.EXTERNAL_SHARE * (1 if signal in tuning.KNOCKING else 2)
        strengths.sort(key=lambda pair: -pair[0])
        for rank, (strength, place) in enumerate(strengths, 1):
            parts[place].append(strength / np.sqrt(rank) * factor)
    for place, incident in enumerate(incidents):
        incident.score = float((max(parts[place]) + fsum(parts[place])) / 2)
        if any(finding.is_in_chain for finding in incident.findings):
            incident.score *= tuning.CHAIN_FACTOR
    return sorted(incidents, key=lambda i: (not is_internal[i.entity], -i.score, i.entity, i.start))
