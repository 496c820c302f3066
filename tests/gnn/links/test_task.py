"""Link forecasts on arrays."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gnn.graph import KIND, TYPE, Categorical, Columns, Entities, Events, Graph
from gnn.links.forecaster import Forecaster
from tests.graphs import community_graph, labelled_events, relabelled, timed_graph
from tests.tasks import links


def test_a_limit_keeps_exactly_the_best_links(monkeypatch, brief_link_training):
    monkeypatch.setattr("gnn.links.scoring.SOURCES_PER_PASS", 20)
    graph = relabelled(community_graph(), np.full(300, -1))
    model = links.train(graph).model
    whole, limited = (links.score(model, graph, top=3, limit=limit) for limit in (0, 25))
    assert whole.rank.tolist() == [1, 2, 3] * 300
    assert_array_equal(np.sort(limited.score), np.sort(whole.score)[-25:])


def test_a_search_that_has_levelled_off_loses_little(monkeypatch, brief_link_training):
    monkeypatch.setattr("gnn.links.scoring.SOURCES_PER_PASS", 20)
    graph = relabelled(community_graph(), np.full(300, -1))
    model, searched, best = links.train(graph).model, [], Forecaster.best
    whole = np.sort(links.score(model, graph, top=3).score)[-25:]

    def counting(forecaster, sources, top):
        searched.extend(sources)
        return best(forecaster, sources, top)

    monkeypatch.setattr(Forecaster, "best", counting)
    monkeypatch.setattr("gnn.links.tuning.IDLE_SOURCES", 60)
    found = links.score(model, graph, top=3, limit=25).score
    assert len(searched) < 300 and len(found) == 25
    assert found.sum() > 0.9 * whole.sum()


def test_an_undirected_pair_is_forecast_once_and_only_if_new_both_ways(brief_link_training):
    graph = community_graph(undirected=True)
    forecast = links.score(links.train(graph).model, graph)
    pairs = list(map(frozenset, zip(forecast.source, forecast.target, strict=True)))
    assert len(pairs) == len(set(pairs))
    assert not set(pairs) & set(
        map(frozenset, zip(graph.events.source, graph.events.target, strict=True))
    )


def test_a_one_sided_graph_gets_links_only_across_its_sides(brief_link_training):
    random = np.random.default_rng(0)
    graph = timed_graph(
        random.integers(200, size=3000), random.integers(200, 260, 3000), np.full(260, -1)
    )
    forecast = links.score(links.train(graph).model, graph)
    assert forecast.source.max() < 200 <= forecast.target.min()


@pytest.mark.slow
def test_first_time_sources_teach_the_forecast_around_one_server():
    source, target = np.arange(1, 601), np.zeros(600, int)
    source[::20], target[::20] = 0, source[::20].copy()
    graph = timed_graph(source, target, np.full(601, -1))
    trained = links.train(graph)
    forecast = links.score(trained.model, graph, limit=20)
    assert trained.metrics["withNewcomers"]
    assert forecast.score.max() < 0.05  # no known entity ever gained a link to another


@pytest.fixture(scope="module")
def forecast():
    """From 6,000 events, with the next 1,000 held back. A threat attacks in every event."""
    whole = labelled_events(community_graph(450, 7000))
    graph = replace(whole, events=whole.events[np.arange(6000)])
    trained = links.train(graph, horizon="1000")
    return (
        graph,
        whole.events[np.arange(6000, 7000)],
        trained,
        links.score(trained.model, graph),
    )


def test_scores_are_calibrated_for_the_horizon(forecast):
    _, later, _, found = forecast
    hits = np.isin(found.source * 450 + found.target, later.source * 450 + later.target)
    assert found.score.sum() == pytest.approx(hits.sum(), rel=0.25)


def test_forecast_risk_beats_its_baselines_and_names_the_role(forecast):
    graph, later, trained, found = forecast
    figures = {name: own["auprc"] for name, own in trained.metrics["risk"].items()}
    assert figures.pop("Graphwarden") > max(figures.values())
    attacks = later[np.flatnonzero(later.label == 1)]
    involved = np.isin(np.arange(450), [attacks.source, attacks.target])
    assert found.risk.mean() == pytest.approx(involved.mean(), abs=0.07)
    assert np.mean((found.role.text() == "source") == (graph.entities.label == 1)) > 0.95
    assert (found.threat > 0.5).tolist() == (graph.entities.label[found.source] == 1).tolist()


def test_reasons_state_true_counts(forecast):
    graph, _, _, found = forecast
    recent = graph.events[np.arange(5000, 6000)]
    partners = [
        {*recent.target[recent.source == e], *recent.source[recent.target == e]} - {e}
        for e in range(450)
    ]
    linked = set(zip(graph.events.source, graph.events.target, strict=True))
    for source, target, reasons in zip(found.source, found.target, found.reasons, strict=True):
        shared = len(partners[source] & partners[target])
        words = f"{shared} shared partner{'s' * (shared > 1)} in the last 1,000 steps"
        assert (words in reasons) == (shared > 0) and 1 <= len(reasons) <= 3
        assert ("already contacted" in reasons[0]) == ((target, source) in linked)


def test_without_times_missing_links_are_found_with_their_type():
    """Groups use the techniques of their school, and mitigations cover random ones."""
    random = np.random.default_rng(0)
    group, technique = np.nonzero(random.random((60, 20)) < 0.5)
    source = np.r_[group, random.integers(180, 200, 150)]
    target = np.r_[60 + group % 6 * 20 + technique, random.integers(60, 180, 150)]
    kinds = Categorical(np.repeat([0, 1, 2], [60, 120, 20]), ("Group", "Technique", "Mitigation"))
    types = Categorical((source >= 180).astype(int), ("USES", "MITIGATES"))
    keys = np.arange(200).astype(str).astype(object)
    graph = Graph(
        Entities(keys, np.full(200, -1), columns=Columns({}, {KIND: kinds})),
        Events(source, target, columns=Columns({}, {TYPE: types})),
    )
    trained = links.train(graph)
    found, figures = links.score(trained.model, graph), trained.metrics
    assert figures["recallAt10"] > 2 * max(b["recallAt10"] for b in figures["baselines"].values())
    assert figures["byType"]["USES"]["recallAt10"] > 0.7
    assert set(kinds[found.target].text()) == {"Technique"}
    assert found.type.tolist() == np.where(found.source < 60, "USES", "MITIGATES").tolist()


def back_test_of_risk(graph):
    return links.train(graph, horizon="1000").metrics.get("risk")


@pytest.mark.slow
def test_the_back_test_of_risk_reads_no_published_score(brief_link_training):
    graph = community_graph(450, 6000)
    scores = np.random.default_rng(0).random(6450)
    scored = replace(
        graph,
        entities=replace(graph.entities, score=scores[:450]),
        events=replace(graph.events, score=scores[450:]),
    )
    assert back_test_of_risk(scored) == back_test_of_risk(graph)


@pytest.mark.slow
def test_the_back_test_of_risk_knows_a_label_only_from_its_time(brief_link_training):
    graph = community_graph(450, 6000, threat=np.zeros(450))  # only labels tell the threats
    graph = relabelled(graph, (np.arange(450) % 10 == 0).astype(int))
    early, late = (
        back_test_of_risk(replace(graph, entities=replace(graph.entities, label_time=dates)))
        for dates in (np.zeros(450), np.full(450, 6000.0))
    )
    for model in ("Graphwarden", "in an attack recently"):
        assert late[model]["auprc"] < 0.35 < 0.45 < early[model]["auprc"]


def test_events_that_await_their_labels_do_not_pass_for_peace(brief_link_training):
    graph = community_graph(450, 7000)
    names = np.where(graph.events.source % 4, "benign", "fraud")
    names[5000:] = ""
    figures = back_test_of_risk(relabelled(labelled_events(graph, names), np.full(450, -1)))
    assert figures["Graphwarden"]["found"] > 200
    assert figures["Graphwarden"]["expected"] == pytest.approx(
        figures["Graphwarden"]["found"], rel=0.2
    )
