"""A row with a wrong time is stored, and sets no task's clock."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cypher import dataset as datasets
from gnn.graph.stray_times import StrayTimes
from gnn.learning.devices import CPU
from gnn.links.periods import cut_into_spans
from gnn.nodes.inputs import EntityInputs
from gnn.store.pull import pull
from tests import graphs
from tests.tasks import anomalies

DAY, YEAR, START = 86_400, 365 * 86_400, 1_767_225_600
MONTH = START + np.sort(np.random.default_rng(0).uniform(0, 30 * DAY, 2000))


@pytest.mark.parametrize(
    "wrong",
    [
        [START + 73 * YEAR],
        [253_402_300_799, START + YEAR, START - YEAR, 0],
        [START + years * YEAR for years in range(1, 16)],
        [0] * 200,
    ],
)
def test_stray_times_go_beside_the_history_in_their_order(wrong):
    times = np.r_[MONTH, wrong]
    strays = StrayTimes.among(times, dated=True)
    placed = strays.as_placed(times)
    assert_array_equal(placed[:2000], MONTH)
    assert np.ptp(placed) < 1.01 * np.ptp(MONTH)
    assert_array_equal(placed.argsort(kind="stable"), times.argsort(kind="stable"))
    assert_array_equal(strays.as_stated(placed), times)


@pytest.mark.parametrize(
    "times",
    [
        np.r_[MONTH, START + 33 * DAY],  # after a long weekend
        np.r_[START + np.arange(3600.0), START + DAY],  # an hour's log, and the next night's
        np.r_[MONTH, MONTH[:500] + YEAR],  # a second period
        np.array([START, START + YEAR], float),
    ],
)
def test_pauses_are_no_stray_times(times):
    assert_array_equal(StrayTimes.among(times, dated=True).as_placed(times), times)


def test_an_entity_may_be_old_but_not_from_the_future():
    created = np.array([START - 30 * YEAR, START + DAY, START + 70 * YEAR, np.nan])
    placed = StrayTimes.among(MONTH, True, created).as_placed(created)
    assert_array_equal(placed[[0, 1, 3]], created[[0, 1, 3]])
    assert MONTH[-1] < placed[2] < MONTH[-1] + DAY


@pytest.mark.parametrize(
    ("is_dated", "wrong"),
    [
        (True, {"time": ["2099-01-09", "9999-12-31", "1970-01-01", "2025-01-10"]}),
        (True, {"time": ["2026-01-10"], "duration": [4e9]}),
        (False, {"time": [10**18, -(10**9)]}),
    ],
)
def test_no_task_reads_a_stray_time(gw, client, name, is_dated, wrong):
    clean = graphs.bank_tables()[0][:2000].assign(duration=1)
    clean["time"] = clean.time.astype(str) if is_dated else np.arange(2000)
    extra = pd.DataFrame(wrong).assign(source="x", target="y", amount=1.0)
    read = []
    for table in (clean, extra):
        assert gw.load(table, dataset=name)["events"] == len(table)
        read.append(pull(client, datasets.require(client, name)).graph)
    before, after = read
    assert len(after.events) == len(clean) + len(extra)
    slack = 0.003 * np.ptp(before.events.known)
    assert np.ptp(after.events.known) == pytest.approx(np.ptp(before.events.known), abs=slack)
    now = [EntityInputs.fit(graph, CPU).now for graph in read]
    assert now[1] == pytest.approx(now[0], abs=slack, rel=0)
    tests = [
        next(s for s in cut_into_spans(g.events.known, 40 * slack) if s.role == "test")
        for g in read
    ]
    assert abs(tests[0].start - tests[1].start) < 10
    scored = [anomalies.score(anomalies.train(g).model, g) for g in read]
    assert scored[0].window == scored[1].window
    assert_allclose(scored[1].score[:-2], scored[0].score, atol=0.02)
    # --until goes by the times as they are stated.
    if "duration" not in wrong:
        assert after.between(-np.inf, now[0] + 10 * slack).events.time.max() == now[0]


@pytest.mark.parametrize(
    ("column", "values", "last"),
    [
        ("time", [START, START + 1, 253_402_300_799], "9999-12-31T23:59:59+00:00"),
        ("date", [46_023, 46_024, 72_686], "2099-01-01T00:00:00+00:00"),
        ("date", [20_260_131, 20_260_201, 20_990_101], "2099-01-01T00:00:00+00:00"),
    ],
)
def test_a_stray_row_does_not_change_how_the_others_read(load, column, values, last):
    text = f"source,target,{column}\n" + "".join(f"a,b,{value}\n" for value in values)
    first, found = load(text).json["files"][0]["timeRange"]
    assert first.startswith("2026-01") and found == last
