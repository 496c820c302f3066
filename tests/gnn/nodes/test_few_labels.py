"""Learning from a handful of labels, and choosing the next ones."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from gnn.evaluation.holding import Rival
from gnn.graph import UNKNOWN
from gnn.learning.devices import CPU
from gnn.nodes import tuning
from gnn.nodes.blend import Blend
from gnn.nodes.inputs import EntityInputs
from gnn.nodes.network import pretraining
from gnn.nodes.review import most_telling
from tests.graphs import community_graph, relabelled
from tests.tasks import nodes

GRAPH, TRUTH = community_graph(600, 12000), np.arange(600) % 4 == 0


def with_labels(threats, benign):
    known = np.r_[np.flatnonzero(TRUTH)[::7][:threats], np.flatnonzero(~TRUTH)[::5][:benign]]
    return relabelled(GRAPH, np.where(np.isin(np.arange(600), known), TRUTH, UNKNOWN))


@pytest.fixture(scope="module")
def hundred():
    return nodes.train(with_labels(20, 80))


def test_every_one_of_a_hundred_labels_judges_and_the_interval_holds(hundred):
    graph, metrics = with_labels(20, 80), hundred.metrics
    assert (metrics["split"], metrics["examples"]["test"]) == ("cross-validation", 100)
    assert metrics["classes"]["threat"]["support"] == 20
    assert sum(metrics["shares"].values()) == pytest.approx(1)
    is_hidden, (low, high) = graph.entities.label == UNKNOWN, metrics["intervals"]["rocAuc"]
    blind = roc_auc_score(TRUTH[is_hidden], nodes.score(hundred.model, graph).score[is_hidden])
    assert 0.8 < low <= blind <= high


@pytest.mark.slow
def test_five_known_threats_are_a_start_but_replace_no_model_of_many(hundred):
    graph = with_labels(5, 0)
    trained = nodes.train(graph)
    scored = nodes.score(trained.model, graph)
    assert roc_auc_score(TRUTH, scored.score) > 0.7
    assert sorted(scored.review_rank[scored.review_rank > 0]) == [*range(1, tuning.REVIEWED + 1)]
    assert not scored.review_rank[graph.entities.label != UNKNOWN].any()
    unproven, task = trained.report.replace(beats_chance=False), nodes.task()
    assert task.reason_to_hold(unproven, None) is None
    assert "chance" in task.reason_to_hold(unproven, Rival(None, hundred.metrics, graph, None))


def test_few_labels_hardly_move_the_shares_and_many_decide_them():
    random = np.random.default_rng(0)

    def share_of_the_best(count):
        signal = random.normal(-1.5, 2, count)
        truth = (random.logistic(size=count) < signal).astype(int)
        logits = {"boosted trees": signal, "bagged trees": signal / 2 + random.normal(0, 1, count)}
        return Blend.choose(logits, truth, None).shares["boosted trees"]

    assert share_of_the_best(30) < 0.6 and share_of_the_best(10_000) > 0.9


def test_pretraining_teaches_the_network_without_any_label():
    torch.manual_seed(0)
    graph, rows = EntityInputs.fit(GRAPH, CPU).neighbourhoods, np.arange(600)

    def unexplained(network):
        embedding = graph.embeddings(network.eval(), rows).clip(min=0)
        return 1 - Ridge().fit(embedding, graph.x).score(embedding, graph.x)

    assert unexplained(pretraining.pretrained(graph)) < 0.9 * unexplained(graph.new_network())


def test_the_doubtful_are_reviewed_before_the_sure_and_twins_only_once():
    inputs = EntityInputs.fit(with_labels(5, 0), CPU)
    score = np.repeat([0.5, 0.001], [200, 400])
    for alike in (inputs.normalised, inputs.means["any"]):
        alike[1:101] = alike[1]
    first = most_telling(inputs, score, np.arange(600), seed=0)[:30]
    # Of the 500 that differ, 100 are in doubt, so an even choice would take six of those.
    assert (first < 200).sum() >= 12 and (first <= 100).sum() <= 1
