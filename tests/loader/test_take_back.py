"""After `drop --import`, or a load that was cut short, it is as if the file had never come."""

import os
import random

import pandas as pd
import pytest

from loader.identity import updates
from tests import graphs

SEEDS = range(int(os.environ.get("GRAPHWARDEN_TRIALS", 2)))


def contents(client, name):
    """Return the events and entities, without what says when and where they came from."""
    events = [
        {k: v for k, v in event.items() if k not in ("row", "firstLoadedAs", "labelTime")}
        for event in graphs.events(client, name)
    ]
    entities = {
        key: {name: value for name, value in entity.items() if name not in ("importId", "dataset")}
        for key, entity in graphs.entities(client, name).items()
    }
    threats = "MATCH (e:Entity {dataset: $name})-[:CLASSIFIED_AS]->(t) RETURN e.entityId, t.name"
    classes = sorted(tuple(row.values()) for row in client.read(threats, name=name))
    return sorted(events, key=lambda event: (event["time"], event["amount"])), entities, classes


def exports(seed, with_keys):
    """Return overlapping exports with late labels and corrections, and node tables between them."""
    chance, loads = random.Random(seed), []
    for _ in range(4):
        start = chance.randrange(10)
        rows = pd.DataFrame({"n": range(start, start + chance.randint(3, 10))})
        table = rows.assign(source=rows.n % 5, target=rows.n % 3 + 3, time=rows.n * 10, amount=1.5)
        table["label"] = chance.choices(["", "", "benign", "fraud", "mule"], k=len(table))
        if with_keys:
            table.loc[chance.randrange(len(table)), chance.choice(["source", "target"])] = 9
            table.loc[chance.randrange(len(table)), "amount"] = chance.random()
            table.loc[chance.randrange(len(table)), "time"] += 1
        table = table.rename(columns={"n": "ref"}) if with_keys else table.drop(columns="n")
        loads.append({"events": table} | ({"event_id": "ref"} if with_keys else {}))
    for _ in range(2):
        nodes = {"id": chance.sample(range(12), 4), "age": chance.choices([None, 1, 2, 3], k=4)}
        nodes["label"] = chance.choices(["", "benign", "fraud"], k=4)
        loads.insert(chance.randrange(len(loads)), {"nodes": pd.DataFrame(nodes)})
    return loads, chance.sample(range(len(loads)), 3)


@pytest.mark.parametrize("with_keys", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_any_imports_can_be_taken_back_in_any_order(gw, client, name, seed, with_keys):
    loads, dropped = exports(seed, with_keys)
    for own in loads:
        gw.load(dataset=name, **own)
    import_ids = list(gw.imports(name).importId)
    for place in dropped:
        gw.drop(name, import_id=import_ids[place])
    for own in (own for place, own in enumerate(loads) if place not in dropped):
        gw.load(dataset=f"{name} 2", **own)
    assert contents(client, name) == contents(client, f"{name} 2")
    assert list(gw.imports(name).rows) == list(gw.imports(f"{name} 2").rows)


def drop(cli, name, place):
    import_id = cli("imports", "--dataset", name, "--json").json[place]["importId"]
    return cli("drop", "--dataset", name, "--import", import_id, "--yes", "--json").json


def test_verdicts_stay_and_the_file_can_be_read_another_way(load, cli, client, name):
    load("source,target,time,amount\na,b,1,5\n")
    before = contents(client, name)
    mistaken = "source,target,time,amount,risk,label\na,b,1,5,9,fraud\nc,d,2,1,9,ok\ne,f,3,1,9,ok\n"
    assert load(mistaken, "--text", "risk").json["updated"] == 1
    cli("label", "c", "mule", "--dataset", name)
    assert "no such import" in cli("drop", "--dataset", name, "--import", "x", "--yes").refusal
    dropped = drop(cli, name, 1)
    assert (dropped["deleted"], dropped["restored"]) == (2, 1)
    assert contents(client, name)[0] == before[0]
    assert graphs.labels(client, name) == {"a": None, "b": None, "c": "mule"}
    assert load(mistaken).json["files"][0]["numbers"] == ["amount", "risk"]


def test_a_grown_file_keeps_its_beginning_and_counts_stay_right(load, cli, client, name):
    rows = ["source,target,time\n", *(f"a,b{n},{n}\n" for n in range(1, 8))]
    for size in (4, 6, 8):
        load("".join(rows[:size]))
    cli("drop", "--dataset", name, "--before", 2, "--yes")
    assert [drop(cli, name, place)["deleted"] for place in (0, 1)] == [0, 2]
    assert [event["time"] for event in graphs.events(client, name)] == [2, 3, 4, 5]
    status = {own["name"]: own for own in cli("db", "status", "--json").json["datasets"]}
    assert status[name]["events"] == 4
    assert drop(cli, name, 0)["deleted"] == 4
    assert cli("imports", "--dataset", name, "--json").json == []
    assert load("source,target,time\nx,y,2026-01-01\n").json["events"] == 1


@pytest.mark.parametrize("verb", ["load", "drop"])
def test_the_next_writer_finishes_what_was_cut_short(load, cli, client, name, monkeypatch, verb):
    header = "txn_id,source,target,time,amount,label"
    load(f"{header}\n1,a,b,1,5,benign\n2,c,d,2,6,\n", nodes="id,age\na,30\n")
    before = contents(client, name)
    more = f"{header},fee\n1,a,b,1,7,fraud,1\n2,c,e,2,6,,1\n3,f,a,3,1,fraud,1\n"
    if verb == "drop":
        load(more)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(updates, "settle_entities", interrupt)
        if verb == "load":
            assert load(more, nodes="id,age,label\na,3,\nc,4,fraud\nz,5,\n").code == 130
        else:
            with pytest.raises(AssertionError, match="Interrupted"):
                drop(cli, name, 2)
    assert contents(client, name) != before
    cli("drop", "--dataset", name, "--before", 0, "--yes")
    assert contents(client, name) == before
    assert len(cli("imports", "--dataset", name, "--json").json) == 2


def test_expiry_leaves_no_copy_in_the_journal(load, cli, client, name):
    load("source,target,time,amount\na,b,1,5\na,b,9,5\n")
    load("source,target,time,amount,label\na,b,1,5,fraud\na,b,9,5,fraud\n")
    cli("drop", "--dataset", name, "--before", 5, "--yes")
    earliest = "MATCH (p:GraphwardenJournal {dataset: $name}) RETURN min(p.earliest) AS time"
    assert client.read(earliest, name=name) == [{"time": 9}]
    assert drop(cli, name, 1)["restored"] == 1


def test_flags_and_the_labels_of_expired_events_go_too(load, cli, client, name):
    load("source,target,time\na,b,2026-01-09\n")
    load("source,target,time,label\nc,d,2026-01-01,fraud\n", "--timezone", "Asia/Tokyo")
    load("source,target,time\ne,f,2026-01-10\n")
    cli("drop", "--dataset", name, "--before", "2026-01-05", "--yes")
    drop(cli, name, 1), drop(cli, name, 1)
    assert graphs.labels(client, name) == {"a": None, "b": None}
    assert load("target,source,time\nb,a,2026-01-09\n").json["alreadyStored"] == 1
