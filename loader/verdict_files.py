"""Reading a table of verdicts: on entities, or on events, such as a list of chargebacks."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from cypher.dataset import LABEL_TIME, Dataset
from cypher.errors import InputError
from cypher.labels import sounds_hostile, spelling
from cypher.scratch import scratch
from loader import sources
from loader.formats import table
from loader.ids import id_sql
from loader.numbers import MISSING
from loader.options import LoadOptions
from loader.raw import Holds, RawTable, find_column, fold, literal
from loader.staging import stage
from loader.times import time_sql
from loader.verdicts import Verdict


def read(path: Path, dataset: Dataset, encoding: str | None, for_all: str | None) -> list[Verdict]:
    """Rows without a verdict are passed over, so that a report can be filled in bit by bit.

    `for_all` is the verdict of a table that only lists ids.
    """
    loading, names = LoadOptions().over(dataset.settings.get("load", {})), _column_names(dataset)
    with scratch("Reading the verdicts") as (db, folder):
        source, *others = sources.expand(path, folder)
        if others:
            raise InputError(f"{path}: holds several files. Name one table of verdicts.")
        staged = stage(source, folder / "verdicts.txt", LoadOptions(encoding=encoding))
        wanted: dict[Holds, list[str]] = {"entities": ["id"]}
        signatures: list[tuple[str, ...]] = [(name,) for name in names["id"]]
        raw = table.read(db, staged, wanted, signatures, True, may_guess=True)
        raw.require_mostly_sound()
        found = {
            role: next(filter(None, (find_column(list(raw.cells), name) for name in own)), None)
            for role, own in names.items()
        }
        found["time"] = found["time"] or next(filter(_dates_a_threat, raw.cells), None)
        key = _require_columns(raw, found, for_all)
        cells = {role: raw.cells[name] if name else "NULL" for role, name in found.items()}
        is_event = fold(key) not in (fold("entityId"), "id")
        time = _time(db, raw, found["time"], dataset, loading) if is_event else "NULL"
        verdict = cells["verdict"] if for_all is None else literal(for_all)
        select = ", ".join([id_sql(raw, key), verdict, cells["by"], cells["note"], time, "row"])
        rows = raw.fetch(select, f"WHERE {verdict} NOTNULL ORDER BY row")
    if not rows:
        raise InputError(f"{source.name}: no row has a verdict.")
    is_exact = fold(key) == fold("entityId")
    return [
        Verdict._make([*own, f"{source.name}, data row {row}: ", is_exact, is_event])
        for *own, row in rows
    ]


def _column_names(dataset: Dataset) -> dict[str, list[str]]:
    """Our own names come first, and then those that the dataset's files or graph have used."""
    said = dataset.settings.get("load") or dataset.settings.get("attach") or {}

    def remembered(option: str) -> list[str]:
        return [name] if (name := said.get(option)) and not name.isdecimal() else []

    keys = [name for name in dataset.key_columns if fold(name) != "id"]
    return {
        "id": ["eventId", "entityId", *keys, "id"],
        "verdict": ["verdict", "label", *remembered("label")],
        "by": ["by", "analyst"],
        "note": ["note"],
        "time": [LABEL_TIME, *remembered("label_time")],
    }


def _dates_a_threat(column: str) -> bool:
    name = spelling(column)
    return sounds_hostile(name) and name.endswith(("date", "time", " at", " on"))


def _require_columns(raw: RawTable, found: dict[str, str | None], for_all: str | None) -> str:
    """Return the column of ids."""
    if found["verdict"] and for_all is not None:
        raise InputError(f"{raw.file}: has verdicts in {found['verdict']!r}. Give no other.")
    if not found["id"] and len(raw.cells) == 1:
        raise InputError(f"{raw.file}: begin the list with a line that says eventId or entityId.")
    if not (found["id"] and (found["verdict"] or for_all is not None)):
        raise InputError(
            f"{raw.file}: needs the columns entityId and verdict, or eventId and verdict, and has "
            f"{', '.join(map(repr, list(raw.cells)[:30]))}."
            + " For one verdict on every row, write it after the file."
            * bool(found["id"])
        )
    return found["id"]


def _time(
    db: DuckDBPyConnection,
    raw: RawTable,
    column: str | None,
    dataset: Dataset,
    loading: LoadOptions,
) -> str:
    """Return SQL for when each verdict became known, in epoch milliseconds or as a step."""
    if column is None or dataset.time_kind is None:
        return "NULL"
    cell = raw.cells[column]
    raw.cells[column] = f"CASE WHEN lower({cell}) NOT IN {MISSING} THEN {cell} END"
    if not raw.sample(column):
        return "NULL"
    if loading.timezone:
        db.execute(f"SET TimeZone = {literal(loading.timezone)}")
    try:
        kind, sql = time_sql(raw, column, loading, dataset.time_kind)
    except InputError as error:  # `label` has no flags for dates
        cause, has_flag, _ = str(error).partition("Say which with --date-order")
        raise InputError(cause + "Write dates as 2024-01-31." * bool(has_flag)) from None
    if kind != dataset.time_kind:
        raise InputError(f"{raw.file}: {column!r} must hold the same kind of time as the events.")
    return f"({sql}) // 1000" if kind == "datetime" else f"({sql})::DOUBLE"
