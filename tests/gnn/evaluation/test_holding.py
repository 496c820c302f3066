"""A new model replaces the published one only if it beats chance and is not clearly worse."""

from dataclasses import replace

import numpy as np
import pytest

from gnn.evaluation import acceptance
from gnn.evaluation.acceptance import HeldOut
from gnn.evaluation.holding import Rival
from gnn.graph import UNKNOWN, Columns
from tests import graphs
from tests.graphs import community_graph, labelled_events, relabelled, timed_graph
from tests.tasks import events, links, nodes

EVENTS, NODES = graphs.as_tables(community_graph())
SHUFFLE = """MATCH (e:Entity {dataset: $name}) WHERE e.label IS NOT NULL
    SET e.label = CASE WHEN toInteger(substring(e.entityId, 1)) * 7919 % 31 < 8
                  THEN 'fraud' ELSE 'benign' END"""


def verdict(task, published, graph, spoil=lambda graph: graph):
    """Train on `spoil(graph)`, as flags such as --since make a run do."""
    rival = Rival(published.model, published.metrics, graph, lambda g: task.train(spoil(g)).model)
    return task.task().reason_to_hold(task.task().evaluate(spoil(graph)).report, rival)


def latest(count):
    return lambda graph: graph.between(graph.events.known[-count], np.inf)


def test_a_model_at_chance_is_held_until_it_is_forced(load, cli, client, name, file):
    def scores():
        return {key: own["threatScore"] for key, own in graphs.entities(client, name).items()}

    load(EVENTS, nodes=NODES)
    good = cli("train", "nodes", "--dataset", name, "--json").json["runId"]
    before = scores()
    client.write(SHUFFLE, name=name)
    held = cli("train", "nodes", "--dataset", name)
    assert held.code == 1 and scores() == before
    for words in ("Held back", "no better than chance", f"run {good} stays in use", "--force"):
        assert words in held.out
    runs = cli("runs", "--dataset", name, "--json").json
    assert [run["status"] for run in runs] == ["held", "published"]

    assert cli("train", "nodes", "--dataset", name, "--force").code == 0
    assert scores() != before


@pytest.mark.slow
def test_run_scores_new_events_with_the_model_that_stays(
    load, cli, client, name, file, brief_link_training
):
    load(EVENTS, nodes=NODES)
    cli("train", "nodes", "--dataset", name)
    client.write(SHUFFLE, name=name)
    outcome = cli("run", file("source,target,time,amount\nnew,e0001,6000,3\n"), "--dataset", name)
    assert outcome.code == 1 and "Held back" in outcome.out
    assert 0 <= graphs.entities(client, name)["new"]["threatScore"] <= 1


def test_chance_seldom_passes_and_a_modest_model_does():
    random = np.random.default_rng(0)

    def passes(threats, benign, lead):
        truth = np.repeat([1, 0], [threats, benign])
        test, validation = random.normal(lead * truth, 1, (2, len(truth)))
        return acceptance.beats_chance(HeldOut(truth, test), HeldOut(truth, validation))

    for size in ((4, 40), (30, 300), (300, 3000)):
        assert np.mean([passes(*size, lead=0) for _ in range(100)]) <= 0.05
    assert np.mean([passes(4, 40, lead=2) for _ in range(100)]) >= 0.95
    assert all(passes(300, 3000, lead=0.4) for _ in range(20))


@pytest.fixture(scope="module")
def accounts():
    """A graph, and a model from when a half of it had labels."""
    graph = community_graph(1500, 45000)
    earlier = relabelled(graph, np.where(np.arange(1500) < 750, graph.entities.label, UNKNOWN))
    return graph, earlier, nodes.train(earlier)


@pytest.mark.slow
def test_a_worse_model_of_entities_is_held_with_or_without_new_labels(accounts):
    graph, earlier, published = accounts
    reason = verdict(nodes, published, graph, latest(3000))
    assert "on 600 labels that neither had seen" in reason
    assert "hardly any new labels" in verdict(nodes, published, earlier, latest(3000))


@pytest.mark.slow
def test_a_lower_figure_on_harder_labels_is_no_reason_to_hold(accounts):
    graph, _, published = accounts
    is_missed = (np.arange(1500) >= 750) & (np.arange(1500) % 4 == 1)  # new threats that pay little
    harder = relabelled(graph, np.where(is_missed, 1, graph.entities.label))
    assert nodes.train(harder).metrics["auprc"] < published.metrics["auprc"] - 0.05
    assert verdict(nodes, published, harder) is None


@pytest.mark.slow
def test_a_model_of_events_that_lost_its_best_column_is_held():
    graph = community_graph(60, 6000, threat=np.zeros(60))
    amount = graph.events.columns.numbers["amount"]
    hint = np.log(amount) + np.random.default_rng(0).normal(0, 1.5, 6000)
    columns = Columns({"amount": amount, "hint": hint})
    names = np.where(amount > 3, "fraud", "benign")
    graph = labelled_events(replace(graph, events=replace(graph.events, columns=columns)), names)
    published = events.train(replace(graph, events=graph.events[np.arange(5000)]))

    def without_amounts(own):
        return replace(own, events=replace(own.events, columns=Columns({"hint": hint})))

    assert "on 1,000 labels that neither had seen" in verdict(
        events, published, graph, without_amounts
    )
    assert verdict(events, published, graph) is None


@pytest.mark.slow
def test_a_forecast_at_chance_does_not_replace_a_real_one(brief_link_training):
    published = links.train(community_graph())
    source, target = np.random.default_rng(0).integers(300, size=(2, 6000))
    assert "random choice" in verdict(
        links, published, timed_graph(source, target, np.full(300, -1))
    )
