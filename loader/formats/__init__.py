"""Readers, one per format, recognised by content."""

from duckdb import DuckDBPyConnection

from loader.formats import table, zeek
from loader.options import LoadOptions
from loader.raw import RawTable
from loader.staging import StagedFile


def read_events(db: DuckDBPyConnection, file: StagedFile, options: LoadOptions) -> RawTable:
    if zeek.recognises(file):
        return zeek.read(db, file)
    keys = [options.source or "source", options.target or "target"]
    return table.read(db, file, keys, options.header)


def read_entities(db: DuckDBPyConnection, file: StagedFile, options: LoadOptions) -> RawTable:
    return table.read(db, file, [options.node_id or "id"], options.header)
