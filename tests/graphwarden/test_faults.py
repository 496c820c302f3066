"""Kills, interrupts, full disks and servers that cannot do the work."""

import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks.faults import Trials
from benchmarks.workbench import workbench
from cypher.client import Client, Limits
from cypher.errors import LostLockError
from cypher.lock import holding
from cypher.text import query
from graphwarden.server.embedded import EmbeddedServer
from graphwarden.server.settings import Stack
from tests import graphs
from tests.conftest import PROCESS

STAR = "source,target\n" + "".join(f"s{n},hub\n" for n in range(60_000))


@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing():
    with workbench() as bench:
        trials, steps = Trials(bench, entities=800), ("load", "features", "drop")
        trials.round({}, 0, steps)
        outcomes = trials.round(dict.fromkeys(steps, "client") | {"load": "server"}, 1, steps)
    assert outcomes.total() == 3


@pytest.mark.slow
def test_ctrl_c_ends_with_one_message_and_running_again_is_clean(
    load, client, name, file, env_file
):
    command = [*PROCESS, "load", file(STAR), "--dataset", name, "--env-file", env_file]
    interruptible = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=interruptible
    ) as process:
        next(line for line in process.stderr if line.startswith("Writing"))
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "Interrupted. Running the command again is safe.\n"
    assert process.returncode == 130
    load(STAR)
    count = "MATCH (:Entity {dataset: $name, entityId: 'hub'})<-[r]-() RETURN count(r) AS n"
    assert client.read(count, name=name) == [{"n": 60_000}]


@pytest.mark.slow
def test_a_full_disk_names_the_remedy(load, cli, client, name, file, env_file):
    done = subprocess.run(
        [*PROCESS, "load", file(STAR), "--dataset", name, "--env-file", env_file],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "point TMPDIR" in done.stderr) == (1, True)
    assert graphs.everything(client, name) == {}
    load("source,target\na,b\n")
    assert "Free some room" in cli("report", "--html", "/dev/full", "--dataset", name).err


def test_nothing_is_written_once_the_lock_is_lost(client, name):
    with holding(client, name) as own:
        (row,) = client.read(
            "SHOW TRANSACTIONS YIELD * WHERE metaData.graphwardenLock = $n", n=name
        )
        client.write("TERMINATE TRANSACTION $id", id=row["transactionId"])
        with pytest.raises(LostLockError):
            own.write("CREATE (:Note {dataset: $n})", n=name)
        assert client.write("RETURN 1 AS one") == [{"one": 1}]  # other threads go on
    assert graphs.everything(client, name) == {}


def test_other_work_on_a_holders_connection_outlives_the_lock(client, name):
    """As when the service commits events while one of its threads writes features."""
    with client.session(write=True) as session:
        with holding(client, name):
            other = session.begin_transaction(dict(client.tags))
        with holding(client, name):
            assert other.run("RETURN 1").single().value() == 1


def test_the_next_holder_ends_what_a_killed_one_left_running(client, name):
    endless = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN count(*)"
    with closing(Client(client.address, Limits(timeout=60))) as old, ThreadPoolExecutor(1) as pool:
        with holding(old, name) as locked:
            left = pool.submit(locked.run_once, endless, {}, write=True)
        while not any(row["busy"] for row in client.read(query("lock/stragglers"), name=name)):
            assert not left.done()
        with holding(client, name):
            assert "Terminated" in left.exception(timeout=30).code


@pytest.mark.slow
def test_too_little_heap_and_a_read_only_server(command, file, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHWARDEN_HOME", str(tmp_path / "home"))
    server = EmbeddedServer(stack=Stack(settings={"server.databases.default_to_read_only": "true"}))
    try:
        monkeypatch.setenv("GRAPHWARDEN_HEAP", "16m")
        assert "Set GRAPHWARDEN_HEAP" in command("db", "start").err
        monkeypatch.delenv("GRAPHWARDEN_HEAP")
        EmbeddedServer().start()  # a database cannot be created read-only
        server.stop()
        server.start()
        outcome = command("load", file("source,target\na,b\n"), "--dataset", "d")
        assert (outcome.code, "that may write" in outcome.err) == (1, True), outcome.err
    finally:
        server.stop()
