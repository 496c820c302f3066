"""From findings to a short list of incidents that keep their identity from run to run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from math import ceil, fsum
from typing import NamedTuple

import numpy as np

from gnn.anomalies.findings import Finding, Period, Reason
from gnn.predictions import Anomalies

USUAL_BUDGET = 20

_MOST_REASONS, _MOST_INVOLVED = 5, 50
_INVOLVED_PER_KEY = 20  # until every key has had its turn
_EXTERNAL_SHARE = 0.25  # of the budget at most, and of their score


@dataclass
class Incident:
    entity: int
    start: float
    end: float
    keys: set[str]
    id: str | None = None  # once it is stored
    status: str = "new"
    score: float = 0
    findings: list[Finding] = field(default_factory=list)  # the strongest first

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
        period = Period(self.start, self.end)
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


class Triage(NamedTuple):
    chosen: list[Incident]  # the stored ones that have findings, and the new; the highest first
    over_budget: list[Incident]
    budget_for_all: int


def reconcile(
    anomalies: Anomalies,
    stored: list[Incident],
    budget: int,
    was_over_budget: Callable[[Incident], bool] = lambda _: False,
) -> Triage:
    """Group the findings into incidents, and choose the new ones that the budget allows.

    One that an earlier run left out, and that has not changed, must rank among the top of all.
    So scoring the same events again adds nothing, whatever times the events have.
    """
    incidents = [incident for incident in _grouped(anomalies, stored) if incident.findings]
    for incident in incidents:
        incident.fit_to_findings()
    _rank(incidents, anomalies)
    chosen: list[Incident] = []
    over_budget: list[Incident] = []
    places: Counter[tuple[bool, bool]] = Counter()
    for incident in incidents:
        is_ours = bool(anomalies.is_internal[incident.entity])

        def has_room(only_new: bool, is_ours: bool = is_ours) -> bool:
            outside = places[only_new, False]
            has_share = is_ours or outside < _EXTERNAL_SHARE * budget
            return has_share and outside + places[only_new, True] < budget

        is_among_top = has_room(only_new=False)
        places[False, is_ours] += is_among_top
        if incident.id is not None:
            chosen += [incident] * (incident.status != "closed")
        elif has_room(only_new=True) and (is_among_top or not was_over_budget(incident)):
            places[True, is_ours] += 1
            chosen.append(incident)
        else:
            over_budget.append(incident)
    external = sum(not anomalies.is_internal[incident.entity] for incident in incidents)
    return Triage(chosen, over_budget, max(len(incidents), ceil(external / _EXTERNAL_SHARE)))


def _grouped(anomalies: Anomalies, stored: list[Incident]) -> Iterator[Incident]:
    earlier, findings = defaultdict(list), defaultdict(list)
    for incident in stored:
        earlier[incident.entity].append(incident)
    for finding in sorted(anomalies.findings, key=lambda f: (f.start, f.key, f.end)):
        findings[finding.entity].append(finding)
    for entity, own in findings.items():
        # A closed incident takes in its own keys, and so silences them, but nothing else.
        incidents = sorted(earlier[entity], key=lambda incident: incident.status != "closed")
        for finding in own:
            same = (incident for incident in incidents if finding.key in incident.keys)
            near = (
                incident
                for incident in incidents
                if incident.status != "closed"
                and incident.start - anomalies.window <= finding.end
                and finding.start <= incident.end + anomalies.window
            )
            if not (home := next(same, None) or next(near, None)):
                incidents.append(home := Incident(entity, finding.start, finding.end, set()))
            home.add(finding)
        yield from incidents


def _rank(incidents: list[Incident], anomalies: Anomalies) -> None:
    """The tenth of a kind says less than the first, so one common signal cannot fill the list."""
    strongest = defaultdict(list)
    for place, incident in enumerate(incidents):
        incident.findings.sort(key=lambda finding: -finding.weight)
        is_ours = bool(anomalies.is_internal[incident.entity])
        for signal in {finding.signal for finding in incident.findings}:
            weight = sum(f.weight for f in incident.findings if f.signal == signal)
            strongest[signal, is_ours].append((-np.log1p(weight), place))
    parts = defaultdict(list)
    for (_, is_ours), own in strongest.items():
        for rank, (strength, place) in enumerate(sorted(own), 1):
            parts[place].append(-strength / np.sqrt(rank) * (1 if is_ours else _EXTERNAL_SHARE))
    for place, incident in enumerate(incidents):
        incident.score = float((max(parts[place]) + fsum(parts[place])) / 2)
    incidents.sort(key=lambda i: (not anomalies.is_internal[i.entity], -i.score, i.entity, i.start))
