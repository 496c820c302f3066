"""Keeping track of the copies of events that spare a command from reading them all again.

A copy is used only if every commit since it was made was one of ours, by a command that listed the
events that it changed. `gnn/store/cached_events.py` reads and writes the copies themselves.
"""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from neo4j.exceptions import DriverError, Forbidden, Neo4jError

from cypher.client import Client
from cypher.commits import Changes, Commit
from cypher.errors import LostLockError
from cypher.ids import new_id
from cypher.text import query

log = logging.getLogger("graphwarden")

_MANIFEST = "manifest.json"
_MOST_CHANGED_SHARE = 0.5  # beyond it, reading all events is as fast as reading those by id


@dataclass(frozen=True)
class Copy:
    """One dataset's events. Its files never change, so commands can share them without a lock."""

    file: str
    rows: int
    reading: dict[str, Any]  # how they were read
    changed_files: list[str] = field(default_factory=list)  # of the ids to read again
    changed_rows: int = 0


@dataclass
class Cache:
    """The copies that are true of one database."""

    folder: Path
    copies: dict[str, Copy]  # by dataset
    changes: Changes | None = None  # while a command is followed. Without, the cache is read only

    def new_file(self, suffix: str) -> Path:
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (path := self.folder / f"{new_id()}{suffix}").touch(mode=0o600)
        return path

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        if any(self.folder.glob("*.arrow")):
            log.warning("An outdated copy of events could not be deleted. Delete %s.", self.folder)

    def up_to_date(self, dataset: str) -> Copy | None:
        """Return the dataset's copy, which now lists the command's changes so far as well."""
        copy, changes = self.copies.pop(dataset, None), self.changes
        if copy and changes and changes.event_ids:
            copy = replace(copy, changed_rows=copy.changed_rows + len(changes.event_ids))
            if copy.changed_rows <= _MOST_CHANGED_SHARE * copy.rows:
                (path := self.new_file(".ids")).write_bytes(changes.event_ids)
                copy = replace(copy, changed_files=[*copy.changed_files, path.name])
            else:
                copy = None
        if changes:
            copy = copy if changes.are_all_listed else None
            del changes.event_ids[:]
            changes.are_all_listed = True
        if copy:
            self.copies[dataset] = copy
        return copy


def for_reading(client: Client) -> Cache | None:
    """Return the cache, if it holds anything that is true of the database now."""
    if not (client.cache_folder and any(client.cache_folder.glob(f"*/{_MANIFEST}"))):
        return None
    cache = _as_of(client, client.last_commit())
    return cache if cache and cache.copies else None


@contextmanager
def following(
    client: Client, dataset: str, *, may_copy: bool = False
) -> Iterator[tuple[Client, Cache | None]]:
    """Yield a client whose writes leave the cache true, provided that they `note_changed` events.

    Unless the block `may_copy` events, that is done only where there is a copy to keep.
    """
    start = client.last_commit() if client.cache_folder else None
    cache = _as_of(client, start)
    if cache and not cache.copies:
        cache.clear()
    if not (cache and (cache.copies or may_copy)):
        yield client, None
        return
    if not cache.copies:
        with suppress(Forbidden):
            client.write(query("cache/names"))
        start = client.last_commit()
    cache.changes = changes = Changes(dataset, new_id())
    try:
        yield client.counting(changes), cache
    except Exception:
        _finish(client, cache, start, has_failed=True)
        raise
    _finish(client, cache, start, has_failed=False)


def clear(client: Client) -> None:
    """Delete the copies of this database's events."""
    if client.cache_folder and (commit := client.last_commit()):
        Cache(client.cache_folder / commit.database, {}).clear()


def _as_of(client: Client, commit: Commit | None) -> Cache | None:
    """Return the database's cache, with the copies that are true after this commit."""
    if not (client.cache_folder and commit):
        return None
    cache = Cache(client.cache_folder / commit.database, {})
    with suppress(OSError, ValueError, KeyError, TypeError):  # there is none, or it is damaged
        manifest = json.loads((cache.folder / _MANIFEST).read_bytes())
        # After a restore, the same number can stand for another history.
        if manifest["commit"] == commit.number and client.read(
            query("cache/stamped"), stamp=manifest["stamp"]
        ):
            cache.copies = {name: Copy(**copy) for name, copy in manifest["copies"].items()}
    return cache


def _finish(client: Client, cache: Cache, start: Commit | None, *, has_failed: bool) -> None:
    """Keep the copies if all commits since `start` were ours, and otherwise none."""
    assert cache.changes
    dataset, stamp = cache.changes.dataset, cache.changes.command_id
    with suppress(DriverError, Neo4jError, LostLockError):  # then the next command clears up
        if client.last_commit() == start:  # as after bad input
            return
        (row,) = client.write(query("cache/finish"), dataset=dataset, commandId=stamp)
        end = client.last_commit()
        is_all_ours = start and end == start.plus(row["commits"] + 1)
        if end and is_all_ours and row["isStamped"] and not has_failed:
            _record(cache, end)
        else:
            cache.clear()


def _record(cache: Cache, end: Commit) -> None:
    """Note that the copies are true after this commit, and delete all other files."""
    assert cache.changes
    dataset, stamp = cache.changes.dataset, cache.changes.command_id
    try:
        cache.up_to_date(dataset)
        copies = {name: asdict(copy) for name, copy in cache.copies.items()}
        manifest = {"commit": end.number, "stamp": stamp, "copies": copies}
        (draft := cache.new_file(".json")).write_text(json.dumps(manifest), encoding="utf-8")
        draft.replace(cache.folder / _MANIFEST)
    except OSError as error:
        log.warning("The cache of events cannot be written: %s.", error)
        return cache.clear()
    in_use = {name for copy in cache.copies.values() for name in (copy.file, *copy.changed_files)}
    for path in cache.folder.glob("*"):
        if path.name not in {_MANIFEST, *in_use}:
            with suppress(OSError):  # on Windows, while it is mapped
                path.unlink()
