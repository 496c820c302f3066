"""The service's page works without the internet, keeps the dataset private, and harms nothing."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import graphs
from tests.service import serving

TOKEN = "a token of some length"


def example(call, path, **headers):
    operation = call("/openapi.json", **headers).json()["paths"][path]["post"]
    return operation["requestBody"]["content"]["application/json"]["example"]


def try_out(page, path):
    route = page.locator(".opblock-post", has=page.locator(f"[data-path='{path}']"))
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    return route


def execute(page, route):
    with page.expect_response(lambda response: response.request.method == "POST") as answered:
        route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table")).to_contain_text("stored")
    return answered.value.json()


def test_the_examples_run_with_the_token_and_store_nothing(bank, address, client, chromium):
    before = graphs.everything(client, bank)
    with serving(address, bank, TOKEN) as call:
        origin = "http://{}:{}/".format(*call.address)
        chromium.goto(f"{origin}docs")
        events = try_out(chromium, "/events")
        chromium.locator(".btn.authorize").click()
        chromium.locator(".modal-ux input").fill(TOKEN)
        chromium.get_by_role("button", name="Apply credentials").click()
        chromium.locator(".modal-ux .btn-done").click()

        expect(events.locator("textarea")).to_have_value(re.compile("amount"), timeout=60_000)
        scored = execute(chromium, events)
        assert scored["stored"] is False
        assert 0 <= scored["threatScore"] <= 1
        assert scored["source"]["threatScore"] is not None
        looked_up = execute(chromium, try_out(chromium, "/labels"))
        assert looked_up == {"dataset": bank, "found": 1, "recorded": 0, "stored": False}
        assert not call.engine.snapshot.live.growing.arrivals
    assert graphs.everything(client, bank) == before
    assert [url for url in chromium.requests if not url.startswith(origin)] == []
    assert chromium.errors == []


def test_a_dry_run_changes_no_later_score(gw, bank, address, name):
    transfers = graphs.bank_tables()[0][:50]
    gw.load(transfers, dataset=name)
    gw.predict(name, origin=bank, run=gw.runs(bank).query("task == 'events'").runId.iloc[0])
    event = {"source": "e0001", "target": "e0002", "time": transfers.time.max().isoformat()}
    with serving(address, name) as call:
        foreseen = call(body=event | {"dryRun": True}).json()["threatScore"]
        assert call(body=event | {"dryRun": True, "time": "2026-06-01"}).json()["stored"] is False
        assert call(body=event).json()["threatScore"] == pytest.approx(foreseen, rel=1e-4)


def test_without_the_token_nothing_tells_of_the_dataset(gw, address, client, name):
    row = {"source": "private-a", "target": "private-b", "time": 7, "private_column": "private-c"}
    gw.load(pd.DataFrame([row]), dataset=name)
    with serving(address, name, TOKEN) as call:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            shown = call("/docs", **headers).text + call("/openapi.json", **headers).text
            assert '"scheme":"bearer"' in shown
            assert "private" not in shown
            assert name not in shown
        assert call(body=example(call, "/events")).status_code == 401
        assert call("/docs/viewer/..%2F..%2Fmetrics").status_code == 404

        token = {"Authorization": f"Bearer {TOKEN}"}
        assert example(call, "/events", **token) == row | {"dryRun": True}
        answers = call(body=[row, row | {"dryRun": True}], **token).json()
        assert [answer["stored"] for answer in answers] == [False, False]
        assert call("/labels", example(call, "/labels"), **token).status_code == 422
    assert len(graphs.events(client, name)) == 1
