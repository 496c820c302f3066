"""Matching a dataset's indicators against its traffic, and raising an incident for each match."""

from collections import defaultdict
from math import inf, log1p
from typing import Any

from cypher.client import Client, Row
from cypher.context import LOGGED_ON, QUERIED, REQUESTED
from cypher.dataset import Dataset
from cypher.ids import new_id
from cypher.leases import Leases, Tenancy
from cypher.moments import time_as_number
from cypher.paging import entity_ids, pages
from cypher.text import query
from loader.intel import indicators
from loader.intel.lookup import Lookup

_SCORE = 10  # above most behaviour, which only suggests an attack
_INBOUND_SHARE = 0.1  # listed scanners call everybody
_SUBJECTS_PER_PAGE, _MOST_INVOLVED, _MOST_REASONS, _SHOWN = 200, 50, 5, 10
_WORDS = {
    QUERIED: ("looked up", "lookup"),
    REQUESTED: ("asked for", "request"),
    LOGGED_ON: ("tried to log on to", "logon"),
}


def match(client: Client, dataset: Dataset) -> dict[str, Any] | None:
    """Return what was found, or None if the dataset has no indicators. Call it under the lock."""
    if dataset.attached or not (listed := indicators.stored(client, dataset)):
        return None
    by_value = defaultdict(list)
    for indicator in listed:
        by_value[indicator["value"]].append(indicator)
    earlier = client.read(query("intel/incidents"), dataset=dataset.name)
    open_ids = {(i["entityId"], i["indicator"]): i["incidentId"] for i in earlier if i["isOpen"]}
    contacts = _contacts(client, dataset, Lookup(listed), by_value, earlier)
    rows = [
        _incident(open_ids.get(key), own, by_value[key[1]])
        for key, own in sorted(_by_blamed(contacts).items())
    ]
    scope = {"dataset": dataset.name, "dated": dataset.is_dated, "runId": None}
    for page in pages(rows, client.batch_size(1_000)):
        parameters = scope | {"incidents": page}
        client.write_together(
            [(query(name), parameters) for name in ("publish/incidents", "intel/link")]
        )
    new = sorted((row for row in rows if row["isNew"]), key=lambda row: -row["properties"]["score"])
    top = [
        {"incidentId": row["incidentId"], "reason": row["properties"]["reasons"][0]}
        | {name: row["properties"][name] for name in ("scope", "entityId")}
        for row in new[:_SHOWN]
    ]
    return {"newIncidents": len(new), "earlierIncidents": len(rows) - len(new), "top": top}


def _contacts(
    client: Client,
    dataset: Dataset,
    lookup: Lookup,
    by_value: dict[str, list[Row]],
    incidents: list[Row],
) -> list[Row]:
    """Return, for each entity that an indicator names, who dealt with it and how."""
    subjects = [
        {"id": entity["id"], "value": value, "isDomain": by_value[value][0]["kind"] == "domain"}
        | {"validUntil": max(own["validUntil"] or inf for own in by_value[value])}
        for page in pages(entity_ids(client, dataset.name), client.batch_size())
        for entity in client.read(query("intel/keys"), ids=page)[0]["entities"]
        for value in lookup.values_for(entity["key"])
    ]
    settled = _settled(client, dataset, incidents)
    ticks = 1e3 if dataset.is_dated else 1
    time = time_as_number(dataset, "r.time", dataset.time_kind or "number")
    text = query("intel/contacts", columns={"time": f"{time} / {ticks}"})
    scope = {"types": dataset.event_types, "undirected": dataset.undirected, "settled": settled}
    return [
        contact
        for page in pages(subjects, _SUBJECTS_PER_PAGE)
        for contact in client.read(text, subjects=page, dated=dataset.is_dated, **scope)
    ]


def _settled(
    client: Client, dataset: Dataset, incidents: list[Row]
) -> dict[str, list[list[float]]]:
    """Return the periods that are dealt with, by indicator and host, or by indicator for all."""
    incidents = [incident for incident in incidents if not incident["isOpen"]]
    rows = client.read(query("intel/leases"), dataset=dataset.name) if incidents else []
    leases = Leases((row["time"], row["machine"], row["address"]) for row in rows)
    by_machine = defaultdict(list)
    for tenancy in leases.tenancies():
        by_machine[tenancy.machine].append(tenancy)
    periods = defaultdict(list)
    for incident in incidents:
        value, until = incident["indicator"], incident["settledUntil"]
        host = leases.holder(incident["entityId"], incident["end"])
        if incident["forAllHosts"]:
            periods[value].append([-inf, until])
        for own in by_machine.get(host, [Tenancy(host, host, -inf, inf)]):
            periods[f"{value} {own.address}"].append([own.since, min(own.until, until)])
    return periods


def _by_blamed(contacts: list[Row]) -> dict[tuple[str, str], list[Row]]:
    """Leave out the proxies and resolvers that only passed a request on, and mere replies."""
    relays = {(relay, own["value"]) for own in contacts for relay in own["relays"]}
    calls = {(own["blamed"], own["partner"]) for own in contacts if not own["isInbound"]}
    found = defaultdict(list)
    for own in contacts:
        is_reply = own["isInbound"] and (own["partner"], own["blamed"]) in calls
        if not (is_reply or (own["blamed"], own["value"]) in relays):
            found[own["blamed"], own["value"]].append(own)
    return found


def _incident(incident_id: str | None, contacts: list[Row], listings: list[Row]) -> Row:
    """Return it as `publish/incidents` reads it."""
    contacts = sorted(contacts, key=lambda own: (-own["count"], own["partner"], own["type"]))
    first, sources = contacts[0], sorted({own["source"] for own in listings})
    involved = {first["blamedId"]: first["blamed"]}
    involved |= {own["partnerId"]: own["partner"] for own in contacts[:_MOST_INVOLVED]}
    description = next(filter(None, (own["description"] for own in listings)), None)
    listing = f"{first['value']} is listed in {', '.join(sources)}"
    listing += f" ({description})" if description else ""
    score = _SCORE + log1p(sum(own["count"] for own in contacts))
    return {
        "incidentId": incident_id or new_id(),
        "isNew": incident_id is None,
        "start": min(own["first"] for own in contacts),
        "end": max(own["last"] for own in contacts),
        "ids": list(involved),
        "keys": list(involved.values()),
        "indicatorIds": [own["id"] for own in listings],
        "properties": {
            "entityId": first["blamed"],
            "scope": "external" if first["isInbound"] else "internal",
            "score": score * (_INBOUND_SHARE if first["isInbound"] else 1),
            "signals": [f"intel {first['value']}"],
            "indicator": first["value"],
            "sources": sources,
            "title": "intel",
            "techniques": [],
            "reasons": [f"{_deed(own)}; {listing}" for own in contacts[:_MOST_REASONS]],
        },
    }


def _deed(contact: Row) -> str:
    verb, unit = _WORDS.get(contact["type"], ("contacted", "event"))
    count = contact["count"]
    return f"{verb} {contact['name'] or contact['partner']} in {count:,} {unit}{'s' * (count > 1)}"
