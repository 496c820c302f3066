"""Taking imports back, so that the dataset is as if they had never been loaded.

What other imports said stays: an event that a later file holds too passes to that file's import.
Every step is safe to repeat, so the next writer finishes a removal that was cut short.
"""

import json
from typing import Any

from duckdb import DuckDBPyConnection

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.paging import entity_ids, pages
from cypher.progress import tracked
from cypher.scratch import scratch
from cypher.text import query
from loader import identifiers
from loader.context import removal as context_removal
from loader.identity import journal, updates
from loader.identity.index import EventIndex, event_ids, hashes_sql
from loader.identity.states import Shape
from loader.raw import Holds, fold

_IS_LEAVING = "import_id IN (FROM leaving)"


def drop_import(client: Client, dataset: Dataset, import_id: str) -> dict[str, Any]:
    """Call it under the lock."""
    imports = client.read(query("load/imports"), dataset=dataset.name)
    record = next((record for record in imports if record["importId"] == import_id), None)
    if record is None:
        raise InputError(
            f"--import {import_id}: dataset {dataset.name!r} has no such import. "
            "`graphwarden imports` lists them."
        )
    older = [i for i in imports if i["holds"] == "entities" and i["updated"] is None]
    if record["sharesJournal"] or (record in older and len(older) > 1):
        raise InputError(
            f"--import {import_id}: an earlier version loaded several node tables, and did not "
            "record what each said. Load a table with the right values instead."
        )
    if record["holds"] == "entities":
        with scratch("Reading the node tables") as (db, _):
            journal.cover_older_tables(client, db, dataset, imports)
    client.write(query("take_back/begin"), importId=import_id)
    counts = take_back(client, dataset, [import_id])
    return {"dataset": dataset.name, "importId": import_id, "file": record["file"]} | counts


def take_back(client: Client, dataset: Dataset, import_ids: list[str]) -> dict[str, int]:
    imports = client.read(query("load/imports"), dataset=dataset.name)
    leaving = [record for record in imports if record["importId"] in import_ids]
    abandoned = [record["importId"] for record in leaving if record["status"] == "loading"]
    scope = {"dataset": dataset.name, "importIds": import_ids, "abandoned": abandoned}
    counts = {"restored": 0, "handedOver": 0}
    if dataset.revision:
        with scratch("Taking the import back") as (db, _):
            counts = _Restoration(client, db, dataset, imports, import_ids).restore()
    size, counts["deleted"] = client.batch_size(), 0
    has_context = any(record["holds"] == "context" for record in leaving)
    has_nodes = any(record["holds"] == "entities" for record in leaving)
    has_events = any(record["holds"] == "events" and record["rows"] for record in leaving)
    doomed = pages(list(event_ids(client, dataset.name, import_ids)) if has_events else [], size)
    for page in tracked(doomed, "Deleting", len(doomed)):
        client.write(query("take_back/delete_events"), ids=page, **scope)
        counts["deleted"] += len(page)
    # No deleted event leads to the entities of expired events, or of a load that was cut short.
    rows = sum(record["rows"] for record in leaving if record["holds"] == "events")
    may_be_bare = bool(abandoned) or rows > counts["deleted"] + counts["handedOver"]
    if has_context:
        for name, count in context_removal.take_back(client, dataset.name, import_ids).items():
            counts[name] += count
    for page in pages(entity_ids(client, dataset.name) if may_be_bare or has_nodes else [], size):
        client.write(query("take_back/mark_entities"), ids=page, relabel=may_be_bare, **scope)
    updates.settle_entities(client, dataset, abandoned)
    client.run_once(query("take_back/forget"), scope, write=True)
    had_identifiers = bool(dataset.identifiers)
    last_steps = [(query("take_back/finish"), scope)]
    if len(abandoned) < len(leaving):
        _shrink_mapping(client, dataset, imports, leaving)
        last_steps.insert(0, dataset.save())
    if dataset.identifiers or had_identifiers:
        heirs = [record["importId"] for record in imports if record not in leaving]
        identifiers.follow_columns(client, dataset, heirs[0] if heirs else import_ids[0])
    client.write_together(last_steps)
    return counts


