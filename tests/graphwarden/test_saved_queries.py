"""Browser's saved queries, as the server answers them."""

import json

import pytest

from cypher import dataset as datasets
from cypher import reporting
from graphwarden.analysts.saved_queries import saved_queries
from tests import graphs

EVENTS = """id,source,target,time,amount,label
T1,a,b,2026-01-01,10,benign
T2,b,c,2026-01-02,20,
T3,c,a,2026-01-03,30,Fraud
"""
FINDINGS = """MATCH (e:Entity {dataset: $name, entityId: 'b'})-->(next)
    SET e:Flagged, e += {threatScore: 0.9, ring: 1, flaggedSince: datetime('2026-01-05')}
    CREATE (e)-[:PREDICTED_LINK {threatScore: 0.9, urgency: 0.5, runId: 'r'}]->(next),
      (:Incident {dataset: $name, incidentId: $name, entityId: 'b', status: 'new',
                  signals: ['scan']})-[:INVOLVES]->(e)"""
# All that a decision changes, but for ids and the clock.
STATE = """MATCH (n {dataset: $name}) WHERE n:Entity|Verdict|Incident|ThreatType
    RETURN labels(n) AS labels, n {.*, dataset: 0, verdictId: 0, incidentId: 0, importId: 0,
      at: 0, statusAt: 0} AS node, [(n)-[r]->() | r {.*, importId: 0, type: type(r)}] AS links"""


def run(client, name, title, subject="", **fields):
    """Fill in the fields as an analyst does, and return the rows and the server's warnings."""
    text = saved_queries(datasets.require(client, name))[title]
    assert text.startswith("// ") and text.partition("\n")[0].endswith(f" in {name}")
    text = text.replace('"PASTE AN ID HERE" AS id', f"{json.dumps(subject)} AS id")
    for field, value in fields.items():
        text = text.replace(f'"" AS {field}', f"{json.dumps(value)} AS {field}")
    with client.session(write=True) as session:
        result = session.run(text)
        rows = [dict(row) for row in result]
        statuses = result.consume().gql_status_objects
    assert not [own.status_description for own in statuses if own.raw_severity == "WARNING"]
    return rows


def said(rows):
    (row,) = rows
    return next(iter(row.values()))


def state(client, name):
    def in_order(value):
        return sorted(json.dumps(own, sort_keys=True, default=str) for own in value)

    rows = client.read(STATE, name=name)
    return in_order([sorted(r["labels"]), r["node"], in_order(r["links"])] for r in rows)


def test_decisions_have_the_effect_of_the_commands(gw, client, name, file):
    twin = f"{name} twin"
    for each in (name, twin):
        gw.load(file(EVENTS), dataset=each, event_id="id")
        client.write(FINDINGS, name=each)
    who = {"dataset": twin, "by": client.address.username, "note": 'a "note"'}
    for title, subject, fields, command in [
        ("confirm_event", "T2", {}, lambda: gw.label(None, "fraud", event="T2", **who)),
        ("close_incident", name, {}, lambda: gw.incident(twin, "Closed", **who)),
        ("confirm_entity", "a", {"threatType": "FRAUD"}, lambda: gw.label("a", "fraud", **who)),
        ("clear_entity", "b", {}, lambda: gw.label("b", "benign", **who)),
    ]:
        before = state(client, name)
        run(client, name, title, subject, note=who["note"], **fields)
        command()
        assert before != state(client, name) == state(client, twin), title
    stored = graphs.entities(client, name)
    assert {key for key in stored if "Threat" in stored[key]["labels"]} == {"a", "c"}
    assert "ring" not in stored["b"]

    before = state(client, name)
    for title, subject, fields, message in [
        ("clear_entity", 404, {}, "has no entity 404."),
        ("clear_entity", "nobody", {}, "has no entity nobody. Nothing was recorded."),
        ("clear_entity", reporting.PLACEHOLDER, {}, "Put an id in place of"),
        ("confirm_entity", "b", {"threatType": "not fraud"}, "a type of threat?"),
        ("confirm_event", "T1", {"threatType": "refunded"}, "a type of threat?"),
        ("confirm_event", "T9", {}, "0 events"),
        ("close_incident", twin, {}, "has no incident"),
    ]:
        assert message in said(run(client, name, title, subject, **fields))
    assert state(client, name) == before


@pytest.mark.parametrize(("prefix", "threats"), [("", ["theirs"]), ("gw_", ["x", "theirs"])])
def test_on_an_attached_graph_the_owners_threats_stay_theirs(gw, client, name, prefix, threats):
    client.write("CREATE (:Lamp {id: 'x'})-[:LIGHTS]->(:Lamp:Threat {id: 'theirs'})")
    marked = "MATCH (n:Lamp) WHERE n:Threat|gw_Threat RETURN n.id AS id ORDER BY id DESC"
    try:
        gw.attach(name, node=["Lamp:id"], relationship=["LIGHTS"], prefix=prefix)
        assert said(run(client, name, "confirm_entity", "x")) == "Recorded x as threat."
        gw.label("theirs", "benign", dataset=name)
        event = gw.events(name).index[0]
        assert said(run(client, name, "clear_event", event)) == f"Recorded {event} as benign."
        assert list(gw.query(marked).id) == threats
        gw.drop(name)
        assert list(gw.query(marked).id) == ["theirs"]
    finally:
        client.write("MATCH (n:Lamp) DETACH DELETE n")


@pytest.mark.parametrize(
    "titles",
    [
        ["entity", "top_threats", "incident_graph"],
        pytest.param(reporting.reports(), marks=pytest.mark.slow),
    ],
)
def test_reports_are_rounded_and_raise_no_warning(bank, client, titles):
    for title in titles:
        rows = run(client, bank, title, "e0001")
        assert list(rows[0]) == reporting.require(title).columns
        numbers = [value for row in rows for value in row.values() if isinstance(value, float)]
        assert numbers == [round(number, 3) for number in numbers], title


def test_an_empty_result_says_why(load, cli, client, name):
    load("source,target\na,b\n")
    assert said(run(client, name, "top_threats")).endswith("Run: graphwarden train nodes")
    assert said(run(client, name, "entity", "z")) == f"Dataset {name} has no entity z."
    assert cli("report", "overview", "--dataset", name).out.startswith("No rows. Dataset")


def test_undoing_a_verdict_reopens_the_incident_and_one_suspect_is_no_ring(gw, client, name, file):
    gw.load(file(EVENTS), dataset=name, event_id="id")
    client.write(FINDINGS, name=name)
    client.write("MATCH (e:Entity {dataset: $name, entityId: 'c'}) SET e.ring = 1", name=name)
    gw.label("b", "benign", dataset=name)
    assert gw.report("incidents", name).empty
    assert not any("ring" in own for own in graphs.entities(client, name).values())
    gw.label("b", "unknown", dataset=name)
    assert list(gw.report("incidents", name).status) == ["new"]


def test_a_payer_is_cleared_only_with_the_last_of_its_payments(gw, client, name, file):
    gw.load(file(EVENTS + "T4,b,a,2026-01-04,5,\n"), dataset=name, event_id="id")
    client.write(FINDINGS.partition("CREATE")[0], name=name)
    for event, label in (("T2", None), ("T4", "benign")):
        gw.label(None, "benign", event=event, dataset=name)
        payer = graphs.entities(client, name)["b"]
        assert (payer.get("label"), "Flagged" in payer["labels"]) == (label, label is None)
