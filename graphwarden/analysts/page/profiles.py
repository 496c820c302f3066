"""What a drawing says of an entity when the reader chooses it."""

from dataclasses import dataclass
from typing import Literal

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.labels import BENIGN, UNKNOWN, spelling, stored_meaning
from cypher.text import query
from graphwarden.analysts import palette
from graphwarden.analysts.page import wording

_MOST_REASONS = 5

type Standing = Literal["known threat", "flagged", "has an incident", "other"]


@dataclass(frozen=True)
class Profile:
    standing: Standing
    facts: list[str]
    reasons: list[str]


_REMOVED = Profile("other", ["no longer in the dataset"], [])


def read_profiles(client: Client, dataset: Dataset, keys: list[str]) -> dict[str, Profile]:
    """Return a profile for each key, in their order."""
    rows = client.read(
        query("page/profiles", dataset.prefix),
        dataset=dataset.name,
        keys=keys,
        kinds=list(palette.of_kinds(dataset)),
        attached=dataset.attached,
    )
    threat_types = {spelling(name) for name in dataset.threat_types}
    found = {
        row["key"]: _profile(row, stored_meaning(row["label"] or "", threat_types)) for row in rows
    }
    return {key: found.get(key, _REMOVED) for key in keys}


def _profile(row: Row, label: str) -> Profile:
    facts = [row["kind"] or "Entity"]
    if label != UNKNOWN:
        facts.append(f"labelled {label}")
    elif row["isFlagged"]:
        facts.append("flagged")
    if row["threatScore"] is not None:
        facts.append(f"threat score {wording.percent(row['threatScore'])}")
    if row["flaggedEvents"]:
        facts.append(f"started {wording.count(row['flaggedEvents'], 'suspicious event')}")
    if row["incidents"]:
        facts.append(f"{wording.count(len(row['incidents']), 'incident')} to do")
    of_incidents = [reason for reasons in row["incidents"] for reason in reasons]
    return Profile(_standing(row, label), facts, row["reasons"] + of_incidents[:_MOST_REASONS])


def _standing(row: Row, label: str) -> Standing:
    if label not in (BENIGN, UNKNOWN):
        return "known threat"
    if row["isFlagged"] and label == UNKNOWN:
        return "flagged"
    return "has an incident" if row["incidents"] else "other"
