"""Event scores on arrays: order, causality, types and awkward periods."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from gnn.events.evaluation import Verdicts
from gnn.events.inputs import Messages
from gnn.events.replay import Replay
from gnn.events.splits import split_events
from gnn.graph import Columns
from gnn.layers.gated import GatedNetwork
from gnn.learning.devices import CPU
from tests.graphs import community_graph, labelled_events
from tests.tasks import events


def with_amounts(graph, amount):
    return graph.with_events(columns=Columns({"amount": amount}))


@pytest.fixture(scope="module")
def sequential():
    """An event is an attack if its source's last one was large. Its own columns say nothing."""
    graph = community_graph(60, 6000, threat=np.zeros(60))
    source, amount, last = graph.events.source, graph.events.columns.numbers["amount"], {}
    names = []
    for host, size in zip(source, amount, strict=True):
        names.append("attack" if last.get(host, 0) > 3 else "benign")
        last[host] = size
    graph = labelled_events(graph, np.array(names))
    return graph, events.train(graph)


def test_a_pattern_that_only_the_order_shows_is_learned(sequential):
    figures = sequential[1].metrics
    assert figures["f1"] > 0.9 > 0.3 > figures["baselines"]["random forest"]["f1"]
    assert figures["parts"]["gated network"]["auprc"] > 0.9


def test_reordering_a_hosts_events_changes_its_scores(sequential):
    graph, trained = sequential
    own, order = np.flatnonzero(graph.events.source == 0), np.arange(len(graph.events))
    order[own] = own[::-1]
    time = graph.events.time
    reordered = replace(graph, events=graph.events[order]).with_events(time=time, known=time)
    before, after = (events.score(trained.model, g).score for g in (graph, reordered))
    assert np.abs(before[order] - after)[own].max() > 0.5


@pytest.mark.parametrize("kept", [1, 1234, 5998])
def test_removing_later_events_changes_no_earlier_score(sequential, kept):
    graph, trained = sequential
    graph = graph.with_events(known=graph.events.known // 3)  # the cuts part simultaneous events
    model = trained.model.replace(blend=trained.model.blend.replace(network_share=0.5))
    shorter = replace(graph, events=graph.events[np.arange(kept)])
    whole, part = (events.score(model, g).score for g in (graph, shorter))
    assert_allclose(part, whole[:kept], atol=1e-5)


def test_the_networks_state_follows_the_order_within_a_block():
    torch.manual_seed(0)
    flows, network, states = community_graph(15, 65).events, GatedNetwork(1, 2), []
    components = np.random.default_rng(0).standard_normal((65, 2), np.float32)
    for order in (np.arange(65), np.r_[63:-1:-1, 64]):
        ends = np.stack([flows.source, flows.target], axis=1)[order]
        replay = Replay(Messages(ends, components[order], np.arange(65)), 15, 64, CPU)
        states.append(replay.through(network, replay.bounds))
    assert not states[0][:64].any()
    assert (states[0][64] - states[1][64]).abs().max() > 0.01


def test_types_are_named_and_a_new_one_is_unknown():
    graph, random = community_graph(), np.random.default_rng(0)
    kind = random.choice(3, 6000, p=[0.8, 0.1, 0.1])
    kind[-30:] = 3
    amount = random.lognormal(np.array([0, 2, 4, 20])[kind], 0.2)
    names = np.array(["benign", "scan", "theft", ""])[kind]
    graph = labelled_events(with_amounts(graph, amount), names)
    trained = events.train(graph)
    predicted = events.score(trained.model, graph).predicted_type.text()
    assert trained.metrics["typeMacroF1"] > 0.99
    assert set(predicted[-30:]) == {"unknown"}
    assert np.mean(predicted[:-30] == names[:-30]) > 0.99


@pytest.mark.parametrize("columns", [True, False])
@pytest.mark.slow
def test_events_without_times_or_columns_train(columns):
    graph = labelled_events(community_graph()).with_events(time=None, known=None)
    graph = graph if columns else graph.with_events(columns=Columns())
    trained = events.train(graph)
    assert trained.metrics["split"] == "random"
    assert trained.metrics["auprc"] > (0.7 if columns else 0.3)


def test_a_period_without_threats_trains_and_says_so():
    graph = community_graph()
    is_early = (graph.events.source % 4 == 0) & (np.arange(6000) < 3000)
    graph = labelled_events(graph, np.where(is_early, "fraud", "benign"))
    figures = events.train(graph).metrics
    validation, test, _ = figures["notes"]
    assert "validation period holds hardly any threat" in validation
    assert "test period holds no threat" in test
    assert (figures["auprc"], figures["recall"]) == (None, None)


@pytest.mark.parametrize(
    ("types", "at_random", "kind", "note"),
    [
        (["benign"] * 90 + ["worm"] * 10, False, "random", "do not spread over time"),
        (["benign", "scan"] * 45 + ["benign", "worm"] * 5, False, "time", "new to the model: worm"),
        (["benign", "scan"] * 50, True, "random", None),
    ],
)
def test_splits_name_their_compromises(types, at_random, kind, note):
    graph = labelled_events(community_graph(15, 100), np.array(types))
    parts, notes = split_events(graph.events, at_random, seed=0)
    assert (parts.name, len(parts.test)) == (kind, 30 if kind == "random" else 20)
    assert [note in text for text in notes] == ([True] if note else [])


def test_verdict_figures():
    truth = np.array(["benign"] * 4 + ["scan", "scan", "worm"], object)
    guess = np.array(["benign"] * 3 + ["scan", "scan", "unknown", "benign"], object)
    figures = Verdicts.of(truth, np.arange(7.0), guess).to_json()
    assert all(low <= figures[key] <= high for key, (low, high) in figures.pop("intervals").items())
    assert figures.pop("confusion") == {
        "types": ["benign", "scan", "unknown", "worm"],
        "counts": [[3, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0]],
    }
    assert figures == pytest.approx(
        dict.fromkeys(["precision", "recall", "f1"], 2 / 3)
        | {"accuracy": 5 / 7, "macroF1": (2 / 3 + 3 / 4) / 2, "auprc": 1, "falseAlarmRate": 1 / 4}
        | {"typeMacroF1": (3 / 4 + 1 / 2) / 3, "typeWeightedF1": 4 / 7}
    )