class _Restoration:
    """Folds the journal's statements with and without the leaving imports, and compares."""

    def __init__(
        self,
        client: Client,
        db: DuckDBPyConnection,
        dataset: Dataset,
        imports: list[Row],
        leaving: list[str],
    ) -> None:
        self._client, self._db, self._dataset = client, db, dataset
        self._imports, self._leaving = imports, leaving
        db.execute("CREATE TABLE leaving AS SELECT unnest(?)", [leaving])
        db.execute(
            "CREATE TABLE turns AS SELECT unnest(?) AS import_id, unnest(range(?)) AS turn",
            [[record["importId"] for record in imports], len(imports)],
        )

    def restore(self) -> dict[str, int]:
        counts = self._restore_events()
        counts["restored"] += self._restore_entities()
        return counts

    def _read_own_statements(self, holds: Holds) -> tuple[Shape, list[Row], list[Row]]:
        """Return the shape, the leaving imports' parts of the journal, and the other parts."""
        parts = journal.parts(self._client, self._dataset.name, holds)
        own = [part for part in parts if part["importId"] in self._leaving]
        shape = journal.widened(Shape.of(self._dataset, holds), own)
        shape.create(self._db, "statements", f"{journal.STATEMENT_COLUMNS}, written_at BIGINT")
        journal.read(self._client, self._db, shape, own)
        self._db.execute("CREATE OR REPLACE TABLE touched AS SELECT origin FROM statements")
        return shape, own, [part for part in parts if part not in own]

    def _fold(self, shape: Shape) -> None:
        """Make the tables `old` and `new`: each field as the last statement that has it says."""
        self._db.execute(
            """CREATE OR REPLACE TABLE in_turn AS FROM statements JOIN turns USING (import_id)
            QUALIFY row_number() OVER (
                PARTITION BY origin, import_id ORDER BY is_snapshot, written_at) = 1"""
        )
        by_length = "(coalesce(session_length, 'inf'), turn)"
        fields = ", ".join(
            f"arg_max({name}, {'turn' if name == 'label' else by_length}) "
            f"FILTER ({name} NOTNULL) AS {name}"
            for name in shape.names
        )
        for table, rows in (("old", "true"), ("new", f"NOT {_IS_LEAVING}")):
            self._db.execute(
                f"""CREATE OR REPLACE TABLE {table} AS
                SELECT origin, arg_min(import_id, turn) AS import_id, arg_min(row, turn) AS row,
                       {fields}
                FROM in_turn WHERE {rows} GROUP BY origin"""
            )

    def _restore_events(self) -> dict[str, int]:
        client, db, dataset = self._client, self._db, self._dataset
        shape, own, others = self._read_own_statements("events")
        creators = {*self._leaving, *(creator for part in own for creator in part["creators"])}
        others = [part for part in others if creators & {*part["creators"]}]
        heir = self._grown_copy()
        if not (own or others or heir):
            return {"restored": 0, "handedOver": 0}
        is_touched = "origin IN (FROM touched) OR split_part(origin, ':', 1) IN (FROM leaving)"
        journal.read(client, db, shape, others, is_touched)
        index = EventIndex(client, db, dataset)
        index.save()
        wanted = f"SELECT time, {hashes_sql(dataset.undirected)} FROM statements"
        ids = {*index.candidates(wanted, any_time=True)}
        ids |= {*event_ids(client, dataset.name, self._leaving)} if heir else set()
        shape.create(db, "stored", "id BIGINT")
        index.read(shape, sorted(ids), "stored")
        # An event without a snapshot has never changed, so it still shows what its import said.
        db.execute(
            """INSERT INTO statements BY NAME SELECT * EXCLUDE (id), true AS is_snapshot FROM stored
            ANTI JOIN statements USING (origin, import_id)"""
        )
        if heir:
            self._share_beginning(shape, *heir)
        self._fold(shape)
        # Only what the leaving imports changed is set back, so that edits in Cypher stay.
        fields = ", ".join(
            f"if({updates.differs(name)}, new.{name}, stored.{name}) AS {name}"
            for name in shape.names
        )
        is_orphan = "stored.import_id IN (FROM leaving)"
        db.execute(
            f"""CREATE TABLE restored AS SELECT stored.id AS n, {fields},
                   if({is_orphan}, new.import_id, stored.import_id) AS import_id,
                   if({is_orphan}, new.row, stored.row) AS row, {is_orphan} AS is_handed_over
            FROM stored JOIN old USING (origin) JOIN new USING (origin)
            WHERE {is_orphan} OR {" OR ".join(map(updates.differs, shape.names))}"""
        )
        updates.update_events(
            client, db, dataset, shape, "(SELECT *, id AS n FROM stored)", "restored"
        )
        ((events, handed_over),) = db.execute(
            "SELECT count(*), count(*) FILTER (is_handed_over) FROM restored"
        ).fetchall()
        return {"restored": events - handed_over, "handedOver": handed_over}

    def _grown_copy(self) -> tuple[str, int] | None:
        """Return a later import of the same file, and the last row that it did not read again."""
        for place, record in enumerate(self._imports):
            if record["importId"] not in self._leaving or record["status"] == "loading":
                continue
            for later in self._imports[place + 1 :]:
                if later["grewFrom"] == record["importId"]:
                    return later["importId"], later["grewAfterRow"]
                if record["startHash"] and later["startHash"] == record["startHash"]:
                    return later["importId"], record["lastRow"]  # as earlier versions show it
        return None

    def _share_beginning(self, shape: Shape, heir: str, last_row: int) -> None:
        db = self._db
        db.execute(
            f"""CREATE TABLE shared AS
            SELECT * EXCLUDE (written_at) REPLACE (? AS import_id, false AS is_snapshot)
            FROM statements WHERE {_IS_LEAVING} AND row <= ?
            QUALIFY row_number() OVER (PARTITION BY origin ORDER BY is_snapshot, written_at) = 1""",
            [heir, last_row],
        )
        journal.write(self._client, db, self._dataset.name, shape, "shared", heir)
        db.execute("INSERT INTO statements BY NAME FROM shared")

    def _restore_entities(self) -> int:
        client, db = self._client, self._db
        shape, own, others = self._read_own_statements("entities")
        if not own:
            return 0
        journal.read(client, db, shape, others, "origin IN (FROM touched)")
        self._fold(shape)
        joined = "old LEFT JOIN new USING (origin)"
        fields = updates.changed_fields(db, shape, joined)
        values = [field for field in fields if field.name not in ("label", "label_source")]
        is_relabelled = f"{updates.differs('label')} OR {updates.differs('label_source')}"
        restored = 0
        for batch in db.sql(
            f"""SELECT origin, if({is_relabelled}, [new.label, new.label_source], NULL) AS labelling
                   {updates.changes_sql(values)}
            FROM {joined} WHERE {" OR ".join(map(updates.differs, shape.names))}"""
        ).to_arrow_reader(shape.page_size(client)):
            rows = [
                [row["origin"], updates.changes_of(row, values), row["labelling"]]
                for row in batch.to_pylist()
            ]
            client.write(query("take_back/restore_entities"), dataset=self._dataset.name, rows=rows)
            restored += len(rows)
        return restored


