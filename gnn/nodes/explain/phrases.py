"""What a feature's value says of an entity, in the words and units of the graph's own trade.

A phrase has no subject, as in "opened 340 connections", so it fits an entity and its partners.
"""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from gnn.graph import KIND, TYPE, Graph
from gnn.nodes.features.feature import Feature
from gnn.nodes.features.ties import DEEPEST_CHAIN, OVERLAPS
from gnn.support.wording import byte_size, counted, duration, number

type Unit = Callable[[float], str]


class Phrase(NamedTuple):
    before: str
    unit: Unit
    after: str = ""
    noun: str = ""  # that the value counts

    def of(self, value: float) -> str:
        noun = f" {self.noun}{'s' * (value != 1)}" if self.noun else ""
        return f"{self.before} {self.unit(value)}{noun}{self.after}"


class _Verbs(NamedTuple):
    event: str  # as in "made 3 payments"
    partner: str  # as in "paid A7"


_VERBS = {
    "payment": {"out": _Verbs("made", "paid"), "in": _Verbs("received", "was paid by")},
    "connection": {
        "out": _Verbs("opened", "connected to"),
        "in": _Verbs("received", "was contacted by"),
    },
    "event": {"out": _Verbs("sent", "sent to"), "in": _Verbs("received", "received from")},
}
_ANY_DIRECTION = _Verbs("had", "dealt with")
_MOVED = {  # by role, and then by direction
    "amount": {"out": "paid", "in": "was paid", "any": "moved"},
    "sent": {"out": "sent", "in": "was sent"},
    "received": {"out": "downloaded", "in": "served"},
}
_FAILED_CONNECTIONS = {"S0": "without an answer", "REJ": "only to be refused"}  # Zeek's states
_COMPLETED = "SF"
_OF_EVENTS = re.compile(r"(out|in|any): (.*)", re.DOTALL)
_STATISTIC = re.compile(r"(total|mean|typical|spread of|least|greatest) (gap|column .*)", re.DOTALL)


def percentage(value: float) -> str:
    return f"{number(100 * value)}%"


def _steps(value: float) -> str:
    return counted("{step}", int(value)) + " or more" * (value >= DEEPEST_CHAIN)


_OF_STRUCTURE = {
    "partners": Phrase("has", number, noun="partner"),
    "two-way partners": Phrase("deals both ways with", number, noun="partner"),
    "pageRank": Phrase("has a PageRank of", number),
    "betweenness": Phrase("has a betweenness of", number),
    "coreNumber": Phrase("has a core number of", number),
    "triangles": Phrase("is in", number, " of partners", "triangle"),
    OVERLAPS[0].name: Phrase("has partners who deal with each other in", percentage, " of pairs"),
    OVERLAPS[1].name: Phrase("has on average", percentage, " of contacts in common with a partner"),
    OVERLAPS[2].name: Phrase("has", percentage, " of contacts in common with its closest partner"),
    OVERLAPS[3].name: Phrase("has", number, " with no link to its others", "partner"),
    "out: longest chain": Phrase("starts a path of", _steps),
    "in: longest chain": Phrase("ends a path of", _steps),
    "identifiers shared with others": Phrase("shares", number, " with others", "identifier"),
    "others who share an identifier": Phrase("shares identifiers with", number, noun="other"),
    "others linked through shared identifiers": Phrase(
        "is linked by shared identifiers to", number, noun="other"
    ),
}


