"""Each finding goes out once, and counts as sent only when it has arrived."""

import hashlib
import json
import logging
import os
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from cypher.errors import GraphwardenError, InputError
from cypher.lock import dataset_lock, holding
from graphwarden.alerts.digest import inert
from tests import graphs
from tests.receivers import Mailbox, Webhook, receiving

HOSTILE = "<!channel> @all [x](http://a.example) *b*\r\nBcc: c@d.example\u2028\x1b[2J"
FLOWS = """source,target,time,amount
10.0.0.1,192.0.2.9,2026-01-05T10:00:00Z,5
10.0.0.1,printer,2026-01-05T11:00:00Z,7
printer,10.0.0.1,2026-01-05T12:00:00Z,9
"""
FLAG_ENTITY = """MATCH (e:Entity {dataset: $dataset, entityId: $entity})
SET e:Flagged, e.threatScore = 0.9, e.flaggedSince = datetime(), e.reasons = [$reason]"""
FLAG_EVENT = """MATCH (source:Entity {dataset: $dataset})-[e {row: $row}]->()
SET source.flaggedEvents = 1, e += {threatScore: 0.8, predictedType: 'fraud', reasons: ['large']}"""
RAISE_INCIDENT = """MERGE (i:Incident {dataset: $dataset, incidentId: $dataset})
SET i += {entityId: '10.0.0.1', scope: 'internal', score: 3, signals: $signals, reasons: ['calls'],
          techniques: ['T1071.001'], start: datetime('2026-01-05T11:00+01:00'),
          end: datetime('2026-01-05T12:00Z')}
WITH i MATCH (e:Entity {dataset: $dataset}) WHERE e.entityId IN ['10.0.0.1', '192.0.2.9']
MERGE (i)-[:INVOLVES]->(e)"""


@pytest.fixture
def write(client, name):
    return lambda text, **values: client.write(text, dataset=name, **values)


@pytest.fixture
def alerts(cli, name):
    return lambda *flags: cli("alerts", "--dataset", name, *flags)


@pytest.fixture
def findings(load, write):
    """An incident, a flagged entity whose reason is hostile, and a flagged event."""
    assert load(FLOWS).code == 0
    write(RAISE_INCIDENT, signals=["beacon 192.0.2.9"])
    write(FLAG_ENTITY, entity="printer", reason=HOSTILE)
    write(FLAG_EVENT, row=1)


def printed(outcome):
    assert outcome.code == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def kinds(documents):
    return [document["graphwarden"]["kind"] for document in documents]


def ids(documents):
    return [document["event"]["id"] for document in documents]


def test_findings_are_ecs_documents_and_come_once(findings, alerts, gw, client, name):
    looked_at = alerts("--dry-run", "--json").json["alerts"]
    incident, entity, event = documents = printed(alerts())
    assert ids(documents) == ids(looked_at)
    assert incident == {
        "@timestamp": "2026-01-05T12:00:00.000Z",
        "message": f"Incident {name} of 10.0.0.1: calls",
        "ecs": {"version": "9.6.0"},
        "event": incident["event"]
        | {"kind": "alert", "risk_score": 3.0, "start": "2026-01-05T10:00:00.000Z"},
        "source": {"ip": "10.0.0.1"},
        "destination": {"ip": "192.0.2.9"},
        "related": {"ip": ["10.0.0.1", "192.0.2.9"]},
        "threat": {
            "framework": "MITRE ATT&CK",
            "technique": {"id": ["T1071"], "subtechnique": {"id": ["T1071.001"]}},
        },
        "graphwarden": incident["graphwarden"]
        | {"signals": ["beacon 192.0.2.9"], "partners": ["192.0.2.9"]},
    }
    assert "source" not in entity
    assert entity["graphwarden"]["reasons"] == [HOSTILE]
    assert entity["graphwarden"]["partners"] == ["10.0.0.1"]
    assert event["@timestamp"] == "2026-01-05T10:00:00.000Z"
    assert (event["event"]["risk_score_norm"], event["graphwarden"]["amount"]) == (80, 5)

    assert alerts().out == ""
    assert gw.alerts(name) == {"dataset": name, "alerts": []}
    gw.drop(name)
    assert graphs.everything(client, name) == {}