def _shrink_mapping(
    client: Client, dataset: Dataset, imports: list[Row], leaving: list[Row]
) -> None:
    """Forget the columns, kinds, types and flags that only the leaving imports brought."""
    staying = [record for record in imports if record not in leaving]
    for holds, columns in (("events", dataset.event_columns), ("entities", dataset.entity_columns)):
        readings = [record["reading"] for record in staying if record["holds"] == holds]
        if all(readings):  # the service records none
            names = {name for own in readings for name, _ in json.loads(own)["properties"]}
            columns[:] = [column for column in columns if fold(column.name) in names]
    names = {column.name for column in dataset.event_columns}
    stored = names | {column.name for column in dataset.entity_columns}
    dataset.identifiers = {c: kind for c, kind in dataset.identifiers.items() if c in stored}
    dataset.key_columns = [name for name in dataset.key_columns if name in names]
    for roles in (dataset.roles, dataset.given_roles):
        for role in [role for role, own in roles.items() if own]:
            roles[role] = [name for name in roles[role] if name in names]
            if not roles[role]:
                del roles[role]

    def in_use(what: str, names: list[str]) -> list[str]:
        checks = {name: query(f"take_back/has_{what}", **{what: name}) for name in names}
        return [n for n in names if client.read(checks[n], dataset=dataset.name)[0]["found"]]

    dataset.entity_kinds = in_use("kind", dataset.entity_kinds)
    dataset.column_kinds = {
        c: k for c, k in dataset.column_kinds.items() if k in dataset.entity_kinds
    }
    if not {*dataset.end_kinds} <= {*dataset.entity_kinds}:
        dataset.end_kinds = []
    dataset.has_context = any(record["holds"] == "context" for record in staying)
    if any(record["holds"] == "events" for record in staying):
        dataset.event_types = in_use("type", dataset.event_types) or dataset.event_types
    else:
        dataset.event_types, dataset.undirected = [], False
        dataset.time_kind = "datetime" if dataset.has_context else None
        dataset.label_delay = dataset.benign_after = None
    if not any(record["holds"] == "entities" for record in staying):
        dataset.entity_time_kind = dataset.label_time_property = None
    files = [record for record in staying if record["contentHash"] and record["holds"] != "context"]
    if not files:
        dataset.settings.pop("load", None)
    elif flags := files[-1]["flags"] or leaving[0]["earlierFlags"]:
        dataset.settings["load"] = json.loads(flags)