class Phrasebook:
    """Speaks of payments, connections or just events, as the roles of a graph's columns suggest."""

    def __init__(self, graph: Graph) -> None:
        self._dated = graph.dated
        # Where a role has several columns, each holds only a part of what the role would name.
        self._role = {names[0]: role for role, names in graph.roles.items() if len(names) == 1}
        has_flows = any(map(graph.has_role, ("port", "sent", "received", "connState")))
        self._noun = "event"
        if has_flows != graph.has_role("amount"):
            self._noun = "connection" if has_flows else "payment"

    def dealing(self, direction: str) -> str:
        """Return the verb between an entity and a partner in this direction."""
        return self._verbs(direction).partner

    def phrase(self, feature: Feature) -> Phrase | None:
        """Return None for a feature that another says better, or that is a yes or a no."""
        if feature.name in _OF_STRUCTURE:
            return _OF_STRUCTURE[feature.name]
        if feature.name.startswith("own "):
            return Phrase(f"has {feature.column} =", number) if feature.unit == "number" else None
        if kind := re.fullmatch(r"others who share its (.*)", feature.name, re.DOTALL):
            return Phrase(f"shares a {kind[1]} with", number, noun="other")
        if path := re.fullmatch(r"(out|in) then (out|in): paths", feature.name):
            onward = "recipients" if path[2] == "out" else "senders"
            return Phrase(f"{self.dealing(path[1])} partners whose {onward} add up to", number)
        of_events = _OF_EVENTS.fullmatch(feature.name)
        return self._of_events(feature, *of_events.groups()) if of_events else None

    def _verbs(self, direction: str) -> _Verbs:
        return _VERBS[self._noun].get(direction, _ANY_DIRECTION)

    def _of_events(self, feature: Feature, direction: str, name: str) -> Phrase | None:
        (did, dealt), noun, column = self._verbs(direction), self._noun, feature.column
        if statistic := _STATISTIC.fullmatch(name):
            phrases = self._of_numbers(direction, column) if column else self._of_gaps(did)
            return phrases.get(statistic[1])  # not "typical", which is a sort of geometric mean
        if column is None:
            return {
                "events": Phrase(did, number, noun=noun),
                "partners": Phrase(dealt, number, noun="partner"),
                "events per partner": Phrase(did, number, " per partner", noun),
            }[name]
        role, to = self._role.get(column), "on" if direction == "in" else "to"
        if name == f"distinct {column}":
            if role == "port":
                return Phrase(f"{did} {noun}s {to}", number, noun="port")
            if column in (KIND, TYPE):
                return Phrase(f"{did} {noun}s of", number, noun="type")
            return Phrase(f"{did} {noun}s with", number, f" of {column}", "value")
        value = ast.literal_eval(name.removeprefix(f"share with {column} "))
        if role == "connState" and value == _COMPLETED:  # the failures say more
            return None
        how = f"with {column} {value or 'missing'}"
        if column in (KIND, TYPE):
            how = (
                f"as :{value}" if value else f"{'as' if column == TYPE else 'not as'} transactions"
            )
        elif role == "port" and value:
            how = f"{to} port {value}"
        elif role == "connState" and value in _FAILED_CONNECTIONS and direction == "out":
            how = f"{_FAILED_CONNECTIONS[value]} ({column} {value})"
        return Phrase(did, percentage, f" of its {noun}s {how}")

    def _of_gaps(self, did: str) -> dict[str, Phrase]:
        events = f"{did} {self._noun}s"
        return {
            "total": Phrase(f"{events} over", self._duration),
            "mean": Phrase(events, self._duration, " apart on average"),
            "spread of": Phrase(f"{events} at intervals that vary by", self._duration),
            "least": Phrase(f"{events} with a shortest pause of", self._duration),
            "greatest": Phrase(f"{events} with a longest pause of", self._duration),
        }

    def _of_numbers(self, direction: str, column: str) -> dict[str, Phrase]:
        role, noun = self._role.get(column, ""), self._noun
        if moved := _MOVED.get(role, {}).get(direction):
            unit = number if role == "amount" else byte_size
            return {
                "total": Phrase(moved, unit, " in all"),
                "mean": Phrase(moved, unit, f" per {noun} on average"),
                "spread of": Phrase(f"{moved} amounts that vary by", unit, f" per {noun}"),
                "least": Phrase(moved, unit, f" in the smallest {noun}"),
                "greatest": Phrase(moved, unit, f" in the largest {noun}"),
            }
        units = {"duration": self._duration, "totalBytes": byte_size}
        events, shown = f"{self._verbs(direction).event} {noun}s", units.get(role, number)
        return {
            "total": Phrase(f"{events} with a total {column} of", shown),
            "mean": Phrase(f"{events} with a mean {column} of", shown),
            "spread of": Phrase(f"{events} whose {column} varies by", shown),
            "least": Phrase(f"{events} with a lowest {column} of", shown),
            "greatest": Phrase(f"{events} with a highest {column} of", shown),
        }

    def _duration(self, length: float) -> str:
        return duration(round(length, 3), self._dated)
