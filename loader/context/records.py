"""Checking a log of names, logons or leases, and gathering its records in the table `records`."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from cypher.context import (
    DOMAIN,
    DOMAIN_OF_ACCOUNT,
    HOST,
    LEASED,
    MACHINE,
    QUERIED,
    REQUESTED,
    USER,
)
from cypher.domains import domain_of
from cypher.ids import new_id
from loader.formats.declared import items
from loader.ids import MAX_ID_CHARACTERS, id_sql, is_address, one_spelling
from loader.options import LoadOptions
from loader.raw import BadRows, RawTable, literal
from loader.staging import StagedFile
from loader.times import time_sql

# The properties that a relationship may have beside its time, with their types in DuckDB.
PROPERTIES = {
    **dict.fromkeys(("name", "server", "queryType", "responseCode", "method"), "VARCHAR"),
    **dict.fromkeys(("source", "protocol", "hostName"), "VARCHAR"),
    **dict.fromkeys(("port", "sourcePort", "requestedPort", "logonType"), "INTEGER"),
    **dict.fromkeys(("viaProxy", "success"), "BOOLEAN"),
    "answers": "VARCHAR[]",
}
_LONGEST_NAME = 253
_ADDRESS = r"\d+(\.\d+){3}|[[:xdigit:]]*(:[[:xdigit:]]*){2,7}"


@dataclass
class ContextLog:
    import_id: str
    staged: StagedFile
    format: str
    stored_as: str
    bad_rows: BadRows
    dropped: dict[str, int]
    rows: int
    new: int = 0


def create_table(db: DuckDBPyConnection) -> None:
    properties = ", ".join(f"{name} {kind}" for name, kind in PROPERTIES.items())
    db.execute(
        f"""CREATE TABLE records (import_id VARCHAR, type VARCHAR, time BIGINT, start_kind VARCHAR,
            start_id VARCHAR, end_kind VARCHAR, end_id VARCHAR, {properties})"""
    )


def add(raw: RawTable, staged: StagedFile, options: LoadOptions) -> ContextLog:
    """Check a log whose columns are `time`, `source`, `target`, `user` and any `PROPERTIES`."""
    stored_as, import_id = raw.layout.event_type or "", new_id()
    raw.require_rows()
    for column in ("time", "source", "target"):
        raw.cells.setdefault(column, "NULL::VARCHAR")
    if stored_as in (QUERIED, REQUESTED):
        columns, join = _of_names(raw), f"JOIN {raw.table}_names ON spelled = {raw.cells['target']}"
    else:
        columns, join = _of_lease(raw) if stored_as == LEASED else _of_logon(raw), ""
    raw.refuse_any("time", f"{raw.cells['time']} IS NULL", "but every row needs a time.")
    columns["time"] = time_sql(raw, "time", options, "datetime")[1]
    columns |= {"import_id": literal(import_id), "type": literal(stored_as)}
    for name in raw.cells.keys() & PROPERTIES.keys() - {"source"}:
        columns.setdefault(name, f"TRY_CAST({raw.cells[name]} AS {PROPERTIES[name]})")
    select = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    ((rows,),) = raw.db.execute(
        f"INSERT INTO records BY NAME SELECT {select} FROM {raw.table} {join} ORDER BY row"
    ).fetchall()
    raw.db.execute(f"DROP TABLE {raw.table}")
    log = raw.layout.format
    return ContextLog(import_id, staged, log, stored_as, raw.bad_rows, raw.dropped, rows)


def _of_names(raw: RawTable) -> dict[str, str]:
    """A name leads to its domain. An address, which a proxy may be asked for, leads to its host."""
    import pyarrow as pa

    spellings = [text for (text,) in raw.fetch(f"DISTINCT {raw.cells['target']}") if text]
    names = [{"spelled": text, **parts} for text in spellings if (parts := _parts_of(text))]
    texts = dict.fromkeys(("spelled", "host_name", "domain", "named_port"), pa.string())
    raw.db.from_arrow(pa.Table.from_pylist(names, pa.schema(texts))).create(f"{raw.table}_names")
    via_proxy = f"{raw.cells.get('viaProxy', 'false')}::BOOLEAN"
    is_usable = f"""EXISTS (FROM {raw.table}_names WHERE spelled = {raw.cells["target"]}
        AND (domain NOTNULL OR {via_proxy}))"""
    raw.leave_out(f"NOT {is_usable}", "records that name no domain")
    raw.require_rows()
    columns = {
        "start_kind": literal(HOST),
        "start_id": id_sql(raw, "source"),
        "end_kind": f"if(domain NOTNULL, {literal(DOMAIN)}, {literal(HOST)})",
        "end_id": "coalesce(domain, host_name)",
        "name": "host_name",
        "requestedPort": f"if({via_proxy}, TRY_CAST(named_port AS INTEGER), NULL)",
    }
    if "answers" in raw.cells:  # of which the addresses are kept, and not the aliases or texts
        listed = items("answers").replace("{answers}", raw.cells["answers"])
        is_an_address = (
            r"regexp_full_match(item, '\d+(\.\d+){3}|[[:xdigit:]]*(:[[:xdigit:]]*){2,7}')"
        )
        columns["answers"] = f"nullif(list_filter({listed}, lambda item: {is_an_address}), [])"
    return columns


def _parts_of(text: str) -> dict[str, str | None] | None:
    name, colon, port = text.rpartition(":")
    if not (colon and port.isdecimal()) or is_address(text):
        name, port = text, ""
    name = one_spelling(name.lower().removesuffix("."))
    domain = domain_of(name) if len(name) <= _LONGEST_NAME else None
    if not (domain or is_address(name)):
        return None
    return {"host_name": name, "domain": domain, "named_port": port}


def _of_logon(raw: RawTable) -> dict[str, str]:
    """A user is one whatever its domain. SSH does not show who logs on."""
    written = raw.cells.get("user", "NULL::VARCHAR")
    user = f"nullif(lower(regexp_replace({written}, '{DOMAIN_OF_ACCOUNT}', '', 'g')), '')"
    source = id_sql(raw, "source")
    return {
        "start_kind": f"if({user} NOTNULL, {literal(USER)}, {literal(HOST)})",
        "start_id": f"coalesce({user}[:{MAX_ID_CHARACTERS}], {source})",
        "end_kind": literal(HOST),
        "end_id": f"lower({id_sql(raw, 'target')})",
        "source": source,
    }


def _of_lease(raw: RawTable) -> dict[str, str]:
    return {
        "start_kind": literal(MACHINE),
        "start_id": id_sql(raw, "source"),
        "end_kind": literal(HOST),
        "end_id": id_sql(raw, "target"),
    }
