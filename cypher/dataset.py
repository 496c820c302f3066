"""The `:Dataset` node: the mapping through which every step after loading reads the graph."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from cypher.client import Client, Statement
from cypher.errors import InputError
from cypher.text import query

BENIGN = "benign"

TimeKind = Literal["datetime", "number"]


@dataclass(frozen=True)
class Column:
    """A property from the input: how it is stored, and how models may use it."""

    name: str
    type: Literal["number", "text"]
    use: Literal["number", "category", "none"]


@dataclass
class Dataset:
    name: str
    revision: int = 0
    features_revision: int | None = None
    dropping: bool = False
    simulated: bool = False
    undirected: bool = False
    event_types: list[str] = field(default_factory=list)
    entity_kinds: list[str] = field(default_factory=list)
    threat_types: list[str] = field(default_factory=list)
    time_kind: TimeKind | None = None
    entity_time_kind: TimeKind | None = None
    time_property: str = "time"
    label_property: str = "label"
    duration_property: str | None = None
    event_columns: list[Column] = field(default_factory=list)
    entity_columns: list[Column] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def has_fresh_features(self) -> bool:
        return self.features_revision == self.revision

    def save(self) -> Statement:
        # Neo4j has no nested properties, so columns and settings are JSON.
        properties = {
            _camel_case(key): json.dumps(value) if key in _AS_JSON else value
            for key, value in asdict(self).items()
        }
        return query("dataset/save"), {"name": self.name, "properties": properties}


_AS_JSON = ("event_columns", "entity_columns", "settings")


def find(client: Client, name: str) -> Dataset | None:
    rows = client.read(query("dataset/find"), name=name)
    if not rows:
        return None
    stored = rows[0]["properties"]
    values = {
        key: json.loads(stored[_camel_case(key)]) if key in _AS_JSON else stored[_camel_case(key)]
        for key in Dataset.__dataclass_fields__
        if _camel_case(key) in stored
    }
    for key in ("event_columns", "entity_columns"):
        values[key] = [Column(**column) for column in values.get(key, [])]
    return Dataset(**values)


def require(client: Client, name: str) -> Dataset:
    if dataset := find(client, name):
        return dataset
    names = ", ".join(repr(row["name"]) for row in client.read(query("dataset/list")))
    remedy = f"The datasets here are {names}." if names else "Create it with `graphwarden load`."
    raise InputError(f"There is no dataset named {name!r}. {remedy}")


def new_id() -> str:
    """Return an id for an import or a run, short enough for Neo4j to store inline."""
    return secrets.token_hex(6)


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
