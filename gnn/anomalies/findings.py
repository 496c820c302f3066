"""What a detector finds: scores for windows, and findings that may become incidents."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gnn.support.arrays import Array


class Interval(NamedTuple):
    """The times of a first and a last event."""

    start: float
    end: float


@dataclass(frozen=True)
class Finding:
    entity: int
    signal: str
    about: str  # the partner or port, if it concerns one
    start: float
    end: float
    weight: float  # roughly, the events beyond the expected
    involved: list[int]
    partner: int | None = None
    port: int = -1
    usual: float | None = None  # what the entity does in a window
    among_ours: bool = False  # a scan that counts internal hosts only
    feature: int = 0  # the input that the network recalls worst
    strength: float = 1  # its weight as a share of what an incident needs. Below 1 it is weak
    is_followed: bool = False  # a hop after which its target showed something
    is_in_chain: bool = False  # its host made or received such a hop

    @property
    def key(self) -> str:
        """What continuing behaviour shares, and what dismissing an incident silences."""
        return f"{self.signal} {self.about}".strip()


class Hop(NamedTuple):
    """One host's sessions on another, or logons to it, within a window."""

    source: int
    target: int
    start: float
    end: float
    port: int
    account: int | None
    is_novel: bool  # the first between the two, or the first that pushes files
    usual_gap: float  # between their sessions
    is_telling: bool  # a first one, and more than a look at a file share


# Words for the findings of one entity and key, the strongest first, with a period's numbers.
Reason = Callable[[list[Finding], Interval], str]


@dataclass(frozen=True)
class Detection:
    score: Array  # for each row of the windows
    findings: list[Finding]
    reasons: dict[str, Reason]  # by signal
    hops: list[Hop] = field(default_factory=list)  # in order of time
    # Each host and partner between which the allow-list has covered something.
    allowed_pairs: Array = field(default_factory=lambda: np.zeros((0, 2), int))

    def __add__(self, other: Detection) -> Detection:
        findings, reasons = self.findings + other.findings, self.reasons | other.reasons
        return replace(self, score=self.score + other.score, findings=findings, reasons=reasons)


class RowsByEntity:
    """The rows of a table whose entity has a finding, by entity and then by time."""

    def __init__(self, entity: Array, time: Array, findings: list[Finding]) -> None:
        blamed = np.bincount(
            [finding.entity for finding in findings], minlength=1 + entity.max(initial=0)
        )
        rows = np.flatnonzero((blamed > 0)[entity])
        self.kept: Array = rows[np.lexsort((time[rows], entity[rows]))]
        self._entity, self._time = entity[self.kept], time[self.kept]

    def before(self, entity: int, period: Interval) -> slice:
        """Return the places in `kept` of the entity's rows before the period."""
        earliest = self.during(entity, Interval(-np.inf, period.end)).start
        return slice(earliest, self.during(entity, period).start)

    def during(self, entity: int, period: Interval) -> slice:
        """Return the places in `kept` of the entity's rows in the period."""
        first, stop = self._entity.searchsorted(np.array([entity, entity + 1], self._entity.dtype))
        time = self._time[first:stop]
        return slice(
            first + time.searchsorted(period.start), first + time.searchsorted(period.end, "right")
        )
