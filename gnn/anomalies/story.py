"""Following an intruder from host to host, and telling the incidents on the way as one attack."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from gnn.anomalies import tuning
from gnn.anomalies.findings import Finding, Hop
from gnn.anomalies.incidents import Incident


class Step(NamedTuple):
    earlier: Incident
    later: Incident


class Trail:
    """Decides which findings count, by walking through the hops in order of time.

    A strong finding always counts. A weak one does on a host that is suspect already, or that a
    suspect host has just got into. A hop from a suspect to such a host becomes a finding itself.
    """

    def __init__(self, findings: Iterable[Finding], known: Iterable[Incident]) -> None:
        """`known` are incidents from elsewhere, such as matches of indicators."""
        self._counted: dict[int, list[Finding]] = defaultdict(list)
        self._weak: dict[int, list[Finding]] = defaultdict(list)
        # When each host was under suspicion: the periods of its findings, and of hops into it.
        self._periods: dict[int, list[tuple[float, float]]] = defaultdict(list)
        self._entered: dict[int, Hop] = {}
        for incident in known:
            self._periods[incident.entity].append((incident.start, incident.end))
        for finding in findings:
            if finding.strength >= 1:
                self._count(finding)
            else:
                self._weak[finding.entity].append(finding)

    def findings(self, hops: Sequence[Hop], target_key: Callable[[Hop], str]) -> list[Finding]:
        for host in list(self._weak):
            for start, end in list(self._periods[host]):
                self._support(host, start, end + tuning.SUPPORT_SECONDS)
        for hop in hops:
            if self._is_suspect(hop.source, hop.start) and self._leads_on(hop):
                self._follow(hop, target_key(hop))
            elif hop.is_telling and self._has_just_shown(hop.source, hop.start):
                self._note(hop, target_key(hop))
        return [
            replace(finding, is_in_chain=True) if self._is_in_chain(host) else finding
            for host, findings in self._counted.items()
            for finding in findings
        ]

    def _count(self, finding: Finding) -> None:
        self._counted[finding.entity].append(finding)
        self._periods[finding.entity].append((finding.start, finding.end))

    def _support(self, host: int, start: float, end: float) -> None:
        weak, self._weak[host] = self._weak[host], []
        for finding in weak:
            if start <= finding.start <= end:
                self._count(finding)
            else:
                self._weak[host].append(finding)

    def _is_suspect(self, host: int, time: float) -> bool:
        return any(
            start <= time <= end + tuning.DWELL_SECONDS for start, end in self._periods[host]
        )

    def _has_just_shown(self, host: int, time: float) -> bool:
        strong = (found for found in self._counted[host] if found.strength >= 1)
        return any(own.start <= time <= own.end + tuning.SUPPORT_SECONDS for own in strong)

    def _leads_on(self, hop: Hop) -> bool:
        """Whether the target, which was quiet until then, shows something soon after."""
        if earlier := self._entered.get(hop.target):
            # A first contact is a likelier way in than the routine session that came before it.
            is_better = hop.is_novel and not earlier.is_novel
            if not is_better and hop.start <= earlier.start + tuning.DWELL_SECONDS:
                return False
        periods = self._periods[hop.target]
        own = [period for period in periods if not earlier or period != (earlier.start,) * 2]
        if any(start < hop.start <= end + tuning.SUPPORT_SECONDS for start, end in own):
            return False
        if hop.is_novel:
            self._support(hop.target, hop.start, hop.start + tuning.SUPPORT_SECONDS)
        routine_wait = min(tuning.ROUTINE_HOP_SECONDS, tuning.ROUTINE_HOP_CHANCE * hop.usual_gap)
        wait = tuning.DWELL_SECONDS if hop.is_novel else routine_wait
        return any(hop.start <= start <= hop.start + wait for start, _ in periods)

    def _follow(self, hop: Hop, target_key: str) -> None:
        self._entered[hop.target] = hop
        self._periods[hop.target].append((hop.start, hop.start))
        # It may have been a weak finding, or a strong one, on its own.
        for findings in (self._weak[hop.source], self._counted[hop.source]):
            findings[:] = [f for f in findings if (f.signal, f.partner) != ("hop", hop.target)]
        self._counted[hop.source].append(replace(_as_finding(hop, target_key, 1), is_followed=True))

    def _note(self, hop: Hop, target_key: str) -> None:
        """Say where a suspect went, unless one of its findings does."""
        counted = self._counted[hop.source]
        if not any(hop.target in finding.involved for finding in counted):
            counted.append(_as_finding(hop, target_key, tuning.FLOW_SETTINGS["weakShare"]))

    def _is_in_chain(self, host: int) -> bool:
        return host in self._entered or any(f.is_followed for f in self._counted[host])


def _as_finding(hop: Hop, target_key: str, strength: float) -> Finding:
    return Finding(
        entity=hop.source,
        signal="hop",
        about=target_key,
        start=hop.start,
        end=hop.end,
        weight=strength * tuning.QUERIES["hop"].needed,
        involved=[hop.target, *([] if hop.account is None else [hop.account])],
        partner=hop.target,
        port=hop.port,
        strength=strength,
    )


def steps(incidents: Iterable[Incident]) -> Iterator[Step]:
    """Yield which incident led to which: along a followed hop, or to a new stage on one host."""
    by_host: dict[int, list[Incident]] = defaultdict(list)
    for incident in sorted(incidents, key=lambda incident: (incident.start, incident.end)):
        by_host[incident.entity].append(incident)
    for own in by_host.values():
        for earlier, later in pairwise(own):
            is_next_stage = later.signals - earlier.signals
            if is_next_stage and later.start <= earlier.end + tuning.SUPPORT_SECONDS:
                yield Step(earlier, later)
        for earlier in own:
            for hop in (found for found in earlier.findings if found.is_followed):
                reached = by_host.get(hop.involved[0], [])
                following = [each for each in reached if each.start > hop.start]
                yield from (Step(earlier, later) for later in following[:1])
