"""Changing stored events, and then bringing their entities' labels and roles into line."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from cypher.client import Client, Row, Statement
from cypher.dataset import Dataset
from cypher.labels import words_for_reports
from cypher.paging import in_parallel
from cypher.text import query
from cypher.verdict_steps import RELABEL
from loader.identity.states import Field, Shape

_ENDS = ("source", "target")
_INDEXED = {"time", "eventId"}


def changed_fields(db: DuckDBPyConnection, shape: Shape, joined: str) -> list[Field]:
    """Return the fields in which any `old` and `new` of this join differ."""
    differences = ", ".join(f"bool_or({differs(name)})" for name in shape.names)
    (found,) = db.execute(f"SELECT {differences} FROM {joined}").fetchall()
    return [field for field, is_changed in zip(shape.fields, found, strict=True) if is_changed]


def differs(name: str) -> str:
    return f"old.{name} IS DISTINCT FROM new.{name}"


def changes_sql(fields: Sequence[Field]) -> str:
    """Select what `changes_of` reads."""
    return "".join(f", new.{f.name}, {differs(f.name)} AS changes_{f.name}" for f in fields)


def changes_of(row: Row, fields: Sequence[Field]) -> dict[str, Any]:
    """Return the properties to set. None removes one."""
    return {f.property: f.in_graph(row[f.name]) for f in fields if row[f"changes_{f.name}"]}


def update_events(
    client: Client,
    db: DuckDBPyConnection,
    dataset: Dataset,
    shape: Shape,
    old: str,
    new: str,
    label_time: object = None,
) -> None:
    """Write the differences between two tables, whose events have the same `n`.

    `label_time` is for the changed labels that have no time of their own.
    """
    joined = f"{old} old JOIN {new} new USING (n)"
    fields = [field for field in changed_fields(db, shape, joined) if field.name not in _ENDS]
    any_change = " OR ".join(map(differs, [*(f.name for f in fields), *_ENDS, "import_id"]))
    batches = db.sql(
        f"""SELECT old.id, old.origin, old.import_id, old.row, new.import_id AS heir,
                   new.row AS heirs_row, new.source, new.target,
                   {" OR ".join(map(differs, _ENDS))} AS is_moved {changes_sql(fields)}
        FROM {joined} WHERE {any_change} ORDER BY old.id"""
    ).to_arrow_reader(client.batch_size(5_000))

    def write(batch: pa.RecordBatch) -> None:
        rows = batch.to_pylist()
        is_any_moved = any(row["is_moved"] for row in rows)  # which gives it a new id
        client.note_changed(None if is_any_moved else [row["id"] for row in rows])
        client.write_together(_statements(dataset, rows, fields, label_time))

    for _ in in_parallel(write, batches):
        pass


def _statements(
    dataset: Dataset, rows: list[Row], fields: list[Field], label_time: object
) -> list[Statement]:
    updates, moves = [], []
    gains: Counter[str] = Counter()
    for row in rows:
        properties = changes_of(row, fields)
        if is_handed_over := row["heir"] != row["import_id"]:
            properties |= {"importId": row["heir"], "row": row["heirs_row"]}
            gains.update({row["heir"]: 1, row["import_id"]: -1})
        if is_handed_over or row["is_moved"]:
            properties["firstLoadedAs"] = row["origin"]
        needs_index = is_handed_over or bool(_INDEXED & properties.keys())
        updates.append([row["id"], row["import_id"], row["row"], properties, needs_index])
        if row["is_moved"]:
            moves.append([row["id"], row["origin"], row["source"], row["target"]])
    scope = {"dataset": dataset.name, "kinds": dataset.entity_kinds, "present": label_time}
    batch: list[Statement] = [(query("update/events"), scope | {"rows": updates})]
    batch += [(query("update/move"), scope | {"rows": moves})] if moves else []
    batch += [(query("update/hand_over"), {"gains": dict(gains)})] if gains else []
    return batch


def settle_entities(client: Client, dataset: Dataset, abandoned: Sequence[str] = ()) -> None:
    """Finish what changes to events have marked. `abandoned` imports never completed."""
    scope = {"dataset": dataset.name, "undirected": dataset.undirected, **words_for_reports()}
    scope["abandoned"] = list(abandoned)
    scope["columns"] = ["time", *(column.name for column in dataset.entity_columns)]
    for mark, steps in (
        ("GraphwardenRelabel", RELABEL),
        ("GraphwardenRecheck", ["update/recheck"]),
    ):
        marked = query("update/marked", mark=mark)
        while keys := client.read(marked, size=client.batch_size(), dataset=dataset.name)[0][
            "keys"
        ]:
            client.write_together([(query(step), scope | {"keys": keys}) for step in steps])
