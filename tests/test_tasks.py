"""The tasks on arrays: one suite over all of them, then what is particular to each."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from cypher.errors import UnsupportedTaskError
from gnn.graph import Categorical, Columns, Entities, Events, Graph
from gnn.model import Model
from gnn.splits import split
from gnn.tasks import links, nodes
from tests.graphs import community_graph

CPU = torch.device("cpu")
every_task = pytest.mark.parametrize("task", [nodes, links])


def relabelled(graph, label):
    return replace(graph, entities=replace(graph.entities, label=label))


def timed_graph(source, target, label):
    time = np.arange(len(source), dtype=float)
    keys = np.array([f"e{index}" for index in range(len(label))], object)
    return Graph(Entities(keys, label), Events(source, target, time, time))


@every_task
def test_a_stored_model_and_a_second_training_give_the_same_predictions(task):
    graph = community_graph()
    first, second = task.train(graph, 3, CPU), task.train(graph, 3, CPU)
    assert first.metrics == second.metrics
    restored = Model.from_bytes(second.model.to_bytes())
    scores = task.score(first.model, graph, CPU).score
    assert_array_equal(scores, task.score(restored, graph, CPU).score)
    assert ((scores >= 0) & (scores <= 1)).all()


@every_task
@pytest.mark.parametrize("undirected", [False, True])
def test_tasks_beat_their_simplest_baseline(task, undirected):
    metrics = task.train(community_graph(600, 9000, undirected=undirected), 0, CPU).metrics
    figure = metrics["headline"]
    assert metrics[figure] > 1.5 * min(other[figure] for other in metrics["baselines"].values())


@every_task
def test_too_little_data_is_refused_with_the_reason(task):
    with pytest.raises(UnsupportedTaskError, match="Too few"):
        task.train(community_graph(30, 40), 0, CPU)


def test_tasks_import_without_the_driver():
    code = "import sys, gnn.tasks.nodes, gnn.tasks.links; print('neo4j' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_unlabelled_threats_get_high_scores_even_beside_huge_and_missing_values():
    graph = community_graph(900, 18000)
    odd = np.resize([1e300, -1e300, np.nan, 0], len(graph.events))
    numbers = {**graph.events.columns.numbers, "odd": odd, "constant": np.ones(len(odd))}
    graph = replace(graph, events=replace(graph.events, columns=Columns(numbers)))
    scores = nodes.score(nodes.train(graph, 0, CPU).model, graph, CPU).score
    hidden = np.flatnonzero(graph.entities.label < 0)
    assert roc_auc_score(hidden % 4 == 0, scores[hidden]) > 0.9


def test_a_column_that_gives_the_label_away_is_named():
    graph = community_graph()
    threat = np.arange(300) % 4 == 0
    own = Columns({"closed": np.where(threat, np.arange(300), -1.0), "age": np.arange(300.0) % 7})
    marks = {"verdict": Categorical(threat[graph.events.source].astype(int), ("fine", "bad"))}
    events = replace(graph.events, columns=replace(graph.events.columns, categories=marks))
    leaky = Graph(replace(graph.entities, columns=own), events)
    named = set(nodes.train(leaky, 0, CPU).metrics["giveaways"])
    assert named - {"amount"} == {"closed", "verdict"}


def test_shuffled_labels_give_chance():
    graph = community_graph(1500, 15000)
    label = np.random.default_rng(0).permutation(graph.entities.label)
    assert nodes.train(relabelled(graph, label), 0, CPU).metrics["rocAuc"] < 0.62


def test_test_labels_reach_no_choice_of_the_evaluated_model():
    graph = community_graph()
    graph = replace(graph, entities=replace(graph.entities, time=np.arange(300.0)))
    label = graph.entities.label.copy()
    label[split(label, graph.entities.time, 0).test] ^= 1
    before, after = (nodes.train(g, 0, CPU) for g in (graph, relabelled(graph, label)))
    assert before.model.settings["blend"] == after.model.settings["blend"]
    assert before.metrics["rocAuc"] == pytest.approx(1 - after.metrics["rocAuc"])


def test_victims_are_not_flagged_when_only_senders_have_labels():
    random = np.random.default_rng(0)
    # Threats send little, so by their counts the mere targets look like extreme threats.
    source = np.concatenate([np.arange(60), np.arange(60, 120).repeat(10)])
    label = np.repeat([1, 0, -1], [60, 60, 30])
    graph = timed_graph(random.permutation(source), random.integers(120, 150, len(source)), label)
    scored = nodes.score(nodes.train(graph, 0, CPU).model, graph, CPU)
    assert scored.flagged[:60].all()
    assert not scored.flagged[60:].any()


def test_a_limit_keeps_exactly_the_best_links(monkeypatch):
    monkeypatch.setattr(links, "_SOURCES_PER_PASS", 20)
    graph = community_graph()
    model = links.train(graph, 0, CPU).model
    whole, limited = (links.score(model, graph, CPU, top=3, limit=limit) for limit in (0, 25))
    assert whole.rank.tolist() == [1, 2, 3] * 300
    assert_array_equal(np.sort(limited.score), np.sort(whole.score)[-25:])


def test_an_undirected_pair_is_forecast_once_and_only_if_new_both_ways():
    graph = community_graph(undirected=True)
    forecast = links.score(links.train(graph, 0, CPU).model, graph, CPU)
    pairs = list(map(frozenset, zip(forecast.source, forecast.target, strict=True)))
    assert len(pairs) == len(set(pairs))
    assert not set(pairs) & set(
        map(frozenset, zip(graph.events.source, graph.events.target, strict=True))
    )


def test_a_one_sided_graph_gets_links_only_across_its_sides():
    random = np.random.default_rng(0)
    graph = timed_graph(
        random.integers(200, size=3000), random.integers(200, 260, 3000), np.full(260, -1)
    )
    forecast = links.score(links.train(graph, 0, CPU).model, graph, CPU)
    assert forecast.source.max() < 200 <= forecast.target.min()


def test_first_time_sources_teach_the_forecast_around_one_server():
    source, target = np.arange(1, 601), np.zeros(600, int)
    source[::20], target[::20] = 0, source[::20].copy()
    graph = timed_graph(source, target, np.full(601, -1))
    trained = links.train(graph, 0, CPU)
    forecast = links.score(trained.model, graph, CPU, limit=20)
    assert trained.metrics["withNewcomers"]
    assert forecast.score.max() < 0.05  # no known entity ever gained a link to another
