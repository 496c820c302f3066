"""Incidents in the database, night after night."""

import numpy as np
import pandas as pd
import pytest

from loader.simulator import simulate
from tests import graphs
from tests.graphs import flows, office_day

INCIDENTS = """MATCH (i:Incident {dataset: $name})
RETURN i {.*, start: i.start.epochSeconds / 86400, end: i.end.epochSeconds / 86400,
          involves: COUNT { (i)-[:INVOLVES]->(:Entity) }} AS i ORDER BY i.start, i.entityId"""
IN_PERIOD = """MATCH (i:Incident {dataset: $name})
RETURN i.reasons AS reasons, COUNT {
    (:Entity {dataset: $name, entityId: i.entityId})-[flow]->({entityId: '192.0.2.9'})
    WHERE i.start <= flow.time <= i.end
} AS events,
COLLECT { MATCH (i)-[:INVOLVES]->(e) RETURN e.entityId AS id ORDER BY id } AS involves"""
AS_RELEASED = "MATCH (r:Run {dataset: $name}) REMOVE r.overBudget SET r.seenUntil = $until"
SET_STATUS = "MATCH (i:Incident {incidentId: $id}) SET i.status = $status"


def night(day):
    """One host beacons throughout. Another from day 5, and on day 20 to a second server too."""
    calls = day * 86_400 + 9000 + np.random.default_rng(day).uniform(45, 75, 30).cumsum()
    parts = [office_day(day), flows("10.0.0.1", "192.0.2.1", calls, 443)]
    parts += [flows("10.0.0.2", "192.0.2.2", calls, 443)] * (day >= 5)
    parts += [flows("10.0.0.2", "192.0.2.3", calls, 443)] * (day == 20)
    parts += [flows("10.0.0.3", "192.0.2.4", calls, 8443)] * (day == 25)
    return pd.concat(parts).to_csv(index=False)


@pytest.mark.slow
def test_thirty_nights(load, cli, client, name):
    def incidents():
        return [row["i"] for row in client.read(INCIDENTS, name=name)]

    load(night(0))
    flags = ["--internal", "10.0.0.0/24", "--allow", 8443, "--window", "1h"]
    output = cli("train", "anomalies", "--dataset", name, *flags).out
    assert "Window: 1 hour. Internal: 10.0.0.0/24." in output
    (first,) = incidents()
    assert (first["status"], first["scope"], first["involves"]) == ("new", "internal", 2)
    client.write(SET_STATUS, id=first["incidentId"], status="open")

    new = []
    for day in range(1, 30):
        load(night(day), filename=f"{day}.csv")
        if day % 10:
            (result,) = cli("predict", "--dataset", name, "--json").json["tasks"]
        else:
            result = cli("train", "anomalies", "--dataset", name, "--json").json
        assert (result["window"], result["internal"]) == ("1 hour", "10.0.0.0/24")
        new += [day] * result["newIncidents"]
        if day == 7:
            client.write(SET_STATUS, id=incidents()[1]["incidentId"], status="dismissed")
    assert new == [5, 20]
    assert incidents()[0]["incidentId"] == first["incidentId"]
    assert [(i["status"], i["signals"], i["start"], i["end"]) for i in incidents()] == [
        ("open", ["beacon 192.0.2.1"], 0, 29),
        ("dismissed", ["beacon 192.0.2.2"], 5, 7),
        ("new", ["beacon 192.0.2.3"], 20, 20),
    ]
    scores = {key: e["anomalyScore"] for key, e in graphs.entities(client, name).items()}
    assert set(sorted(scores, key=scores.get)[-2:]) == {"10.0.0.1", "10.0.0.2"}
    cli("drop", "--dataset", name, "--yes")
    assert graphs.everything(client, name) == {}


def test_a_closed_incident_may_return_and_a_dismissed_one_stays_quiet(
    load, cli, client, name, file
):
    def day(number, *beacons):
        calls = number * 86_400 + 9000 + np.random.default_rng(0).uniform(45, 75, 30).cumsum()
        parts = (
            flows(f"10.0.0.{host}", f"192.0.2.{server}", calls, 443) for host, server in beacons
        )
        load(pd.concat([office_day(number), *parts]).to_csv(index=False), filename=f"{number}.csv")

    def incidents():
        return [row["i"] for row in client.read(INCIDENTS, name=name)]

    day(0, (1, 1), (2, 2), (51, 3), (4, 4), (9, 9))
    training = ("train", "anomalies", "--dataset", name, "--allow")
    assert "cannot be read" in cli(*training, "missing.txt").refusal
    assert cli(*training, file("# backups\n192.0.2.9\n", "allowed.txt")).code == 0
    ids = {each["entityId"]: each["incidentId"] for each in incidents()}
    for host, *decision in (
        *[(1, "closed"), (2, "dismissed"), (51, "dismissed")],
        (4, "dismissed", "--all-hosts"),
    ):
        assert cli("incident", ids.pop(f"10.0.0.{host}"), "--status", *decision).code == 0
    assert not ids and predicted(cli, name)["newIncidents"] == 0

    day(1, (1, 1), (2, 2), (5, 2), (61, 3), (6, 4), (9, 9))  # .51 has the new lease .61
    predicted(cli, name)
    new = [(each["entityId"], each["start"]) for each in incidents() if each["status"] == "new"]
    assert new == [("10.0.0.1", 1), ("10.0.0.5", 1)]
    assert len(cli("report", "incidents", "--dataset", name, "--json").json) == 2


