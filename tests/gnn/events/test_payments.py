"""Late labels, identifiers and the queue, on arrays."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cypher.dataset import Arrival, Column, Dataset
from gnn.events import labels
from gnn.events.history.features import (
    FIRST_IDENTIFIER,
    SOURCE,
    TARGET,
    HistoryEncoding,
    reading_place,
)
from gnn.events.history.histories import Histories
from gnn.events.history.ledger import READINGS
from gnn.events.queue import Scored
from gnn.graph import NO_SPARE, Graph, LabelTiming, Spare
from gnn.live import Live, LiveModels
from tests.payments import DAY, export, graph_of, seconds
from tests.tasks import events, nodes

DATASET = Dataset(
    "d",
    event_types=["T"],
    time_kind="datetime",
    entity_kinds=["Account"],
    identifiers={"card_number": "Card", "device_id": "Device"},
    event_columns=[
        Column("amount", "number", "number"),
        *(Column(name, "text", "none") for name in ("card_number", "device_id")),
        Column("labelTime", "datetime", "none"),
    ],
)
DEVICE = FIRST_IDENTIFIER + 3


@pytest.fixture(scope="module")
def trained():
    found = events.train(graph_of(export()), budget=5)
    blend = found.model.blend.replace(network_share=0.25)  # so that both parts count
    return replace(found, model=events.stored(found.model.replace(blend=blend)))


def arrivals(table):
    times, known = (seconds(table[name]) * 1e6 for name in ("time", "chargeback_time"))
    return [
        Arrival(
            *(row.customer_id, row.merchant_id, time, "T", None if np.isnan(when) else "fraud"),
            (row.amount, row.card_number, row.device_id, when),
        )
        for row, time, when in zip(table.itertuples(), times, known, strict=True)
    ]


def payments(*rows):
    """Each row is a day, a customer, a merchant, a device, and perhaps the chargeback's day."""
    names = ["time", "customer_id", "merchant_id", "device_id", "chargeback_time"]
    table = pd.DataFrame([(*row, None)[:5] for row in rows], columns=names)
    for name in ("time", "chargeback_time"):
        table[name] = pd.to_datetime(table[name].astype(float), unit="D", utc=True)
    return table.assign(amount=10.0, card_number="", chargeback=table.chargeback_time)


def reading(table, account, name):
    graph = table if isinstance(table, Graph) else graph_of(table)
    encoding = HistoryEncoding(
        kinds=["Card", "Device"], amounts=["amount"], half_lives=[1e9] * 4, maturity=9e5, dated=True
    )
    x = Histories(graph, encoding, NO_SPARE).read(np.arange(len(graph.events)))
    return np.expm1(x[:, list(encoding.cells).index(account * READINGS + reading_place(name))])


def test_a_threat_counts_strictly_after_its_chargeback_for_whoever_shares_its_device():
    table = payments(
        *[(1, "thief", "shop", "d", 4), (2, "a", "shop", "d"), (4, "b", "shop", "d")],
        *[(5, "c", "shop", "d"), (5, "stranger", "shop", "e"), (6, "a", "other", "f")],
    )
    assert_allclose(reading(table, DEVICE, "threats"), [0, 0, 0, 1, 0, 0], atol=1e-6)
    assert_allclose(reading(table, SOURCE, "threats"), [0, 0, 0, 1, 0, 0], atol=1e-6)
    assert_allclose(reading(table, TARGET, "threats"), [0, 0, 0, 1, 1, 0], atol=1e-6)
    assert_allclose(reading(table, DEVICE, "partners"), [0, 1, 2, 3, 0, 0], atol=1e-6)
    assert reading(table, SOURCE, "partners' greatest share").nonzero()[0].tolist() == [5]


def test_a_threat_that_is_taken_back_counts_until_then():
    graph = graph_of(
        payments((1, "a", "shop", "d", 5), (3, "b", "shop", "d"), (6, "c", "shop", "d"))
    )
    cleared = graph.with_events(
        label=np.zeros(3), was_threat_from=np.array([2 * DAY, np.nan, np.nan])
    )
    assert_allclose(reading(cleared, DEVICE, "threats"), [0, 1, 0], atol=1e-6)


def test_a_device_that_a_crowd_shares_reads_as_a_new_one():
    crowd = [(n / 100, f"user {n}", "shop", "office", 1 if n == 0 else None) for n in range(80)]
    table = payments(*crowd, (20, "newcomer", "shop", "office"))
    for name in ("partners", "threats"):
        assert reading(table, DEVICE, name)[-1] == 0


def test_a_changed_label_changes_no_score_from_before_it_was_known(trained):
    table = export().copy()
    before = events.score(trained.model, graph_of(table)).score
    moment = "2026-03-20T00:00:00Z"
    is_later = table.chargeback_time > moment
    table.loc[is_later, ["chargeback", "chargeback_time"]] = None
    table.loc[table.chargeback.isna() & (table.index % 9 == 0), "chargeback_time"] = moment
    table["chargeback"] = table.chargeback_time
    after = events.score(trained.model, graph_of(table)).score
    is_earlier = (table.time <= moment).to_numpy()
    assert_array_equal(after[is_earlier], before[is_earlier])
    assert (after != before)[~is_earlier].mean() > 0.5