def test_what_counts_as_new(findings, alerts, write, gw, name):
    first = printed(alerts())
    write(RAISE_INCIDENT, signals=["beacon 192.0.2.9", "scan"])
    write(FLAG_ENTITY, entity="printer", reason="flagged again")
    write(FLAG_EVENT, row=2)
    later = printed(alerts())
    assert kinds(later) == ["incident", "entity", "event"]
    assert later[0]["graphwarden"]["new_signals"] == ["scan"]
    assert not {*ids(first)} & {*ids(later)}

    write(RAISE_INCIDENT, signals=["scan"])
    write(  # as when a later import takes the event over
        """MATCH (:Entity {dataset: $dataset})-[e {row: 1}]->(target)
        SET e.firstLoadedAs = e.importId + ':1:' + target.entityId, e.row = 9"""
    )
    assert printed(alerts()) == []

    write(RAISE_INCIDENT, signals=["upload"])
    write(FLAG_ENTITY, entity="10.0.0.1", reason="busy")
    write(FLAG_EVENT, row=3)
    write("MATCH (i:Incident {dataset: $dataset}) SET i.status = ' Closed'")
    write("MATCH (e:Entity {dataset: $dataset, entityId: '10.0.0.1'}) SET e.label = 'benign'")
    write("MATCH (:Entity {dataset: $dataset})-[e {row: 3}]->() SET e.label = 'fraud'")
    assert printed(alerts()) == []


def test_two_calls_wait_for_a_publish_and_repeat_nothing(findings, write, gw, client, name):
    with ThreadPoolExecutor(2) as pool:
        with holding(client, dataset_lock(name)):
            calls = [pool.submit(gw.alerts, name) for _ in range(2)]
            assert not wait(calls, timeout=0.3).done
            write(FLAG_EVENT, row=2)
        assert sorted(len(call.result()["alerts"]) for call in calls) == [0, 4]


def test_output_that_fails_loses_nothing(findings, alerts):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed_pipe, redirect_stdout(closed_pipe):
        assert alerts().code == 1
    if (full := Path("/dev/full")).exists():
        with full.open("w") as full_disk, redirect_stdout(full_disk):
            assert "Free some room" in alerts("--json").err
    assert len(printed(alerts())) == 3


