"""Zeek's tab-separated logs."""

from duckdb import DuckDBPyConnection

from cypher.errors import InputError
from loader.formats.delimited import Dialect, spool_rows
from loader.formats.known import refuse_other_zeek_log
from loader.raw import Layout, RawTable
from loader.staging import StagedFile

# IoT-23 joins its label columns to the last cell with three spaces.
_LABEL_GAP = "   "


def recognises(file: StagedFile) -> bool:
    return file.head[0].startswith("#separator")


def read(db: DuckDBPyConnection, file: StagedFile) -> RawTable:
    if file.open_line:  # Zeek ends every line that it has finished
        file.leave_open_line()
    fields = _fields(file)
    refuse_other_zeek_log(file.name, fields, is_zeek=True)
    skip = next((n for n, line in enumerate(file.head) if line[0] != "#"), len(file.head))
    table, columns = spool_rows(db, file, Dialect("\t", quote="", comment="#"), len(fields), skip)
    cells = dict(zip(fields[:-1], columns, strict=False))
    joined = fields[-1].split(_LABEL_GAP)
    for part, name in enumerate(joined, 1):
        cells[name] = f"split_part({columns[-1]}, '{_LABEL_GAP}', {part})"
    cells = {
        name: f"CASE WHEN {cell} NOT IN ('-', '(empty)', '') THEN {cell} END"
        for name, cell in cells.items()
    }
    raw = RawTable(db, file.name, table, cells, Layout("Zeek log"))
    if len(joined) > 1:
        parts = f"len(string_split({columns[-1]}, '{_LABEL_GAP}'))"
        raw.refuse_any(joined[-1], f"{parts} < {len(joined)}", "as the row is cut short. Mend it.")
    return raw


def _fields(file: StagedFile) -> list[str]:
    with file.path.open("rb") as lines:
        declared = {line for line in lines if line.startswith(b"#fields\t")}
    if len(declared) != 1:
        raise InputError(
            f"{file.name}: a Zeek log needs one tab-separated #fields line, and this has "
            f"{len(declared)} different ones. Load the logs that were joined one by one."
        )
    return declared.pop().decode().strip().split("\t")[1:]
