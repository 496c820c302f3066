"""`predict` measures drift on what is new, and names the column."""

from dataclasses import replace

import numpy as np
import pytest

from gnn.evaluation import drift
from gnn.graph import Categorical, Columns
from tests import graphs

HEADER = "source,target,time,amount,channel,label\n"


def payments(start, count, unit=1):
    random = np.random.default_rng(start)
    ends, amounts = random.integers(100, size=(count, 2)), random.lognormal(3, 1, count)
    return HEADER + "".join(
        f"a{s},a{t},{start + n},{unit * amount:.2f},{'web' if n % 3 else 'app'},"
        f"{'' if start else 'fraud' if amount > 80 else 'benign'}\n"
        for n, ((s, t), amount) in enumerate(zip(ends, amounts, strict=True))
    )


@pytest.mark.slow
def test_a_day_in_cents_is_named_however_long_the_history(load, cli, name):
    def drifted():
        (task,) = cli("predict", "--dataset", name, "--json").json["tasks"]
        return task["newEvents"], {own["column"] for own in task["drifted"]}

    def reported():
        (run,) = cli("report", "model_history", "--dataset", name, "--json").json
        return run["drift"]

    load(payments(0, 6000))
    cli("train", "events", "--dataset", name)
    load(payments(6000, 200), filename="monday.csv")
    assert drifted() == (200, set()) and reported() < drift.NOTABLE

    load(payments(3000, 200, unit=100), filename="late.csv")  # new, although its times are not
    assert "Column 'amount' has drifted" in cli("predict", "--dataset", name).out
    assert drifted() == (0, set()) and reported() > 1

    for day in (7000, 8000):  # too few to judge, until they are taken together
        load(payments(day, 20, unit=100), filename=f"{day}.csv")
        found = drifted()
    assert found == (40, {"amount", None})


@pytest.mark.parametrize("size", [30, 100, 1000])
def test_small_samples_do_not_drift_by_chance_and_real_changes_do(size):
    graph, random = graphs.community_graph(), np.random.default_rng(0)
    amount = graph.events.columns.numbers["amount"]
    channel = Categorical(random.integers(3, size=6000), ("web", "app", "shop", "WEB"))

    def with_columns(amount, channel):
        columns = Columns({"amount": amount}, {"channel": channel})
        return replace(graph, events=replace(graph.events, columns=columns))

    def named(own):
        found = drift.of_columns(reference, own, random.permutation(6000) < size)
        return [each.column for each in found if each.psi > drift.NOTABLE]

    reference = drift.Reference.of(with_columns(amount, channel))
    assert sum(bool(named(with_columns(amount, channel))) for _ in range(100)) <= 2
    assert named(with_columns(amount * np.nan, channel)) == ["amount"]
    renamed = replace(channel, codes=np.where(channel.codes, channel.codes, 3))
    assert named(with_columns(amount, renamed)) == ["channel"]


def test_the_index_is_the_textbooks_less_what_chance_would_give():
    expected, observed = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.3, 0.5])
    textbook = 2 * 0.3 * np.log(2.5)
    assert drift.stability_index(expected, 1e6 * observed) == pytest.approx(textbook, abs=1e-4)
    by_chance = (2 + 2 * 2) / 1000  # the mean of chi-squared with two degrees, and two deviations
    found = drift.stability_index(expected, 1000 * observed)
    assert found == pytest.approx(textbook - by_chance, abs=0.003)
    assert drift.stability_index(expected, 1000 * expected) == 0


def test_a_column_and_the_scores_report_their_values():
    graph = graphs.community_graph().with_events(columns=Columns({"amount": np.arange(6000.0)}))
    # Every new amount lies in the upper half, so five tenths are empty and five are twice as full.
    (found,) = drift.of_columns(drift.Reference.of(graph), graph, np.arange(6000) >= 3000)
    assert (found.column, found.was, found.now) == ("amount", 2999.5, 4499.5)
    assert found.psi == pytest.approx(0.5 * np.log(2) + 0.5 * np.log(0.1 * 3000 / 0.5), rel=0.01)

    reference = drift.score_shares(np.repeat([0.02, 0.95], [9000, 1000]))
    (found,) = drift.of_scores(reference, np.repeat([0.02, 0.95, np.nan], [5000, 5000, 99]))
    assert found.psi == pytest.approx(0.4 * np.log(9), abs=0.005) and found.column is None
    assert drift.of_scores(reference, np.ones(drift.LEAST_ITEMS - 1)) == []