def test_only_what_failed_is_sent_again(findings, alerts, client, name, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    with (
        receiving(Webhook) as sound,
        receiving(Webhook, [500, 302]) as failing,
        receiving(Webhook, [302]) as wrapping,
    ):
        urls = [f"http://{server.place}/secret" for server in (failing, sound)]
        urls.append(f"json://{wrapping.place}/secret?optional=yes")
        first, second = alerts("--notify", *urls), alerts("--notify", *urls)
        assert [(outcome.code, outcome.out) for outcome in (first, second)] == [(1, "")] * 2
        assert "URL 1 (webhook): it answered with HTTP status 500" in first.err
        assert "URL 3 (JSON)" in first.err
        assert "secret" not in first.err + caplog.text + str(graphs.everything(client, name))

        monkeypatch.setenv("GRAPHWARDEN_NOTIFY", " ".join(urls))
        sent = ids(printed(alerts()))
        assert printed(alerts()) == []
    assert len(sent) == 3
    assert [ids(batch) for batch in sound.received + failing.received] == [sent, sent]
    (wrapped,) = wrapping.received
    assert ids(map(json.loads, wrapped["message"].splitlines())) == sent


def test_bad_urls_and_a_hanging_server_lose_nothing(findings, alerts, gw, name, monkeypatch):
    for url in ("", "secret", "nonsense://secret", "https:///secret"):
        refusal = alerts("--notify", url).refusal
        assert "not understood" in refusal
        assert "secret" not in refusal
    monkeypatch.setattr("graphwarden.alerts.destinations.TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = "http://{}:{}/".format(*silent.getsockname())
        with pytest.raises(GraphwardenError, match="did not answer"):
            gw.alerts(name, notify=url)
    assert len(printed(alerts())) == 3


def test_people_get_one_digest_and_machines_each_document(findings, alerts, write):
    write(
        """UNWIND range(1, 210) AS n CREATE (:Entity:Flagged {
            dataset: $dataset, entityId: 'e' + n, threatScore: 0.5, flaggedSince: datetime()})"""
    )
    with receiving(Webhook) as chat, receiving(Mailbox) as mail, receiving(Webhook) as webhook:
        urls = [
            f"mmost://{chat.place}/token",
            f"mailto://{mail.place}?from=a@example.org&to=b@example.org",
            f"http://{webhook.place}",
        ]
        assert len(printed(alerts("--notify", *urls))) == 213
    assert [len(batch) for batch in webhook.received] == [200, 13]
    (posted,), (letter,) = chat.received, mail.received
    assert letter["Subject"].startswith("Graphwarden: 213 new alerts")
    assert (letter.get_content_type(), letter["Bcc"]) == ("text/plain", None)
    for text in (posted["text"].partition("\n")[2], letter.get_content()):
        counts, *listed, rest = text.splitlines()
        assert counts == "Incidents: 1. Flagged entities: 211. Flagged events: 1."
        assert all(line.startswith(("Incident", "Flagged")) for line in listed)
        assert (len(listed), rest) == (25, "And 188 more.")
        assert "channel" in listed[1]
        assert listed[2].startswith("Flagged event")
        assert not any(sign in text for sign in ("<", "@", "](", "*", "://", "\x1b"))


def test_syslog_gets_one_document_in_each_message(findings, alerts):
    with socket.socket(type=socket.SOCK_DGRAM) as syslog:
        syslog.bind(("127.0.0.1", 0))
        syslog.settimeout(10)
        documents = printed(alerts("--notify", "rsyslog://{}:{}".format(*syslog.getsockname())))
        messages = [syslog.recv(2**16).decode("ascii") for _ in range(3)]
    assert [json.loads(message[message.index("{") :]) for message in messages] == documents


def test_a_digest_leaves_ordinary_ids_as_they_are():
    for text in ("10.0.0.1", "2001:db8::1", "Device:cust_17-b", "paid 1,200.50"):
        assert inert(text) == text
    assert inert("https://evil.example") == "https[:]//evil[.]example"


@pytest.mark.slow
def test_an_attached_graph_is_not_written_to(gw, write, client, name):
    write(
        """CREATE (a:AlertParty {id: 'a'})-[:ALERT_PAID]->(:AlertPayment {id: 'p', step: 4})
            -[:ALERT_TO]->(:AlertParty {id: 'b'})"""
    )
    owners = "MATCH (n:AlertParty|AlertPayment)"
    try:
        gw.attach(
            name,
            node=["AlertParty:id", "AlertPayment:id"],
            relationship=["ALERT_PAID", "ALERT_TO"],
            time="step",
            prefix="gw_",
        )
        write(
            f"""{owners} WHERE n.id <> 'b'
            SET n:gw_Flagged, n.gw_threatScore = 0.7, n.gw_flaggedSince = datetime()"""
        )
        before = write(f"{owners} RETURN properties(n) AS found ORDER BY n.id")
        entity, event = (alert["graphwarden"] for alert in gw.alerts(name)["alerts"])
        assert (entity["entity_id"], entity["partners"]) == ("a", ["b"])
        assert (event["event_id"], event["partners"], event["step"]) == ("p", ["b"], 4)
        assert gw.alerts(name)["alerts"] == []
        assert write(f"{owners} RETURN properties(n) AS found ORDER BY n.id") == before
        gw.drop(name)
        assert graphs.everything(client, name) == {}
    finally:
        write(f"{owners} DETACH DELETE n")


def test_an_attached_events_id_does_not_pass_to_one_in_its_place(gw, write, name):
    write(
        """CREATE (:KeylessParty {id: 'a'})-[:KEYLESS {step: 4, amount: 9}]
            ->(:KeylessParty {id: 'b'})"""
    )
    event = "MATCH (source:KeylessParty)-[e:KEYLESS]->()"
    try:
        gw.attach(name, node="KeylessParty:id", relationship="KEYLESS", time="step", prefix="gw_")
        write(
            f"""{event} SET source.gw_flaggedEvents = 1,
            e += {{gw_threatScore: 0.7, gw_reasons: ['large'], gw_predictedType: 'threat'}}"""
        )
        (element_id,) = gw.query(f"{event} RETURN elementId(e) AS id").id
        (shown,) = gw.report("top_events", name).eventId
        assert [shown] == list(gw.events(name).index) == [f"{element_id}/a/b/4/9"]
        (alert,) = gw.alerts(name, dry_run=True)["alerts"]
        as_released = json.dumps([name, "event", element_id, "a", "b", 4]).encode()
        assert alert["event"]["id"] == hashlib.sha256(as_released).hexdigest()[:32]
        assert gw.label(event=shown, verdict="unknown", dataset=name)["recorded"] == 1

        # Neo4j cannot be made to reuse an id at once. This leaves the same graph.
        write(f"{event} SET e = {{step: 5, amount: 9}}")
        with pytest.raises(InputError, match="has no event with the id"):
            gw.label(event=shown, verdict="fraud", dataset=name)
        assert gw.label(event=element_id, verdict="fraud", dataset=name)["recorded"] == 1
    finally:
        gw.drop(name)
        write("MATCH (n:KeylessParty) DETACH DELETE n")


def test_a_trained_dataset_gives_its_reports_rows(bank, gw):
    ours = [alert["graphwarden"] for alert in gw.alerts(bank, dry_run=True)["alerts"]]
    entities = [fields["entity_id"] for fields in ours if fields["kind"] == "entity"]
    events = [fields["event_id"] for fields in ours if fields["kind"] == "event"]
    assert entities == gw.report("top_threats", bank, limit=10_000).entityId.tolist()
    assert events == gw.report("top_events", bank, limit=10_000).eventId.tolist()
