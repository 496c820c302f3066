"""Threat scores on arrays."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from cypher.errors import UnsupportedTaskError
from gnn.evaluation.splits import by_time_or_at_random
from gnn.graph import UNKNOWN, Categorical, Columns, Graph
from gnn.learning.devices import CPU
from gnn.nodes import evaluation, tuning
from gnn.nodes.features import screening
from gnn.nodes.inputs import EntityInputs
from tests.graphs import community_graph, mule_graph, relabelled, timed_graph
from tests.tasks import nodes


def test_unlabelled_threats_get_high_scores_even_beside_huge_and_missing_values():
    graph = community_graph(900, 18000)
    odd = np.resize([1e300, -1e300, np.nan, 0], len(graph.events))
    numbers = {**graph.events.columns.numbers, "odd": odd, "constant": np.ones(len(odd))}
    graph = replace(graph, events=replace(graph.events, columns=Columns(numbers)))
    scores = nodes.score(nodes.train(graph).model, graph).score
    hidden = np.flatnonzero(graph.entities.label < 0)
    assert roc_auc_score(hidden % 4 == 0, scores[hidden]) > 0.9


def test_a_column_that_gives_the_label_away_is_named():
    graph = community_graph()
    threat = np.arange(300) % 4 == 0
    own = Columns({"closed": np.where(threat, np.arange(300), -1.0), "age": np.arange(300.0) % 7})
    marks = {"verdict": Categorical(threat[graph.events.source].astype(int), ("fine", "bad"))}
    events = replace(graph.events, columns=replace(graph.events.columns, categories=marks))
    leaky = Graph(replace(graph.entities, columns=own), events)
    named = set(nodes.train(leaky).metrics["giveaways"])
    assert named - {"amount"} == {"closed", "verdict"}


def test_shuffled_labels_give_chance():
    graph = community_graph(1500, 15000)
    label = np.random.default_rng(0).permutation(graph.entities.label)
    assert nodes.train(relabelled(graph, label)).metrics["rocAuc"] < 0.62


def test_victims_are_not_flagged_when_only_senders_have_labels():
    random = np.random.default_rng(0)
    # Threats send little, so by their counts the mere targets look like extreme threats.
    source = np.concatenate([np.arange(60), np.arange(60, 120).repeat(10)])
    label = np.repeat([1, 0, -1], [60, 60, 30])
    graph = timed_graph(random.permutation(source), random.integers(120, 150, len(source)), label)
    scored = nodes.score(nodes.train(graph).model, graph)
    assert scored.score[:60].min() > 0.5 > scored.score[60:].max()
    assert not scored.flagged.any()


@pytest.mark.parametrize("has_benign_labels", [True, False])
@pytest.mark.slow
def test_mules_that_have_only_received_are_flagged_and_shops_are_not(has_benign_labels):
    graph = mule_graph()
    if not has_benign_labels:
        graph = relabelled(graph, np.where(graph.entities.label == 1, 1, UNKNOWN))
    scored = nodes.score(nodes.train(graph).model, graph)
    assert scored.flagged[80:100].all() and scored.score[80:100].min() > 0.5
    assert scored.flagged[100:].sum() <= 2


def test_entities_unlike_any_labelled_one_do_not_fill_the_queue():
    random = np.random.default_rng(0)
    # Only the busy were ever looked at, and of those the threats send less. 2,000 others send once.
    counts = np.repeat([10, 30, 10, 30, 1], [100, 100, 20, 20, 2000])
    source = random.permutation(np.arange(len(counts)).repeat(counts))
    label = np.repeat([1, 0, -1], [100, 100, 2040])
    graph = timed_graph(source, random.integers(240, size=len(source)), label)
    scored = nodes.score(nodes.train(graph).model, graph)
    assert scored.flagged[200:220].sum() >= 16
    assert not scored.flagged[220:].any()
    assert scored.score[240:].mean() > 0.5  # which no policy changes
    assert set(scored.excluded.text()[240:]) == {"it is unlike every labelled entity"}


def test_a_new_period_without_labels_in_reach_is_judged_by_its_own_behaviour():
    # Whole groups are threats, so nearby labels say all, until a period brings groups of its own.
    threat, graph = np.arange(900) // 15 % 3 == 0, community_graph(900, 9000)
    events = community_graph(900, 9000, threat=threat).events
    inside = events[np.flatnonzero(events.source // 15 == events.target // 15)]
    label = np.where(np.arange(900) < 750, threat, UNKNOWN)
    graph = Graph(replace(graph.entities, label=label, time=np.arange(900.0) // 15), inside)
    scores = nodes.score(nodes.train(graph).model, graph).score
    assert scores[750:][threat[750:]].mean() > 0.8 > 0.2 > scores[750:][~threat[750:]].mean()


def evaluated_scores(graph, monkeypatch):
    """Return what the evaluated model gave the test entities."""
    seen, judge = [], evaluation.precision_at_top
    monkeypatch.setattr(evaluation, "precision_at_top", lambda y, p: seen.append(p) or judge(y, p))
    trained = nodes.train(graph)
    return seen[0], trained


def test_changing_test_labels_changes_no_score_of_the_evaluated_model(monkeypatch):
    graph = community_graph()
    graph = replace(graph, entities=replace(graph.entities, time=np.arange(300.0)))
    label = graph.entities.label.copy()
    label[by_time_or_at_random(label, graph.entities.time, 0).test] ^= 1
    before, after = (evaluated_scores(g, monkeypatch)[0] for g in (graph, relabelled(graph, label)))
    assert_array_equal(before, after)


def test_a_back_test_sees_no_event_after_its_last_cut(monkeypatch):
    graph = community_graph()
    label_time = np.where(graph.entities.label == 1, np.arange(300) * 20.0, np.nan)
    graph = replace(graph, entities=replace(graph.entities, label_time=label_time))
    shorter = replace(graph, events=graph.events[np.arange(4800)])
    (whole, trained), (cut, _) = (evaluated_scores(g, monkeypatch) for g in (graph, shorter))
    assert trained.metrics["split"] == "label time"
    assert_array_equal(whole, cut)
    at_once = replace(graph.entities, label_time=np.full(300, 7.0))
    with pytest.raises(UnsupportedTaskError, match="label times do not spread"):
        nodes.train(replace(graph, entities=at_once))


def test_a_model_from_a_short_span_reads_the_whole_historys_counts():
    graph = community_graph(900, 27000)
    span = replace(graph.between(22000, np.inf), uncut=graph)
    flagged = nodes.score(nodes.train(span).model, graph).flagged
    is_hidden = (graph.entities.label < 0) & (np.arange(900) % 4 == 0)
    assert flagged[is_hidden].mean() > 0.8 and is_hidden[flagged].mean() > 0.8


def test_too_few_labels_say_how_many_are_needed():
    graph = relabelled(community_graph(), np.where(np.arange(300) < 4, 1, UNKNOWN))
    with pytest.raises(UnsupportedTaskError, match=r"5 known threats, and there are 4.*anomalies"):
        nodes.train(graph)


def test_threat_types_are_told_apart():
    graph, index = community_graph(900, 27000), np.arange(900)
    names = Categorical(np.where(index % 4, 0, 1 + index // 4 % 2), ("benign", "mule", "scam"))
    own = Columns({"age": (index // 4 % 2) + np.random.default_rng(0).normal(0, 0.2, 900)})
    graph = replace(graph, entities=replace(graph.entities, label_name=names, columns=own))
    trained = nodes.train(graph)
    predicted = nodes.score(trained.model, graph).predicted_type.text()
    hidden = (graph.entities.label < 0) & (index % 4 == 0)
    assert np.mean(predicted[hidden] == names.text()[hidden]) > 0.8
    assert trained.metrics["typeAccuracy"] > 0.9


def test_a_wide_table_is_narrowed_to_its_telling_columns():
    graph, random = community_graph(300, 1500), np.random.default_rng(0)
    is_hostile = graph.events.source % 4 == 0
    numbers = {f"c{n}": random.normal(2 * is_hostile * (n == 377)) for n in range(500)}
    graph = replace(graph, events=replace(graph.events, columns=Columns(numbers)), roles={})
    rows = np.flatnonzero(graph.entities.label != UNKNOWN)
    kept = screening.telling_columns(graph, rows, graph.entities.label[rows])
    assert kept[0] == "c377"
    features = EntityInputs.fit(graph, CPU, kept).encoding.features
    assert len({feature.column for feature in features} - {None}) == tuning.MOST_EVENT_COLUMNS
