"""Degenerate graphs and hostile text give a right answer or a clear message, and never NaN."""

import numpy as np
import pandas as pd
import pytest

import graphwarden
from tests import graphs
from tests.marks import slow_after

pytestmark = pytest.mark.usefixtures("brief_link_training")

TRANSFERS, ACCOUNTS = graphs.bank_tables()
TRANSFERS = TRANSFERS[:1500]
EXTREMES = np.resize([np.inf, -np.inf, 1e308, -1e308, 1e-308, np.nan, 2**63], 1500)
CASES = {
    "no events": (None, ACCOUNTS),
    "one entity": (TRANSFERS.assign(source="a", target="a"), None),
    "only self-loops": (TRANSFERS.assign(target=TRANSFERS.source), ACCOUNTS),
    "one class": (TRANSFERS.assign(label="fraud"), ACCOUNTS.assign(label="fraud")),
    "one timestamp and constants": (TRANSFERS.assign(time=7, amount=1), ACCOUNTS.assign(age=1)),
    "a star": (TRANSFERS.assign(source=range(1500), target="hub"), None),
    "extremes": (  # with a column to learn from, as the amounts no longer are one
        TRANSFERS.assign(amount=EXTREMES),
        ACCOUNTS.assign(age=EXTREMES[:300], tier=np.arange(300) % 4),
    ),
    "hostile names": (
        TRANSFERS.rename(columns={"amount": graphs.MARKUP, "channel": "$dataset}) //"}),
        ACCOUNTS.replace("fraud", graphs.MARKUP),
    ),
}
PUBLISHED = {  # every other task must be skipped or held back
    "no events": set(),
    "one entity": {"events", "anomalies"},
    "only self-loops": {"nodes", "events", "anomalies"},
    "one class": {"anomalies", "links"},
    "one timestamp and constants": {"anomalies", "links"},
    "a star": {"nodes", "events", "anomalies", "links"},
    "extremes": {"nodes", "anomalies", "links"},
    "hostile names": {"nodes", "events", "anomalies", "links"},
}
NOT_A_NUMBER = """MATCH (n {dataset: $name})
UNWIND [n] + COLLECT { MATCH (n)-[r]->() RETURN r } AS item
UNWIND keys(item) AS key WITH key, item[key] AS value
WHERE CASE WHEN value IS :: FLOAT NOT NULL THEN isNaN(value) OR abs(value) = Inf END
RETURN DISTINCT key"""


@pytest.mark.parametrize(
    "case", slow_after(2, sorted(CASES, key=lambda case: case != "hostile names"))
)
def test_a_whole_run(case, gw, client, name, tmp_path):
    (events, nodes), name = CASES[case], f"{name}'\"`<b>\\u0022"
    tasks = gw.run(events, nodes=nodes, dataset=name)["tasks"]
    assert {task["task"] for task in tasks if task["status"] == "published"} == PUBLISHED[case]
    assert all(task["status"] == "published" or len(task["reason"]) > 30 for task in tasks)
    assert client.read(NOT_A_NUMBER, name=name) == []
    assert gw.html(tmp_path / "page.html", name)["bytes"]
    assert "<b>\\" not in (page := (tmp_path / "page.html").read_text()) and "<img" not in page
    if tasks[0]["status"] == "published":
        scores = gw.entities(name).threatScore
        assert scores.between(0, 1).all()
        explanation = gw.explain(scores.idxmax(), dataset=name)
        assert explanation["threatScore"] == pytest.approx(scores.max(), abs=1e-5)
        assert client.read(explanation["cypher"])[0]["e"]["entityId"] == scores.idxmax()


@pytest.mark.slow
def test_nothing_stale_is_left_when_every_event_is_dropped(gw, client, name, bank, tmp_path):
    # Enough entities that betweenness is sampled.
    idle = pd.DataFrame({"id": [f"idle {n}" for n in range(2200)]})
    gw.load(TRANSFERS, nodes=[ACCOUNTS, idle], dataset=name)
    gw.predict(name, origin=bank)
    of_events = {"anomalyScore", "flaggedEvents", "forecastRisk"}
    assert of_events <= set(gw.entities(name).columns) and len(gw.report("next_links", name))

    gw.drop(name, before="2100-01-01")
    assert [task["status"] for task in gw.predict(name)["tasks"]] == ["published"] * 4
    assert not of_events & set(gw.entities(name).columns)
    assert gw.report("next_links", name).empty and client.read(NOT_A_NUMBER, name=name) == []
    assert gw.html(tmp_path / "page.html", name)["bytes"]
    assert gw.explain("e0001", dataset=name)["neighbours"] == []
    for task in ("events", "anomalies", "links"):
        with pytest.raises(graphwarden.InputError, match=r"Too few|No event"):
            gw.train(task, name)


def test_an_empty_table_is_refused(gw, name):
    with pytest.raises(graphwarden.InputError, match="no data rows"):
        gw.run(pd.DataFrame({"source": [], "target": []}), dataset=name)
