"""The self-contained HTML report: findings first, then the models' evidence."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from neo4j.graph import Node, Relationship
from neo4j.graph import Path as GraphPath

from cypher import dataset as datasets
from cypher.client import Row
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.labels import BENIGN, UNKNOWN, stored_meaning
from cypher.text import query
from gnn.options import FIGURES, TASKS
from graphwarden.analysts import palette
from graphwarden.analysts.templating import render
from graphwarden.database import Database

_FINDINGS = {
    "top_threats": "Top undecided threats",
    "top_events": "Top undecided events",
    "attacks": "Attacks, step by step",
    "incidents": "Incidents",
    "flagged_events": "Sources of flagged events",
    "rings": "Rings",
    "next_targets": "Likely next targets",
}
_ROWS, _LINKS = 20, 12


def write_page(database: Database, name: str, path: Path) -> dict[str, Any]:
    client = database.client
    dataset = datasets.require(client, name)
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise InputError(f"--html {path}: name a file in a folder that exists.")
    findings = {report: database.report(report, name, None, _ROWS) for report in _FINDINGS}
    drawings = ("overview", "attack_graph", "next_links")
    drawn = [database.report(own, name, None, _LINKS) for own in drawings]
    runs = sorted(
        client.read(query("runs/evidence"), dataset=name), key=lambda r: TASKS.index(r["task"])
    )
    (size,) = (own for own in database.status()["datasets"] if own["name"] == name)
    page = render(
        "report.html",
        dataset=dataset,
        size=size,
        now=datetime.now(UTC),
        findings={_FINDINGS[report]: rows for report, rows in findings.items() if rows},
        graph=_graph(dataset, drawn),
        timeline=_timeline(findings["incidents"]),
        models=[_evidence(run) for run in runs],
        palette=palette,
    )
    path.write_text(page, "utf-8")
    return {"dataset": name, "file": str(path), "bytes": path.stat().st_size}


def _graph(dataset: Dataset, drawn: Any) -> dict[str, Any]:
    nodes: dict[str, Row] = {}
    links: dict[str, Row] = {}
    prefix, colours = dataset.prefix, palette.of_kinds(dataset)

    def visit(value: Any) -> None:
        if isinstance(value, Node):
            nodes[value.element_id] = _node(value, prefix, colours)
        elif isinstance(value, Relationship):
            source, target = (end.element_id for end in value.nodes if end is not None)
            is_forecast = value.type == f"{prefix}PREDICTED_LINK"
            links[value.element_id] = {"source": source, "target": target, "forecast": is_forecast}
        elif isinstance(value, GraphPath):
            visit([*value.nodes, *value.relationships])
        elif isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                visit(item)

    visit(drawn)
    return {"nodes": nodes, "links": list(links.values())}


def _node(node: Node, prefix: str, colours: dict[str, str]) -> Row:
    if "Incident" in node.labels:
        return {"name": "incident", "colour": palette.INCIDENT, "facts": node["reasons"]}
    kinds = [kind for kind in colours if kind in node.labels]
    scores = {
        key: node.get(prefix + key) for key in ("threatScore", "anomalyScore", "forecastRisk")
    }
    known = node.get(f"{prefix}knownLabel") or ("importId" in node and node.get("label"))
    colour = colours[kinds[0]] if kinds else palette.PLAIN
    if known and stored_meaning(str(known), ()) not in (BENIGN, UNKNOWN):
        colour = palette.THREAT_TYPE
    return {
        "name": node[f"{prefix}entityId"],
        "colour": palette.FLAGGED if f"{prefix}Flagged" in node.labels else colour,
        "facts": [
            *kinds,
            *([f"known as {known}"] if known else []),
            *(f"{key} {score:.3g}" for key, score in scores.items() if score is not None),
            *node.get(f"{prefix}reasons", []),
        ],
    }


def _timeline(incidents: list[Row]) -> Row | None:
    """Place each incident between 0 and 1."""
    if not incidents:
        return None
    first, last = min(own["start"] for own in incidents), max(own["end"] for own in incidents)

    def number(time: Any) -> float:
        return float(time.to_native().timestamp() if hasattr(time, "to_native") else time)

    start, length = number(first), number(last) - number(first) or 1
    bars = [
        own | {f"{end}Share": (number(own[end]) - start) / length for end in ("start", "end")}
        for own in sorted(incidents, key=lambda own: number(own["start"]))
    ]
    return {"first": first, "last": last, "bars": bars}


def _evidence(run: Row) -> Row:
    metrics, charts = json.loads(run["metrics"]), json.loads(run["charts"])
    figure = metrics["headline"]
    rivals = {f"{name} alone": own for name, own in metrics.get("parts", {}).items()}
    compared = {"Graphwarden": metrics} | rivals | metrics["baselines"]
    confusion = metrics.get("confusion")
    if classes := metrics.get("classes"):
        sizes = [classes[name]["support"] for name in ("benign", "threat")]
        right = [round(own["recall"] * own["support"]) for own in classes.values()]
        counts = [[right[0], sizes[0] - right[0]], [sizes[1] - right[1], right[1]]]
        confusion = {"types": list(classes), "counts": counts}
    learning = {
        f"{network}: {title}": [list(range(1, len(values) + 1)), values]
        for network, curve in metrics["curves"].items()
        for title, values in (("training loss", curve["loss"]), ("validation", curve["validation"]))
        if len(values) > 1
    }
    return run | {
        "figure": FIGURES[figure],
        "compared": {
            name: (own[figure], own.get("intervals", {}).get(figure))  # which older runs lack
            for name, own in compared.items()
            if own[figure] is not None
        },
        "winningBaselines": metrics.get("winningBaselines", []),
        "split": metrics.get("split"),
        "giveaways": metrics.get("giveaways", []),
        "charts": charts,
        "confusion": confusion,
        "learning": learning,
    }
