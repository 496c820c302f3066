"""Neo4j Browser for one dataset: its style, saved queries, guide and first query."""

import hashlib
from pathlib import Path
from urllib.parse import quote

from cypher import reporting
from cypher.dataset import Dataset
from graphwarden.analysts import palette
from graphwarden.analysts.templating import render
from graphwarden.server.pages import GUIDE, SCRIPT

Style = dict[str, dict[str, str]]


def style(dataset: Dataset, labels: list[str]) -> Style:
    """Later rules win. Every label has one, or Browser would append a rule of its own."""
    prefix, caption = dataset.prefix, f"{{{dataset.prefix}entityId}}"

    # Wide enough for a whole IPv4 address.
    def node(colour: str, caption: str, diameter: int = 90) -> dict[str, str]:
        look = {"color": colour, "border-color": colour, "text-color-internal": "#FFFFFF"}
        return look | {"caption": caption, "diameter": f"{diameter}px"}

    def link(colour: str, width: int, caption: str) -> dict[str, str]:
        return {"color": colour, "shaft-width": f"{width}px", "caption": caption}

    nodes = dict.fromkeys([*labels, "Entity"], node(palette.PLAIN, caption))
    for label, look in {
        **{kind: node(colour, caption) for kind, colour in palette.of_kinds(dataset).items()},
        "ThreatType": node(palette.THREAT_TYPE, "{name}"),
        "Incident": node(palette.INCIDENT, "{signals}"),
        "Indicator": node(
            palette.THREAT_TYPE, caption if "Indicator" in dataset.all_kinds else "{value}"
        ),
        "Verdict": node(palette.PLAIN, "{verdict}"),
        "Dataset": node(palette.PLAIN, "{name}"),
        "Run": node(palette.PLAIN, "{task}"),
        "Import": node(palette.PLAIN, "{file}"),
        f"{prefix}Flagged": node(palette.FLAGGED, caption, 105),
    }.items():
        nodes.pop(label, None)
        nodes[label] = look
    text = {"font-size": "8px", "padding": "3px", "text-color-external": "#000000"}
    return {
        "node": node(palette.PLAIN, "<id>", 50) | {"border-width": "2px", "font-size": "10px"},
        # One type of event needs no caption.
        "relationship": link(palette.PLAIN, 2, "<type>" if len(dataset.event_types) > 1 else " ")
        | text,
        **{f"node.{label}": look for label, look in nodes.items() if label.isidentifier()},
        "relationship.LED_TO": link(palette.FLAGGED, 5, "led to"),
        "relationship.INVOLVES": link(palette.INCIDENT, 2, " "),
        f"relationship.{prefix}PREDICTED_LINK": link(palette.FORECAST, 5, "predicted"),
    }


def as_grass(rules: Style) -> str:
    return "".join(
        f"{selector} {{\n"
        + "".join(
            f"  {key}: {repr(own) if key == 'caption' else own};\n" for key, own in look.items()
        )
        + "}\n"
        for selector, look in rules.items()
    )


def saved_queries(dataset: Dataset) -> dict[str, str]:
    """Browser names a saved query by its first comment."""
    values = {"dataset": dataset.name, "entityId": "PASTE AN ID HERE"}
    return {
        name: f"// {name.replace('_', ' ').capitalize()}\n{report.filled(dataset.prefix, values)}"
        for name, report in reporting.reports().items()
    }


def guide(dataset: Dataset) -> str:
    return render("guide.html", dataset=dataset.name, queries=saved_queries(dataset))


def address(url: str, dataset: Dataset) -> str:
    first = reporting.require("overview").filled(dataset.prefix, {"dataset": dataset.name})
    return f"{url}&cmd=edit&arg={quote(first, safe='')}"


def furnish(pages: Path, dataset: Dataset, labels: list[str]) -> None:
    """These files need no login, so they hold names of the schema and the dataset, and no data."""
    if not pages.is_dir():
        return
    values = {"style": style(dataset, labels), "queries": saved_queries(dataset)}
    stamp = hashlib.sha256(repr(values).encode()).hexdigest()
    (pages / SCRIPT).write_text(render("browser.js", stamp=stamp, **values), "utf-8")
    (pages / GUIDE).write_text(guide(dataset), "utf-8")
