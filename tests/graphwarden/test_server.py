"""The embedded server, and the schema on a database that starts empty."""

import hashlib
import json
import os
import shutil
import socket
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
import requests

import graphwarden
from cypher import schema
from cypher.client import Client
from cypher.dataset import FEATURES
from cypher.errors import GraphwardenError, SchemaError
from gds_pipelines.steps import SCRIPTS
from graphwarden.database import Database
from graphwarden.server import jars
from graphwarden.server.embedded import EmbeddedServer
from tests import graphs
from tests.conftest import PROCESS, cypher_shell, write_env_file
from tests.service import serving_from, until


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A server in a folder with an awkward name, which two commands started at once."""
    server = EmbeddedServer(tmp_path_factory.mktemp("own") / "my home é")
    environment = os.environ | {"GRAPHWARDEN_HOME": str(server.home)}
    both = [
        subprocess.Popen(
            [*PROCESS, "db", "start", "--json"], env=environment, stdout=subprocess.PIPE
        )
        for _ in range(2)
    ]
    outputs = [process.communicate()[0] for process in both]
    yield server, outputs
    server.stop()


@pytest.fixture
def server(started, monkeypatch):
    monkeypatch.setenv("GRAPHWARDEN_HOME", str(started[0].home))
    return started[0]


@pytest.fixture
def empty(server):
    client = Client(server.address())
    client.write("MATCH (n) DETACH DELETE n")
    for kind, plural in (("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES")):
        for name in schema_names(client, plural):
            client.write(f"DROP {kind} {name}")
    yield client
    client.write("MATCH (m:GraphwardenMigration) DELETE m")
    client.close()


def schema_names(client, plural="INDEXES"):
    rows = client.read(f"SHOW {plural} YIELD name WHERE name STARTS WITH 'graphwarden'")
    return {row["name"] for row in rows}


def java_processes(server):
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if f"--home-dir={server.home / 'neo4j'}" in (process.info["cmdline"] or [])
    ]


@pytest.mark.slow
def test_two_commands_share_one_server(started):
    server, outputs = started
    first, second = map(json.loads, outputs)
    assert first == second
    assert (first["gds"], first["pendingMigrations"]) == ("2.13.9", [])
    assert len(java_processes(server)) == 1


@pytest.mark.slow
def test_it_listens_on_loopback_only_and_keeps_its_password(server, command):
    (process,) = java_processes(server)
    listening = [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
    assert [address.removeprefix("::ffff:") for address in listening] == ["127.0.0.1"] * 2
    status = command("db", "status", "--json")
    password_file = Path(status.json["passwordFile"])
    assert stat.S_IMODE(password_file.stat().st_mode) == 0o600
    password = password_file.read_text()
    logs = [path.read_text() for path in (server.home / "neo4j" / "logs").iterdir()]
    assert len(password) == 32
    assert not any(password in text for text in [*process.cmdline(), *logs, status.out, status.err])


@pytest.mark.slow
def test_telemetry_is_off_and_browser_may_call_nobody(server, command, monkeypatch):
    rows = command("query", "SHOW SETTINGS YIELD name, value", "--json").json
    settings = {row["name"]: row["value"] for row in rows}
    assert settings["dbms.usage_report.enabled"] == settings["client.allow_telemetry"] == "false"
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    assert str(server.password_file) in command("db", "open").out
    page = requests.get(*opened, timeout=30)
    assert "Neo4j Browser" in page.text
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")


@pytest.fixture
def service(server, command, file):
    command("load", file("source,target\na,b\n"), "--dataset", "served")
    with closing(Database()) as database, serving_from(database, "served") as call:
        yield call


@pytest.mark.slow
def test_data_and_the_service_survive_a_restart_on_other_ports(server, command, service):
    command("query", "CREATE (:Kept)", "--write")
    old_port = int(server.address().uri.rpartition(":")[2])
    assert command("db", "stop", "--json").json == {"stopped": True}
    assert command("db", "status", "--json").json["running"] is False
    until(lambda: "is stopped" in service("/health").text)
    assert java_processes(server) == []
    assert command("db", "stop", "--json").json == {"stopped": False}
    with socket.create_server(("127.0.0.1", old_port)):
        until(lambda: service(body={"source": "a", "target": "c"}).ok)  # which starts it
        rows = command("query", "MATCH (n:Kept) RETURN count(n) AS n", "--json").json
    assert rows == [{"n": 1}]


@pytest.mark.slow
def test_a_dump_restores_whole_and_nothing_is_replaced_unasked(
    server, command, file, tmp_path, without_symbolic_links
):
    def everything():
        text = "MATCH (n) WHERE n.dataset = 'kept' RETURN n ORDER BY elementId(n)"
        return command("query", text, "--json").json

    command("load", file(graphs.bank_tables()[0].to_csv(index=False)), "--dataset", "kept")
    command("train", "anomalies", "--dataset", "kept")
    before, backup = everything(), tmp_path / "backup.dump"
    assert command("db", "dump", backup).code == 0
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "--yes" in command("db", "dump", backup).refusal
    command("drop", "--dataset", "kept", "--before", "2026-02-01", "--yes")
    assert "--yes" in command("db", "restore", backup).refusal
    damaged = file(backup.read_bytes()[:-2000], "damaged.dump")
    assert "Nothing was changed" in command("db", "restore", damaged, "--yes").refusal
    with (
        closing(Database()) as database,
        serving_from(database, "kept") as call,
        graphwarden.connect() as gw,
    ):
        event = {"source": "later", "target": "e0001", "time": "2026-03-01"}
        assert call(body=event).ok
        assert "later" in gw.entities("kept").index
        gw.train("anomalies", dataset="kept")
        assert any(server.event_cache.glob("*/*.arrow"))
        restored = command("db", "restore", backup, "--yes", "--json").json
        assert not any(server.event_cache.glob("*/*.arrow"))
        until(lambda: call("/entities/later").status_code == 404)
        assert "later" not in gw.entities("kept").index
        assert everything() == before
        assert call(body=event).ok
    assert [own["events"] for own in restored["datasets"] if own["name"] == "kept"] == [6000]
    assert command("predict", "--dataset", "kept").code == 0


@pytest.mark.slow
def test_a_named_server_is_migrated_only_on_request(empty, command, file, tmp_path):
    login = ["--env-file", write_env_file(tmp_path / "env", empty.address)]
    load = ["load", file("source,target\na,b\n"), "--dataset", "d", *login]
    refused = command(*load)
    assert refused.code == 1
    assert "db migrate" in refused.err
    assert (
        "CREATE CONSTRAINT graphwarden_entity" in command("db", "migrate", "--dry-run", *login).out
    )
    assert schema_names(empty) == set()
    applied = command("db", "migrate", "--json", *login).json["applied"]
    assert applied == [migration.name for migration in schema.migrations()]
    assert command("db", "migrate", "--json", *login).json == {"applied": []}
    assert command(*load).code == 0


@pytest.mark.slow
def test_concurrent_migrators_apply_each_migration_once(empty):
    with ThreadPoolExecutor(3) as pool:
        counts = sorted(pool.map(lambda _: len(schema.migrate(empty)), range(3)))
    assert counts == [0, 0, len(schema.migrations())]


@pytest.mark.slow
def test_edited_and_unknown_migrations_are_refused(empty, tmp_path):
    folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    later = folder / "V900__later.cypher"
    later.write_text("RETURN 1")
    schema.migrate(empty, folder)
    with pytest.raises(SchemaError, match=r"newer than this program.*V900__later"):
        schema.migrate(empty)
    later.write_text("RETURN 2")
    with pytest.raises(SchemaError, match=r"V900__later.cypher was edited"):
        schema.migrate(empty, folder)


@pytest.mark.slow
def test_migrations_and_gds_scripts_run_unchanged_in_cypher_shell(empty, command, file):
    cypher_shell(empty.address, "".join(migration.script for migration in schema.migrations()))
    by_hand = schema_names(empty)
    command("load", file("source,target\na,b\nb,c\nc,a\n"), "--dataset", "d")
    assert schema_names(empty) == by_hand
    scripts = "".join(path.read_text() for path in sorted(SCRIPTS.glob("*.cypher")))
    cypher_shell(empty.address, scripts, "--param", "{dataset: 'd'}")
    entity = graphs.entities(empty, "d")["a"]
    assert set(FEATURES) <= set(entity)
    assert (entity["degree"], entity["triangles"]) == (2, 1)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A repository of one jar, and a lock that lists it."""
    jar = tmp_path / "repository/org/example/thing/1/thing-1.jar"
    jar.parent.mkdir(parents=True)
    jar.write_bytes(b"content")
    lock = tmp_path / "jars.lock"
    lock.write_text(f"{hashlib.sha256(b'content').hexdigest()}  org.example:thing:1\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "repository")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever).start()
        monkeypatch.setenv("GRAPHWARDEN_MAVEN_MIRROR", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("GRAPHWARDEN_CACHE", str(tmp_path / "cache"))
        yield lock, jar
        http.shutdown()


def test_a_damaged_jar_is_fetched_again(mirror):
    (jar,) = jars.fetch(mirror[0])
    jar.path.write_bytes(b"damaged")
    jars.fetch(mirror[0])
    assert jar.path.read_bytes() == b"content"


def test_a_wrong_or_missing_download_is_refused(mirror, tmp_path):
    lock, served = mirror
    served.write_bytes(b"altered")
    with pytest.raises(GraphwardenError, match="does not match its checksum"):
        jars.fetch(lock)
    served.unlink()
    with pytest.raises(GraphwardenError, match=r"\(404\).*GRAPHWARDEN_MAVEN_MIRROR"):
        jars.fetch(lock)
    assert list((tmp_path / "cache").glob("*.jar")) == []
