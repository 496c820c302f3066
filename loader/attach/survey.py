"""Listing what a database holds, and suggesting how to attach it."""

import re
import shlex
from typing import Any

from cypher.client import Client, Row
from cypher.text import query
from loader.attach.mapping import DATE_TYPES, NUMBER_TYPES, our_properties, value_types
from loader.formats.facts import OUR_LABELS, OUR_TYPES

_KEY = re.compile(r"(?i:.*id|number|name|e-?mail|address|key)")
_TIME = re.compile(r"(?i:time|timestamp|ts|date|datetime|step)")
_THREAT = re.compile(r"(?i:(is_?)?(fraud\w*|mule|malicious|threat|suspicious|illicit|label))")


def survey(client: Client) -> dict[str, Any]:
    (names,) = client.read(query("attach/names"))
    nodes: dict[str, list[Row]] = {}
    counts: dict[str, int] = {}
    ours = our_properties(client)
    owners_too = {"Entity"}
    if client.read(query("attach/owners_threats"), prefix=""):
        owners_too.add("Threat")
    for label in set(names["labels"]) - (OUR_LABELS - owners_too):
        counts[label] = client.read(query("attach/node_count", label=label), also=None)[0]["count"]
        if counts[label]:
            samples = client.read(query("attach/node_sample", label=label))
            nodes[label] = [sample for sample in samples if sample["name"] not in ours]
    nodes = dict(sorted(nodes.items(), key=lambda item: (-counts[item[0]], item[0])))
    relationships: dict[str, list[Row]] = {}
    totals: dict[str, int] = {}
    for name in sorted(set(names["types"]) - OUR_TYPES) if nodes else []:
        slots = {"labels": list(nodes), "type": name}
        totals[name] = client.read(query("attach/relationship_count", "", **slots))[0]["count"]
        if totals[name]:
            relationships[name] = client.read(query("attach/relationship_sample", "", **slots))
    return {
        "nodes": [_line("label", name, counts[name], rows) for name, rows in nodes.items()],
        "relationships": [_line("type", n, totals[n], rows) for n, rows in relationships.items()],
        "suggestion": _suggestion(client, nodes, relationships) if relationships else None,
    }


def _line(heading: str, name: str, count: int, samples: list[Row]) -> dict[str, Any]:
    return {heading: name, "count": count, "properties": [sample["name"] for sample in samples]}


def _suggestion(
    client: Client, nodes: dict[str, list[Row]], relationships: dict[str, list[Row]]
) -> str:
    kinds: list[str] = []
    marks: list[str] = []  # labels that only ever accompany a commoner one, such as :Client:Mule
    for label in sorted(nodes, key=lambda label: label == "Entity"):
        (row,) = client.read(query("attach/always_with", label=label))
        is_mark = set(row["labels"]) & set(kinds) or (label == "Entity" and kinds)
        (marks if is_mark else kinds).append(label)
    words = ["graphwarden", "attach", "--dataset", "mine", "--node"]
    words += [":".join([kind, *_keys(nodes[kind])[:1]]) for kind in kinds]
    words += ["--relationship", *relationships]
    samples = [row for rows in [*relationships.values(), *nodes.values()] for row in rows]
    times = [
        row["name"]
        for row in samples
        if value_types(row) <= DATE_TYPES
        or (_TIME.fullmatch(row["name"]) and value_types(row) <= NUMBER_TYPES)
    ]
    for flag, found in {
        "--time": sorted(times, key=lambda name: not _TIME.fullmatch(name)),
        "--label": [row["name"] for row in samples if _THREAT.fullmatch(row["name"])],
        "--threat-label": [label for label in marks if _THREAT.fullmatch(label)],
    }.items():
        words += [flag, found[0]] if found else []
    return shlex.join(words)


def _keys(samples: list[Row]) -> list[str]:
    unique = [row["name"] for row in samples if len(set(row["texts"])) == len(row["types"])]
    named = [name for name in unique if _KEY.fullmatch(name)]
    return sorted(named, key=lambda name: (not name.lower().endswith("id"), len(name)))
