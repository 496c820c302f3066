"""Our writes beside other people's open transactions, in this database and in another."""

import logging
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from cypher.client import Client, Limits
from cypher.lock import dataset_lock, holding
from tests.conftest import PROCESS

PATIENCE_SECONDS = 60  # reached only by a failing test


@pytest.fixture
def kind(client, name):
    """The label of 30 nodes that pay in a circle."""
    label = "OwnLocked"
    client.write(
        f"""UNWIND range(0, 29) AS n CREATE (c:{label} {{id: n}})
        WITH collect(c) AS clients UNWIND range(0, 119) AS n
        WITH n, clients[n % 30] AS payer, clients[(n + 1) % 30] AS payee
        CREATE (payer)-[:PAID {{step: n, amount: n}}]->(payee)"""
    )
    yield label
    client.write(f"MATCH (c:{label}) DETACH DELETE c")


@pytest.fixture
def attach(gw, kind, name):
    return lambda: gw.attach(name, node=f"{kind}:id", relationship="PAID", time="step")


@contextmanager
def open_transaction(client, text, **parameters):
    with client.session(write=True) as session:
        transaction = session.begin_transaction({"app": "crm"})
        transaction.run(text, parameters).consume()
        yield transaction


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def running(client, name):
    return client.read("SHOW TRANSACTIONS YIELD * WHERE metaData.dataset = $name", name=name)


@pytest.fixture
def gives_way(kind, client, caplog, monkeypatch):
    """Run a command of ours while the owner holds a lock, and check that it holds none itself."""
    monkeypatch.setattr(logging.getLogger("graphwarden"), "propagate", True)

    def check(command, lock):
        caplog.clear()
        with ThreadPoolExecutor(1) as pool:
            with open_transaction(client, lock):
                done = pool.submit(command)
                until(lambda: "Waiting for" in caplog.text or done.done())
                assert "app crm), which has locked" in caplog.text
                with closing(Client(client.address, Limits(timeout=PATIENCE_SECONDS))) as app:
                    app.write(f"MATCH (c:{kind}) WHERE c.id <> 15 SET c.id = c.id")
                assert not done.done()
            done.result()

    return check


@pytest.mark.slow
def test_every_write_gives_way_and_says_to_whom(attach, gives_way, kind, client, gw, name, file):
    verdicts = file("entityId,verdict\n" + "".join(f"{n},benign\n" for n in range(30)))
    writes = {
        "entityId": attach,
        "pageRank": lambda: gw.features(name),
        "anomalyScore": lambda: gw.train("anomalies", name, device="cpu"),
        "verdict": lambda: gw.label(verdicts, dataset=name),
        None: lambda: gw.drop(name),
    }
    for written, write in writes.items():
        gives_way(write, f"MATCH (c:{kind} {{id: 15}}) SET c.id = 15")
        rows = client.read(f"MATCH (c:{kind}) RETURN keys(c) AS names")
        assert all(written in row["names"] if written else row["names"] == ["id"] for row in rows)


@pytest.mark.slow
def test_links_give_way_before_they_commit(
    attach, gives_way, kind, client, gw, name, brief_link_training
):
    """Neo4j would take their locks in the commit, which cannot be ended."""
    client.write(
        f"""MATCH (a:{kind}), (b:{kind}) WHERE (b.id - a.id + 30) % 30 IN [2, 3, 5, 7, 11, 13, 17]
        CREATE (a)-[:PAID {{step: (a.id * 31 + b.id * 17) % 120, amount: 1}}]->(b)"""
    )
    attach()
    lock = f"MATCH (:{kind} {{id: 15}})-[r:PAID]-() SET r.amount = 2"
    gives_way(lambda: gw.label(15, "fraud", dataset=name), lock)
    gives_way(lambda: gw.train("links", name, device="cpu"), lock)
    gives_way(lambda: gw.drop(name), lock)
    rows = client.read(f"MATCH (c:{kind})-[r]-() RETURN DISTINCT size(keys(c) + keys(r)) AS names")
    assert rows == [{"names": 3}]


def test_a_node_that_is_deleted_while_we_wait_is_passed_over(attach, kind, client, gw, name):
    attach()
    with ThreadPoolExecutor(1) as pool:
        with open_transaction(client, f"MATCH (c:{kind} {{id: 15}}) DETACH DELETE c") as deletion:
            done = pool.submit(gw.features, name)
            until(lambda: any("Blocked" in row["status"] for row in running(client, name)))
            deletion.commit()
        done.result()
    assert client.read(f"MATCH (c:{kind}) RETURN count(c.pageRank) AS n") == [{"n": 29}]


def test_drop_clears_a_clone_that_is_made_while_it_waits(attach, kind, client, gw, name):
    attach()
    clone = f"MATCH (c:{kind} {{id: 15}}) SET c.id = 15 CREATE (copy:{kind}) SET copy = c {{.*}}"
    with ThreadPoolExecutor(1) as pool:
        with open_transaction(client, clone) as cloning:
            done = pool.submit(gw.drop, name)
            until(lambda: any("Blocked" in row["status"] for row in running(client, name)))
            cloning.commit()
        done.result()
    assert client.read(f"MATCH (c:{kind}) RETURN DISTINCT keys(c) AS names") == [{"names": ["id"]}]


def test_timeout_bounds_the_wait(attach, kind, client, cli, name):
    attach()
    with open_transaction(client, f"MATCH (c:{kind} {{id: 15}}) SET c.id = 15"):
        outcome = cli("label", 15, "fraud", "--dataset", name, "--timeout", 2)
    assert (outcome.code, "Gave up waiting for" in outcome.err) == (1, True)


@pytest.mark.parametrize("obstacle", ["their node", "the dataset's lock", "a loaded entity"])
def test_ctrl_c_ends_a_wait(obstacle, attach, kind, load, client, name, env_file, file):
    command = ["features"]
    if obstacle == "a loaded entity":  # which a load's worker thread waits for
        load("source,target\na,b\n")
        command = ["load", file("source,target\nb,a\n", "more.csv")]
        held = open_transaction(client, "MATCH (e:Entity {dataset: $d}) DETACH DELETE e", d=name)
    elif obstacle == "their node":
        attach()
        held = open_transaction(client, f"MATCH (c:{kind} {{id: 15}}) SET c.id = 15")
    else:
        held = holding(client, dataset_lock(name))
    with held:
        process = subprocess.Popen(
            [*PROCESS, *command, "--dataset", name, "--env-file", env_file],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        try:
            until(lambda: any("Blocked" in row["status"] for row in running(client, name)))
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=PATIENCE_SECONDS)[1]
        finally:
            process.kill()
        assert (process.returncode, "Traceback" in said) == (130, False), said
        until(lambda: not running(client, name))
    projections = client.read("CALL gds.graph.list() YIELD graphName RETURN graphName")
    assert name not in str(projections)


def test_a_writer_of_the_same_name_in_another_database_is_left_alone(client, name):
    with client.driver.session(database="system") as session:
        other = session.begin_transaction({"graphwardenUnder": name})
        other.run("SHOW DATABASES").consume()
        with holding(client, name):
            pass
        assert other.run("SHOW DATABASES").data()
