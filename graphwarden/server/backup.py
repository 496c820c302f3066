"""Dumping the embedded database to one file, and restoring it."""

import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from cypher.errors import GraphwardenError, InputError
from cypher.temporary import link_or_copy, temporary_folder
from cypher.text import query
from graphwarden import interrupts
from graphwarden.database import Database
from graphwarden.server.embedded import EmbeddedServer

Confirm = Callable[[str], None]  # raises unless the user agrees
_DUMP = "neo4j.dump"
_RESTART_SECONDS = 60


def dump(path: Path, confirm: Confirm) -> dict[str, Any]:
    """Community dumps only a stopped database, so the server pauses."""
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise InputError(f"{path}: name a file in a folder that exists, such as backup.dump.")
    if path.exists():
        confirm(f"Replace {path}?")
    was_running = EmbeddedServer().is_running()
    server, _ = _idle_server()
    with interrupts.grace(_RESTART_SECONDS):
        try:
            _write_dump(server, path)
        finally:
            if was_running:
                server.start()
    return {"file": str(path), "bytes": path.stat().st_size}


def _write_dump(server: EmbeddedServer, path: Path) -> None:
    with server.stopped(), temporary_folder(path.resolve().parent) as folder:
        if failure := server.admin("database", "dump", "neo4j", f"--to-path={folder}"):
            raise GraphwardenError(f"The dump failed: {_last(failure)} Check the disk's room.")
        (folder / _DUMP).chmod(0o600)
        (folder / _DUMP).replace(path)


def restore(path: Path, confirm: Confirm) -> dict[str, Any]:
    """The dump is unpacked beside the database first, so that a damaged one loses nothing."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    server, nodes = _idle_server()
    if nodes:
        confirm(f"Replace all that the embedded database holds ({nodes:,} nodes) by {path}?")
    with temporary_folder(server.data.parent) as staging:
        link_or_copy(path, staging / _DUMP)
        load = "database", "load", "neo4j", f"--from-path={staging}"
        if failure := server.admin(*load, home=staging):
            raise InputError(
                f"{path}: cannot be restored: {_last(failure)} Nothing was changed. Check that it "
                "is a whole dump, and the disk's room."
            )
        with interrupts.postponed():  # the temporary folder holds the only copy of the old data
            return _switch_to(server, staging / "data")


def _switch_to(server: EmbeddedServer, restored: Path) -> dict[str, Any]:
    """Return the status of the restored database, or go back to the old one if it is unusable."""
    _exchange(server, restored)
    try:
        with closing(Database()) as database:
            database.require_schema()
            return database.status()
    except BaseException:  # such as a dump of a newer version
        _exchange(server, restored)
        server.start()
        raise


def _exchange(server: EmbeddedServer, other: Path) -> None:
    with server.stopped():
        shutil.rmtree(server.event_cache, ignore_errors=True)  # of events that are gone
        for part in ("databases", "transactions"):
            ours, theirs = server.data / part / "neo4j", other / part / "neo4j"
            aside = ours.rename(theirs.with_name("aside"))
            theirs.rename(ours)
            aside.rename(theirs)


def _idle_server() -> tuple[EmbeddedServer, int]:
    with closing(Database()) as database:
        for row in database.client.read(query("lock/holders")):
            raise GraphwardenError(f"{row['process']} is writing. Run this when it has finished.")
        assert database.embedded
        return database.embedded, database.client.read(query("server/nodes"))[0]["nodes"]


def _last(output: str) -> str:
    causes = [line for line in output.splitlines() if "Failed to" in line]
    return (causes or output.splitlines())[-1].strip().rstrip(".") + "."
