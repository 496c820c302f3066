"""Replacing the ids in checked tables by the `entityId` that each entity has, or will have."""

from duckdb import DuckDBPyConnection

from cypher.client import Client
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.paging import pages
from cypher.text import query
from loader.checked import CheckedTable
from loader.identity.states import fetch, insert
from loader.raw import literal


def resolve(
    client: Client, db: DuckDBPyConnection, dataset: Dataset, tables: list[CheckedTable]
) -> None:
    tables = [table for table in tables if not table.has_own_groups]
    if (dataset.has_separate_ids or dataset.identifier_labels) and tables:
        _SeparateIds(client, db, dataset, tables).resolve()
    if dataset.may_have_float_ids:
        _keep_float_ids(client, db, dataset, tables)


def _id_columns(table: CheckedTable) -> list[tuple[str, str]]:
    """Return each column of ids, with SQL for its kind."""
    if table.layout.holds == "entities":
        return [("id", "grp")]
    return list(zip(("source", "target"), map(literal, table.end_kinds), strict=True))


def _keep_float_ids(
    client: Client, db: DuckDBPyConnection, dataset: Dataset, tables: list[CheckedTable]
) -> None:
    """An earlier version stored `1002.0` as written, and an `entityId` never changes."""
    (row,) = client.read(query("load/float_ids"), dataset=dataset.name)
    dataset.may_have_float_ids = bool(row["keys"])
    db.execute("CREATE TABLE float_ids AS SELECT unnest(?::VARCHAR[]) AS stored", [row["keys"]])
    for table in tables if row["keys"] else []:
        for column, _ in _id_columns(table):
            db.execute(
                f"UPDATE {table.table} SET {column} = stored FROM float_ids "
                f"WHERE {column} || '.0' = stored"
            )


def _ambiguous(table: CheckedTable, row: int, key: str, kinds: list[str]) -> InputError:
    spellings = " or ".join(f"{kind}:{key}" for kind in kinds)
    return InputError(
        f"{table.file}, data row {row}: {key!r} could be {spellings}. Say which kind the table "
        "lists with --node-kind, or write its ids as Kind:id."
    )


class _SeparateIds:
    """The first kind to hold an id has it as it is, and any other as `Kind:id`."""

    def __init__(
        self, client: Client, db: DuckDBPyConnection, dataset: Dataset, tables: list[CheckedTable]
    ) -> None:
        self._client, self._db, self._dataset, self._tables = client, db, dataset, tables

    def resolve(self) -> None:
        undecided = [table for table in self._tables if not table.groups]
        self._db.execute("CREATE TABLE kinds AS SELECT unnest(?) AS kind", [self._kinds])
        self._gather_mentions()
        for table in undecided:
            self._read_spelled_kinds(table)
        if undecided:
            self._gather_mentions()
        self._fetch_stored()
        for table in undecided:
            self._decide_kinds(table)
        if undecided:
            self._gather_mentions()
        self._rename()

    @property
    def _kinds(self) -> list[str]:
        return self._dataset.entity_kinds

    def _gather_mentions(self) -> None:
        parts = " UNION ALL ".join(
            f"SELECT DISTINCT {kind} AS kind, {column} AS id FROM {table.table}"
            for table in self._tables
            for column, kind in _id_columns(table)
        )
        self._db.execute(f"CREATE OR REPLACE TABLE mentioned AS SELECT DISTINCT * FROM ({parts})")

    def _read_spelled_kinds(self, table: CheckedTable) -> None:
        """A node table may say `Merchant:7`, unless that is how the events write the id too."""
        self._db.execute(
            f"""UPDATE {table.table} SET grp = kind, id = if(
                id IN (SELECT id FROM mentioned WHERE kind NOTNULL), id, id[length(kind) + 2:])
            FROM kinds WHERE starts_with(id, kind || ':')"""
        )

    def _fetch_stored(self) -> None:
        self._db.execute("CREATE TABLE held (entity_id VARCHAR, kind VARCHAR)")
        if not self._dataset.revision:
            return
        spellings = self._db.execute(
            """SELECT id FROM mentioned UNION
            SELECT kinds.kind || ':' || id FROM mentioned, kinds
            WHERE coalesce(mentioned.kind = kinds.kind, true)"""
        ).fetchall()
        columns = {
            "entity_id": ("e.entityId", "text"),
            "kind": ("[kind IN $kinds WHERE kind IN labels(e)][0]", "text"),
        }
        keys = pages([key for (key,) in spellings], self._client.batch_size())
        for page in fetch(self._client, self._dataset, "entities", columns, keys):
            insert(self._db, "held", page)

    def _decide_kinds(self, table: CheckedTable) -> None:
        """Give each row of a node table the one kind that holds its id."""
        db, name = self._db, table.table
        db.execute(
            f"""CREATE OR REPLACE TABLE holders AS
            SELECT id, list(DISTINCT kind ORDER BY kind) AS kinds FROM (
                SELECT id, kind FROM mentioned WHERE kind NOTNULL UNION ALL
                SELECT if(starts_with(entity_id, kind || ':'), entity_id[length(kind) + 2:],
                          entity_id), kind FROM held WHERE kind IN (FROM kinds)
            ) WHERE id IN (SELECT id FROM {name} WHERE grp IS NULL) GROUP BY id"""
        )
        for row, key, kinds in db.execute(
            f"""SELECT row, id, kinds FROM {name} JOIN holders USING (id)
            WHERE grp IS NULL AND len(kinds) > 1 ORDER BY row LIMIT 1"""
        ).fetchall():
            raise _ambiguous(table, row, key, kinds)
        db.execute(
            f"UPDATE {name} SET grp = kinds[1] FROM holders "
            f"WHERE grp IS NULL AND {name}.id = holders.id"
        )
        found = db.execute(f"SELECT DISTINCT grp FROM {name} WHERE grp NOTNULL ORDER BY 1")
        table.groups = [kind for (kind,) in found.fetchall()]
        if len(table.groups) == 1:
            db.execute(f"UPDATE {name} SET grp = ?", table.groups)
        for row, key in db.execute(
            f"SELECT row, id FROM {name} WHERE grp IS NULL ORDER BY row LIMIT 1"
        ).fetchall():
            raise _ambiguous(table, row, key, self._kinds)

    def _rename(self) -> None:
        self._db.execute(
            """CREATE TABLE entity_ids AS
            SELECT m.kind, m.id, coalesce(
                bare.entity_id, spelled.entity_id,
                if(m.id IN (SELECT entity_id FROM held) OR row_number() OVER claims > 1,
                   m.kind || ':' || m.id, m.id)
            ) AS entity_id
            FROM mentioned m
            LEFT JOIN held bare ON bare.kind = m.kind AND bare.entity_id = m.id
            LEFT JOIN held spelled ON spelled.kind = m.kind
                                  AND spelled.entity_id = m.kind || ':' || m.id
            WINDOW claims AS (PARTITION BY m.id ORDER BY list_position(?, m.kind))""",
            [self._kinds],
        )
        for (key,) in self._db.execute(
            """SELECT entity_id FROM (SELECT entity_id, kind FROM entity_ids UNION FROM held)
            GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1"""
        ).fetchall():
            raise InputError(f"The id {key!r} would name entities of two kinds. Change it in one.")
        for table in self._tables:
            for column, kind in _id_columns(table):
                self._db.execute(
                    f"""UPDATE {table.table} SET {column} = named.entity_id FROM entity_ids named
                    WHERE named.entity_id <> named.id AND named.id = {table.table}.{column}
                      AND named.kind = {kind}"""
                )
