"""A Bloom perspective for one dataset."""

import uuid
from typing import Any

from cypher import reporting
from cypher.context import CONTEXT_TYPES
from cypher.dataset import Dataset
from cypher.text import Cypher, inlined, query
from graphwarden.analysts import palette

# Each search phrase, and the drawing that answers it.
DRAWINGS = {
    "top threats": "overview",
    "around $entityId": "neighbourhood",
    "paths from threats to $entityId": "paths",
    "next attacks": "next_links",
    "open incidents": "incident_graph",
    "open attacks": "attack_graph",
    "rings": "ring_graph",
}
# Bloom shows no tables. So these phrases draw the pairs of entities that a report's rows name.
PAIRS = {
    "next links of $entityId": ("forecast", "$entityId", "target"),
    "clients of $entityId": ("domain_clients", "$entityId", "client"),
    "logons of $entityId": ("user_logons", "$entityId", "host"),
    "next steps of attacks": ("attack_forecast", "source", "target"),
    "top events": ("top_events", "source", "target"),
    "to review": ("to_review", "entityId", "entityId"),
}
_SCORES = ("threatScore", "anomalyScore", "forecastRisk")
_TYPES = {"number": "number", "text": "string", "list": "array", "datetime": "DateTime"}


def perspective(dataset: Dataset) -> dict[str, Any]:
    prefix, kinds = dataset.prefix, palette.of_kinds(dataset)
    own = {f"{prefix}entityId": "string", f"{prefix}reasons": "array", "label": "string"}
    own |= {prefix + name: "number" for name in _SCORES}
    own |= {column.name: _TYPES[column.type] for column in dataset.entity_columns}
    incident = {
        "title": "string",
        "signals": "array",
        "status": "string",
        "score": "number",
        "reasons": "array",
    }
    score = f"{prefix}threatScore"
    # A node takes the first category that has one of its labels.
    categories = [
        _category("Other", [], palette.PLAIN, {}),
        *[_category("Known threat", [f"{prefix}Threat"], palette.KNOWN_THREAT, own)]
        * dataset.marks_threats,
        _category("Flagged", [f"{prefix}Flagged"], palette.FLAGGED, own, [_by(score)]),
        *(_category(kind, [kind], colour, own, [_by(score)]) for kind, colour in kinds.items()),
        _category("Incident", ["Incident"], palette.INCIDENT, incident, [_by("score", most=10)]),
        _category("ThreatType", ["ThreatType"], palette.KNOWN_THREAT, {"name": "string"}),
    ]
    plain = [*dataset.event_types, *["USED"] * bool(dataset.identifier_labels), "CLASSIFIED_AS"]
    colours = dict.fromkeys([*plain, *CONTEXT_TYPES * dataset.has_context], palette.PLAIN)
    colours |= {"INVOLVES": palette.INCIDENT, "LED_TO": palette.FLAGGED}
    colours[f"{prefix}PREDICTED_LINK"] = palette.FORECAST
    return {
        "name": f"Graphwarden {dataset.name}",
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"graphwarden {dataset.name}")),
        "categories": [{"id": place} | category for place, category in enumerate(categories)],
        "labels": {
            label: [
                {"propertyKey": each["name"], "type": label, "dataType": each["dataType"]}
                for each in category["properties"]
            ]
            for category in categories
            for label in category["labels"]
        },
        "relationshipTypes": [
            {"id": name, "name": name, "properties": [], "color": colour, "styleRules": []}
            for name, colour in colours.items()
        ],
        "palette": {"colors": list(kinds.values()), "currentIndex": 0},
        "createdAt": 0,
        "lastEditedAt": 0,
        "templates": [
            *(_template(dataset, phrase, name) for phrase, name in DRAWINGS.items()),
            *(_template(dataset, phrase, *pair) for phrase, pair in PAIRS.items()),
        ],
        "hiddenRelationshipTypes": [],
        "hiddenCategories": [],
        "hideUncategorisedData": False,
        "parentPerspectiveId": None,
        "metadata": {"pathSegments": [], "indexes": []},
        "version": "2.0.0",
        "isAuto": False,
    }


def _category(
    name: str,
    labels: list[str],
    colour: str,
    properties: dict[str, str],
    rules: list[dict[str, Any]] | None = None,
) -> dict[str, Any]:
    """The first property is the caption."""
    return {
        "name": name,
        "color": colour,
        "size": 1,
        "icon": "no-icon",
        "labels": labels,
        "properties": [
            {"name": key, "exclude": False, "isCaption": not place, "dataType": kind}
            for place, (key, kind) in enumerate(properties.items())
        ],
        "caption": [""],
        "createdAt": 0,
        "lastEditedAt": 0,
        "styleRules": rules or [],
    }


def _by(score: str, most: float = 1) -> dict[str, Any]:
    """Size by a score. The colours are left to the categories, so that red means flagged."""
    return {
        "id": f"rule:{score}",
        "type": "range",
        "basedOn": f"{score}_number",
        "condition": "between",
        "applySize": True,
        "applyColor": False,
        **{"size": 1, "minSize": 1, "maxSize": 4},
        **dict.fromkeys(["color", "minColor", "midColor", "maxColor"], palette.PLAIN),
        **dict.fromkeys(["minPoint", "minSizeValue", "minColorValue"], "0"),
        **dict.fromkeys(["maxPoint", "maxSizeValue", "maxColorValue"], str(most)),
        "valuesMapper": [],
        "existingValues": [],
    }


def _template(dataset: Dataset, phrase: str, name: str, *ends: str) -> dict[str, Any]:
    report = reporting.require(name)
    cypher = report.filled(dataset.prefix, {"dataset": dataset.name})
    if ends:
        values = {"dataset": dataset.name, "report": Cypher(cypher)}
        values |= {"oneId": Cypher(ends[0]), "otherId": Cypher(ends[1])}
        cypher = inlined(query("analysts/pairs", dataset.prefix), values)
    entity = {
        "name": "$entityId",
        "dataType": "String",
        "collapsed": False,
        "suggestionLabel": "Entity",
        "suggestionProp": f"{dataset.prefix}entityId",
        "suggestionBoolean": False,
        "cypher": None,
    }
    return {
        "name": report.summary,
        "id": f"tmpl:{name}",
        "createdAt": 0,
        "text": phrase,
        "cypher": cypher,
        "params": [entity] * report.needs_entity,
        "hasCypherErrors": False,
    }
