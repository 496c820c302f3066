"""A Bloom perspective for one dataset."""

import uuid
from typing import Any

from cypher import reporting
from cypher.dataset import Dataset
from graphwarden.analysts import palette

# Each search phrase, and the report that answers it.
PHRASES = {
    "top threats": "overview",
    "around $entityId": "neighbourhood",
    "paths from threats to $entityId": "paths",
    "next attacks": "next_links",
    "open incidents": "incident_graph",
    "rings": "ring_graph",
}
_SCORES = ("threatScore", "anomalyScore", "forecastRisk")
_TYPES = {"number": "number", "text": "string", "list": "array", "datetime": "DateTime"}


def perspective(dataset: Dataset) -> dict[str, Any]:
    prefix, kinds = dataset.prefix, palette.of_kinds(dataset)
    own = {f"{prefix}entityId": "string", f"{prefix}reasons": "array", "label": "string"}
    own |= {prefix + name: "number" for name in _SCORES}
    own |= {column.name: _TYPES[column.type] for column in dataset.entity_columns}
    incident = {"signals": "array", "status": "string", "score": "number", "reasons": "array"}
    # A node takes the first category that has one of its labels.
    categories = [
        _category("Other", [], palette.PLAIN, {}),
        _category(
            "Flagged", [f"{prefix}Flagged"], palette.FLAGGED, own, [_by(f"{prefix}threatScore")]
        ),
        *(
            _category(kind, [kind], colour, own, [_by(f"{prefix}threatScore", colour)])
            for kind, colour in kinds.items()
        ),
        _category("Incident", ["Incident"], palette.INCIDENT, incident, [_by("score", most=10)]),
        _category("ThreatType", ["ThreatType"], palette.THREAT_TYPE, {"name": "string"}),
    ]
    colours = dict.fromkeys(
        [*dataset.event_types, *["USED"] * bool(dataset.identifier_labels), "CLASSIFIED_AS"],
        palette.PLAIN,
    )
    colours |= {"INVOLVES": palette.INCIDENT, f"{prefix}PREDICTED_LINK": palette.FORECAST}
    return {
        "name": f"Graphwarden {dataset.name}",
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"graphwarden {dataset.name}")),
        "categories": [{"id": place} | category for place, category in enumerate(categories)],
        "relationshipTypes": [
            {"id": name, "name": name, "properties": [], "color": colour, "size": 1}
            for name, colour in colours.items()
        ],
        "palette": {"colors": list(kinds.values()), "currentIndex": 0},
        "createdAt": 0,
        "lastEditedAt": 0,
        "templates": [_template(dataset, *phrase) for phrase in PHRASES.items()],
        "hiddenRelationshipTypes": [],
        "hiddenCategories": [],
        "hideUncategorisedData": False,
        "parentPerspectiveId": None,
        "version": "1.4.1",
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
        "styleRules": rules or [],
    }


def _by(score: str, colour: str | None = None, most: float = 1) -> dict[str, Any]:
    """Size by a score and, from a colour, turn red with it."""
    ends = {"min": 0, "mid": most / 2, "max": most}
    return {
        "id": f"rule:{score}",
        "type": "range",
        "basedOn": f"number_{score}",
        "applySize": True,
        "applyColor": colour is not None,
        **{"minPoint": 0, "maxPoint": most, "minSize": 1, "maxSize": 4},
        **{"minColor": colour or palette.FLAGGED, "midColor": palette.INCIDENT},
        "maxColor": palette.FLAGGED,
        **{f"{end}ColorValue": str(value) for end, value in ends.items()},
        **{f"{end}SizeValue": str(ends[end]) for end in ("min", "max")},
    }


def _template(dataset: Dataset, phrase: str, name: str) -> dict[str, Any]:
    report = reporting.require(name)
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
        "cypher": report.filled(dataset.prefix, {"dataset": dataset.name}),
        "params": [entity] * report.needs_entity,
        "hasCypherErrors": False,
    }
