"""Logs of names, logons and leases: what is stored, once, and how it is taken back."""

import json

import pytest

from cypher.domains import domain_of
from tests import graphs
from tests.network_logs import Logs, windows_event

RECORDS = """MATCH (s:Entity {dataset: $name})-[r]->(t) WHERE r.recordHash IS NOT NULL
RETURN type(r) + ' ' + s.entityId + ' ' + t.entityId AS record ORDER BY record"""
LOGONS = """MATCH (u:User {dataset: $name})-[r:LOGGED_ON]->(t:Host)
RETURN [u.entityId, r.source, t.entityId, r.success] AS logon ORDER BY r.time"""


@pytest.fixture
def records(client, name):
    return lambda: [row["record"] for row in client.read(RECORDS, name=name)]


def test_a_name_belongs_to_its_registrable_domain():
    names = ("a.b.example.co.uk", "x.ann.github.io", "pc.corp.local", "wpad", "10.0.0.1", "::1")
    expected = ["example.co.uk", "ann.github.io", "corp.local", None, None, None]
    assert list(map(domain_of, names)) == expected


def test_records_are_stored_once_and_can_be_taken_back_or_expire(load, cli, client, name, records):
    logs = Logs()
    logs.visit(10, "10.0.0.11", "WWW.Example.co.uk.", "203.0.113.1")
    logs.lookup(20, "10.0.0.11", "1.0.0.10.in-addr.arpa")
    logs.logon(30, "10.0.0.11", "10.0.0.2", "example.co.uk")  # a user with a domain's id
    logs.lease(40, "AA:BB:CC:00:00:01", "10.0.0.11")
    assert load(logs.text(), filename="first.json").json["events"] == 1
    first = [
        "CAME_FROM User:example.co.uk 10.0.0.11",
        "LEASED aa:bb:cc:00:00:01 10.0.0.11",
        "LOGGED_ON User:example.co.uk 10.0.0.2",
        "QUERIED 10.0.0.11 example.co.uk",
        "REQUESTED 10.0.0.11 example.co.uk",
        "RESOLVED_TO example.co.uk 203.0.113.1",
    ]
    assert records() == first
    before = graphs.everything(client, name)
    load(logs.text(), filename="copy.json")
    assert graphs.everything(client, name) == before

    overlap = Logs()
    overlap.rows = logs.rows[:1]
    overlap.lookup(86_400, "10.0.0.12", "other.example.com")
    (log,) = load(overlap.text(), filename="second.json").json["contextLogs"]
    assert (log["new"], log["rowsAlreadyLoaded"]) == (1, 1)

    for each in cli("imports", "--dataset", name, "--json").json:
        if each["file"] == "first.json" and each["holds"] == "context":
            assert cli("drop", "--dataset", name, "--import", each["importId"], "--yes").code == 0
    assert records() == [first[3], "QUERIED 10.0.0.12 example.com", first[5]]
    entities = graphs.entities(client, name)
    assert entities["example.co.uk"]["labels"] == {"Entity", "Domain"}
    assert "10.0.0.2" not in entities and "User:example.co.uk" not in entities

    expired = cli("drop", "--dataset", name, "--before", "2026-01-05T12:00", "--yes", "--json")
    assert (expired.json["expired"], records()) == (1, ["QUERIED 10.0.0.12 example.com"])
    cli("drop", "--dataset", name, "--yes")
    assert graphs.everything(client, name) == {}


def test_windows_logons_in_xml_and_json_are_the_same(load, client, name):
    events = [
        windows_event(4624, 1, TargetUserName="Ann", IpAddress="::ffff:10.0.0.11", LogonType=3),
        windows_event(4625, 2, TargetUserName="bob@corp", IpAddress="10.0.0.12", LogonType=10),
        windows_event(4648, 3, TargetUserName="CORP\\cy", TargetServerName="DC1.corp.example"),
        windows_event(4624, 4, TargetUserName="SYSTEM", IpAddress="-", LogonType=5),
        windows_event(4688, 5, CommandLine="a \x02 b"),
    ]
    (log,) = load("".join(events).replace("\n", ""), filename="security.xml").json["contextLogs"]
    assert log["rowsLeftOut"] == {"other events": 1, "local logons": 1}
    expected = [
        ["ann", "10.0.0.11", "srv1.corp.example", True],
        ["bob", "10.0.0.12", "srv1.corp.example", False],
        ["cy", "srv1.corp.example", "dc1.corp.example", None],
    ]
    assert [row["logon"] for row in client.read(LOGONS, name=name)] == expected

    data = {"TargetUserName": "ann", "IpAddress": "10.0.0.11", "LogonType": "3"}
    winlog = {"event_id": 4624, "computer_name": "srv1.corp.example", "event_data": data}
    shipped = json.dumps({"@timestamp": "2026-01-05T10:00:01.123Z", "winlog": winlog})
    (log,) = load(shipped + "\n", filename="winlogbeat.json").json["contextLogs"]
    assert (log["new"], log["rowsAlreadyLoaded"]) == (0, 1)