def test_labels_without_a_time_are_no_input_and_the_flag_is_named():
    graph = graph_of(export()[:3000]).with_events(label_time=None)
    found = events.train(graph)
    assert any("--label-delay" in note for note in found.metrics["notes"])
    blinded = graph.with_events(label=np.full(3000, -1))
    assert_array_equal(*(events.score(found.model, each).score for each in (graph, blinded)))


@pytest.mark.parametrize("have_come", [False, True])
def test_young_events_are_learned_from_only_if_their_threats_have_come_out(have_come):
    graph = graph_of(export())
    is_young = graph.events.known > graph.events.known[-1] - 7 * DAY
    is_threat = (np.arange(len(is_young)) % 20 == 0) & (have_come | ~is_young)
    graph = graph.with_events(label=is_threat.astype(int), label_time=None)
    graph = replace(graph, label_timing=LabelTiming(delay=7 * DAY))
    assert_array_equal(labels.ripe_labels(graph) == -1, is_young & (not have_come))
    assert_array_equal(labels.is_undecided(graph), is_young & ~is_threat)


def test_chargebacks_that_all_come_after_the_last_event_make_no_event_too_young():
    graph = graph_of(export())
    label, now = graph.events.label.clip(min=0), graph.events.known[-1]
    graph = graph.with_events(label=label, label_time=np.where(label, now, np.nan))
    assert_array_equal(labels.ripe_labels(replace(graph, label_timing=LabelTiming())), label)


def test_the_queue_finds_the_fraud_whose_chargeback_is_to_come(trained):
    table = export()
    scores = events.score(trained.model, graph_of(table), budget=5)
    alerts = table[~scores.predicted_type.isin(["benign"])]
    assert set(alerts.groupby(alerts.time.str[:10]).size()) == {5}
    queue = table[scores.is_queued]
    assert queue.chargeback.isna().all() and queue.time.min() > "2026-03-23"
    assert queue.scheme.notna().mean() > 0.4 > 10 * table.scheme.notna().mean()
    assert_allclose(scores.expected_loss[queue.index], scores.score[queue.index] * queue.amount)
    assert all(scores.reasons[queue.index]) and not any(scores.reasons[~scores.is_queued])
    figures = trained.metrics["alerts"]
    assert figures["alertsPerDay"] == pytest.approx(5, abs=0.3)
    assert 0 < figures["moneyCaught"] < figures["moneyAtStake"]


def test_a_budget_goes_to_the_greatest_expected_losses_of_each_day():
    scored = Scored(
        np.array([0.9, 0.2, 0.5, 0.1]), np.array([1, 100, 10, 5]), np.array([0, 0, 0, 1])
    )
    assert scored.alerts(0.5, 2).tolist() == [False, True, True, True]
    assert scored.alerts(0.5, None).tolist() == [True, False, True, False]
    assert not scored.alerts(0.5, 0).any()


def test_arriving_events_get_the_scores_of_predict_whether_they_are_kept_or_not(trained):
    table = export()
    expected = events.score(trained.model, graph_of(table)).score[-300:]
    live = Live(DATASET, graph_of(table[:-300]), LiveModels(events=trained.model), Spare(900, 900))
    tried, kept = [], []
    live.judge(arrivals(table[-1:]))  # a look at a later day must leave no trace
    for arrival in arrivals(table[-300:]):
        tried.append(live.judge([arrival])[0].score)
        kept.append(live.add([arrival]).events[0].score)
    assert_allclose(kept, expected, atol=1e-5)
    assert_allclose(tried, expected, atol=1e-5)


def test_a_newcomer_with_a_fraudsters_device_is_no_stranger(trained):
    table = export()
    graph, frauds = graph_of(table), table[table.chargeback.notna()]
    of_entities = nodes.stored(nodes.train(graph).model)
    live = Live(DATASET, graph, LiveModels(of_entities, trained.model), Spare(9, 9))
    device = frauds.groupby("device_id").customer_id.nunique().idxmax()
    last = table[-1:].assign(chargeback_time=None, time="2026-03-31T12:00:00Z", amount=60)
    both = pd.concat([last] * 2).assign(
        customer_id=["ally", "stranger"], card_number=["new 1", "new 2"], device_id=[device, "new"]
    )
    update = live.add(arrivals(both))
    assert update.events[0].score > update.events[1].score
    ally, stranger = (live.entity(key)["threatScore"] for key in ("ally", "stranger"))
    assert ally > stranger
    explained = live.explain(live.growing.row_of["ally"]).identifiers
    assert [(each.value, each.known_threats > 1) for each in explained] == [(device, True)]

    whole = graph_of(pd.concat([table, both.assign(chargeback=None)]))
    predicted = nodes.score(of_entities, whole).score[list(whole.entities.keys).index("ally")]
    assert ally == pytest.approx(predicted, abs=0.1)
