"""A temporary folder, and a DuckDB of bounded memory that works in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from cypher.errors import GraphwardenError
from cypher.temporary import temporary_folder


@contextmanager
def scratch(
    work: str, memory: str = "1GB", threads: int = 2
) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """Beyond `memory`, of which each thread needs its share, DuckDB works from the folder."""
    with temporary_folder() as folder:
        config: dict[str, Any] = {
            "memory_limit": memory,
            "threads": min(os.cpu_count() or 1, threads),
            "temp_directory": str(folder),
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            # A row group must fit in memory whole, even for the widest table.
            db.execute("ATTACH ':memory:' AS spool (ROW_GROUP_SIZE 16384); USE spool")
            try:
                yield db, folder
            except duckdb.InterruptException as error:
                raise KeyboardInterrupt from error
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # DuckDB has discarded the KeyboardInterrupt
                    raise KeyboardInterrupt from None
                raise
            except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
                raise GraphwardenError(
                    f"{work} failed: {str(error).splitlines()[0]}. Take fewer rows or columns at "
                    "once, or point TMPDIR at a disk with more room."
                ) from error
            finally:
                db.interrupt()  # closing would wait for a query that DuckDB's threads still run
