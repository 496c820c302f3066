"""On labels that it never saw, the published model does what its run printed.

Each case runs below and above the caps on its samples, which the tests lower.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from gnn.evaluation.intervals import Resamples
from gnn.graph import UNKNOWN
from tests.graphs import community_graph, labelled_events, relabelled
from tests.marks import slow_after
from tests.tasks import events, links, nodes


def check_false_alarms(is_alarm, printed_rate, tested):
    """Both counts are noisy, so each may be off by three standard errors."""
    rate = max(printed_rate, 1 / tested)
    noise = 3 * (rate / tested + rate / len(is_alarm)) ** 0.5
    assert is_alarm.mean() <= printed_rate + noise


@pytest.mark.parametrize(
    "caps",
    slow_after(1, [{"MOST_PER_TYPE": 1_500, "MOST_HELD_OUT": 6_000}, {"MOST_PER_TYPE": 4_000}, {}]),
)
def test_event_scores(monkeypatch, caps):
    for name, value in caps.items():
        monkeypatch.setattr(f"gnn.events.tuning.{name}", value)
    graph = community_graph(300, 60_000, threat=np.zeros(300))
    amount = graph.events.columns.numbers["amount"]
    is_fraud = np.random.default_rng(1).random(60_000) < expit(3 * np.log(amount) - 6.5)
    names = np.where(is_fraud, "fraud", "benign")
    names[40_000:] = ""
    graph = labelled_events(graph, names)
    trained = events.train(graph)
    scored, printed = events.score(trained.model, graph), trained.metrics
    score, truth = scored.score[40_000:], is_fraud[40_000:]
    assert score.mean() == pytest.approx(truth.mean(), rel=0.15)
    assert score.mean() == pytest.approx(printed["meanScore"], rel=0.2)
    is_alarm = ~scored.predicted_type.isin(["benign"])[40_000:]
    check_false_alarms(is_alarm[~truth], printed["falseAlarmRate"], printed["examples"]["test"])
    assert is_alarm[truth].mean() > 0.6 * printed["recall"]


@pytest.fixture(scope="module")
def accounts():
    """The first half have labels."""
    threat = np.random.default_rng(1).random(7500) < 0.15
    graph = community_graph(7500, 48000, threat=threat)
    return relabelled(graph, np.where(np.arange(7500) < 3750, threat, UNKNOWN)), threat


@pytest.mark.parametrize("is_sampled", slow_after(1, [False, True]))
def test_entity_scores(monkeypatch, accounts, is_sampled):
    if is_sampled:
        monkeypatch.setattr("gnn.nodes.tuning.MOST_IN_WHOLE_BATCH", {"cpu": 0})
        monkeypatch.setattr("gnn.nodes.tuning.MOST_PER_CLASS", 1_000)
    graph, threat = accounts
    trained = nodes.train(graph)
    scored, printed = nodes.score(trained.model, graph), trained.metrics
    score, truth = scored.score[3750:], threat[3750:]
    assert score.mean() == pytest.approx(truth.mean(), rel=0.15)
    assert score.mean() == pytest.approx(printed["meanScore"], rel=0.2)
    check_false_alarms(scored.flagged[3750:][~truth], printed["falseAlarmRate"], 600)
    assert Resamples(truth).calibration_error(score)[0] < 0.04
    assert printed["parts"]["GraphSAGE"]["rocAuc"] > 0.8


@pytest.mark.slow
def test_entity_scores_where_threats_have_grown_commoner(accounts):
    graph = accounts[0]
    threat = np.random.default_rng(2).random(7500) < np.where(np.arange(7500) < 3000, 0.05, 0.25)
    events = community_graph(7500, 15000, threat=threat).events
    label = np.where(np.arange(7500) < 5000, threat, UNKNOWN)
    entities = replace(graph.entities, label=label, time=np.arange(7500.0))
    graph = replace(graph, entities=entities, events=events)
    trained = nodes.train(graph)
    score = nodes.score(trained.model, graph).score[5000:]
    assert trained.metrics["split"] == "time"
    assert score.mean() == pytest.approx(trained.metrics["meanScore"], rel=0.2)


@pytest.mark.parametrize("most_negatives", [100_000, 1_000])
@pytest.mark.slow
def test_entity_scores_from_known_threats_alone(monkeypatch, most_negatives):
    monkeypatch.setattr("gnn.nodes.tuning.MOST_PSEUDO_NEGATIVES", most_negatives)
    draw = np.random.default_rng(1).random(3000)
    graph = community_graph(3000, 90000, threat=draw < 0.2)
    graph = relabelled(graph, np.where(draw < 0.1, 1, UNKNOWN))  # half of the threats
    trained = nodes.train(graph)
    scored, printed = nodes.score(trained.model, graph), trained.metrics
    hidden = (draw >= 0.1) & (draw < 0.2)
    assert printed["labelledShare"] == pytest.approx(0.5, abs=0.15)
    assert scored.score.mean() == pytest.approx(0.2, rel=0.25)
    assert scored.score.mean() == pytest.approx(printed["meanScore"], rel=0.2)
    assert scored.flagged[draw >= 0.1].mean() == pytest.approx(printed["falseAlarmRate"], abs=0.05)
    assert scored.flagged[hidden].mean() > 0.8 and hidden[scored.flagged].mean() > 0.8


@pytest.mark.parametrize("most_per_class", [10_000, 150])
@pytest.mark.slow
def test_forecast_risk(monkeypatch, brief_link_training, most_per_class):
    monkeypatch.setattr("gnn.links.tuning.MOST_RISK_EXAMPLES", most_per_class)
    whole = community_graph(900, 7000)
    whole = labelled_events(whole, np.where(whole.events.source % 8, "benign", "fraud"))
    graph = replace(whole, events=whole.events[np.arange(6000)])
    trained = links.train(graph, horizon="1000")
    later = whole.events[np.arange(6000, 7000)]
    attacks = later[np.flatnonzero(later.label == 1)]
    came = len(np.unique([attacks.source, attacks.target]))
    promised = np.nansum(links.score(trained.model, graph, limit=1).risk)
    assert promised == pytest.approx(came, rel=0.25)
    assert promised == pytest.approx(trained.metrics["risk"]["Graphwarden"]["expected"], rel=0.2)
