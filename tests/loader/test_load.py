"""What loading and dropping do to the graph."""

import gzip
import subprocess
import threading
import time

import pytest

from cypher.lock import dataset_lock, holding
from loader.writer import Writer
from tests import graphs
from tests.conftest import PROCESS

EVENTS = "source,target,time,amount\na,b,1,5\na,b,1,5\nb,c,2,7\nc,c,3,1\n"


def classified(client, name):
    rows = client.read(
        """MATCH (e:Entity {dataset: $name})-[:CLASSIFIED_AS]->(t:ThreatType)
        RETURN e.entityId AS id, t.name AS type ORDER BY id""",
        name=name,
    )
    return [(row["id"], row["type"]) for row in rows]


def test_a_table_and_its_node_table_become_the_graph(load, client, name):
    load(EVENTS, nodes="id,label,age\na,Fraud,30\nb,0,\nc,,41\nalone,fraud.,2\n")
    found = graphs.entities(client, name)
    assert {key: (e.get("label"), e.get("age"), e["labels"]) for key, e in found.items()} == {
        "a": ("Fraud", 30, {"Entity", "Account", "Sender", "Threat"}),
        "b": ("benign", None, {"Entity", "Account", "Sender", "Receiver"}),
        "c": (None, 41, {"Entity", "Account", "Sender", "Receiver"}),
        "alone": ("Fraud", 2, {"Entity", "Account", "Threat"}),
    }
    assert graphs.events(client, name) == [
        {"source": source, "target": target, "time": step, "amount": amount, "row": row}
        for row, (source, target, step, amount) in enumerate(
            [("a", "b", 1, 5), ("a", "b", 1, 5), ("b", "c", 2, 7), ("c", "c", 3, 1)], 1
        )
    ]
    assert classified(client, name) == [("a", "Fraud"), ("alone", "Fraud")]


def test_the_same_content_adds_nothing_and_a_grown_file_adds_its_new_rows(load, client, name):
    load(EVENTS)
    before = graphs.everything(client, name)
    resaved = gzip.compress(EVENTS.replace("\n", "\r\n").encode())
    assert load(resaved, filename="copy.csv.gz").json["events"] == 0
    assert graphs.everything(client, name) == before
    assert load(EVENTS + "c,d,4,2\n").json["events"] == 1
    assert [event["row"] for event in graphs.events(client, name)] == [1, 2, 3, 4, 5]


@pytest.mark.slow
def test_an_older_or_converted_copy_doubles_no_event(load, client, name):
    def log(rows, separator=","):
        lines = ["source,target,time,amount", *(f"a,b{n},{n},7" for n in range(rows)), ""]
        return "\n".join(lines).replace(",", separator)

    assert [load(log(rows)).json["events"] for rows in (6, 10, 6)] == [6, 4, 0]
    for copy in (log(5), log(8), log(10, "\t")):
        assert load(copy, filename="copy.csv").json["events"] == 0
    assert len(graphs.events(client, name)) == 10


def test_a_file_named_twice_in_one_command_loads_once(cli, file, name):
    assert cli("load", file(EVENTS), file(EVENTS), "--dataset", name, "--json").json["events"] == 4


@pytest.mark.parametrize("flags", [["--ignore", "amount"], ["--benign", "fraud"]])
def test_loading_again_with_other_options_is_refused_not_ignored(load, flags):
    table = "source,target,amount,label\na,b,5,fraud\n"
    load(table)
    assert "read with other options" in load(table, *flags).refusal


def test_later_loads_reuse_the_flags(load, client, name):
    load("from,to,secret\na,b,1\n", "--source", "from", "--target", "to", "--ignore", "secret")
    load("from,to,secret\nc,d,1\n")
    assert graphs.events(client, name) == [
        {"source": "a", "target": "b", "row": 1},
        {"source": "c", "target": "d", "row": 1},
    ]


@pytest.mark.parametrize(
    ("events", "flags", "nodes", "message"),
    [
        ("source,target,time,amount\nx,y,5,lots\n", [], None, "data row 1: column 'amount'"),
        ("source,target,time\nx,y,5\n", [], "id,age\nx,1\ny,2\nx,3\n", "nodes.csv, data row 3"),
        ("source,target,time\nx,y,2024-01-01\n", [], None, "has dates, but the rest"),
        (None, [], "id,age\nx,1\nTotal,1\n", "a sum, not an entity"),
        ("source,target\nx,y\n", [], None, "has no time, but the rest"),
        ("source,target,time\nx,y,5\n", ["--ignore", "typo"], None, "--ignore typo"),
        ("source,target,time\nx,y,5\n", ["--undirected"], None, "is directed"),
    ],
)
def test_a_refused_load_leaves_the_dataset_as_it_was(
    load, client, name, events, flags, nodes, message
):
    load(EVENTS)
    before = graphs.everything(client, name)
    assert message in load(events, *flags, nodes=nodes).refusal
    assert graphs.everything(client, name) == before


