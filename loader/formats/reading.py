"""Recognising a file by its content, and reading it."""

from duckdb import DuckDBPyConnection

from cypher.errors import NothingToLoadError
from loader.formats import json_lines, known, stix, suricata, table, threat_text, zeek
from loader.options import LoadOptions
from loader.raw import Holds, RawTable, find_column
from loader.staging import StagedFile


def read(
    db: DuckDBPyConnection, file: StagedFile, options: LoadOptions, holds: Holds | None
) -> list[RawTable]:
    """`holds` is what the user named the file as, or None for one that was found in a folder."""
    if file.is_bundle:
        return stix.read(db, file)
    if suricata.recognises(file):
        return [suricata.read(db, file)]
    keys: dict[Holds, list[str]] = {
        "events": [options.source or "source", options.target or "target"],
        "entities": [options.node_id or "id"],
    }
    wanted = {kind: columns for kind, columns in keys.items() if holds in (kind, None)}
    if zeek.recognises(file):
        raw = zeek.read(db, file)
    elif json_lines.recognises(file):
        raw = json_lines.read(db, file)
    else:
        signatures = [*known.SIGNATURES, threat_text.SIGNATURE]
        raw = table.read(db, file, wanted, signatures, options.header, may_guess=bool(holds))
    if all(find_column(list(raw.cells), column) for column in threat_text.SIGNATURE):
        return threat_text.read(raw)
    return [_interpret(raw, wanted, holds)]


def _interpret(raw: RawTable, wanted: dict[Holds, list[str]], holds: Holds | None) -> RawTable:
    names = list(raw.cells)
    if declared := known.match(names, known.FORMATS):
        return declared.apply(raw)
    known.refuse_other_zeek_log(raw.file, names)
    if raw.layout.roles:  # a table without a header, judged by its shape
        return raw
    for kind, columns in wanted.items():
        if all(find_column(names, column) for column in columns):
            return raw.holding(kind)
        if kind == "events" and (usual := known.match(names, known.USUAL_ENDS)):
            return usual.apply(raw)
    if holds is None:
        raise NothingToLoadError(f"{raw.file}: has no columns for a source and target, or an id.")
    return raw.holding(holds)  # checking it names the missing column
