"""The plain name of each report's columns, and how their values are written."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from graphwarden.analysts.page import wording

_MOST_NAMES = 6


@dataclass(frozen=True)
class Column:
    key: str  # in the report's rows
    heading: str
    # What the style sheet makes of it. `names` and `reasons` are lists.
    style: Literal["word", "name", "number", "time", "names", "reasons"] = "word"
    write: Callable[[Any], str | list[str]] = str


def _count(key: str, heading: str) -> Column:
    return Column(key, heading, "number", "{:,}".format)


def _chance(key: str, heading: str) -> Column:
    return Column(key, heading, "number", wording.percent)


def _amount(key: str, heading: str) -> Column:
    return Column(key, heading, "number", wording.amount)


def _time(key: str, heading: str) -> Column:
    return Column(key, heading, "time", wording.time)


def _names(key: str, heading: str) -> Column:
    def first_few(names: list[str]) -> list[str]:
        more = len(names) - _MOST_NAMES
        return names[:_MOST_NAMES] + ([f"and {more:,} more"] if more > 0 else [])

    return Column(key, heading, "names", first_few)


_ENTITY = Column("entityId", "Entity", "name")
_THREAT_SCORE = _chance("threatScore", "Threat score")
_TYPE = Column("predictedType", "Likely type")
_REASONS = Column("reasons", "Why", "reasons", list)
_INCIDENT = Column("incidentId", "Incident id")
_STATUS = Column("status", "Status")
_TECHNIQUES = _names("techniques", "ATT&CK techniques")

THREATS = (_ENTITY, _THREAT_SCORE, _TYPE, _REASONS)
EVENTS = (
    Column("eventId", "Event id", "name"),
    _time("time", "Time"),
    Column("source", "From", "name"),
    Column("target", "To", "name"),
    _amount("amount", "Amount"),
    _THREAT_SCORE,
    _amount("expectedLoss", "Expected loss"),
    _TYPE,
    _REASONS,
)
ATTACKS = (
    _count("attack", "Attack"),
    _count("step", "Step"),
    _ENTITY,
    _time("start", "Start"),
    _STATUS,
    _TECHNIQUES,
    _INCIDENT,
    _REASONS,
)
INCIDENTS = (
    _ENTITY,
    Column("scope", "Side"),
    _time("start", "Start"),
    _time("end", "End"),
    _STATUS,
    _TECHNIQUES,
    _INCIDENT,
    _REASONS,
)
EVENT_SOURCES = (
    Column("source", "Source", "name"),
    _count("flaggedEvents", "Events taken for threats"),
    _names("types", "Types"),
    _names("someTargets", "Some targets"),
)
RINGS = (
    _count("ring", "Ring"),
    _count("size", "Size"),
    _count("knownThreats", "Known threats"),
    _count("events", "Events inside"),
    _amount("moneyMoved", "Money moved"),
    _names("sharedIdentifiers", "Shared identifiers"),
    _names("members", "Members"),
)


def of_targets(expected_heading: str) -> tuple[Column, ...]:
    return (
        Column("target", "Entity", "name"),
        Column("expected", expected_heading, "number", "{:,.2f}".format),
        _chance("forecastRisk", "Chance of being in an attack"),
        _names("likelySources", "Likely sources"),
        _REASONS,
    )
