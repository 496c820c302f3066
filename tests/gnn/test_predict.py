"""`predict`, and the options that shape what `train nodes` publishes."""

import re

import pytest
from sklearn.metrics import roc_auc_score

from tests import graphs
from tests.conftest import ROOT

EVENTS, NODES = graphs.as_tables(graphs.community_graph())


def scores(client, name):
    return {key: entity["threatScore"] for key, entity in graphs.entities(client, name).items()}


def flagged(client, name):
    return {
        k for k, entity in graphs.entities(client, name).items() if "Flagged" in entity["labels"]
    }


def test_predict_scores_new_entities_and_can_go_back_to_an_earlier_run(load, cli, client, name):
    load(EVENTS, nodes=NODES)
    assert "has no published model" in cli("predict", "--dataset", name).refusal
    first = cli("train", "nodes", "--dataset", name, "--json").json["runId"]
    before = scores(client, name)
    cli("train", "nodes", "--dataset", name, "--seed", 1)
    assert scores(client, name) != before
    cli("predict", "--dataset", name, "--run", first)
    assert scores(client, name) == before

    rows = [
        f"{who},e{n:04},{6000 + n},{pay}\n"
        for who, pay in (("rich", 4), ("poor", 0.7))
        for n in range(20)
    ]
    load("source,target,time,amount\n" + "".join(rows), filename="later.csv")
    (result,) = cli("predict", "--dataset", name, "--json").json["tasks"]
    after = scores(client, name)
    assert (result["runId"], result["scored"]) == (first, 302)
    assert after["rich"] > 0.5 > after["poor"]
    runs = cli("runs", "--dataset", name, "--json").json
    assert [run["status"] for run in runs] == ["superseded", "published"]
    assert "no such run" in cli("predict", "--dataset", name, "--run", "x").refusal


@pytest.mark.slow
def test_predict_keeps_a_large_graphs_centralities_until_it_has_grown_by_a_tenth(
    load, cli, client, name, monkeypatch
):
    def degree_after(events, start):
        rows = "".join(f"new,e{n % 300:04},{start + n},1\n" for n in range(events))
        load("source,target,time,amount\n" + rows, filename="later.csv")
        assert cli("predict", "--dataset", name).code == 0
        new = graphs.entities(client, name)["new"]
        assert 0 <= new["threatScore"] <= 1
        return new.get("degree")

    monkeypatch.setattr("graphwarden.pipeline._LARGE_GRAPH", 6000)
    load(EVENTS, nodes=NODES)
    cli("train", "nodes", "--dataset", name)
    assert [degree_after(400, 6000), degree_after(400, 7000)] == [None, 800]


@pytest.mark.slow
def test_a_model_moves_to_a_dataset_with_the_same_columns(load, cli, client, name, file):
    load(EVENTS, nodes=NODES)
    run = cli("train", "nodes", "--dataset", name, "--json").json["runId"]
    expected, twin, other = scores(client, name), f"{name} twin", f"{name} other"
    cli("load", file(EVENTS), "--nodes", file(NODES, "nodes.csv"), "--dataset", twin)
    cli("load", file(EVENTS.replace("amount", "value")), "--dataset", other)
    refusal = cli("predict", "--dataset", other, "--from", name).refusal
    assert re.search("lacks: 'amount'.*has: 'value'", refusal)
    assert "Name that with --from" in cli("predict", "--dataset", twin, "--run", run).refusal
    assert f"trained on {name!r}" in cli("predict", "--dataset", twin, "--from", name).out
    cli("drop", "--dataset", name, "--yes")
    assert cli("predict", "--dataset", twin).code == 0
    assert scores(client, twin) == pytest.approx(expected)


def test_a_budget_flags_the_top_undecided_and_is_remembered(load, cli, client, name):
    load(EVENTS, nodes=NODES)
    cli("train", "nodes", "--dataset", name, "--budget", 5)
    labels, score = graphs.labels(client, name), scores(client, name)
    queue = sorted((key for key in labels if not labels[key]), key=lambda key: -score[key])
    assert flagged(client, name) == set(queue[:5])
    verdict = "MATCH (e:Entity {dataset: $name, entityId: $key}) SET e.label = 'benign'"
    client.write(verdict, name=name, key=queue[0])
    cli("predict", "--dataset", name)
    assert len(flagged(client, name) - {queue[0]}) == 5


@pytest.mark.slow
def test_embeddings_find_similar_entities_and_never_go_stale(load, cli, client, name):
    load(EVENTS, nodes=NODES)
    cli("train", "nodes", "--dataset", name, "--embeddings")
    manual = (ROOT / "docs/nodes.md").read_text()
    (text,) = re.findall(r"```cypher\n(.*?)```", manual, re.DOTALL)
    score = scores(client, name)
    similar = client.read(text, dataset=name, id=max(score, key=score.get))
    assert sum(int(row["entityId"][1:]) % 4 == 0 for row in similar) >= 9
    cli("train", "nodes", "--dataset", name)
    assert not any("threatEmbedding" in e for e in graphs.entities(client, name).values())


def test_label_times_are_stored_and_lead_to_a_back_test(load, cli, client, name):
    header, *rows = NODES.splitlines()
    dated = [f"{row},{20 * n if row.endswith('fraud') else 'NA'}" for n, row in enumerate(rows)]
    load(EVENTS, "--label-time", "reported", nodes="\n".join([f"{header},reported", *dated, ""]))
    found = graphs.entities(client, name)
    assert (found["e0008"]["labelTime"], "labelTime" in found["e0001"]) == (160, False)
    assert "Back-tested" in cli("train", "nodes", "--dataset", name).out


def test_label_dates_must_match_the_events_times(load, client, name):
    nodes = "id,label,label_time\na,fraud,2024-03-01 10:00\nb,benign,\n"
    assert "same kind" in load("source,target,time\na,b,1\n", nodes=nodes).refusal
    assert "no table has times" in load("source,target\na,b\n", "--label-time", "when").refusal
    assert load("source,target,time\na,b,2024-01-01\n", nodes=nodes).code == 0
    found = graphs.entities(client, name)
    assert found["a"]["labelTime"].iso_format().startswith("2024-03-01T10:00:00")
    assert "labelTime" not in found["b"]


@pytest.mark.slow
def test_predict_writes_only_the_events_that_are_new_or_changed(load, cli, client, name):
    header, *rows = EVENTS.splitlines()
    labelled = [f"{row},{'benign' if int(row[1:5]) % 4 else 'fraud'}" for row in rows[:5000]]
    load("\n".join([f"{header},label", *labelled, ""]))
    output = cli("train", "events", "--dataset", name).out
    for expected in ("false alarms", "each source's label", "random forest", "as 2", "validation"):
        assert expected in output
    before = graphs.events(client, name)
    assert {event["predictedType"] for event in before} == {"benign", "fraud"}

    load("\n".join([header, *rows[5000:], ""]), filename="later.csv")
    written = [
        cli("predict", "--dataset", name, "--json").json["tasks"][0]["written"] for _ in "12"
    ]
    assert written == [1000, 0]
    after = graphs.events(client, name)
    assert all(event in after for event in before[::100])
    later = [event for event in after if event["time"] >= 5000]
    truth = [int(event["source"][1:]) % 4 == 0 for event in later]
    assert roc_auc_score(truth, [event["threatScore"] for event in later]) > 0.9