def failing(source, day, count, target="192.0.2.9"):
    """Return unanswered connections within one window, timed to the microsecond."""
    time = day * 86_400 + 9000.123456 + np.arange(count) / 4
    return flows(source, target, time, 6667, "S0")


def predicted(cli, name, *flags):
    (result,) = cli("predict", "--dataset", name, *flags, "--json").json["tasks"]
    return result


@pytest.mark.slow
def test_the_numbers_follow_the_period_as_it_grows_and_is_dropped(load, cli, client, name):
    def incident():
        (row,) = client.read(IN_PERIOD, name=name)
        return row["reasons"], row["events"], row["involves"]

    def reason(count, target="192.0.2.9"):
        return f"made {count} connections to {target} on port 6667, 100% unanswered"

    first = [office_day(0), failing("10.0.0.1", 0, 112), failing("10.0.0.1", 0.04, 60, "192.0.2.8")]
    load(pd.concat(first).to_csv(index=False))
    cli("train", "anomalies", "--dataset", name, "--window", "1h")
    load(pd.concat([office_day(1), failing("10.0.0.1", 1, 70)]).to_csv(index=False))
    predicted(cli, name)
    everyone = ["10.0.0.1", "192.0.2.8", "192.0.2.9"]
    assert incident() == ([reason(182), reason(60, "192.0.2.8")], 182, everyone)

    cli("drop", "--dataset", name, "--before", "1970-01-02", "--yes")
    assert predicted(cli, name)["newIncidents"] == 0
    assert incident() == ([reason(70)], 70, ["10.0.0.1", "192.0.2.9"])


@pytest.mark.slow
def test_late_logs_and_stray_times_hide_nothing(load, cli, client, name):
    def new_after(*parts):
        load(pd.concat(parts).to_csv(index=False))
        return [row["entityId"] for row in predicted(cli, name)["top"]]

    # The loudest fill the budget, so that a later incident is never among the top of all.
    loud = [failing(f"10.0.0.{n}", 10, 200 + n) for n in range(1, 4)]
    stray = flows("10.0.0.9", "203.0.113.1", [4_070_908_800.0], 443)
    load(pd.concat([office_day(10), *loud, stray]).to_csv(index=False))
    output = cli("train", "anomalies", "--dataset", name, "--budget", 2).out
    assert "not published: 1 incident. `train anomalies --budget 3` publishes all." in output
    assert new_after(office_day(11), failing("10.0.0.11", 11, 60)) == ["10.0.0.11"]
    assert new_after(office_day(9), failing("10.0.0.12", 9, 60)) == ["10.0.0.12"]

    # The release kept the latest time that it had seen instead.
    client.write(AS_RELEASED, name=name, until=int(office_day(11).ts.max()))
    assert predicted(cli, name)["newIncidents"] == 0
    client.write(AS_RELEASED, name=name, until=4_070_908_800)
    assert new_after(failing("10.0.0.13", 12, 60)) == ["10.0.0.1", "10.0.0.13"]

    # An attack that is logged by a wrong clock is an incident too, at the time that it states.
    assert new_after(flows("10.0.0.14", "192.0.2.7", [9e9], 443, sent=3e8)) == ["10.0.0.14"]
    assert client.read(INCIDENTS, name=name)[-1]["i"]["start"] == 9e9 // 86_400


def test_the_budget_that_is_named_publishes_what_was_left_out(load, cli, name):
    outsiders = [failing(f"192.0.2.{n}", 0, 60 + n, "10.0.0.1") for n in range(1, 8)]
    load(pd.concat([office_day(0), *outsiders]).to_csv(index=False))
    first = cli("train", "anomalies", "--dataset", name, "--json").json
    again = predicted(cli, name)
    raised = predicted(cli, name, "--budget", again["budgetForAll"])
    counts = [(run["newIncidents"], run["overBudget"]) for run in (first, again, raised)]
    assert counts == [(5, 2), (0, 2), (2, 0)]


@pytest.mark.slow
def test_the_demos_office_without_attacks_is_quiet(cli, name, tmp_path):
    cli("load", simulate(tmp_path, compromised_share=0).log, "--dataset", name)
    assert cli("train", "anomalies", "--dataset", name, "--json").json["newIncidents"] <= 2


@pytest.mark.slow
def test_mirais_control_server_is_named(cli, name, public_data):
    cli("load", public_data / "iot23-mirai", "--dataset", name)
    result = cli("train", "anomalies", "--dataset", name, "--json").json
    assert "185.244.25.235" in result["top"][0]["reason"]
    assert result["metrics"]["rocAuc"] > 0.9
