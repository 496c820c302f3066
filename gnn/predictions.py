"""What the tasks predict, by entity position."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gnn.anomalies.findings import Finding, Reason
from gnn.graph import Array, Categorical, Events


@dataclass(frozen=True)
class EntityScores:
    score: Array  # NaN for a kind that is not scored
    flagged: Array
    queue: Array  # the undecided entities that may be flagged, the likeliest first
    undecided: int
    excluded: Categorical  # why an undecided entity with a high score is not flagged
    predicted_type: Categorical | None
    embedding: Array | None
    reasons: Array  # a list for each flagged entity, and None for the others
    ring: Array  # 0 for none
    known: Categorical  # the labels as the model read them


@dataclass(frozen=True)
class Links:
    """Sorted by source, then by `rank`, which counts from 1 for each source."""

    source: Array
    target: Array
    score: Array
    rank: Array
    reasons: Array  # of lists
    threat: Array | None  # the chance that the link would be an attack
    type: Array | None
    risk: Array | None = None  # by entity, as is `role`
    role: Categorical | None = None
    period: tuple[float, float] | None = None  # that is forecast


@dataclass(frozen=True)
class EventScores:
    events: Events
    score: Array
    predicted_type: Categorical


@dataclass(frozen=True)
class Anomalies:
    score: Array  # NaN for an entity without events
    findings: list[Finding]
    is_internal: Array
    window: float
    until: float  # the end of the history
    choices: dict[str, str]  # in words
    evaluate: Callable[[], dict[str, Any]]  # against the labels, which nothing else reads
    reasons: dict[str, Reason] = field(default_factory=dict)  # by signal
    lacking_roles: dict[str, list[str]] = field(default_factory=dict)  # role: its signals
    has_unused_evidence: bool = False  # as a role was given after the network was trained
    incidents: list[dict[str, Any]] = field(default_factory=list)
    over_budget: list[int] = field(default_factory=list)  # a fingerprint of each one left out
    budget_for_all: int = 0


Predictions = EntityScores | EventScores | Links | Anomalies
