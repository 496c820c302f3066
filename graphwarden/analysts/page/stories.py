"""The small graphs to draw. Each tells of one attack, threat or target, and whom it is tied to."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Literal, NamedTuple

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.text import query
from graphwarden.analysts.page import wording
from graphwarden.analysts.page.coverage import time_kind_of
from graphwarden.analysts.page.findings import LEAST_FORECAST, Table
from graphwarden.analysts.page.profiles import Profile, read_profiles

_MOST_STORIES, _MOST_ATTACKS = 6, 2
_MOST_SUBJECTS, _MOST_OTHERS, _MOST_FORECASTS = 5, 6, 2  # in one story
_SAMPLED_EVENTS = 2_000
_LEADING_REPORTS = ("top_threats", "top_events", "incidents")

type TieKind = Literal["event", "incident", "step", "forecast"]


class Tie(NamedTuple):
    source: str
    target: str
    kind: TieKind
    is_directed: bool = True
    note: str = ""
    reasons: tuple[str, ...] = ()


class _Outline(NamedTuple):
    title: str
    subjects: list[str]
    is_about_target: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Story:
    title: str
    subjects: list[str]
    ties: list[Tie]
    profiles: dict[str, Profile]  # of all its entities, the subjects first
    notes: tuple[str, ...]  # on the subject, beyond its profile


def read_stories(client: Client, dataset: Dataset, findings: dict[str, Table]) -> list[Story]:
    outlines = _outlines(dataset, findings)
    subjects = [key for outline in outlines for key in outline.subjects]
    surroundings = _read_surroundings(client, dataset, subjects)
    stories = []
    for outline in outlines:
        # An incident outlives an entity that its owner has deleted.
        present = [key for key in outline.subjects if key in surroundings]
        around = [surroundings[key] for key in present]
        ties = _within_room(present, _ties(dataset, around, outline.is_about_target))
        if ties or (present and not outline.is_about_target):
            ends = [end for tie in ties for end in (tie.source, tie.target)]
            profiles = read_profiles(client, dataset, present + ends)
            stories.append(Story(outline.title, present, ties, profiles, outline.notes))
    return stories


def _read_surroundings(client: Client, dataset: Dataset, keys: list[str]) -> dict[str, Row]:
    rows = client.read(
        query("page/surroundings", dataset.prefix),
        dataset=dataset.name,
        keys=keys,
        types=[*dataset.event_types, *(["USED"] if dataset.identifier_labels else [])],
        sample=_SAMPLED_EVENTS,
        most=_MOST_OTHERS,
        leastChance=LEAST_FORECAST,
    )
    return {row["key"]: row for row in rows}


def _outlines(dataset: Dataset, findings: dict[str, Table]) -> list[_Outline]:
    """Choose the attacks first, then the leaders of each table in turn, and last a target."""
    attacks = list(_attacks(findings["attacks"])) if "attacks" in findings else []
    targets = []
    if table := findings.get("next_targets"):
        title = f"First of the {table.layout.title.lower()}"
        targets.append(_Outline(title, [table.rows[0]["target"]], is_about_target=True))
    told = {key for attack in attacks for key in attack.subjects}
    leads = [_leads(dataset, findings[name], told) for name in _LEADING_REPORTS if name in findings]
    in_turn = filter(None, chain.from_iterable(zip_longest(*leads)))
    return [*attacks, *islice(in_turn, _MOST_STORIES - len(attacks) - len(targets)), *targets]


def _attacks(table: Table) -> Iterator[_Outline]:
    for attack in range(1, min(table.shown, _MOST_ATTACKS) + 1):
        keys = list(dict.fromkeys(row["entityId"] for row in table.rows if row["attack"] == attack))
        part = f": {_MOST_SUBJECTS} of its {len(keys)} entities" * (len(keys) > _MOST_SUBJECTS)
        yield _Outline(f"Attack {attack}{part}", keys[:_MOST_SUBJECTS])


def _leads(dataset: Dataset, table: Table, told: set[str]) -> Iterator[_Outline]:
    """Yield the table's findings whose entities have no story yet, and add those to `told`."""
    if not table.layout.is_alarming:
        return
    for place, row in enumerate(table.rows, 1):
        outline = _lead(dataset, table.report, place, row)
        if told.isdisjoint(outline.subjects):
            told.update(outline.subjects)
            yield outline


def _lead(dataset: Dataset, report: str, place: int, row: Row) -> _Outline:
    if report != "top_events":
        noun = "Threat" if report == "top_threats" else "Incident"
        return _Outline(f"{noun} {place}", [row["entityId"]])
    if dataset.transaction_kinds:
        return _Outline(f"Flagged event {place}", [row["eventId"]])
    note = f"Flagged event to {row['target']}: {'; '.join(row['reasons'])}"
    return _Outline(f"Source of flagged event {place}", [row["source"]], notes=(note,))


def _ties(dataset: Dataset, around: list[Row], is_about_target: bool) -> list[Tie]:
    """Return all that could be drawn around these subjects, the most telling first."""
    if is_about_target:
        return [_forecast(dataset, link) for row in around for link in row["forecastsTo"]]
    subjects = {row["key"] for row in around}
    steps = [
        Tie(row["key"], later, "step")
        for row in around
        for later in row["ledTo"]
        if later in subjects - {row["key"]}
    ]
    links = [link for row in around for link in row["forecastsFrom"]]
    likeliest = sorted(links, key=lambda link: -link["score"])[:_MOST_FORECASTS]
    involved = [[_involvement(row["key"], other) for other in row["involved"]] for row in around]
    events = [
        _events(dataset, row["key"], partner)
        for row in around
        for partner in row["partners"]
        if len(around) == 1  # everyday traffic would crowd an attack
    ]
    return [
        *steps,
        *(_forecast(dataset, link) for link in likeliest),
        *filter(None, chain.from_iterable(zip_longest(*involved))),
        *events,
    ]


def _forecast(dataset: Dataset, link: Row) -> Tie:
    source, target = link["source"], link["target"]
    if time_kind_of(dataset):
        note = f"Forecast link from {source} to {target}, chance {wording.percent(link['score'])}"
    else:
        note = f"A link from {source} to {target} may be missing"
    reasons = tuple(link["reasons"] or ())
    return Tie(source, target, "forecast", not dataset.undirected, note, reasons)


def _involvement(subject: str, other: str) -> Tie:
    return Tie(subject, other, "incident", False, f"Involved in an incident of {subject}")


def _events(dataset: Dataset, subject: str, partner: Row) -> Tie:
    """An arrow shows the direction, unless the events go both ways."""
    source, target = (subject, partner["key"]) if partner["sent"] else (partner["key"], subject)
    is_one_way = not (partner["sent"] and partner["received"])
    return Tie(source, target, "event", is_one_way and not dataset.undirected)


def _within_room(subjects: list[str], ties: list[Tie]) -> list[Tie]:
    """Keep one tie for each pair, and only as many entities as a small drawing can label."""
    drawn = set(subjects)
    kept: dict[frozenset[str], Tie] = {}
    for tie in ties:
        pair = frozenset((tie.source, tie.target))
        if len(drawn | pair) <= len(subjects) + _MOST_OTHERS:
            drawn |= pair
            kept.setdefault(pair, tie)
    return list(kept.values())
