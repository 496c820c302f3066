"""The service over HTTP."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests import graphs
from tests.service import serving, until

EVENT = {
    "source": "e0001",
    "target": "new",
    "time": "2026-03-01 10:00",
    "amount": 3,
    "channel": "web",
}
TOKEN = "a token of some length"


@pytest.fixture
def twin(gw, bank, name):
    """A copy of the bank, with its models of entities and events."""
    transfers, accounts = graphs.bank_tables()
    gw.load(transfers, nodes=accounts, dataset=name)
    for run in gw.runs(bank).query("task in ['nodes', 'events']").runId:
        gw.predict(name, origin=bank, run=run)
    return name


def test_events_are_stored_once_with_their_fresh_scores(twin, address, client, gw):
    published = graphs.entities(client, twin)
    with serving(address, twin) as call:
        for key in ("e0001", graphs.MARKUP):
            score = call(f"/entities/{quote(key, safe='')}").json()["threatScore"]
            assert score == pytest.approx(published[key]["threatScore"], abs=1e-5)
        with ThreadPoolExecutor(6) as pool:
            tries = list(pool.map(lambda _: call(body=EVENT, Idempotency_Key="k").json(), range(6)))
        answer = tries[0]
        assert tries == [answer] * 6
        assert call(body=EVENT | {"amount": 4}, Idempotency_Key="k").status_code == 409
        stored = graphs.entities(client, twin)
        for end in (answer["source"], answer["target"]):
            assert stored[end["entityId"]]["threatScore"] == end["threatScore"]
        assert stored["new"]["labels"] - {"Flagged"} == {"Entity", "Account", "Receiver"}
        (event,) = (own for own in graphs.events(client, twin) if own["target"] == "new")
        assert event == EVENT | {
            "time": "2026-03-01T10:00:00.000000000+00:00",
            "row": 1,
            **{key: answer[key] for key in ("threatScore", "predictedType")},
        }

        assert "Flagged" not in stored["e0009"]["labels"]
        burst = [EVENT | {"source": "e0009", "target": f"e{n:04}", "amount": 9} for n in range(60)]
        assert len(call(body=[*burst, EVENT | {"source": 7, "label": "Fraud"}]).json()) == 61
        stored = graphs.entities(client, twin)
        assert "Flagged" in stored["e0009"]["labels"]
        assert "per payment" in " ".join(stored["e0009"]["reasons"])
        assert stored["7"]["label"] == "fraud"
        assert "graphwarden_events_total 67" in call("/metrics").text

        path = f"/entities/{quote(graphs.MARKUP, safe='')}/explanation"
        explanation = call(path).json()
        assert explanation == call(path).json()
        drawn = {
            node["entityId"]
            for row in client.read(explanation["cypher"])
            if row["path"]
            for node in row["path"].nodes
        }
        assert drawn == {graphs.MARKUP, *(own["entityId"] for own in explanation["neighbours"])}
    with serving(address, twin) as call:
        assert call(body=EVENT, Idempotency_Key="k").json() == answer
    assert len(graphs.events(client, twin)) == 6062
    gw.drop(twin)
    assert graphs.everything(client, twin) == {}


@pytest.mark.slow
def test_new_columns_and_models_are_picked_up_without_a_failed_request(twin, address, gw, client):
    with serving(address, twin) as call, ThreadPoolExecutor(1) as pool:
        done = threading.Event()

        def keep_sending():
            statuses = []
            while not done.wait(0.02):
                statuses.append(call(body=EVENT).status_code)
            return statuses

        first = call(body=EVENT, Idempotency_Key="k").json()
        sending = pool.submit(keep_sending)
        try:
            more = graphs.bank_tables()[0][:3].assign(source="loaded", fee=[1, 2, 3.5])
            gw.load(more, dataset=twin)
            until(lambda: call("/entities/loaded").ok)
            assert call(body=EVENT, Idempotency_Key="k").json() == first
            assert call(body=EVENT | {"fee": 2, "eventType": "TRANSFERS_TO"}).ok
            assert '"fee"' in call("/openapi.json").text
            run = gw.train("nodes", twin, seed=1)["runId"]
            until(lambda: call("/health").json()["models"]["nodes"] == run)
        finally:
            done.set()
        statuses, live = sending.result(), call.engine.snapshot.live
        assert set(statuses) == {200}
        in_memory = len(live.growing.graph.events) + len(live.growing.arrivals)
        assert in_memory == len(graphs.events(client, twin)) == 6005 + len(statuses)


def test_refusals_an_outage_and_its_end(load, address, client, name):
    load("source,target,time,amount\na,b,1,5\n")
    event = {"source": "a", "target": "b", "time": 2}
    with serving(address, name) as call:
        for field, body in [
            ("target", {"source": "a", "time": 2}),
            ("source", event | {"source": " "}),
            ("time", event | {"time": "2026-01-01"}),
            ("amount", [event, event | {"amount": "much"}]),
            ("amount", b'{"source": "a", "target": "b", "time": 2, "amount": NaN}'),
            ("amout", event | {"amout": 1}),
            ("body", b"\xff{"),
        ]:
            refused = call(body=body)
            assert (refused.status_code, refused.json()["detail"][0]["loc"][-1]) == (422, field)
        assert call(body=[event] * 10_001).status_code == 413
        assert call(body=b" " * (8 * 2**20 + 1)).status_code == 413
        assert call(body=event, Origin="http://example.org").status_code == 403
        assert call("/entities/a", Host="example.org").status_code == 403
        assert call("/entities/absent").status_code == 404
        assert "amount" in str(call("/openapi.json").json()["paths"]["/events"])
        assert len(graphs.events(client, name)) == 1

        assert call(body=event).json()["source"] == {
            "entityId": "a",
            "threatScore": None,
            "model": None,
        }
        call.relay.cut()
        assert call(body=event, Idempotency_Key="k").status_code == 503
        assert call("/health").status_code == 503
        call.relay.is_up = True
        until(lambda: call(body=event, Idempotency_Key="k").ok)
        live = call.engine.snapshot.live
        assert (
            len(live.growing.graph.events) + len(live.growing.arrivals)
            == len(graphs.events(client, name))
            == 3
        )


def test_any_other_address_needs_a_token(load, cli, address, name):
    load("source,target\na,b\n")
    assert "needs a token" in cli("serve", "--dataset", name, "--host", "0.0.0.0").refusal
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "another --port"
            in cli("serve", "--dataset", name, "--port", taken.getsockname()[1]).err
        )
    with serving(address, name, TOKEN) as call:
        event = {"source": "a", "target": "c"}
        assert [call("/health").status_code, call("/metrics").status_code] == [200, 401]
        assert call(body=event, Authorization="Bearer wrong").status_code == 401
        assert call(body=event, Authorization=f"Bearer {TOKEN}").ok


def test_explain_covers_entities_links_and_events(bank, cli, gw, client):
    def explained(*ids):
        return cli("explain", *ids, "--dataset", bank, "--json").json

    top = gw.report("top_threats", bank).iloc[0]
    entity = explained(top.entityId)
    assert entity["threatScore"] == pytest.approx(top.threatScore, abs=1e-5)
    assert [own["text"] for own in entity["features"][:3]] == top.reasons
    (link,) = gw.report("next_links", bank, limit=1).itertuples()
    pair = link.source["entityId"], link.target["entityId"]
    found = explained(*pair)
    assert (found["explains"], found["score"]) == ("link", link.link["score"])
    assert client.read(found["cypher"])
    worst = max(graphs.events(client, bank), key=lambda own: own["threatScore"])
    found = explained(worst["source"], worst["target"])
    assert (found["explains"], found["threatScore"]) == ("event", worst["threatScore"])
    assert found["scoreWithoutNeighbours"] < found["threatScore"]
    assert "no entity 'absent'" in cli("explain", "absent", "--dataset", bank).refusal
