"""The service while its dataset changes, and with senders that misbehave."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from graphwarden.service import engine, stalls
from tests import graphs
from tests.service import serving, until

EVENTS = "source,target,time,amount\na,b,2026-01-01,5\n"
EVENT = {"source": "a", "target": "c", "time": "2026-03-01T10:00:00Z", "amount": 1}


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(engine, "_POLL_SECONDS", 0.1)
    monkeypatch.setattr(engine, "_LONGEST_PAUSE_SECONDS", 0.1)


def test_times_are_read_as_a_load_reads_them_or_refused(load, address, client, name):
    repeated, skipped = "2025-10-26 02:30:00", "2025-03-30 02:30:00"
    load(f"source,target,time\na,b,{repeated}\na,b,{skipped}\n", "--timezone", "Europe/Paris")
    loaded = [event["time"][:19] for event in graphs.events(client, name)]
    soon, second = datetime.now(UTC) + timedelta(days=2), 1_769_940_000
    right = {
        **dict(zip([repeated, skipped], loaded, strict=True)),
        **dict.fromkeys([20260201, "20260201", "2026/02/01"], "2026-01-31T23:00:00"),
        **dict.fromkeys(
            [20260201110000, "20260201T100000Z", str(second), second + 0.5], "2026-02-01T10:00:00"
        ),
        **{second * 1000**power: "2026-02-01T10:00:00" for power in range(4)},
        "2011-08-10T09:00:00Z": "2011-08-10T09:00:00",
        soon.isoformat(): soon.isoformat()[:19],
    }
    wrong = {
        "in the future": ["9999-12-31T00:00:00Z", "2099-01-01", 4_000_000_000],
        "no epoch time": [0, -5, 46_054, second * 10, second * 10**5, 1e300],
        "clock that was not set": ["1970-01-01T00:00:00Z", "0001-01-01T00:00:00Z"],
        "write it as": [True, None, "soon", 20261301],
    }
    with serving(address, name) as call:
        for cause, times in wrong.items():
            for time in times:
                (error,) = call(body={"source": "a", "target": "b", "time": time}).json()["detail"]
                assert (error["loc"], cause in error["msg"]) == (["body", "time"], True), time
        assert call(body=[{"source": "a", "target": "c", "time": time} for time in right]).ok
    stored = [event for event in graphs.events(client, name) if event["target"] == "c"]
    assert [event["time"][:19] for event in stored] == list(right.values())


def test_a_capture_from_1970_goes_on_and_steps_keep_their_unit(load, cli, address, name):
    for first, good, bad in (("1970-01-01 00:01", 90, 1e30), (7, 5_000, 1_769_940_000)):
        load(f"source,target,time\na,b,{first}\n")
        with serving(address, name) as call:
            answers = [call(body={"source": "a", "target": "b", "time": t}) for t in (good, bad)]
            assert [answer.status_code for answer in answers] == [200, 422]
        cli("drop", "--dataset", name, "--yes")


@pytest.mark.slow
def test_a_failing_read_shows_and_heals_and_a_new_dataset_is_taken_up(
    load, cli, address, client, name
):
    load(EVENTS)
    with serving(address, name) as call:
        assert call(body=EVENT).ok
        change = "MATCH (d:Dataset {name: $name}) SET d.settings = $text, d.revision = d.revision+1"
        client.write(change, name=name, text="not JSON")
        until(lambda: "out of date" in call("/health").text)
        assert (call("/health").status_code, call(body=EVENT).status_code) == (503, 200)
        assert "graphwarden_up 0" in call("/metrics").text
        client.write(change, name=name, text="{}")
        until(lambda: call("/health").ok)

        cli("drop", "--dataset", name, "--yes")
        load("source,target,time,bytes\nx,y,1,5\n")
        event = {"source": "x", "target": "z", "time": 2, "bytes": 7}
        until(lambda: call(body=event, Idempotency_Key="k").ok)
        assert [call(f"/entities/{key}").status_code for key in "axz"] == [404, 200, 200]
    assert sorted(event["bytes"] for event in graphs.events(client, name)) == [5, 7]


def test_a_dataset_replaced_between_two_polls_gets_no_event_meant_for_the_old(
    load, cli, address, client, name, monkeypatch
):
    load(EVENTS)
    with serving(address, name) as call:
        with monkeypatch.context() as patch:
            patch.setattr(call.engine, "_poll", lambda: None)
            cli("drop", "--dataset", name, "--yes")
            load("source,target\nx,y\n")  # at the same revision
            assert call(body=EVENT).status_code == 503
        until(lambda: call("/entities/x").ok)
    assert len(graphs.events(client, name)) == 1


def test_stalled_requests_are_closed_and_a_slow_one_outlives_a_new_column(
    load, address, client, name, monkeypatch
):
    load(EVENTS)
    body = json.dumps(EVENT).encode()
    head = b"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body)
    with serving(address, name) as call:

        def answer_to(start):
            with socket.create_connection(call.address, timeout=60) as sender:
                sender.sendall(start)
                return sender.makefile("rb").read()  # until it is closed

        with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
            patch.setattr(stalls, "SILENCE_SECONDS", 0.3)
            refused = head.replace(b"localhost", b"example.org")
            answers = pool.map(answer_to, [b"", head[:30], head + body[:9], refused])
            assert [answer[9:12] for answer in answers] == [b"408"] * 3 + [b"403"]

        monkeypatch.setattr(stalls, "SILENCE_SECONDS", 120)
        with socket.create_connection(call.address, timeout=60) as sender:
            sender.sendall(head + body[:9])
            load("source,target,time,fee\nnew,b,2026-01-02,3\n")
            until(lambda: call("/entities/new").ok)
            sender.sendall(body[9:])
            assert sender.recv(12) == b"HTTP/1.1 200"
    assert len(graphs.events(client, name)) == 3
