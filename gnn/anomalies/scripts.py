"""Running the SQL files of this folder."""

import re
from collections.abc import Mapping
from pathlib import Path

from duckdb import DuckDBPyConnection


def run_script(
    db: DuckDBPyConnection, name: str, settings: Mapping[str, float], into: str | None = None
) -> None:
    """Run a file with the `$settings` that it names. A query's result goes `into` a new table."""
    text = (Path(__file__).parent / f"{name}.sql").read_text("utf-8")
    for statement in db.extract_statements(text):
        used = {key: settings[key] for key in re.findall(r"\$(\w+)", statement.query)}
        db.execute(f"CREATE TABLE {into} AS {statement.query}" if into else statement.query, used)
