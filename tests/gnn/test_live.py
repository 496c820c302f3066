"""Scoring as events arrive gives what scoring the whole graph gives."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from cypher.dataset import Arrival, Column, Dataset
from gnn.graph import Columns, Events, Spare
from gnn.learning.linear import Regression
from gnn.learning.trees import Examples
from gnn.live import Live, LiveModels
from gnn.nodes.cold_start import ColdStart
from gnn.nodes.explain.ego import Ego
from gnn.nodes.explain.proposals import importance
from gnn.nodes.model import NodeModel
from gnn.nodes.parts import GRAPHSAGE
from tests.graphs import community_graph, labelled_events
from tests.tasks import events, nodes

AMOUNT = [Column("amount", "number", "number")]
DATASET = Dataset("d", event_types=["T"], time_kind="number", event_columns=AMOUNT)


@pytest.fixture(scope="module", params=[False, True], ids=["directed", "undirected"])
def trained(request):
    graph = labelled_events(community_graph(count=3000, undirected=request.param))
    (of_entities,), of_events = nodes.train(graph).model.kinds, events.train(graph).model
    # So that every part counts, whatever validation chose.
    shares = dict.fromkeys(of_entities.parts, 1 / len(of_entities.parts))
    of_entities = of_entities.replace(blend=of_entities.blend.replace(shares=shares))
    of_events = of_events.replace(blend=of_events.blend.replace(network_share=0.5))
    return graph, LiveModels(nodes.stored(NodeModel(kinds=[of_entities])), events.stored(of_events))


def live(graph, models, count=None):
    earlier = replace(graph, events=graph.events[np.arange(len(graph.events))[:count]])
    return Live(DATASET, earlier, models, Spare(100, 1000))


def with_newcomers(graph, count, source, target):
    """Return the graph with so many more entities, and with events after all others."""
    keys = np.r_[graph.entities.keys, [f"new {n}" for n in range(count)]]
    time = len(graph.events) + np.arange(len(source), dtype=float)
    amount = Columns({"amount": 1 + np.arange(len(source), dtype=float)})
    sent = Events(np.array(source), np.array(target), time, time, amount)
    graph = graph.with_entities(keys=keys, label=np.r_[graph.entities.label, [-1] * count])
    return replace(graph, events=graph.events.joined(sent))


def arrivals(graph, rows):
    keys, own = graph.entities.keys, graph.events
    return [
        Arrival(
            keys[own.source[n]],
            keys[own.target[n]],
            n,
            "T",
            None,
            (own.columns.numbers["amount"][n],),
        )
        for n in rows.tolist()
    ]


def test_without_new_events_scores_are_the_published_ones(trained):
    graph, models = trained
    published = nodes.score(models.nodes, graph)
    served = live(graph, models).scorers[0]
    assert_allclose(served.score[:300], published.score, atol=1e-5)
    is_alarming = (served.score >= served.model.blend.threshold) & (served.label < 0)
    assert (is_alarming[:300] == published.flagged).all()
    assert all(1 <= len(own) <= 3 for own in published.reasons[published.flagged])


def test_arriving_events_give_the_batch_features_and_event_scores(trained):
    graph, models = trained
    following, scores = live(graph, models, 2600), []
    for rows in np.split(np.arange(2600, 3000), [1, 2, 3, 150, 151]):
        update = following.add(arrivals(graph, rows))
        scores += [event.score for event in update.events]
    assert_allclose(scores, events.score(models.events, graph).score[2600:], atol=1e-5)
    rows = np.array([following.growing.row_of[key] for key in update.keys])
    served, batch = (
        own.scorers[0].features(rows).table for own in (following, live(graph, models))
    )
    features = following.scorers[0].model.encoding.features
    running = [
        n
        for n, own in enumerate(features)
        if "reach" not in own.family and "overlap with" not in own.name
    ]
    assert_allclose(served[:, running], batch[:, running], rtol=1e-5)


def test_a_newcomer_hears_as_much_of_the_graph_as_in_a_batch(trained):
    graph, models = trained
    whole = with_newcomers(graph, 1, [300, 300], [0, 101])
    following = live(graph, models)
    for arrival in arrivals(whole, np.array([3000, 3001])):
        following.add([arrival])
    served, batch = (own.scorers[0] for own in (following, live(whole, models)))
    assert served.score[300] == pytest.approx(batch.score[300], abs=0.03)
    layout = served.model.encoding.layout
    x, expected = (own.features(np.array([300])).table[0] for own in (served, batch))
    assert_allclose(x[layout.profile], expected[layout.profile], rtol=0.1)
    second_step = layout.two_hops
    assert np.corrcoef(x[second_step], expected[second_step])[0, 1] > 0.8
    for block in layout.siblings:
        assert not expected[block].any() or np.corrcoef(x[block], expected[block])[0, 1] > 0.8
    assert_allclose(x[layout.threat_rates], expected[layout.threat_rates], atol=0.1)


@pytest.mark.parametrize("is_one_request", [False, True])
def test_scores_equal_predicts_where_all_that_they_read_is_fresh(trained, is_one_request):
    """Two newcomers deal only with each other, so each event renews all that either sees."""
    graph, models = trained
    whole, following = with_newcomers(graph, 2, [300] * 3, [301] * 3), live(graph, models)
    sent = arrivals(whole, np.arange(3000, 3003))
    for request in [sent] if is_one_request else ([arrival] for arrival in sent):
        served = [answer["threatScore"] for answer in following.add(request).entities]
    assert_allclose(served, nodes.score(models.nodes, whole).score[300:], atol=1e-5)


def test_an_end_with_few_partners_sums_them_up_as_predict_does(trained):
    graph, models = trained
    whole = with_newcomers(graph, 1, [300, 300, 7, 300], [0, 101, 300, 0])
    following = live(graph, models)
    following.add(arrivals(whole, np.arange(3000, 3004)))
    encoding = models.nodes.kinds[0].encoding
    served, batch = (
        each.scorers[0].features(np.array([300])).table[0]
        for each in (following, live(whole, models))
    )
    # What its partners' own partners have become is not fresh, so only their statistics count.
    is_running = [
        feature.family.endswith(("events", "gaps", "amount")) for feature in encoding.features
    ]
    blocks = slice(encoding.layout.means[-1].start)
    served, batch = (
        row[blocks].reshape(-1, len(is_running))[:, is_running] for row in (served, batch)
    )
    assert served.size > 50
    assert_allclose(served, batch, atol=1e-5)


def test_a_flag_that_the_database_lacks_is_written_with_the_entitys_next_event(trained):
    graph, models = trained
    published = nodes.score(models.nodes, graph)
    event = [Arrival(graph.entities.keys[published.queue[0]], "e0001", 3000, "T", None, (3.0,))]

    def is_written(following):
        return "reasons" in (following.add(event).changes[0] or {})

    assert is_written(live(graph, models))
    following = live(
        replace(graph, entities=replace(graph.entities, is_flagged=published.flagged)), models
    )
    assert not is_written(following)
    following.replay(event)
    assert [is_written(following), is_written(following)] == [True, False]


def test_a_flagged_entitys_reasons_follow_its_events(trained):
    following, told = live(*trained), []
    for time in range(3000, 3030):
        (change, _) = following.add([Arrival("rich", "e0001", time, "T", None, (9.0,))]).changes
        told.append((change or {}).get("reasons"))
    first, *_, last = filter(None, told)
    assert first != last and any(told[-4:]) and not all(told[-4:])


def test_a_late_event_and_unseen_entities_are_scored(trained):
    following = live(*trained)
    for name, amount in (("rich", 6.0), ("poor", 0.5)):
        sent = [Arrival(name, f"e{n:04}", 3000 + 100 * n, "T", None, (amount,)) for n in range(10)]
        update = following.add([*sent, Arrival(name, name, 5, "T", None, (None,))])
        assert np.isfinite([event.score for event in update.events]).all()
    rich, poor = (
        following.scorers[0].score[following.growing.row_of[key]] for key in ("rich", "poor")
    )
    assert rich > poor > 0


def test_a_stored_event_from_the_far_future_does_not_stop_the_clock(trained):
    graph, models = trained
    wrong = graph.events.known.copy()
    wrong[-1] = 1e11
    skewed = replace(graph, dated=True, events=replace(graph.events, time=wrong, known=wrong))
    later = [Arrival("e0000", "e0001", time, "T", None, (1,)) for time in (3000, 4000)]
    scores = [
        [e.score for e in own.add(later).events]
        for own in (live(skewed, models), live(graph, models, 2999))
    ]
    assert scores[0] == pytest.approx(scores[1])


def test_the_named_neighbours_matter_more_than_others_and_the_answer_is_stable(trained):
    graph, models = trained
    following, random = live(graph, models), np.random.default_rng(0)
    flagged = np.flatnonzero(nodes.score(models.nodes, graph).flagged)[:6]
    own, drops = graph.events, {"named": 0, "random": 0}
    for entity in flagged:
        answer = following.explain(entity).to_json()
        ego = Ego(following.growing, following.scorers[0], entity)
        nothing = np.zeros((1, len(ego.events)), bool)
        assert ego.scores_without(nothing)[0] == pytest.approx(answer["threatScore"], abs=1e-5)
        rows = np.flatnonzero((own.source == entity) | (own.target == entity))
        partners = graph.entities.keys[own.source[rows] + own.target[rows] - entity]
        named = rows[np.isin(partners, [n["entityId"] for n in answer["neighbours"]])]
        for way, gone in {"named": named, "random": random.permutation(rows)[: len(named)]}.items():
            rest = replace(graph, events=own[np.delete(np.arange(len(own)), gone)])
            drops[way] += answer["threatScore"] - nodes.score(models.nodes, rest).score[entity]
    assert drops["named"] > 1.3 * max(drops["random"], 0)
    assert following.explain(entity).to_json() == answer


def test_the_regression_takes_only_the_groups_where_it_validates_better():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 3))
    truth = (x[:, 0] + random.normal(0, 0.3, 2000) > 1).astype(int)
    partners, age = np.arange(1000) % 3, np.arange(1000) % 14
    rival = np.where(partners == 0, 0.2, truth[1000:].clip(0.01, 0.99))
    cold = ColdStart(young=7)
    regression = Regression.fit(x[:1000], truth[:1000], penalty=10)
    validation = Examples(x[1000:], truth[1000:])
    cold = cold.chosen(regression, validation, cold.candidate_groups(partners, age), rival, None)
    assert cold.groups == ["no neighbours"]
    assert (cold.takes(partners, age) == (partners == 0)).all()


def test_the_answer_names_the_regression_for_the_young(trained):
    graph, models = trained
    (model,) = models.nodes.kinds
    cold = ColdStart(young=7, groups=["young"], weights=[0] * len(model.encoding.features))
    following = live(graph, LiveModels(NodeModel(kinds=[model.replace(cold_start=cold)])))
    for time, expected in ((3000, "logistic regression"), (3008, "GraphSAGE and trees")):
        new, old = following.add([Arrival("new", "e0001", time, "T", None, (1,))]).entities
        assert (new["model"], old["model"]) == (expected, "GraphSAGE and trees")
        assert (new["threatScore"] == 0.5) == (time == 3000)


def test_a_hubs_partners_are_proposed_by_how_far_they_raise_the_networks_score(trained):
    graph, models = trained
    found = live(graph, models)
    scorer, hub = found.scorers[0], int(np.diff(graph.partners.indptr).argmax())
    ego = Ego(found.growing, scorer, hub)
    weight = importance(scorer, ego)
    assert weight.shape == ego.partners.shape and np.ptp(weight) > 0
    # The network alone, so that its score is the one that moves.
    blend = scorer.model.blend.replace(shares={GRAPHSAGE: 1})
    scorer.model = scorer.model.replace(blend=blend)
    without = ego.scores_without(ego.partner == ego.partners[:, None])
    assert spearmanr(weight, -without).statistic > 0.3
