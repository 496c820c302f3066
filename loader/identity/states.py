"""What is known of events or entities, as DuckDB tables of one shape whatever its source.

A file's rows, the graph and the journal are all read into such tables, so SQL can compare them.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from cypher.client import Client
from cypher.dataset import Column, Dataset, TimeKind
from cypher.paging import in_parallel
from cypher.text import query, quote
from loader.checked import CheckedTable
from loader.raw import Holds

# An event's name in the journal. It outlasts a new owner, a new target and a new internal id.
ORIGIN_CYPHER = "coalesce(e.firstLoadedAs, e.importId + ':' + e.row + ':' + endNode(e).entityId)"

_LOADED_LABEL = (
    "toStringOrNull(CASE e.labelSource WHEN 'analyst' THEN e.loadedLabel ELSE e.label END)"
)
_CELLS_PER_PAGE = 200_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_SQL_TYPES = {"number": "DOUBLE", "datetime": "DOUBLE", "text": "VARCHAR", "list": "VARCHAR[]"}
_ARROW_TYPES = {"number": pa.float64(), "datetime": pa.float64(), "integer": pa.int64()}
_ARROW_TYPES |= {"text": pa.string(), "list": pa.list_(pa.string())}
_READERS = {
    "number": "toFloatOrNull({0})",
    "datetime": "toFloat({0}.epochSeconds * 1000000 + {0}.microsecond)",
    "text": "toStringOrNull({0})",
    "list": "toStringList({0})",
}


class Field(NamedTuple):
    name: str  # in SQL
    type: str  # as in `Column`
    property: str  # in the graph

    def in_graph(self, value: Any) -> Any:
        if value is not None and self.type == "datetime":
            return _EPOCH + timedelta(microseconds=value)
        is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
        return int(value) if is_whole else value


@dataclass(frozen=True)
class Shape:
    """The fields that an import can state about an event, or about an entity."""

    holds: Holds
    columns: list[Column]
    time_kind: TimeKind | None

    @staticmethod
    def of(dataset: Dataset, holds: Holds) -> Shape:
        if holds == "events":
            return Shape(holds, dataset.event_columns, dataset.time_kind)
        return Shape(holds, dataset.entity_columns, dataset.entity_time_kind)

    @property
    def fields(self) -> list[Field]:
        own = [Field("time", self.time_kind or "number", "time"), Field("label", "text", "label")]
        if self.holds == "events":
            own += [Field("source", "text", ""), Field("target", "text", "")]
            own.append(Field("key", "text", "eventId"))
        else:
            own.append(Field("label_source", "text", "labelSource"))
        return own + [Field(f"c{n}", c.type, c.name) for n, c in enumerate(self.columns)]

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def name_of(self, column: str) -> str:
        return f"c{[own.name for own in self.columns].index(column)}"

    def page_size(self, client: Client) -> int:
        return client.batch_size(_CELLS_PER_PAGE // (len(self.fields) + 4))

    def create(self, db: DuckDBPyConnection, table: str, more: str = "") -> None:
        """Each row has an `origin`, which for an entity is its id, and the import that owns it."""
        fields = ", ".join(f"{field.name} {_SQL_TYPES[field.type]}" for field in self.fields)
        db.execute(
            f"CREATE OR REPLACE TABLE {table} "
            f"(origin VARCHAR, import_id VARCHAR, row BIGINT, {fields} {more and ', ' + more})"
        )

    def in_file(self, checked: CheckedTable) -> str:
        """Return the fields that a checked table has, as a list for SELECT."""
        own = ["row", "time", "label"]
        if self.holds == "events":
            own += ["source", "target", "key"]
        else:
            source = "'table'" if "label" in checked.roles else "NULL"
            own += ["id AS origin", f"{source} AS label_source"]
        own += [f"p{n} AS {self.name_of(c.name)}" for n, c in enumerate(checked.properties)]
        return ", ".join(own)

    def in_graph(self, dataset: Dataset) -> dict[str, tuple[str, str]]:
        """Return each column's Cypher and type, for `fetch`."""
        cypher = {f.name: _READERS[f.type].format(f"e.{quote(f.property)}") for f in self.fields}
        if self.holds == "entities":
            own = {"origin": ("e.entityId", "text")}
            cypher["label"] = "toStringOrNull(e.loadedLabel)"  # and not a verdict
        else:
            own = {"origin": (ORIGIN_CYPHER, "text"), "import_id": ("e.importId", "text")}
            own |= {"row": ("e.row", "integer"), "id": ("id(e)", "integer")}
            cypher |= {"source": "startNode(e).entityId", "target": "endNode(e).entityId"}
            cypher["label"] = _LOADED_LABEL
            # Events that were stored before their column was taken as a key have it only there.
            keys = ", ".join(f"e.{quote(name)}" for name in ["eventId", *dataset.key_columns])
            cypher["key"] = f"toStringOrNull(coalesce({keys}))"
        return own | {field.name: (cypher[field.name], field.type) for field in self.fields}


def fetch(
    client: Client,
    dataset: Dataset,
    holds: Holds,
    columns: Mapping[str, tuple[str, str]],
    id_pages: Iterable[list[Any]],
) -> Iterator[pa.Table]:
    """Read events by internal id, or entities by `entityId`. Those that are gone are left out."""
    lists = {name: f"[e IN items | {cypher}]" for name, (cypher, _) in columns.items()}
    text = query(f"load/stored_{holds}", columns=lists)
    schema = pa.schema({name: _ARROW_TYPES[kind] for name, (_, kind) in columns.items()})

    def read(ids: list[Any]) -> pa.Table:
        (row,) = client.read(text, dataset=dataset.name, kinds=dataset.all_kinds, ids=ids)
        return pa.table(row["columns"], schema)

    return in_parallel(read, id_pages)


def insert(
    db: DuckDBPyConnection, table: str, page: pa.Table, select: str = "*", where: str = "true"
) -> None:
    db.register("page", page)
    db.execute(f"INSERT INTO {table} BY NAME SELECT {select} FROM page WHERE {where}")
    db.unregister("page")


def plain(text: str) -> str:
    """Return SQL in which `1002.0`, as an earlier version may have stored it, equals `1002`."""
    return f"if(suffix({text}, '.0'), {text}[:-3], {text})"
