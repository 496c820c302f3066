"""A finding as a document in Elastic Common Schema. Our own fields are under `graphwarden`."""

import ipaddress
import json
import math
from collections.abc import Set
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from cypher.client import Row
from cypher.dataset import Dataset
from graphwarden.alerts.findings import Finding, signal_mark

type Document = dict[str, Any]

_ECS_VERSION = "9.6.0"


def json_line(document: Document) -> str:
    """Return it in ASCII, so that no reader finds a line break or a control character in it."""
    return json.dumps(document, separators=(",", ":"))


class Documents:
    """Writes the documents of one call. A field is left out where it has no value of its type."""

    def __init__(self, dataset: Dataset, sent_marks: Set[str]) -> None:
        self._dataset, self._sent_marks = dataset, sent_marks
        self._kinds = dataset.all_kinds
        self._now = _as_date(datetime.now(UTC))

    def of(self, finding: Finding) -> Document:
        describe = {"incident": self._incident, "entity": self._entity, "event": self._event}
        own = describe[finding.kind](finding.row)
        reasons = [str(reason) for reason in finding.row["reasons"] or []]
        reason = "; ".join(reasons)
        event: Document = {
            "kind": "alert",
            "id": finding.id,
            "module": "graphwarden",
            "dataset": f"graphwarden.{finding.kind}",
            "created": self._now,
            "reason": reason,
        }
        if "ip" in _without_gaps(own["related"]):  # no category fits fraud
            event |= {"category": ["intrusion_detection"], "type": ["info"]}
        ours = {"dataset": self._dataset.name, "kind": finding.kind, "reasons": reasons}
        return _without_gaps(
            own
            | {
                "@timestamp": own["@timestamp"] or self._now,
                "message": f"{own['message']}: {reason}" if reason else own["message"],
                "event": event | own["event"],
                "graphwarden": ours | own["graphwarden"],
                "ecs": {"version": _ECS_VERSION},
            }
        )

    def _incident(self, row: Row) -> Document:
        incident_id, entity, partners = row["incidentId"], row["entityId"], row["partners"]
        new_signals = [
            signal
            for signal in row["signals"]
            if signal_mark(self._dataset, incident_id, signal) not in self._sent_marks
        ]
        has_grown = len(new_signals) < len(row["signals"])
        news = f" (now also {', '.join(new_signals)})" if has_grown and new_signals else ""
        start, end = _as_date(row["start"]), _as_date(row["end"])
        return {
            "@timestamp": end,
            "message": f"Incident {incident_id} of {entity}{news}",
            "event": {"risk_score": _as_float(row["score"]), "start": start, "end": end},
            **self._addresses(entity, partners[0] if len(partners) == 1 else None, partners),
            "threat": _threat(row["techniques"]),
            "graphwarden": {
                "incident_id": incident_id,
                "entity_id": entity,
                "scope": row["scope"],
                "signals": row["signals"],
                "new_signals": new_signals,
                "partners": partners,
                "start_step": _as_float(row["start"]),
                "step": _as_float(row["end"]),
            },
        }

    def _entity(self, row: Row) -> Document:
        entity = row["entityId"]
        return {
            "@timestamp": _as_date(row["flaggedSince"]),
            "message": f"Flagged entity {entity}",
            "event": _risk(row["threatScore"]),
            **self._addresses(entity, None, row["partners"]),
            "graphwarden": {
                "entity_id": entity,
                "predicted_type": row["predictedType"],
                "partners": row["partners"],
            },
        }

    def _event(self, row: Row) -> Document:
        source, target = row["source"], row["target"]
        is_dated = self._dataset.is_dated
        return {
            "@timestamp": _as_date(row["time"]) if is_dated else None,
            "message": f"Flagged event {row['eventId']} from {source} to {target}",
            "event": _risk(row["threatScore"]),
            **self._addresses(source, target, [target]),
            "graphwarden": {
                "event_id": row["eventId"],
                "entity_id": source,
                "predicted_type": row["predictedType"],
                "partners": [] if target is None else [target],
                "amount": _as_float(row["amount"]),
                "expected_loss": _as_float(row["expectedLoss"]),
                "step": None if is_dated else _as_float(row["time"]),
            },
        }

    def _addresses(self, source: str, destination: str | None, partners: list[str]) -> Document:
        related = filter(None, map(self._address, [source, *partners]))
        return {
            "source": {"ip": self._address(source)},
            "destination": {"ip": self._address(destination)},
            "related": {"ip": list(dict.fromkeys(related))},
        }

    def _address(self, entity_id: str | None) -> str | None:
        """Return the IP address that this id is, also where it is written as `Kind:id`."""
        if entity_id is None:
            return None
        kind, _, bare = entity_id.partition(":")
        return _as_ip(bare if kind in self._kinds else entity_id)


def _risk(probability: object) -> Document:
    score = _as_float(probability)
    return {"risk_score": score, "risk_score_norm": score and round(100 * score, 1)}


def _threat(techniques: list[str]) -> Document:
    """ECS keeps a technique, T1071, apart from its sub-techniques, such as T1071.001."""
    if not techniques:
        return {}
    return {
        "framework": "MITRE ATT&CK",
        "technique": {
            "id": sorted({technique.partition(".")[0] for technique in techniques}),
            "subtechnique": {"id": [technique for technique in techniques if "." in technique]},
        },
    }


@lru_cache(maxsize=100_000)
def _as_ip(text: str) -> str | None:
    try:
        # Python takes any text after `%` for an IPv6 zone, and ECS's type has no zones.
        return None if "%" in text else str(ipaddress.ip_address(text))
    except ValueError:
        return None


def _as_float(value: object) -> float | None:
    """An attached graph may hold a number as text."""
    with suppress(ValueError):
        if isinstance(value, int | float | str) and math.isfinite(float(value)):
            return float(value)
    return None


def _as_date(value: object) -> str | None:
    """Return a date, a datetime or ISO text in UTC, which one without a zone is in already."""
    if value is None or isinstance(value, int | float):
        return None
    try:
        moment = datetime.fromisoformat(str(value))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except ValueError, OverflowError:
        return None
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


def _without_gaps(document: Document) -> Document:
    filled = (
        (name, _without_gaps(value) if isinstance(value, dict) else value)
        for name, value in document.items()
    )
    return {name: value for name, value in filled if value not in (None, "", [], {})}