def test_input_columns_never_overwrite_our_names(load, client, name):
    odd = "x`}) DETACH DELETE (e) //'\\u0060"
    load(f'source,target,row,{odd}\n<b>,"a,\'b",9,1\n', nodes="id,degree,dataset\n<b>,5,other\n")
    (event,) = graphs.events(client, name)
    assert event == {"source": "<b>", "target": "a,'b", "row": 1, "input_row": 9, odd: 1}
    entity = graphs.entities(client, name)["<b>"]
    assert (entity["input_degree"], entity["input_dataset"]) == (5, "other")


def test_entities_take_labels_from_the_events_that_they_start(load, client, name):
    load("source,target,label\na,v,benign\na,v,scan\na,v,ddos\na,v,ddos\nb,v,benign\nc,v,\n")
    assert graphs.labels(client, name) == {"a": "ddos", "b": "benign", "c": None, "v": None}
    load("source,target,label\na,v,benign\nb,v,SCAN\nv,a,benign\n")
    assert graphs.labels(client, name) == {"a": "ddos", "b": "scan", "c": None, "v": "benign"}
    assert "Sender" in graphs.entities(client, name)["v"]["labels"]
    load(None, nodes="id,label\na,benign\nb,\n")
    assert graphs.labels(client, name) == {"a": "benign", "b": None, "c": None, "v": "benign"}
    assert classified(client, name) == []


def test_an_analysts_verdict_survives_loads(load, client, name):
    load("source,target,label\na,v,scan\nb,v,benign\n")
    client.write(
        """MATCH (a:Entity {dataset: $name, entityId: 'a'})
        MATCH (b:Entity {dataset: $name, entityId: 'b'})
        SET a.label = 'benign', b.labelSource = 'analyst'""",
        name=name,
    )
    load("source,target,label\na,w,ddos\nb,w,ddos\n", nodes="id,label\na,fraud\nb,fraud\n")
    assert graphs.labels(client, name) == {"a": "benign", "b": "benign", "v": None, "w": None}


def test_the_next_writer_removes_an_unfinished_import(load, cli, client, name, monkeypatch):
    load(EVENTS)
    before = graphs.everything(client, name)
    more = "source,target,time,label\na,new,4,scan\nnew,newer,5,scan\nb,a,6,\n"

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "_update_entities", interrupt)
        assert load(more).code == 130
    assert len(graphs.events(client, name)) == 7
    status = {d["name"]: d for d in cli("db", "status", "--json").json["datasets"]}
    assert status[name]["unfinished"] == ["load of events.csv"]
    load(EVENTS)
    assert graphs.everything(client, name) == before
    assert load(more).json["events"] == 3


@pytest.mark.slow
def test_a_killed_load_frees_the_lock_and_running_it_again_is_clean(
    load, client, name, file, env_file
):
    table = "source,target\n" + "".join(f"s{n % 5000},hub\n" for n in range(100_000))
    process = subprocess.Popen(
        [*PROCESS, "load", file(table), "--dataset", name, "--env-file", env_file]
    )
    count = "MATCH (:Entity {dataset: $name, entityId: 'hub'})<-[r]-() RETURN count(r) AS n"
    while process.poll() is None and not client.read(count, name=name)[0]["n"]:
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert load(table).code == 0
    assert client.read(count, name=name) == [{"n": 100_000}]
    assert len(graphs.entities(client, name)) == 5001


def test_a_second_writer_waits_and_another_dataset_does_not(load, cli, client, name, file):
    waiter = threading.Thread(target=load, args=[EVENTS])
    blocked = """SHOW TRANSACTIONS YIELD metaData, status
        WHERE metaData.graphwardenLock = $lock AND status STARTS WITH 'Blocked'"""
    with holding(client, dataset_lock(name)):
        assert cli("load", file(EVENTS, "other.csv"), "--dataset", f"{name} 2").code == 0
        waiter.start()
        while waiter.is_alive() and not client.read(blocked, lock=dataset_lock(name)):
            time.sleep(0.02)
        assert graphs.everything(client, name) == {}
    waiter.join()
    assert len(graphs.events(client, name)) == 4


def test_drop_removes_one_dataset_whole_and_only_when_confirmed(load, cli, client, name, file):
    nodes = "id,label\na,fraud\n"
    load(EVENTS, nodes=nodes)
    other = f"{name}'`\""
    cli("load", file(EVENTS), "--nodes", file(nodes, "n.csv"), "--dataset", other)
    untouched = graphs.everything(client, other)
    assert "--yes" in cli("drop", "--dataset", name).refusal
    assert len(graphs.events(client, name)) == 4
    assert cli("drop", "--dataset", name, "--yes", "--json").json["entities"] == 3
    assert graphs.everything(client, name) == {}
    assert graphs.everything(client, other) == untouched != {}
    assert "no dataset named" in cli("drop", "--dataset", name, "--yes").refusal
