"""A connection to the chosen server, with what concerns the database as a whole."""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neo4j.exceptions import ClientError, DriverError, Neo4jError

from cypher import dataset as datasets
from cypher import entity_names, reporting, schema
from cypher.client import Address, Client, Limits, Row, describe
from cypher.errors import GraphwardenError, InputError, LostLockError, SchemaError, require_choice
from cypher.hosting import Hosting
from cypher.text import query
from gds_pipelines import plugin
from gds_pipelines.plugin import NoPlugin, Plugin
from gds_pipelines.session_request import SessionRequest
from graphwarden import read_only
from graphwarden.connection import usual_browser_url
from graphwarden.server.embedded import USERNAME, EmbeddedServer

log = logging.getLogger("graphwarden")


class Database:
    """Without an address, this is the embedded server, which starts on demand."""

    def __init__(
        self,
        address: Address | None = None,
        limits: Limits | None = None,
        gds_session: SessionRequest | None = None,
    ) -> None:
        self.embedded, self.gds_session = None, gds_session
        if address is None:
            self.embedded = EmbeddedServer()
            self.embedded.start()
            address = self.embedded.address()
        self.client = Client(address, limits, _cache_folder())
        self._server_process = self.embedded and self.embedded.process()
        log.info("Using %s at %s", "the embedded Neo4j" if self.embedded else "Neo4j", address.uri)
        if gds_session and self.client.hosting is not Hosting.AURA:
            self.close()
            raise InputError(f"--gds-session is for AuraDB, which {address.uri} is not.")

    def close(self) -> None:
        self.client.close()

    def reconnect(self) -> None:
        """Replace the client, which after a restore would wait for transactions that are gone.

        The embedded server may also have moved to another port.
        """
        earlier, process = self.client, self.embedded and self.embedded.process()
        address = self.embedded.address() if self.embedded else earlier.address
        self.client = Client(address, earlier.limits, earlier.cache_folder).with_tags(
            **earlier.tags
        )
        self._server_process = process
        earlier.close()

    def follow_restart(self) -> None:
        """Start the embedded server if it has stopped, and reconnect if it is a new process."""
        if self.embedded:
            self.embedded.start()
            if self.embedded.process() != self._server_process:
                self.reconnect()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Blame a failure on the embedded server's heap or disk, where one has run out."""
        try:
            yield
        except (DriverError, Neo4jError, LostLockError) as error:
            if self.embedded and (distress := self.embedded.distress()):
                raise GraphwardenError(f"{distress}, then run the command again.") from error
            raise

    def require_schema(self) -> None:
        """Someone's own server changes its schema only when they say so."""
        if self.embedded:
            schema.migrate(self.client)
        elif missing := schema.pending(self.client):
            raise SchemaError(
                f"{self.client.address.uri} lacks {len(missing)} of Graphwarden's migrations. "
                "Review them with `graphwarden db migrate --dry-run`, then apply them with "
                "`graphwarden db migrate`."
            )

    def migrate(self, *, dry_run: bool = False) -> dict[str, Any]:
        if dry_run:
            return {"pending": {m.name: m.script for m in schema.pending(self.client)}}
        return {"applied": [migration.name for migration in schema.migrate(self.client)]}

    def login(self) -> dict[str, Any]:
        address, embedded = self.client.address, self.embedded
        return {
            "embedded": embedded is not None,
            "running": True,
            "uri": address.uri,
            "username": address.username,
            "passwordFile": str(embedded.password_file) if embedded else None,
            "browserUrl": embedded.browser_url() if embedded else usual_browser_url(address),
        }

    def status(self) -> dict[str, Any]:
        from importlib.metadata import version

        (server,) = self.client.read(query("server/versions"))
        gds = plugin.find(self.client)
        if isinstance(gds, NoPlugin) and gds.unasked:
            log.warning("%s", gds.error(self.client))
        return self.login() | {
            "neo4j": f"{server['version']} {server['edition']}",
            "gds": gds.version if isinstance(gds, Plugin) else None,
            "gdsMember": gds.member if isinstance(gds, Plugin) else None,
            "pendingMigrations": [migration.name for migration in schema.pending(self.client)],
            "graphwarden": version("graphwarden"),
            "bytes": self.embedded.sizes() if self.embedded else None,
            "datasets": [self._with_events(row) for row in self.client.read(query("dataset/list"))],
        }

    def _with_events(self, row: Row) -> Row:
        if not row["attached"]:
            return row
        events = datasets.count_attached_events(
            self.client, datasets.require(self.client, row["name"])
        )
        stale = self.client.read(query("attach/stale"), dataset=row["name"], events=events)
        return row | {"events": events, "stale": [run["task"] for run in stale]}

    def imports(self, dataset: str) -> list[Row]:
        datasets.require(self.client, dataset)
        shown = ("importId", "file", "holds", "rows", "updated", "alreadyStored", "status")
        return [
            {key: row[key] for key in (*shown, "startedAt")}
            for row in self.client.read(query("load/imports"), dataset=dataset)
        ]

    def report(self, name: str, dataset: str, entity: str | None, limit: int) -> list[Row]:
        report, own = reporting.require(name), datasets.require(self.client, dataset)
        if limit < 1:
            raise InputError(f"--limit {limit}: give a number from 1 up.")
        if report.needs_entity and entity is None:
            raise InputError(f"The report {name} is about one entity. Name it with --id ID.")
        if not report.needs_entity and entity is not None:
            raise InputError(f"The report {name} is not about one entity. Leave out --id.")
        if own.attached:
            from loader.attach.membership import follow_keys_for_reading

            follow_keys_for_reading(self.client, own, [] if entity is None else [entity])
        entity = entity and entity_names.entity_id(self.client, own, entity)
        find = query("label/find", own.prefix)
        if entity is not None and not self.client.read(find, dataset=dataset, keys=[entity]):
            raise datasets.no_entity(own, entity)
        parameters = {"dataset": dataset, "entityId": entity, "limit": limit}
        return self.client.read(report.statement(own.prefix), **parameters)

    def why_empty(self, name: str, dataset: str) -> str:
        """Say why this report has no rows."""
        text = query("reports/why_empty", datasets.require(self.client, dataset).prefix)
        parameters = reporting.require(name).why_empty(dataset)
        return str(self.client.read(text, entityId="", **parameters)[0]["why"])

    def landing(self, name: str | None) -> dict[str, Any]:
        """Like `login`, with Browser ready for this dataset, or for the one last trained."""
        from graphwarden.analysts import browser

        result, latest = self.login(), self.client.read(query("dataset/latest"))
        if name is None and not latest:
            return result
        dataset = datasets.require(self.client, latest[0]["name"] if name is None else name)
        if self.embedded:
            self.require_schema()
            (names,) = self.client.read(query("attach/names"))
            browser.furnish(self.embedded.pages, dataset, names["labels"])
        address = browser.address(result["browserUrl"], dataset, is_furnished=bool(self.embedded))
        return result | {"dataset": dataset.name, "browserUrl": address}

    def only_dataset(self) -> str:
        """Return the dataset that a command means when it names none."""
        names = datasets.names(self.client)
        if len(names) == 1:
            log.info("Using dataset %r", names[0])
            return names[0]
        known = f"There are {', '.join(map(repr, names))}." if names else "There is none yet."
        raise InputError(f"Name the dataset with --dataset NAME. {known}")

    def query(self, cypher: str, parameters: dict[str, Any], *, write: bool = False) -> list[Row]:
        if self.embedded and write:  # so that users' own graphs start from the finished schema
            self.require_schema()
        try:
            if not write:
                read_only.require_read_only(self.client, cypher, parameters)
            return self.client.run_once(cypher, parameters, write=write)
        except ClientError as error:
            if error.code == "Neo.ClientError.Statement.AccessMode":
                raise read_only.refusal(read_only.WRITES) from error
            if "TimedOut" in (error.code or ""):
                raise
            raise InputError(f"Neo4j refused the query: {describe(error)}") from error

    def runs(self, dataset: str | None = None) -> list[Row]:
        self.require_schema()
        if dataset is not None:
            datasets.require(self.client, dataset)
        return [
            run | {key: json.loads(run[key]) for key in ("metrics", "versions")}
            for run in self.client.read(query("runs/list"), dataset=dataset)
        ]


def _cache_folder() -> Path | None:
    setting = os.environ.get("GRAPHWARDEN_EVENT_CACHE", "").lower() or "on"
    require_choice("GRAPHWARDEN_EVENT_CACHE", setting, ("on", "off"))
    folder = EmbeddedServer().event_cache
    if setting == "off":
        shutil.rmtree(folder, ignore_errors=True)
        return None
    return folder


def stopped_status(server: EmbeddedServer) -> dict[str, Any]:
    return {
        "embedded": True,
        "running": False,
        "uri": None,
        "username": USERNAME,
        "passwordFile": str(server.password_file),
        "browserUrl": None,
    }
