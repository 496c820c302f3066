"""STIX 2 bundles: objects become entities, and relationships facts."""

import json
from typing import Any

from duckdb import DuckDBPyConnection

from cypher.errors import InputError
from loader.formats.facts import Facts, kind_name
from loader.formats.json_lines import require_shallow
from loader.raw import RawTable
from loader.staging import StagedFile

MAX_BYTES = 200_000_000  # a bundle is one document, and is read whole

_ABOUT_THE_BUNDLE = {
    *("marking-definition", "extension-definition", "language-content"),
    *("x-mitre-collection", "x-mitre-matrix"),
}


def read(db: DuckDBPyConnection, file: StagedFile) -> list[RawTable]:
    objects = list(enumerate(_objects(file), 1))
    # Of several versions of an object, the latest counts.
    by_age = sorted(objects, key=lambda numbered: str(numbered[1].get("modified", "")))
    latest = {item["id"]: (row, item) for row, item in by_age}
    withdrawn = {
        key
        for key, (_, item) in latest.items()
        if item.get("revoked") or item.get("x_mitre_deprecated")
    }
    found, links = Facts(), []
    found.dropped["earlier versions of an object"] += len(objects) - len(latest)
    for row, item in sorted(latest.values(), key=lambda numbered: numbered[0]):
        if item["id"] in withdrawn:
            found.dropped["revoked or deprecated objects"] += 1
        elif item["type"] in _ABOUT_THE_BUNDLE:
            found.dropped["objects that describe the bundle"] += 1
        elif item["type"] == "relationship":
            links.append((row, item))
        else:
            found.add_entity(row, item["id"], kind_name(item["type"]), **_columns(item))
    for row, item in links:
        source, type, target = (
            _required(item, key, f"{file.name}, object {row}")
            for key in ("source_ref", "relationship_type", "target_ref")
        )
        if withdrawn & {source, target}:
            found.dropped["relationships of revoked or deprecated objects"] += 1
            continue
        for end in (source, target):  # it may be described in another bundle
            found.add_entity(row, end, kind_name(end.partition("--")[0]))
        found.add_fact(row, item["id"], source, type, target, _text(item, "description"))
    found.dropped = +found.dropped
    return found.tables(db, file.name, file.path.stem, "STIX bundle", len(objects))


def _objects(file: StagedFile) -> list[dict[str, Any]]:
    if file.size > MAX_BYTES:
        raise InputError(f"{file.name}: a STIX bundle may have {MAX_BYTES:,} bytes. Split it.")
    text = file.path.read_text("utf-8")
    require_shallow(text, file.name)
    try:
        objects = json.loads(text).get("objects")
    except json.JSONDecodeError as error:
        raise InputError(f"{file.name}, line {error.lineno}: is not JSON: {error.msg}.") from error
    if not isinstance(objects, list):
        raise InputError(f"{file.name}: a STIX bundle needs a list named 'objects'.")
    for row, item in enumerate(objects, 1):
        for key in ("id", "type"):
            item[key] = _required(item, key, f"{file.name}, object {row}").strip()
        item["type"] = item["type"].lower()
    return objects


def _columns(item: dict[str, Any]) -> dict[str, str | None]:
    references = item.get("external_references")
    first = references[0] if isinstance(references, list) and references else None
    return {
        "name": _text(item, "name") or _text(item, "value"),
        "externalId": _text(first, "external_id"),
        "description": _text(item, "description"),
        "pattern": _text(item, "pattern"),
    }


def _text(item: object, key: str) -> str | None:
    value = item.get(key) if isinstance(item, dict) else None
    # JSON can spell half of a character, which UTF-8 cannot.
    return value.encode(errors="replace").decode() or None if isinstance(value, str) else None


def _required(item: object, key: str, place: str) -> str:
    if (value := _text(item, key)) is None:
        raise InputError(f"{place}: has no {key!r}, which STIX requires. Mend or remove it.")
    return value
