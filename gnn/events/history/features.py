"""Which readings of which accounts are features, and what is fitted in order to read them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gnn.events import labels, tuning
from gnn.events.history.ledger import FADING, READINGS, SCALES, SINGLE
from gnn.graph import Graph
from gnn.support.arrays import Array
from gnn.support.records import Record

# The accounts that are read for an event. Each kind of identifier then has a holder and an other.
SOURCE, TARGET, SOURCE_AS_TARGET, TARGET_AS_SOURCE, FIRST_IDENTIFIER = range(5)
# What a group of features tells of its account. A reason speaks of one group.
ACTIVITY, SHARING, AMOUNT, KNOWN_THREATS, PARTNERS_THREATS, LINK_USES, LINK_THREATS, HOUR = range(8)

_ROUNDING = 1e-3  # so that a label which comes just as its event matures is in time
_ALL, _SLOW = range(SCALES), range(1, SCALES)
# By topic: readings, with their scales if they fade.
_READINGS: dict[int, dict[str, range | None]] = {
    ACTIVITY: {"events": _ALL, "age": None, "silence": None},
    SHARING: {"new partners": _ALL, "partners": None},
    AMOUNT: {"spent": range(3), "spikes": range(1, 3), "excess": _SLOW}
    | dict.fromkeys(["over usual", "over clean", "over last"]),
    KNOWN_THREATS: {"threat share": _SLOW, "recent threats": range(1, 3)}
    | dict.fromkeys(name for name in SINGLE[SINGLE.index("threats") :] if "'" not in name),
    PARTNERS_THREATS: {"exposure": range(2, SCALES)} | dict.fromkeys(SINGLE[-3:]),
}


def reading_place(name: str, scale: int = 0) -> int:
    if name in FADING:
        return SCALES * FADING.index(name) + scale
    return SCALES * len(FADING) + SINGLE.index(name)


def reading_places(topic: int) -> list[int]:
    readings = _READINGS[topic].items()
    return [reading_place(name, scale) for name, scales in readings for scale in scales or [0]]


class Feature(NamedTuple):
    subject: int  # an account or, for the topics of links, a side
    topic: int
    cell: int  # in an event's readings: of all accounts, then of all links, then its hour


class HistoryEncoding(Record):
    """What is fitted on the training events, and stored with the model."""

    kinds: list[str]  # of identifiers
    amounts: list[str]  # the columns with that role
    half_lives: list[float]
    maturity: float | None  # None where labels are no input
    dated: bool

    @staticmethod
    def fit(graph: Graph, rows: Array) -> HistoryEncoding | None:
        """Return None for events without times, or with no money, identifiers or timed labels."""
        events = graph.events
        kinds = sorted({*events.identifiers.categories, *graph.entities.identifiers.categories})
        amounts = [name for name in graph.roles.get("amount", []) if name in events.columns.numbers]
        wait = labels.usual_wait(graph, tuning.MATURE_THREATS)
        if events.known is None or not (kinds or amounts or wait is not None):
            return None
        span = np.ptp(np.nan_to_num(events.known[rows], neginf=0)) or 1
        in_steps = span * np.array(tuning.STEP_HALF_LIVES)
        return HistoryEncoding(
            kinds=kinds,
            amounts=amounts,
            half_lives=list(tuning.DATED_HALF_LIVES) if graph.dated else in_steps.tolist(),
            maturity=None if wait is None else wait + _ROUNDING,
            dated=graph.dated,
        )

    @property
    def accounts(self) -> int:
        return FIRST_IDENTIFIER + 2 * len(self.kinds)

    @cached_property
    def features(self) -> list[Feature]:
        found = [
            Feature(account, topic, account * READINGS + place)
            for account in range(self.accounts)
            for topic in self._topics(account)
            for place in reading_places(topic)
        ]
        first_link, sides = self.accounts * READINGS, 1 + len(self.kinds)
        for side in range(sides):
            found.append(Feature(side, LINK_USES, first_link + 2 * side))
            if self.maturity is not None:
                found.append(Feature(side, LINK_THREATS, first_link + 2 * side + 1))
        return found + [Feature(0, HOUR, first_link + 2 * sides)] * self.dated

    @cached_property
    def cells(self) -> Array:
        return np.array([feature.cell for feature in self.features])

    def _topics(self, account: int) -> list[int]:
        if account in (SOURCE, TARGET):
            topics = [ACTIVITY, SHARING, AMOUNT, KNOWN_THREATS, PARTNERS_THREATS]
        elif account in (SOURCE_AS_TARGET, TARGET_AS_SOURCE):
            topics = [ACTIVITY, KNOWN_THREATS]
        elif (account - FIRST_IDENTIFIER) % 2:
            topics = [ACTIVITY, SHARING, KNOWN_THREATS, PARTNERS_THREATS]
        else:  # the source's other identifiers of the kind
            topics = [SHARING, PARTNERS_THREATS]
        unknowable = [KNOWN_THREATS, PARTNERS_THREATS] * (self.maturity is None)
        return [
            topic for topic in topics if topic not in unknowable + [AMOUNT] * (not self.amounts)
        ]
